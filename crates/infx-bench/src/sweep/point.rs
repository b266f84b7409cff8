//! One run in a few figures, and all the runs at one concurrency.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Target;
use crate::replay;
use crate::report::{ErrorGroup, Report, Status, Warning};
use crate::stats::{Metric, Summary};

/// What a search needs to know of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// The requests in flight, or the lanes of a replay.
    pub conc: u32,
    /// Generated tokens per second.
    pub output_throughput: f64,
    /// Prompt and generated tokens per second.
    pub total_token_throughput: f64,
    /// In milliseconds, by a key such as `p99_ttft_ms`. A latency that no request had is absent.
    pub latencies: BTreeMap<String, f64>,
    /// Why its figures do not count, if they do not.
    pub failure: Option<String>,
    /// Whether the client, not the server, limited or distorted it.
    pub client_bound: bool,
    /// Whether the server was the simulator.
    pub simulated: bool,
    /// Its most frequent failure of a request.
    pub error: Option<ErrorGroup>,
    /// Reasons to doubt its figures.
    pub warnings: Vec<Warning>,
}

impl Trial {
    /// A run that succeeded, with no latencies yet.
    pub fn new(conc: u32, output_throughput: f64) -> Self {
        Self { conc, output_throughput, ..Self::default() }
    }

    /// A run of random prompts, whose benchmark had the search's [`percentiles`](super::Search::percentiles).
    pub fn of_run(conc: u32, Report { statistics, outcome, details, .. }: &Report) -> Self {
        let shortfall = || format!("completed only {} of {} requests", outcome.completed, outcome.requested);
        Self {
            conc,
            output_throughput: statistics.output_throughput,
            total_token_throughput: statistics.total_token_throughput,
            latencies: latencies(|metric| statistics.summary(metric).clone()),
            failure: (outcome.status == Status::Failed).then(|| details.stopped.clone().unwrap_or_else(shortfall)),
            client_bound: details.client.bottleneck,
            simulated: details.simulated,
            error: details.errors.first().cloned(),
            warnings: details.warnings.clone(),
        }
    }

    /// A replay with `lanes` lanes. As in AIPerf, its ITL is the mean gap of each request, and so equals its TPOT.
    pub fn of_replay(lanes: u32, report: &replay::Report<'_>, percentiles: &[f64]) -> Self {
        let (details, [input, output]) = (&report.details, report.throughputs());
        let unfinished = (details.unfinished > 0).then(|| {
            format!("{} request(s) did not end in the grace period, and took at least that long", details.unfinished)
        });
        Self {
            conc: lanes,
            output_throughput: output,
            total_token_throughput: input + output,
            latencies: latencies(|metric| report.latency(metric, percentiles)),
            failure: details.stopped.clone(),
            client_bound: details.client.bottleneck,
            simulated: details.simulated,
            error: details.errors.first().cloned(),
            warnings: [details.warnings.clone(), Warning::all([("unfinished", unfinished)])].concat(),
        }
    }
}

/// The summary of no request is all zeros, which would meet any target.
fn latencies(summarise: impl Fn(Metric) -> Summary) -> BTreeMap<String, f64> {
    let mut latencies = BTreeMap::new();
    for &metric in Metric::ALL {
        let Summary { mean, median, std, percentiles } = summarise(metric);
        if mean > 0.0 {
            let named = [("mean", mean), ("median", median), ("std", std)].map(|(name, ms)| (name.to_owned(), ms));
            let all = named.into_iter().chain(percentiles.into_iter().map(|(rank, ms)| (format!("p{rank}"), ms)));
            latencies.extend(all.map(|(statistic, ms)| (format!("{statistic}_{}_ms", metric.name()), ms)));
        }
    }
    latencies
}

/// The runs at one concurrency. Each figure is the median of theirs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// The requests in flight, or the lanes of a replay.
    pub conc: u32,
    /// How many runs there were.
    pub runs: usize,
    /// Whether no run failed, and every target is met.
    pub meets_targets: bool,
    /// Why a run failed, if one did.
    pub failure: Option<String>,
    /// Whether the client limited or distorted most of the runs.
    pub client_bound: bool,
    /// Generated tokens per second.
    pub output_throughput: f64,
    /// Prompt and generated tokens per second.
    pub total_token_throughput: f64,
    /// In milliseconds: those that every run has.
    #[serde(flatten)]
    pub latencies: BTreeMap<String, f64>,
}

impl Point {
    /// `runs` are at one concurrency. `None` if there are none.
    pub(super) fn of(runs: &[&Trial], targets: &[Target]) -> Option<Self> {
        let median = |values: Vec<f64>| Summary::of(values, &[]).median;
        let first = runs.first()?;
        let latency = |key: &String| {
            let values: Option<Vec<f64>> = runs.iter().map(|run| run.latencies.get(key).copied()).collect();
            Some((key.clone(), median(values?)))
        };
        let latencies: BTreeMap<_, _> = first.latencies.keys().filter_map(latency).collect();
        let failure = runs.iter().find_map(|run| run.failure.clone());
        Some(Self {
            conc: first.conc,
            runs: runs.len(),
            meets_targets: failure.is_none() && worst_share(&latencies, targets) <= 1.0,
            failure,
            client_bound: 2 * runs.iter().filter(|run| run.client_bound).count() > runs.len(),
            output_throughput: median(runs.iter().map(|run| run.output_throughput).collect()),
            total_token_throughput: median(runs.iter().map(|run| run.total_token_throughput).collect()),
            latencies,
        })
    }
}

/// The largest share of its limit that a latency takes: above 1, a target is missed. So is one that was not measured.
pub(super) fn worst_share(latencies: &BTreeMap<String, f64>, targets: &[Target]) -> f64 {
    let share = |target: &Target| {
        let measured = latencies.get(&target.key()).filter(|ms| !ms.is_nan());
        measured.map_or(f64::INFINITY, |ms| ms / target.limit_ms())
    };
    targets.iter().map(share).fold(0.0, f64::max)
}
