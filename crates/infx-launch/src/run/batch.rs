//! Jobs that another program submits: learning their ids, and following them to their final state.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::allocate::Queue;
use super::release::{CLOCK_SKEW_SECONDS, Resource};
use super::{Fault, Session, Stream};
use crate::plan::step::Step;
use crate::process::{GRACE, Lines, Redirects, causes};
use crate::slurm::{self, State, Status};
use crate::text::Text;

/// How much of a submitter's stdout is searched for its error.
const REPORT_LINES: usize = 40;
const LOG_INTERVAL: Duration = Duration::from_secs(1);

impl Session<'_> {
    /// Runs a step that submits a batch job. `find_id` knows the line of stdout that names the job.
    pub(crate) fn submit(&mut self, step: &Step, find_id: fn(&str) -> Option<&str>) -> Result<(), Fault> {
        let submission = self.expect_submission(step)?;
        let process = self.spawn(step, Redirects::default())?;
        let since = Timestamp::now();
        let mut printed = VecDeque::new();
        let mut on_line = |session: &mut Self, stream, line: &str| {
            session.show(stream, line);
            let line = causes::without_colour(line);
            let id = find_id(&line).filter(|_| stream == Stream::Stdout).or_else(|| slurm::announced_job(&line));
            id.into_iter().for_each(|id| session.track_job_if_new(id, since));
            printed.extend((stream == Stream::Stdout).then_some(line));
            printed.drain(..printed.len().saturating_sub(REPORT_LINES));
        };
        // Stopped between sbatch and its last line, the wrapper would take the id with it.
        let mut asked_to_stop = None;
        let mut check = |session: &mut Self| match session.check() {
            Err(fault) if asked_to_stop.get_or_insert_with(Instant::now).elapsed() > GRACE => Err(fault),
            _ => Ok(()),
        };
        let mut ended = self.wait_for(process, false, &mut on_line, &mut check)?;
        self.check()?;
        if let Some(report) = causes::report_in(printed.make_contiguous()) {
            ended.keep(Stream::Stderr, report, false);
        }
        match self.job_id() {
            _ if !ended.succeeded() => Err(self.refusal(&format!("`{}`", step.label), &ended)),
            None => Err(Fault::config(format!("`{}` did not print the id of a job that it submitted", step.label))),
            Some(_) => {
                self.record.held.retain(|item| *item != submission);
                Ok(())
            }
        }
    }

    /// Runs a step that allocates for itself and stays in the foreground.
    pub(crate) fn run_allocating(&mut self, step: &Step) -> Result<(), Fault> {
        self.expect_submission(step)?;
        self.begin_benchmark();
        let since = Timestamp::now();
        let ended = self.watch(step, Redirects::default(), false, &mut |session, stream, line| {
            session.show(stream, line);
            slurm::announced_job(line).into_iter().for_each(|id| session.track_job_if_new(id, since));
        });
        if let Some(status) = self.job_id().and_then(|id| slurm::status(&self.login, &id).ok()) {
            self.attempt().nodes = status.nodes;
        }
        let ended = ended?;
        if !ended.succeeded() && self.job_id().is_none() && ended.stderr_has(&causes::NO_JOB) {
            return Err(self.refusal(&format!("`{}`", step.label), &ended));
        }
        self.require_success(step, ended)?;
        self.lost_allocation().map_or(Ok(()), Err)
    }

    fn expect_submission(&mut self, step: &Step) -> Result<Resource, Fault> {
        let name = self.plan.scheduler.slurm().map(|slurm| slurm.job_name.clone()).unwrap_or_default();
        let folder = self.fill(&self.plan.command(step).folder)?.into();
        let submission = Resource::Submission { name, folder, at: Timestamp::now() };
        self.hold(submission.clone());
        Ok(submission)
    }

    /// A number in a script's output may be anything, and cancelling by it must not hit an unrelated job.
    fn track_job_if_new(&mut self, id: &str, since: Timestamp) {
        let is_new = |job: &slurm::Queued| job.id == id && job.submitted >= since.as_second() - CLOCK_SKEW_SECONDS;
        if slurm::own_jobs(&self.login).map_or(true, |jobs| jobs.iter().any(is_new)) {
            self.track_job(id);
        }
    }

    /// Shows the submitted job's logs until it ends. Only `COMPLETED` is success.
    pub(crate) fn follow(&mut self, logs: &[Text]) -> Result<(), Fault> {
        let id = self.job_id().unwrap_or_default();
        let paths = logs.iter().map(|log| Ok(self.plan.results.join(self.fill(log)?)));
        let mut logs = paths.map(|path| path.map(Tail::new)).collect::<Result<Vec<_>, Fault>>()?;
        self.enter(Some("queue"));
        let outcome = self.wait_for_end(&id, &mut logs);
        self.read_logs(&mut logs);
        logs.iter_mut().for_each(|log| log.lines.finish(&mut |line| self.show(Stream::Stdout, line)));
        let status = outcome?;
        match &status.state {
            State::Ended(state) if state == "COMPLETED" => Ok(()),
            State::Ended(_) if status.reason == "JobLaunchFailure" => {
                let message = format!("job {id} could not start on {}; can it write its log?", status.nodes.join(","));
                Err(Fault::of_nodes(status.nodes, message))
            }
            State::Ended(state) => Err(self.fault_of_state(&id, state)),
            _ => Err(Fault::infrastructure(format!("Slurm has forgotten job {id}, so its final state is unknown"))),
        }
    }

    fn wait_for_end(&mut self, id: &str, logs: &mut [Tail]) -> Result<Status, Fault> {
        let (mut queue, since) = (Queue::new(), Instant::now());
        loop {
            let status = self.wait_for_status(id)?;
            self.wait_in(&mut queue, Some(&status))?;
            if status.state != State::Pending && !status.nodes.is_empty() && !self.has_begun_benchmark() {
                self.place_on(status.nodes.clone());
                self.begin_benchmark();
                if let Some(node) = status.nodes.iter().find(|node| self.excluded.contains(node)) {
                    let advice = "have the wrapper pass SLURM_EXCLUDE_NODES to `sbatch --exclude`";
                    return Err(Fault::config(format!("job {id} was given the excluded node {node}: {advice}")));
                }
            }
            if status.state.is_over() {
                return Ok(status);
            }
            let next_look = Instant::now() + slurm::poll_interval(since);
            while let Some(left) = next_look.checked_duration_since(Instant::now()) {
                self.read_logs(logs);
                self.pause(left.min(LOG_INTERVAL))?;
            }
        }
    }

    /// The first log is the job's stdout, and any other its stderr.
    fn read_logs(&mut self, logs: &mut [Tail]) {
        for (index, log) in logs.iter_mut().enumerate() {
            let stream = if index == 0 { Stream::Stdout } else { Stream::Stderr };
            // A log that is not there yet, or is briefly stale on NFS, is read on the next round.
            let _ = log.read(&mut |line| self.show(stream, line));
        }
    }
}

/// A file that grows. It is opened afresh each time, which keeps NFS current and leaves no `.nfs*` file behind.
struct Tail {
    path: PathBuf,
    offset: u64,
    lines: Lines,
}

impl Tail {
    fn new(path: PathBuf) -> Self {
        Self { path, offset: 0, lines: Lines::default() }
    }

    fn read(&mut self, on_line: &mut dyn FnMut(&str)) -> std::io::Result<()> {
        let mut file = File::open(&self.path)?;
        let length = file.metadata()?.len();
        if length < self.offset {
            self.offset = 0;
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut new, mut buffer) = (file.take(length - self.offset), vec![0; 64 * 1024]);
        while let count @ 1.. = new.read(&mut buffer)? {
            self.offset += self.lines.feed(&buffer[..count], on_line) as u64;
        }
        Ok(())
    }
}
