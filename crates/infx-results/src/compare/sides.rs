//! Reads a baseline and new results, each with its own server log.

use std::path::{Path, PathBuf};

use infx_source::Findings;

use super::{Comparison, Noise};
use crate::{Error, Results};

/// Where one side's results are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SideFiles {
    /// A result file, an array of results, or a folder.
    pub results: PathBuf,
    /// The server log of all of them. By default, each result's own is looked for.
    pub server_log: Option<PathBuf>,
}

/// The two sides of a comparison.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sides {
    /// What is compared against. It is empty if there is no baseline.
    pub baseline: Results,
    /// What is judged.
    pub new: Results,
}

impl SideFiles {
    /// Results at a path, with a server log if one is named.
    pub fn new(results: impl Into<PathBuf>, server_log: Option<PathBuf>) -> Self {
        Self { results: results.into(), server_log }
    }

    fn read(&self, other_side: Option<&Self>) -> Result<Results, Error> {
        let mut results = Results::read(&self.results)?;
        let other_log = other_side.and_then(|other| log_beside(&other.results));
        // A log that lies beside both sides cannot be told to belong to either.
        let beside =
            log_beside(&self.results).filter(|log| other_log.as_ref() != Some(log) && results.lacks_server_logs());
        if let Some(log) = self.server_log.as_ref().or(beside.as_ref()) {
            results.read_server_log(log)?;
        }
        Ok(results)
    }
}

fn log_beside(file: &Path) -> Option<PathBuf> {
    file.with_file_name("server.log").canonicalize().ok().filter(|_| file.is_file())
}

impl Sides {
    /// Reads both sides at once.
    pub fn read(baseline: Option<&SideFiles>, new: &SideFiles) -> Result<Self, Error> {
        let (baseline, new) = std::thread::scope(|scope| {
            let old = scope.spawn(|| baseline.map(|files| files.read(Some(new))).transpose());
            let new = new.read(baseline);
            (old.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), new)
        });
        Ok(Self { baseline: baseline?.unwrap_or_default(), new: new? })
    }

    /// Sets the new results against the baseline.
    pub fn compare(&self, noise: Noise) -> Comparison<'_> {
        Comparison::new(&self.baseline, &self.new, noise)
    }

    /// What could not be read on either side.
    pub fn damage(&self) -> Findings {
        self.baseline.damage().iter().chain(self.new.damage()).cloned().collect()
    }

    /// Whether there is nothing to show: no result on either side, and no failed job.
    pub fn is_empty(&self) -> bool {
        self.baseline.is_empty() && self.new.is_empty() && self.new.failed_jobs().is_empty()
    }
}
