//! What a replay found, and whether it counts.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::identity::Identity;
use super::metrics::Scraped;
use super::row::{Outcome, Row, Success};
use super::settings::SCENARIO_DURATION;
use super::{Settings, TEXT_VERSION};
use crate::net::Clock;
use crate::report::{ClientLoad, Connections, ErrorGroup, Latencies, Version, Warning, replies};
use crate::stats::{Summary, milliseconds};
use crate::trace::{Corpus, Turn};
use crate::transport::{ConnectionMode, Measurement, Stop};

/// A long run must have a token in this last share of its duration, or after it.
const FINAL_SHARE: f64 = 0.05;
/// How far the server's count of the prompts may be from the traces', besides what a chat template adds.
const PROMPT_TOLERANCE: f64 = 0.02;
const TEMPLATE_TOKENS_PER_MESSAGE: usize = 10;
const TEMPLATE_TOKENS_PER_REQUEST: usize = 100;
pub(super) const PERCENTILES: [f64; 6] = [0.0, 75.0, 90.0, 95.0, 99.0, 100.0];

/// The warm-up, or the measurement.
#[derive(Debug)]
pub(super) struct Period {
    pub(super) measurement: Measurement,
    /// In the order in which they ended.
    pub(super) rows: Vec<Row>,
    pub(super) scraped: Vec<Scraped>,
}

#[derive(Debug)]
pub(super) struct Run<'a> {
    pub(super) corpus: &'a Corpus,
    pub(super) identity: Identity,
    pub(super) settings: Settings,
    pub(super) warm_up: Period,
    pub(super) measured: Period,
}

/// What a replay found. It displays as a table.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report<'a> {
    /// The measured requests that succeeded.
    pub succeeded: usize,
    /// Those that failed. Overflows are neither.
    pub failed: usize,
    /// All that AIPerf does not report.
    pub details: Details,
    pub(super) run: Run<'a>,
}

/// The `infx` object of a replay's summary. Its counts are of the measurement.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Details {
    /// The version of this format.
    pub version: Version,
    /// The release that wrote it.
    pub client_version: String,
    /// The [version](TEXT_VERSION) of the prompts' text.
    pub text_version: u32,
    /// Whether the server was the simulator, so that the numbers measure no model.
    pub simulated: bool,
    /// Whether a signal ended the run.
    pub interrupted: bool,
    /// Why the run failed, if it did.
    pub stopped: Option<String>,
    /// Requests whose prompt did not fit in the server's context.
    pub overflows: usize,
    /// Requests that were still in flight at the end.
    pub unfinished: usize,
    /// How requests got their connections.
    pub connections: Connections,
    /// The client's account of itself.
    pub client: ClientLoad,
    /// The failures, by message, most frequent first.
    pub errors: Vec<ErrorGroup>,
    /// Reasons to doubt the numbers.
    pub warnings: Vec<Warning>,
}

/// A number for each request that succeeded.
pub(super) struct Metric {
    pub(super) key: &'static str,
    pub(super) unit: &'static str,
    label: Option<&'static str>,
    pub(super) value: fn(&Success, &Turn) -> Option<f64>,
}

pub(super) const METRICS: [Metric; 7] = [
    Metric {
        key: "time_to_first_token",
        unit: "ms",
        label: Some("TTFT (ms)"),
        value: |reply, _| Some(milliseconds(reply.first_text)),
    },
    Metric {
        key: "inter_token_latency",
        unit: "ms",
        label: Some("ITL (ms)"),
        value: |reply, _| reply.per_token(reply.last_text),
    },
    Metric {
        key: "full_response_inter_token_latency",
        unit: "ms",
        label: None,
        value: |reply, _| reply.per_token(reply.response_end),
    },
    Metric {
        key: "request_latency",
        unit: "ms",
        label: Some("Latency (ms)"),
        value: |reply, _| Some(milliseconds(reply.last_text)),
    },
    Metric {
        key: "input_sequence_length",
        unit: "tokens",
        label: Some("Input tokens"),
        value: |reply, turn| Some(input_tokens(reply, turn) as f64),
    },
    Metric {
        key: "output_sequence_length",
        unit: "tokens",
        label: Some("Output tokens"),
        value: |reply, _| Some(reply.output_tokens as f64),
    },
    Metric {
        key: "usage_prompt_cache_read_tokens",
        unit: "tokens",
        label: Some("Cached tokens"),
        value: |reply, _| reply.cached_tokens.map(f64::from),
    },
];

/// The server's count, or else the trace's.
pub(super) fn input_tokens(reply: &Success, turn: &Turn) -> usize {
    reply.prompt_tokens.map_or(turn.prompt.tokens, |count| count as usize)
}

impl Period {
    pub(super) fn empty() -> Self {
        Self { measurement: Measurement::empty(Clock::start()), rows: Vec::new(), scraped: Vec::new() }
    }

    fn count(&self, holds: impl Fn(&Outcome) -> bool) -> usize {
        self.rows.iter().filter(|row| holds(&row.outcome)).count()
    }
}

impl Run<'_> {
    pub(super) fn turn(&self, row: &Row) -> &Turn {
        self.corpus.sessions[row.ticket.session].turn(row.ticket.turn)
    }

    /// The measured requests that succeeded.
    fn successes(&self) -> impl Iterator<Item = (&Success, &Turn)> {
        self.measured.rows.iter().filter_map(|row| Some((row.success()?, self.turn(row))))
    }

    pub(super) fn total(&self, term: impl Fn(&Success, &Turn) -> usize) -> usize {
        self.successes().map(|(reply, turn)| term(reply, turn)).sum()
    }

    pub(super) fn per_second(&self, count: usize) -> f64 {
        let duration = self.measured.measurement.duration;
        if duration.is_zero() { 0.0 } else { count as f64 / duration.as_secs_f64() }
    }

    /// With [`PERCENTILES`]. `None` if no request has the metric.
    pub(super) fn summarise(&self, metric: &Metric) -> Option<Summary> {
        let values: Vec<_> = self.successes().filter_map(|(reply, turn)| (metric.value)(reply, turn)).collect();
        (!values.is_empty()).then(|| Summary::of(values, &PERCENTILES))
    }

    /// What fails a run that reached its end.
    fn shortcoming(&self, succeeded: usize) -> Option<Stop> {
        let duration = self.settings.duration;
        let last_token = self.measured.rows.iter().filter_map(|row| row.last_token).max().unwrap_or_default();
        if succeeded == 0 {
            return Some(Stop::NothingMeasured);
        }
        (duration >= SCENARIO_DURATION && last_token < duration.mul_f64(1.0 - FINAL_SHARE)).then_some(Stop::SilentAtEnd)
    }

    fn latencies(&self, succeeded: usize) -> Option<Latencies> {
        let sum = |time: fn(&Success) -> Duration| milliseconds(self.successes().map(|(reply, _)| time(reply)).sum());
        let gaps = self.total(|reply, _| reply.events.saturating_sub(1)).max(1);
        (succeeded > 0).then(|| Latencies {
            e2el_ms: sum(|reply| reply.last_text) / succeeded as f64,
            itl_ms: sum(|reply| reply.last_text - reply.first_text) / gaps as f64,
        })
    }

    fn warnings(&self, details: &Details) -> Vec<Warning> {
        let mut found = replies::warnings(&self.successes().map(|(reply, _)| reply.counted).collect::<Vec<_>>());
        let failed_warm_ups: Vec<_> = self.warm_up.rows.iter().filter_map(Row::failure).collect();
        let warm_up_overflows = self.warm_up.count(|outcome| matches!(outcome, Outcome::Overflowed));
        let overflows = (details.overflows + warm_up_overflows > 0).then(|| {
            format!(
                "{} measured and {warm_up_overflows} warm-up request(s) did not fit in the server's context: \
                 the rest of each one's conversation was not sent, so the load was lighter than the traces'",
                details.overflows
            )
        });
        let warm_ups_failed = failed_warm_ups.first().filter(|_| details.stopped.is_none());
        found.extend(Warning::all([
            ("prompts-not-as-traced", self.prompt_mismatch()),
            ("hung-requests", self.hung_requests()),
            ("context-overflow", overflows),
            (
                "warm-ups-failed",
                warm_ups_failed.map(|first| format!("{} warm-up request(s) failed: {first}", failed_warm_ups.len())),
            ),
            ("no-metrics", self.silent_endpoints()),
            ("resent", details.connections.warning()),
            ("client-bound", details.client.warning()),
        ]));
        found
    }

    /// A request that never ends is in no figure, and holds its lane for the rest of the run. One that was merely
    /// slow has not been silent for much longer than others took in all.
    fn hung_requests(&self) -> Option<String> {
        let slowest = self.successes().map(|(reply, _)| reply.response_end).max()?;
        let patience = (2 * slowest).max(self.settings.duration.mul_f64(FINAL_SHARE));
        let unfinished = self.measured.rows.iter().filter(|row| matches!(row.outcome, Outcome::Unfinished));
        let silences = unfinished.map(|row| row.ended.saturating_sub(row.last_token.unwrap_or(row.sent)));
        let hung: Vec<_> = silences.filter(|&silence| silence > patience).collect();
        let longest = hung.iter().max()?;
        Some(format!(
            "{} request(s) had been silent for up to {longest:.1?} when the run ended: \
             the server or one of its workers hangs, and no figure counts them",
            hung.len()
        ))
    }

    fn prompt_mismatch(&self) -> Option<String> {
        let (theirs, ours) = (self.total(input_tokens) as f64, self.total(|_, turn| turn.prompt.tokens) as f64);
        let template =
            self.total(|_, turn| TEMPLATE_TOKENS_PER_REQUEST + TEMPLATE_TOKENS_PER_MESSAGE * turn.prompt.messages);
        let expected = ours * (1.0 - PROMPT_TOLERANCE)..=ours * (1.0 + PROMPT_TOLERANCE) + template as f64;
        (!expected.contains(&theirs)).then(|| {
            format!(
                "the server counted {theirs} prompt tokens where the traces have {ours}: \
                 it has another tokenizer, or cuts prompts short"
            )
        })
    }

    /// A front end need have no metrics of its own, so long as its workers' were named.
    fn silent_endpoints(&self) -> Option<String> {
        let all = &self.measured.scraped;
        let has_none = !all.iter().any(Scraped::has_answered);
        let silent = all.iter().filter(|scraped| has_none || (scraped.was_named && !scraped.has_answered()));
        let urls: Vec<_> = silent.map(|scraped| scraped.url.as_str()).collect();
        (!urls.is_empty()).then(|| format!("no metrics came from {}", urls.join(", ")))
    }
}

impl<'a> Report<'a> {
    pub(super) fn new(run: Run<'a>, stop: Option<Stop>) -> Self {
        let Run { warm_up, measured, .. } = &run;
        let Measurement { effort, duration, .. } = &measured.measurement;
        let succeeded = run.successes().count();
        let stop = stop.or_else(|| run.shortcoming(succeeded));
        let mut details = Details {
            version: Version::CURRENT,
            client_version: env!("CARGO_PKG_VERSION").to_owned(),
            text_version: TEXT_VERSION,
            simulated: warm_up.rows.iter().chain(&measured.rows).any(|row| row.simulated),
            interrupted: stop == Some(Stop::Interrupted),
            stopped: stop.as_ref().map(Stop::to_string),
            overflows: measured.count(|outcome| matches!(outcome, Outcome::Overflowed)),
            unfinished: measured.count(|outcome| matches!(outcome, Outcome::Unfinished)),
            connections: Connections::new(ConnectionMode::Reused, effort),
            client: ClientLoad::new(effort, *duration, run.latencies(succeeded)),
            errors: ErrorGroup::all(measured.rows.iter().filter_map(Row::failure)),
            warnings: Vec::new(),
        };
        details.warnings = run.warnings(&details);
        Self { succeeded, failed: measured.rows.iter().filter_map(Row::failure).count(), details, run }
    }

    /// Whether it ran to its end, measured something, and broke none of the rules on failures.
    pub fn passed(&self) -> bool {
        self.details.stopped.is_none()
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { succeeded, failed, details: Details { overflows, unfinished, .. }, run } = self;
        let seconds = run.measured.measurement.duration.as_secs_f64();
        writeln!(
            out,
            "Requests: {succeeded} succeeded, {failed} failed, {overflows} too long, {unfinished} unfinished, in {seconds:.1} s"
        )?;
        if *succeeded == 0 {
            return Ok(());
        }
        let [input, output] = [run.total(input_tokens), run.total(|reply, _| reply.output_tokens)];
        writeln!(out, "Tokens a second: {:.0} in, {:.0} out", run.per_second(input), run.per_second(output))?;
        if let blocks @ 1.. = run.total(|_, turn| turn.blocks) {
            let rate = 100.0 * run.total(|_, turn| turn.cached_blocks) as f64 / blocks as f64;
            writeln!(out, "Ideal cache hit rate: {rate:.1}%")?;
        }
        writeln!(out, "\n{:<16}{:>12}{:>12}{:>12}{:>12}", "", "mean", "median", "p90", "p99")?;
        for (label, summary) in METRICS.iter().filter_map(|metric| metric.label.zip(run.summarise(metric))) {
            let Summary { mean, median, percentiles, .. } = summary;
            let [_, _, (_, p90), _, (_, p99), _] = percentiles[..] else { continue };
            writeln!(out, "{label:<16}{mean:>12.1}{median:>12.1}{p90:>12.1}{p99:>12.1}")?;
        }
        Ok(())
    }
}
