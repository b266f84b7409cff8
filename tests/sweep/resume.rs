//! Stopping a sweep, by any means, and starting it again.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::desk::{Desk, SCORE, hang_once_at, hung_job_lives, row};
use crate::support::{Ran, Sandbox};

#[test]
fn after_a_signal_only_the_interrupted_job_runs_again() {
    for signal in [Signal::KILL, Signal::TERM] {
        let desk = Desk::new(&[1, 2, 3, 4], &hang_once_at(3));
        let sweep = desk.start("sweep rows.json --out out");
        desk.wait_for("notes/hung");
        desk.sweep("--out out").exits(2).reports("is in use by another infx-launch");
        assert_eq!(sweep.signal(signal).code, (signal == Signal::TERM).then_some(143));
        assert_eq!(desk.take_started(), [1, 2, 3]);

        desk.sweep("--out out").exits(0).reports("resuming: 2 of 4").prints("jobs: 4 passed");
        assert!(!hung_job_lives(&desk));
        desk.sweep("--out out").exits(0);
        assert_eq!(desk.take_started(), [3, 4]);
        assert_eq!(desk.counted("out", "conc"), json!([1, 2, 3, 4]));
        assert_eq!(desk.history("out/history.jsonl").len(), 4);
    }
}

#[test]
fn a_job_that_dies_of_the_signal_that_stops_the_sweep_runs_again() {
    let desk = Desk::new(&[1], &hang_once_at(1));
    let sweep = desk.start("sweep rows.json --out out");
    desk.wait_for("notes/hung");
    let job = Pid::from_raw(desk.sandbox.read("notes/hung").trim().parse().unwrap()).unwrap();
    sweep.send(Signal::TERM);
    // The sweep may have been quicker to end it.
    let _ = kill_process(job, Signal::TERM);
    sweep.finish();
    desk.sweep("--out out").exits(0).prints("jobs: 1 passed");
}

#[test]
fn killed_again_and_again_it_keeps_every_finished_run() {
    let concs = Vec::from_iter(1..=12);
    let desk = Desk::new(&concs, "");
    let passed_runs = || {
        let record = |index: usize| {
            std::fs::read(
                desk.sandbox.path(&format!("out/jobs/{index:04}-otter_1k1k_conc{}/run-1/infx-run.json", index + 1)),
            )
        };
        let records =
            (0..concs.len()).filter_map(|index| serde_json::from_slice::<serde_json::Value>(&record(index).ok()?).ok());
        Vec::from_iter(records.filter(|record| record["verdict"] == "passed").map(|record| record["id"].clone()))
    };
    let mut finished = Vec::new();
    // Whatever moment each delay happens to hit, the outcome must be the same.
    for delay in (10..400).step_by(23) {
        let sweep = desk.start("sweep rows.json --out out -j 2");
        std::thread::sleep(Duration::from_millis(delay));
        sweep.signal(Signal::KILL);
        finished.extend(passed_runs());
    }
    desk.sweep("--out out").exits(0);
    let runs = Vec::from_iter(desk.history("out/history.jsonl").into_iter().map(|row| row["run"].clone()));
    assert!(runs.len() == concs.len() && finished.iter().all(|id| runs.contains(id)), "{runs:?}");
    assert_eq!(desk.counted("out", "conc"), json!(concs));
}

#[test]
fn results_from_before_a_change_to_what_a_job_runs_are_not_mixed_with_later_ones() {
    type Edit = fn(&Desk);
    let unchanged: Edit = |_| {};
    let cases: [(Edit, &str, &str); 5] = [
        (unchanged, "--set env.SPEED=500", "the variable SPEED"),
        (unchanged, "--set hardware.gpus_per_node=4", "the setting hardware.gpus_per_node"),
        (
            |desk| _ = desk.sandbox.edit("repo/fleets/desk.yaml", "job.sh", "job.sh, --fast"),
            "",
            "the command `benchmark`",
        ),
        (|desk| _ = desk.sandbox.edit("repo/job.sh", "tpot=10", "tpot=9"), "", "job.sh"),
        (|desk| _ = desk.sandbox.write("repo/lib/common.sh", "tput=500"), "", "lib/common.sh"),
    ];
    for (change, flags, named) in cases {
        let desk = Desk::new(&[1, 2], &format!("source ./lib/common.sh\n{}", hang_once_at(2)));
        desk.sandbox.write("repo/lib/common.sh", "");
        let sweep = desk.start("sweep rows.json --out out");
        desk.wait_for("notes/hung");
        sweep.signal(Signal::KILL);
        desk.take_started();

        change(&desk);
        desk.sweep(&format!("--out out {flags}")).exits(2).reports(named).reports("--rerun-changed");
        assert_eq!(desk.take_started(), [0; 0]);
        desk.sweep(&format!("--out out {flags} --rerun-changed")).exits(0);
        desk.sweep(&format!("--out out {flags}")).exits(0);
        assert_eq!(desk.take_started(), [1, 2]);
    }
}

#[test]
fn another_commit_time_limit_or_place_is_no_change() {
    let mut desk = Desk::new(&[1, 2], "# See tools/other.sh");
    desk.sandbox = desk.sandbox.with_git();
    desk.sweep("--out out").exits(0);
    desk.sandbox
        .write("repo/tools/other.sh", "true")
        .edit("repo/fleets/desk.yaml", "driver", "# Ours\ndriver")
        .commit("More");
    std::fs::rename(desk.sandbox.path("out"), desk.sandbox.path("moved")).unwrap();
    desk.sweep("--out moved --set scheduler.time=2h --set port.base=9000").exits(0).reports("resuming: 2 of 2");
    assert_eq!(desk.take_started(), [1, 2]);
}

#[test]
fn a_resume_that_cannot_write_leaves_every_file_as_it_was() {
    let desk = Desk::new(&[1, 2], "");
    desk.sweep("--out out").exits(0);
    let contents = || {
        let files = walkdir::WalkDir::new(desk.sandbox.path("out")).sort_by_file_name().into_iter().flatten();
        Vec::from_iter(files.map(|entry| (std::fs::read(entry.path()).ok(), entry.into_path())))
    };
    let before = contents();
    for flags in ["", "--retry-failed"] {
        let line = format!("trap '' XFSZ; ulimit -f 0; exec infx-launch sweep rows.json --out out --root repo {flags}");
        Ran::of(desk.sandbox.command("sh").args(["-c", &line])).exits(2).reports("cannot write");
        assert!(contents() == before);
    }
}

#[test]
fn a_concurrency_that_is_added_to_a_finished_sweep_runs_alone() {
    let desk = Desk::new(&[4, 16], "");
    desk.sweep("--out out").exits(0).prints("2 points, with no baseline").prints("1000.");
    desk.take_started();
    desk.sandbox.write("rows.json", json!([2, 4, 8, 16].map(row)).to_string());
    desk.sweep("--out out").exits(0).reports("resuming: 2 of 4").prints("jobs: 4 passed");
    desk.sweep("--out out").exits(0);
    assert_eq!((desk.take_started(), desk.history("out/history.jsonl").len()), (vec![2, 8], 4));
    assert_eq!(desk.counted("out", "conc"), json!([4, 16, 2, 8]));

    desk.sandbox.write("rows.json", json!([row(32)]).to_string());
    desk.sweep("--out out").exits(2).reports("such as 0000-otter_1k1k_conc4: pass those too");
    assert_eq!(desk.counted("out", "conc"), json!([4, 16, 2, 8]));
}

#[test]
fn an_eval_that_moves_to_another_point_reruns_only_that_one() {
    let desk = Desk::new(&[], &format!(r#"[ "$RUN_EVAL" = false ] || {SCORE} > results_gsm8k.json"#));
    for (concs, evaluated, started) in [(&[4, 8][..], 4, [8, 4]), (&[4, 8, 16], 8, [8, 16])] {
        let mut rows = Vec::from_iter(concs.iter().map(|&conc| row(conc)));
        rows.iter_mut().for_each(|row| row["run-eval"] = (row["conc"] == evaluated).into());
        desk.sandbox.write("rows.json", json!(rows).to_string());
        desk.sweep("--out out").exits(0);
        assert_eq!(desk.take_started(), started);
    }
}

#[test]
fn a_folder_is_for_one_sweep() {
    let desk = Desk::new(&[1], "");
    desk.sweep("--out notes").exits(2).reports("holds other files");
    desk.sweep("--out out").exits(0);
    desk.sandbox.write("repo/fleets/other.yaml", "schema: 1\nfleet: other\nextends: desk.yaml\n");
    desk.sweep("--out out --fleet other").exits(2).reports("was started for other jobs or fleets");
    desk.sandbox.write("out/jobs/0000-otter_1k1k_conc1/run-1/infx-run.json", "");
    desk.sweep("--out out").exits(2).reports("has a damaged record");
    desk.sandbox.edit("rows.json", "v1.0.0", "v1.1.0");
    desk.sweep("--out out").exits(2).reports("was started for other jobs");
    desk.sandbox.edit("out/infx-sweep.json", r#""version":1"#, r#""version":2"#);
    desk.sweep("--out out").exits(2).reports("upgrade infx");
}

#[test]
fn a_version_1_folder_resumes_wherever_it_is_moved() {
    let desk = Desk::new(&[4, 8], "");
    std::fs::rename(Sandbox::copy_of("tests/sweep/v1").root(), desk.sandbox.path("旧 sweep")).unwrap();
    Ran::of(desk.command("sweep rows.json").args(["--out", "旧 sweep"])).exits(0).reports("resuming: 1 of 2");
    assert_eq!((desk.take_started(), desk.counted("旧 sweep", "tput_per_gpu")), (vec![8], json!([777.0, 1000.0])));
}
