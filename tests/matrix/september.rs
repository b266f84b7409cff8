//! Edition 2026-09.

use serde_json::json;

use crate::support::Sandbox;
use crate::{column, lab};

const MASTER: &str = "configs/lab-master.yaml";
const RECIPE: &str = "benchmarks/multi_node/srt-slurm-recipes/a.yaml";

const AGGREGATED: &str = "
aggregated:
  {image: i, model: m, model-prefix: kimik3, precision: fp4, framework: vllm, runner: 'cluster:r77-badger', multinode: true,
   scenarios: {agentic-coding: [{search-space: [
     {worker: {tp: 8, ep: 1, dp-attn: false, additional-settings: [A=1]}, num-nodes: 2, conc-list: [1, 2]}]}]}}
";

fn september() -> Sandbox {
    let lab = lab();
    lab.write("infx.yaml", "edition: 2026-09\n");
    lab
}

fn node_count(sandbox: &Sandbox) -> serde_json::Value {
    column(sandbox, "test-config --config-keys multi --conc 64 --config-files configs/lab-master.yaml", "node-count")[0]
        .clone()
}

#[test]
fn the_flag_beats_the_settings_which_beat_detection() {
    assert_eq!(node_count(&lab()), json!(null));
    assert_eq!(node_count(lab().write("infx/matrix/generate.py", "")), 4);
    assert_eq!(node_count(lab().write("configs/new-master.yaml", AGGREGATED)), 4);
    assert_eq!(
        node_count(lab().write("infx/matrix/generate.py", "").write("infx.yaml", "edition: 2026-08")),
        json!(null)
    );
    assert_eq!(
        column(&september(), "test-config --config-keys multi --conc 64 --edition 2026-08", "node-count"),
        json!([null])
    );
}

#[test]
fn nodes_come_from_the_recipe_then_settings_then_gpus() {
    let by_recipe = |text: &str| node_count(september().write(RECIPE, text));
    assert_eq!(by_recipe("resources: {prefill_nodes: 5, decode_nodes: 2}"), 7);
    assert_eq!(by_recipe("resources: {agg_nodes: 3}"), 3);
    assert_eq!(by_recipe("schema: 2\nroles: {prefill: {nodes: 6}, decode: {nodes: colocate}}"), 6);
    assert_eq!(by_recipe("base: {resources: {agg_nodes: 9}}"), 4);
    assert_eq!(node_count(september().edit(MASTER, "CONFIG_FILE=recipes/a.yaml", "PREFILL_NODES=3")), 5);
    september()
        .write(RECIPE, "resources: {}")
        .run("infx-matrix full-sweep")
        .exits(1)
        .reports("does not say how many nodes");
}

#[test]
fn a_recipe_is_found_however_its_folder_is_spelt_and_never_outside_it() {
    let five_and_two = "resources: {prefill_nodes: 5, decode_nodes: 2}";
    let lab = september();
    lab.write(RECIPE, five_and_two).edit(MASTER, "recipes/a.yaml", RECIPE);
    lab.write("infx.yaml", "edition: 2026-09\npaths: {recipes: ./benchmarks/multi_node/srt-slurm-recipes/}");
    assert_eq!(node_count(&lab), 7);
    lab.write("outside.yaml", five_and_two).edit(MASTER, RECIPE, "recipes/../../../outside.yaml");
    assert_eq!(node_count(&lab), 4);
}

#[test]
fn a_label_without_hardware_takes_its_familys() {
    let lab = september();
    let records = |gpus| {
        format!(
            "labels: {{a: [b]}}\nhardware:\n  r77-x: {{available-cpu-dram-mib: 1, gpus-per-node: 8}}\n  r77-y: {{available-cpu-dram-mib: 1, gpus-per-node: {gpus}}}\n"
        )
    };
    assert_eq!(node_count(lab.write("configs/runners.yaml", records(8))), 2);
    lab.write("configs/runners.yaml", records(4))
        .run("infx-matrix test-config --config-keys multi")
        .exits(1)
        .reports("missing-hardware");
}

#[test]
fn an_aggregated_arm_has_idle_decode_workers_and_its_vendors_eval() {
    let lab = lab();
    lab.write("configs/new-master.yaml", AGGREGATED);
    let rows = lab.run("infx-matrix test-config --config-keys aggregated").exits(0).json();
    assert_eq!((&rows[0]["prefill"]["num-worker"], &rows[0]["node-count"]), (&json!(1), &json!(2)));
    assert_eq!(
        rows[0]["decode"],
        json!({"num-worker": 0, "tp": 8, "ep": 1, "dp-attn": false, "pp": 1, "dcp-size": 1, "pcp-size": 1})
    );
    for flags in ["", " --all-evals"] {
        let field = |name| column(&lab, &format!("test-config --config-keys aggregated{flags}"), name);
        assert_eq!(
            (field("eval-framework"), field("eval-conc")),
            (json!(["kimi-vendor", "kimi-vendor"]), json!([1, 2]))
        );
    }
    lab.write("infx.yaml", "vendor-evals: {}");
    assert_eq!(column(&lab, "test-config --config-keys aggregated", "run-eval"), json!([false, false]));
}

#[test]
fn power_is_required_of_throughput_rows_only() {
    let lab = lab();
    lab.edit(MASTER, "{ isl: 8192, osl: 1024,", "{ isl: 8192, osl: 1024, require-power: true,");
    let field = |flags: &str, name| column(&lab, &format!("test-config --config-keys single --conc 64{flags}"), name);
    assert_eq!((field("", "require-power"), field("", "eval-framework")), (json!([true]), json!(["lm-eval"])));
    assert_eq!(
        (field(" --evals-only", "require-power"), field(" --evals-only", "eval-suite")),
        (json!([null]), json!([""]))
    );
}

#[test]
fn trimming_keeps_the_lowest_point_and_its_eval() {
    let trimmed = |name| column(&september(), "full-sweep --trim-conc", name);
    assert_eq!(trimmed("conc"), json!([8, 6, 2, [8], [16]]));
    assert_eq!(trimmed("run-eval"), json!([true, false, false, true, false]));
    assert_eq!(trimmed("eval-conc"), json!([null, null, null, 8, null]));
}

#[test]
fn smoke_is_trimmed_throughput_then_trimmed_evals() {
    let smoke = |name| column(&september(), "test-config --config-keys single multi --seq-lens 8k1k --smoke", name);
    assert_eq!(smoke("conc"), json!([8, [8], 64, [64]]));
    assert_eq!(
        (smoke("run-eval"), smoke("eval-only")),
        (json!([false, false, true, true]), json!([null, null, true, true]))
    );
}

#[test]
fn each_exp_name_must_match_one_row() {
    let pick = |name| september().run(&format!("infx-matrix test-config --config-keys single --exp-names {name}"));
    assert_eq!(pick("otter_512_64").exits(0).json()[0]["conc"], 6);
    pick("otter_8k1k").exits(2).reports("matches 5 rows");
    pick("otter_512_46").exits(2).reports("did you mean `otter_512_64`?");
}
