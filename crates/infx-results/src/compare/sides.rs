//! Reads a baseline and new results, each with its own server log.

use std::path::{Path, PathBuf};

use infx_source::Findings;
use jiff::Timestamp;

use super::{Comparison, Noise};
use crate::history::{self, History};
use crate::input::{SWEEP_MANIFEST, SWEEP_RESULTS};
use crate::{Error, Labels, Results};

/// Where a sweep keeps its history, unless it was told otherwise.
const SWEEP_HISTORY: &str = "history.jsonl";

/// Where one side's results are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SideFiles {
    /// A result file, an array of results, or a folder.
    pub results: PathBuf,
    /// The server log of all of them. By default, each result's own is looked for.
    pub server_log: Option<PathBuf>,
    /// The labels of a load generator's own files.
    pub labels: Labels,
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
        Self { results: results.into(), server_log, labels: Labels::default() }
    }

    fn read(&self, other_side: Option<&Self>) -> Result<Results, Error> {
        let mut results = Results::read_labelling(&self.results, &self.labels)?;
        results.note_source(&self.results);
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

impl Results {
    /// Notes where these results were read, and what a sweep's history there says of them, for a report to say.
    pub fn note_source(&mut self, path: &Path) {
        self.provenance.paths.insert(path.display().to_string());
        let last = self.measurements().last().and_then(|run| run.origin.path.metadata().ok()?.modified().ok());
        self.provenance.written =
            last.and_then(|time| Timestamp::try_from(time).ok()).map(|time| time.strftime("%F").to_string());
        let above = path.parent().filter(|_| path.ends_with(SWEEP_RESULTS));
        let sweep = [path].into_iter().chain(above).find(|folder| folder.join(SWEEP_MANIFEST).exists());
        // The history only describes the results, so one that cannot be read takes nothing from them.
        if let Some(history) = sweep.and_then(|sweep| History::read(&sweep.join(SWEEP_HISTORY), None).ok()) {
            self.note_history(&history.records);
        }
    }

    /// Notes when, at which commit and on which machines these results were measured, for a report to say.
    pub fn note_history(&mut self, rows: &[history::Record]) {
        for row in rows {
            self.provenance.dates.extend(row.time.get(.."YYYY-MM-DD".len()).map(str::to_owned));
            self.provenance.commits.insert(row.commit.clone());
            self.provenance.machines.extend(row.machines.iter().cloned());
        }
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
