//! A replay's figures under the names that a run of random prompts gives them.

use super::Report;
use super::report::input_tokens;
use super::row::{Outcome, Row, Success};
use crate::stats::{Metric, Summary, milliseconds};

impl Report<'_> {
    /// Prompt tokens per second, and generated ones.
    pub(crate) fn throughputs(&self) -> [f64; 2] {
        let run = &self.run;
        [run.total(input_tokens), run.total(|reply, _| reply.output_tokens)].map(|tokens| run.per_second(tokens))
    }

    /// In milliseconds, over the measured requests that succeeded, and the unfinished ones that were already slower
    /// than their median. Without those, a server that hangs would meet any target.
    pub(crate) fn latency(&self, metric: Metric, percentiles: &[f64]) -> Summary {
        let value = |reply: &Success| match metric {
            Metric::Ttft => Some(milliseconds(reply.first_text)),
            Metric::Tpot | Metric::Itl => reply.per_token(reply.last_text),
            Metric::E2el => Some(milliseconds(reply.last_text)),
        };
        let rows = &self.run.measured.rows;
        let mut values: Vec<f64> = rows.iter().filter_map(Row::success).filter_map(value).collect();
        let median = Summary::of(values.clone(), &[]).median;
        values.extend(rows.iter().filter_map(|row| at_least(metric, row)).filter(|&least| least > median));
        Summary::of(values, percentiles)
    }
}

/// What an unfinished request's latency would have been, had all that it lacked come when it was given up.
fn at_least(metric: Metric, row: &Row) -> Option<f64> {
    let Outcome::Unfinished = row.outcome else { return None };
    let since = |time| milliseconds(row.ended.saturating_sub(time));
    match (metric, row.last_token) {
        (Metric::E2el, _) | (Metric::Ttft, None) => Some(since(row.sent)),
        (Metric::Tpot | Metric::Itl, Some(last)) => Some(since(last) / row.ticket.max_tokens.max(1) as f64),
        _ => None,
    }
}
