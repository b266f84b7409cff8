//! `summary.json`: a sweep's answer, and all that it takes to resume it.

use std::num::NonZeroU32;

use infx_bench::sweep::{Limit, Point, Trial};
use infx_results::GpuHourPrice;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) const SUMMARY: &str = "summary.json";
/// Keys may be added within a version.
pub(super) const VERSION: u32 = 1;

/// A sweep's answer. It serializes as `summary.json`.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub(super) version: u32,
    pub(super) model: String,
    /// Whether the simulator answered any run.
    pub simulated: bool,
    pub(super) targets: Vec<String>,
    /// The price behind the costs.
    pub gpu_hour_price: Option<f64>,
    /// Why the search went no higher.
    pub limit: Limit,
    /// The highest concurrency that meets the targets or, with none, the most output.
    pub best: Option<PricedPoint>,
    /// In order of concurrency.
    pub points: Vec<PricedPoint>,
    #[serde(flatten)]
    pub(super) state: State,
}

impl Summary {
    /// How many GPUs serve the model, if that is known.
    pub fn gpus(&self) -> Option<NonZeroU32> {
        self.state.gpus
    }
}

/// The part that resuming reads.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct State {
    pub gpus: Option<NonZeroU32>,
    pub settings: Map<String, Value>,
    pub runs_begun: u32,
    pub runs: Vec<NumberedTrial>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct NumberedTrial {
    pub number: u32,
    #[serde(flatten)]
    pub trial: Trial,
}

/// A point, with the figures that need a number of GPUs or a price.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct PricedPoint {
    /// What was measured.
    #[serde(flatten)]
    pub point: Point,
    /// Generated tokens per second and GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_throughput_per_gpu: Option<f64>,
    /// The cost of a million generated tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_per_million_output_tokens: Option<f64>,
    /// The cost of a million prompt and generated tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_per_million_tokens: Option<f64>,
}

impl PricedPoint {
    /// A point that failed has no cost.
    pub(super) fn new(point: Point, gpus: Option<NonZeroU32>, price: Option<&GpuHourPrice>) -> Self {
        let per_gpu = |throughput: f64| gpus.map(|gpus| throughput / f64::from(gpus.get()));
        let price = price.filter(|_| point.failure.is_none());
        let cost = |throughput: f64| price?.per_million_tokens(per_gpu(throughput)?);
        Self {
            output_throughput_per_gpu: per_gpu(point.output_throughput),
            cost_per_million_output_tokens: cost(point.output_throughput),
            cost_per_million_tokens: cost(point.total_token_throughput),
            point,
        }
    }
}
