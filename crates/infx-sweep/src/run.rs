//! A finished run: its results processed, gated and held against the baseline.

use std::path::{Path, PathBuf};

use infx_launch::job::Job;
use infx_launch::{Plan, Record, ResultError};
use infx_results::compare::{Change, Comparison, Failure, FailureKind, Verdict};
use infx_results::gate::{self, Check, EVAL_METADATA, Judgement, Status};
use infx_results::validity::{Asked, Assessment};
use infx_results::{Metric, Results, process};
use infx_source::{Diagnostic, Severity};

use crate::error::with_causes;
use crate::{Error, Launcher};

/// Tails are left out: one run measures them too roughly to blame an image.
const MAIN_METRICS: [Metric; 4] = [Metric::Throughput, Metric::Ttft, Metric::Tpot, Metric::E2el];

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
    /// Each main metric that has regressed by more than that, with its change in percent.
    pub(crate) far_worse: Vec<(Metric, f64)>,
    /// Whether it has a doubt that the baseline does not share, or lacks a metric that the baseline has.
    pub(crate) is_in_doubt: bool,
    /// Whether an eval score is all that its results lack.
    pub(crate) lacks_its_eval: bool,
    /// The name of the SGLang leg that it ran, if it ran one.
    pub(crate) leg: Option<String>,
    /// The files that `results` came from.
    pub(crate) files: Vec<PathBuf>,
}

/// Why the results of a job that ran to its end do not count.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error(transparent)]
    Raw(#[from] ResultError),
    #[error(transparent)]
    Processing(#[from] infx_results::Error),
    #[error("{0}")]
    Finding(Box<Diagnostic>),
    #[error("the job {0}")]
    Processed(Assessment),
}

impl Run {
    /// A record that says "passed" may be from a release that checked less, so the results are judged again.
    pub(crate) fn judge(
        launcher: &Launcher,
        job: &Job,
        plan: &Plan,
        folder: &Path,
        record: Record,
    ) -> Result<Self, Error> {
        let said = || [record.verdict.map(|verdict| verdict.to_string()), record.message.clone()].into_iter().flatten();
        let mut run = Self {
            folder: folder.to_owned(),
            failure: (!record.passed()).then(|| said().collect::<Vec<_>>().join(": ")),
            record,
            results: Results::default(),
            judgement: Judgement::default(),
            change_percent: None,
            is_far_below: false,
            far_worse: Vec::new(),
            is_in_doubt: false,
            lacks_its_eval: false,
            leg: job.leg().map(str::to_owned),
            files: Vec::new(),
        };
        let checked = plan.check_results(folder);
        run.lacks_its_eval = checked.as_ref().is_err_and(ResultError::is_lack_of_an_eval);
        if run.failure.is_some() {
            return Ok(run);
        }
        let evals = gate::find_files(folder, gate::EVAL_FILES)?;
        match checked.map_err(Unusable::from).and_then(|()| run.read_results(job, &evals)) {
            Ok((files, results)) => (run.files, run.results) = (files, results),
            // A full disk says nothing about the job.
            Err(Unusable::Processing(error @ infx_results::Error::File(infx_source::Error::Write { .. }))) => {
                return Err(error.into());
            }
            Err(why) => return Ok(Self { failure: Some(format!("results unusable: {}", with_causes(&why))), ..run }),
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
        let errors = self.judgement.findings.iter().filter(|found| found.severity == Severity::Error);
        let findings = errors.map(|found| found.message.clone());
        self.judgement.has_failures().then(|| checks.chain(findings).collect::<Vec<_>>().join("; "))
    }

    /// The values that are out of bounds under a known-failing mark.
    pub(crate) fn known_failures(&self) -> impl Iterator<Item = &Check> {
        self.judgement.checks.iter().filter(|check| check.status() == Status::KnownFailing)
    }

    pub(crate) fn has_known_failure(&self) -> bool {
        self.known_failures().next().is_some()
    }

    /// The score of the driver's own accuracy gate, if it has one.
    pub(crate) fn accuracy(&self) -> Option<&str> {
        self.record.notes.get("accuracy").map(String::as_str)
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

    fn read_results(&self, job: &Job, evals: &[PathBuf]) -> Result<(Vec<PathBuf>, Results), Unusable> {
        let (mut files, mut results) = ([self.benchmark_files(job)?, evals.to_vec()].concat(), Results::default());
        for file in &files {
            results.merge(Results::read(file)?);
        }
        let assessment = Asked::default().assess(&results);
        if !assessment.is_usable() {
            return Err(Unusable::Processed(assessment));
        }
        files.extend(Some(self.folder.join(EVAL_METADATA)).filter(|file| file.exists()));
        Ok((files, results))
    }

    /// Processing gives the same files each time, so a resumed sweep simply does it again.
    fn benchmark_files(&self, job: &Job) -> Result<Vec<PathBuf>, Unusable> {
        if job.is_eval_only() {
            return Ok(Vec::new());
        }
        if job.is_agentic() {
            // The job has aggregated them itself. AIPerf's summary is among its results too, and is no measurement.
            let own = self.record.results.iter().filter(|name| name.starts_with(job.result_filename()));
            return Ok(own.map(|name| self.folder.join(name)).collect());
        }
        // The plan has checked the concurrencies, and knows when a recipe or a profile overrules the row's.
        let variables = |name: &str| job.get(name).filter(|_| name != "CONC_LIST").map(str::to_owned);
        let process = if job.is_multinode() { process::all } else { process::one };
        let processed = process(&self.folder, &variables)?;
        match processed.findings.iter().find(|found| found.severity == Severity::Error) {
            Some(error) => Err(Unusable::Finding(Box::new(error.clone()))),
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
        let is_doubt = |failure: &Failure| matches!(failure.kind, FailureKind::Doubtful | FailureKind::LostMetric);
        self.is_in_doubt = comparison.failures().iter().any(is_doubt);
        let changes =
            || comparison.points().iter().flat_map(|point| MAIN_METRICS.map(|metric| point.change(metric))).flatten();
        let is_far_worse = |change: &&Change| {
            change.verdict == Verdict::Regressed && change.percent.abs() > launcher.far_below_percent
        };
        self.far_worse = changes().filter(is_far_worse).map(|change| (change.metric, change.percent)).collect();
        self.is_far_below = self.far_worse.iter().any(|(metric, _)| *metric == Metric::Throughput);
        let of_throughput = changes().filter(|change| change.metric == Metric::Throughput);
        self.change_percent = of_throughput.map(|change| change.percent).min_by(f64::total_cmp);
    }
}
