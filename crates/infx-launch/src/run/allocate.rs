//! Getting nodes from Slurm, and telling its faults from the benchmark's.

use std::time::{Duration, Instant};

use super::release::Resource;
use super::{Fault, Session};
use crate::plan::container::Container;
use crate::plan::step::{Place, Step};
use crate::process::Redirects;
use crate::process::causes::{Class, NO_STEP};
use crate::process::login::Exit;
use crate::slurm::{self, COMPLETING_TIMEOUT, State, Status};
use crate::text::{Deferred, Text};

/// How long the controller may be silent, as in a restart, before the run gives up.
const CONTROLLER_TIMEOUT: Duration = Duration::from_secs(900);

/// A job's wait in the queue.
pub(super) struct Queue {
    since: Instant,
    reason: String,
}

impl Queue {
    pub(super) fn new() -> Self {
        Self { since: Instant::now(), reason: String::new() }
    }
}

impl Session<'_> {
    /// Keeps the exclusions that Slurm knows, since one unknown name fails a submission.
    pub(super) fn resolve_exclusions(&mut self) -> Result<(), Fault> {
        let plan = self.plan;
        if plan.exclusions.is_empty() || !plan.uses_slurm() {
            return Ok(());
        }
        let known = slurm::nodes(&self.login).map_err(|error| Fault::infrastructure(error.to_string()))?;
        for exclusion in &plan.exclusions {
            let is_known = |name: &String| known.iter().any(|node| node.name == *name);
            let (present, gone): (Vec<_>, Vec<_>) = exclusion.nodes.iter().cloned().partition(is_known);
            if !gone.is_empty() {
                self.warn(format!(
                    "{}: Slurm knows no node {}, so it is not excluded",
                    exclusion.origin,
                    gone.join(",")
                ));
            }
            self.exclude(present);
        }
        Ok(())
    }

    pub(super) fn exclude(&mut self, nodes: Vec<String>) {
        self.excluded.extend(nodes);
        self.excluded.sort();
        self.excluded.dedup();
        self.bind(Deferred::ExcludedNodes, self.excluded.join(","));
    }

    /// Runs `salloc`, and records the id from the first line that has it.
    pub(super) fn allocate(&mut self, salloc: Vec<Text>) -> Result<(), Fault> {
        self.attempt().job_id = None;
        self.hold(Resource::Allocation);
        let process = self.spawn(&Step::new("allocate", Place::Login, salloc), Redirects::default())?;
        let (mut queue, mut next_look) = (Queue::new(), Instant::now() + Duration::from_secs(1));
        let mut track_job = |session: &mut Self, _, line: &str| {
            slurm::announced_job(line).into_iter().for_each(|id| session.track_job(id))
        };
        let mut check = |session: &mut Self| {
            session.check()?;
            if Instant::now() < next_look {
                return Ok(());
            }
            let status = session.job_id().and_then(|id| slurm::status(&session.login, &id).ok());
            next_look = Instant::now() + slurm::poll_interval(queue.since);
            session.wait_in(&mut queue, status.as_ref())
        };
        let ended = self.wait_for(process, false, &mut track_job, &mut check)?;
        let Some(id) = self.job_id().filter(|_| ended.succeeded()) else { return Err(self.refusal("salloc", &ended)) };
        self.record.held.retain(|item| *item != Resource::Allocation);
        self.owns_allocation = true;
        let status = self.wait_for_status(&id)?;
        self.place_on(status.nodes);
        self.lost_allocation().map_or(Ok(()), Err)
    }

    /// Slurm refuses a submission because it is wrong, unless its message says otherwise.
    pub(super) fn refusal(&self, program: &str, ended: &Exit) -> Fault {
        let (class, cause) = ended.cause();
        let job = self.job_id().filter(|_| class == Some(Class::Node));
        let nodes = job.and_then(|id| slurm::status(&self.login, &id).ok()).map(|status| status.nodes);
        Fault::of_class(class.unwrap_or(Class::Config), nodes.unwrap_or_default(), format!("{program} {cause}"))
    }

    /// Makes this the current job, and puts it in the record.
    pub(super) fn track_job(&mut self, id: &str) {
        self.attempt().job_id = Some(id.to_owned());
        self.bind(Deferred::JobId, id);
        self.hold(Resource::Job { id: id.to_owned() });
    }

    pub(super) fn place_on(&mut self, nodes: Vec<String>) {
        nodes.iter().enumerate().for_each(|(index, node)| self.bind(Deferred::Node(index), node));
        let announcement = self.job_id().map(|id| format!("job {id} runs on {}", nodes.join(",")));
        self.attempt().nodes = nodes;
        if let Some(announcement) = announcement {
            self.save();
            self.progress(announcement);
        }
    }

    /// Says why the job waits, and fails at the deadline: Slurm queues even a job that can never start.
    pub(super) fn wait_in(&mut self, queue: &mut Queue, status: Option<&Status>) -> Result<(), Fault> {
        let id = self.job_id().unwrap_or_default();
        match status {
            Some(status) if status.state != State::Pending => return Ok(()),
            Some(Status { reason, .. }) if *reason != queue.reason && reason != "None" => {
                self.progress(format!("job {id} waits in the queue: {reason}"));
                queue.reason.clone_from(reason);
            }
            _ => {}
        }
        match self.plan.scheduler.slurm().map(|slurm| slurm.queue_timeout) {
            Some(limit) if queue.since.elapsed() > limit.0 => {
                let reason = if queue.reason.is_empty() { "Slurm gave no reason" } else { &queue.reason };
                Err(Fault::infrastructure(format!(
                    "job {id} did not start within the queue_timeout of {limit}: {reason}"
                )))
            }
            _ => Ok(()),
        }
    }

    /// The job's status. A controller that does not answer is waited for, never taken for the job's end.
    pub(super) fn wait_for_status(&mut self, id: &str) -> Result<Status, Fault> {
        let since = Instant::now();
        loop {
            match slurm::status(&self.login, id) {
                Ok(status) if status.state != State::Completing || since.elapsed() > COMPLETING_TIMEOUT => {
                    return Ok(status);
                }
                Ok(_) => {}
                Err(error) if since.elapsed() > CONTROLLER_TIMEOUT => {
                    return Err(Fault::infrastructure(error.to_string()));
                }
                Err(error) => self.warn(format!("waiting for Slurm to answer: {error}")),
            }
            self.pause(slurm::poll_interval(since))?;
        }
    }

    /// The fault, if Slurm has ended the current job. Exit codes cannot tell: srun's overlap with the benchmark's.
    pub(crate) fn lost_allocation(&mut self) -> Option<Fault> {
        let id = self.job_id()?;
        let state = match self.wait_for_status(&id).map(|status| status.state) {
            Ok(State::Ended(state)) => state,
            Ok(State::Forgotten | State::Completing) if self.owns_allocation => "an unknown state".into(),
            Ok(_) => return None,
            Err(fault) => return Some(fault),
        };
        let was_ended_by_wrapper =
            !self.owns_allocation && ["COMPLETED", "FAILED", "CANCELLED"].contains(&state.as_str());
        (!was_ended_by_wrapper).then(|| self.fault_of_state(&id, &state))
    }

    pub(super) fn fault_of_state(&self, id: &str, state: &str) -> Fault {
        let message = format!("job {id} on {} ended in {state}", self.nodes().join(","));
        match (state, self.has_begun_benchmark()) {
            ("BOOT_FAIL", _) | ("NODE_FAIL", false) => Fault::of_nodes(self.nodes().to_vec(), message),
            ("FAILED" | "TIMEOUT" | "OUT_OF_MEMORY", true) => Fault::benchmark(message),
            _ => Fault::infrastructure(message),
        }
    }

    /// Whose fault a failed step is.
    pub(crate) fn classify_failure(&mut self, step: &Step, ended: &Exit) -> Fault {
        if let Some(fault) = self.check().err().or_else(|| self.lost_allocation()) {
            return fault;
        }
        let node = match step.place {
            Place::Login => None,
            Place::OwnJob => self.nodes().first().cloned(),
            Place::Node(index) | Place::Container(index) => self.nodes().get(index).cloned(),
        };
        let on = node.as_ref().filter(|_| self.plan.uses_slurm()).map(|node| format!(" on {node}")).unwrap_or_default();
        if self.has_begun_benchmark() && !self.never_started(step, ended) {
            return Fault::benchmark(format!("`{}`{on} {ended}", step.label));
        }
        let (class, cause) = ended.cause();
        let (nodes, message) = (Vec::from_iter(node), format!("`{}`{on} {cause}", step.label));
        match class {
            Some(class) => Fault::of_class(class, nodes, message),
            None => Fault::of_nodes(nodes, message),
        }
    }

    /// Whether the step failed before its own program ran.
    fn never_started(&self, step: &Step, ended: &Exit) -> bool {
        match (&self.plan.container, step.place) {
            (_, Place::Login) => false,
            _ if ended.stderr_has(&NO_STEP) => true,
            (Container::Pyxis { .. }, Place::Container(_)) => ended.stderr_has(&["spank_pyxis.so: task_init() failed"]),
            (Container::Docker(_), Place::Container(_)) => {
                (ended.code == 125 && ended.stderr_has(&["docker: ", "Error: "])) || ended.stderr_has(&["OCI runtime"])
            }
            _ => false,
        }
    }
}
