//! Reads processed results and eval scores from a file or a folder.

mod export;
mod failed_job;
pub(crate) mod lm_eval;
mod logs;
mod provenance;
mod published;
mod reader;
mod record;
mod unprocessed;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use infx_source::Findings;

pub use self::failed_job::FailedJob;
use self::logs::Logs;
use self::provenance::Provenance;
pub(crate) use self::reader::{Expect, Reader};
pub(crate) use self::record::{BASELINE_VERSION, ClientRun, Content, EXTRAS_VERSION, Malformed, Record};
pub use self::unprocessed::Labels;
use crate::Error;
use crate::input;
use crate::measurement::{EvalScore, Measurement};
use crate::server_log::{LogFacts, ServerLog};

/// Processed benchmark results and eval scores. Collect [`Measurement`]s to have them without a file.
#[derive(Clone, Debug, Default)]
pub struct Results {
    pub(crate) measurements: Vec<Measurement>,
    pub(crate) evals: Vec<EvalScore>,
    failed_jobs: Vec<FailedJob>,
    pub(crate) damage: Findings,
    pub(crate) provenance: Provenance,
}

impl Results {
    /// Reads a file with one result or an array of them, or every such file below a folder.
    /// The rows of InferenceX's dashboard are results too, also as a `.csv` that it exported.
    ///
    /// In a folder, other JSON files are passed over and server logs are read too. Of a sweep's folder, only
    /// the results that count are read, and which jobs failed.
    /// A damaged file or result is recorded in [`damage`](Self::damage), and the rest are kept.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_as(path, None)
    }

    /// As [`read`](Self::read). Where there is no processed result, a load generator's own files are taken, with `labels`.
    pub fn read_labelling(path: &Path, labels: &Labels) -> Result<Self, Error> {
        Self::read_as(path, Some(labels))
    }

    fn read_as(path: &Path, labels: Option<&Labels>) -> Result<Self, Error> {
        let (mut reader, mut files) = (Reader::default(), Vec::new());
        if path.is_dir() {
            files = input::files_below(path)?;
            reader.folder(path, &files, labels);
        } else {
            match reader.file(path, Expect::Results) {
                Err(Error::File(infx_source::Error::Invalid(findings))) => reader.results.damage.extend(findings),
                other => other?,
            }
            labels.inspect(|labels| reader.adopt_unprocessed(labels));
            reader.refuse_unprocessed(0);
        }
        let mut results = reader.finish();
        results.read_logs_among(&files);
        Ok(results)
    }

    /// As [`read`](Self::read), for the text of a file that is already at hand. `path` only names it.
    pub fn parse(path: &Path, json: &str) -> Self {
        let (mut reader, shared) = (Reader::default(), path.into());
        if let Err(error) = input::json::for_each_in(path, json, |item| reader.item(&shared, item, Expect::Results)) {
            reader.results.damage.extend(error.into_findings(path));
        }
        reader.refuse_unprocessed(0);
        reader.finish()
    }

    /// Takes `log` as the server log of every result here.
    pub fn read_server_log(&mut self, log: &Path) -> Result<(), Error> {
        let log = ServerLog::read(log).map_err(Error::reading(log))?;
        for run in &mut self.measurements {
            run.evidence.log = log.facts_at(run.point.conc);
        }
        Ok(())
    }

    /// Whether no result says anything from a server log yet.
    pub fn lacks_server_logs(&self) -> bool {
        self.measurements.iter().all(|run| run.evidence.log == LogFacts::default())
    }

    /// Adds another set's results to these.
    pub fn merge(&mut self, other: Self) {
        self.measurements.extend(other.measurements);
        self.evals.extend(other.evals);
        self.failed_jobs.extend(other.failed_jobs);
        self.damage.extend(other.damage);
        self.provenance.merge(other.provenance);
    }

    /// Records a job that gave no result that counts. No gate or comparison of these results then passes.
    pub fn add_failed_job(&mut self, job: FailedJob) {
        self.failed_jobs.push(job);
    }

    /// The benchmark results, failed ones included, in the order read.
    pub fn measurements(&self) -> &[Measurement] {
        &self.measurements
    }

    /// The eval scores, in the order read.
    pub fn evals(&self) -> &[EvalScore] {
        &self.evals
    }

    /// The benchmark results that may enter a median, a baseline or a history.
    pub fn usable(&self) -> impl Iterator<Item = &Measurement> {
        self.measurements.iter().filter(|run| run.assess().is_usable())
    }

    /// The eval scores that may enter a median, a baseline or a history.
    pub fn usable_evals(&self) -> impl Iterator<Item = &EvalScore> {
        self.evals.iter().filter(|eval| eval.assess().is_usable())
    }

    /// The jobs that gave no result that counts.
    pub fn failed_jobs(&self) -> &[FailedJob] {
        &self.failed_jobs
    }

    /// What could not be read.
    pub fn damage(&self) -> &Findings {
        &self.damage
    }

    /// Whether there is neither a result nor a score.
    pub fn is_empty(&self) -> bool {
        self.measurements.is_empty() && self.evals.is_empty()
    }

    fn read_logs_among(&mut self, files: &[PathBuf]) {
        let logs = Logs::among(files);
        if logs.is_empty() {
            return;
        }
        let mut read: HashMap<&Path, ServerLog> = HashMap::new();
        for run in self.measurements.iter_mut().filter(|run| run.evidence.log == LogFacts::default()) {
            let Some(path) = logs.of(&run.origin.path) else { continue };
            let log = read.entry(path).or_insert_with(|| {
                ServerLog::read(path).unwrap_or_else(|error| {
                    self.damage.extend(Error::reading(path)(error).into_findings(path));
                    ServerLog::default()
                })
            });
            run.evidence.log = log.facts_at(run.point.conc);
        }
    }
}

impl FromIterator<Measurement> for Results {
    fn from_iter<T: IntoIterator<Item = Measurement>>(runs: T) -> Self {
        Self { measurements: runs.into_iter().collect(), ..Self::default() }
    }
}
