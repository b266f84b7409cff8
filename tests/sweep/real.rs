//! Sweeps on a real Slurm cluster and against a real llama.cpp.

use rustix::process::Signal;
use serde_json::json;

use crate::desk::{Desk, hang_once_at};
use crate::launching::{Launcher, tool, wait_until};
use crate::support::{Ran, Sandbox, bin_dir};

const SLURM: &str = "--set scheduler.kind=slurm --set scheduler.partition=gpu --set scheduler.exclusive=true";

fn queue() -> String {
    tool("squeue -h")
}

#[test]
#[ignore = "needs a lab"]
fn slurm_sweep_killed_midway_gets_each_point_exactly_once() {
    let concs = Vec::from_iter(1..=14);
    let desk = Desk::new(&concs, &hang_once_at(7));
    let flags = format!("--out out -j 3 {SLURM}");
    let sweep = desk.start(&format!("sweep rows.json {flags}"));
    desk.wait_for("notes/hung");
    sweep.signal(Signal::KILL);
    assert_ne!(queue(), "");
    let has_passed = |conc: &u32| {
        let record = desk.sandbox.path(&format!("out/jobs/{:04}-otter_1k1k_conc{conc}/run-1/infx-run.json", conc - 1));
        std::fs::read_to_string(record).is_ok_and(|text| text.contains(r#""verdict": "passed""#))
    };
    let finished: Vec<u32> = concs.iter().copied().filter(has_passed).collect();
    assert!((4..concs.len()).contains(&finished.len()), "{finished:?}");

    desk.sweep(&flags).exits(0).prints("jobs: 14 passed");
    let started = desk.take_started();
    assert!(finished.iter().all(|conc| started.iter().filter(|other| *other == conc).count() == 1), "{started:?}");
    assert_eq!(desk.counted("out", "conc"), json!(concs));
    assert_eq!((desk.history("out/history.jsonl").len(), queue()), (concs.len(), String::new()));
}

#[test]
#[ignore = "needs a lab"]
fn slurm_queue_is_empty_after_a_killed_sweep_and_a_bare_cleanup() {
    let desk = Desk::new(&[1, 2, 3, 4, 5, 6], "exec sleep 600");
    let sweep = desk.start(&format!("sweep rows.json --out out -j 6 --no-canary {SLURM}"));
    // The lab has four nodes, so two of the jobs still wait for one.
    let has_started = || desk.sandbox.read("notes/started").lines().count() == 4;
    wait_until("four running and two waiting jobs", || has_started() && queue().lines().count() == 6);
    sweep.signal(Signal::KILL);
    assert_ne!(queue(), "");
    Ran::of(&mut desk.command("cleanup")).exits(0).reports("cleaned up after 6 runs");
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn slurm_job_that_a_stopped_sweep_could_not_cancel_is_left_to_cleanup() {
    let desk = Desk::new(&[1], &hang_once_at(1));
    let outage = "#!/bin/sh\n[ ! -e \"$NOTES/hung\" ] || { echo 'Unable to contact slurm controller' >&2; exit 1; }";
    for program in ["scancel", "squeue"] {
        desk.sandbox.write(&format!("bin/{program}"), format!("{outage}\nexec /usr/bin/{program} \"$@\""));
        desk.sandbox.run(&format!("chmod +x bin/{program}")).exits(0);
    }
    let mut sweep = desk.command(&format!("sweep rows.json --out out {SLURM}"));
    let path =
        format!("{}:{}:{}", desk.sandbox.path("bin").display(), bin_dir().display(), std::env::var("PATH").unwrap());
    sweep.env("PATH", path);
    let sweep = Launcher::start(sweep, &desk.sandbox);
    desk.wait_for("notes/hung");
    sweep.signal(Signal::TERM).exits(143).reports("still holds something");
    assert_ne!(queue(), "");
    Ran::of(&mut desk.command("cleanup")).exits(0).reports("cleaned up after 1 run");
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn slurm_rerun_moves_off_a_slow_node() {
    let desk = Desk::new(&[4], "");
    desk.sweep(&format!("--out old {SLURM}")).exits(0);
    desk.behave(r#"[ -e "$NOTES/slow" ] || echo "$SLURMD_NODENAME" > "$NOTES/slow"; [ "$SLURMD_NODENAME" != "$(cat "$NOTES/slow")" ] || tput=400"#);
    desk.sweep(&format!("--out new --baseline old --fail-on-regression {SLURM}"))
        .exits(0)
        .prints("jobs: 1 passed on a rerun");
    let history = desk.history("new/history.jsonl");
    let slow = history.iter().find(|row| row["value"] == 400.0).unwrap();
    assert_eq!((history.len(), &slow["machines"]), (2, &json!([desk.sandbox.read("notes/slow").trim()])));
}

#[test]
#[ignore = "needs llama.cpp and a model"]
fn llama_sweep_measures_a_real_server() {
    let demo = Sandbox::copy_of("fixtures/demo");
    demo.edit("configs/heron-master.yaml", "isl: 1024\n      osl: 1024", "isl: 48\n      osl: 12");
    demo.write(
        "matrix.json",
        demo.run("infx-matrix full-sweep --model-prefix otter-fp8-x900 --max-tp 4 --max-conc 8").exits(0).stdout,
    );
    let rows: Vec<serde_json::Value> = serde_json::from_str(&demo.read("matrix.json")).unwrap();
    demo.write("matrix.json", json!(rows[..2]).to_string()).write("utils/evals/thresholds.yaml", "default: {}");

    let mut sweep = demo.command("infx-launch");
    sweep.args(["sweep", "matrix.json", "--fleet", "desk-llama", "--out", "out"]);
    sweep
        .env("GGUF", std::env::var("INFX_LLAMA_MODEL").unwrap())
        .env("TOKENIZER", std::env::var("INFX_LLAMA_TOKENIZER").unwrap());
    Ran::of(&mut sweep).exits(0).prints("jobs: 2 passed");
    let results: serde_json::Value = serde_json::from_str(&demo.read("out/agg_results.json")).unwrap();
    for (result, conc) in results.as_array().unwrap().iter().zip([4, 8]) {
        assert_eq!((&result["conc"], &result["infx"]["simulated"]), (&json!(conc), &json!(false)));
        assert!(result["tput_per_gpu"].as_f64().unwrap() > 0.0);
    }
}
