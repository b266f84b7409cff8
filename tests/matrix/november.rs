//! Edition 2026-11: rows, fingerprints, evals and diffs.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::{column, november};

const HERON: &str = "configs/heron-master.yaml";
const OTTER: &str = "benchmarks/single_node/srt-slurm-recipes/otter/vllm/8k1k.yaml";
const DISAGG: &str = "benchmarks/multi_node/srt-slurm-recipes/otter/sglang/disagg.yaml";

#[test]
fn a_fingerprint_changes_exactly_with_what_its_job_runs() {
    let fingerprints =
        |project: &Sandbox| column(project, "test-config --config-keys otter-fp8-x900-vllm", "recipe-fingerprint");
    let before = fingerprints(&november());
    assert!(before[0] == before[2] && before[2] != before[3] && before[3] != before[4], "{before}");
    let edits = [
        (OTTER, "name: otter-x900", "name: renamed # and a comment", [false; 5]),
        (OTTER, "9472", "9_472", [false; 5]),
        ("configs/srt-recipes/agentic.yaml", "\"8\"", "\"9\"", [false; 5]),
        (OTTER, "max-num-seqs: [32, 64]", "max-num-seqs: [32, 96]", [false, false, false, false, true]),
        (OTTER, "9472", "9472.0", [true; 5]),
        ("configs/srt-recipes/telemetry-native.yaml", "45", "46", [true; 5]),
        (HERON, "v1.2.0", "v1.2.1", [true; 5]),
    ];
    for (file, from, to, changed) in edits {
        let after = fingerprints(november().edit(file, from, to));
        assert_eq!([0, 1, 2, 3, 4].map(|row| before[row] != after[row]), changed, "{to}");
    }
}

#[test]
fn nodes_are_those_of_roles_services_and_dedicated_parts() {
    let nodes = |project: &Sandbox| column(project, "test-config --config-keys otter-fp8-r77-*", "node-count");
    let with =
        |text: &str| nodes(november().edit(DISAGG, "  engine: sglang\n", &format!("  engine: sglang\n  {text}\n")));
    assert_eq!(nodes(&november()), json!([3, 5]));
    assert_eq!(with("services: [{nodes: 2}, {nodes: 9, enabled: false}]"), json!([5, 7]));
    assert_eq!(with("benchmark: {client_dedicated_node: true}"), json!([4, 5]));
    assert_eq!(with("benchmark: {client_dedicated_node: true, colocate_with_frontend: false}"), json!([4, 6]));
    let ambiguous = november();
    ambiguous.edit("configs/badger-master.yaml", "disagg.yaml:override_2p1d", "disagg.yaml");
    ambiguous.run("infx-matrix full-sweep").exits(1).reports("selects 3");
}

#[test]
fn every_cluster_behind_a_label_must_have_the_fabric_that_a_recipe_uses() {
    let project = november();
    project.edit("configs/runners.yaml", "          rdma-devices: [hca0, hca1]\n", "");
    project.run("infx-matrix full-sweep").exits(1).reports("may run on `r77-badger`").reports("disagg.yaml:8:");
    project.run("infx-matrix full-sweep --single-node").exits(0);
}

#[test]
fn video_runs_only_when_it_is_named() {
    assert!(!november().run("infx-matrix full-sweep").exits(0).stdout.contains("finch"));
    let video =
        |flags: &str, field| column(&november(), &format!("full-sweep --scenario-type video-generation{flags}"), field);
    assert_eq!(video("", "exp-name"), json!(["finch_video_clips_short_g4"]));
    assert_eq!(video(" --max-conc 1", "conc-list"), json!([[1, 2]]));
    assert_eq!(video(" --trim-conc", "conc-list"), json!([[1]]));
}

#[test]
fn a_filter_that_nothing_has_is_an_error() {
    for flags in
        ["full-sweep --precision fp9", "full-sweep --model-prefix ott", "test-config --config-keys otter-* --conc 5"]
    {
        november().run(&format!("infx-matrix {flags}")).exits(2);
    }
}

#[test]
fn each_server_environment_gets_an_eval_and_none_runs_twice() {
    let marked = |project: &Sandbox| column(project, "test-config --config-keys lynx-*-x900-*", "run-eval");
    let project = november();
    assert_eq!(marked(&project), json!([false, false, false, true]));
    let recipe = "benchmarks/single_node/srt-slurm-recipes/lynx/sglang/agentic.yaml";
    project.edit(recipe, "override_plain:\n", "override_plain:\n  environment: {FAST_MATH: '1'}\n");
    assert_eq!(marked(&project), json!([false, true, false, true]));
    // Now both picks are at 8, and the one without offloading has the first claim.
    project.edit(HERON, "[8, 24]", "[4, 8]");
    assert_eq!(marked(&project), json!([false, true, false, false]));
}

#[test]
fn a_vendors_eval_leaves_the_usual_one_a_job_of_its_own() {
    let project = november();
    project.write("infx.yaml", "vendor-evals: {lynx: {framework: lynx-vendor, suite: tools}}");
    let field = |name| column(&project, "test-config --config-keys lynx-*-r77-*", name);
    assert_eq!(field("eval-framework"), json!(["lynx-vendor", "lynx-vendor", "lm-eval"]));
    assert_eq!((field("eval-only"), field("eval-conc")), (json!([null, null, true]), json!([8, 32, 32])));
}

#[test]
fn a_row_read_back_keeps_every_field_known_or_not() {
    let mut rows =
        november().run("infx-matrix full-sweep --scenario-type fixed-seq-len agentic-coding video-generation").json();
    for row in rows.as_array_mut().unwrap() {
        row["added-later"] = json!({"a": [1, null]});
        row.get_mut("prefill").into_iter().for_each(|worker| worker["also-later"] = json!(true));
    }
    let read =
        |value: &Value| infx_matrix::read_rows(&infx_source::Source::new("rows.json", value.to_string())).unwrap();
    assert_eq!(json!(read(&rows)), rows);
    assert_eq!(json!(read(&rows[0])), json!([rows[0]]));
    assert_eq!(json!(read(&json!({"single_node": {"any": rows}}))), rows);
}

#[test]
fn an_edit_to_a_shared_block_names_every_key_that_it_reaches() {
    let project = november().with_git();
    project.edit("configs/srt-recipes/agentic.yaml", "\"8\"", "8");
    let diff = project.run("infx-matrix diff --base main --format json").exits(0).json();
    let keys = Value::from_iter(diff["keys"].as_array().unwrap().iter().map(|key| json!([key["key"], key["changed"]])));
    assert_eq!(keys, json!([["lynx-fp4-r77-vllm-agentic", 2], ["lynx-fp4-x900-sglang-agentic", 4]]));
    project.run("infx-matrix diff --base main").exits(0).prints(r#"recipe.benchmark.env.WARMUP_REQUESTS: "8" -> 8"#);
}

#[test]
fn moving_the_project_into_its_folder_changes_no_point() {
    let checkout = november().with_git();
    checkout.write("inferencex-e2e/.keep", "");
    checkout.git(&["mv", "benchmarks", "configs", "infx.yaml", "perf-changelog.yaml", "inferencex-e2e"]);
    checkout.run("infx-matrix diff --base main --exit-code").exits(0).prints("No points differ.");
    checkout.edit(&format!("inferencex-e2e/{OTTER}"), "[32, 64]", "[32, 96]").commit("Move");
    let diff = checkout.run("infx-matrix diff --base HEAD~ --head HEAD").exits(0);
    diff.prints("1 point changed (recipe.roles.agg.args.max-num-seqs), 4 unchanged").prints("conc 64");
}
