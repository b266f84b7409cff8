//! A repository in `repo/` of a sandbox, with the one fleet `x9-lab`, and `infx-launch` at work in it.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::fs::File;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Ran, Sandbox, bin_dir};

pub(crate) const PROFILE: &str = "repo/fleets/x9-lab.yaml";
const SLURM_PORTS: std::ops::RangeInclusive<u16> = 16817..=17004;
const FIRST_CLIENT_PORT: u16 = 32768;

pub(crate) struct Fleet {
    pub sandbox: Sandbox,
    env: Vec<(String, String)>,
}

impl Fleet {
    /// `settings` follows the profile's two header lines. The environment names a runner, but no job.
    pub(crate) fn of(settings: &str) -> Self {
        let sandbox = Sandbox::empty();
        sandbox.write(PROFILE, format!("schema: 1\nfleet: x9-lab\n{settings}\n"));
        let home = sandbox.path("home").display().to_string();
        Self { sandbox, env: Vec::new() }.with("HOME", home).with("RUNNER_NAME", "x9-lab_03")
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Waits until the lab's Slurm cluster is idle, and uses it.
    pub(crate) fn in_lab(self) -> Self {
        let inherited = |name| std::env::var(name).expect("run this test through .ci/lab/run");
        let fleet = self.with("INFX_LAB", inherited("INFX_LAB")).with("SLURM_CONF", inherited("SLURM_CONF"));
        tool("scancel --partition=gpu");
        // The exact state: `--states idle` also matches a drained node, and one that has not answered since it resumed.
        wait_until("an idle cluster", || tool("sinfo -h -o %T:%D") == "idle:4");
        // A killed server can outlast its job for a moment.
        wait_until("the last test's ports", || {
            let listening = tool("ss --no-header --listening --tcp --numeric");
            let port = |line: &str| line.split_whitespace().nth(3)?.rsplit(':').next()?.parse::<u16>().ok();
            listening.lines().filter_map(port).all(|port| SLURM_PORTS.contains(&port) || port >= FIRST_CLIENT_PORT)
        });
        fleet
    }

    /// Puts a shell script in the place of one of the system's programs.
    pub(crate) fn with_program(self, name: &str, script: &str) -> Self {
        let file = format!("bin/{name}");
        self.sandbox.write(&file, format!("#!/bin/sh\n{script}\n")).run(&format!("chmod +x {file}")).exits(0);
        let inherited = std::env::var("PATH").unwrap();
        let path = format!("{}:{}:{inherited}", self.sandbox.path("bin").display(), bin_dir().display());
        self.with("PATH", path)
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command("infx-launch");
        command.current_dir(self.sandbox.path("repo")).envs(self.env.clone()).args(args);
        command
    }

    pub(crate) fn launch(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    pub(crate) fn run(&self) -> Ran {
        self.launch(&["run"])
    }

    #[track_caller]
    pub(crate) fn plan(&self, args: &[&str]) -> Value {
        self.launch(&[&["plan", "--format", "json"], args].concat()).exits(0).json()
    }

    pub(crate) fn start(&self, args: &[&str]) -> Launcher {
        Launcher::start(self.command(args), &self.sandbox)
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.sandbox.path("repo").join(file).exists()
    }

    #[track_caller]
    pub(crate) fn read(&self, file: &str) -> String {
        self.sandbox.read(&format!("repo/{file}"))
    }

    #[track_caller]
    pub(crate) fn record(&self) -> Value {
        serde_json::from_str(&self.read("infx-run.json")).unwrap()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, file: &str) {
        wait_until(file, || self.has(file));
    }
}

pub(crate) struct Launcher {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Launcher {
    /// Its output goes to a file, so that it never waits for a reader.
    pub(crate) fn start(mut command: Command, sandbox: &Sandbox) -> Self {
        let log = tempfile::NamedTempFile::new_in(sandbox.root()).unwrap();
        let output = || File::options().append(true).open(log.path()).unwrap();
        Self { child: command.stdout(output()).stderr(output()).spawn().unwrap(), log }
    }

    fn output(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    #[track_caller]
    pub(crate) fn wait_to_say(&self, text: &str) {
        wait_until(text, || self.output().contains(text));
    }

    pub(crate) fn send(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn signal(self, signal: Signal) -> Ran {
        self.send(signal);
        self.finish()
    }

    pub(crate) fn finish(mut self) -> Ran {
        let code = self.child.wait().unwrap().code();
        Ran { code, stdout: String::new(), stderr: self.output() }
    }
}

/// A failed test must not leave its job running, or hide what the launcher said.
impl Drop for Launcher {
    #[allow(clippy::print_stderr)]
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.send(Signal::TERM);
            self.child.wait().unwrap();
        }
        if std::thread::panicking() {
            eprintln!("the launcher's output:\n{}", self.output());
        }
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(300), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Runs one of the lab's own commands, whose words are separated by single spaces.
#[track_caller]
pub(crate) fn tool(line: &str) -> String {
    let mut words = line.split(' ');
    Ran::of(Command::new(words.next().unwrap()).args(words)).exits(0).stdout.trim().to_owned()
}

/// The planned command with this purpose.
#[track_caller]
pub(crate) fn command<'a>(plan: &'a Value, purpose: &str) -> &'a Value {
    let found = plan["commands"].as_array().unwrap().iter().find(|command| command["purpose"] == purpose);
    found.unwrap_or_else(|| panic!("no {purpose} in {plan:#}"))
}

/// Its argument list.
#[track_caller]
pub(crate) fn planned(plan: &Value, purpose: &str) -> Vec<String> {
    serde_json::from_value(command(plan, purpose)["argv"].clone()).unwrap()
}
