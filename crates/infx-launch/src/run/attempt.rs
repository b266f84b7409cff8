//! The course of a run: attempts, each from allocation to checked results.

use std::time::{Duration, Instant};

use super::collect::Collector;
use super::folder::{self, Links};
use super::{Attempt, Fault, Session, Verdict, results};
use crate::plan::scheduler::Scheduler;
use crate::plan::step::{Place, Step};
use crate::text::Deferred;

/// The wait after a passing fault, which grows from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const RESULT_INTERVAL: Duration = Duration::from_millis(500);

impl Session<'_> {
    pub(super) fn execute(&mut self) -> Result<(), Fault> {
        let plan = self.plan;
        plan.warnings.iter().for_each(|warning| self.warn(warning));
        let _links = Links::make(plan).map_err(Fault::io(format_args!("set up {}", plan.results.display())))?;
        self.rename_stale_results()?;
        self.resolve_exclusions()?;
        let outcome = self.try_until_done();
        let names = results::present(plan, &plan.results).into_iter();
        self.record.results =
            names.filter_map(|file| Some(file.strip_prefix(&plan.results).ok()?.to_str()?.into())).collect();
        folder::foreign_files(plan, self.login.host.uid).into_iter().for_each(|warning| self.warn(warning));
        outcome
    }

    fn try_until_done(&mut self) -> Result<(), Fault> {
        let mut retries = self.plan.scheduler.slurm().map_or(0, |slurm| slurm.retries);
        let (mut earlier, mut pause) = (None::<Fault>, FIRST_PAUSE);
        loop {
            let outcome = self.try_once();
            self.release(|_| true);
            self.enter(None);
            let Err(fault) = outcome else { return Ok(()) };
            self.attempt().fault = Some(fault.message.clone());
            // Slurm refuses a job once the retries have excluded every node, which is no fault of the config.
            if let Some(earlier) = earlier.filter(|_| fault.verdict == Verdict::Config && self.job_id().is_none()) {
                return Err(Fault::infrastructure(format!("{}; no other node was available", earlier.message)));
            }
            if retries == 0 || (fault.bad_nodes.is_empty() && !fault.is_passing) {
                return Err(fault);
            }
            if fault.is_passing {
                self.warn(format!("{}; trying again in {} s", fault.message, pause.as_secs()));
                self.pause(pause)?;
                pause = (pause * 4).min(LONGEST_PAUSE);
            } else {
                self.warn(format!("{}; trying again without {}", fault.message, fault.bad_nodes.join(",")));
                self.exclude(fault.bad_nodes.clone());
            }
            self.record.attempts.push(Attempt::default());
            self.reserved_ports.clear();
            self.values.retain(|deferred, _| {
                matches!(deferred, Deferred::RunId | Deferred::ExcludedNodes | Deferred::ModelPath)
            });
            (retries, earlier) = (retries - 1, (!fault.is_passing).then_some(fault));
        }
    }

    fn try_once(&mut self) -> Result<(), Fault> {
        let plan = self.plan;
        self.enter(Some("prepare"));
        self.driver.clear(self);
        self.prepare_before_queueing()?;
        self.driver.prepare(self)?;
        self.take_nodes()?;
        self.prepare_nodes()?;
        let mut collector = Collector::new(self);
        let mut outcome = self.driver.run(self);
        if outcome.is_ok() && self.owns_allocation {
            // A script that traps TERM can exit 0 when Slurm ends its job.
            outcome = self.lost_allocation().map_or(Ok(()), Err);
        }
        self.deadline = None;
        self.enter(Some("finish"));
        let (on_login, on_nodes): (Vec<_>, Vec<_>) =
            plan.hooks.after.iter().partition(|step| step.place == Place::Login);
        if outcome.is_ok() || (self.check().is_ok() && self.lost_allocation().is_none()) {
            on_nodes.into_iter().for_each(|step| self.run_optional(step));
            outcome = outcome.and(self.bring_back_workspace());
        }
        self.release(|item| !item.is_local_folder());
        let outcome = self.gather_results(&mut collector, outcome);
        collector.pack_archives(self);
        on_login.into_iter().for_each(|step| self.run_optional(step));
        outcome
    }

    fn take_nodes(&mut self) -> Result<(), Fault> {
        let nodes = self.plan.driver.nodes;
        match &self.plan.scheduler {
            Scheduler::Slurm(_) if nodes == 0 => return Ok(()),
            Scheduler::Slurm(slurm) => {
                self.enter(Some("queue"));
                self.allocate(slurm.allocation(nodes, !self.excluded.is_empty()))?;
            }
            Scheduler::Local { time } => {
                self.deadline = time.map(|time| Instant::now() + time.0);
                self.bind(Deferred::JobId, self.record.id.clone());
                self.place_on(vec![self.login.host.name.clone(); nodes]);
            }
        }
        self.enter(Some("setup"));
        Ok(())
    }

    /// Runs a step whose failure never changes the verdict.
    pub(crate) fn run_optional(&mut self, step: &Step) {
        match self.run(step) {
            Ok(ended) if !ended.succeeded() => self.warn(format!("`{}` {ended}", step.label)),
            Err(fault) if fault.verdict != Verdict::Cancelled => self.warn(fault.message),
            _ => {}
        }
    }

    /// Collects what there is. After a success, waits a bounded time for a shared file system to show the rest.
    fn gather_results(&mut self, collector: &mut Collector, outcome: Result<(), Fault>) -> Result<(), Fault> {
        let (plan, since, mut has_said) = (self.plan, Instant::now(), false);
        loop {
            let collected = self.driver.collect(self).and(collector.copy(self));
            outcome.clone().and(collected)?;
            match results::check(plan, &plan.results) {
                Ok(doubts) if doubts.reasons().is_empty() => return Ok(()),
                Ok(doubts) => {
                    self.warn(format!("the result is doubtful: the job {doubts}"));
                    return Ok(());
                }
                Err(error) if !error.may_be_late() || since.elapsed() >= plan.result_wait.0 => {
                    return Err(Fault::benchmark(error.to_string()));
                }
                Err(error) if !has_said => {
                    has_said = true;
                    self.progress(format!("waiting up to {} for results: {error}", plan.result_wait));
                }
                Err(_) => {}
            }
            self.pause(RESULT_INTERVAL)?;
        }
    }

    /// Renames what could be taken for this job's results. Nothing is lost, and no pattern matches the new names.
    fn rename_stale_results(&mut self) -> Result<(), Fault> {
        for file in results::present(self.plan, &self.plan.results) {
            let moved = std::fs::rename(&file, file.with_extension("old"));
            moved.map_err(Fault::io(format_args!("move the earlier result {} aside", file.display())))?;
            self.progress(format!("moved an earlier result aside: {}", file.with_extension("old").display()));
        }
        Ok(())
    }
}
