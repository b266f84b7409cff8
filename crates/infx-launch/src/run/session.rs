//! One run in progress: what drivers and the launcher's own stages work with.

use std::collections::HashMap;
use std::fs::File;
use std::net::UdpSocket;
use std::path::Path;
use std::time::{Duration, Instant};

use super::fault::with_cause;
use super::record::RecordLock;
use super::release::{NodeAccess, Releaser, Resource};
use super::{
    Attempt, Cancel, Driver, Event, Fault, Phase, RUN_ID_VARIABLE, Record, RecordError, Stream, Verdict, state,
};
use crate::host::Host;
use crate::plan::JobPlan;
use crate::plan::container::Container;
use crate::plan::step::{Place, Step};
use crate::process::login::{Exit, Login};
use crate::process::{Mask, Process, Redirects};
use crate::text::{Deferred, Text};

/// How often a wait looks for cancellation. An exit or a line of output ends it at once.
pub(super) const TICK: Duration = Duration::from_millis(50);

pub(crate) struct Session<'a> {
    pub(crate) plan: &'a JobPlan,
    pub(super) driver: &'a dyn Driver,
    pub(crate) login: Login<'a>,
    pub(super) cancel: &'a Cancel,
    pub(super) on_event: &'a mut dyn FnMut(Event<'_>),
    pub(super) record: Record,
    path: &'a Path,
    _lock: RecordLock,
    link_lock: Option<RecordLock>,
    started: Instant,
    phase: Option<(&'static str, Instant)>,
    pub(super) values: HashMap<Deferred, String>,
    /// The nodes to keep off, all known to Slurm.
    pub(super) excluded: Vec<String>,
    /// Whether the current job is an allocation of ours, which nobody else should end.
    pub(super) owns_allocation: bool,
    /// A local job's time limit.
    pub(super) deadline: Option<Instant>,
    pub(super) reserved_ports: Vec<UdpSocket>,
}

impl<'a> Session<'a> {
    pub(super) fn open(
        plan: &'a JobPlan,
        driver: &'a dyn Driver,
        host: &'a Host,
        path: &'a Path,
        cancel: &'a Cancel,
        on_event: &'a mut dyn FnMut(Event<'_>),
    ) -> Result<Self, RecordError> {
        let claim = RecordLock::take(path)?;
        let is_free = !path.exists() || Record::read(path)?.is_settled();
        let claim = claim.filter(|_| is_free).ok_or_else(|| RecordError::Unfinished(path.to_owned()))?;
        let mut record = Record::new(plan, host);
        record.attempts.push(Attempt::default());
        let state_folder = state::writable_folder(host, &plan.workspace);
        let is_listed = state_folder.is_some() && state_folder.as_deref() == path.parent();
        record.link = state_folder.filter(|_| !is_listed).map(|folder| folder.join(state::link_name(&record.id)));
        record.write(path)?;
        let link_lock = record.link.as_ref().and_then(|link| state::link(link, path).ok().flatten());
        let is_listed = is_listed || link_lock.is_some();
        let mut secrets = host.secret_values(&Vec::from_iter(plan.variables.secrets.keys().cloned()));
        secrets.extend(plan.variables.secrets.values().flatten().map(|hidden| hidden.0.clone()));
        let mut session = Self {
            plan,
            driver,
            login: Login { host, mask: Mask::new(secrets) },
            cancel,
            on_event,
            values: HashMap::from([(Deferred::RunId, record.id.clone()), (Deferred::ExcludedNodes, String::new())]),
            record,
            path,
            _lock: claim,
            link_lock,
            started: Instant::now(),
            phase: None,
            excluded: Vec::new(),
            owns_allocation: false,
            deadline: None,
            reserved_ports: Vec::new(),
        };
        if !is_listed {
            session.warn(format!("no state folder can be written, so a cleanup must be given {}", path.display()));
        }
        Ok(session)
    }

    pub(super) fn close(mut self, outcome: Result<(), Fault>) -> Record {
        self.record.verdict = Some(outcome.as_ref().map_or_else(|fault| fault.verdict, |()| Verdict::Passed));
        self.record.message = outcome.err().map(|fault| fault.message);
        self.record.seconds = Some(seconds_since(self.started));
        self.record.unlink_if_settled();
        self.save();
        drop(self.link_lock);
        self.record
    }
}

impl Session<'_> {
    pub(crate) fn progress(&mut self, message: impl AsRef<str>) {
        (self.on_event)(Event::Progress(&self.login.mask.apply(message.as_ref())));
    }

    pub(crate) fn warn(&mut self, message: impl AsRef<str>) {
        let message = self.login.mask.apply(message.as_ref());
        if !self.record.warnings.contains(&message) {
            (self.on_event)(Event::Warning(&message));
            self.record.warnings.push(message);
        }
    }

    /// Shows a line as the job's own output.
    pub(crate) fn show(&mut self, stream: Stream, line: &str) {
        (self.on_event)(Event::Output(stream, &self.login.mask.apply(line)));
    }

    /// Adds a fact to the record.
    pub(crate) fn note(&mut self, name: &str, value: impl Into<String>) {
        self.record.notes.insert(name.to_owned(), value.into());
    }

    pub(crate) fn bind(&mut self, deferred: Deferred, value: impl Into<String>) {
        self.values.insert(deferred, value.into());
    }

    pub(crate) fn fill(&self, text: &Text) -> Result<String, Fault> {
        let unknown = |deferred| Fault::config(format!("`{{{deferred}}}` has no value yet where `{text}` needs it"));
        text.fill(|deferred| self.values.get(deferred)).map_err(unknown)
    }

    /// The names of the current job's nodes.
    pub(crate) fn nodes(&self) -> &[String] {
        self.record.nodes()
    }

    pub(crate) fn job_id(&self) -> Option<String> {
        self.record.attempts.last()?.job_id.clone()
    }

    /// From here on a failed step is the benchmark's fault, and is not retried.
    pub(crate) fn begin_benchmark(&mut self) {
        self.enter(Some("benchmark"));
    }

    pub(super) fn has_begun_benchmark(&self) -> bool {
        let past = self.record.attempts.last().into_iter().flat_map(|attempt| &attempt.phases);
        past.map(|phase| phase.name.as_str()).chain(self.phase.map(|(name, _)| name)).any(|name| name == "benchmark")
    }

    /// Fails once the run is cancelled or out of time.
    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.cancel.is_cancelled() {
            Err(Fault::new(Verdict::Cancelled, "the launcher was asked to stop"))
        } else if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            Err(Fault::benchmark("the job reached its time limit, scheduler.time"))
        } else {
            Ok(())
        }
    }

    /// Sleeps, unless the run is cancelled.
    pub(crate) fn pause(&self, length: Duration) -> Result<(), Fault> {
        let end = Instant::now() + length;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.check()?;
            std::thread::sleep(left.min(TICK));
        }
        self.check()
    }

    /// Runs a step and shows its output. `Err` means that it could not start, or that the run must stop.
    pub(crate) fn run(&mut self, step: &Step) -> Result<Exit, Fault> {
        self.watch(step, Redirects::default(), false, &mut |session, stream, line| session.show(stream, line))
    }

    /// Runs a step silently, and keeps its stdout.
    pub(crate) fn capture(&mut self, step: &Step) -> Result<Exit, Fault> {
        self.watch(step, Redirects::default(), true, &mut |_, _, _| {})
    }

    /// Runs a step that must succeed.
    pub(crate) fn require(&mut self, step: &Step) -> Result<Exit, Fault> {
        let ended = self.run(step)?;
        self.require_success(step, ended)
    }

    /// Passes a success through, and [classifies](Self::classify_failure) a failure.
    pub(crate) fn require_success(&mut self, step: &Step, ended: Exit) -> Result<Exit, Fault> {
        if step.warning_code == Some(ended.code) {
            self.warn(format!("`{}` {ended}", step.label));
        } else if !ended.succeeded() {
            return Err(self.classify_failure(step, &ended));
        }
        Ok(ended)
    }

    /// Starts a step in the background, with its output in `log`. Dropping the process ends it.
    pub(crate) fn start(&mut self, step: &Step, log: &Path) -> Result<Process, Fault> {
        let log = File::create(log).map_err(Fault::io(format_args!("create {}", log.display())))?;
        self.spawn(step, Redirects { log: Some(log), ..Redirects::default() })
    }

    /// Runs a step to its end, and hands each line to `on_line`.
    pub(crate) fn watch(
        &mut self,
        step: &Step,
        redirects: Redirects,
        capture: bool,
        on_line: &mut dyn FnMut(&mut Self, Stream, &str),
    ) -> Result<Exit, Fault> {
        let process = self.spawn(step, redirects)?;
        self.wait_for(process, capture, on_line, &mut |session| session.check())
    }

    /// Waits for a process, and stops it if `check` fails.
    pub(super) fn wait_for(
        &mut self,
        mut process: Process,
        capture: bool,
        on_line: &mut dyn FnMut(&mut Self, Stream, &str),
        check: &mut dyn FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<Exit, Fault> {
        let mut ended = Exit::default();
        loop {
            let verdict = check(self);
            let mut pass_on = |stream, line: String| {
                on_line(self, stream, &line);
                ended.keep(stream, line, capture);
            };
            if let Err(fault) = verdict {
                process.stop(&mut pass_on);
                return Err(fault);
            }
            if let Some(code) = process.wait_for(TICK, &mut pass_on) {
                ended.code = code;
                return Ok(ended);
            }
        }
    }

    pub(super) fn spawn(&mut self, step: &Step, redirects: Redirects) -> Result<Process, Fault> {
        self.check()?;
        let planned = self.plan.command(step);
        let argv = planned.argv.iter().map(|word| self.fill(word)).collect::<Result<Vec<_>, _>>()?;
        let mut command = self.login.command(&argv);
        let variables = &self.plan.variables;
        // A variable that depends on a later step, such as PORT, is left out until then.
        command
            .envs(variables.open.iter().filter_map(|(name, variable)| Some((name, self.fill(&variable.value).ok()?))));
        command.envs(variables.secrets.iter().filter_map(|(name, hidden)| Some((name, &hidden.as_ref()?.0))));
        if argv.first().is_some_and(|program| program == "salloc") {
            // The plan's flags alone decide the allocation, whatever a workflow or a row has set.
            variables.names().filter(|name| name.starts_with("SALLOC_")).for_each(|name| _ = command.env_remove(name));
        }
        for (name, value) in &planned.env {
            command.env(name, self.fill(value)?);
        }
        command.env(RUN_ID_VARIABLE, &self.record.id).current_dir(self.fill(&planned.folder)?);
        if let Place::Container(node) = step.place {
            let on = self.node_access(node);
            self.hold(match &self.plan.container {
                Container::Docker(docker) => Resource::Containers { engine: docker.engine.clone(), on },
                Container::None | Container::Pyxis { .. } => Resource::Processes { on },
            });
        }
        self.login
            .start(command, Redirects { script: step.script.map(|script| script.source), ..redirects })
            .map_err(|error| Fault::config(error.to_string()))
    }

    /// Has a folder of this machine removed when the run ends, or by `cleanup`. Its path must hold the run's id.
    pub(crate) fn remove_at_end(&mut self, folder: &Path) {
        self.hold(Resource::Folder { path: folder.to_string_lossy().into_owned(), on: None });
    }

    /// How to reach a node of the allocation. `None` is this machine.
    pub(super) fn node_access(&self, node: usize) -> Option<NodeAccess> {
        let options = self.plan.scheduler.slurm()?.accounting();
        Some(NodeAccess { node: self.nodes().get(node)?.clone(), job: self.job_id()?, options })
    }

    pub(super) fn hold(&mut self, item: Resource) {
        if !self.record.held.contains(&item) {
            self.record.held.push(item);
            self.save();
        }
    }

    pub(super) fn release(&mut self, wanted: impl Fn(&Resource) -> bool) {
        if self.record.held.iter().any(&wanted) {
            let mut releaser = Releaser { login: &self.login, run_id: &self.record.id, on_event: self.on_event };
            releaser.release(&mut self.record.held, wanted).into_iter().for_each(|failure| self.warn(failure));
            self.save();
        }
        self.owns_allocation = false;
    }

    pub(super) fn attempt(&mut self) -> &mut Attempt {
        let last = self.record.attempts.len() - 1;
        &mut self.record.attempts[last]
    }

    /// Ends the current phase, and begins the next if there is one.
    pub(super) fn enter(&mut self, next: Option<&'static str>) {
        if let Some((name, since)) = std::mem::replace(&mut self.phase, next.map(|name| (name, Instant::now()))) {
            self.attempt().phases.push(Phase { name: name.to_owned(), seconds: seconds_since(since) });
        }
    }

    pub(super) fn save(&mut self) {
        if let Err(error) = self.record.write(self.path) {
            self.warn(with_cause(&error));
        }
    }
}

fn seconds_since(start: Instant) -> f64 {
    (start.elapsed().as_secs_f64() * 1000.0).round() / 1000.0
}
