//! Running one job in a folder of its own, unless that folder shows that it has run.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use infx_launch::job::{Dispatch, Job, Lane};
use infx_launch::{Cancel, Cleaned, Event, Host, Plan, PlanError, Profile, Record, RecordError, Request, Verdict};
use infx_matrix::Row;
use infx_results::Results;
use infx_results::compare::Noise;
use infx_results::gate::{Gate, THRESHOLDS_FILE, Thresholds};
use infx_source::Git;

use crate::{Error, Run};

/// What all the jobs of a sweep or bisection have in common.
#[derive(Debug)]
#[non_exhaustive]
pub struct Launcher {
    /// The benchmark repository, as an absolute path.
    pub workspace: PathBuf,
    /// The machine that launches.
    pub host: Host,
    /// The repository's commit, for the history. Empty if it is not known.
    pub commit: String,
    /// What every result and eval score must meet.
    pub gate: Gate,
    /// Earlier results to hold new ones against.
    pub baseline: Option<Results>,
    /// How much two runs of one point differ by chance.
    pub noise: Noise,
    /// A point is far below the baseline when its throughput has fallen by more than this percentage. By default 10.
    pub far_below_percent: f64,
    /// Whether agentic benchmarks run in their short form.
    pub agentx_fast: bool,
}

/// A row, and the fleet to run it on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task<'a> {
    /// The row.
    pub row: Row,
    /// The fleet.
    pub profile: &'a Profile,
}

impl<'a> Task<'a> {
    /// A row on a fleet.
    pub fn new(row: Row, profile: &'a Profile) -> Self {
        Self { row, profile }
    }
}

/// One run of a task: everything that decides its plan.
pub(crate) struct Launch<'a> {
    pub task: &'a Task<'a>,
    /// Tells apart the jobs that run at once.
    pub number: usize,
    pub is_canary: bool,
    pub folder: PathBuf,
    /// Nodes to keep off.
    pub avoid: &'a [String],
    /// Why the row's image must be used, whatever the profile or recipe would choose.
    pub image_reason: Option<&'a str>,
    /// Another workspace than the launcher's, and its commit.
    pub checkout: Option<(&'a Path, &'a str)>,
}

impl Launch<'_> {
    fn job(&self, agentx_fast: bool) -> Result<Job, PlanError> {
        let mut dispatch = Dispatch::default();
        dispatch.lane = self.is_canary.then_some(Lane::Canary);
        dispatch.agentx_fast = agentx_fast;
        // Never a real runner's name: workflows cancel the Slurm jobs that carry theirs.
        let runner_name = format!("{}_s{}", self.task.profile.name(), self.number);
        Ok(Job::from_row(&self.task.row, &runner_name, &dispatch)?)
    }

    fn refused(&self, source: PlanError) -> Error {
        Error::Plan { job: describe(&self.task.row), others: 0, source }
    }
}

/// A row in a few words, for messages.
fn describe(row: &Row) -> String {
    let deployment = &row.deployment;
    format!(
        "{} {} {} {} conc {} on {}",
        row.exp_name, deployment.precision, deployment.framework, deployment.nodes, row.conc, deployment.runner
    )
}

impl Launcher {
    /// A launcher with the usual gate and no baseline.
    pub fn new(workspace: impl Into<PathBuf>, host: Host) -> Self {
        let gate = Gate::new(Thresholds::default());
        Self {
            workspace: workspace.into(),
            host,
            commit: String::new(),
            gate,
            baseline: None,
            noise: Noise::default(),
            far_below_percent: 10.0,
            agentx_fast: false,
        }
    }

    /// A launcher for the repository at this absolute path, with its commit if it is in git.
    ///
    /// It gates by the `thresholds` file, or else by the repository's usual one, if it has that.
    pub fn for_repository(workspace: impl Into<PathBuf>, host: Host, thresholds: Option<&Path>) -> Result<Self, Error> {
        let mut launcher = Self::new(workspace, host);
        // A dangling link counts as there, so that it is an error and not a run without gates.
        let usual = Some(launcher.workspace.join(THRESHOLDS_FILE)).filter(|file| file.symlink_metadata().is_ok());
        if let Some(file) = thresholds.or(usual.as_deref()) {
            launcher.gate = Gate::new(Thresholds::read(file).map_err(Error::Thresholds)?);
        }
        launcher.commit = Git::new(&launcher.workspace).commit("HEAD").map(|id| id.to_string()).unwrap_or_default();
        Ok(launcher)
    }

    /// Reads the baseline: a sweep's folder, any folder of results, or a file. It must be whole, and not empty.
    pub fn with_baseline(self, path: &Path) -> Result<Self, Error> {
        let mut baseline = Results::read(path)?;
        baseline.note_source(path);
        baseline.damage().clone().or_value(())?;
        if baseline.is_empty() {
            return Err(Error::EmptyBaseline { path: path.to_owned() });
        }
        Ok(Self { baseline: Some(baseline), ..self })
    }

    /// Whether the row's whole job has a known-failing mark that still holds.
    pub(crate) fn is_marked(&self, row: &Row) -> bool {
        self.gate.thresholds.known_failing(row).is_some_and(|mark| mark.holds())
    }

    pub(crate) fn plan(&self, launch: &Launch<'_>) -> Result<Plan, Error> {
        let job = launch.job(self.agentx_fast).map_err(|error| launch.refused(error))?;
        let workspace = launch.checkout.map_or(&*self.workspace, |(workspace, _)| workspace);
        let mut request = Request::new(&job, launch.task.profile, &self.host, workspace).results_in(&launch.folder);
        if !launch.avoid.is_empty() {
            request = request.avoid(launch.avoid.iter().cloned(), "an earlier run of this point is in doubt");
        }
        if let Some(reason) = launch.image_reason {
            request = request.image(job.image(), reason);
        }
        request.plan().map_err(|error| launch.refused(error))
    }

    /// The run that has finished in this launch's folder. What a killed launcher held there is given back.
    pub(crate) fn finished(
        &self,
        launch: &Launch<'_>,
        plan: &Plan,
        on_note: &mut dyn FnMut(&str),
    ) -> Result<Option<Run>, Error> {
        let path = launch.folder.join(Record::FILE_NAME);
        if !path.exists() {
            return Ok(None);
        }
        let mut on_event = |event: Event<'_>| {
            if let Event::Progress(message) | Event::Warning(message) = event {
                on_note(message);
            }
        };
        let cleaned = infx_launch::cleanup(&path, &self.host, &mut on_event).map_err(|error| match error {
            RecordError::Malformed { .. } => {
                Error::folder(&launch.folder, "has a damaged record: delete this folder to run its job again")
            }
            other => other.into(),
        });
        match cleaned? {
            Cleaned::NothingHeld | Cleaned::Released => self.conclude(launch, plan, Record::read(&path)?),
            _ => Err(Error::folder(
                &launch.folder,
                "has a job that could not be ended: see `infx-launch cleanup`, then start again",
            )),
        }
    }

    /// Plans the job, and runs it from the start. `None` if it was cancelled.
    pub(crate) fn run(
        &self,
        launch: &Launch<'_>,
        cancel: &Cancel,
        on_note: &mut dyn FnMut(&str),
    ) -> Result<Option<Run>, Error> {
        self.run_planned(launch, &self.plan(launch)?, cancel, on_note)
    }

    /// [`run`](Self::run), with the plan already made for this launch.
    pub(crate) fn run_planned(
        &self,
        launch: &Launch<'_>,
        plan: &Plan,
        cancel: &Cancel,
        on_note: &mut dyn FnMut(&str),
    ) -> Result<Option<Run>, Error> {
        if cancel.is_cancelled() {
            return Ok(None);
        }
        let folder = &launch.folder;
        rename_earlier_run(folder)?;
        let commit = launch.checkout.map_or(&*self.commit, |(_, commit)| commit);
        let start = || fs::create_dir_all(folder).and_then(|()| fs::write(commit_file_of(folder), commit));
        start().map_err(Error::writing(folder))?;
        let log_path = log_of(folder);
        let mut log = File::options().create(true).append(true).open(&log_path).map_err(Error::writing(&log_path))?;
        // A log that cannot be written must not cost the job its GPU hours.
        let mut on_event = |event: Event<'_>| match event {
            Event::Output(_, line) => drop(log.write_all(format!("{line}\n").as_bytes())),
            Event::Progress(message) => drop(log.write_all(format!("note: {message}\n").as_bytes())),
            Event::Warning(message) => on_note(message),
            _ => {}
        };
        let record = plan.run(&self.host, &folder.join(Record::FILE_NAME), cancel, &mut on_event)?;
        if !record.is_settled() {
            on_note("the run still holds something, which a cleanup or the next start will release");
        }
        self.conclude(launch, plan, record)
    }

    /// [`run`](Self::run), on other nodes than `earlier` had if the fleet has any.
    pub(crate) fn run_elsewhere(
        &self,
        launch: &Launch<'_>,
        earlier: &Run,
        cancel: &Cancel,
        on_note: &mut dyn FnMut(&str),
    ) -> Result<Option<Run>, Error> {
        if earlier.record.attempts.last().is_some_and(|attempt| attempt.job_id.is_some()) {
            let moved = Launch { avoid: earlier.record.nodes(), folder: launch.folder.clone(), ..*launch };
            match self.run(&moved, cancel, on_note)? {
                // The same job has run before, so what Slurm refuses now is the exclusion.
                Some(refused) if refused.record.verdict == Some(Verdict::Config) => {}
                other => return Ok(other),
            }
        }
        on_note("the fleet has no other node, so it runs on the same one");
        self.run(launch, cancel, on_note)
    }

    fn conclude(&self, launch: &Launch<'_>, plan: &Plan, record: Record) -> Result<Option<Run>, Error> {
        if record.verdict == Some(Verdict::Cancelled) {
            return Ok(None);
        }
        let job = launch.job(self.agentx_fast).map_err(|error| launch.refused(error))?;
        Run::judge(self, &job, plan, &launch.folder, record).map(Some)
    }
}

/// Moves an earlier run out of the way, so that nothing of it is taken for a result. The latest is kept.
pub(crate) fn rename_earlier_run(run_folder: &Path) -> Result<(), Error> {
    if !run_folder.exists() {
        return Ok(());
    }
    let aside = run_folder.with_added_extension("earlier");
    let cleared = if aside.exists() { fs::remove_dir_all(&aside) } else { Ok(()) };
    cleared.and_then(|()| fs::rename(run_folder, &aside)).map_err(Error::writing(run_folder))
}

/// Holds the commit that the run started on, which a resumed sweep may have left behind.
pub(crate) fn commit_file_of(run_folder: &Path) -> PathBuf {
    run_folder.with_added_extension("commit")
}

/// Beside the folder, so that it outlives an interrupted run.
pub(crate) fn log_of(run_folder: &Path) -> PathBuf {
    run_folder.with_added_extension("log")
}

/// The folder of a job's first, second or later run.
pub(crate) fn run_folder(job_folder: &Path, earlier_runs: usize) -> PathBuf {
    job_folder.join(format!("run-{}", earlier_runs + 1))
}
