//! What a run found: the table, the result file and the per-request records.

mod bottleneck;
mod details;
mod prefix_cache;
mod pytorch;
mod records;
pub(crate) mod replies;
mod result_file;
mod table;
mod version;
mod warnings;

use std::time::{Duration, SystemTime};

pub(crate) use bottleneck::Latencies;
pub use details::{ClientLoad, Connections, Details, ErrorGroup, FromDue, Interactivity, Spread, Timestamps, Tokens};
pub use prefix_cache::PrefixCache;
pub(crate) use prefix_cache::Repetition;
pub use records::RequestRecord;
pub use result_file::Labels;
use serde::Serialize;
pub use version::Version;
pub use warnings::Warning;

use self::replies::Counted;
use crate::protocol::Reply;
use crate::server::CacheUse;
pub use crate::server::{Engine, Level, Observations};
use crate::stats::{Goodput, Statistics, Success};
use crate::tokenizer::Tokenizer;
use crate::transport::{Measurement, Options, Record, Stop};

/// One failure in this many requests still passes.
const REQUESTS_PER_FAILURE: usize = 20;

/// What a request asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Asked {
    pub(crate) input_tokens: usize,
    pub(crate) output_tokens: usize,
    pub(crate) lora: Option<String>,
    /// Whether the run sends this prompt more than once.
    pub(crate) repeats: bool,
}

/// Everything that was seen in a run.
#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) measurement: Measurement,
    pub(crate) asked: Vec<Asked>,
    pub(crate) observations: Option<Observations>,
    pub(crate) cache_use: Option<CacheUse>,
    /// The tokens that every prompt begins with.
    pub(crate) common_tokens: usize,
    pub(crate) stop: Option<Stop>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) options: Options,
}

/// Whether a run counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It ran to its end, and at most 5% of its requests failed.
    Passed,
    /// It did not.
    Failed,
}

/// The failure gate: `benchmark_outcome` in the result file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The verdict.
    pub status: Status,
    /// Requests in the workload.
    pub requested: usize,
    /// Those that succeeded.
    pub completed: usize,
    /// The rest, whether or not they were sent.
    pub failed: usize,
    /// The largest share of failures that passes.
    pub max_failure_rate: f64,
}

impl Outcome {
    fn new(requested: usize, completed: usize, stopped: bool) -> Self {
        let failed = requested - completed;
        let status = if stopped || failed * REQUESTS_PER_FAILURE > requested { Status::Failed } else { Status::Passed };
        Self { status, requested, completed, failed, max_failure_rate: 1.0 / REQUESTS_PER_FAILURE as f64 }
    }
}

/// What a run found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// When the clock started.
    pub started: SystemTime,
    /// How long it ran.
    pub duration: Duration,
    /// Throughput and latencies, over the requests that succeeded.
    pub statistics: Statistics,
    /// Whether the run counts.
    pub outcome: Outcome,
    /// All that InferenceX's client does not report.
    pub details: Details,
    rows: Vec<Row>,
}

/// A request, and what became of it.
#[derive(Clone, Debug)]
struct Row {
    asked: Asked,
    record: Record,
    /// Zero for a failure.
    output_tokens: usize,
}

impl Report {
    pub(crate) fn new(mut run: Run, tokenizer: &Tokenizer, percentiles: &[f64], goodput: &Goodput) -> Self {
        let pairs = std::mem::take(&mut run.asked).into_iter().zip(std::mem::take(&mut run.measurement.records));
        let rows: Vec<_> = pairs.map(|(asked, record)| Row::new(asked, record, tokenizer)).collect();
        let successes: Vec<_> = rows.iter().filter_map(Row::success).collect();
        let Measurement { started, duration, .. } = run.measurement;
        let statistics = Statistics::new(&successes, duration, percentiles, goodput);
        let outcome = Outcome::new(rows.len(), statistics.completed, run.stop.is_some());
        let details = Details::new(run, &rows, &statistics);
        Self { started, duration, statistics, outcome, details, rows }
    }
}

impl Row {
    fn new(asked: Asked, record: Record, tokenizer: &Tokenizer) -> Self {
        let output_tokens = if record.reply.failure.is_some() { 0 } else { output_tokens(&record.reply, tokenizer) };
        Self { asked, record, output_tokens }
    }

    fn succeeded(&self) -> bool {
        self.record.reply.failure.is_none()
    }

    fn counted(&self) -> Option<Counted> {
        self.succeeded().then(|| Counted::new(&self.record.reply, self.asked.output_tokens, self.output_tokens))
    }

    fn success(&self) -> Option<Success<'_>> {
        let reply = &self.record.reply;
        self.succeeded().then_some(Success {
            input_tokens: self.asked.input_tokens,
            output_tokens: self.output_tokens,
            ttft: reply.first_token?,
            e2el: reply.last_token?,
            gaps_micros: &reply.gaps_micros,
        })
    }
}

/// The server's count of a reply's tokens, or else ours. Each event held a token at least, even if its text is empty.
pub(crate) fn output_tokens(reply: &Reply, tokenizer: &Tokenizer) -> usize {
    let ours = || tokenizer.count(&reply.text).ok().filter(|&count| count > 0).unwrap_or(reply.token_events());
    reply.output_tokens.map_or_else(ours, |count| count as usize)
}
