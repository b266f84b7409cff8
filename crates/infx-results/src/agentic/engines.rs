//! What each engine calls its cache hits, its cache usage and its token counts.

use std::collections::BTreeSet;

use super::capacity::Capacities;
use super::result::{Cache, KvCache, KvOffload, PromptBySource, ServerMetrics, ServerTokens, Source};
use super::scrape::{Scrape, Selection, Series};

/// A gauge above this is a percentage, not a fraction.
const LARGEST_FRACTION: f64 = 1.5;
const VLLM_USAGE: [&str; 2] = ["vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc"];
/// Each engine, with the prefixes of its metrics. The first that fits is taken.
const ENGINES: [(Engine, &str, &[&str]); 3] = [
    (Engine::Atom, "atom", &["atom:", "atom_"]),
    (Engine::Sglang, "sglang", &["sglang:"]),
    (Engine::Vllm, "vllm", &["vllm:"]),
];

#[derive(Clone, Copy)]
enum Engine {
    Atom,
    Sglang,
    Vllm,
}

/// How to read a deployment's metrics.
#[derive(Clone, Copy)]
pub(super) struct Adapter {
    engine: Engine,
    engine_name: &'static str,
    behind_dynamo: bool,
}

impl Adapter {
    /// The metrics say which engine served. Where they have none of an engine's, the framework's name does.
    pub(super) fn choose(scrape: &Scrape, framework: &str) -> Option<Self> {
        let framework = framework.to_lowercase();
        let behind_dynamo = framework.starts_with("dynamo") || scrape.has_prefix("dynamo_");
        let seen = ENGINES.into_iter().find(|(.., prefixes)| prefixes.iter().any(|prefix| scrape.has_prefix(prefix)));
        let named = ENGINES.into_iter().find(|(_, name, _)| framework.trim_start_matches("dynamo-") == *name);
        let assumed =
            if behind_dynamo { named.or(ENGINES.last().copied()) } else { named.filter(|_| scrape.is_empty()) };
        seen.or(assumed).map(|(engine, engine_name, _)| Self { engine, engine_name, behind_dynamo })
    }

    pub(super) fn name(self) -> String {
        [if self.behind_dynamo { "dynamo-" } else { "" }, self.engine_name].concat()
    }

    pub(super) fn read(self, scrape: &Scrape, logged: Capacities) -> ServerMetrics {
        let mut metrics = match self.engine {
            Engine::Atom => atom(scrape),
            Engine::Sglang => sglang(scrape, logged.sglang),
            Engine::Vllm => vllm(scrape, logged.vllm),
        };
        if self.behind_dynamo {
            add_dynamo(scrape, &mut metrics);
        }
        metrics.cache.cpu_cache_hit_rate = metrics.cache.external_cache_hit_rate;
        metrics
    }
}

fn vllm(scrape: &Scrape, capacity: Option<f64>) -> ServerMetrics {
    let total = |name: &str| scrape.get(&format!("vllm:{name}")).total();
    let mut cache = Cache::of_counts(
        [total("prefix_cache_hits"), total("prefix_cache_queries")],
        [total("external_prefix_cache_hits"), total("external_prefix_cache_queries")],
    );
    let raw = scrape.get("vllm:prompt_tokens_by_source").total_by("source");
    let [local, external, computed] =
        ["local_cache_hit", "external_kv_transfer", "local_compute"].map(|source| raw.get(source).copied());
    if !raw.is_empty() {
        let share = |tokens| ratio(tokens, Some(raw.values().sum()));
        cache.gpu_cache_hit_rate = share(local).or(cache.gpu_cache_hit_rate);
        cache.external_cache_hit_rate = share(external).or(cache.external_cache_hit_rate);
        cache.overall_cache_hit_rate = share(Some(local.unwrap_or_default() + external.unwrap_or_default()));
    }
    let [bytes_gpu_to_cpu, bytes_cpu_to_gpu, time_gpu_to_cpu, time_cpu_to_gpu] =
        ["bytes_gpu_to_cpu", "bytes_cpu_to_gpu", "time_gpu_to_cpu", "time_cpu_to_gpu"]
            .map(|name| total(&format!("kv_offload_{name}")));
    ServerMetrics {
        cache,
        kv_cache: KvCache {
            gpu_usage_pct: fraction(scrape.any_of(VLLM_USAGE).peak()),
            gpu_total_tokens: capacity,
            cpu_usage_pct: fraction(scrape.get("vllm:cpu_kv_cache_usage_perc").peak()),
            ..KvCache::default()
        },
        kv_offload: KvOffload {
            bytes_gpu_to_cpu,
            bytes_cpu_to_gpu,
            time_gpu_to_cpu,
            time_cpu_to_gpu,
            bandwidth_gpu_to_cpu_bytes_per_second: ratio(bytes_gpu_to_cpu, time_gpu_to_cpu),
            bandwidth_cpu_to_gpu_bytes_per_second: ratio(bytes_cpu_to_gpu, time_cpu_to_gpu),
        },
        tokens: ServerTokens {
            prompt_by_source: PromptBySource {
                gpu_cache_hit: local,
                cpu_or_external_cache_hit: external,
                computed,
                raw,
            },
            ..ServerTokens::counted_by(total)
        },
        sources: vllm_sources(scrape),
        ..ServerMetrics::default()
    }
}

fn vllm_sources(scrape: &Scrape) -> Vec<Source> {
    let names = "prompt_tokens generation_tokens prefix_cache_hits prefix_cache_queries kv_cache_usage_perc prompt_tokens_by_source";
    let series = scrape.any_of(names.split(' ').map(|name| format!("vllm:{name}")));
    let source = |id: String| {
        let is_own = |series: &Series| source_id(series) == id;
        let total = |name: &str| scrape.get(&format!("vllm:{name}")).only(is_own).total();
        Source {
            role: id.split('|').next().unwrap_or_default().to_owned(),
            prompt_tokens: total("prompt_tokens"),
            generation_tokens: total("generation_tokens"),
            prefix_cache_hit_rate: ratio(total("prefix_cache_hits"), total("prefix_cache_queries")),
            gpu_kv_cache_usage_pct: fraction(scrape.any_of(VLLM_USAGE).only(is_own).peak()),
            id,
        }
    };
    series.0.into_iter().map(source_id).collect::<BTreeSet<_>>().into_iter().map(source).collect()
}

/// `ROLE|endpoint|worker_id=…|dp_rank=…|engine=…`, without the parts that a series lacks.
fn source_id(series: &Series) -> String {
    let component =
        ["dynamo_component", "component"].iter().find_map(|key| series.label(key).filter(|it| !it.is_empty()));
    let role = match component.as_deref() {
        Some("prefill") => "prefill",
        Some("decode" | "backend") => "decode",
        Some("router" | "frontend") => "router",
        _ => "combined",
    };
    let labels = ["worker_id", "dp_rank", "engine"].map(|key| Some(format!("{key}={}", series.label(key)?)));
    let endpoint = series.endpoint_url.clone().filter(|url| !url.is_empty());
    [Some(role.to_owned()), endpoint].into_iter().chain(labels).flatten().collect::<Vec<_>>().join("|")
}

fn sglang(scrape: &Scrape, capacity: Option<f64>) -> ServerMetrics {
    let get = |name: &str| scrape.get(&format!("sglang:{name}"));
    let tokens = ServerTokens::counted_by(|name| get(name).total());
    let raw = get("cached_tokens").total_by("cache_source");
    let [device, host] = ["device", "host"].map(|source| raw.get(source).copied());
    let cached = raw.values().copied().reduce(|sum, next| sum + next);
    let [used, room] = ["hicache_host_used_tokens", "hicache_host_total_tokens"].map(|name| get(name).peak());
    let is_computed = |series: &Series| series.label("mode").as_deref() == Some("prefill_compute");
    let computed = get("realtime_tokens").only(is_computed).total();
    ServerMetrics {
        cache: Cache {
            gpu_cache_hit_rate: ratio(device, tokens.prompt_total),
            external_cache_hit_rate: ratio(host, tokens.prompt_total),
            overall_cache_hit_rate: ratio(cached, tokens.prompt_total).or(fraction(get("cache_hit_rate").mean())),
            cached_tokens_by_source: raw.clone(),
            ..Cache::default()
        },
        kv_cache: KvCache {
            gpu_usage_pct: fraction(get("token_usage").peak()),
            gpu_total_tokens: capacity.or(get("max_total_num_tokens").sum_of_peaks().map(f64::round_ties_even)),
            cpu_usage_pct: ratio(used, room),
            cpu_used_tokens: used,
            cpu_total_tokens: room,
        },
        tokens: ServerTokens {
            prompt_by_source: PromptBySource { gpu_cache_hit: device, cpu_or_external_cache_hit: host, computed, raw },
            ..tokens
        },
        ..ServerMetrics::default()
    }
}

fn atom(scrape: &Scrape) -> ServerMetrics {
    let get = |name: &str| -> Selection<'_> {
        scrape.any_of([":", "_"].iter().flat_map(|mark| ["", "_total"].map(|end| format!("atom{mark}{name}{end}"))))
    };
    let asked = get("prefix_cache_full_tokens").total();
    ServerMetrics {
        cache: Cache::of_counts(
            [get("prefix_cache_cached_tokens").total(), asked],
            [get("lmcache_loaded_tokens").total(), asked],
        ),
        kv_cache: KvCache { gpu_usage_pct: fraction(get("kv_cache_usage_ratio").peak()), ..KvCache::default() },
        tokens: ServerTokens::counted_by(|name| get(name).total()),
        ..ServerMetrics::default()
    }
}

/// The frontend sees each request once, where prefill and decode workers both count it.
fn add_dynamo(scrape: &Scrape, ServerMetrics { cache, kv_cache, tokens, .. }: &mut ServerMetrics) {
    let get = |name: &str| scrape.get(&format!("dynamo_{name}"));
    cache.frontend_input_tokens = get("frontend_input_sequence_tokens").total();
    cache.frontend_cached_tokens = get("frontend_cached_tokens").total();
    cache.frontend_cache_hit_rate = ratio(cache.frontend_cached_tokens, cache.frontend_input_tokens);
    cache.router_kv_hit_rate = fraction(get("component_router_kv_hit_rate").mean());
    cache.router_shared_cache_hit_rate = fraction(get("component_router_shared_cache_hit_rate").mean());
    kv_cache.gpu_usage_pct = kv_cache.gpu_usage_pct.or(fraction(get("component_gpu_cache_usage_percent").peak()));
    tokens.prompt_total = cache.frontend_input_tokens.or(tokens.prompt_total);
    tokens.generation_total = get("frontend_output_tokens").total().or(tokens.generation_total);
}

impl Cache {
    /// From the hits and queries of the GPU's cache, and of an external one.
    fn of_counts([hits, queries]: [Option<f64>; 2], [external_hits, external_queries]: [Option<f64>; 2]) -> Self {
        Self {
            gpu_cache_hit_rate: ratio(hits, queries),
            external_cache_hit_rate: ratio(external_hits, external_queries),
            overall_cache_hit_rate: ratio(hits, queries),
            prefix_cache_hits: hits,
            prefix_cache_queries: queries,
            external_prefix_cache_hits: external_hits,
            external_prefix_cache_queries: external_queries,
            ..Self::default()
        }
    }
}

impl ServerTokens {
    /// Every engine has these two counters, after its own prefix.
    fn counted_by(total: impl Fn(&str) -> Option<f64>) -> Self {
        Self { prompt_total: total("prompt_tokens"), generation_total: total("generation_tokens"), ..Self::default() }
    }
}

fn ratio(part: Option<f64>, whole: Option<f64>) -> Option<f64> {
    Some(part? / whole.filter(|&whole| whole > 0.0)?)
}

fn fraction(gauge: Option<f64>) -> Option<f64> {
    gauge.map(|value| if value > LARGEST_FRACTION { value / 100.0 } else { value })
}
