//! Why a sweep or bisection could not go on. A job that fails is not one of these.

use std::io;
use std::path::{Path, PathBuf};

use infx_source::suggest::counted;

/// Why a sweep or bisection could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// A file could not be read or written, or has findings.
    #[error(transparent)]
    Source(#[from] infx_source::Error),
    /// A run's record could not be read or written.
    #[error(transparent)]
    Record(#[from] infx_launch::RecordError),
    /// Results could not be read, or a history written.
    #[error(transparent)]
    Results(#[from] infx_results::Error),
    /// The named `job` cannot be planned, and nor can `others` more. Nothing has been queued.
    #[error("cannot plan {job}{}", if *others > 0 { format!(" (and {others} more)") } else { String::new() })]
    #[non_exhaustive]
    Plan { job: String, others: usize, source: infx_launch::PlanError },
    /// The folder at `path` cannot hold this work, for a `reason` that says what to do.
    #[error("{} {reason}", path.display())]
    #[non_exhaustive]
    Folder { path: PathBuf, reason: String },
    /// The thresholds could not be read.
    #[error("cannot use the thresholds")]
    Thresholds(#[source] infx_results::Error),
    /// The baseline at `path` has no results.
    #[error("{} has no results", path.display())]
    #[non_exhaustive]
    EmptyBaseline { path: PathBuf },
    /// A row's fleet has no profile to use.
    #[error(transparent)]
    Fleet(#[from] infx_launch::FleetError),
    /// The one fleet that was chosen serves none of the rows.
    #[error("no row has a label that this fleet's runners carry")]
    NoRowForFleet,
    /// So many `jobs` in the folder at `path` have results from before these `changes`. Nothing has been queued.
    #[error("{} has results from before a change to {} ({})", path.display(), listed(changes), counted(*jobs, "job"))]
    #[non_exhaustive]
    Changed { path: PathBuf, jobs: usize, changes: Vec<String> },
    /// The folder at `path` has run a `job` that is not among the rows, whose results would be lost.
    #[error(
        "{} was started for other jobs or fleets, such as {job}: pass those too, or name a new folder",
        path.display()
    )]
    #[non_exhaustive]
    Dropped { path: PathBuf, job: String },
    /// The row's image, with this `name`, is not in a registry.
    #[error("cannot use the image `{name}`")]
    #[non_exhaustive]
    Image { name: String, source: <infx_config::image::Reference as std::str::FromStr>::Err },
    /// The commit named `good` is not in the history of the one named `bad`.
    #[error("the good commit `{good}` does not come before the bad commit `{bad}`")]
    #[non_exhaustive]
    NotAnAncestor { good: String, bad: String },
    /// What was asked for cannot be done.
    #[error("{0}")]
    Refused(String),
}

fn listed(changes: &[String]) -> String {
    const SHOWN: usize = 8;
    match changes.split_at_checked(SHOWN) {
        Some((first, more @ [_, ..])) => format!("{} and {} more", first.join(", "), more.len()),
        _ => changes.join(", "),
    }
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| infx_source::Error::Write { path: path.to_owned(), source }.into()
    }

    pub(crate) fn other_work(path: &Path) -> Self {
        Self::folder(path, "was started for other jobs or fleets: pass the same ones, or name a new folder")
    }

    pub(crate) fn folder(path: &Path, reason: impl Into<String>) -> Self {
        Self::Folder { path: path.to_owned(), reason: reason.into() }
    }
}

impl From<infx_source::Findings> for Error {
    fn from(findings: infx_source::Findings) -> Self {
        Self::Source(findings.into())
    }
}

/// An error and all its causes, on one line.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
