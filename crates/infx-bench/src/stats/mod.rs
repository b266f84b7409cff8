//! Statistics over finished requests, by the formulas of InferenceX's client.
//!
//! ```
//! use std::time::Duration;
//! use infx_bench::stats::{Goodput, Statistics, Success};
//!
//! let ms = Duration::from_millis;
//! let mut request = Success::default();
//! (request.input_tokens, request.output_tokens) = (8, 3);
//! (request.ttft, request.e2el, request.gaps_micros) = (ms(100), ms(140), &[15_000, 25_000]);
//! let statistics = Statistics::new(&[request], Duration::from_secs(1), &[99.0], &Goodput::default());
//! assert_eq!(statistics.tpot.mean, 20.0);
//! assert_eq!(statistics.output_throughput, 3.0);
//! ```

mod summary;

use std::time::Duration;

pub use summary::Summary;

/// A request that succeeded.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Success<'a> {
    /// Tokens in the prompt.
    pub input_tokens: usize,
    /// Tokens generated.
    pub output_tokens: usize,
    /// The time to the first token.
    pub ttft: Duration,
    /// The time to the last token.
    pub e2el: Duration,
    /// The microseconds between events that held tokens.
    pub gaps_micros: &'a [u32],
}

impl Success<'_> {
    /// The milliseconds per output token after the first, if there is more than one.
    pub(crate) fn tpot_ms(&self) -> Option<f64> {
        let later_tokens = self.output_tokens.checked_sub(1).filter(|&count| count > 0)?;
        Some(milliseconds(self.e2el.saturating_sub(self.ttft)) / later_tokens as f64)
    }
}

/// Limits in milliseconds. A request within all of them counts towards goodput.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Goodput {
    /// On the time to the first token.
    pub ttft_ms: Option<f64>,
    /// On the time per output token.
    pub tpot_ms: Option<f64>,
    /// On the time to the last token.
    pub e2el_ms: Option<f64>,
}

impl Goodput {
    fn admits(&self, request: &Success<'_>) -> bool {
        let within = |limit: Option<f64>, value: f64| limit.is_none_or(|limit| value <= limit);
        within(self.ttft_ms, milliseconds(request.ttft))
            && within(self.tpot_ms, request.tpot_ms().unwrap_or(0.0))
            && within(self.e2el_ms, milliseconds(request.e2el))
    }
}

/// One of the latencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// Time to first token.
    Ttft,
    /// Time per output token, after the first.
    Tpot,
    /// Inter-token latency: the time between events.
    Itl,
    /// End-to-end latency.
    E2el,
}

impl Metric {
    /// All of them, in the order in which they are reported.
    pub const ALL: &[Self] = &[Self::Ttft, Self::Tpot, Self::Itl, Self::E2el];

    /// The name in flags and in result keys.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ttft => "ttft",
            Self::Tpot => "tpot",
            Self::Itl => "itl",
            Self::E2el => "e2el",
        }
    }
}

/// Totals, rates per second, and latencies in milliseconds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// Requests that succeeded.
    pub completed: usize,
    /// Their prompt tokens.
    pub total_input_tokens: usize,
    /// Their generated tokens.
    pub total_output_tokens: usize,
    /// Successes per second.
    pub request_throughput: f64,
    /// Successes within the [`Goodput`] limits per second, if there are limits.
    pub request_goodput: Option<f64>,
    /// Generated tokens per second.
    pub output_throughput: f64,
    /// Prompt and generated tokens per second.
    pub total_token_throughput: f64,
    /// Time to first token.
    pub ttft: Summary,
    /// Time per output token, over requests with more than one.
    pub tpot: Summary,
    /// Every gap between events of every request.
    pub itl: Summary,
    /// End-to-end latency.
    pub e2el: Summary,
}

impl Statistics {
    /// The statistics of a run that took `duration`. `percentiles` are from 0 to 100.
    pub fn new(successes: &[Success<'_>], duration: Duration, percentiles: &[f64], goodput: &Goodput) -> Self {
        let per_second = |count: usize| if duration.is_zero() { 0.0 } else { count as f64 / duration.as_secs_f64() };
        let summary = |value: fn(&Success<'_>) -> Option<f64>| {
            Summary::of(successes.iter().filter_map(value).collect(), percentiles)
        };
        let total_input_tokens = successes.iter().map(|request| request.input_tokens).sum();
        let total_output_tokens = successes.iter().map(|request| request.output_tokens).sum();
        let good = successes.iter().filter(|request| goodput.admits(request)).count();
        let gaps: Vec<_> = successes.iter().map(|request| request.gaps_micros).collect();
        Self {
            completed: successes.len(),
            total_input_tokens,
            total_output_tokens,
            request_throughput: per_second(successes.len()),
            request_goodput: (*goodput != Goodput::default()).then(|| per_second(good)),
            output_throughput: per_second(total_output_tokens),
            total_token_throughput: per_second(total_input_tokens + total_output_tokens),
            ttft: summary(|request| Some(milliseconds(request.ttft))),
            tpot: summary(|request| request.tpot_ms()),
            itl: Summary::of_micros(&gaps, percentiles),
            e2el: summary(|request| Some(milliseconds(request.e2el))),
        }
    }

    /// The summary of one latency.
    pub fn summary(&self, metric: Metric) -> &Summary {
        match metric {
            Metric::Ttft => &self.ttft,
            Metric::Tpot => &self.tpot,
            Metric::Itl => &self.itl,
            Metric::E2el => &self.e2el,
        }
    }
}

pub(crate) fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}
