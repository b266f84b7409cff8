//! Why a piece of work could not be done at all.

use std::io;
use std::path::{Path, PathBuf};

use infx_source::{Diagnostic, Findings};

/// A job is not described well enough, or a file cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Everything that is wrong with the variables that describe a job.
    #[error("{}", .0.join("; "))]
    Variables(Vec<String>),
    /// A request that cannot be met, such as a malformed pattern or a filter that leaves nothing.
    #[error("{0}")]
    Request(String),
    /// A history has no row of the point and metric that were asked for.
    #[error("no row of the history has a value for that point and metric")]
    NoRows,
    /// A file could not be read or written, or its content is invalid.
    #[error(transparent)]
    File(#[from] infx_source::Error),
    /// This folder is a sweep's, and has no results yet.
    #[error(
        "{} is the folder of a bisection, or of a sweep that has not ended: resume the sweep, or name a folder inside",
        .0.display()
    )]
    UnfinishedSweep(PathBuf),
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| infx_source::Error::Read { path: path.to_owned(), source }.into()
    }
}

impl From<Findings> for Error {
    fn from(findings: Findings) -> Self {
        Self::File(findings.into())
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Findings::from(diagnostic).into()
    }
}
