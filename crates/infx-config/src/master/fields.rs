//! A master entry as it is written. The doc comments are the descriptions that editors show.
//!
//! One struct holds the fields of every kind of arm; `layout` says which belong to which.
//! Unknown fields of entries and arms are refused by the schema and not by serde, so that a fork can declare its own.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::names::{Name, NonEmpty};
use crate::server::{KvOffloadBackend, LONGEST_INHERITED, Router, SpecDecoding, Written};

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Size(#[schemars(range(min = 1, max = 1_000_000))] pub u32);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Count(#[schemars(range(min = 1, max = 1_000_000_000))] pub u32);

/// A model on an engine and a runner, and the points to measure.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Entry", deny_unknown_fields)]
pub(crate) struct EntryFields {
    /// The container image, with a tag or digest.
    pub(super) image: Name,
    /// The model's hub id or path.
    pub(super) model: Name,
    /// The model's short name, which starts the config key and the script's name.
    pub(super) model_prefix: Name,
    /// The weights' precision, such as `fp8`.
    pub(super) precision: Name,
    /// The serving engine, such as `vllm` or `dynamo-sglang`.
    pub(super) framework: Name,
    /// A label from the runners file. With an agentic or video scenario, it starts with `cluster:`.
    pub(super) runner: Name,
    /// Whether the arms span nodes.
    pub(super) multinode: bool,
    /// Whether prefill and decode run on separate workers. Needs `multinode` and `kv-p2p-transfer`.
    #[serde(default)]
    pub(super) disagg: bool,
    /// The router of every arm. Set it here or on arms, not both.
    pub(super) router: Option<Router>,
    /// The KV transfer library of every arm, if multi-node. Set it here or on arms, not both.
    #[schemars(length(max = LONGEST_INHERITED))]
    pub(super) kv_p2p_transfer: Option<Name>,
    /// From edition 2026-11: the folder of the arms' recipes, below `benchmarks/*_node/srt-slurm-recipes/`.
    pub(super) srt_recipe_dir: Option<Name>,
    /// The loads to measure. At least one list is not empty.
    pub(super) scenarios: Scenarios,
}

/// The loads to measure, by kind.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Scenarios {
    /// Random prompts of set lengths.
    pub fixed_seq_len: Option<Vec<FixedScenario>>,
    /// Replayed coding sessions.
    pub agentic_coding: Option<Vec<AgenticScenario>>,
    /// From edition 2026-11, on single-node entries: prompts for videos.
    pub video_generation: Option<Vec<VideoScenario>>,
}

/// Prompts for videos.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct VideoScenario {
    /// The file name of the benchmark's specification, ending in `.yaml` or `.yml`.
    pub spec: Name,
    /// The set of prompts in it.
    pub set: Name,
    /// The deployments to try.
    pub search_space: NonEmpty<VideoArmFields>,
}

/// A video server, and the concurrencies to run it at.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "VideoArm", deny_unknown_fields)]
pub(super) struct VideoArmFields {
    /// The server's GPUs.
    pub gpus: Size,
    /// The concurrencies.
    pub conc_list: NonEmpty<Count>,
    /// The recipe, named for its parallelism: `video/agg-tp1.yaml`, `video/agg-ulysses.yaml`.
    #[expect(dead_code, reason = "read from its node, to keep its place")]
    pub srt_recipe: Name,
}

/// Random prompts of set lengths.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct FixedScenario {
    /// Input tokens of each request.
    pub isl: Count,
    /// Output tokens of each request.
    pub osl: Count,
    /// Fail a run without valid power telemetry. Only at 8192/1024, from edition 2026-09; in 2026-11, multi-node only.
    #[serde(default)]
    pub require_power: bool,
    /// The deployments to try.
    pub search_space: NonEmpty<ArmFields>,
}

/// Replayed coding sessions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct AgenticScenario {
    /// The share of host memory for offloaded KV cache. Needed if an arm has `kv-offloading: dram`, until edition 2026-09.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub dram_utilization: Option<f64>,
    /// The deployments to try.
    pub search_space: NonEmpty<ArmFields>,
}

/// A deployment, and the concurrencies to run it at.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Arm", deny_unknown_fields)]
pub(super) struct ArmFields {
    /// Single-node: tensor parallelism.
    pub tp: Option<Size>,
    /// Single-node: pipeline parallelism. The default is 1.
    pub pp: Option<Size>,
    /// Single-node: decode context parallelism, which divides `tp`. The default is 1.
    pub dcp_size: Option<Size>,
    /// Single-node: prefill context parallelism. The default is 1.
    pub pcp_size: Option<Size>,
    /// Single-node: expert parallelism. The default is 1.
    pub ep: Option<Size>,
    /// Single-node: whether attention is data-parallel. The default is false.
    pub dp_attn: Option<bool>,
    /// Multi-node: the prefill workers.
    pub prefill: Option<WorkerFields>,
    /// Multi-node: the decode workers.
    pub decode: Option<WorkerFields>,
    /// Aggregated multi-node, from edition 2026-09: the workers.
    pub worker: Option<WorkerFields>,
    /// Aggregated multi-node, in edition 2026-09 only: the nodes to allocate.
    pub num_nodes: Option<Size>,
    /// The concurrencies. Give this, or `conc-start` and `conc-end`.
    pub conc_list: Option<NonEmpty<Count>>,
    /// The first concurrency of a range that doubles.
    pub conc_start: Option<Count>,
    /// The last concurrency of the range, which is always run.
    pub conc_end: Option<Count>,
    /// The kind of speculative decoding.
    #[serde(default)]
    pub spec_decoding: SpecDecoding,
    /// This arm's router, unless the entry has one.
    pub router: Option<Router>,
    /// Multi-node: this arm's KV transfer library, unless the entry has one.
    pub kv_p2p_transfer: Option<Name>,
    /// Agentic: where the KV cache overflows to. Optional only on multi-node arms.
    #[expect(dead_code, reason = "a valid arm offloads exactly when it has a backend")]
    pub kv_offloading: Option<KvOffloading>,
    /// Agentic: what does the offloading. Present exactly with `kv-offloading: dram`.
    pub kv_offload_backend: Option<KvOffloadBackend>,
    /// From edition 2026-11: the recipe in `srt-recipe-dir`, as `FILE` or `FILE:SELECTOR`.
    #[expect(dead_code, reason = "read from its node, to keep its place")]
    pub srt_recipe: Option<Name>,
    /// Multi-node, from edition 2026-11: another recipe for eval jobs.
    #[expect(dead_code, reason = "read from its node, to keep its place")]
    pub eval_srt_recipe: Option<Name>,
    /// Single-node, from edition 2026-11: the server's GPUs.
    pub gpus_per_worker: Option<Size>,
    /// Multi-node, from edition 2026-11: record GPU power.
    pub power: Option<bool>,
    /// From edition 2026-11: record CPU power. A multi-node arm also needs `power`; a single-node one is fixed-length.
    pub cpu_power: Option<bool>,
    /// Agentic, from edition 2026-11: fail a run without valid power telemetry.
    pub require_power: Option<bool>,
}

/// Where the KV cache overflows to.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum KvOffloading {
    None,
    Dram,
}

/// A group of equal servers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Worker")]
pub(super) struct WorkerFields {
    /// How many servers. In `prefill` and `decode` it is required and may be 0; in `worker` the default is 1.
    #[schemars(range(max = 1_000_000))]
    pub num_worker: Option<u32>,
    /// Tensor parallelism.
    pub tp: Size,
    /// Expert parallelism.
    pub ep: Size,
    /// Whether attention is data-parallel.
    pub dp_attn: bool,
    /// Pipeline parallelism. The default is 1.
    pub pp: Option<Size>,
    /// Decode context parallelism, which divides `tp`. The default is 1.
    pub dcp_size: Option<Size>,
    /// Prefill context parallelism. The default is 1.
    pub pcp_size: Option<Size>,
    /// From edition 2026-11: the GPUs of each server.
    pub gpus_per_worker: Option<Size>,
    /// On `prefill`, from edition 2026-11: how many servers share one copy of the weights. The default is 1.
    pub dwdp_size: Option<Size>,
    /// The kind of GPU. Set it on both `prefill` and `decode`, or on neither.
    #[serde(default, skip_serializing_if = "Written::is_absent")]
    #[schemars(with = "Option<Name>")]
    pub hardware: Written<String>,
    /// Variables for the job, each as `KEY=VALUE`.
    #[serde(default, skip_serializing_if = "Written::is_absent")]
    #[schemars(with = "Option<Vec<String>>")]
    pub additional_settings: Written<Vec<String>>,
}
