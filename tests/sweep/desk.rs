//! A fleet whose jobs are a few lines of shell, so that a test decides each job's number and fate.

use std::process::Command;

use serde_json::{Value, json};

use crate::launching::{Launcher, wait_until};
use crate::support::{Ran, Sandbox};

/// `$NOTES` is a folder that outlives the jobs. A test's own lines may set `tput`, `tpot` or `extra` fields, or exit.
const SCRIPT: &str = r#"
echo "$CONC" >> "$NOTES/started"
tput=1000 tpot=10 extra=
OWN_LINES
echo "{$extra \"model_id\": \"m\", \"max_concurrency\": $CONC, \"total_token_throughput\": $tput, \"output_throughput\": 5,
  \"median_ttft_ms\": 100, \"median_tpot_ms\": $tpot, \"median_e2el_ms\": 900}" > "$RESULT_FILENAME.json"
"#;

/// Prints the result of an eval.
pub(crate) const SCORE: &str =
    r#"echo '{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match,strict-match": 0.95}}}'"#;

pub(crate) struct Desk {
    pub sandbox: Sandbox,
}

pub(crate) fn row(conc: u32) -> Value {
    json!({"image": "example/engine:v1.0.0", "model": "example/Otter", "model-prefix": "otter", "precision": "fp8",
        "framework": "vllm", "runner": "desk", "exp-name": "otter_1k1k", "isl": 1024, "osl": 1024, "tp": 1, "conc": conc})
}

impl Desk {
    pub(crate) fn new(concs: &[u32], own_lines: &str) -> Self {
        let sandbox = Sandbox::empty();
        sandbox.write("repo/infx.yaml", "").write("notes/started", "");
        sandbox.write("repo/fleets/desk.yaml", "schema: 1\nfleet: desk\ndriver: {command: [bash, job.sh]}\n");
        sandbox.write("rows.json", Value::from_iter(concs.iter().map(|&conc| row(conc))).to_string());
        let desk = Self { sandbox };
        desk.behave(own_lines);
        desk
    }

    pub(crate) fn behave(&self, own_lines: &str) -> &Self {
        self.sandbox.write("repo/job.sh", SCRIPT.replace("OWN_LINES", own_lines));
        self
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command("infx-launch");
        command.args(line.split_whitespace()).args(["--root", "repo"]).env("NOTES", self.sandbox.path("notes"));
        command.env("XDG_STATE_HOME", self.sandbox.path("state"));
        command.envs(std::env::var_os("SLURM_CONF").map(|file| ("SLURM_CONF", file)));
        command
    }

    pub(crate) fn sweep(&self, flags: &str) -> Ran {
        Ran::of(&mut self.command(&format!("sweep rows.json {flags}")))
    }

    pub(crate) fn start(&self, line: &str) -> Launcher {
        Launcher::start(self.command(line), &self.sandbox)
    }

    /// The concurrency of each job that has started since the last call.
    pub(crate) fn take_started(&self) -> Vec<u32> {
        let started = self.sandbox.read("notes/started").lines().map(|line| line.parse().unwrap()).collect();
        self.sandbox.write("notes/started", "");
        started
    }

    /// One field of every result that counts, in a sweep's folder.
    pub(crate) fn counted(&self, out: &str, field: &str) -> Value {
        let results: Vec<Value> = serde_json::from_str(&self.sandbox.read(&format!("{out}/agg_results.json"))).unwrap();
        results.iter().map(|result| result[field].clone()).collect()
    }

    /// The rows of a history that hold throughput.
    pub(crate) fn history(&self, file: &str) -> Vec<Value> {
        let rows = self
            .sandbox
            .read(file)
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .collect::<Vec<_>>();
        rows.into_iter().filter(|row| row["metric"] == "tput_per_gpu").collect()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, file: &str) {
        wait_until(file, || self.sandbox.path(file).exists());
    }
}

/// Lines that make the job with this concurrency hang the first time, and note its process id.
pub(crate) fn hang_once_at(conc: u32) -> String {
    format!(
        r#"if [ "$CONC" = {conc} ] && [ ! -e "$NOTES/hung" ]; then echo $$ > "$NOTES/pid"; mv "$NOTES/pid" "$NOTES/hung"; exec sleep 600; fi"#
    )
}

/// Whether the process that hung is still there, and not just waiting to be reaped.
pub(crate) fn hung_job_lives(desk: &Desk) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", desk.sandbox.read("notes/hung").trim()));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}
