//! A leg's background processes, and foreground steps that stop as soon as one of those does.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::spelling::Renamed;
use crate::plan::step::Step;
use crate::process::Process;
use crate::process::login::Exit;
use crate::run::{Fault, Session, Stream};

const TICK: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 30;
const TAIL_BYTES: u64 = 256 * 1024;
/// How `wait-ready.sh` says that a server is not ready yet.
const NOT_READY: i32 = 75;

struct Server {
    step: Step,
    process: Process,
}

pub(super) struct Servers {
    logs: PathBuf,
    running: Vec<Server>,
    /// The new words that this SGLang does not know.
    unknown: Vec<&'static Renamed>,
}

impl Servers {
    /// `logs` is emptied, and gets one file for each step.
    pub(super) fn new(logs: PathBuf) -> Result<Self, Fault> {
        let _ = fs::remove_dir_all(&logs);
        fs::create_dir_all(&logs).map_err(Fault::io(format_args!("create {}", logs.display())))?;
        Ok(Self { logs, running: Vec::new(), unknown: Vec::new() })
    }

    pub(super) fn start(&mut self, session: &mut Session<'_>, step: &Step) -> Result<(), Fault> {
        session.progress(format!("starting {}", step.label));
        let process = session.start(step, &self.log_of(step))?;
        self.running.push(Server { step: step.clone(), process });
        Ok(())
    }

    /// Runs a step to its end. Its stdout and stderr are both in the result's `stdout`.
    pub(super) fn run(&mut self, session: &mut Session<'_>, step: &Step) -> Result<Exit, Fault> {
        let mut step = step.clone();
        self.unknown.iter().for_each(|renamed| renamed.undo(&mut step));
        loop {
            let timed_out = || Fault::benchmark(format!("`{}` timed out", step.label));
            let ended = self.run_until(session, &step, None)?.ok_or_else(timed_out)?;
            if ended.succeeded() || !self.respell(session, &mut step, &ended) {
                return Ok(ended);
            }
        }
    }

    /// Repeats a health check until it passes.
    pub(super) fn wait(&mut self, session: &mut Session<'_>, check: &Step, deadline: Instant) -> Result<(), Fault> {
        loop {
            match self.run_until(session, check, Some(deadline))? {
                None => return Err(Fault::benchmark(format!("`{}` reached driver.startup_timeout", check.label))),
                Some(ended) if ended.succeeded() => break,
                Some(ended) if ended.code == NOT_READY => session.pause(TICK)?,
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
            let log = self.log_of(&server.step);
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
        for index in 0..self.running.len() {
            let Some(code) = self.running[index].process.exit_code() else { continue };
            let mut step = self.running[index].step.clone();
            let ended = self.ending(&step, code);
            if !self.respell(session, &mut step, &ended) {
                return Err(session.classify_failure(&step, &ended));
            }
            self.running[index] = Server { process: session.start(&step, &self.log_of(&step))?, step };
        }
        Ok(())
    }

    /// If a step ended because SGLang is older than one of its words, gives it the old one, and says so.
    fn respell(&mut self, session: &mut Session<'_>, step: &mut Step, ended: &Exit) -> bool {
        let Some(renamed) = Renamed::refused(step, &ended.stdout) else { return false };
        session.progress(format!("this SGLang has no {}, so `{}` gets the older spelling", renamed.new, step.label));
        renamed.undo(step);
        self.unknown.push(renamed);
        true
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

impl Drop for Servers {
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
