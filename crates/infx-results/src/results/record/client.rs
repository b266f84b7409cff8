//! A load generator's own output: that of `infx-bench`, InferenceX, vLLM or SGLang, or AIPerf's summary.

use serde::Deserialize;

use super::Malformed;
use super::account::{Account, Count, count};
use crate::evidence::{Assessment, Evidence, Label, Reason};
use crate::input::scalar::Loose;

keys! {
    /// Figures for the whole deployment, in milliseconds.
    Client {
        max_concurrency: Loose<u32>,
        total_token_throughput: Loose<f64>,
        output_throughput: Loose<f64>,
        median_tpot_ms: Loose<f64>,
        /// AIPerf's successes.
        request_count: Option<Average>,
        error_request_count: Option<Average>,
        completed_request_count: Option<Average>,
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Average {
    avg: Loose<Count>,
}

/// A run as its client wrote it. It has no labels.
#[derive(Clone, Debug)]
pub(crate) struct ClientRun {
    pub conc: Option<u32>,
    /// It is AIPerf's summary, which stands beside a result and is not one itself.
    pub is_summary: bool,
    throughput: Option<f64>,
    tpot: Option<f64>,
    evidence: Evidence,
}

impl Client {
    pub(super) fn is_present(&self) -> bool {
        self.total_token_throughput.0.or(self.output_throughput.0).is_some() || self.is_summary()
    }

    fn is_summary(&self) -> bool {
        self.request_count.is_some() || self.error_request_count.is_some()
    }

    pub(super) fn run(&self, account: &Account) -> Result<ClientRun, Malformed> {
        let mut evidence = account.evidence()?;
        if self.is_summary() {
            let [succeeded, failed, ended] =
                [&self.request_count, &self.error_request_count, &self.completed_request_count]
                    .map(|total| total.as_ref().and_then(|total| count(total.avg)).unwrap_or_default());
            evidence.is_agentic = true;
            evidence.counts.completed = Some(succeeded);
            evidence.counts.requested = Some(ended.max(succeeded.saturating_add(failed)));
        }
        let (total, output) = (self.total_token_throughput.0, self.output_throughput.0);
        let throughput = output.into_iter().chain(total).reduce(f64::min);
        if throughput.is_some_and(|least| least < 0.0) {
            evidence.reported.push(Reason::ImpossibleCounts);
        }
        let tpot = self.median_tpot_ms.0.map(|milliseconds| milliseconds / 1000.0);
        Ok(ClientRun { conc: self.max_concurrency.0, is_summary: self.is_summary(), throughput, tpot, evidence })
    }
}

impl ClientRun {
    pub(crate) fn assess(&self, label: Label<'_>) -> Assessment {
        self.evidence.assess(label, self.throughput, self.tpot)
    }
}
