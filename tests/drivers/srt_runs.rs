//! srtctl jobs on real Slurm and real git, with a stand-in for srtctl.

use rustix::process::Signal;
use serde_json::Value;

use crate::launcher::{CONFIG_FAILED, Fleet, assert_has, tool};
use crate::rows::{agentic, multi};
use crate::srt_plans::{LOCAL, POWER, RECIPE, ROW, srt_job};
use crate::support::Ran;

const RUN: [&str; 5] = ["run", ROW[0], ROW[1], "--set", "driver.install=[[cp, srtslurm.yaml, installed]]"];

/// The job, and the commit of its srt-slurm's tag `v1`.
fn job(row: &Value) -> (Fleet, String) {
    let launcher = srt_job(row).in_lab();
    let sandbox = &launcher.sandbox;
    sandbox
        .write("srt-slurm/recipes/theirs.yaml", "base:\n  model: {path: otter, container: 'old:1'}\noverride_a: {}\n");
    let git = |args: &[&str]| sandbox.git(&[&["-C", "srt-slurm"], args].concat());
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"], &["tag", "-am", "One", "v1"]] {
        git(args);
    }
    let commit = git(&["rev-parse", "HEAD"]);
    (launcher, commit)
}

fn run(launcher: &Fleet, args: &[&str]) -> Ran {
    launcher.launch(&[&RUN[..], args].concat())
}

/// What follows `RESULT_FILENAME` in each result.
fn results(launcher: &Fleet) -> Vec<String> {
    launcher.names_in("repo").iter().filter_map(|name| Some(name.split_once("x9-lab_03")?.1.to_owned())).collect()
}

#[test]
#[ignore = "needs the Slurm lab"]
fn srtctl_is_given_the_first_model_folder_that_a_node_has() {
    let (launcher, _) = job(&multi(&[LOCAL]));
    launcher.sandbox.write("home/second/1.safetensors", "weights");
    let show = "driver.prepare=[[grep, second, srtslurm.yaml]]";
    run(&launcher, &["--set", "model.paths=['{home}/first', '{home}/second']", "--set", show]).exits(0);
    launcher.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the Slurm lab"]
fn a_job_runs_the_patched_recipe_and_leaves_what_the_workflow_reads() {
    let (launcher, commit) = job(&multi(&[LOCAL]));
    let prepare = "driver.prepare=[[sed, -i, 's/4:00/5:00/', '{recipe}']]";
    launcher.sandbox.edit(RECIPE, "health_check:", "slurm: {time_limit: '8:00:00', other: 1}\nhealth_check:");
    launcher.sandbox.write("repo/LOGS/earlier.log", "");
    run(&launcher, &["--exclude", "n1,gone", "--set", prepare]).exits(0).prints("sweep on n[2-3] as ci-x9-lab_03");

    let name = |level| format!("_sa-bench_isl_8192_osl_1024_conc{level}_gpus_16_ctx_8_gen_8.json");
    assert_eq!(results(&launcher), [name(32), name(4)]);
    let expected = "name: ci-x9-lab_03\nmodel:\n  path: otter\n  container: dynamo-vllm\n\
                    backend:\n  decode_environment:\n    TIMEOUT: \"5:00\"\n\
                    slurm:\n  other: 1\nhealth_check:\n  interval_seconds: 5\n  max_attempts: 720\n\
                    sbatch_directives:\n  no-requeue: \"\"\n  exclude: n1\n";
    assert_eq!(launcher.read("LOGS/config.yaml"), expected);
    assert_has(&launcher.record()["warnings"].to_string(), &["has `slurm.time_limit: 8:00:00`"]);
    assert!(!launcher.has("LOGS/earlier.log"));
    assert_has(&launcher.read("srt-recipes/otter.yaml"), &["name: mine"]);
    assert_eq!(launcher.names_in("home/images")[0], "localhost_lab_1.sqsh");
    launcher.sandbox.run("tar -tzf repo/multinode_server_logs.tar.gz").exits(0).prints("./srtslurm.yaml");
    assert_eq!(launcher.record()["notes"]["srt_slurm_commit"], commit);
    launcher.assert_nothing_is_left();

    std::fs::remove_dir_all(launcher.sandbox.path("srt-slurm")).unwrap();
    run(&launcher, &["--set", &format!("driver.ref='{commit}'"), "--lane", "eval"]).exits(0);
    assert_has(&launcher.read("results_gsm8k.json"), &["strict-match"]);
}

#[test]
#[ignore = "needs the Slurm lab"]
fn success_needs_the_final_state_and_every_result() {
    for (fault, message, count) in
        [("fails-last", "ended in FAILED", 2), ("stops-early", "no result for concurrency 32", 1)]
    {
        let launcher = job(&multi(&[LOCAL])).0.with("SIM_FAULT", fault);
        run(&launcher, &[]).exits(1).reports(message);
        assert_eq!(results(&launcher).len(), count);
        assert_has(&launcher.read("LOGS/arguments"), &["apply"]);
    }
}

#[test]
#[ignore = "needs the Slurm lab"]
fn a_staged_agentic_job_that_measures_power_brings_back_its_result_and_stamps() {
    let (launcher, commit) = job(&agentic(multi(&[LOCAL])));
    launcher.sandbox.edit(RECIPE, "health_check:", POWER);
    let power = "driver.power={ref: v1, exporter: 'localhost/lab:1'}";
    run(&launcher, &["--set", power, "--set", "driver.ref=unused", "--set", "driver.stage_workspace=true"]).exits(0);
    assert_eq!(results(&launcher), ["_conc4.json"]);
    assert_eq!(launcher.read("power-producer-sha.txt"), format!("{commit}\n"));
    assert_has(&launcher.read("LOGS/srtslurm.yaml"), &["dcgm-exporter: "]);
    launcher.sandbox.run("sha256sum --check repo/LOGS/power/exporter-image.sha256").exits(0);
}

#[test]
#[ignore = "needs the Slurm lab"]
fn mistakes_are_the_configs_and_leave_nothing_queued() {
    let theirs = "CONFIG_FILE=recipes/theirs.yaml";
    let cases = [
        ("CONFIG_FILE=recipes/gone.yaml", "driver.ref=v1", "", "1", "neither in the workspace nor in srt-slurm v1"),
        (LOCAL, "driver.ref=v2", "", "1", "has no branch, tag or whole commit id `v2`"),
        (LOCAL, "model.alias=beaver", "", "1", "asks for the model `otter`"),
        (LOCAL, "driver.patch.roles.*.tp=2", "", "1", "has no place for `roles.*.tp`"),
        (LOCAL, "driver.ref=v1", "refuses", "1", "Invalid config: unknown field"),
        (LOCAL, "exclude=[{nodes: n4, reason: slow}]", "drops-directives", "1", "lacks --exclude=n4"),
        (theirs, "driver.ref=v1", "hangs", "2", "submitted 2 jobs"),
    ];
    for (setting, change, fault, jobs, message) in cases {
        let launcher = job(&multi(&[setting])).0.with("SIM_FAULT", fault).with("SIM_JOBS", jobs);
        let ran = run(&launcher, &["--set", change]).exits(CONFIG_FAILED).reports(message);
        assert_eq!(ran.stderr.contains("runs old:1, not the job's image"), setting == theirs);
        launcher.assert_nothing_is_left();
    }
}

#[test]
#[ignore = "needs the Slurm lab"]
fn a_stopped_launcher_leaves_nothing_queued() {
    for signal in [Signal::TERM, Signal::KILL] {
        let launcher = job(&multi(&[LOCAL])).0.with("SIM_FAULT", "hangs");
        launcher.interrupt(&RUN, signal, || tool("squeue -h -o %T") == "RUNNING");
        if signal == Signal::KILL {
            launcher.launch(&["cleanup"]).exits(0);
        }
        launcher.assert_nothing_is_left();
    }
}
