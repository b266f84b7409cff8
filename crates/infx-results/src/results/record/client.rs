//! A load generator's own output: that of `infx-bench`, InferenceX, vLLM or SGLang, or AIPerf's summary.

use std::collections::BTreeMap;

use serde::de::MapAccess;

use super::Malformed;
use super::account::{Account, Count, Total, count};
use crate::evidence::{Assessment, Evidence, Label, Reason};
use crate::input::scalar::{Loose, Scalar};
use crate::measurement::{Measurement, Metric, Origin};
use crate::point::Curve;
use crate::results::lm_eval::OrOther;

/// Figures for the whole deployment.
#[derive(Debug, Default)]
pub(super) struct Client {
    totals: Totals,
    /// In seconds.
    latencies: BTreeMap<Metric, f64>,
}

keys! {
    Totals {
        model_id: OrOther<String>,
        max_concurrency: Loose<u32>,
        request_rate: OrOther<Loose<String>>,
        /// Only SGLang's client states the lengths. It does so for other data sets too, which do not use them.
        random_input_len: OrOther<u32>,
        random_output_len: OrOther<u32>,
        dataset_name: OrOther<String>,
        total_token_throughput: Total<f64>,
        input_throughput: Total<f64>,
        output_throughput: Total<f64>,
        was_cancelled: Loose<bool>,
        /// AIPerf's successes.
        request_count: Option<Total<Count>>,
        error_request_count: Option<Total<Count>>,
        completed_request_count: Option<Total<Count>>,
    }
}

/// A run as its client wrote it.
#[derive(Clone, Debug)]
pub(crate) struct ClientRun {
    pub conc: Option<u32>,
    /// It is AIPerf's summary, which stands beside a result and is not one itself.
    pub is_summary: bool,
    pub model: String,
    pub lengths: Option<(u32, u32)>,
    /// As `YYYY-MM-DD`.
    pub date: Option<String>,
    /// Whether requests were sent at a set rate.
    is_paced: bool,
    total_throughput: Option<f64>,
    output_throughput: Option<f64>,
    latencies: BTreeMap<Metric, f64>,
    evidence: Evidence,
}

impl Client {
    /// Reads the value of `key`, and says whether the key is a client's.
    pub(super) fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<bool, A::Error> {
        let latency = key.strip_suffix("_ms").and_then(|name| Metric::from_key(&name.replace("e2e_latency", "e2el")));
        let Some(metric) = latency else { return self.totals.read(key, map) };
        let milliseconds = map.next_value::<OrOther<Loose<f64>>>()?.get().and_then(|value| value.0);
        self.latencies.extend(milliseconds.map(|value| (metric, value / 1000.0)));
        Ok(true)
    }

    pub(super) fn is_present(&self) -> bool {
        self.totals.total_token_throughput.get().0.or(self.totals.output_throughput.get().0).is_some()
            || self.is_summary()
    }

    fn is_summary(&self) -> bool {
        self.totals.request_count.is_some() || self.totals.error_request_count.is_some()
    }

    /// `date` is as clients write it: `YYYYMMDD-HHMMSS`.
    pub(super) fn run(&self, account: &Account, date: Option<String>) -> Result<ClientRun, Malformed> {
        let (totals, mut evidence) = (&self.totals, account.evidence()?);
        if self.is_summary() {
            let [succeeded, failed, ended] =
                [&totals.request_count, &totals.error_request_count, &totals.completed_request_count]
                    .map(|total| total.as_ref().and_then(|total| count(total.get())).unwrap_or_default());
            evidence.is_agentic = true;
            evidence.reported.extend(totals.was_cancelled.or(false).then_some(Reason::Interrupted));
            evidence.counts.completed = Some(succeeded);
            evidence.counts.requested = Some(ended.max(succeeded.saturating_add(failed)));
        }
        let output = totals.output_throughput.get().0;
        let total =
            totals.total_token_throughput.get().0.or(totals.input_throughput.get().0.zip(output).map(|(a, b)| a + b));
        let is_negative = total.iter().chain(&output).chain(self.latencies.values()).any(|&value| value < 0.0);
        if is_negative {
            evidence.reported.push(Reason::ImpossibleCounts);
        }
        let is_random = totals.dataset_name.get().is_none_or(|name| name.starts_with("random"));
        let lengths = totals.random_input_len.get().copied().zip(totals.random_output_len.get().copied());
        let date = date.and_then(|date| jiff::civil::Date::strptime("%Y%m%d-%H%M%S", date).ok());
        Ok(ClientRun {
            conc: totals.max_concurrency.0,
            is_summary: self.is_summary(),
            model: totals.model_id.get().cloned().unwrap_or_default(),
            lengths: lengths.filter(|_| is_random),
            date: date.map(|date| date.to_string()),
            is_paced: totals.request_rate.get().and_then(|rate| f64::from_text(rate.0.as_ref()?)).is_some(),
            total_throughput: total,
            output_throughput: output,
            latencies: self.latencies.clone(),
            evidence,
        })
    }
}

impl ClientRun {
    pub(crate) fn assess(&self, label: Label<'_>) -> Assessment {
        let least = self.output_throughput.into_iter().chain(self.total_throughput).reduce(f64::min);
        let label = Label { conc: self.conc, lengths: label.lengths.or(self.lengths), ..label };
        self.evidence.assess(label, least, self.latencies.get(&Metric::Tpot).copied())
    }

    pub(crate) fn mean_lengths(&self) -> Option<[f64; 2]> {
        self.evidence.mean_lengths()
    }

    /// This run as a point of `curve`. With no cap and no rate, all of its requests were in flight at once.
    pub(crate) fn measurement(&self, curve: &Curve, gpus: f64, origin: &Origin) -> Result<Measurement, Malformed> {
        let all_at_once = self.evidence.counts.requested.or(self.evidence.counts.completed).filter(|_| !self.is_paced);
        let conc = self.conc.or(all_at_once.and_then(|requests| requests.try_into().ok())).ok_or(Malformed::NoCap)?;
        let total = self.total_throughput.ok_or(Malformed::NoThroughput("total_token_throughput"))?;
        let mut run = Measurement::new(curve.at(conc), total.max(0.0) / gpus);
        run.values.extend(&self.latencies);
        run.output_throughput = self.output_throughput.map(|output| output / gpus);
        (run.checkpoint, run.origin, run.evidence) = (self.model.clone(), origin.clone(), self.evidence.clone());
        Ok(run)
    }
}
