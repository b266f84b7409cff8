//! The measured parts of an agentic result. `process` writes these types, and every other command reads them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, Serializer};

/// How the rows of a run were counted. A warm-up that failed is among both kinds of dropped row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct RequestAccounting {
    pub records_total: u64,
    pub records_profiled: u64,
    pub records_dropped_total: u64,
    pub records_warmup_dropped: u64,
    pub records_error_dropped: u64,
    pub error_categories: IndexMap<String, u64>,
}

/// What the client saw of the measured requests that succeeded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct RequestMetrics {
    pub qps: Qps,
    pub latency: Latencies,
    pub tokens: Lengths,
    #[serde(serialize_with = "Throughput::or_empty")]
    pub throughput: Throughput,
    pub cache: IdealCache,
}

/// Statistics of one quantity. With no values, it is written `{}`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Distribution {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none", alias = "median")]
    pub p50: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p75: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p90: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p95: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p99: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub std: Option<f64>,
}

/// Requests that ended in each whole second.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Qps {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub samples: Option<u64>,
    #[serde(flatten)]
    pub per_second: Distribution,
}

/// Latencies are in seconds, and interactivities in tokens per second.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Latencies {
    pub ttft: Distribution,
    pub e2el: Distribution,
    pub itl: Distribution,
    pub tpot: Distribution,
    pub intvty: Distribution,
    pub e2e_norm_intvty: Distribution,
    pub full_response_itl: Distribution,
    pub full_response_intvty: Distribution,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Lengths {
    pub input: Distribution,
    pub output_actual: Distribution,
    pub output_expected: Distribution,
}

/// Written `{}` if the requests span no time.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Throughput {
    pub input: Option<TokenRate>,
    pub output: Option<TokenRate>,
    pub total: Option<TokenRate>,
    pub duration_seconds: Option<f64>,
    pub per_gpu: PerGpu,
}

impl Throughput {
    fn or_empty<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.duration_seconds.is_some() { self.serialize(serializer) } else { serializer.collect_map([((), ()); 0]) }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct TokenRate {
    pub tokens_per_second: Option<f64>,
}

/// Tokens per second over all of the job's GPUs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct PerGpu {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_tput_tps: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tput_tps: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tput_tps: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct IdealCache {
    /// The hit rate of a cache that never evicts.
    pub theoretical_cache_hit_rate: Option<f64>,
}

/// What the servers reported, under the same names for every engine. What is not known is null.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct ServerMetrics {
    pub present: bool,
    pub adapter: String,
    pub metric_count: usize,
    pub cache: Cache,
    pub kv_cache: KvCache,
    pub kv_offload: KvOffload,
    pub tokens: ServerTokens,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Cache {
    pub gpu_cache_hit_rate: Option<f64>,
    /// Always equal to the external rate.
    pub cpu_cache_hit_rate: Option<f64>,
    pub external_cache_hit_rate: Option<f64>,
    pub overall_cache_hit_rate: Option<f64>,
    pub prefix_cache_hits: Option<f64>,
    pub prefix_cache_queries: Option<f64>,
    pub external_prefix_cache_hits: Option<f64>,
    pub external_prefix_cache_queries: Option<f64>,
    pub cached_tokens_by_source: BTreeMap<String, f64>,
    pub frontend_cache_hit_rate: Option<f64>,
    pub router_kv_hit_rate: Option<f64>,
    pub router_shared_cache_hit_rate: Option<f64>,
    pub frontend_cached_tokens: Option<f64>,
    pub frontend_input_tokens: Option<f64>,
}

/// The two `_pct` are fractions, despite their names.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct KvCache {
    pub gpu_usage_pct: Option<f64>,
    pub gpu_total_tokens: Option<f64>,
    pub cpu_usage_pct: Option<f64>,
    pub cpu_used_tokens: Option<f64>,
    pub cpu_total_tokens: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct KvOffload {
    pub bytes_gpu_to_cpu: Option<f64>,
    pub bytes_cpu_to_gpu: Option<f64>,
    pub time_gpu_to_cpu: Option<f64>,
    pub time_cpu_to_gpu: Option<f64>,
    pub bandwidth_gpu_to_cpu_bytes_per_second: Option<f64>,
    pub bandwidth_cpu_to_gpu_bytes_per_second: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct ServerTokens {
    pub prompt_total: Option<f64>,
    pub generation_total: Option<f64>,
    pub requests_completed: Option<u64>,
    pub prompt_by_source: PromptBySource,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct PromptBySource {
    pub gpu_cache_hit: Option<f64>,
    pub cpu_or_external_cache_hit: Option<f64>,
    pub computed: Option<f64>,
    pub raw: BTreeMap<String, f64>,
}

/// One vLLM engine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Source {
    pub id: String,
    pub role: String,
    pub prompt_tokens: Option<f64>,
    pub generation_tokens: Option<f64>,
    pub prefix_cache_hit_rate: Option<f64>,
    pub gpu_kv_cache_usage_pct: Option<f64>,
}
