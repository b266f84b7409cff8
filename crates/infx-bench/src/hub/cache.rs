//! The folder of a model or a data set in the Hugging Face cache, which is shared with Hugging Face's own tools.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Repository;

/// The hash of a revision, which is safe in both a path and an address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Commit(String);

impl Commit {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())).then(|| Self(text.to_owned()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// One revision in the cache.
///
/// Failed writes are ignored: clusters often mount the cache read-only, and a run can do without it.
#[derive(Debug)]
pub(crate) struct Revision {
    root: PathBuf,
    commit: Commit,
}

impl Revision {
    pub(crate) fn new(cache: &Path, repository: Repository<'_>, commit: Commit) -> Self {
        Self { root: cache.join(repository.cache_folder()), commit }
    }

    /// The revision that `main` was at when the cache last heard of it.
    pub(crate) fn main(cache: &Path, repository: Repository<'_>) -> Option<Self> {
        let root = cache.join(repository.cache_folder());
        Some(Self { commit: Commit::parse(&fs::read_to_string(root.join("refs/main")).ok()?)?, root })
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.root.join("snapshots").join(self.commit.as_str())
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.folder().join(file).is_file()
    }

    pub(crate) fn is_known_to_lack(&self, file: &str) -> bool {
        self.absence_marker(file).exists()
    }

    pub(crate) fn store(&self, file: &str, bytes: &[u8]) {
        let _ = write_atomically(&self.folder().join(file), bytes);
    }

    pub(crate) fn store_absence(&self, file: &str) {
        let _ = write_atomically(&self.absence_marker(file), b"");
    }

    pub(crate) fn store_as_main(&self) {
        let (path, hash) = (self.root.join("refs/main"), self.commit.as_str());
        if fs::read_to_string(&path).ok().as_deref() != Some(hash) {
            let _ = write_atomically(&path, hash.as_bytes());
        }
    }

    fn absence_marker(&self, file: &str) -> PathBuf {
        self.root.join(".no_exist").join(self.commit.as_str()).join(file)
    }
}

fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    crate::file::replace(path, |file| file.write_all(bytes))
}
