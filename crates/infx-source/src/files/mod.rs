//! One view of a repository's files, whether they are on disk, in git or in memory.

mod checkout;
mod git_tree;
mod memory;
mod overlay;
mod work_tree;

use std::fmt::Debug;

pub use checkout::Checkout;
pub use git_tree::GitTree;
pub use memory::MemoryFiles;
pub use overlay::Overlay;
pub use work_tree::{WorkTree, read_source};

use crate::{Error, Source};

/// A repository's files. Paths are relative to its root and use `/`.
pub trait Files: Debug + Sync {
    /// A file's bytes, or `None` if there is no such file. One above [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES) is refused.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error>;

    /// The sorted paths of all files at any depth below `folder`; `""` is the root.
    fn list(&self, folder: &str) -> Result<Vec<String>, Error>;

    /// Whether a file or folder is at `path`.
    fn exists(&self, path: &str) -> bool;

    /// Where these files are, for messages.
    fn place(&self) -> String;

    /// `path` with symbolic links followed, and without `.` or `..`. It is absolute if it leads out of the root.
    fn real_path(&self, path: &str) -> String {
        normalized(path)
    }

    /// A file's text, or `None` if there is no such file.
    fn optional_source(&self, path: &str) -> Result<Option<Source>, Error> {
        Ok(self.read(path)?.map(|bytes| Source::decode(path, bytes)).transpose()?)
    }

    /// The text of a file that must exist.
    fn source(&self, path: &str) -> Result<Source, Error> {
        self.optional_source(path)?.ok_or_else(|| Error::NotFound { path: path.to_owned(), place: self.place() })
    }
}

/// `path` without `.`, `..` or repeated slashes.
fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    [if path.starts_with('/') { "/" } else { "" }, &parts.join("/")].concat()
}

/// The keys of a map of paths that lie below `folder`.
fn paths_below<'a, V>(
    files: &'a std::collections::BTreeMap<String, V>,
    folder: &str,
) -> impl Iterator<Item = &'a String> + use<'a, V> {
    let prefix = prefix(folder);
    files.range(prefix.clone()..).map(|(path, _)| path).take_while(move |path| path.starts_with(&prefix))
}

/// How the paths below `folder` begin.
fn prefix(folder: &str) -> String {
    let folder = normalized(folder);
    if folder.is_empty() { folder } else { folder + "/" }
}

/// Two lists of paths as one, sorted and without repeats.
fn merged(mut paths: Vec<String>, more: impl Iterator<Item = String>) -> Vec<String> {
    paths.extend(more);
    paths.sort();
    paths.dedup();
    paths
}
