//! The end of a sweep: the results that count, the history, the comparison and the report.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use infx_results::compare::{Comparison, Failure, FailureKind, Side, Verdict};
use infx_results::report::Report;
use infx_results::validity::{Asked, Reason, Validity};
use infx_results::{FailedJob, Results, SWEEP_RESULTS, collect};
use infx_source::suggest::counted;
use infx_source::write_atomically;
use tempfile::TempDir;

use super::{Job, Standing, Sweep};
use crate::{Error, history};

const ARRAY: &str = "agg_results.json";
const MARKDOWN: &str = "comparison.md";
const REPORT: &str = "report.html";
const STAGING: &str = ".partial";

/// What a sweep has done so far, in this and earlier starts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Every job, in the order of the rows.
    pub jobs: Vec<Job>,
    /// The results that count, from one run of each job, and the jobs that failed.
    pub results: Results,
    /// How the results fall short of the baseline, if there is one: what `infx-results compare` would fail them for.
    pub regressions: Vec<Failure>,
    /// The HTML report.
    pub report: Option<PathBuf>,
    has_baseline: bool,
    /// The points that the baseline lacks, or that a doubt keeps from being compared with it.
    uncompared: usize,
    fails_on_regression: bool,
}

impl Summary {
    /// Whether every job ran, measured what was asked and passed its gate, and under
    /// [`Order::fail_on_regression`](super::Order::fail_on_regression) there are no [`regressions`](Self::regressions).
    pub fn passed(&self) -> bool {
        self.jobs.iter().all(|job| job.standing().is_success())
            && (!self.fails_on_regression || self.regressions.is_empty())
    }

    /// [`passed`](Self::passed) and its reasons in one line, such as `failed: 2 points worse by more than noise`.
    pub fn verdict(&self) -> String {
        let counts = self.counts().into_iter().filter(|(standing, _)| !standing.is_success());
        let jobs = counts.map(|(standing, count)| format!("{} {standing}", counted(count, "job")));
        let regressions = self.regressions.iter().filter(|failure| failure.kind != FailureKind::FailedJob);
        let faults = Vec::from_iter(jobs.chain(regressions.map(ToString::to_string))).join(", ");
        let known = self.counts().get(&Standing::KnownFailing).map(|&count| counted(count, "job"));
        let doubts = self.doubts();
        match (self.passed(), self.has_baseline) {
            (false, _) => format!("failed: {faults}"),
            (true, _) if let Some(known) = known => {
                let faults = if faults.is_empty() { faults } else { format!(", and against the baseline: {faults}") };
                format!("passed, but for {known} known to fail{faults}")
            }
            (true, _) if !faults.is_empty() => format!("every job passed, but against the baseline: {faults}"),
            (true, _) if !doubts.is_empty() => format!("passed, with doubts: {}", doubts.join(", ")),
            (true, true) => "passed: every job measured what was asked, and nothing is worse than the baseline".into(),
            (true, false) => "passed: every job measured what was asked".into(),
        }
    }

    /// What a pass does not vouch for.
    fn doubts(&self) -> Vec<String> {
        let runs = self.jobs.iter().filter_map(Job::counted);
        let assessments = runs.map(|run| Asked::default().assess(&run.results));
        let (simulated, doubtful): (Vec<_>, Vec<_>) = assessments
            .filter(|assessment| assessment.validity() != Validity::Valid)
            .partition(|assessment| assessment.reasons().iter().all(|reason| *reason == Reason::Simulated));
        let doubts = [
            (simulated.len(), "job", "on a simulated server"),
            (doubtful.len(), "job", "with a doubtful result"),
            (self.uncompared, "point", "not comparable with the baseline"),
        ];
        let found = doubts.into_iter().filter(|&(count, ..)| count > 0);
        found.map(|(count, noun, doubt)| format!("{} {doubt}", counted(count, noun))).collect()
    }

    /// How many jobs have each standing.
    pub fn counts(&self) -> BTreeMap<Standing, usize> {
        let mut counts = BTreeMap::new();
        self.jobs.iter().for_each(|job| *counts.entry(job.standing()).or_default() += 1);
        counts
    }

    /// Everything is made anew from the runs' folders, beside the old files, so a full disk or a kill loses nothing.
    pub(super) fn write(sweep: &Sweep<'_>, folder: &Path, jobs: Vec<Job>) -> Result<Self, Error> {
        let failed = failed_jobs(&jobs);
        let staging = new_staging_folder(folder).map_err(Error::writing(folder))?;
        let staged = |name: &str| staging.path().join(name);
        copy_counted(&jobs, &staged(SWEEP_RESULTS)).map_err(Error::writing(&folder.join(SWEEP_RESULTS)))?;
        let has_results = jobs.iter().filter_map(Job::counted).any(|run| !run.results.is_empty());
        let mut results = Results::default();
        if has_results {
            collect::collect(&staged(SWEEP_RESULTS), &staged(ARRAY))?;
            results = Results::read(&staged(SWEEP_RESULTS))?;
        }
        failed.iter().cloned().for_each(|job| results.add_failed_job(job));
        let counted_runs = jobs.iter().filter_map(Job::counted);
        results.note_history(&Vec::from_iter(counted_runs.flat_map(|run| history::rows_of(run, sweep.launcher))));

        let (no_baseline, mut regressions, mut uncompared) = (Results::default(), Vec::new(), 0);
        let comparison = sweep.compare(&results);
        if let Some(comparison) = &comparison {
            regressions = comparison.failures();
            let spoiled = comparison.points().iter().filter(|point| point.verdict() == Verdict::NotComparable);
            uncompared = spoiled.count() + comparison.only_in(Side::New).count();
            write_atomically(staged(MARKDOWN), comparison.to_markdown())?;
        }
        let comparison = comparison.unwrap_or_else(|| Comparison::new(&no_baseline, &results, sweep.launcher.noise));
        let title = format!("Sweep {}", folder.file_name().unwrap_or_default().to_string_lossy());
        write_atomically(staged(REPORT), Report::new(&comparison).to_html(&title))?;
        sweep.append_history(&jobs)?;

        FailedJob::write_all(folder, &failed)?;
        replace_outputs(staging.path(), folder).map_err(Error::writing(folder))?;
        if has_results {
            // Again, so that each result names the file where it now is.
            results = Results::read(folder)?;
        }
        let (has_baseline, fails_on_regression) = (sweep.launcher.baseline.is_some(), sweep.order.fail_on_regression);
        let report = Some(folder.join(REPORT));
        Ok(Self { jobs, results, regressions, report, has_baseline, uncompared, fails_on_regression })
    }
}

/// Those that ran come first: they are the cause of any that did not.
fn failed_jobs(jobs: &[Job]) -> Vec<FailedJob> {
    let is_known = |job: &Job| job.standing() == Standing::KnownFailing;
    let mut failed = Vec::from_iter(jobs.iter().filter(|job| is_known(job) || !job.standing().is_success()));
    failed.sort_by_key(|job| job.standing() == Standing::NotRun);
    let reason = |job: &Job| match job.standing() {
        Standing::Failed => job.evidence(),
        Standing::NotRun => job.standing().to_string(),
        standing => format!("{standing}: {}", job.evidence()),
    };
    let record = |job: &Job| {
        let mut failed = FailedJob::new(&job.name, reason(job));
        (failed.has_results, failed.is_known_failing) = (job.counted().is_some(), is_known(job));
        failed
    };
    failed.into_iter().map(record).collect()
}

/// It has a fixed name, so that the next start removes what a killed one left.
fn new_staging_folder(folder: &Path) -> io::Result<TempDir> {
    unless_absent(fs::remove_dir_all(folder.join(STAGING)))?;
    tempfile::Builder::new().prefix(STAGING).rand_bytes(0).tempdir_in(folder)
}

/// The results go first and come back last: without them, readers take the folder for a sweep that has not ended.
fn replace_outputs(staging: &Path, folder: &Path) -> io::Result<()> {
    unless_absent(fs::rename(folder.join(SWEEP_RESULTS), staging.join("earlier")))?;
    for name in [ARRAY, MARKDOWN, REPORT, SWEEP_RESULTS] {
        match staging.join(name) {
            new if new.exists() => fs::rename(new, folder.join(name))?,
            _ => unless_absent(fs::remove_file(folder.join(name)))?,
        }
    }
    Ok(())
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn copy_counted(jobs: &[Job], into: &Path) -> io::Result<()> {
    fs::create_dir(into)?;
    for (job, run) in jobs.iter().filter_map(|job| Some((job, job.counted()?))) {
        let own = into.join(&job.name);
        fs::create_dir(&own)?;
        for file in &run.files {
            fs::copy(file, own.join(file.file_name().unwrap_or_default()))?;
        }
    }
    Ok(())
}
