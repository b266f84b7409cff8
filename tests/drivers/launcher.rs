//! What the drivers' tests ask of a fleet and its plans.

use rustix::process::Signal;
use serde_json::Value;

pub(crate) use crate::launching::{Fleet, command, tool};
use crate::launching::{planned, wait_until};

pub(crate) const CONFIG_FAILED: i32 = 2;
pub(crate) const GATE_FAILED: i32 = 4;

impl Fleet {
    /// Sends `signal` to the launcher once `is_ready`.
    pub(crate) fn interrupt(&self, args: &[&str], signal: Signal, is_ready: impl Fn() -> bool) {
        let launcher = self.start(args);
        wait_until("the moment to interrupt", is_ready);
        let ran = launcher.signal(signal);
        assert_eq!(ran.code, (signal != Signal::KILL).then_some(128 + signal.as_raw()), "{ran:?}");
        assert!(!ran.stderr.contains("cannot release"), "{ran:?}");
    }

    /// The sorted names in a folder of the sandbox, which may be missing.
    pub(crate) fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.sandbox.path(folder)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// No job is queued, and no run's folder is left.
    #[track_caller]
    pub(crate) fn assert_nothing_is_left(&self) {
        wait_until("an empty queue", || tool("squeue -h").is_empty());
        let left = self.names_in("home/.cache/infx");
        assert!(!left.iter().any(|name| name.starts_with("run-")), "{left:?}");
    }
}

/// The arguments of the planned command with this purpose, joined with spaces.
#[track_caller]
pub(crate) fn line(plan: &Value, purpose: &str) -> String {
    planned(plan, purpose).join(" ")
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}
