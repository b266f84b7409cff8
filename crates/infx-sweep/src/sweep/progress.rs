//! How far a sweep is, and how long the rest may take.

use std::collections::HashMap;
use std::time::Duration;

use infx_config::ScenarioKind;
use infx_matrix::Row;

use super::Job;

/// How far a sweep is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The jobs that have ended.
    pub done: usize,
    /// All the jobs.
    pub total: usize,
    /// An estimate from the jobs that have ended, once there is one.
    pub time_left: Option<Duration>,
}

/// Jobs of one kind take about as long, and kinds differ by hours.
type Kind = (ScenarioKind, bool, bool);

fn kind(row: &Row) -> Kind {
    (row.deployment.scenario(), row.deployment.multi_node().is_some(), row.is_eval_only())
}

#[derive(Clone, Copy, Default)]
struct Tally {
    left: usize,
    timed: usize,
    seconds: f64,
}

impl Tally {
    fn mean(self) -> Option<f64> {
        (self.timed > 0).then(|| self.seconds / self.timed as f64)
    }
}

pub(super) struct Estimator {
    total: usize,
    at_once: usize,
    all: Tally,
    by_kind: HashMap<Kind, Tally>,
}

impl Estimator {
    pub(super) fn new<'a>(rows: impl ExactSizeIterator<Item = &'a Row>, at_once: usize) -> Self {
        let total = rows.len();
        let mut by_kind = HashMap::<Kind, Tally>::new();
        rows.for_each(|row| by_kind.entry(kind(row)).or_default().left += 1);
        Self { total, at_once, all: Tally { left: total, ..Tally::default() }, by_kind }
    }

    pub(super) fn finish(&mut self, job: &Job) {
        // A failure says nothing of how long a job takes.
        let seconds = job.runs.first().filter(|run| run.failure.is_none()).and_then(|run| run.record.seconds);
        for tally in [&mut self.all, self.by_kind.entry(kind(&job.row)).or_default()] {
            tally.left -= 1;
            tally.timed += usize::from(seconds.is_some());
            tally.seconds += seconds.unwrap_or_default();
        }
    }

    pub(super) fn progress(&self) -> Progress {
        let time_left = self.all.mean().and_then(|overall| {
            let work: f64 =
                self.by_kind.values().map(|tally| tally.left as f64 * tally.mean().unwrap_or(overall)).sum();
            Duration::try_from_secs_f64(work / self.at_once.min(self.all.left).max(1) as f64).ok()
        });
        Progress { done: self.total - self.all.left, total: self.total, time_left }
    }
}
