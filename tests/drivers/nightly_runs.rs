//! Prefill/decode legs on real Slurm, with `infx-bench sim` for SGLang's servers.

use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::Value;

use crate::launcher::{Fleet, GATE_FAILED, assert_has, tool};
use crate::nightly_plans::{RECIPE, leg};
use crate::support::{bin_dir, checkout};

const SLURM: &str = "scheduler: {kind: slurm, partition: gpu, time: 10m, exclusive: true}\nresults: {wait: 1s}\n";

fn stand_in() -> String {
    checkout("tests/drivers/stand-ins/sglang.sh").display().to_string()
}

fn simulated(profile: &str, recipe: &str) -> Fleet {
    let launcher = leg(&format!("{SLURM}{profile}"), recipe).in_lab();
    let calls = launcher.sandbox.path("repo/calls").display().to_string();
    let bench = bin_dir().join("infx-bench").display().to_string();
    launcher.with("SIM_BENCH", bench).with("SIM_CALLS", calls).with("SIM_ACCURACY", "0.950")
}

fn bare(recipe: &str) -> Fleet {
    simulated(&format!("driver: {{kind: sglang-pd, command: [bash, '{}']}}", stand_in()), recipe)
}

/// Real Podman, in whose image the stand-in is `python3`.
fn contained() -> Fleet {
    let (bench, python) = (bin_dir().display(), stand_in());
    let profile = format!(
        "container: {{kind: podman, args: [--network=host], forward: [SIM_BENCH, SIM_ACCURACY, SIM_FAULT]}}\n\
         mounts: {{'{bench}': '{bench}', /bin/python3: '{python}'}}\n\
         env: {{SIM_CALLS: /workspace/calls}}\n\
         driver: {{kind: sglang-pd}}"
    );
    simulated(&profile, "1p1d").with("IMAGE_OVERRIDE", "localhost/lab:1")
}

/// The node and module of each call of the stand-in.
fn calls(launcher: &Fleet) -> Vec<String> {
    launcher.read("calls").lines().map(|call| call.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}

fn results(launcher: &Fleet) -> Vec<String> {
    launcher
        .names_in("repo")
        .into_iter()
        .filter(|name| name.starts_with("r77-leg") && name.ends_with(".json"))
        .collect()
}

fn result(concurrency: u32) -> String {
    format!("r77-leg_leg_conc{concurrency}_gpus_16_ctx_8_gen_8.json")
}

#[test]
#[ignore = "needs the Slurm lab"]
fn two_nodes_pass_the_gate_and_sweep() {
    let launcher = bare("1p1d");
    let _taken = TcpListener::bind("127.0.0.1:22000").unwrap();
    launcher
        .launch(&["run"])
        .exits(0)
        .reports("accuracy 0.95 is above 0.9")
        .reports("port 22000 is taken; using 22001");

    let mut calls = calls(&launcher);
    calls[..2].sort();
    let (server, sweep) = ("sglang.launch_server", "n1 sglang.benchmark.serving");
    let clients = ["n1 sglang_router.launch_router", "n1 sglang.test.few_shot_gsm8k", sweep, sweep].map(String::from);
    assert_eq!(calls, [&[format!("n1 {server}"), format!("n2 {server}")], &clients[..]].concat());
    assert_has(&launcher.read("calls"), &["--prefill http://127.0.0.1:21000 23000 --decode http://127.0.0.1:22001"]);

    assert_eq!(results(&launcher), [result(1), result(4)]);
    let point: Value = serde_json::from_str(&launcher.read(&result(4))).unwrap();
    assert_eq!((&point["max_concurrency"], &point["model_id"]), (&4.into(), &"example/Otter-70B".into()));
    let figure = |name: &str| point[name].as_f64().unwrap();
    assert!(
        figure("total_token_throughput") > figure("output_throughput")
            && figure("median_e2el_ms") >= figure("median_ttft_ms")
    );
    assert_eq!(launcher.record()["notes"]["accuracy"], "0.95");
    launcher.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the Slurm lab and sglang-router"]
fn a_leg_runs_through_the_real_router_from_a_hub_cache() {
    let launcher = bare("1p1d").with("SIM_ROUTER", "python-sglang-router");
    let model = "hub/models--example--Otter-70B";
    launcher.sandbox.write(&format!("{model}/refs/main"), "abc1");
    let cache = launcher.sandbox.path("hub").display().to_string();
    let launcher = launcher.with("HF_CACHE", cache);
    launcher.launch(&["run", "--set", "scheduler.retries=0"]).exits(3).reports("has no snapshot 'abc1'");

    launcher.sandbox.write(&format!("{model}/snapshots/abc1/config.json"), "{}");
    let _another_router = TcpListener::bind("127.0.0.1:29000").unwrap();
    launcher.launch(&["run"]).exits(0).reports("port 29000 is taken");
    assert_has(&launcher.read("calls"), &["Otter-70B/snapshots/abc1 --host", "--prometheus-port 29001"]);
    assert_eq!(results(&launcher), [result(1), result(4)]);
    launcher.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the Slurm lab"]
fn an_older_sglang_gets_the_older_words() {
    let launcher = bare("1p1d").with("SIM_OLD", "1");
    launcher.sandbox.edit(RECIPE, "size: 8}", "size: 8, data-parallel-size: 8}");
    launcher.launch(&["run"]).exits(0).reports("this SGLang has no --attn-dp-size");
    let count = |words| launcher.read("calls").matches(words).count();
    let words = ["--enable-dp-attention --dp-size 8", "sglang.benchmark.serving", "sglang.bench_serving"];
    assert_eq!(words.map(count), [2, 1, 2]);
    assert_eq!(results(&launcher), [result(1), result(4)]);
}

#[test]
#[ignore = "needs the Slurm lab"]
fn a_score_at_the_threshold_or_none_fails_the_gate_and_skips_the_sweep() {
    let cases = [
        ("few_shot", "0.900", "accuracy 0.9 is not above 0.9"),
        ("few_shot", "nan", "printed no score"),
        ("run_eval", "0.750", "accuracy 0.75 is not above 0.9"),
    ];
    for (method, score, message) in cases {
        let launcher = bare("1p1d").with("SIM_ACCURACY", score);
        launcher.sandbox.edit(RECIPE, "enabled: true", &format!("enabled: true, method: {method}"));
        launcher.sandbox.write(&format!("repo/{}", result(1)), "{}");
        launcher.launch(&["run"]).exits(GATE_FAILED).reports(message);
        assert_eq!(launcher.record()["verdict"], "gate");
        assert!(!launcher.read("calls").contains("serving"));
        assert_eq!(results(&launcher), [""; 0]);
        launcher.assert_nothing_is_left();
    }
}

#[test]
#[ignore = "needs the Slurm lab"]
fn a_failed_point_fails_the_leg_and_keeps_the_others() {
    let launcher = bare("1p1d").with("SIM_FAULT", "point-1-fails");
    launcher.launch(&["run"]).exits(1).reports("`concurrency 1` on n1 exited with 1");
    assert_eq!((results(&launcher), &launcher.record()["verdict"]), (vec![result(4)], &"benchmark".into()));
}

#[test]
#[ignore = "needs the Slurm lab"]
fn a_server_that_dies_or_never_answers_ends_the_leg() {
    let launcher = bare("1p1d").with("SIM_FAULT", "decode-crashes");
    launcher.launch(&["run"]).exits(1).reports("`decode0` on n2 exited with 1: out of memory");
    assert_has(&launcher.read("LOGS/leg/decode0.log"), &["out of memory"]);
    assert!(!launcher.read("calls").contains("launch_router"));

    let launcher = bare("1p1d").with("SIM_FAULT", "prefill-hangs");
    launcher.launch(&["run", "--set", "driver.startup_timeout=2s"]).exits(1).reports("`wait for prefill0` reached");
    launcher.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the Slurm lab"]
fn a_wide_engine_spans_nodes_and_arguments_arrive_unchanged() {
    let launcher = bare("2p1d-wide-mtp");
    launcher.sandbox.write("questions.jsonl", "{}\n");
    let data = format!("driver.accuracy_data=file://{}", launcher.sandbox.path("questions.jsonl").display());
    launcher.launch(&["run", "--set", &data]).exits(0);
    let calls = launcher.read("calls");
    let on = |node: &str| calls.lines().find(|call| call.starts_with(node)).unwrap();
    assert_has(on("n4"), &["--nnodes 2 --node-rank 1 --dist-init-addr 127.0.0.1:29500", r#""note": "$(date) it's"}"#]);
    assert_has(&calls, &["127.0.0.1:21000 23000 --prefill http://127.0.0.1:21001 23001 --decode", "/accuracy.jsonl"]);
    assert_eq!(results(&launcher), ["r77-leg_leg_conc2_gpus_32_ctx_16_gen_16.json"]);
}

#[test]
#[ignore = "needs the Slurm lab"]
fn containers_install_the_checkout_without_its_credentials() {
    let tar_on_nfs = "/bin/tar \"$@\" || exit 2\n[ $1 != -cf ] || { echo 'file changed as we read it' >&2; exit 1; }";
    let launcher = contained().with("SGLANG_USE_CHECKOUT_RUNTIME", "1").with_program("tar", tar_on_nfs);
    launcher.sandbox.edit(RECIPE, "[1, 4]", "[4]");
    for file in
        ["python/sglang/server.py", "python/sglang/server.pyc", "python/pyproject.toml", ".git/config", ".git/HEAD"]
    {
        launcher.sandbox.write(&format!("repo/{file}"), "");
    }
    launcher.sandbox.write("repo/python/pyproject_other.toml", "# the other build\nruntime_base = []\n");
    launcher.launch(&["run"]).exits(0);

    assert_eq!(calls(&launcher).iter().filter(|call| call.ends_with(" pip")).count(), 5);
    assert_has(&launcher.read("calls"), &["--no-build-isolation --editable .[runtime_base]"]);
    let installed = launcher.read("calls.installed");
    assert_has(&installed, &["server.py\n", "HEAD", "# the other build"]);
    assert!(!installed.contains("server.pyc") && !installed.contains("config"), "{installed}");
    assert_eq!(results(&launcher), [result(4)]);
    assert_eq!(tool("podman ps --all --quiet"), "");
    launcher.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the Slurm lab"]
fn a_stopped_leg_leaves_no_container_and_no_job() {
    for signal in [Signal::TERM, Signal::KILL] {
        let launcher = contained().with("SIM_FAULT", "gate-hangs");
        launcher.sandbox.write("repo/calls", "");
        launcher.interrupt(&["run"], signal, || launcher.read("calls").contains("gsm8k"));
        if signal == Signal::KILL {
            launcher.launch(&["cleanup"]).exits(0);
        }
        assert_eq!(tool("podman ps --all --format={{.Names}}:{{.State}}"), "", "after {signal:?}");
        launcher.assert_nothing_is_left();
    }
}
