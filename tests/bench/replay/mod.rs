//! `infx-bench replay`, on invented traces.

mod corpus;
mod failures;
mod metrics;
mod real;
mod requests;

use std::io::{self, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::scripted::{Request, Scripted, response};
use crate::support::Sandbox;
use crate::{Finished, Run, patiently};

const DEFAULTS: &str = "--model m --tokenizer builtin --input-file traces --output-artifact-dir out \
                        --warmup-requests-per-lane 1 --trajectory-start-min-ratio 0 --trajectory-start-max-ratio 0";

/// A call whose prompt is `blocks` ids from `first`, and `tail` tokens more.
fn call(t: f64, first: u32, blocks: u32, tail: u32) -> Value {
    let ids: Vec<_> = (first..first + blocks).collect();
    json!({"type": "n", "t": t, "model": "m", "in": 64 * blocks + tail, "out": 4, "hash_ids": ids})
}

fn trace(id: &str, requests: &[Value]) -> Value {
    json!({"id": id, "models": ["m"], "block_size": 64, "hash_id_scope": "local", "requests": requests})
}

/// Three turns with a system message, and a subagent between the last two.
fn session(id: &str) -> Value {
    let inner = [call(0.02, 50, 2, 0), call(0.03, 50, 4, 0)];
    let subagent = json!({"type": "subagent", "t": 0.02, "agent_id": "helper", "requests": inner});
    let mut trace = trace(id, &[call(0.0, 1, 3, 9), call(0.01, 1, 6, 0), subagent, call(0.04, 1, 9, 50)]);
    trace["system_tokens"] = 40.into();
    trace
}

/// A replay of one [`session`], unless the test writes other traces.
fn replay(url: &str, flags: &str) -> Run {
    let folder = Sandbox::empty();
    folder.write("traces/a.json", session("a").to_string());
    let mut command = folder.command("infx-bench");
    command.args(["replay", "--url", url]).args(DEFAULTS.split_whitespace()).args(flags.split_whitespace());
    Run { folder, command }
}

/// A replay that is long enough, even on a busy machine, to have `rows` measured rows.
fn replay_until(rows: usize, run: impl Fn(&str) -> Run) -> Finished {
    patiently(|stretch| run(&format!("--benchmark-duration {stretch}")).finish(), |run| run.measured().len() >= rows)
}

fn answer(stream: &mut TcpStream) -> io::Result<()> {
    let token = "data: {\"choices\":[{\"delta\":{\"content\":\" the\"}}]}\n\n";
    let end = "data: {\"usage\":{\"completion_tokens\":4}}\n\ndata: [DONE]\n\n";
    stream.write_all(response("200 OK", &(token.repeat(4) + end)).as_bytes())
}

/// A chat server that refuses the requests for which `refusal` gives a status and a message.
fn refusing(refusal: impl Fn(&Value) -> Option<(&'static str, &'static str)> + Send + Sync + 'static) -> Scripted {
    Scripted::start(move |request, _, stream| {
        let refusal =
            if request.head.starts_with("POST") { refusal(&request.json()) } else { Some(("404 Not Found", "")) };
        match refusal {
            Some((status, message)) => stream.write_all(response(status, message).as_bytes()),
            None => answer(stream),
        }
    })
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

impl Finished {
    fn summary(&self) -> Value {
        serde_json::from_str(&self.folder.read("out/profile_export_aiperf.json")).unwrap()
    }

    fn rows(&self) -> Vec<Value> {
        self.folder.read("out/profile_export.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn measured(&self) -> Vec<Value> {
        self.rows().into_iter().filter(|row| row["metadata"]["benchmark_phase"] == "profiling").collect()
    }

    fn doubts(&self, code: &str) -> bool {
        self.summary()["infx"]["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == code)
    }
}
