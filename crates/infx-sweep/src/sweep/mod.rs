//! A sweep: every job planned first, then run in order, a few at a time.

mod dispatch;
mod job;
mod numbering;
mod progress;
mod schedule;
mod summary;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use infx_launch::{Cancel, Plan};
use infx_results::Results;
use infx_results::compare::Comparison;

pub use self::job::{Job, Standing};
use self::numbering::{Numbering, job_name};
pub use self::progress::Progress;
use self::schedule::Schedule;
pub use self::summary::Summary;
use crate::folder::{Folder, StoredTask, stored_purpose};
use crate::launcher::{Launch, run_folder};
use crate::{Error, Launcher, Task, history};

/// How a sweep goes through its jobs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Order {
    /// How many jobs run at once. By default 1.
    pub at_once: NonZeroUsize,
    /// Run the cheapest job first, and the rest only if it passes. On by default.
    pub canary: bool,
    /// At the first failure, end the running jobs and start no more.
    pub fail_fast: bool,
    /// On resuming, run again the jobs that failed, or failed their gate.
    pub retry_failed: bool,
    /// On resuming, run again the jobs whose results are from before [a change](Plan::changes_since) to what they
    /// run. Otherwise such a resume is refused.
    pub rerun_changed: bool,
    /// Let [`Summary::passed`] also require that the results pass against the baseline.
    pub fail_on_regression: bool,
    /// In that comparison, let the results lack metrics and eval scores that the baseline has.
    pub allow_missing: bool,
}

impl Default for Order {
    fn default() -> Self {
        Self {
            at_once: NonZeroUsize::MIN,
            canary: true,
            fail_fast: false,
            retry_failed: false,
            rerun_changed: false,
            fail_on_regression: false,
            allow_missing: false,
        }
    }
}

/// Something to show while a sweep runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The folder has been read, and this much was done before.
    Opened(Progress),
    /// The job with this name has started.
    Started(&'a str),
    /// A remark about the job with this name.
    Note(&'a str, &'a str),
    /// A job has ended.
    Finished(&'a Job, Progress),
}

/// Jobs that have all been planned, and the order to run them in.
#[derive(Debug)]
pub struct Sweep<'a> {
    launcher: &'a Launcher,
    tasks: Vec<Task<'a>>,
    /// Each task's number in the folder.
    numbers: Vec<usize>,
    /// The plan of each task's first run.
    plans: Vec<Plan>,
    order: Order,
    canary: Option<usize>,
    folder: PathBuf,
    /// A JSON Lines history for `infx-results triage` to append to. By default `history.jsonl` in the sweep's folder.
    pub history: Option<PathBuf>,
}

impl<'a> Sweep<'a> {
    /// Plans every job, so that a missing script or a refused row stops the sweep before anything is queued.
    ///
    /// `folder` is where the sweep will keep its runs. It is not touched yet.
    pub fn plan(launcher: &'a Launcher, tasks: Vec<Task<'a>>, order: Order, folder: &Path) -> Result<Self, Error> {
        // A job that is expected to fail cannot vouch for the others.
        let unmarked = Vec::from_iter((0..tasks.len()).filter(|&index| !launcher.is_marked(&tasks[index].row)));
        let canary = infx_matrix::canary(unmarked.iter().map(|&index| &tasks[index].row));
        let canary = canary.filter(|_| order.canary).map(|position| unmarked[position]);
        let folder = crate::folder::resolve(folder)?;
        // What is wrong with the folder is reported when it is opened.
        let earlier = stored_purpose(&folder).ok().flatten();
        let numbers = Numbering::new(earlier.as_ref(), &tasks).numbers;
        let mut sweep = Self { launcher, tasks, numbers, plans: Vec::new(), order, canary, folder, history: None };
        let mut planned = (0..sweep.tasks.len()).map(|index| launcher.plan(&sweep.launch(index, 0)));
        sweep.plans = planned.by_ref().collect::<Result<_, _>>().map_err(|first| match first {
            Error::Plan { job, source, .. } => {
                Error::Plan { job, source, others: planned.filter(Result::is_err).count() }
            }
            other => other,
        })?;
        Ok(sweep)
    }

    /// What is odd about the jobs, but does not stop them.
    pub fn warnings(&self) -> Vec<String> {
        let mut seen = HashMap::new();
        let repeat = |(index, task)| {
            let first = *seen.entry(serde_json::to_string(&StoredTask::from(task)).ok()?).or_insert(index);
            (first != index).then(|| {
                format!("{} has the same row as {}, so that point runs again", self.name(index), self.name(first))
            })
        };
        self.tasks.iter().enumerate().filter_map(repeat).collect()
    }

    /// The jobs' names and tasks, in the order in which they start.
    pub fn in_order(&self) -> Vec<(String, &Task<'a>)> {
        let mut schedule = self.schedule();
        let order = std::iter::from_fn(|| schedule.take().inspect(|&index| schedule.pass(index)));
        order.map(|index| (self.name(index), &self.tasks[index])).collect()
    }

    /// Runs the jobs that have not finished in the folder, then writes the results, history and report.
    ///
    /// `on_event` is called on this thread alone. A failed or cancelled sweep is `Ok`: see [`Summary::passed`].
    pub fn run(&self, cancel: &Cancel, on_event: &mut dyn FnMut(Event<'_>)) -> Result<Summary, Error> {
        let folder = Folder::open(&self.folder, |earlier| {
            Numbering::new(earlier, &self.tasks).into_purpose(&self.folder, &self.numbers)
        })?;
        self.append_history(&[])?;
        let jobs = dispatch::run(self, cancel, on_event)?;
        Summary::write(self, &folder.path, jobs)
    }

    /// These results against the baseline, if there is one. Only the points that the sweep plans can be lost.
    pub fn compare<'r>(&'r self, results: &'r Results) -> Option<Comparison<'r>> {
        let comparison = Comparison::new(self.launcher.baseline.as_ref()?, results, self.launcher.noise)
            .only_planned(self.tasks.iter().map(|task| &task.row).filter(|row| !self.launcher.is_marked(row)));
        Some(if self.order.allow_missing { comparison.allowing_missing() } else { comparison })
    }

    fn schedule(&self) -> Schedule {
        Schedule::new(&Vec::from_iter(self.tasks.iter().map(|task| task.row.priority.unwrap_or_default())), self.canary)
    }

    fn name(&self, index: usize) -> String {
        job_name(self.numbers[index], &self.tasks[index].row)
    }

    /// A run that does not count is added too: a slow node's number is what triage needs.
    fn append_history(&self, jobs: &[Job]) -> Result<(), Error> {
        let path = self.history.clone().unwrap_or_else(|| self.folder.join(history::FILE_NAME));
        history::append(&path, self.launcher, jobs.iter().flat_map(|job| &job.runs))
    }

    fn launch(&self, index: usize, earlier_runs: usize) -> Launch<'_> {
        Launch {
            task: &self.tasks[index],
            number: self.numbers[index],
            is_canary: self.canary == Some(index),
            folder: run_folder(&self.folder.join(numbering::JOBS).join(self.name(index)), earlier_runs),
            avoid: &[],
            image_reason: None,
            checkout: None,
        }
    }
}
