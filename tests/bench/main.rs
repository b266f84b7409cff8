//! `infx-bench`, through the binary, against servers on loopback.
#![cfg(feature = "bench")]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod captures;
mod client;
mod connections;
mod doubts;
mod duration;
mod faults;
mod flags;
mod https;
mod independent;
mod library;
mod llama;
mod pacing;
mod replay;
mod requests;
mod results;
mod scripted;
mod sim;
mod sweep;
mod watching;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use support::{Ran, Sandbox, isolated};

/// A short run that saves everything. Later flags override these.
const DEFAULTS: &str = "--model m --tokenizer builtin --num-prompts 4 --random-input-len 16 --random-output-len 4 \
                        --save-result --result-filename result.json --save-requests requests.jsonl";

/// `infx-bench sim` on a free port, until it is dropped.
struct Sim {
    child: Child,
    url: String,
}

impl Sim {
    fn start(flags: &str) -> Self {
        let mut command = isolated("infx-bench");
        command.args("sim --port 0 --ttft-ms 1 --step-ms 1".split(' ')).args(flags.split_whitespace());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url: line.strip_prefix("listening on ").unwrap().to_owned() }
    }

    fn run(&self, flags: &str) -> Finished {
        Run::against(&self.url, flags).finish()
    }

    fn metric(&self, name: &str) -> f64 {
        let text = scripted::call(&self.url, "GET /metrics", "");
        infx_bench::internal::samples(&text).find(|sample| sample.name == name).unwrap().value
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

/// `infx-bench run` in a folder of its own.
struct Run {
    folder: Sandbox,
    command: Command,
}

impl Run {
    fn against(url: &str, flags: &str) -> Self {
        Self::through(&["infx-bench"], url, flags)
    }

    /// With `ulimit` having been called with these arguments.
    fn limited(ulimit: &str, url: &str, flags: &str) -> Self {
        Self::through(&["sh", "-c", &format!("ulimit {ulimit} && exec infx-bench \"$@\""), "sh"], url, flags)
    }

    fn through(program: &[&str], url: &str, flags: &str) -> Self {
        let folder = Sandbox::empty();
        let mut command = folder.command(program[0]);
        command.args(&program[1..]).args(["run", "--base-url", url]);
        command.args(DEFAULTS.split_whitespace()).args(flags.split_whitespace());
        Self { folder, command }
    }

    fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    fn finish(self) -> Finished {
        self.meanwhile(|_| {})
    }

    fn meanwhile(mut self, act: impl FnOnce(&Child)) -> Finished {
        let child = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        act(&child);
        Finished { ran: child.wait_with_output().unwrap().into(), folder: self.folder }
    }
}

struct Finished {
    ran: Ran,
    folder: Sandbox,
}

impl Finished {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        Self { ran: self.ran.exits(code), ..self }
    }

    #[track_caller]
    fn prints(self, text: &str) -> Self {
        Self { ran: self.ran.prints(text), ..self }
    }

    #[track_caller]
    fn reports(self, text: &str) -> Self {
        Self { ran: self.ran.reports(text), ..self }
    }

    #[track_caller]
    fn result(&self) -> Value {
        serde_json::from_str(&self.folder.read("result.json")).unwrap()
    }

    /// A field of each request record.
    #[track_caller]
    fn column(&self, field: &str) -> Vec<Value> {
        let record = |line| serde_json::from_str::<Value>(line).unwrap()[field].take();
        self.folder.read("requests.jsonl").lines().map(record).collect()
    }

    #[track_caller]
    fn numbers(&self, field: &str) -> Vec<f64> {
        self.column(field).iter().map(number).collect()
    }

    fn passed(&self) -> bool {
        self.ran.code == Some(0)
    }

    fn warns(&self, code: &str) -> bool {
        self.result()["infx"]["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == code)
    }
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// For a run that a busy machine can spoil. `attempt` stretches its times by the factor it is given, and
/// is repeated ever more slowly until it goes `as_planned`. The caller asserts on the last.
fn patiently<T>(attempt: impl Fn(u32) -> T, as_planned: impl Fn(&T) -> bool) -> T {
    [1, 3].into_iter().map(&attempt).find(as_planned).unwrap_or_else(|| attempt(9))
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "waited in vain");
        std::thread::sleep(Duration::from_millis(5));
    }
}
