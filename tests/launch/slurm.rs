//! Single-node jobs on a real Slurm cluster.

use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::json;

use crate::fleet::{AWKWARD, HANG, WRITE_RESULT, is_running, wait_until};
use crate::lab::{self, Outage, SLURM, queue, tool};
use crate::local::BENCHMARK;

#[test]
#[ignore = "needs a lab"]
fn a_job_runs_infx_bench_with_its_gpus_and_a_free_port() {
    let script =
        format!("printf '%s\\n' \"$SLURM_JOB_NAME $CUDA_VISIBLE_DEVICES $PORT\" \"$EVAL_LIMIT\" > seen\n{BENCHMARK}");
    let fleet = lab::fleet(SLURM, &script)
        .with("EVAL_LIMIT", AWKWARD)
        .with("SLURM_EXCLUSIVE", "1")
        .with("SALLOC_CONSTRAINT", "none");
    let _taken = TcpListener::bind("127.0.0.1:8888").unwrap();
    fleet.run().exits(0);
    assert_eq!(fleet.read("seen"), format!("x9-lab_03 0,1 8889\n{AWKWARD}\n"));
    assert!(fleet.read("otter.json").contains(r#""completed""#));
    let attempt = &fleet.record()["attempts"][0];
    assert_eq!(
        attempt["nodes"],
        json!([tool(&format!("squeue -h -t all -o %N -j {}", attempt["job_id"].as_str().unwrap()))])
    );
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn a_failed_benchmark_is_not_retried_and_a_refusal_is_the_configs_fault() {
    let fleet = lab::fleet(SLURM, &format!("{WRITE_RESULT}; exit 1"));
    fleet.run().exits(1).reports("benchmark failed");
    assert_eq!(fleet.record()["attempts"].as_array().unwrap().len(), 1);
    fleet.launch(&["run", "--set", "scheduler.partition=nope"]).exits(2).reports("Invalid partition name");
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn excluded_nodes_are_avoided_and_one_that_no_longer_exists_is_dropped() {
    let exclude = "exclude: [{nodes: 'n[1-2],retired-7', reason: disk full}, {nodes: n4, reason: slow}]";
    let fleet = lab::fleet(&format!("{SLURM}\n{exclude}"), WRITE_RESULT);
    fleet.run().exits(0).reports("Slurm knows no node retired-7");
    assert_eq!(fleet.record()["attempts"][0]["nodes"], json!(["n3"]));
}

#[test]
#[ignore = "needs a lab"]
fn a_job_that_can_never_start_meets_the_queue_deadline() {
    let fleet = lab::fleet(SLURM, WRITE_RESULT);
    let ran = fleet.launch(&["run", "--set", "scheduler={time: 100h, queue_timeout: 15s}"]);
    ran.exits(3).reports("did not start within the queue_timeout of 15s: PartitionTimeLimit");
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn a_fault_before_the_benchmark_moves_the_job_to_another_node() {
    let hook = "hooks: {before: [{run: [sh, -c, 'test $SLURMD_NODENAME = $GOOD']}]}\nexclude: [{nodes: 'n[3-4]', reason: busy}]";
    let fleet = lab::fleet(&format!("{SLURM}\n{hook}"), WRITE_RESULT).with("GOOD", "n2");
    fleet.run().exits(0).reports("trying again without n1");
    let attempts = &fleet.record()["attempts"];
    assert_eq!(json!([attempts[0]["nodes"], attempts[1]["nodes"]]), json!([["n1"], ["n2"]]));
    fleet.with("GOOD", "none").run().exits(3).reports("no other node was available");
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn a_node_failure_is_retried_before_the_benchmark_and_is_a_verdict_during_it() {
    let hook =
        "hooks: {before: [{run: [sh, -c, 'test -e waiting || (echo $SLURMD_NODENAME > w; mv w waiting; sleep 600)']}]}";
    let script = format!("trap 'exit 0' TERM; {WRITE_RESULT}; echo $SLURMD_NODENAME > node; {HANG} & wait");
    let fleet = lab::fleet(&format!("{SLURM}\n{hook}"), &script);
    let launcher = fleet.start(&["run"]);
    fleet.wait_for("waiting");
    let _first = Outage::of(fleet.read("waiting").trim(), "down");
    fleet.wait_for("started");
    assert_ne!(fleet.read("node"), fleet.read("waiting"));
    let _second = Outage::of(fleet.read("node").trim(), "down");
    launcher.finish().exits(3).reports("infrastructure failed").reports("ended in NODE_FAIL");
    assert_eq!((fleet.record()["attempts"].as_array().unwrap().len(), queue()), (2, String::new()));
}

#[test]
#[ignore = "needs a lab"]
fn sigterm_empties_the_queue_and_so_does_cleanup_after_sigkill() {
    let never_starts = ["run", "--set", "scheduler.time=100h"];
    for (args, is_ready) in [(&["run"][..], "started"), (&never_starts[..], "waits in the queue")] {
        let fleet = lab::fleet(SLURM, "echo started; sleep 600");
        let start = || {
            let launcher = fleet.start(args);
            launcher.wait_to_say(is_ready);
            launcher
        };
        start().signal(Signal::TERM).exits(143);
        assert_eq!(queue(), "");

        start().signal(Signal::KILL);
        assert_ne!(queue(), "");
        let neighbour = tool("sbatch --parsable --job-name=x9-lab_03 --output=/dev/null --hold --wrap=true");
        fleet.launch(&["cleanup"]).exits(0).reports("cleaned up after 1 run");
        assert_eq!(queue(), neighbour);
    }
}

#[test]
#[ignore = "needs a lab"]
fn cleanup_finds_an_allocation_whose_id_never_reached_the_record() {
    let fleet = lab::fleet(SLURM, HANG);
    let fleet = fleet.with_program("salloc", r#"/usr/bin/salloc "$@" 2>/dev/null; sleep 600"#);
    let launcher = fleet.start(&["run", "--record", "r.json"]);
    wait_until("the allocation", || !queue().is_empty());
    launcher.signal(Signal::KILL);
    assert!(fleet.read("r.json").contains(r#""job_id": null"#));
    fleet.launch(&["cleanup", "r.json"]).exits(0);
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn a_copied_workspace_returns_what_the_job_made_even_if_it_fails() {
    let script = "pwd > where; ls -A > listing; mkdir -p results/deep; echo 1 > 'results/deep/a b.csv'; exit $FAIL";
    let settings = format!("{SLURM}\nworkspace: {{transfer: copy, scratch: '{{home}}/scratch'}}");
    let fleet = lab::fleet(&settings, &format!("{WRITE_RESULT}; {script}")).with("FAIL", "9");
    fleet.sandbox.write("repo/.git/config", "private").write("repo/input.json", "{}");
    fleet.launch(&["run", "--results", "out"]).exits(1).reports("exited with 9");
    assert!(fleet.read("out/where").contains("/scratch/infx-") && fleet.has("out/results/deep/a b.csv"));
    assert!(fleet.read("out/listing").contains("input.json") && !fleet.read("out/listing").contains(".git"));
    assert!(!fleet.has("out/input.json"));
    let fleet = fleet.with("FAIL", "0");
    fleet.run().exits(0);
    assert_eq!(std::fs::read_dir(fleet.sandbox.path("home/scratch")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs a lab"]
fn doctor_compares_the_profile_and_its_rules_with_the_cluster() {
    lab::fleet(&format!("{SLURM}\nhardware: {{gpus_per_node: 8}}\ncontainer: {{kind: pyxis}}"), "")
        .launch(&["doctor"])
        .exits(0)
        .reports("x9-lab: no");
    let settings = "scheduler: {kind: slurm, partition: gpu, gres: 'gpu:h100:{GPU_COUNT}', time: 11h}
hardware: {gpus_per_node: 16}
exclude: [{nodes: 'n[1-3],retired-7', reason: slow}, {nodes: n4, reason: hot, until: 2020-01-01}]
rules: [{when: {multinode: true}, set: {scheduler: {partition: gpus}}}]";
    let fleet = lab::fleet(settings, "");
    let _drained = Outage::of("n4", "drain");
    let findings = fleet.launch(&["doctor", "--format", "json"]).exits(1).json();
    let mut rules: Vec<_> =
        findings.as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap()).collect();
    rules.sort_unstable();
    let expected =
        "exclusion-expired gpu-count no-usable-node node-out time-limit unknown-gres unknown-node unknown-partition";
    assert_eq!(rules.join(" "), expected);
    assert_eq!(queue(), "");
}

/// The lab has no accounts to enforce, so a stand-in for `sbatch` answers in Slurm's words.
#[test]
#[ignore = "needs a lab"]
fn doctor_reports_what_the_controller_would_refuse() {
    let cases = [
        ("Invalid account or account/partition combination specified", 1, "error"),
        ("Invalid qos specification", 1, "error"),
        ("Access/permission denied", 0, "warning"),
        ("Job violates accounting/QOS policy", 0, "warning"),
    ];
    for (answer, code, severity) in cases {
        let fleet = lab::fleet(SLURM, "");
        let sbatch = format!("echo 'allocation failure: {answer}' >&2; exit 1");
        let findings = fleet.with_program("sbatch", &sbatch).launch(&["doctor", "--format", "json"]).exits(code).json();
        assert_eq!((&findings[0]["rule"], &findings[0]["severity"]), (&"submission-refused".into(), &severity.into()));
    }
}

#[test]
#[ignore = "needs a lab"]
fn a_server_that_the_script_leaves_behind_ends_with_the_job() {
    let server = "(sleep 600 > /dev/null 2>&1 & echo $! > server)";
    for (ending, signal) in [(WRITE_RESULT, None), (HANG, Some(Signal::TERM)), (HANG, Some(Signal::KILL))] {
        let fleet = lab::fleet(SLURM, &format!("{server}; {ending}"));
        if let Some(signal) = signal {
            let launcher = fleet.start(&["run"]);
            fleet.wait_for("started");
            launcher.signal(signal);
            fleet.launch(&["cleanup"]).exits(0);
        } else {
            fleet.run().exits(0);
        }
        wait_until("the server to end", || !is_running(&fleet.read("server")));
    }
}
