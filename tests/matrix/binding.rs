//! Edition 2026-11: `infx-matrix recipe`, and which variant fits a row.

use infx_source::Source;
use infx_source::yaml::Document;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::{column, november};

const HERON: &str = "configs/heron-master.yaml";
const OTTER: &str = "benchmarks/single_node/srt-slurm-recipes/otter/vllm/8k1k.yaml";

fn yaml(text: String) -> Value {
    json!(Document::parse(Source::new("recipe.yaml", text)).unwrap().root())
}

fn bound(project: &Sandbox, args: &str) -> Value {
    yaml(project.run(&format!("infx-matrix recipe {args}")).exits(0).stdout)
}

#[test]
fn a_recipe_is_the_shared_blocks_one_variant_and_the_row() {
    let expected = json!({
        "schema": 2, "name": "otter-x900", "engine": "vllm", "resources": {"gpu_type": "x900", "gpus_per_node": 8},
        "model": {"path": "hf:example/Otter-70B", "container": "registry.example/engines/vllm:v1.2.0", "precision": "fp8"},
        "roles": {"agg": {"nodes": 1, "workers": 1, "gpus": 8, "args": {
            "max-model-len": 9472, "gpu-memory-utilization": 0.9, "tensor-parallel-size": 8, "max-num-seqs": 64,
            "speculative-config": r#"{"method": "mtp", "num_speculative_tokens": 2}"#}}},
        "telemetry": {"enabled": true, "required": false, "startup_timeout_seconds": 45},
        "benchmark": {"type": "custom", "command": "bash /work/benchmarks/single_node/srt_fixed_sequence.sh",
            "concurrencies": [64], "env": {
                "WARMUP_REQUESTS": "8", "MODEL": "example/Otter-70B", "CONC": "64", "GPU_COUNT": "8", "ISL": "8192",
                "OSL": "1024", "RANDOM_RANGE_RATIO": "0.8", "USE_CHAT_TEMPLATE": "true", "REQUIRE_POWER": "0",
                "SPEC_ALGORITHM": "mtp", "SPEC_DRAFT_MODEL": "native"}},
    });
    assert_eq!(bound(&november(), "otter-fp8-x900-vllm --conc 64"), expected);
}

#[test]
fn explain_names_the_file_or_rule_behind_each_value() {
    let explained = november().run("infx-matrix recipe otter-fp8-x900-vllm --conc 64 --explain").exits(0).stdout;
    let source =
        |name: &str| explained.lines().find(|line| line.starts_with(name)).unwrap().rsplit("# ").next().unwrap();
    assert_eq!(source("benchmark.type"), "configs/srt-recipes/fixed-sequence-single.yaml:2");
    assert_eq!(source("roles.agg.args.max-num-seqs"), format!("{OTTER}:24"));
    assert_eq!(source("roles.agg.gpus"), "the arm's gpus-per-worker");
    assert!(explained.lines().all(|line| !line.trim_end().ends_with('#')), "{explained}");
}

#[test]
fn each_job_gets_a_file_and_an_eval_its_own_recipe() {
    let project = november();
    let listed = project.run("infx-matrix recipe otter-fp8-r77-* --output-dir out/new").exits(0).stdout;
    let recipes = Vec::from_iter(listed.lines().map(|file| yaml(project.read(file))));
    let field = |pointer| Value::from_iter(recipes.iter().map(|recipe| json!(recipe.pointer(pointer))));
    assert_eq!(field("/name"), json!(["otter-r77-1p1d", "otter-r77-2p1d", "otter-r77-1p1d-eval"]));
    assert_eq!(field("/roles/prefill/workers"), json!([1, 2, 1]));
    assert_eq!(field("/telemetry/required"), json!([null, true, null]));
}

#[test]
fn an_unbound_row_says_why_the_nearest_variant_does_not_fit() {
    let causes = [
        (HERON, "[32, 64]", "[32, 48]", r#"`benchmark.env.CONC` is "32", and the row needs "48""#),
        (HERON, "4, tp: 4", "4, tp: 2", "is `override_tp4`, but `tensor-parallel-size` is 4, and the row needs 2"),
        (HERON, "spec-decoding: mtp, ", "", "it drafts with `mtp`, and the row has `spec-decoding: none`"),
        (OTTER, "engine: vllm", "engine: sglang", r#"`engine` is "sglang", and the row needs "vllm""#),
        (
            OTTER,
            "  name: otter-x900",
            "  model: {path: /models/a}",
            "it sets `model.path`, which comes from the master",
        ),
        (
            OTTER,
            "override_tp4:",
            "override_b: {roles: {agg: {args: {tensor-parallel-size: 4}}}}\noverride_a:",
            "all fit",
        ),
        (OTTER, "  name: otter-x900", "  setup_script: vllm-router.sh", "the arm needs `router: {name: vllm-router"),
    ];
    for (file, from, to, cause) in causes {
        let project = november();
        project.edit(file, from, to).run("infx-matrix recipe otter-fp8-x900-vllm").exits(1).reports(cause);
        let rows = project.run("infx-matrix full-sweep").exits(0).reports("warning[unbound-row]").json();
        assert!(rows.as_array().unwrap().iter().any(|row| row.get("recipe-fingerprint").is_none()));
    }
}

#[test]
fn each_engine_is_matched_in_its_own_words() {
    let engines = [
        ("sglang", "sglang", "tensor-parallel-size: 8, data-parallel-size: 8, ep-size: 8, enable-dp-attention: true"),
        ("vllm", "vllm", "tensor-parallel-size: 2, data-parallel-size: 4, enable-expert-parallel: true"),
        ("trt", "trtllm", "tensor_parallel_size: 8, moe_expert_parallel_size: 8, enable_attention_dp: true"),
        ("atom", "atom", "enable-expert-parallel: true, enable-dp-attention: true"),
        ("tokenspeed", "tokenspeed", "attn-tp-size: 4, data-parallel-size: 2, ep-size: 8, pipeline-parallel-size: 1"),
    ];
    for (framework, engine, args) in engines {
        let project = november();
        project.write(OTTER, format!("{{engine: {engine}, roles: {{agg: {{args: {{{args}}}}}}}}}"));
        project.edit(HERON, "framework: vllm", &format!("framework: {framework}"));
        project.edit(HERON, "4, tp: 4", "8, tp: 8, ep: 8, dp-attn: true").edit(HERON, "spec-decoding: mtp", "ep: 8");
        let found = column(&project, "test-config --config-keys otter-fp8-x900-vllm --conc 4 32", "recipe-fingerprint");
        assert!(found[0].is_string() && found[1].is_null(), "{framework}: {found}");
    }
}

#[test]
fn the_tables_of_names_are_settings() {
    let project = november();
    project.edit(HERON, "framework: vllm", "framework: my-vllm");
    project.edit(HERON, "  runner: x900\n", "  runner: x900\n  router: {name: mine, version: '2'}\n");
    project.edit(OTTER, "  name: otter-x900", "  setup_script: mine.sh\n  benchmark: {env: {DURATION: '60'}}");
    project.run("infx-matrix recipe otter-fp8-x900-vllm").exits(1);
    let settings = "recipes:
      frameworks: {my-vllm: {engine: vllm, single-node: true}}
      installers: {mine.sh: {component: router, name: mine}}
      reserved-keys: {all: [model.path]}";
    let recipe = bound(project.write("infx.yaml", settings), "otter-fp8-x900-vllm --conc 4");
    assert_eq!(
        json!([recipe["environment"]["ROUTER_VERSION"], recipe["benchmark"]["env"]["DURATION"]]),
        json!(["2", "60"])
    );
}

#[test]
fn a_recipe_as_people_save_it_binds_to_the_same() {
    let sweep = |project: &Sandbox| project.run("infx-matrix full-sweep").exits(0).stdout;
    let project = november();
    let clean = sweep(&project);
    for file in [OTTER, "configs/runners.yaml", "configs/srt-recipes/telemetry-native.yaml"] {
        project.write(file, format!("\u{feff}---\n{}", project.read(file)).replace('\n', "  \r\n"));
    }
    assert_eq!(sweep(&project), clean);
}

#[test]
fn earlier_editions_bind_nothing() {
    crate::lab().run("infx-matrix recipe single").exits(2).reports("edition 2026-08 does not bind recipes");
}
