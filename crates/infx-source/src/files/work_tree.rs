//! Files on disk.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Files, normalized, prefix};
use crate::error::too_large;
use crate::{Error, MAX_FILE_BYTES, Source};

/// The files on disk below a root folder.
#[derive(Clone, Debug)]
pub struct WorkTree {
    root: PathBuf,
}

impl WorkTree {
    /// The files below `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The root folder.
    pub fn root(&self) -> &Path {
        &self.root
    }
}

impl Files for WorkTree {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        match read_limited(&self.root.join(path), path) {
            Err(Error::Read { source, .. }) if is_absent(&source) => Ok(None),
            result => result.map(Some),
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        let (top, prefix) = (self.root.join(normalized(folder)), prefix(folder));
        let mut found = Vec::new();
        for entry in WalkDir::new(&top).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
            match entry {
                Ok(entry) if entry.file_type().is_file() || (entry.path_is_symlink() && entry.path().is_file()) => {
                    let below = entry.path().strip_prefix(&top).unwrap_or(entry.path());
                    found.push(format!("{prefix}{}", below.display()));
                }
                Err(error) if !error.io_error().is_some_and(is_absent) => {
                    let path = error.path().unwrap_or(&top).to_owned();
                    let source = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                    return Err(Error::Read { path, source });
                }
                _ => {}
            }
        }
        found.sort();
        Ok(found)
    }

    fn exists(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    fn real_path(&self, path: &str) -> String {
        let (Ok(root), Ok(real)) = (self.root.canonicalize(), self.root.join(path).canonicalize()) else {
            return normalized(path);
        };
        real.strip_prefix(root).unwrap_or(&real).to_string_lossy().into_owned()
    }

    fn place(&self) -> String {
        self.root.display().to_string()
    }
}

/// Reads a text file that a user named, of at most [`MAX_FILE_BYTES`]. Messages call it by that name.
pub fn read_source(path: impl AsRef<Path>) -> Result<Source, Error> {
    let name = path.as_ref().to_string_lossy();
    let bytes = read_limited(path.as_ref(), &name)?;
    Ok(Source::decode(name, bytes)?)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn read_limited(path: &Path, name: &str) -> Result<Vec<u8>, Error> {
    let read = || {
        let file = File::open(path)?;
        // Pipes and devices have no length, so the read itself is bounded.
        let limit = MAX_FILE_BYTES as u64 + 1;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize + 1);
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().map_err(|source| Error::Read { path: path.to_owned(), source })?;
    if bytes.len() > MAX_FILE_BYTES { Err(too_large(name)) } else { Ok(bytes) }
}
