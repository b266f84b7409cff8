//! One job of a sweep: a run, and a second one if the first fell far below the baseline.

use std::collections::BTreeSet;
use std::fmt;

use infx_config::KnownFailing;
use infx_launch::{Cancel, Verdict};
use infx_matrix::Row;

use super::Sweep;
use crate::launcher::rename_earlier_run;
use crate::{Error, Run};

/// One job of a sweep, and what came of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Job {
    /// Its name, which is also its folder's.
    pub name: String,
    /// Its row.
    pub row: Row,
    /// None if it has not run, and two if the first fell far below the baseline.
    pub runs: Vec<Run>,
    /// The known-failing mark on the whole job, if it has one. It may have expired.
    pub mark: Option<KnownFailing>,
}

/// What a job's runs amount to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Standing {
    /// It ran, and met every bound.
    Passed,
    /// It fell far below the baseline, but not when run again. The second run counts.
    Recovered,
    /// It fell far below the baseline twice. The better run counts.
    Regressed,
    /// It fell far below the baseline, and the second run gave no result.
    Unconfirmed,
    /// It ran, and a result or eval score is out of bounds.
    FailedGate,
    /// It gave no usable results.
    Failed,
    /// The sweep stopped before it ended.
    NotRun,
    /// It failed, or failed the gate, under a known-failing mark that still holds.
    KnownFailing,
}

impl Standing {
    /// Whether the job ran and passed its gate, or is known to fail. A regression is no failure of the job.
    pub fn is_success(self) -> bool {
        !matches!(self, Self::FailedGate | Self::Failed | Self::NotRun)
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Recovered => "passed on a rerun",
            Self::Regressed => "regressed",
            Self::Unconfirmed => "low but unconfirmed",
            Self::FailedGate => "failed the gate",
            Self::Failed => "failed",
            Self::NotRun => "not run",
            Self::KnownFailing => "known-failing",
        })
    }
}

impl Job {
    /// The run whose results count: of two, the one with the higher throughput.
    pub fn counted(&self) -> Option<&Run> {
        let usable = self.runs.iter().filter(|run| run.failure.is_none() && self.is_complete());
        usable.max_by(|a, b| a.throughput().total_cmp(&b.throughput()))
    }

    /// What the runs amount to.
    pub fn standing(&self) -> Standing {
        match (self.counted(), self.runs.get(1)) {
            _ if !self.is_complete() => Standing::NotRun,
            _ if self.has_failed() && self.mark_that_applies().is_some_and(KnownFailing::holds) => {
                Standing::KnownFailing
            }
            (None, _) => Standing::Failed,
            (Some(run), _) if run.judgement.has_failures() => Standing::FailedGate,
            (Some(run), _) if run.has_known_failure() && !run.is_far_below => Standing::KnownFailing,
            (Some(_), None) => Standing::Passed,
            _ if !self.runs[0].is_far_below => Standing::Passed,
            (Some(_), Some(rerun)) if rerun.failure.is_some() => Standing::Unconfirmed,
            (Some(run), Some(_)) if run.is_far_below => Standing::Regressed,
            (Some(_), Some(_)) => Standing::Recovered,
        }
    }

    /// The evidence for the standing, in a line: each run's number and nodes, and any failure.
    pub fn evidence(&self) -> String {
        let describe = |run: &Run| match (&run.failure, run.change_percent) {
            (Some(failure), _) => Some(format!("{failure} (log: {})", run.log().display())),
            (None, Some(change)) if self.runs.len() > 1 => {
                Some(format!("throughput {change:+.1}% on {}", run.record.nodes().join(",")))
            }
            (None, _) => None,
        };
        let gate = self.counted().and_then(Run::gate_failure);
        let excused = self.counted().into_iter().flat_map(Run::known_failures).map(ToString::to_string);
        let mark = self.mark_that_applies().and_then(|mark| match self.counted() {
            _ if self.has_failed() => Some(mark.to_string()),
            Some(run) if run.has_known_failure() || run.is_far_below => None,
            _ => Some(format!("it now passes, so remove its known-failing mark; {mark}")),
        });
        self.runs.iter().filter_map(describe).chain(gate).chain(excused).chain(mark).collect::<Vec<_>>().join("; ")
    }

    /// Whether it failed, and an eval score is all that its results lack.
    pub fn lacks_its_eval(&self) -> bool {
        self.standing() == Standing::Failed && self.runs.iter().any(|run| run.lacks_its_eval)
    }

    /// A job that the cluster failed was not tested, so its mark says nothing of that.
    fn mark_that_applies(&self) -> Option<&KnownFailing> {
        self.mark
            .as_ref()
            .filter(|_| self.is_complete() && self.runs[0].record.verdict != Some(Verdict::Infrastructure))
    }

    fn has_failed(&self) -> bool {
        self.counted().is_none_or(|run| run.judgement.has_failures())
    }

    fn needs_rerun(&self) -> bool {
        matches!(&self.runs[..], [only] if only.is_far_below)
    }

    pub(super) fn is_complete(&self) -> bool {
        !self.runs.is_empty() && !self.needs_rerun()
    }
}

impl Sweep<'_> {
    /// Every job as the folder has it, with only the runs that need not be repeated.
    pub(super) fn load_jobs(&self, on_note: &mut dyn FnMut(&str, &str)) -> Result<Vec<Job>, Error> {
        let (mut jobs, mut changed_jobs, mut changes) = (Vec::new(), 0, BTreeSet::new());
        for (index, plan) in self.plans.iter().enumerate() {
            let mut job = self.load_job(index, &mut |note| on_note(&self.name(index), note))?;
            // A run without results puts nothing into a curve.
            let measured = job.runs.iter().filter(|run| run.failure.is_none());
            let own: Vec<_> = measured.flat_map(|run| plan.changes_since(&run.record)).collect();
            if !own.is_empty() {
                job.runs.clear();
                changed_jobs += 1;
                changes.extend(own);
            }
            jobs.push(job);
        }
        if changed_jobs > 0 && !self.order.rerun_changed {
            return Err(Error::Changed {
                path: self.folder.clone(),
                jobs: changed_jobs,
                changes: Vec::from_iter(changes),
            });
        }
        Ok(jobs)
    }

    fn load_job(&self, index: usize, on_note: &mut dyn FnMut(&str)) -> Result<Job, Error> {
        let row = self.tasks[index].row.clone();
        let mark = self.launcher.gate.thresholds.known_failing(&row);
        let mut job = Job { name: self.name(index), row, runs: Vec::new(), mark };
        // Both are looked at, so that neither keeps an allocation.
        let first = self.launcher.finished(&self.launch(index, 0), &self.plans[index], on_note)?;
        let second = self.launcher.finished(&self.launch(index, 1), &self.plans[index], on_note)?;
        let is_kept = |run: &Run| {
            let is_retried = self.order.retry_failed && (run.failure.is_some() || run.judgement.has_failures());
            !is_retried && !self.plans[index].adds_an_eval_to(&run.record)
        };
        // A first run that has been run again stays, whatever its gate said.
        let second = second.filter(is_kept);
        job.runs.extend(first.filter(|run| second.is_some() || is_kept(run)));
        job.runs.extend(second.filter(|_| job.runs.len() == 1));
        Ok(job)
    }

    /// Does the runs that `job` still lacks. If cancelled, it stays incomplete.
    pub(super) fn complete(
        &self,
        index: usize,
        job: &mut Job,
        cancel: &Cancel,
        on_note: &mut dyn FnMut(&str),
    ) -> Result<(), Error> {
        let [first, second] = [0, 1].map(|earlier_runs| self.launch(index, earlier_runs));
        if job.runs.is_empty() {
            rename_earlier_run(&second.folder)?;
            job.runs.extend(self.launcher.run_planned(&first, &self.plans[index], cancel, on_note)?);
        }
        if job.needs_rerun() {
            let low = &job.runs[0];
            on_note(&format!(
                "throughput is {:+.1}% against the baseline: running it again elsewhere",
                low.change_percent.unwrap_or_default()
            ));
            let rerun = self.launcher.run_elsewhere(&second, low, cancel, on_note)?;
            job.runs.extend(rerun);
        }
        Ok(())
    }
}
