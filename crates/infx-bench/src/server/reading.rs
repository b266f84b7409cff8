//! The few figures that matter in one scrape of vLLM, SGLang, llama.cpp or Dynamo's front end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::prometheus::{self, Sample};

/// Whose metric names a server uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Engine {
    /// vLLM, and the simulated server.
    #[serde(rename = "vllm")]
    Vllm,
    /// SGLang.
    #[serde(rename = "sglang")]
    Sglang,
    /// llama.cpp.
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
    /// Dynamo's front end, which knows nothing of its workers' caches or speculation.
    #[serde(rename = "dynamo")]
    Dynamo,
}

const PREFIXES: [(&str, Engine); 4] = [
    ("vllm", Engine::Vllm),
    ("sglang", Engine::Sglang),
    ("llamacpp", Engine::LlamaCpp),
    ("dynamo_frontend", Engine::Dynamo),
];

/// One scrape, summed over the server's replicas. A figure that the server does not give is `None`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// Whose names the figures had.
    pub engine: Engine,
    /// Requests being generated.
    pub running: Option<f64>,
    /// Requests waiting for their turn.
    pub queued: Option<f64>,
    /// Speculative verification steps since the server started.
    pub drafts: Option<f64>,
    /// Draft tokens accepted since the server started.
    pub accepted_tokens: Option<f64>,
    /// Tokens per verification step of late, from a server that gives this in place of counts.
    pub recent_acceptance_length: Option<f64>,
    /// Prompt tokens found in the prefix cache since the server started.
    cached_tokens: Option<f64>,
    /// Prompt tokens looked for there or, from llama.cpp, those that were not found.
    prompt_tokens: Option<f64>,
}

/// What a server's counters say of its prefix cache between two scrapes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CacheUse {
    HitRate(f64),
    /// llama.cpp counts only the prompt tokens that it had to compute.
    ComputedTokens(f64),
}

impl Reading {
    /// Reads the text of `/metrics`. `None` if it is not from an engine that we know.
    pub fn parse(text: &str) -> Option<Self> {
        let mut engine = None;
        let [mut running, mut queued, mut drafts, mut accepted, mut length] = <[Replicas<'_>; 5]>::default();
        let [mut cached, mut prompt, mut in_flight] = <[Replicas<'_>; 3]>::default();
        for sample in prometheus::samples(text).filter(|sample| sample.value.is_finite()) {
            let Some((found, name)) = split_engine(sample.name) else { continue };
            engine = Some(found);
            match name {
                "num_requests_running" | "num_running_reqs" | "requests_processing" => running.add(sample),
                "num_requests_waiting" | "num_queue_reqs" | "requests_deferred" | "queued_requests" => {
                    queued.add(sample)
                }
                "inflight_requests" => in_flight.add(sample),
                "spec_decode_num_drafts_total" => drafts.add(sample),
                "spec_decode_num_accepted_tokens_total" => accepted.add(sample),
                // The gauge is 0 while nothing is speculated.
                "spec_accept_length" if sample.value > 0.0 => length.add(sample),
                "prefix_cache_hits_total" | "gpu_prefix_cache_hits_total" | "cached_tokens_total" => cached.add(sample),
                "prefix_cache_queries_total" | "gpu_prefix_cache_queries_total" => prompt.add(sample),
                "prompt_tokens_total" if found != Engine::Vllm => prompt.add(sample),
                _ => {}
            }
        }
        Some(Self {
            engine: engine?,
            running: running.sum().or_else(|| Some((in_flight.sum()? - queued.sum().unwrap_or(0.0)).max(0.0))),
            queued: queued.sum(),
            drafts: drafts.sum(),
            accepted_tokens: accepted.sum(),
            recent_acceptance_length: length.sum().map(|sum| sum / length.0.len() as f64),
            cached_tokens: cached.sum(),
            prompt_tokens: prompt.sum(),
        })
    }

    pub(super) fn cache_use_since(&self, before: &Self) -> Option<CacheUse> {
        // A counter that has never grown may be missing.
        let growth = |counter: fn(&Self) -> Option<f64>| counter(self).unwrap_or(0.0) - counter(before).unwrap_or(0.0);
        let (cached, prompt) = (growth(|reading| reading.cached_tokens), growth(|reading| reading.prompt_tokens));
        (prompt > 0.0).then(|| match self.engine {
            Engine::LlamaCpp => CacheUse::ComputedTokens(prompt),
            Engine::Vllm | Engine::Sglang | Engine::Dynamo => CacheUse::HitRate(cached / prompt),
        })
    }
}

/// Some versions and proxies write `sglang_…` for `sglang:…`.
fn split_engine(name: &str) -> Option<(Engine, &str)> {
    PREFIXES.iter().find_map(|&(prefix, engine)| Some((engine, name.strip_prefix(prefix)?.strip_prefix([':', '_'])?)))
}

/// The labels whose series add up: the replicas of vLLM, SGLang and its router, and SGLang's cache tiers.
const REPLICA_LABELS: [&str; 4] = ["engine", "dp_rank", "worker_addr", "cache_source"];

/// A figure for each data-parallel replica. The tensor-parallel ranks of one all repeat the same.
#[derive(Default)]
struct Replicas<'a>(BTreeMap<[Option<&'a str>; REPLICA_LABELS.len()], f64>);

impl<'a> Replicas<'a> {
    fn add(&mut self, sample: Sample<'a>) {
        let figure = self.0.entry(REPLICA_LABELS.map(|name| sample.label(name))).or_default();
        *figure = figure.max(sample.value);
    }

    fn sum(&self) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.0.values().sum::<f64>()).filter(|sum| sum.is_finite())
    }
}
