//! InferenceX's fleets as profiles, and `plan-all`.

use serde_json::{Value, json};

use crate::launcher::{assert_has, line};
use crate::rows::{agentic, multi, single, with};
use crate::support::{Ran, Sandbox, checkout};

const SINGLE_NODE: &str = "b200-cw b200-dgxc b200-dgxc-slurm b200-nb b300-nv h100-cr h100-cw h100-dgxc-slurm h200-cw \
                           h200-dgxc-slurm h200-nb mi300x-amds mi325x-amds mi325x-tw mi355x-amds rtx6000pro-lat";

fn repository() -> Sandbox {
    let sandbox = Sandbox::empty();
    std::os::unix::fs::symlink(checkout("fixtures/inferencex-fleets"), sandbox.path("fleets")).unwrap();
    sandbox
}

fn launch(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(sandbox.command("infx-launch").args(args).env("HOME", "/home/ci"))
}

/// Plans a row of a model that the fleets know, in a repository that has `files`.
fn plan(fleet: &str, row: Value, identity: [&str; 3], files: &[&str]) -> Ran {
    let [prefix, precision, framework] = identity;
    let changes = json!({"model-prefix": prefix, "exp-name": format!("{prefix}_x"), "precision": precision, "framework": framework});
    let sandbox = repository();
    sandbox
        .write("row.json", with(row, changes).to_string())
        .write("benchmarks/multi_node/srt-slurm-recipes/a.yaml", "name: a");
    for file in files {
        sandbox.write(&format!("benchmarks/{file}"), "");
    }
    launch(&sandbox, &["plan", "--format", "json", "--row", "row.json", "--runner-name", &format!("{fleet}_07")])
}

#[test]
fn every_single_node_fleet_plans_a_row_without_warnings() {
    for fleet in SINGLE_NODE.split(' ') {
        let script = format!("single_node/fixed_seq_len/dsr1_fp8_{}_mtp.sh", fleet.split('-').next().unwrap());
        let ran = plan(fleet, single(), ["dsr1", "fp8", "sglang"], &[&script]).exits(0);
        assert!(line(&ran.json(), "benchmark").ends_with(&script) && ran.stderr.is_empty(), "{ran:?}");
    }
    plan("gb200-nv", single(), ["dsr1", "fp8", "sglang"], &[]).exits(1).reports("multi-node jobs only");
    plan("b200-dgxc", single(), ["otter", "fp8", "sglang"], &[]).exits(1).reports("no weights for this model");
}

#[test]
fn each_srt_fleet_chooses_its_revision_image_and_weights() {
    let fixed = || multi(&["CONFIG_FILE=recipes/a.yaml"]);
    let trt = with(fixed(), json!({"image": "nvcr.io/example/trt:1.0"}));
    let cases = [
        (
            "h100-dgxc-slurm",
            trt.clone(),
            ["dsr1", "fp8", "dynamo-trt"],
            ["sa-submission-q2-2026", "containers/example+trt+1.0.sqsh"],
        ),
        (
            "h200-dgxc-slurm",
            agentic(fixed()),
            ["kimik3", "fp4", "vllm"],
            ["functionstackx", "example_engine_v1.2.0.sqsh"],
        ),
        (
            "b200-dgxc-slurm",
            trt,
            ["dsr1", "fp4", "dynamo-trt"],
            [".locks/nvcr.io_example_trt_1.0.lock", "R1-0528-NVFP4-v2"],
        ),
        (
            "b200-nscale-slurm",
            fixed(),
            ["kimik2.6", "fp4", "dynamo-vllm"],
            ["c180328b", "inject_synthetic_acceptance.py"],
        ),
        (
            "b300-nv",
            fixed(),
            ["dsv4", "fp4", "dynamo-vllm"],
            ["/opt/ucx-no-ud: /usr/local/ucx", "/data/models/dsv4-pro"],
        ),
        ("gb200-nv", agentic(fixed()), ["kimik3", "fp4", "dynamo-vllm"], ["v1.0.53", "inferencex-gb200-nv_07"]),
        ("gb300-nv", agentic(fixed()), ["dsv4", "fp4", "dynamo-trt"], ["ARCH=aarch64", "8:00:00"]),
    ];
    for (fleet, row, identity, parts) in cases {
        let ran = plan(fleet, row, identity, &[]).exits(0);
        assert_has(&ran.stdout, &parts);
        assert_eq!((&ran.json()["driver"], ran.stderr.as_str()), (&"srt".into(), ""));
    }
}

#[test]
fn wrappers_get_what_they_read() {
    let cases = [
        (
            "mi355x-amds",
            ["dsr1", "fp8", "sglang-disagg"],
            "dsr1_fp8_mi355x_sglang-disagg.sh",
            "MODEL_NAME",
            "Otter-70B",
        ),
        (
            "gb200-nv",
            ["dsv4", "fp4", "llmd-vllm"],
            "dsv4_fp4_gb200_llmd-vllm-disagg.sh",
            "LLMD_SQUASH_FILE",
            "engine_v1.2.0.sqsh",
        ),
        (
            "b200-dgxc",
            ["glm5.1", "fp8", "tilert"],
            "glm5.1_fp8_b200_tilert-disagg.sh",
            "TILERT_WEIGHTS_DIR",
            "fp8-tilert-8shard",
        ),
    ];
    for (fleet, identity, wrapper, name, ending) in cases {
        let plan = plan(fleet, multi(&[]), identity, &[&format!("multi_node/{wrapper}")]).exits(0).json();
        assert_eq!(line(&plan, "submit"), format!("bash benchmarks/multi_node/{wrapper}"));
        assert!(plan["variables"][name]["value"].as_str().unwrap().ends_with(ending), "{plan:#}");
    }
}

#[test]
fn plan_all_tries_each_fleet_behind_a_label() {
    let sandbox = repository();
    let entry = |key: &str, runner: &str| {
        format!(
            "{key}: {{image: 'example/engine:v1', model: example/Otter, model-prefix: otter, precision: fp8, framework: vllm,\n  \
             runner: '{runner}', multinode: false,\n  \
             scenarios: {{fixed-seq-len: [{{isl: 1024, osl: 1024, search-space: [{{tp: 8, conc-list: [4, 8]}}]}}]}}}}\n"
        )
    };
    sandbox.write(
        "configs/lab-master.yaml",
        entry("otter-fp8-mixed", "mixed") + &entry("otter-fp8-unlisted", "cluster:h200-nb"),
    );
    sandbox.write("configs/runners.yaml", "labels: {mixed: [h200-cw_0, h200-cw_10, h100-cw_0, x9-new_0]}");
    sandbox.write("benchmarks/single_node/fixed_seq_len/otter_fp8_h200.sh", "");

    let ran = launch(&sandbox, &["plan-all"]).exits(1).reports("4 rows: 4 plans made, 4 refused");
    ran.prints("h100-cw refuses 2 rows of otter-fp8-mixed: there is no script")
        .prints("x9-new refuses 2 rows of otter-fp8-mixed: it has no");
    let lines = launch(&sandbox, &["plan-all", "--format", "jsonl"]).exits(1).stdout;
    let second: Value = serde_json::from_str(lines.lines().nth(1).unwrap()).unwrap();
    assert_eq!((&second["runner_name"], &second["plan"]["fleet"]), (&"h200-cw_10".into(), &"h200-cw".into()));

    sandbox.write("configs/runners.yaml", "labels: {mixed: [h200-cw_0]}");
    launch(&sandbox, &["plan-all"]).exits(0).reports("4 plans made, 0 refused");
}
