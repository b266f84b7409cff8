//! Why a load sweep could not go on.

use std::io;
use std::path::PathBuf;

use infx_bench::BenchmarkError;
use infx_bench::replay::{ArtifactError, ReplayError};
use infx_bench::transport::Stop;

use super::summary::{SUMMARY, VERSION};

/// Why a sweep could not go on. A point that fails is not one of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// The folder at `path` cannot hold this sweep.
    #[error("cannot use {} for this sweep", path.display())]
    #[non_exhaustive]
    Folder { path: PathBuf, source: Refusal },
    /// The run at `conc` was cut short for a `reason`, and so says nothing of its concurrency.
    #[error("at concurrency {conc}: {reason}")]
    #[non_exhaustive]
    Stopped { conc: u32, reason: Stop },
    /// The `action` on a run's folder at `path` failed.
    #[error("cannot {action} {}", path.display())]
    #[non_exhaustive]
    RunFolder { action: &'static str, path: PathBuf, source: io::Error },
    /// A replay was asked for at concurrency 0.
    #[error("a replay needs a lane")]
    NoLane,
    /// Random prompts could not be made or sent.
    #[error(transparent)]
    Benchmark(#[from] BenchmarkError),
    /// A replay could not start.
    #[error(transparent)]
    Replay(#[from] ReplayError),
    /// A replay's files could not be written.
    #[error(transparent)]
    Artifacts(#[from] ArtifactError),
    /// Results could not be processed or read.
    #[error(transparent)]
    Results(#[from] infx_results::Error),
    /// A file could not be written.
    #[error(transparent)]
    Source(#[from] infx_source::Error),
    /// A temporary folder could not be made, or the results listed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Why a folder cannot hold a sweep.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Another sweep has its lock.
    #[error("another sweep is running there")]
    Locked,
    /// It has no summary, but something of this name that a sweep would overwrite.
    #[error("it has a `{0}` that is no sweep's")]
    Foreign(&'static str),
    /// Its summary cannot be understood.
    #[error("its {} is not a sweep's, or is damaged", SUMMARY)]
    Damaged(#[source] Option<serde_json::Error>),
    /// Its summary is of this later version.
    #[error("its {file} is of version {0}, and this release reads {ours}: upgrade infx", file = SUMMARY, ours = VERSION)]
    Newer(u64),
    /// Its runs were made with another value for this key of the [`settings`](super::Plan::settings).
    #[error("it holds a sweep with another {0}, whose points would not compare")]
    OtherSetting(String),
    /// It cannot be made or read.
    #[error(transparent)]
    Io(#[from] io::Error),
}
