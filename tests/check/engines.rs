//! The rules on what is served, for each engine, in a script and in a recipe.
//!
//! A case gives an arm's fields and two sets of the engine's settings: one that breaks a rule, and a near miss. Names in
//! capitals are environment variables.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::findings;
use crate::support::Sandbox;

const MODEL: &str = "example/Vole-70B";

struct Engine {
    framework: &'static str,
    name_in_recipes: &'static str,
    /// Ends in the flag for the weights, if there is one.
    command: &'static str,
    tp: &'static str,
    /// Each rule, the arm's fields, the settings that break the rule, and those that do not.
    cases: Vec<(&'static str, Value, Value, Value)>,
}

#[test]
fn vllm() {
    let drafts = |count: u32, pin: f64| {
        json!({"speculative-config": {"method": "mtp", "num_speculative_tokens": count,
            "rejection_sample_method": "synthetic", "synthetic_acceptance_length": pin}})
    };
    let unpinned = json!({"speculative-config": {"method": "mtp", "num_speculative_tokens": 3}});
    let mut not_synthetic = drafts(3, 2.6);
    not_synthetic["speculative-config"]["rejection_sample_method"] = "block".into();
    let connector = |name: &str| json!({"kv-transfer-config": {"kv_connector": name}});
    let two_ranks = |cap: u32| json!({"tensor-parallel-size": 2, "data-parallel-size": 2, "max-num-seqs": cap});
    let cases = vec![
        ("gpu-mismatch", json!({"dp-attn": true}), json!({"data-parallel-size": 2}), two_ranks(64)),
        ("topology", json!({"ep": 4}), json!({}), json!({"enable-expert-parallel": true})),
        ("concurrency-cap", json!({"dp-attn": true}), two_ranks(31), two_ranks(32)),
        ("context-length", json!({}), json!({"max-model-len": "2k"}), json!({"max-model-len": "2K"})),
        ("script-mode", json!({}), unpinned.clone(), json!({"max-num-batched-tokens": 64})),
        ("script-mode", speculative(), json!({}), unpinned.clone()),
        ("offload-mode", agentic(), json!({"kv-offloading-size": 100}), json!({"kv-offloading-size": 0})),
        ("offload-mode", agentic(), connector("LMCacheConnectorV1"), connector("NixlConnector")),
        ("offload-mode", offloading(), connector("NixlConnector"), connector("SomeNewConnector")),
        ("offload-mode", offloading(), json!({}), json!({"kv-transfer-config": "unreadable"})),
        ("golden-acceptance", pinned(), drafts(2, 2.6), drafts(3, 2.6)),
        ("golden-acceptance", pinned(), not_synthetic, drafts(2, 2.25)),
        ("golden-acceptance", speculative(), drafts(3, 2.6), unpinned),
    ];
    Engine { framework: "vllm", name_in_recipes: "vllm", command: "vllm serve", tp: "tensor-parallel-size", cases }
        .hold();
}

#[test]
fn sglang() {
    let drafts = |count: u32, pin: f64| json!({"speculative-algorithm": "EAGLE", "speculative-num-steps": count, "SGLANG_SIMULATE_ACC_LEN": pin});
    let ranks = |cap: u32| json!({"dp-size": 4, "enable-dp-attention": true, "max-running-requests": cap});
    let block = |size: u32| {
        merged(drafts(1, 2.6), &json!({"speculative-algorithm": "DSPARK", "speculative-dspark-block-size": size}))
    };
    let offload = |is_on: bool| json!({"enable-hierarchical-cache": is_on, "hicache-ratio": 2});
    let cases = vec![
        ("gpu-mismatch", json!({"dp-attn": true}), json!({"dp-size": 4}), ranks(64)),
        ("context-length", json!({}), json!({"context-len": 2047}), json!({"context-len": 2048})),
        ("topology", json!({"ep": 4}), json!({"ep-size": 2}), json!({"moe-a2a-backend": "deepep"})),
        ("concurrency-cap", json!({"dp-attn": true}), ranks(63), ranks(64)),
        ("context-length", json!({}), json!({"context-length": 2047}), json!({"context-length": 2048})),
        ("script-mode", json!({}), drafts(3, -1.0), json!({"speculative-moe-a2a-backend": "deepep"})),
        ("script-mode", speculative(), json!({}), drafts(3, -1.0)),
        ("offload-mode", agentic(), offload(true), offload(false)),
        ("offload-mode", offloading(), offload(false), offload(true)),
        ("offload-mode", offloading(), json!({}), json!({"enable-hisparse": true})),
        ("golden-acceptance", pinned(), drafts(2, 2.6), drafts(3, 2.6)),
        ("golden-acceptance", pinned(), block(2), block(3)),
        ("golden-acceptance", pinned(), drafts(2, -1.0), drafts(2, 2.25)),
        ("golden-acceptance", speculative(), drafts(3, 2.6), drafts(3, -1.0)),
    ];
    let command = "python3 -m sglang.launch_server --model-path";
    Engine { framework: "sglang", name_in_recipes: "sglang", command, tp: "tp-size", cases }.hold();
}

#[test]
fn trtllm() {
    let drafts = |count: u32, pin: f64| {
        json!({"speculative_config": {"decoding_type": "MTP", "max_draft_len": count},
            "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS": pin})
    };
    let ranks = |cap: u32| json!({"enable_attention_dp": true, "max_batch_size": cap});
    let host = |bytes: u64| json!({"kv_cache_config": {"host_cache_size": bytes}});
    let cases = vec![
        ("gpu-mismatch", json!({}), json!({"pipeline_parallel_size": 2}), json!({"pipeline_parallel_size": 1})),
        ("topology", json!({"dp-attn": true}), json!({"enable_attention_dp": false}), ranks(64)),
        ("concurrency-cap", json!({"dp-attn": true}), ranks(15), ranks(16)),
        ("context-length", json!({}), json!({"max_seq_len": 2047}), json!({"max_seq_len": 2048, "max_num_tokens": 64})),
        ("script-mode", json!({}), drafts(3, 0.0), json!({"speculative_config": null})),
        ("script-mode", speculative(), json!({}), drafts(3, 0.0)),
        ("offload-mode", agentic(), host(100_000_000_000), host(0)),
        ("offload-mode", offloading(), host(0), host(100_000_000_000)),
        ("golden-acceptance", pinned(), drafts(3, 2.6), drafts(3, 1.6)),
        ("golden-acceptance", pinned(), drafts(2, 1.6), drafts(2, 1.25)),
        ("golden-acceptance", pinned(), drafts(2, 0.0), drafts(1, 0.7)),
        ("golden-acceptance", speculative(), drafts(3, 1.6), drafts(3, 0.0)),
    ];
    let command = "mpirun -n 1 trtllm-serve";
    Engine { framework: "trt", name_in_recipes: "trtllm", command, tp: "tensor_parallel_size", cases }.hold();
}

#[test]
fn atom() {
    let drafts =
        |count: u32, pin: &str, value: f64| json!({"method": "mtp", "num-speculative-tokens": count, pin: value});
    let (length, rate) = ("spec-decode-acceptance-length", "spec-decode-acceptance-rate");
    let unpinned = json!({"method": "mtp", "num-speculative-tokens": 3});
    let ranks = |cap: u32| json!({"enable-dp-attention": true, "max-num-seqs": cap});
    let connector = |name: &str| json!({"kv-transfer-config": {"kv_connector": name}});
    let cases = vec![
        ("gpu-mismatch", json!({}), json!({"data-parallel-size": 2}), json!({"data-parallel-size": 1})),
        ("topology", json!({"ep": 4}), json!({}), json!({"enable-expert-parallel": true})),
        ("concurrency-cap", json!({"dp-attn": true}), ranks(15), ranks(16)),
        ("context-length", json!({}), json!({"max-model-len": 2047}), json!({"max-model-len": 2048})),
        ("script-mode", json!({}), unpinned.clone(), json!({"num-speculative-tokens": 3})),
        ("script-mode", speculative(), json!({}), unpinned.clone()),
        ("offload-mode", agentic(), connector("lmcache_offload"), connector("moriio")),
        ("offload-mode", offloading(), json!({}), connector("lmcache_offload")),
        ("golden-acceptance", pinned(), drafts(2, length, 2.6), drafts(3, length, 2.6)),
        ("golden-acceptance", pinned(), drafts(2, rate, 0.6), drafts(2, rate, 0.625)),
        ("golden-acceptance", pinned(), unpinned.clone(), drafts(1, length, 1.7)),
        ("golden-acceptance", speculative(), drafts(3, length, 2.6), unpinned),
    ];
    let command = "python3 -m atom.entrypoints.openai_server --model";
    Engine { framework: "atom", name_in_recipes: "atom", command, tp: "tensor-parallel-size", cases }.hold();
}

fn speculative() -> Value {
    json!({"spec-decoding": "mtp"})
}

fn agentic() -> Value {
    json!({"kv-offloading": "none"})
}

fn offloading() -> Value {
    json!({"kv-offloading": "dram", "kv-offload-backend": {"name": "cache"}})
}

fn pinned() -> Value {
    merged(agentic(), &speculative())
}

fn merged(mut base: Value, over: &Value) -> Value {
    base.as_object_mut().unwrap().extend(over.as_object().unwrap().clone());
    base
}

/// Text as it is, and anything else as JSON.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Engine {
    fn hold(mut self) {
        let weights = |name: &str| json!({"model": name});
        self.cases.push(("other-weights", json!({}), weights("other/Vole-70B-AWQ"), weights("/data/Vole-70B")));
        for (rule, arm, fires, quiet) in &self.cases {
            for (form, is_recipe) in [("script", false), ("recipe", true)] {
                let rule = if *rule == "topology" { format!("{form}-topology") } else { (*rule).to_owned() };
                let found = self.rules_broken(arm, fires, is_recipe);
                assert!(found.contains(&rule), "no {rule} in {found:?} for {arm} and the {form} {fires}");
                assert_eq!(self.rules_broken(arm, quiet, is_recipe), [].into(), "for {arm} and the {form} {quiet}");
            }
        }
    }

    /// The arm has `tp: 4` and concurrency 64, and is agentic if it says `kv-offloading`.
    fn rules_broken(&self, arm: &Value, settings: &Value, is_recipe: bool) -> BTreeSet<String> {
        let settings = merged(json!({self.tp: 4, "model": MODEL}), settings);
        let settings = settings.as_object().unwrap().clone().into_iter();
        let (variables, mut arguments): (Map<_, _>, Map<_, _>) =
            settings.partition(|(name, _)| *name == name.to_uppercase());
        let weights = arguments.remove("model").unwrap();
        let is_agentic = arm.get("kv-offloading").is_some();

        let repository = Sandbox::empty();
        let mut arm = merged(json!({"conc-list": [64], "tp": 4, "ep": 1, "dp-attn": false}), arm);
        if is_recipe {
            let fields = arm.as_object_mut().unwrap();
            let shape = Value::from_iter(["tp", "ep", "dp-attn"].map(|name| (name, fields.remove(name).unwrap())));
            arm["prefill"] =
                merged(json!({"num-worker": 1, "additional-settings": ["CONFIG_FILE=recipes/a.yaml"]}), &shape);
            arm["decode"] = merged(json!({"num-worker": 0}), &shape);
            let role = json!({"workers": 1, "args": arguments, "env": variables});
            let recipe = json!({"model": {"path": weights}, "engine": self.name_in_recipes, "roles": {"agg": role}});
            repository.write("benchmarks/multi_node/srt-slurm-recipes/a.yaml", format!("{recipe:#}"));
        } else {
            let folder = if is_agentic { "agentic" } else { "fixed_seq_len" };
            let suffix = if arm.get("spec-decoding").is_some() { "_mtp" } else { "" };
            let path = format!("benchmarks/single_node/{folder}/vole_fp8_x900_{}{suffix}.sh", self.framework);
            repository.write(&path, self.script(&plain(&weights), &arguments, &variables));
        }
        let scenarios = match is_agentic {
            true => json!({"agentic-coding": [{"dram-utilization": 0.5, "search-space": [arm]}]}),
            false => json!({"fixed-seq-len": [{"isl": 1024, "osl": 1024, "search-space": [arm]}]}),
        };
        let entry = json!({"image": "example/engine:v1.0.0", "model": MODEL, "model-prefix": "vole", "precision": "fp8",
            "framework": self.framework, "runner": "cluster:x900-heron", "multinode": is_recipe, "scenarios": scenarios});
        repository.write("configs/lab-master.yaml", format!("{:#}", json!({"vole-fp8-x900": entry})));
        for shared in ["configs/runners.yaml", "runners/launch_x900-heron.sh", "golden_al_distribution/vole_mtp.yaml"] {
            repository.write(shared, std::fs::read(crate::support::checkout("fixtures/check").join(shared)).unwrap());
        }
        let ran = repository.run("infx-check --format json");
        assert!(!ran.stderr.contains("for what is served"), "{}", ran.stderr);
        findings(&ran).iter().map(|found| found.split(' ').nth(1).unwrap().to_owned()).collect()
    }

    fn script(&self, weights: &str, arguments: &Map<String, Value>, variables: &Map<String, Value>) -> String {
        let mut lines: Vec<String> = variables.iter().map(|(name, value)| format!("export {name}={value}")).collect();
        if self.name_in_recipes == "trtllm" {
            lines.push("cat > extra.yml <<END".into());
            lines.extend(arguments.iter().map(|(name, value)| format!("{name}: {value}")));
            lines.push("END\nARGS=(--config extra.yml)".into());
        } else {
            lines.push("ARGS=()".into());
            lines.extend(arguments.iter().filter(|(_, value)| **value != false).map(|(name, value)| match value {
                Value::Bool(_) => format!("ARGS+=(--{name})"),
                _ => format!("ARGS+=(--{name} '{}')", plain(value)),
            }));
        }
        format!("{}\n{} {weights} \"${{ARGS[@]}}\" &\nclient --use-chat-template\n", lines.join("\n"), self.command)
    }
}
