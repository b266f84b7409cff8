//! Dry runs.

use serde_json::json;

use crate::fleet::{Fleet, PROFILE, SCRIPT, SECRET, planned};

const ROW: &str = r#"{"image": "example/engine:v1", "model": "example/Otter-7B", "model-prefix": "otter",
    "precision": "fp8", "framework": "vllm", "runner": "x9", "isl": 1024, "osl": 1024, "tp": 4, "conc": 8,
    "exp-name": "otter_1k1k"}"#;
const PYXIS: &str = "scheduler: {kind: slurm}\ncontainer: {kind: pyxis, cache: {dir: /images}}";

#[test]
fn a_version_1_profile_shows_every_command_and_what_set_each_value() {
    let fleet = Fleet::new("", "");
    fleet.sandbox.write(PROFILE, include_str!("samples/fleet-v1.yaml"));
    let shown = fleet.launch(&["plan", "--set", "scheduler.time=90m"]).exits(0).stdout;
    let root = fleet.sandbox.root().canonicalize().unwrap();
    // The workspace's path differs in length between machines, and so does the padding after it.
    let tidy = |line: &str| {
        line.replace(root.to_str().unwrap(), "")
            .split("  ")
            .filter(|part| !part.is_empty())
            .map(str::trim)
            .collect::<Vec<_>>()
            .join(" ")
            .replace(" # ", "  # ")
    };
    insta::assert_snapshot!(shown.lines().map(tidy).collect::<Vec<_>>().join("\n"));
    assert!(!fleet.sandbox.path("home").exists() && !fleet.has("infx-run.json"));
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_queued() {
    let refused = |fleet: Fleet, complaint: &str| {
        fleet.launch(&["plan"]).exits(1).reports(complaint);
        fleet.run().exits(2).reports(complaint).reports("config failed");
    };
    let on_slurm = || Fleet::new(PYXIS, "");
    refused(
        on_slurm().with("SPEC_DECODING", "mtp"),
        "otter_fp8_x9_vllm_mtp.sh, benchmarks/single_node/fixed_seq_len/otter_fp8_x9_mtp.sh",
    );
    refused(on_slurm().with("FRAMEWORK", "trt"), "there is no script for this job");
    refused(on_slurm().with("RESULT_FILENAME", "r".repeat(240)), "file systems allow 255");
    refused(on_slurm().with("IMAGE", "--privileged"), "cannot be used");
    refused(on_slurm().multinode(), "no script for a vllm-disagg job");
    refused(Fleet::new("hardware: {gpus_per_node: 1}", ""), "the job needs 2 GPUs, and a node has 1");
    refused(Fleet::new("container: {kind: pyxis}", ""), "needs `scheduler.kind: slurm`");
    refused(Fleet::new("port: {base: 30000, range: 10000}", ""), "reach 32768");
    refused(Fleet::new(&format!("{PYXIS}\nmounts: {{/a: '/b,c'}}"), ""), "pyxis cannot mount /b,c");
    refused(Fleet::new("driver: {command: [bash, tools/gone.sh]}", ""), "tried tools/gone.sh");
}

#[test]
fn the_tagged_script_comes_first_and_an_override_beats_both() {
    let fleet = Fleet::new("", "");
    let tagged = SCRIPT.replace(".sh", "_vllm.sh");
    fleet.sandbox.write(&tagged, "").write("repo/own.sh", "");
    assert_eq!(fleet.plan(&[])["script"], tagged.strip_prefix("repo/").unwrap());
    assert_eq!(planned(&fleet.with("BENCH_SCRIPT_OVERRIDE", "own.sh").plan(&[]), "benchmark"), ["bash", "own.sh"]);
}

#[test]
fn images_are_cached_under_inferencexs_key_and_spelled_for_enroot() {
    let digest = "a".repeat(64);
    let cases = [
        ("nvcr.io/x/trt:1.2".to_owned(), "nvcr.io_x_trt_1.2".to_owned(), "nvcr.io#x/trt:1.2".to_owned()),
        ("nvcr.io#x/trt:1.2".into(), "nvcr.io_x_trt_1.2".into(), "nvcr.io#x/trt:1.2".into()),
        (
            format!("engine:v1@sha256:{digest}"),
            format!("engine_v1_sha256_{digest}"),
            format!("registry-1.docker.io#library/engine:sha256:{digest}"),
        ),
    ];
    for (image, key, reference) in cases {
        let argv = planned(&Fleet::new(PYXIS, "").with("IMAGE", &image).plan(&[]), &format!("import {image}"));
        let expected = [
            &format!("/images/{key}.sqsh"),
            &format!("/images/{key}.sqsh.lock"),
            "1800",
            &format!("docker://{reference}"),
            "import",
        ];
        assert_eq!(argv[argv.len() - 5..], expected);
    }
    let plus = ["--set", "container.cache={key: plus, strip: nvcr.io/, import_on: never}"];
    let plan = Fleet::new(PYXIS, "").with("IMAGE", "nvcr.io/x/trt:1.2").plan(&plus);
    assert!(planned(&plan, "benchmark").contains(&"--container-image=/images/x+trt+1.2.sqsh".into()));
}

#[test]
fn docker_gets_every_variable_by_name_alone() {
    let fleet = Fleet::new("container: {kind: docker, command: [sudo, -E, docker], forward: [EXTRA]}", "");
    let argv = planned(&fleet.with("IMAGE", "nvcr.io#x/trt:1.2").plan(&[]), "benchmark");
    assert_eq!(argv[..4], ["sudo", "-E", "docker", "run"]);
    for word in
        ["--env=MODEL", "--env=PORT", "--env=HF_TOKEN", "--env=EXTRA", "--label=infx.run={run_id}", "nvcr.io/x/trt:1.2"]
    {
        assert!(argv.contains(&word.into()), "no {word} in {argv:?}");
    }
}

#[test]
fn an_expired_exclusion_is_dropped_with_a_warning() {
    let fleet = Fleet::new("scheduler: {kind: slurm}\nexclude: [{nodes: n1, reason: slow, until: 2020-01-31}]", "");
    let ran = fleet.launch(&["plan", "--format", "json"]).exits(0).reports("the exclusion of n1 ended on 2020-01-31");
    assert!(!planned(&ran.json(), "allocate").concat().contains("--exclude"));
}

#[test]
fn what_would_fail_obscurely_gets_a_warning() {
    Fleet::new("", "true\r").launch(&["plan"]).exits(0).reports("has Windows line ends");
    let wrapper = "scheduler: {kind: slurm}\nenv: {CACHE: '/tmp/{job_id}'}\ndriver: {kind: submit, command: [sbatch]}";
    Fleet::new(wrapper, "").launch(&["plan"]).exits(0).reports("CACHE is left unset");
}

#[test]
fn a_submitted_job_has_its_model_looked_for_only_if_there_is_something_to_decide() {
    let fleet = Fleet::new("scheduler: {kind: slurm}\ndriver: {kind: submit, command: [sbatch]}", "");
    let purposes = |model| {
        let plan = fleet.plan(&["--set", model]);
        Vec::from_iter(plan["commands"].as_array().unwrap().iter().map(|command| command["purpose"].clone()))
    };
    assert_eq!(purposes("model.paths=[/a]"), ["submit"]);
    assert_eq!(purposes("model.paths=[/a, /b]"), ["allocate", "find the model", "release", "submit"]);
}

#[test]
fn nodes_to_exclude_may_be_in_slurms_notation() {
    let plan = Fleet::new(PYXIS, "").plan(&["--exclude", "n[1,3-4],n7"]);
    assert_eq!(plan["exclude"][0]["nodes"], json!(["n1", "n3", "n4", "n7"]));
}

#[test]
fn a_secret_inside_an_argument_is_refused() {
    let fleet = Fleet::new("container: {kind: docker, args: ['{FLAG:-}']}", "").with("FLAG", format!("-eT={SECRET}"));
    let ran = fleet.launch(&["plan"]).exits(1).reports("holds the value of the secret HF_TOKEN");
    assert!(!(ran.stdout + &ran.stderr).contains(SECRET));
}

#[test]
fn a_rows_job_heeds_the_script_options_of_the_launchers_environment() {
    let fleet = Fleet::new("container: {kind: docker}\ndriver: {candidates: [usual.sh]}", "");
    fleet.sandbox.write("repo/row.json", ROW).write("repo/usual.sh", "").write("repo/own.sh", "");
    let plan = fleet.with("PROFILE", "1").with("BENCH_SCRIPT_OVERRIDE", "own.sh").plan(&["--row", "row.json"]);
    let argv = planned(&plan, "benchmark");
    assert!(argv.contains(&"--env=PROFILE".into()) && !argv.contains(&"--env=DP_SIZE".into()), "{argv:?}");
    assert_eq!(plan["script"], "own.sh");
}

#[test]
fn a_row_is_planned_for_a_runner_or_for_a_fleet() {
    let fleet = Fleet::new("scheduler: {kind: slurm, gres: 'gpu:{GPU_COUNT}'}", "").with("RUNNER_NAME", "");
    fleet.sandbox.write("repo/row.json", ROW);
    for (flags, runner) in [(["--runner-name", "x9-lab_7"], "x9-lab_7"), (["--fleet", "x9-lab"], "x9-lab_0")] {
        let salloc = planned(&fleet.plan(&[&["--row", "row.json"], &flags[..]].concat()), "allocate");
        assert!(salloc.contains(&"--gres=gpu:4".into()) && salloc.contains(&format!("--job-name={runner}")));
    }
}
