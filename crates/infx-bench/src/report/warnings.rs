//! Reasons to doubt a run's numbers.

use serde::{Deserialize, Serialize};

use super::{ClientLoad, Connections, Details, PrefixCache, Row, replies};
use crate::stats::Statistics;
use crate::transport::Options;

/// Of the requests in the server. Every closed-loop run begins with a short queue.
const QUEUED_SHARE: f64 = 0.1;
const QUEUED_FLOOR: f64 = 0.5;
const HELD_BACK_FLOOR_MS: f64 = 10.0;

/// A reason to doubt a run's numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// A name for programs, such as `short-output`.
    pub code: String,
    /// What was seen, with counts.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(code: &str, message: String) -> Self {
        Self { code: code.to_owned(), message }
    }

    /// A warning for each code that has a message.
    pub(crate) fn all<'a>(found: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Vec<Self> {
        found.into_iter().filter_map(|(code, message)| Some(Self::new(code, message?))).collect()
    }
}

pub(super) fn find(details: &Details, rows: &[Row], statistics: &Statistics, options: &Options) -> Vec<Warning> {
    let successes: Vec<_> = rows.iter().filter(|row| row.succeeded()).collect();
    let mut found = replies::warnings(&rows.iter().filter_map(Row::counted).collect::<Vec<_>>());
    found.extend(Warning::all([
        ("prompt-mismatch", prompt_mismatch(&successes)),
        ("warm-prefix-cache", details.prefix_cache.and_then(PrefixCache::warning)),
        ("resent", details.connections.warning()),
        ("queued-in-server", queued_in_server(details)),
        ("held-back", options.max_concurrency.and_then(|cap| held_back(details, statistics, cap.get()))),
        ("client-bound", details.client.warning()),
    ]));
    found
}

fn prompt_mismatch(successes: &[&Row]) -> Option<String> {
    let counts = successes.iter().filter_map(|row| Some((row.disputed_prompt_tokens()?, row.asked.input_tokens)));
    let (count, theirs, ours) = totals(counts)?;
    Some(format!(
        "the server counted {theirs} prompt tokens where we counted {ours}, in {count} of {} requests: \
         it adds special tokens or a chat template, or has another tokenizer",
        successes.len()
    ))
}

/// The number of pairs and the sum of each side, if there are any.
fn totals(pairs: impl Iterator<Item = (usize, usize)>) -> Option<(usize, usize, usize)> {
    pairs.map(|(left, right)| (1, left, right)).reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1, sum.2 + next.2))
}

impl Connections {
    pub(crate) fn warning(&self) -> Option<String> {
        let count = self.resent;
        (count > 0).then(|| {
            format!("{count} request(s) were sent again, since the server closed a kept connection without a reply")
        })
    }
}

fn queued_in_server(details: &Details) -> Option<String> {
    let server = details.server.as_ref()?;
    let (running, queued) = (server.running?, server.queued?);
    (queued.mean >= QUEUED_FLOOR.max(QUEUED_SHARE * (running.mean + queued.mean))).then(|| {
        format!(
            "requests queued in the server: {:.1} waited on average while at most {} ran, and the wait is part of TTFT",
            queued.mean, running.max
        )
    })
}

fn held_back(details: &Details, statistics: &Statistics, cap: usize) -> Option<String> {
    let from_due = details.from_due?;
    (from_due.wait_ms.mean - details.client.send_lag_ms.mean > HELD_BACK_FLOOR_MS).then(|| {
        format!(
            "the cap of {cap} held requests back by {:.0} ms on average: \
             mean TTFT is {:.0} ms from when they were due, against {:.0} ms from when they were sent",
            from_due.wait_ms.mean, from_due.ttft_ms.mean, statistics.ttft.mean
        )
    })
}

impl ClientLoad {
    pub(crate) fn warning(&self) -> Option<String> {
        self.bottleneck.then(|| {
            format!(
                "THE CLIENT WAS THE BOTTLENECK, so these numbers do not describe the server: {}. \
                 Give it more or idle cores",
                self.reasons.join("; ")
            )
        })
    }
}
