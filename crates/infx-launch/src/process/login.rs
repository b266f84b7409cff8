//! Commands on the login node, which is the machine that launches.

use std::collections::VecDeque;
use std::process::Command;
use std::time::Duration;
use std::{fmt, io};

use super::causes::{self, Class};
use super::{Mask, Process, Redirects, Stream};
use crate::host::Host;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);
const TAIL_LINES: usize = 20;

/// Why a command gave no output to use.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CommandError {
    #[error("cannot start {program}: {cause}")]
    Start { program: String, cause: io::Error },
    #[error("{program} gave no answer in {} s", COMMAND_TIMEOUT.as_secs())]
    Timeout { program: String },
    #[error("{program} {exit}")]
    Failed { program: String, exit: Exit },
}

impl CommandError {
    /// Whether the command failed with this in the last lines of its stderr.
    pub(crate) fn stderr_has(&self, marker: &str) -> bool {
        matches!(self, Self::Failed { exit, .. } if exit.stderr_has(&[marker]))
    }
}

pub(crate) struct Login<'a> {
    pub(crate) host: &'a Host,
    pub(crate) mask: Mask,
}

impl<'a> Login<'a> {
    pub(crate) fn new(host: &'a Host) -> Self {
        Self { host, mask: Mask::new(host.secret_values(&[])) }
    }

    pub(crate) fn command<S: AsRef<str>>(&self, argv: &[S]) -> Command {
        let mut words = argv.iter().map(S::as_ref);
        let mut command = self.host.command(words.next().unwrap_or_default());
        command.args(words);
        command
    }

    pub(crate) fn start(&self, command: Command, redirects: Redirects) -> Result<Process, CommandError> {
        let program = command.get_program().to_string_lossy().into_owned();
        Process::start(command, redirects, &self.mask).map_err(|cause| CommandError::Start { program, cause })
    }

    /// The output of a short command that must succeed. It is not cancelled, since a cancelled run needs it most.
    pub(crate) fn output(&self, command: Command) -> Result<String, CommandError> {
        self.output_with(command, Redirects::default())
    }

    /// The same, for a command that has something to read.
    pub(crate) fn output_with(&self, command: Command, redirects: Redirects) -> Result<String, CommandError> {
        let program = command.get_program().to_string_lossy().into_owned();
        let mut ended = Exit::default();
        let mut keep = |stream, line| ended.keep(stream, line, true);
        let code = self.start(command, redirects)?.wait_for(COMMAND_TIMEOUT, &mut keep);
        let Some(code) = code else { return Err(CommandError::Timeout { program }) };
        ended.code = code;
        if ended.succeeded() { Ok(ended.stdout) } else { Err(CommandError::Failed { program, exit: ended }) }
    }
}

/// How a command ended. It displays as the rest of a sentence about the command.
#[derive(Clone, Debug, Default)]
pub(crate) struct Exit {
    pub(crate) code: i32,
    /// Empty unless it was captured.
    pub(crate) stdout: String,
    /// The last lines of stderr.
    errors: VecDeque<String>,
}

impl Exit {
    pub(crate) fn succeeded(&self) -> bool {
        self.code == 0
    }

    /// Whether the last lines of stderr hold one of these.
    pub(crate) fn stderr_has(&self, markers: &[&str]) -> bool {
        self.errors.iter().any(|line| markers.iter().any(|marker| line.contains(marker)))
    }

    /// The class of the failure if its message is a known one, and the rest of a sentence that quotes it.
    pub(crate) fn cause(&self) -> (Option<Class>, String) {
        match causes::find(&Vec::from_iter(self.errors.iter().map(String::as_str))) {
            Some((class, line)) => (Some(class), format!("exited with {}: {:.300}", self.code, line.trim())),
            None => (None, self.to_string()),
        }
    }

    pub(crate) fn keep(&mut self, stream: Stream, line: String, capture: bool) {
        match stream {
            Stream::Stdout if capture => self.stdout.extend([line.as_str(), "\n"]),
            Stream::Stderr if !line.trim().is_empty() => {
                if self.errors.len() == TAIL_LINES {
                    self.errors.pop_front();
                }
                self.errors.push_back(line);
            }
            Stream::Stdout | Stream::Stderr => {}
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exited with {}", self.code)?;
        match self.errors.iter().rfind(|line| !causes::is_echo(line)) {
            Some(line) => write!(f, ": {:.300}", line.trim()),
            None => Ok(()),
        }
    }
}
