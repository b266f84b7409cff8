//! A leg's background processes, and foreground steps that stop as soon as one of those does.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::plan::step::Step;
use crate::process::Process;
use crate::process::login::Exit;
use crate::run::{Fault, Session, Stream};

const TICK: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 30;
const TAIL_BYTES: u64 = 256 * 1024;
/// How curl says that a server is not up yet: no connection, an HTTP error, a timeout, or a broken reply.
const NOT_READY: [i32; 6] = [7, 18, 22, 28, 52, 56];

struct Server<'a> {
    step: &'a Step,
    process: Process,
}

pub(super) struct Servers<'a> {
    logs: PathBuf,
    running: Vec<Server<'a>>,
}

impl<'a> Servers<'a> {
    /// `logs` is emptied, and gets one file for each step.
    pub(super) fn new(logs: PathBuf) -> Result<Self, Fault> {
        let _ = fs::remove_dir_all(&logs);
        fs::create_dir_all(&logs).map_err(Fault::io(format_args!("create {}", logs.display())))?;
        Ok(Self { logs, running: Vec::new() })
    }

    pub(super) fn start(&mut self, session: &mut Session<'_>, step: &'a Step) -> Result<(), Fault> {
        session.progress(format!("starting {}", step.label));
        let process = session.start(step, &self.log_of(step))?;
        self.running.push(Server { step, process });
        Ok(())
    }

    /// Runs a step to its end. Its stdout and stderr are both in the result's `stdout`.
    pub(super) fn run(&mut self, session: &mut Session<'_>, step: &Step) -> Result<Exit, Fault> {
        self.run_until(session, step, None)?.ok_or_else(|| Fault::benchmark(format!("`{}` timed out", step.label)))
    }

    /// Repeats a health check until it passes.
    pub(super) fn wait(&mut self, session: &mut Session<'_>, check: &Step, deadline: Instant) -> Result<(), Fault> {
        loop {
            match self.run_until(session, check, Some(deadline))? {
                None => return Err(Fault::benchmark(format!("`{}` reached driver.startup_timeout", check.label))),
                Some(ended) if ended.succeeded() => break,
                Some(ended) if NOT_READY.contains(&ended.code) => session.pause(TICK)?,
                Some(ended) => {
                    let unusable = || Fault::infrastructure(format!("`{}` {ended}", check.label));
                    return Err(session.lost_allocation().unwrap_or_else(unusable));
                }
            }
        }
        let _ = fs::remove_file(self.log_of(check));
        Ok(())
    }

    /// Shows the end of each server's log.
    pub(super) fn show_logs(&self, session: &mut Session<'_>) {
        for server in &self.running {
            let log = self.log_of(server.step);
            session.progress(format!("the end of {}:", log.display()));
            let text = tail(&log);
            let lines: Vec<_> = text.lines().collect();
            lines[lines.len().saturating_sub(TAIL_LINES)..].iter().for_each(|line| session.show(Stream::Stderr, line));
        }
    }

    /// `None` if the deadline comes first.
    fn run_until(
        &mut self,
        session: &mut Session<'_>,
        step: &Step,
        deadline: Option<Instant>,
    ) -> Result<Option<Exit>, Fault> {
        let mut process = session.start(step, &self.log_of(step))?;
        loop {
            let code = process.wait_for(TICK, &mut |_, _| {});
            session.check()?;
            self.check_servers(session)?;
            if let Some(code) = code {
                return Ok(Some(self.ending(step, code)));
            }
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Ok(None);
            }
        }
    }

    /// A server that ends before the leg does has failed, even with exit code 0.
    fn check_servers(&mut self, session: &mut Session<'_>) -> Result<(), Fault> {
        match self.running.iter_mut().find_map(|server| Some((server.step, server.process.exit_code()?))) {
            Some((step, code)) => Err(session.classify_failure(step, &self.ending(step, code))),
            None => Ok(()),
        }
    }

    fn ending(&self, step: &Step, code: i32) -> Exit {
        let mut ended = Exit::default();
        (ended.code, ended.stdout) = (code, tail(&self.log_of(step)));
        ended.stdout.clone().lines().for_each(|line| ended.keep(Stream::Stderr, line.to_owned(), false));
        ended
    }

    fn log_of(&self, step: &Step) -> PathBuf {
        self.logs.join(step.label.replace(' ', "-") + ".log")
    }
}

impl Drop for Servers<'_> {
    /// They share one grace period.
    fn drop(&mut self) {
        self.running.iter().for_each(|server| server.process.interrupt());
    }
}

/// The end of a log. One that cannot be read is empty.
fn tail(log: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.read_to_end(&mut bytes)
    });
    String::from_utf8_lossy(&bytes).into_owned()
}
