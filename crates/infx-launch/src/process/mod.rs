//! A child process in a group of its own, whose output arrives as lines with the secrets masked.

pub(crate) mod causes;
pub(crate) mod login;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::text::command_line;

/// How long children may keep writing after their parent has exited.
const LINGER: Duration = Duration::from_millis(100);
const MAX_LINE_BYTES: usize = 64 * 1024;
/// With the limit on a line, this bounds the memory for output that nobody has read yet.
const QUEUED_LINES: usize = 64;
/// Between TERM and KILL. GitHub kills a cancelled step after 10 s, and the release must fit in those too.
pub(crate) const GRACE: Duration = Duration::from_secs(3);

/// One of a process's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Replaces secret values in output.
#[derive(Clone, Default)]
pub(crate) struct Mask(Arc<[String]>);

impl Mask {
    pub(crate) fn new(secrets: Vec<String>) -> Self {
        let mut lines: Vec<_> = secrets.iter().flat_map(|secret| secret.lines()).map(str::to_owned).collect();
        // Masking a character or two would garble everything and hide nothing.
        lines.retain(|line| line.len() > 2);
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        Self(lines.into())
    }

    pub(crate) fn apply(&self, text: &str) -> String {
        let mask =
            |text: String, secret: &String| if text.contains(secret) { text.replace(secret, "***") } else { text };
        self.0.iter().fold(text.to_owned(), mask)
    }
}

/// Redirections of a process's streams. By default stdin is empty, and the lines of output go to the caller.
#[derive(Default)]
pub(crate) struct Redirects {
    /// Text for stdin.
    pub(crate) script: Option<&'static str>,
    pub(crate) stdin: Option<File>,
    /// File for binary output, which is not masked.
    pub(crate) stdout: Option<File>,
    /// Log file for a background process.
    pub(crate) log: Option<File>,
}

enum Message {
    Line(Stream, String),
    Closed,
    Exited(i32),
}

/// A running process. Dropping it ends its whole group.
pub(crate) struct Process {
    group: Pid,
    messages: Receiver<Message>,
    open_streams: usize,
    code: Option<i32>,
    is_stopped: bool,
}

impl Process {
    pub(crate) fn start(mut command: Command, redirects: Redirects, mask: &Mask) -> io::Result<Self> {
        // Variables are left out: they are where secrets travel.
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = || command_line(&words.map(|word| mask.apply(&word.to_string_lossy())).collect::<Vec<_>>());
        tracing::debug!("run {}", line());
        let stdin = if redirects.script.is_some() {
            Stdio::piped()
        } else {
            redirects.stdin.map_or(Stdio::null(), Stdio::from)
        };
        let stdout = redirects.stdout.map_or(Stdio::piped(), Stdio::from);
        let mut child = command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).process_group(0).spawn()?;
        if let (Some(mut pipe), Some(script)) = (child.stdin.take(), redirects.script) {
            // Our scripts fit in a pipe. A child that has already died will say so with its exit code.
            let _ = pipe.write_all(script.as_bytes());
        }
        let (sender, messages) = mpsc::sync_channel(QUEUED_LINES);
        let mut process =
            Self { group: Pid::from_child(&child), messages, open_streams: 0, code: None, is_stopped: false };
        let output = Output { sender: sender.clone(), log: redirects.log.map(Arc::new), mask: mask.clone() };
        if let Some(pipe) = child.stdout.take() {
            output.clone().drain(Stream::Stdout, pipe)?;
            process.open_streams += 1;
        }
        if let Some(pipe) = child.stderr.take() {
            output.drain(Stream::Stderr, pipe)?;
            process.open_streams += 1;
        }
        thread::Builder::new().spawn(move || sender.send(Message::Exited(child.wait().map_or(-1, shell_code))))?;
        Ok(process)
    }

    /// Passes on lines for at most `timeout`. Returns the exit code once the process and its children have gone.
    pub(crate) fn wait_for(&mut self, timeout: Duration, on_line: &mut dyn FnMut(Stream, String)) -> Option<i32> {
        self.receive(timeout, |process| process.code.is_some(), on_line);
        if self.code.is_some() && !self.is_stopped {
            self.receive(LINGER, |process| process.open_streams == 0, on_line);
            self.stop(on_line);
        }
        self.code
    }

    /// The exit code, if the process has ended.
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        self.wait_for(Duration::ZERO, &mut |_, _| {})
    }

    /// Ends the group: TERM, a grace period, then KILL.
    pub(crate) fn stop(&mut self, on_line: &mut dyn FnMut(Stream, String)) {
        if std::mem::replace(&mut self.is_stopped, true) {
            return;
        }
        let is_quiet = |process: &Self| process.code.is_some() && process.open_streams == 0;
        let had_members = kill_process_group(self.group, Signal::TERM).is_ok();
        self.receive(GRACE, is_quiet, on_line);
        if had_members && kill_process_group(self.group, Signal::KILL).is_ok() {
            self.receive(GRACE, |process| process.code.is_some(), on_line);
        }
    }

    /// Sends TERM and returns, so that several processes can share one grace period.
    pub(crate) fn interrupt(&self) {
        if !self.is_stopped {
            let _ = kill_process_group(self.group, Signal::TERM);
        }
    }

    fn receive(&mut self, timeout: Duration, done: impl Fn(&Self) -> bool, on_line: &mut dyn FnMut(Stream, String)) {
        let deadline = Instant::now() + timeout;
        while !done(self) {
            match self.messages.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Message::Line(stream, line)) => {
                    on_line(stream, line);
                    // Endless output must not hold the caller, but what an ended process wrote is all delivered.
                    if Instant::now() > deadline + if self.code.is_some() { GRACE } else { Duration::ZERO } {
                        return;
                    }
                }
                Ok(Message::Closed) => self.open_streams -= 1,
                Ok(Message::Exited(code)) => self.code = Some(code),
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop(&mut |_, _| {});
    }
}

/// The exit code as a shell reports it: 128 plus the signal, if one ended the process.
fn shell_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1)
}

#[derive(Clone)]
struct Output {
    sender: SyncSender<Message>,
    log: Option<Arc<File>>,
    mask: Mask,
}

impl Output {
    fn drain(self, stream: Stream, pipe: impl Read + Send + 'static) -> io::Result<()> {
        let work = move || {
            let (mut pipe, mut lines) = (BufReader::new(pipe), Lines::default());
            let mut deliver = |line: &str| self.deliver(stream, line);
            loop {
                let length = match pipe.fill_buf() {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Ok([]) | Err(_) => break,
                    Ok(bytes) => lines.feed(bytes, &mut deliver),
                };
                pipe.consume(length);
            }
            lines.finish(&mut deliver);
            let _ = self.sender.send(Message::Closed);
        };
        thread::Builder::new().spawn(work).map(drop)
    }

    /// A full disk or a dropped `Process` loses output, but must not block the process.
    fn deliver(&self, stream: Stream, line: &str) {
        let line = self.mask.apply(line);
        match &self.log {
            Some(log) => drop(log.as_ref().write_all((line + "\n").as_bytes())),
            None => drop(self.sender.send(Message::Line(stream, line))),
        }
    }
}

/// Cuts bytes into lines. A carriage return ends one too, or a progress bar would stay hidden until it is full.
#[derive(Default)]
pub(crate) struct Lines {
    pending: Vec<u8>,
    after_return: bool,
}

impl Lines {
    /// Returns how many bytes it was given.
    pub(crate) fn feed(&mut self, bytes: &[u8], on_line: &mut dyn FnMut(&str)) -> usize {
        for &byte in bytes {
            match byte {
                b'\n' if !self.after_return && self.pending.is_empty() => on_line(""),
                b'\n' | b'\r' => self.finish(on_line),
                // A long line is cut at a space if it has one, so that a secret stays whole and is masked.
                b' ' if self.pending.len() >= MAX_LINE_BYTES => self.finish(on_line),
                _ if self.pending.len() >= 4 * MAX_LINE_BYTES => {
                    self.finish(on_line);
                    self.pending.push(byte);
                }
                _ => self.pending.push(byte),
            }
            self.after_return = byte == b'\r';
        }
        bytes.len()
    }

    pub(crate) fn finish(&mut self, on_line: &mut dyn FnMut(&str)) {
        if !self.pending.is_empty() {
            on_line(&String::from_utf8_lossy(&self.pending));
            self.pending.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn run(script: &str) -> (i32, Vec<String>) {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        let mask = Mask::new(vec!["hunter2".into()]);
        let mut process = Process::start(command, Redirects::default(), &mask).unwrap();
        let mut lines = Vec::new();
        let code = process.wait_for(Duration::from_secs(60), &mut |_, line| lines.push(line));
        (code.unwrap(), lines)
    }

    #[test]
    fn output_is_masked_and_a_child_left_behind_does_not_hold_the_caller() {
        assert_eq!(
            run(r"sleep 600 & printf 'a hunter2\r\n\nlast'; exit 4"),
            (4, ["a ***", "", "last"].map(Into::into).into())
        );
        assert_eq!(run("kill -9 $$").0, 137);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn lines_do_not_depend_on_how_bytes_arrive(text in "[aé\r\n]{0,24}", size in 1..8_usize) {
            let split = |size| {
                let (mut lines, mut found) = (Lines::default(), Vec::new());
                let mut keep = |line: &str| found.push(line.to_owned());
                for chunk in text.as_bytes().chunks(size) {
                    lines.feed(chunk, &mut keep);
                }
                lines.finish(&mut keep);
                found
            };
            prop_assert_eq!(split(size).concat(), text.replace(['\r', '\n'], ""));
            prop_assert_eq!(split(size), split(usize::MAX));
        }
    }
}
