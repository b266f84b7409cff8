//! The settings for recipes: a schema, and the tables of names that binding uses.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// The settings for recipes. A table that is set replaces its default whole.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct RecipeSettings {
    /// The path of a JSON Schema, in JSON or YAML, that every recipe that an arm runs must fit.
    #[schemars(length(min = 1))]
    pub schema: Option<String>,
    /// Each framework's engine. Any other framework takes the recipe's `engine`, and is multi-node only.
    pub frameworks: IndexMap<String, Framework>,
    /// The scripts that install a router or an offload backend, by file name.
    pub installers: IndexMap<String, Installer>,
    /// What a recipe may not set, because the master config does.
    pub reserved_keys: ReservedKeys,
}

/// What a framework runs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Framework {
    /// The engine, as a recipe names it.
    #[schemars(length(min = 1))]
    pub engine: String,
    /// Whether it has single-node jobs.
    #[serde(default)]
    pub single_node: bool,
}

/// What a script installs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Installer {
    /// The arm's field that must declare it, with a version.
    pub component: Component,
    /// The name in that field.
    #[schemars(length(min = 1))]
    pub name: String,
}

impl Installer {
    pub(crate) const VARIABLES: [&str; 2] = [Component::Router.variable(), Component::KvOffloadBackend.variable()];
}

/// A part of a deployment that has its own version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Component {
    /// The router.
    Router,
    /// What offloads the KV cache.
    KvOffloadBackend,
}

impl Component {
    pub(crate) fn field(self) -> &'static str {
        match self {
            Self::Router => "router",
            Self::KvOffloadBackend => "kv-offload-backend",
        }
    }

    /// The variable that tells an installer the version.
    pub(crate) const fn variable(self) -> &'static str {
        match self {
            Self::Router => "ROUTER_VERSION",
            Self::KvOffloadBackend => "KV_OFFLOAD_BACKEND_VERSION",
        }
    }
}

/// What a recipe may not set. A name with a dot is a key, and one without is a variable in `benchmark.env`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ReservedKeys {
    /// For every row. An override of a single-node recipe may still set `CONC`.
    pub all: Vec<String>,
    /// For fixed-length rows.
    pub fixed_length: Vec<String>,
    /// For agentic rows.
    pub agentic: Vec<String>,
    /// For agentic rows that are multi-node.
    pub multi_node_agentic: Vec<String>,
    /// For single-node rows.
    pub single_node: Vec<String>,
    /// For multi-node rows.
    pub multi_node: Vec<String>,
}

impl Default for RecipeSettings {
    fn default() -> Self {
        let frameworks = [
            ("sglang", "sglang", true),
            ("sglang-disagg", "sglang", false),
            ("dynamo-sglang", "sglang", false),
            ("vllm", "vllm", true),
            ("vllm-disagg", "vllm", false),
            ("dynamo-vllm", "vllm", false),
            ("llmd-vllm", "vllm", false),
            ("atom", "atom", true),
            ("atom-disagg", "atom", false),
            ("trt", "trtllm", true),
            ("dynamo-trt", "trtllm", false),
            ("tokenspeed", "tokenspeed", true),
            ("tilert", "tilert", false),
        ];
        let installers = [
            ("vllm-router.sh", Component::Router, "vllm-router"),
            ("glm5.3-tilert-rocm.sh", Component::Router, "tilert-pd-router"),
            ("vllm-mooncake.sh", Component::KvOffloadBackend, "mooncake"),
        ];
        Self {
            schema: None,
            frameworks: frameworks
                .map(|(name, engine, single_node)| {
                    (name.to_owned(), Framework { engine: engine.to_owned(), single_node })
                })
                .into(),
            installers: installers
                .map(|(script, component, name)| (script.to_owned(), Installer { component, name: name.to_owned() }))
                .into(),
            reserved_keys: ReservedKeys::default(),
        }
    }
}

impl Default for ReservedKeys {
    fn default() -> Self {
        let words = |text: &str| Vec::from_iter(text.split_whitespace().map(str::to_owned));
        let sizes = words("NUM_WORKERS GPUS_PER_WORKER TP PP_SIZE DCP_SIZE PCP_SIZE EP DP_ATTN");
        let of_roles = sizes.iter().flat_map(|size| [format!("PREFILL_{size}"), format!("DECODE_{size}")]);
        Self {
            all: words(
                "model.path model.container model.precision identity.model.repo identity.container.image
                benchmark.concurrencies telemetry.enabled telemetry.cpu_power_exporter telemetry.dcgm_exporter.port
                MODEL CONC CONC_LIST IMAGE MODEL_PREFIX FRAMEWORK PRECISION DISAGG DURATION MAX_MODEL_LEN
                KV_OFFLOAD_BACKEND KV_OFFLOAD_BACKEND_METADATA ROUTER_METADATA KV_P2P_TRANSFER POWER REQUIRE_POWER
                IS_AGENTIC SCENARIO_TYPE RUN_EVAL EVAL_ONLY SPEC_DECODING SPEC_ALGORITHM SPEC_DRAFT_MODEL",
            ),
            fixed_length: words("ISL OSL RANDOM_RANGE_RATIO USE_CHAT_TEMPLATE"),
            agentic: words("RESULT_DIR AGENTIC_OUTPUT_DIR HF_HUB_CACHE HUGGINGFACE_HUB_CACHE ENABLE_AGENTX_POWER"),
            multi_node_agentic: words("AIPERF_DATASET_MMAP_CACHE_DIR IS_MULTINODE"),
            single_node: words("telemetry.required TP EP_SIZE PP_SIZE DCP_SIZE PCP_SIZE DP_ATTENTION GPU_COUNT"),
            multi_node: words("KV_OFFLOADING PREFILL_DWDP_SIZE").into_iter().chain(of_roles).collect(),
        }
    }
}
