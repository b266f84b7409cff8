//! A git work tree, as a commit of it would hold it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::{Files, GitTree, WorkTree, normalized, paths_below};
use crate::{Error, Git};

/// The files on disk, without what git's own settings did to them.
///
/// A file that a sparse checkout leaves out is read from the index. One whose CRLF git would turn into LF on commit,
/// by `core.autocrlf` or an attribute, is read with LF. Outside a git repository this is the [`WorkTree`] itself.
#[derive(Clone, Debug)]
pub struct Checkout {
    disk: WorkTree,
    git: Git,
    sparse: Arc<OnceLock<Option<Sparse>>>,
    converted: Arc<OnceLock<BTreeSet<String>>>,
}

#[derive(Debug)]
struct Sparse {
    left_out: BTreeMap<String, ()>,
    index: GitTree,
}

impl Checkout {
    /// Git is first asked when a folder is listed, a file is missing, or a file has CRLF. Clones share its answers.
    pub fn new(disk: WorkTree) -> Self {
        Self { git: Git::new(disk.root()), disk, sparse: Arc::default(), converted: Arc::default() }
    }

    /// The records that `git ls-files` prints. Outside a repository there are none.
    fn records(&self, flags: &[&str]) -> Vec<String> {
        let listing = self.git.run(&[&["ls-files", "-z"], flags].concat()).unwrap_or_default();
        String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect()
    }

    fn sparse(&self) -> Option<&Sparse> {
        let find = || {
            let records = self.records(&["-t"]);
            let skipped = records.iter().filter_map(|record| record.strip_prefix("S "));
            let left_out = BTreeMap::from_iter(skipped.map(|path| (path.to_owned(), ())));
            let index = (!left_out.is_empty()).then(|| GitTree::index(&self.git))?.ok()?;
            Some(Sparse { left_out, index })
        };
        self.sparse.get_or_init(find).as_ref()
    }

    /// The index, if it alone has `path`, or the file that `path` links to.
    fn index_with(&self, path: &str) -> Option<&GitTree> {
        let Sparse { left_out, index } = self.sparse()?;
        let path = index.resolve(path).ok()?;
        (left_out.contains_key(&path) || paths_below(left_out, &path).next().is_some()).then_some(index)
    }

    fn is_converted(&self, path: &str) -> bool {
        let find = || {
            let autocrlf = self.git.ask(&["config", "--type=bool-or-str", "core.autocrlf"]).ok().flatten();
            let autocrlf = autocrlf.is_some_and(|value| value != "false");
            let records = self.records(&["--eol", "--cached", "--others", "--exclude-standard"]);
            let records = records.iter().filter_map(|record| record.split_once('\t'));
            records.filter(|(facts, _)| commits_lf(facts, autocrlf)).map(|(_, path)| path.to_owned()).collect()
        };
        self.converted.get_or_init(find).contains(&self.disk.real_path(path))
    }
}

/// Whether git turns a file's CRLF into LF, by its `i/INDEX w/DISK attr/ATTRIBUTES` from `git ls-files --eol`.
fn commits_lf(facts: &str, autocrlf: bool) -> bool {
    let [index, disk, attribute, ..] = facts.split_whitespace().collect::<Vec<_>>()[..] else { return false };
    // Where git guesses, it leaves alone a binary file, and one that was committed with CRLF.
    let by_guess = disk != "w/-text" && !matches!(index, "i/crlf" | "i/mixed");
    match attribute {
        "attr/text" => true,
        "attr/text=auto" => by_guess,
        "attr/" => autocrlf && by_guess,
        _ => false,
    }
}

impl Files for Checkout {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        match self.disk.read(path)? {
            None => self.index_with(path).map_or(Ok(None), |index| index.read(path)),
            Some(bytes) if memchr::memchr(b'\r', &bytes).is_some() && self.is_converted(path) => {
                let kept = bytes.iter().enumerate().filter(|(at, _)| !bytes[*at..].starts_with(b"\r\n"));
                Ok(Some(kept.map(|(_, byte)| *byte).collect()))
            }
            bytes => Ok(bytes),
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        let indexed = self.sparse().map(|sparse| sparse.index.list(folder)).transpose()?.unwrap_or_default();
        Ok(super::merged(self.disk.list(folder)?, indexed.into_iter().filter(|path| self.index_with(path).is_some())))
    }

    fn exists(&self, path: &str) -> bool {
        self.disk.exists(path) || self.index_with(path).is_some()
    }

    fn real_path(&self, path: &str) -> String {
        match self.disk.exists(path) {
            true => self.disk.real_path(path),
            false => self.index_with(path).map_or_else(|| normalized(path), |index| index.real_path(path)),
        }
    }

    fn place(&self) -> String {
        self.disk.place()
    }
}
