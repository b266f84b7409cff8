//! A prefill/decode recipe, as SGLang's nightly writes it.

use std::num::{NonZeroU16, NonZeroU32};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::profile::values::{Name, Template};

/// A recipe has no placeholders: its `Template`s are only scalars of any type, taken as they are.
pub(super) type Variables = IndexMap<Name, Template>;

/// A key that we do not know is refused: running without it would measure something else.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Recipe {
    #[expect(dead_code, reason = "a label for people")]
    name: Option<String>,
    #[expect(dead_code, reason = "applied before the recipe is read")]
    extends: Option<serde_json::Value>,
    pub resources: Option<Resources>,
    pub backend: Backend,
    pub runtime: Runtime,
    pub model: Option<Model>,
    pub mtp: Option<Mtp>,
    pub bench: Bench,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resources {
    pub prefill_workers: Option<NonZeroU16>,
    pub decode_workers: Option<NonZeroU16>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Backend {
    pub sglang_config: Roles,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Roles {
    pub prefill: Parallelism,
    pub decode: Parallelism,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Parallelism {
    pub tensor_parallel_size: NonZeroU16,
    pub expert_parallel_size: Option<NonZeroU16>,
    pub data_parallel_size: Option<NonZeroU16>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Runtime {
    #[expect(dead_code, reason = "read by the image rule")]
    image: Option<String>,
    #[expect(dead_code, reason = "read by the image rule")]
    pin_image: Option<bool>,
    #[expect(dead_code, reason = "read by the image rule")]
    pin_reason: Option<Template>,
    pub attention_backend: Option<String>,
    pub prefill_attention_backend: Option<String>,
    pub decode_attention_backend: Option<String>,
    pub ib_devices: String,
    pub prefill_port: NonZeroU16,
    pub decode_port: NonZeroU16,
    pub prefill_bootstrap_port: NonZeroU16,
    pub decode_bootstrap_port: NonZeroU16,
    pub lb_port: NonZeroU16,
    #[schemars(range(min = 0, max = 1))]
    pub mem_fraction_static: f64,
    pub page_size: NonZeroU32,
    pub max_running_requests: NonZeroU32,
    /// -1 turns chunking off.
    pub chunked_prefill_size: i64,
    pub swa_full_tokens_ratio: Option<f64>,
    pub max_total_tokens: Option<u64>,
    pub kv_transfer_backend: Option<String>,
    /// Another name for `kv_transfer_backend`.
    pub transfer_backend: Option<String>,
    /// Keeps Mooncake off its transport within a node.
    pub mc_disable_hip: Option<Template>,
    pub disable_radix_cache: Option<bool>,
    pub moe_a2a_backend: Option<String>,
    pub dist_socket_ifname: Option<String>,
    pub rocm700a: Option<Template>,
    pub wide_ep: Option<WideEp>,
}

impl Runtime {
    pub(super) fn transfer(&self) -> &str {
        self.kv_transfer_backend.as_deref().or(self.transfer_backend.as_deref()).unwrap_or("mori")
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WideEp {
    pub kv_cache_dtype: Option<String>,
    pub prefill_mem_fraction_static: Option<f64>,
    pub decode_mem_fraction_static: Option<f64>,
    pub prefill_max_running_requests: Option<NonZeroU32>,
    pub decode_max_running_requests: Option<NonZeroU32>,
    pub prefill_chunked_prefill_size: Option<i64>,
    pub common_extra_flags: Option<String>,
    pub prefill_extra_flags: Option<String>,
    pub decode_extra_flags: Option<String>,
    pub prefill_extra_env: Option<Variables>,
    pub decode_extra_env: Option<Variables>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Model {
    pub env: Option<Variables>,
    pub server_args: Option<Vec<Template>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Mtp {
    #[serde(default)]
    pub enabled: bool,
    pub algorithm: Option<String>,
    pub num_steps: Option<NonZeroU32>,
    pub eagle_topk: Option<NonZeroU32>,
    pub num_draft_tokens: Option<NonZeroU32>,
    pub draft_model_path: Option<String>,
    /// The same, as a hub id.
    pub draft_model: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Bench {
    #[schemars(length(min = 1))]
    pub concurrencies: Vec<NonZeroU32>,
    pub num_prompts_factor: NonZeroU32,
    #[schemars(range(min = 0, max = 1))]
    pub random_range_ratio: f64,
    pub accuracy: Option<Accuracy>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Accuracy {
    #[serde(default)]
    pub enabled: bool,
    pub method: Option<Method>,
    pub max_new_tokens: Option<NonZeroU32>,
    pub num_shots: Option<u32>,
    pub num_questions: Option<NonZeroU32>,
    #[schemars(range(min = 0, max = 1))]
    pub threshold: Option<f64>,
}

/// Which of SGLang's harnesses asks GSM8K's questions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Method {
    #[default]
    FewShot,
    RunEval,
}
