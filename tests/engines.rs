//! `infx-bench` behind real routers and front ends, on loopback. `.ci/steps/53-engines.sh` installs them.
#![cfg(feature = "bench")]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod support;

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use support::{Sandbox, isolated};

/// A server, until it is dropped.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|held| held.local_addr().unwrap().port())
}

fn sim(flags: &str) -> (Server, String) {
    let mut command = isolated("infx-bench");
    command.args("sim --port 0 --model m --step-ms 20".split(' ')).args(flags.split(' '));
    let mut server = Server(command.stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, line.strip_prefix("listening on ").unwrap().to_owned())
}

fn python(package: &str, arguments: &str) -> Command {
    let mut command = Command::new(format!("python-{package}"));
    command.arg("-m").args(arguments.split_whitespace()).stdout(Stdio::null());
    command
}

/// The result of 16 requests for 11 tokens each, which must all be answered in full.
fn measure(port: u16, server: &Server, flags: &str) -> Value {
    let folder = Sandbox::empty();
    let line = format!(
        "infx-bench run --base-url http://127.0.0.1:{port} --model m --num-prompts 16 --max-concurrency 4 --ignore-eos \
         --random-input-len 16 --random-output-len 11 --save-result --result-filename result.json \
         --wait-ready 600 --server-pid {} {flags}",
        server.0.id()
    );
    folder.run(&line).exits(0);
    let result: Value = serde_json::from_str(&folder.read("result.json")).unwrap();
    assert!(result["completed"] == 16 && result["total_output_tokens"] == 176, "{result:#}");
    result
}

const CHAT: &str = "--backend openai-chat --endpoint /v1/chat/completions";

/// The run begins before the router has a worker.
fn check_router(package: &str) {
    for is_disaggregated in [false, true] {
        let role = if is_disaggregated { "prefill" } else { "decode" };
        let (_first, first) = sim(&format!("--startup-ms 3000 --tokens-per-event 2.5 --disaggregation-mode {role}"));
        let (_second, second) = sim("--startup-ms 3000 --tokens-per-event 2.5");
        let workers = match is_disaggregated {
            true => format!("--pd-disaggregation --prefill {first} 8998 --decode {second}"),
            false => format!("--worker-urls {first} {second}"),
        };
        let [port, metrics_port] = free_ports();
        let arguments = format!(
            "{}.launch_router {workers} --host 127.0.0.1 --port {port} --worker-startup-check-interval 1 \
             --prometheus-host 127.0.0.1 --prometheus-port {metrics_port}",
            package.replace('-', "_")
        );
        let router = Server(python(package, &arguments).spawn().unwrap());
        for api in ["--backend vllm", CHAT] {
            let seen = measure(port, &router, &format!("--tokenizer builtin {api}"))["infx"]["server"].take();
            assert!(seen["engine"] == "vllm" && seen["acceptance_length"] == 2.5, "{workers} {api}: {seen}");
        }
    }
}

#[test]
#[ignore = "needs sglang-router"]
fn sglang_router_is_waited_for_and_its_workers_are_seen() {
    check_router("sglang-router");
}

#[test]
#[ignore = "needs smg"]
fn smg_is_waited_for_and_its_workers_are_seen() {
    check_router("smg");
}

#[test]
#[ignore = "needs Dynamo, and a tokenizer in INFX_SMALL_MODEL"]
fn dynamo_is_ready_only_with_a_model_and_its_load_is_seen() {
    let (folder, model, [port]) = (Sandbox::empty(), std::env::var("INFX_SMALL_MODEL").unwrap(), free_ports());
    let start = |part: &str| {
        let planes = "--discovery-backend file --request-plane tcp --event-plane zmq";
        let mut command = python("ai-dynamo", &format!("dynamo.{part} {planes}"));
        command.envs(["DYN_TCP_RPC_HOST", "DYN_TCP_RESPONSE_STREAM_HOST"].map(|name| (name, "127.0.0.1")));
        Server(command.env("DYN_FILE_KV", folder.root()).stderr(Stdio::null()).spawn().unwrap())
    };
    let mut front_end = start(&format!("frontend --http-host 127.0.0.1 --http-port {port}"));
    let wait = format!(
        "infx-bench run --base-url http://127.0.0.1:{port} --model m --tokenizer builtin --num-prompts 1 --wait-ready 2"
    );
    let refusal = std::iter::repeat_with(|| folder.run(&wait))
        .find(|ran| !ran.stderr.contains("cannot connect") || front_end.0.try_wait().unwrap().is_some());
    refusal.unwrap().exits(1).reports("lists no model");

    let _worker = start(&format!("mocker --model-path {model} --model-name m --speedup-ratio 0.1"));
    for api in ["--backend vllm", CHAT] {
        let seen = measure(port, &front_end, &format!("--tokenizer {model} {api}"))["infx"]["server"].take();
        assert!(seen["engine"] == "dynamo" && seen["running"]["max"].as_f64() > Some(0.0), "{api}: {seen}");
    }
}
