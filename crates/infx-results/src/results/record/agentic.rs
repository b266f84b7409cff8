//! The figures of an agentic result.

use super::account::{Count, count};
use crate::agentic::{RequestAccounting, RequestMetrics, ServerMetrics};
use crate::evidence::{Counts, Reason, USUAL_LENGTHS};
use crate::input::scalar::Loose;
use crate::measurement::CacheHits;
use crate::metric::{Latency, Metric};

pub(super) const THROUGHPUT: &str = "request_metrics.throughput.per_gpu.total_tput_tps";

keys! {
    /// Figures per GPU and in seconds.
    Agentic {
        request_metrics: Option<Box<RequestMetrics>>,
        server_metrics: Option<Box<ServerMetrics>>,
        request_accounting: Option<RequestAccounting>,
        num_requests_successful: Loose<Count>,
    }
}

impl Agentic {
    pub(super) fn is_present(&self) -> bool {
        self.request_metrics.is_some()
    }

    pub(super) fn value(&self, metric: Metric) -> Option<f64> {
        let RequestMetrics { latency, throughput, .. } = self.request_metrics.as_deref()?;
        let Some((which, percentile)) = metric.latency() else { return throughput.per_gpu.total_tput_tps };
        let spreads: &[_] = match which {
            Latency::Ttft => &[&latency.ttft],
            Latency::Tpot => &[&latency.tpot, &latency.itl],
            Latency::E2el => &[&latency.e2el],
        };
        spreads.iter().find_map(|spread| match percentile {
            50 => spread.p50,
            90 => spread.p90,
            95 => spread.p95,
            _ => spread.p99,
        })
    }

    pub(super) fn output_throughput(&self) -> Option<f64> {
        self.request_metrics.as_ref()?.throughput.per_gpu.output_tput_tps
    }

    pub(super) fn cache_hits(&self) -> CacheHits {
        let cache = self.server_metrics.as_ref().map(|server| &server.cache);
        CacheHits {
            gpu: cache.and_then(|cache| cache.gpu_cache_hit_rate),
            external: cache.and_then(|cache| cache.external_cache_hit_rate),
            overall: cache.and_then(|cache| cache.overall_cache_hit_rate),
            theoretical: self.request_metrics.as_ref().and_then(|metrics| metrics.cache.theoretical_cache_hit_rate),
        }
    }

    /// A replay has no length in its label, so its replies are held to those of its traces.
    pub(super) fn short_replies(&self) -> Option<Reason> {
        let lengths = &self.request_metrics.as_ref()?.tokens;
        let (mean, expected) = (lengths.output_actual.mean?, lengths.output_expected.mean?);
        let label = expected.round() as u32;
        (mean < expected * *USUAL_LENGTHS.start()).then_some(Reason::OtherOutputLength { mean, label })
    }

    /// Fills in what `benchmark_outcome` left unsaid. InferenceX's own aggregation writes none.
    pub(super) fn count_requests(&self, counts: &mut Counts) {
        let accounting = self.request_accounting.as_ref();
        let succeeded = count(self.num_requests_successful).or(accounting.map(|rows| rows.records_profiled));
        if succeeded == Some(0) || counts.completed.is_none() {
            counts.completed = succeeded;
        }
        // A warm-up that failed is among both the errors and the warm-ups, and is no failure of the run.
        let failed = accounting.map(|rows| {
            rows.records_dropped_total.max(rows.records_error_dropped).saturating_sub(rows.records_warmup_dropped)
        });
        counts.requested = counts.requested.or(succeeded.zip(failed).map(|(good, bad)| good.saturating_add(bad)));
    }
}
