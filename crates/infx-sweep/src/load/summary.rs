//! `summary.json`: a sweep's answer, and all that it takes to resume it.

use std::num::NonZeroU32;

use infx_bench::sweep::{Limit, Point, Target, Trial};
use infx_results::GpuHourPrice;
use serde::{Deserialize, Serialize, Serializer};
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
    #[serde(serialize_with = "as_text")]
    pub(super) targets: Vec<Target>,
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

    /// The answer in sentences: the best point, what it gives, and what qualifies that.
    pub fn answer(&self) -> Vec<String> {
        let targets = Vec::from_iter(self.targets.iter().map(Target::to_string)).join(", ");
        let so_far = if self.limit == Limit::Unfinished { " so far" } else { "" };
        let mut sentences = vec![match (self.best.as_ref().map(|best| best.point.conc), targets.is_empty()) {
            (None, true) => "No point succeeded.".to_owned(),
            (None, false) => format!("No concurrency{so_far} meets {targets}."),
            (Some(conc), true) => format!("The most output{so_far} is at concurrency {conc}."),
            (Some(conc), false) => format!("The highest concurrency{so_far} that meets {targets} is {conc}."),
        }];
        if let Some(best) = &self.best {
            sentences.push(best.gives());
            if self.state.runs.iter().any(|run| run.trial.conc == best.point.conc && run.trial.error.is_some()) {
                sentences.push("Some of its requests failed, and are in no latency.".to_owned());
            }
        }
        let points = || self.points.iter().map(|priced| &priced.point);
        let failure =
            |point: &Point| Some(format!("Concurrency {} failed: it {}.", point.conc, point.failure.as_ref()?));
        sentences.extend(points().filter_map(failure));
        for target in &self.targets {
            if points().any(|point| point.failure.is_none() && !point.latencies.contains_key(&target.key())) {
                sentences.push(format!("No request had the latency of {target}, so that target is missed."));
            }
        }
        let ending = match self.limit {
            Limit::Unfinished => Some("The sweep did not finish."),
            Limit::Throughput => Some("Throughput has stopped growing."),
            Limit::Client => {
                Some("The client was the limit, and the server may take more. Give the client idle cores.")
            }
            Limit::Ceiling => Some("The search reached its ceiling, and the server may take more."),
            _ => None,
        };
        sentences.extend(ending.map(str::to_owned));
        sentences
    }
}

fn as_text<S: Serializer>(targets: &[Target], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(targets.iter().map(Target::to_string))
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

    fn gives(&self) -> String {
        let per_gpu = self.output_throughput_per_gpu.map(|tokens| format!(", {tokens:.1} per GPU"));
        let cost = self.cost_per_million_output_tokens.map(|cost| format!(", at a cost of {cost:.3} for a million"));
        let details = String::from_iter(per_gpu.into_iter().chain(cost));
        format!("It gives {:.1} output tokens a second{details}.", self.point.output_throughput)
    }
}
