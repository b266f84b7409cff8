//! `summary.json`: a sweep's answer, and all that it takes to resume it.

use std::num::NonZeroU32;

use infx_bench::sweep::{Limit, Point, Trial};
use infx_results::GpuHourPrice;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Keys may be added within a version.
pub(super) const VERSION: u32 = 1;

#[derive(Serialize)]
pub(super) struct Summary {
    pub version: u32,
    pub model: String,
    pub simulated: bool,
    pub targets: Vec<String>,
    pub gpu_hour_price: Option<f64>,
    pub limit: Limit,
    pub best: Option<PricedPoint>,
    pub points: Vec<PricedPoint>,
    #[serde(flatten)]
    pub state: State,
}

/// The part that resuming reads.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    pub gpus: Option<NonZeroU32>,
    pub settings: Map<String, Value>,
    pub runs_begun: u32,
    pub runs: Vec<NumberedTrial>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct NumberedTrial {
    pub number: u32,
    #[serde(flatten)]
    pub trial: Trial,
}

#[derive(Serialize)]
pub(super) struct PricedPoint {
    #[serde(flatten)]
    pub point: Point,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_throughput_per_gpu: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_per_million_output_tokens: Option<f64>,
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
