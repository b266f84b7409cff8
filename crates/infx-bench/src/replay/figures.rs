//! A replay's figures under the names that a run of random prompts gives them.

use super::Report;
use super::report::input_tokens;
use super::row::{Row, Success};
use crate::stats::{Metric, Summary, milliseconds};

impl Report<'_> {
    /// Prompt tokens per second, and generated ones.
    pub(crate) fn throughputs(&self) -> [f64; 2] {
        let run = &self.run;
        [run.total(input_tokens), run.total(|reply, _| reply.output_tokens)].map(|tokens| run.per_second(tokens))
    }

    /// In milliseconds, over the measured requests that succeeded.
    pub(crate) fn latency(&self, metric: Metric, percentiles: &[f64]) -> Summary {
        let value = |reply: &Success| match metric {
            Metric::Ttft => Some(milliseconds(reply.first_text)),
            Metric::Tpot | Metric::Itl => reply.per_token(reply.last_text),
            Metric::E2el => Some(milliseconds(reply.last_text)),
        };
        Summary::of(self.run.measured.rows.iter().filter_map(Row::success).filter_map(value).collect(), percentiles)
    }
}
