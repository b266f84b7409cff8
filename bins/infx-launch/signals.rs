//! Signals turn into cancellation, so that a run releases what it holds before the process ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Context;
use infx_launch::Cancel;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use signal_hook::flag;

#[derive(Debug)]
pub(crate) struct Signals {
    pub cancel: Cancel,
    received: Arc<AtomicUsize>,
}

impl Signals {
    /// Takes the signals that would otherwise end the process. A second one does not cut the release short.
    pub(crate) fn watch() -> anyhow::Result<Self> {
        let (stop, received) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
        let signals = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];
        for signal in signals.into_iter().filter(|&signal| signal != SIGHUP || !ignores_hangups()) {
            flag::register_usize(signal, Arc::clone(&received), signal.unsigned_abs() as usize)
                .and_then(|_| flag::register(signal, Arc::clone(&stop)))
                .context("cannot handle signals")?;
        }
        Ok(Self { cancel: stop.into(), received })
    }

    /// The exit code that a shell gives a process ended by the last signal.
    pub(crate) fn exit_code(&self) -> u8 {
        u8::try_from(128 + self.received.load(Ordering::SeqCst)).unwrap_or(u8::MAX)
    }
}

/// Under `nohup`, a job is meant to outlive its terminal.
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}
