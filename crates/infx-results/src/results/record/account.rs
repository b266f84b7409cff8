//! A client's account of its run: its counts, `benchmark_outcome` and the `infx` object. Processing carries it over.

use serde::Deserialize;

use super::Malformed;
use crate::evidence::{Counts, Evidence, Reason, SEVERAL_TOKENS};
use crate::input::scalar::{Loose, Scalar};
use crate::server_log::LogFacts;

/// The newest version of the `infx` object that this release reads.
pub(crate) const EXTRAS_VERSION: u32 = 1;
/// AIPerf calls a replay with a greater share of overflows no valid submission.
const MOST_OVERFLOWS: f64 = 0.01;

keys! {
    /// How the run went.
    Account {
        num_prompts: Loose<Count>,
        completed: Loose<Count>,
        /// Only vLLM's client has it.
        failed: Loose<Count>,
        total_input_tokens: Total<Count>,
        total_output_tokens: Total<Count>,
        benchmark_outcome: Option<Outcome>,
        infx: Option<Extras>,
    }
}

impl Account {
    pub(super) fn evidence(&self) -> Result<Evidence, Malformed> {
        let (no_extras, no_outcome) = (Extras::default(), Outcome::default());
        let extras = self.infx.as_ref().unwrap_or(&no_extras);
        let outcome = self.benchmark_outcome.as_ref().unwrap_or(&no_outcome);
        if let Some(version) = extras.version.filter(|&version| version > EXTRAS_VERSION) {
            return Err(Malformed::Newer(version));
        }
        let has_failed = outcome.status.0.as_ref().is_some_and(|status| !status.eq_ignore_ascii_case("passed"));
        let server = extras.server.as_ref();
        let reports_speculation = server.is_some_and(|server| ["vllm", "sglang"].contains(&server.engine.as_str()));
        let counts = self.counts(outcome, &extras.counts);
        let overflowed = counts.requested.and_then(|others| extras.overflowed(others));
        Ok(Evidence {
            reported: extras.reasons().chain(overflowed).chain(has_failed.then_some(Reason::ReportedFailure)).collect(),
            counts,
            max_failure_rate: outcome.max_failure_rate.0,
            acceptance_length: server.and_then(|server| server.acceptance_length),
            no_sign_of_speculation: reports_speculation
                && extras.tokens.per_event.is_none_or(|mean| mean <= SEVERAL_TOKENS),
            mean_queued: server.and_then(|server| server.queued.as_ref()?.mean),
            most_running: server.and_then(|server| server.running.as_ref()?.max),
            log: extras.server_log,
            ..Evidence::default()
        })
    }

    /// Where a count is given twice, the less favourable one holds.
    fn counts(&self, outcome: &Outcome, carried: &Carried) -> Counts {
        let completed = [self.completed, outcome.completed, carried.completed].into_iter().filter_map(count).min();
        let failed = count(self.failed).max(count(outcome.failed)).filter(|&failed| failed > 0);
        let sent = completed.zip(failed).map(|(completed, failed)| completed.saturating_add(failed));
        let stated = [self.num_prompts, outcome.requested, carried.requested].into_iter().filter_map(count).max();
        let unfailed = stated.zip(failed).map(|(stated, failed)| stated.saturating_sub(failed));
        Counts {
            requested: stated.max(sent),
            completed: completed.or(unfailed),
            input_tokens: count(self.total_input_tokens.get()).or(count(carried.input_tokens)),
            output_tokens: count(self.total_output_tokens.get()).or(count(carried.output_tokens)),
        }
    }
}

/// A figure for a whole run. AIPerf writes each as an object, with the figure as its average.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged, bound = "T: Scalar", expecting = "expected a number")]
pub(super) enum Total<T> {
    Plain(Loose<T>),
    Average { avg: Loose<T> },
}

impl<T> Total<T> {
    pub(super) fn get(self) -> Loose<T> {
        let (Self::Plain(value) | Self::Average { avg: value }) = self;
        value
    }
}

impl<T> Default for Total<T> {
    fn default() -> Self {
        Self::Plain(Loose(None))
    }
}

/// A number of requests, tokens or samples.
#[derive(Clone, Copy, Debug)]
pub(super) struct Count(u64);

pub(super) fn count(value: Loose<Count>) -> Option<u64> {
    value.0.map(|count| count.0)
}

impl Scalar for Count {
    const EXPECTED: &'static str = "a count";

    fn from_text(text: &str) -> Option<Self> {
        f64::from_text(text).and_then(Self::from_number)
    }

    fn from_number(number: f64) -> Option<Self> {
        (number >= 0.0).then_some(Self(number.round() as u64))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Outcome {
    status: Loose<String>,
    requested: Loose<Count>,
    completed: Loose<Count>,
    failed: Loose<Count>,
    max_failure_rate: Loose<f64>,
}

/// The `infx` object: what `infx-bench` and `process` observed.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Extras {
    version: Option<u32>,
    simulated: bool,
    interrupted: bool,
    stopped: Option<String>,
    overflows: u64,
    client: Client,
    server: Option<Server>,
    tokens: Tokens,
    warnings: Vec<Warning>,
    counts: Carried,
    server_log: LogFacts,
}

impl Extras {
    fn reasons(&self) -> impl Iterator<Item = Reason> {
        let flags = [
            self.interrupted.then_some(Reason::Interrupted),
            self.stopped.clone().filter(|_| !self.interrupted).map(Reason::Stopped),
            self.client.bottleneck.then_some(Reason::ClientBound),
            self.simulated.then_some(Reason::Simulated),
        ];
        flags.into_iter().flatten().chain(self.warnings.iter().filter_map(Warning::reason))
    }

    /// `others` is how many requests succeeded or failed.
    fn overflowed(&self, others: u64) -> Option<Reason> {
        let share = self.overflows as f64 / self.overflows.saturating_add(others) as f64;
        (share > MOST_OVERFLOWS).then_some(Reason::Overflowed(self.overflows))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Warning {
    code: String,
}

impl Warning {
    /// The other warnings leave the numbers as they are, or repeat what the counts show.
    fn reason(&self) -> Option<Reason> {
        Some(match self.code.as_str() {
            "too-many-tokens" => Reason::TooManyTokens,
            "token-count-mismatch" => Reason::TokenCountMismatch,
            "buffered" => Reason::Buffered,
            "warm-prefix-cache" => Reason::WarmPrefixCache,
            "bundled-first-event" => Reason::BundledFirstEvent,
            "hung-requests" => Reason::HungRequests,
            "prompts-not-as-traced" => Reason::PromptsNotAsTraced,
            _ => return None,
        })
    }
}

/// `infx.counts`: the totals of the file that was processed.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Carried {
    requested: Loose<Count>,
    completed: Loose<Count>,
    input_tokens: Loose<Count>,
    output_tokens: Loose<Count>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Client {
    bottleneck: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Server {
    engine: String,
    running: Option<Gauge>,
    queued: Option<Gauge>,
    acceptance_length: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Gauge {
    mean: Option<f64>,
    max: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Tokens {
    per_event: Option<f64>,
}
