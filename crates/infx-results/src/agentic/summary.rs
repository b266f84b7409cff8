//! `profile_export_aiperf.json`: the driver's own account of the measured phase.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::input::scalar::IfValid;

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Summary {
    request_count: Option<Statistic>,
    error_request_count: Option<Statistic>,
    completed_request_count: Option<Statistic>,
    context_overflow_count: IfValid<Statistic>,
    theoretical_prefix_cache_hit: IfValid<Statistic>,
    metadata: IfValid<Metadata>,
    pub start_time: Option<IfValid<Instant>>,
    pub end_time: Option<IfValid<Instant>>,
    pub was_cancelled: IfValid<bool>,
    /// What `infx-bench` observed. It is copied into the result.
    pub infx: IfValid<Map<String, Value>>,
}

/// ISO 8601, or seconds since the epoch.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(crate) enum Instant {
    Text(String),
    Epoch(f64),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Statistic {
    unit: Option<String>,
    avg: Option<f64>,
    sum: Option<f64>,
    count: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Metadata {
    dataset: IfValid<Map<String, Value>>,
}

impl Summary {
    /// How many measured requests failed, and how many ended in all. `None` if the counts are missing or negative.
    pub(crate) fn failed_of_ended(&self) -> Option<(u64, u64)> {
        let [succeeded, failed, ended] =
            [&self.request_count, &self.error_request_count, &self.completed_request_count]
                .map(|count| count.as_ref().and_then(|count| count.avg));
        let (succeeded, failed) = (succeeded?, failed.unwrap_or_default());
        let ended = ended.unwrap_or(succeeded + failed);
        (succeeded.min(failed).min(ended) >= 0.0).then_some((failed as u64, ended as u64))
    }

    /// The requests that were too long for the server. They are neither successes nor errors.
    pub(crate) fn overflows(&self) -> u64 {
        let ours = self.infx.0.as_ref().and_then(|infx| infx.get("overflows")?.as_f64());
        ours.or(self.context_overflow_count.0.as_ref().and_then(|count| count.avg)).unwrap_or_default() as u64
    }

    /// The driver's description of a public corpus.
    pub(crate) fn dataset(&self) -> Option<&Map<String, Value>> {
        self.metadata.0.as_ref()?.dataset.0.as_ref()
    }

    pub(super) fn corpus_name(&self) -> Option<&str> {
        self.dataset()?.get("hf_dataset_name")?.as_str()
    }

    pub(super) fn ideal_hit_rate(&self) -> Option<f64> {
        match self.theoretical_prefix_cache_hit.0.as_ref()? {
            Statistic { sum: Some(hits), count: Some(blocks), .. } if *blocks > 0.0 => Some(hits / blocks),
            Statistic { unit: Some(unit), avg, .. } if unit.trim() == "%" => avg.map(|percent| percent / 100.0),
            Statistic { avg, .. } => *avg,
        }
    }
}
