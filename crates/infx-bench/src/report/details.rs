//! The `infx` object of a result file.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::replies::Counted;
use super::{Latencies, PrefixCache, Row, Run, Version, Warning, bottleneck, warnings};
use crate::protocol::{Failure, FailureKind};
use crate::server::{Level, Observations};
use crate::stats::{Statistics, Success, Summary, milliseconds};
use crate::transport::{ConnectionMode, Effort, Stop, Tally};

const MAX_ERROR_GROUPS: usize = 100;

/// All that InferenceX's client does not report: the `infx` object of a result file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Details {
    /// The version of this format.
    pub version: Version,
    /// The release that wrote it.
    pub client_version: String,
    /// Whether the server was the simulator, so that the numbers measure no model.
    pub simulated: bool,
    /// Whether a signal ended the run.
    pub interrupted: bool,
    /// Why the run ended early, if it did.
    pub stopped: Option<String>,
    /// How requests got their connections.
    pub connections: Connections,
    /// The client's account of itself.
    pub client: ClientLoad,
    /// What the server said at `/metrics`, if it has that.
    pub server: Option<Observations>,
    /// How tokens came, and where counts disagree.
    pub tokens: Tokens,
    /// Latency from when each request was due, in a run with a finite rate.
    pub from_due: Option<FromDue>,
    /// How much of the prompts came from the server's cache, if it tells.
    pub prefix_cache: Option<PrefixCache>,
    /// Each request's tokens a second after its first token.
    pub interactivity: Option<Interactivity>,
    /// The failures, by message, most frequent first.
    pub errors: Vec<ErrorGroup>,
    /// Reasons to doubt the numbers.
    pub warnings: Vec<Warning>,
}

/// The reciprocal of TPOT, request by request, in tokens a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interactivity {
    /// The mean.
    pub mean: f64,
    /// The standard deviation of the population.
    pub std: f64,
}

/// How requests got their connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Connections {
    /// Reused, or one for each request.
    pub mode: ConnectionMode,
    /// How many were opened, not counting those that the warm-up left open.
    pub opened: usize,
    /// Requests sent again because the server had just closed their idle connection.
    pub resent: usize,
}

/// Where the times of tokens came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Timestamps {
    /// When the kernel received them.
    Kernel,
    /// When the client read them.
    Read,
}

/// The client's account of itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClientLoad {
    /// Whether the client, not the server, limited or distorted the run.
    pub bottleneck: bool,
    /// The evidence for that, a sentence each.
    pub reasons: Vec<String>,
    /// How many event loops ran.
    pub threads: usize,
    /// Their processor time, together.
    pub cpu_seconds: f64,
    /// The share of the run for which the busiest was on a processor.
    pub busiest_thread_share: f64,
    /// How long the most stalled one was away from its sockets, in spells of over 10 ms.
    pub stalled_seconds: f64,
    /// Where the times of tokens came from.
    pub timestamps: Timestamps,
    /// From the kernel receiving bytes to the client reading them. It is not in the latencies.
    pub read_lag_ms: Level,
    /// From a request being due, with room under the cap, to the client taking it up.
    pub send_lag_ms: Level,
}

/// How tokens came, and where counts disagree. All over the requests that succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Events that held tokens.
    pub events: usize,
    /// Tokens per event. Speculation raises it above 1.
    pub per_event: Option<f64>,
    /// Requests whose output the client had to count, since the server sent no usage.
    pub counted_by_client: usize,
    /// Requests with fewer tokens than they asked for.
    pub short_outputs: usize,
    /// Requests whose prompt the server counted differently.
    pub prompt_mismatches: usize,
    /// The sum of the server's counts of prompt tokens, if it gave any.
    pub server_prompt_tokens: Option<u64>,
    /// Requests whose usage has more tokens than they asked for, or fewer than they had events.
    #[serde(default)]
    pub miscounted: usize,
    /// Requests whose tokens arrived all at once.
    #[serde(default)]
    pub buffered: usize,
}

/// Latencies counted from when each request was due, so that waiting for the cap is in them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FromDue {
    /// Until it was sent.
    pub wait_ms: Spread,
    /// Until its first token.
    pub ttft_ms: Spread,
    /// Until its last token.
    pub e2el_ms: Spread,
}

/// The middle and the tail of a latency.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// The median.
    pub median: f64,
    /// The 99th percentile.
    pub p99: f64,
}

/// The requests that failed in one way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ErrorGroup {
    /// The failure of the first. The messages of the others differ at most in their numbers.
    #[serde(flatten)]
    pub failure: Failure,
    /// How many there were.
    pub count: usize,
}

impl Details {
    pub(super) fn new(run: Run, rows: &[Row], statistics: &Statistics) -> Self {
        let effort = &run.measurement.effort;
        let mut details = Self {
            version: Version::CURRENT,
            client_version: env!("CARGO_PKG_VERSION").to_owned(),
            simulated: rows.iter().any(|row| row.record.reply.simulated),
            interrupted: run.stop == Some(Stop::Interrupted),
            stopped: run.stop.as_ref().map(Stop::to_string),
            connections: Connections::new(run.options.connections, effort),
            client: ClientLoad::new(effort, run.measurement.duration, Latencies::of(statistics)),
            server: run.observations,
            tokens: Tokens::new(rows),
            from_due: FromDue::new(rows),
            prefix_cache: PrefixCache::new(rows, run.cache_use, run.common_tokens),
            interactivity: Interactivity::new(rows),
            errors: ErrorGroup::all(rows.iter().filter_map(|row| row.record.reply.failure.as_ref())),
            warnings: run.warnings,
        };
        details.warnings.extend(warnings::find(&details, rows, statistics, &run.options));
        details
    }
}

impl Connections {
    pub(crate) fn new(mode: ConnectionMode, effort: &Effort) -> Self {
        Self { mode, opened: effort.connections_opened, resent: effort.resent }
    }
}

impl Interactivity {
    fn new(rows: &[Row]) -> Option<Self> {
        let tpots = rows.iter().filter_map(|row| row.success()?.tpot_ms()).filter(|&tpot| tpot > 0.0);
        let rates: Vec<_> = tpots.map(|tpot| 1000.0 / tpot).collect();
        (!rates.is_empty()).then(|| Summary::of(rates, &[])).map(|Summary { mean, std, .. }| Self { mean, std })
    }
}

impl ClientLoad {
    pub(crate) fn new(effort: &Effort, duration: Duration, latencies: Option<Latencies>) -> Self {
        let level = |tally: Tally| Level::new(milliseconds(tally.mean()), milliseconds(tally.max()));
        let share = if duration.is_zero() { 0.0 } else { effort.busiest_cpu.div_duration_f64(duration).min(1.0) };
        let mut load = Self {
            bottleneck: false,
            reasons: Vec::new(),
            threads: effort.threads,
            cpu_seconds: effort.cpu.as_secs_f64(),
            busiest_thread_share: share,
            stalled_seconds: effort.stalled.as_secs_f64(),
            timestamps: if effort.read_lag.count() > 0 { Timestamps::Kernel } else { Timestamps::Read },
            read_lag_ms: level(effort.read_lag),
            send_lag_ms: level(effort.send_lag),
        };
        load.reasons = bottleneck::reasons(&load, duration, latencies);
        load.bottleneck = !load.reasons.is_empty();
        load
    }
}

impl Tokens {
    fn new(rows: &[Row]) -> Self {
        let successes = || rows.iter().filter(|row| row.succeeded());
        let count = |holds: fn(&Row) -> bool| successes().filter(|row| holds(row)).count();
        let events: usize = successes().map(|row| row.record.reply.token_events()).sum();
        let tokens: usize = successes().map(|row| row.output_tokens).sum();
        let server_counts = successes().filter_map(|row| row.record.reply.prompt_tokens).map(u64::from);
        Self {
            events,
            per_event: (events > 0).then(|| tokens as f64 / events as f64),
            counted_by_client: count(|row| row.record.reply.output_tokens.is_none()),
            short_outputs: count(Row::is_short),
            prompt_mismatches: count(|row| row.disputed_prompt_tokens().is_some()),
            server_prompt_tokens: server_counts.reduce(|sum, count| sum + count),
            miscounted: rows.iter().filter_map(Row::counted).filter(Counted::is_miscounted).count(),
            buffered: rows.iter().filter_map(Row::counted).filter(Counted::is_buffered).count(),
        }
    }
}

impl Row {
    fn is_short(&self) -> bool {
        self.output_tokens < self.asked.output_tokens
    }

    /// The server's count of the prompt, if it is not ours.
    pub(super) fn disputed_prompt_tokens(&self) -> Option<usize> {
        self.record.reply.prompt_tokens.map(|count| count as usize).filter(|&count| count != self.asked.input_tokens)
    }
}

impl FromDue {
    fn new(rows: &[Row]) -> Option<Self> {
        let spread = |after_sending: fn(&Success<'_>) -> Duration| {
            let from_due = |row: &Row| {
                let wait = row.record.sent?.saturating_sub(row.record.due);
                Some(milliseconds(wait + after_sending(&row.success()?)))
            };
            let Summary { mean, median, percentiles, .. } =
                Summary::of(rows.iter().filter_map(from_due).collect(), &[99.0]);
            Spread { mean, median, p99: percentiles[0].1 }
        };
        rows.iter().any(|row| !row.record.due.is_zero()).then(|| Self {
            wait_ms: spread(|_| Duration::ZERO),
            ttft_ms: spread(|request| request.ttft),
            e2el_ms: spread(|request| request.e2el),
        })
    }
}

impl ErrorGroup {
    pub(crate) fn all<'a>(failures: impl Iterator<Item = &'a Failure>) -> Vec<Self> {
        let mut groups = BTreeMap::new();
        for failure in failures {
            groups.entry(likeness(failure)).or_insert_with(|| Self { failure: failure.clone(), count: 0 }).count += 1;
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| Reverse(group.count));
        groups.truncate(MAX_ERROR_GROUPS);
        groups
    }
}

/// Messages quote each request's own lengths, which would give every failure a group of its own.
fn likeness(failure: &Failure) -> (FailureKind, Option<&str>, String) {
    let status = failure.message.get(.."HTTP 500".len()).filter(|_| failure.kind == FailureKind::Status);
    (failure.kind, status, failure.message.replace(|c: char| c.is_ascii_digit(), ""))
}
