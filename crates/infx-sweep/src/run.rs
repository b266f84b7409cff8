//! A finished run: its results processed, gated and held against the baseline.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use infx_launch::Record;
use infx_launch::job::Job;
use infx_results::compare::{Comparison, Verdict};
use infx_results::gate::{self, EVAL_METADATA, Judgement, Status};
use infx_results::{Metric, Results, history, process};
use infx_source::{Git, Severity};

use crate::error::with_causes;
use crate::{Error, Launcher};

/// One finished run of a job.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// The folder with everything that the job left.
    pub folder: PathBuf,
    /// The launcher's record.
    pub record: Record,
    /// Why there are no usable results, if there are none.
    pub failure: Option<String>,
    /// The processed results and eval scores.
    pub results: Results,
    /// What the gate made of them.
    pub judgement: Judgement,
    /// The worst change in throughput against the baseline, in percent, if the baseline has these points.
    pub change_percent: Option<f64>,
    /// Whether that is a fall beyond both noise and [`Launcher::far_below_percent`].
    pub is_far_below: bool,
    /// The files that `results` came from.
    pub(crate) files: Vec<PathBuf>,
}

impl Run {
    pub(crate) fn judge(launcher: &Launcher, job: &Job, folder: &Path, record: Record) -> Result<Self, Error> {
        let said = || [record.verdict.map(|verdict| verdict.to_string()), record.message.clone()].into_iter().flatten();
        let mut run = Self {
            folder: folder.to_owned(),
            failure: (!record.passed()).then(|| said().collect::<Vec<_>>().join(": ")),
            record,
            results: Results::default(),
            judgement: Judgement::default(),
            change_percent: None,
            is_far_below: false,
            files: Vec::new(),
        };
        if run.failure.is_some() {
            return Ok(run);
        }
        match run.benchmark_files(job) {
            Ok(files) => run.files = files,
            Err(failure) => return Ok(Self { failure: Some(format!("results unusable: {failure}")), ..run }),
        }
        let evals = gate::find_files(folder, gate::EVAL_FILES)?;
        run.files.extend(evals.iter().cloned());
        for file in &run.files {
            run.results.merge(Results::read(file)?);
        }
        run.files.extend(Some(folder.join(EVAL_METADATA)).filter(|file| file.exists()));
        if let Some(damage) = run.results.damage().iter().find(|found| found.severity == Severity::Error) {
            return Ok(Self { failure: Some(format!("results unusable: {damage}")), ..run });
        }
        run.apply_gate(launcher, job, &evals);
        run.compare(launcher);
        Ok(run)
    }

    /// The file with what the job printed.
    pub fn log(&self) -> PathBuf {
        crate::launcher::log_of(&self.folder)
    }

    /// Why the results do not pass the gate, if they do not.
    pub(crate) fn gate_failure(&self) -> Option<String> {
        let checks =
            self.judgement.checks.iter().filter(|check| check.status() == Status::Failed).map(ToString::to_string);
        let findings = self.judgement.findings.iter().map(|found| found.message.clone());
        (!self.judgement.passed()).then(|| checks.chain(findings).collect::<Vec<_>>().join("; "))
    }

    /// The sum over its points, to tell the better of two runs of one job.
    pub(crate) fn throughput(&self) -> f64 {
        self.results.measurements().iter().filter_map(|point| point.value(Metric::Throughput)).sum()
    }

    /// Records a failed run as cancelled, so that it is repeated.
    pub(crate) fn mark_cancelled(mut self) -> Result<(), Error> {
        self.record.verdict = Some(infx_launch::Verdict::Cancelled);
        Ok(self.record.write(&self.folder.join(Record::FILE_NAME))?)
    }

    /// Processing gives the same files each time, so a resumed sweep simply does it again.
    fn benchmark_files(&self, job: &Job) -> Result<Vec<PathBuf>, String> {
        if job.is_eval_only() {
            return Ok(Vec::new());
        }
        if job.is_agentic() {
            return Ok(self.record.results.iter().map(|name| self.folder.join(name)).collect());
        }
        let variables = |name: &str| job.get(name).map(str::to_owned);
        let process = if job.is_multinode() { process::all } else { process::one };
        let processed = process(&self.folder, &variables).map_err(|error| with_causes(&error))?;
        match processed.findings.iter().find(|found| found.severity == Severity::Error) {
            Some(error) => Err(error.to_string()),
            None => Ok(processed.results.into_iter().map(|written| written.path).collect()),
        }
    }

    fn apply_gate(&mut self, launcher: &Launcher, job: &Job, evals: &[PathBuf]) {
        self.judgement = launcher.gate.results(&self.results);
        if job.is_eval_only() || !evals.is_empty() {
            let mut gate = launcher.gate.clone();
            gate.default_model_prefix = Some(job.model_prefix().to_owned());
            gate.default_hardware = job.given("RUNNER_TYPE").map(str::to_owned);
            self.judgement.merge(gate.evals(evals, &self.folder.join(EVAL_METADATA), None));
        }
    }

    fn compare(&mut self, launcher: &Launcher) {
        let Some(baseline) = &launcher.baseline else { return };
        let comparison = Comparison::new(baseline, &self.results, launcher.noise);
        let changes = comparison.points().iter().filter_map(|point| point.change(Metric::Throughput));
        if let Some(worst) = changes.min_by(|a, b| a.percent.total_cmp(&b.percent)) {
            self.change_percent = Some(worst.percent);
            self.is_far_below = worst.verdict == Verdict::Regressed && -worst.percent > launcher.far_below_percent;
        }
    }

    /// This run's numbers as rows of the history that triage reads.
    ///
    /// `commit_times` remembers git's answers, since most runs share one commit.
    pub(crate) fn history(
        &self,
        launcher: &Launcher,
        commit_times: &mut HashMap<String, String>,
    ) -> Vec<history::Record> {
        let commit = std::fs::read_to_string(crate::launcher::commit_file_of(&self.folder)).unwrap_or_default();
        let commit_time =
            commit_times.entry(commit.clone()).or_insert_with(|| commit_time(&launcher.workspace, &commit));
        let time =
            jiff::Timestamp::try_from(self.record.started()).map(|time| format!("{time:.0}")).unwrap_or_default();
        let mut rows = history::Record::all_of(&self.results, &launcher.gate.thresholds);
        // An eval that left no metadata does not say which point it belongs to.
        rows.retain(|row| !row.hardware.is_empty());
        for row in &mut rows {
            row.time.clone_from(&time);
            row.run.clone_from(&self.record.id);
            row.machines = self.record.nodes().to_vec();
            row.commit.clone_from(&commit);
            row.commit_time.clone_from(commit_time);
            row.image.clone_from(&self.record.image.name);
        }
        rows
    }
}

/// Empty if the repository does not have the commit, or is not in git.
fn commit_time(repository: &Path, commit: &str) -> String {
    let log = ["log", "-1", "--no-show-signature", "--format=%cI", "--end-of-options", commit, "--"];
    Git::new(repository).ask(&log).ok().flatten().unwrap_or_default()
}
