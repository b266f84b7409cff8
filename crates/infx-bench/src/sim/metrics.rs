//! The page at `/metrics`, under vLLM's names, so that whatever reads a real server's reads this one.

use std::time::Duration;

use super::prefix_cache::PrefixCache;

/// What the server is doing now.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub(super) running: usize,
    pub(super) waiting: usize,
    pub(super) usage: Option<f64>,
}

/// What the server has done since it started.
#[derive(Default)]
pub(super) struct Counters {
    pub(super) prompt_tokens: usize,
    first_tokens: usize,
    time_to_first_tokens: Duration,
    decode_steps: usize,
    decoded_tokens: usize,
}

impl Counters {
    /// `waited` is measured, not scheduled: it is the truth that a client's TTFT can be held against.
    pub(super) fn count_first_token(&mut self, waited: Duration) {
        self.first_tokens += 1;
        self.time_to_first_tokens += waited;
    }

    pub(super) fn count_decode_step(&mut self, tokens: usize) {
        self.decode_steps += 1;
        self.decoded_tokens += tokens;
    }

    pub(super) fn page(&self, load: Load, cache: Option<&PrefixCache>, speculates: bool) -> String {
        let mut families = vec![
            gauge("vllm:num_requests_running", load.running as f64),
            gauge("vllm:num_requests_waiting", load.waiting as f64),
            counter("vllm:prompt_tokens_total", self.prompt_tokens),
            counter("vllm:generation_tokens_total", self.first_tokens + self.decoded_tokens),
            histogram("vllm:time_to_first_token_seconds", self.time_to_first_tokens.as_secs_f64(), self.first_tokens),
        ];
        if speculates {
            families.extend([
                counter("vllm:spec_decode_num_drafts_total", self.decode_steps),
                counter("vllm:spec_decode_num_accepted_tokens_total", self.decoded_tokens - self.decode_steps),
            ]);
        }
        families.extend(load.usage.map(|usage| gauge("vllm:kv_cache_usage_perc", usage)));
        if let Some(cache) = cache {
            families.extend([
                counter("vllm:prefix_cache_queries_total", cache.queried_tokens),
                counter("vllm:prefix_cache_hits_total", cache.hit_tokens),
                counter("infx:prefix_cache_evicted_tokens_total", cache.evicted_tokens),
            ]);
        }
        families.concat()
    }
}

fn gauge(name: &str, value: f64) -> String {
    format!("# TYPE {name} gauge\n{name}{{engine=\"0\"}} {value}\n")
}

fn counter(name: &str, value: usize) -> String {
    format!("# TYPE {name} counter\n{name}{{engine=\"0\"}} {value}\n")
}

/// With only the bucket that the format requires.
fn histogram(name: &str, sum: f64, count: usize) -> String {
    format!(
        "# TYPE {name} histogram\n{name}_bucket{{engine=\"0\",le=\"+Inf\"}} {count}\n\
         {name}_sum{{engine=\"0\"}} {sum}\n{name}_count{{engine=\"0\"}} {count}\n"
    )
}
