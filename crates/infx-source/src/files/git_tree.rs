//! Files in a git revision or in the index.

use std::collections::BTreeMap;

use super::{Files, normalized, paths_below};
use crate::{CommitId, Error, Git, Objects};

const MAX_LINK_HOPS: usize = 16;

/// The files of a revision, or of the index. It costs two git processes, however many are read.
#[derive(Debug)]
pub struct GitTree {
    place: String,
    blobs: BTreeMap<String, Blob>,
    objects: Objects,
}

#[derive(Debug)]
struct Blob {
    id: String,
    is_link: bool,
}

impl GitTree {
    /// The files of `commit`.
    pub fn revision(git: &Git, commit: &CommitId) -> Result<Self, Error> {
        let listing = git.run(&["ls-tree", "-r", "-z", commit.as_str()])?;
        Ok(Self::new(git, format!("revision {}", commit.short()), &listing, |[_, _, id]| Some(id)))
    }

    /// The staged files. A file with an unresolved conflict is read as our side has it.
    pub fn index(git: &Git) -> Result<Self, Error> {
        let listing = git.run(&["ls-files", "--stage", "-z"])?;
        Ok(Self::new(git, "the index".to_owned(), &listing, |[_, id, stage]| matches!(stage, "0" | "2").then_some(id)))
    }

    fn new(git: &Git, place: String, listing: &[u8], id_in: fn([&str; 3]) -> Option<&str>) -> Self {
        let parse = |record: &str| {
            let (facts, path) = record.split_once('\t')?;
            let mut words = facts.split(' ');
            let facts @ [mode, ..] = [words.next()?, words.next()?, words.next()?];
            let is_submodule = mode == "160000";
            let blob = Blob { id: id_in(facts)?.to_owned(), is_link: mode == "120000" };
            (!is_submodule).then(|| (path.to_owned(), blob))
        };
        let blobs = String::from_utf8_lossy(listing).split('\0').filter_map(parse).collect();
        Self { place, blobs, objects: Objects::new(git) }
    }

    /// `path` with symbolic links followed, as the file system would.
    pub(super) fn resolve(&self, path: &str) -> Result<String, Error> {
        let mut path = normalized(path);
        for _ in 0..MAX_LINK_HOPS {
            let prefix_ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let mut prefixes = prefix_ends.filter_map(|end| Some((end, self.blobs.get(&path[..end])?)));
            let Some((end, link)) = prefixes.find(|(_, blob)| blob.is_link) else { break };
            let target = self.objects.blob(&link.id, &path)?;
            path = normalized(&format!("{}/../{}{}", &path[..end], String::from_utf8_lossy(&target), &path[end..]));
        }
        Ok(path)
    }
}

impl Files for GitTree {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let blob = self.blobs.get(&self.resolve(path)?).filter(|blob| !blob.is_link);
        blob.map(|blob| self.objects.blob(&blob.id, path)).transpose()
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        let leads_to_file = |path: &&String| self.resolve(path).is_ok_and(|target| self.blobs.contains_key(&target));
        let listed = paths_below(&self.blobs, folder).filter(|path| !self.blobs[*path].is_link || leads_to_file(path));
        Ok(listed.cloned().collect())
    }

    fn exists(&self, path: &str) -> bool {
        self.resolve(path)
            .is_ok_and(|path| self.blobs.contains_key(&path) || paths_below(&self.blobs, &path).next().is_some())
    }

    fn real_path(&self, path: &str) -> String {
        self.resolve(path).unwrap_or_else(|_| normalized(path))
    }

    fn place(&self) -> String {
        self.place.clone()
    }
}
