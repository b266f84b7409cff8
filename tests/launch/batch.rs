//! Wrappers that submit their own job to a real Slurm cluster.

use rustix::process::Signal;
use serde_json::json;

use crate::fleet::{Fleet, HANG, wait_until};
use crate::lab::{self, Outage, queue, tool};

const RESULT: &str = r#"{"output_throughput": 9}"#;
const WRAPPER: &str = "repo/benchmarks/multi_node/otter_fp8_x9_vllm-disagg.sh";
const SUBMIT: &str = r#"sbatch --parsable --nodes=2 ${SLURM_EXCLUDE_NODES:+--exclude="$SLURM_EXCLUDE_NODES"} \
  --output="$LOGS/job-%j.out" --error="$LOGS/job-%j.err" job.sh"#;
const SETTINGS: &str = r#"scheduler: {kind: slurm, partition: gpu}
results: {wait: 1s}
vars: {logs: "{home}/logs"}
env: {LOGS: "{logs}"}
driver:
  kind: submit
  log: "{logs}/job-{job_id}.out"
  error_log: "{logs}/job-{job_id}.err"
  collect:
    - {glob: "{logs}/*/conc*.json", to: "{RESULT_FILENAME}_{file}"}
    - {glob: "{logs}/{job_id}", to: LOGS/job}
    - {glob: "{logs}/{job_id}", to: multinode_server_logs.tar.gz}"#;
const MEASURE: &str = r#"mkdir "$LOGS/$SLURM_JOB_ID"; for c in $POINTS; do echo "{\"max_concurrency\": $c, \"output_throughput\": 9}" > "$LOGS/$SLURM_JOB_ID/conc${c}_gpus_4.json"; done"#;

fn fleet(wrapper: &str, job: &str) -> Fleet {
    let fleet = lab::fleet(SETTINGS, "").multinode().with("POINTS", "4 8");
    fleet.sandbox.write(WRAPPER, wrapper).write("repo/job.sh", format!("#!/bin/bash\n{job}\n"));
    fleet
}

#[test]
#[ignore = "needs a lab"]
fn a_wrappers_job_is_followed_and_its_results_are_collected() {
    let fleet = fleet(SUBMIT, &format!("echo \"on $SLURM_JOB_NODELIST as $SLURM_JOB_NAME\"; echo odd >&2; {MEASURE}"));
    let ran = fleet.launch(&["run", "--exclude", "n1,n4,retired-7"]).exits(0);
    assert!(ran.stdout.contains("on n[2-3] as x9-lab_03") && ran.stderr.contains("odd"), "{ran:?}");
    assert_eq!(fleet.record()["results"], json!(["otter_conc4_gpus_4.json", "otter_conc8_gpus_4.json"]));
    assert_eq!(fleet.record()["attempts"][0]["nodes"], json!(["n2", "n3"]));
    assert!(fleet.has("LOGS/job/conc8_gpus_4.json") && fleet.has("multinode_server_logs.tar.gz"));

    // The first run's point is still in the log folder, and in the workspace.
    let fleet = fleet.with("POINTS", "4");
    fleet.run().exits(1).reports("no result for concurrency 8");
    fleet.launch(&["run", "--set", "results.every_concurrency=false"]).exits(0);
}

#[test]
#[ignore = "needs a lab"]
fn only_completed_is_success() {
    let failing = fleet(SUBMIT, &format!("{MEASURE}; exit 3"));
    failing.run().exits(1).reports("ended in FAILED");
    assert!(failing.has("otter_conc8_gpus_4.json"));

    let fleet = fleet(SUBMIT, &format!("{MEASURE}; echo $SLURMD_NODENAME > node; {HANG}"));
    let launcher = fleet.start(&["run"]);
    fleet.wait_for("started");
    let _outage = Outage::of(fleet.read("node").trim(), "down");
    launcher.finish().exits(3).reports("ended in NODE_FAIL");
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn results_that_show_up_late_are_waited_for() {
    let fleet = fleet(SUBMIT, "true");
    let launcher = fleet.start(&["run", "--set", "results.wait=2m"]);
    launcher.wait_to_say("waiting up to 2m for results");
    fleet.sandbox.write("home/logs/late/conc4_gpus_4.json", RESULT).write("home/logs/late/conc8_gpus_4.json", RESULT);
    launcher.finish().exits(0);
}

#[test]
#[ignore = "needs a lab"]
fn a_silent_controller_is_not_taken_for_the_end_of_the_job() {
    let fleet = fleet(SUBMIT, &format!("touch outage; until [ -e go ]; do sleep 0.1; done; {MEASURE}"));
    let squeue = "[ -e outage ] || exec /usr/bin/squeue \"$@\"\necho 'Unable to contact slurm controller' >&2; exit 1";
    let fleet = fleet.with_program("squeue", squeue);
    let launcher = fleet.start(&["run"]);
    launcher.wait_to_say("waiting for Slurm to answer");
    std::fs::rename(fleet.sandbox.path("repo/outage"), fleet.sandbox.path("repo/go")).unwrap();
    launcher.finish().exits(0);
}

#[test]
#[ignore = "needs a lab"]
fn a_job_is_cancelled_whether_or_not_its_id_was_printed() {
    let printed = fleet(SUBMIT, HANG);
    let launcher = printed.start(&["run"]);
    printed.wait_for("started");
    launcher.signal(Signal::TERM).exits(143);
    assert_eq!(queue(), "");

    fleet(&format!("{SUBMIT} > /dev/null"), HANG).run().exits(2).reports("did not print the id");
    assert_eq!(queue(), "");

    let killed = fleet(&format!("{SUBMIT} > /dev/null; sleep 600"), HANG);
    let launcher = killed.start(&["run"]);
    wait_until("the job", || !queue().is_empty());
    launcher.signal(Signal::KILL);
    let neighbour = tool("sbatch --parsable --job-name=x9-lab_03 --output=/dev/null --hold --wrap=true");
    killed.launch(&["cleanup"]).exits(0);
    assert_eq!(queue(), neighbour);
}

#[test]
#[ignore = "needs a lab"]
fn a_wrapper_that_ignores_the_exclusions_is_stopped() {
    let fleet = fleet(r#"sbatch --nodelist=n1 --output="$LOGS/job-%j.out" job.sh"#, HANG);
    fleet.launch(&["run", "--exclude", "n1"]).exits(2).reports("was given the excluded node n1");
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn what_a_foreground_wrapper_allocates_is_released() {
    let fleet = fleet(
        &format!("salloc --no-shell; for c in $CONC_LIST; do echo '{RESULT}' > otter_c${{c}}_gpus_4.json; done"),
        "",
    );
    fleet.launch(&["run", "--set", "driver={log: null, error_log: null}"]).exits(0).reports("releasing job");
    assert_eq!(queue(), "");
}

#[test]
#[ignore = "needs a lab"]
fn a_short_job_finds_the_model_that_only_nodes_can_see() {
    let fleet = fleet(SUBMIT, &format!("echo $MODEL_PATH > seen; {MEASURE}"));
    let run = ["run", "--set", "model={paths: ['{home}/stub', '{home}/whole'], require: '*.safetensors'}"];
    fleet.sandbox.write("home/stub/config.json", "{}");
    fleet.launch(&run).exits(3).reports("trying again without n1").reports("stub has no *.safetensors");
    fleet.sandbox.write("home/whole/1.safetensors", "weights");
    fleet.launch(&run).exits(0);
    assert_eq!(fleet.read("seen").trim(), fleet.sandbox.path("home/whole").to_str().unwrap());
    assert_eq!(queue(), "");
}
