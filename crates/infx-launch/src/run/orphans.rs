//! Processes that outlive the step that started them, found by the run's id in their environment.

use std::fs;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use super::{Event, RUN_ID_VARIABLE};
use crate::process::GRACE;
use crate::slurm;

pub(super) fn marker(run_id: &str) -> String {
    format!("{RUN_ID_VARIABLE}={run_id}")
}

/// Ends the run's processes on this machine.
pub(super) fn end_processes(run_id: &str, on_event: &mut dyn FnMut(Event<'_>)) {
    let marker = marker(run_id);
    for signal in [Signal::TERM, Signal::KILL] {
        let found = marked_processes(&marker);
        if found.is_empty() {
            return;
        }
        let ids: Vec<_> = found.iter().map(|pid| pid.as_raw_nonzero().to_string()).collect();
        on_event(Event::Progress(&format!("ending process {}", ids.join(", "))));
        // One may have ended by itself meanwhile.
        found.into_iter().for_each(|pid| kill_process(pid, signal).unwrap_or_default());
        let started = Instant::now();
        while started.elapsed() < GRACE && !marked_processes(&marker).is_empty() {
            std::thread::sleep(slurm::poll_interval(started));
        }
    }
}

/// A stored process id could be another program's by now. The environment is proof, and also finds daemons.
fn marked_processes(marker: &str) -> Vec<Pid> {
    let marked = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let environment = fs::read(entry.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).any(|variable| variable == marker.as_bytes()).then_some(pid)
    };
    let all = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(marked);
    all.filter(|pid| *pid != rustix::process::getpid()).collect()
}
