//! The ways in which reading or writing a repository can fail.

use std::io;
use std::path::PathBuf;

use crate::{Diagnostic, Findings, Location, MAX_FILE_BYTES};

/// A file or revision could not be read or written, or its content cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// The file was read, and these findings rule out using it.
    #[error("invalid input")]
    Invalid(#[from] Findings),
    /// `place` (the work tree, the index or a revision) has no file at `path`.
    #[error("there is no file {path} in {place}")]
    NotFound { path: String, place: String },
    /// The operating system refused to read `path`.
    #[error("cannot read {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    /// The operating system refused to write `path`.
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    /// The file at `path` does not have the text that an edit was made for.
    #[error("{} changed after it was read, or is not checked out, so nothing was written", path.display())]
    Changed { path: PathBuf },
    /// The operating system refused to lock the folder `path`.
    #[error("cannot lock {}", path.display())]
    Lock { path: PathBuf, source: io::Error },
    /// The `git` program could not be started.
    #[error("cannot run git; is it installed and on PATH?")]
    GitMissing(#[source] io::Error),
    /// A git `command` failed with `message`.
    #[error("`git {command}` failed: {message}")]
    Git { command: String, message: String },
    /// Git knows no commit by this `name`.
    #[error("unknown ref `{name}`: check its spelling, or fetch it")]
    UnknownRef { name: String },
    /// The clone is shallow, and its history ends before `wanted`.
    #[error("this shallow clone lacks {wanted}: run `git fetch --unshallow`, or check out with `fetch-depth: 0`")]
    Shallow { wanted: String },
    /// The commits `left` and `right` have no common ancestor.
    #[error("{left} and {right} have no common history")]
    Unrelated { left: String, right: String },
}

/// Moves an error about a file's content into `findings`, so that the caller can go on without the file.
pub fn set_aside<T>(result: Result<T, Error>, findings: &mut Findings) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Invalid(found)) => {
            findings.extend(found);
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub(crate) fn too_large(path: &str) -> Error {
    let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
    Error::Invalid(Diagnostic::error("limit-exceeded", Location::file_start(path), message).into())
}
