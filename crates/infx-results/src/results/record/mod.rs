//! One JSON object of a result file, as the kind of record that it is.
//!
//! The files of other tools carry no tag, so the keys tell the kind. Each key is read once, into the struct that owns it.

/// Declares a struct whose fields are keys of the record. Unlike `#[serde(flatten)]`, this buffers nothing, so an
/// error keeps its place in the file.
macro_rules! keys {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident $(| $alias:literal)?: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Default)]
        pub(crate) struct $name { $($(#[$field_doc])* $field: $type,)* }

        impl $name {
            /// Reads the value of `key`, and says whether the key is one of this struct's.
            pub(super) fn read<'de, A: serde::de::MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<bool, A::Error> {
                match key {
                    $(stringify!($field) $(| $alias)? => self.$field = map.next_value()?,)*
                    _ => return Ok(false),
                }
                Ok(true)
            }
        }
    };
}

mod account;
mod agentic;
mod client;
mod dashboard;
mod eval_row;
mod labels;
mod processed;

use std::borrow::Cow;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use self::account::Account;
pub(crate) use self::account::EXTRAS_VERSION;
use self::agentic::Agentic;
use self::client::Client;
pub(crate) use self::client::ClientRun;
pub(crate) use self::dashboard::BASELINE_VERSION;
use self::dashboard::Dashboard;
use self::eval_row::EvalRow;
pub(crate) use self::labels::Labels;
use self::processed::Processed;
use crate::evidence::Reason;
use crate::measurement::{EvalScore, Measurement, Metric, Origin};
use crate::point::Point;

/// What a record turned out to be.
pub(crate) enum Content {
    /// Written by `process` or by an agentic script, or published on the dashboard.
    Benchmark(Box<Measurement>),
    /// A row of InferenceX's collected or published evals.
    Scores(Vec<EvalScore>),
    /// lm-eval's own output, which is read with the metadata beside it.
    LmEval,
    /// A load generator's output, not yet processed.
    Client(Box<ClientRun>),
    /// Lines from the server log of the published row with this id.
    LogExcerpts(String, Vec<String>),
    /// The first record of a frozen baseline.
    BaselineHeader,
    Other,
}

/// Why a record that is meant to be a result is none.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("`infx.version` is {0}, and this release reads up to {EXTRAS_VERSION}: upgrade infx")]
    Newer(u32),
    #[error("this baseline is of version {0}, and this release reads up to {BASELINE_VERSION}: upgrade infx")]
    NewerBaseline(u32),
    #[error("in `metrics`: {0}")]
    Metrics(String),
    #[error("this run was sent at a rate and has no `max_concurrency`, so it is no point of a curve")]
    NoCap,
    #[error("this result has no `conc`")]
    NoConcurrency,
    #[error("this result has no finite `{0}`")]
    NoThroughput(&'static str),
    #[error("`{}` is negative", .0.key())]
    Negative(Metric),
    #[error("this eval has no score")]
    NoScore,
    #[error("this is the load generator's own output: run `infx-results process` on it first")]
    Unprocessed,
    #[error("this is not a result: it has no `conc` and `tput_per_gpu`")]
    NotAResult,
}

/// The keys of one object. Those that no kind has are skipped without being stored.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub labels: Labels,
    account: Account,
    processed: Processed,
    agentic: Agentic,
    client: Client,
    eval_row: EvalRow,
    dashboard: Dashboard,
    other: OtherTools,
}

keys! {
    /// What marks the files that are read elsewhere, or not at all.
    OtherTools {
        /// A power audit.
        telemetry_source: Option<IgnoredAny>,
        /// lm-eval's output.
        results: Option<IgnoredAny>,
    }
}

impl Record {
    pub(crate) fn content(self, origin: &Origin) -> Result<Content, Malformed> {
        if let Some(content) = self.dashboard.side_record()? {
            return Ok(content);
        }
        let has_numbers = self.processed.has_throughput() || self.agentic.is_present();
        Ok(match &self {
            _ if has_numbers => Content::Benchmark(self.measurement(origin)?.into()),
            Self { dashboard, .. } if dashboard.is_row() => self.published(origin)?,
            Self { eval_row, labels, .. } if eval_row.is_present() && labels.has_hardware() => {
                Content::Scores(eval_row.scores(labels.point()?.into_evaluated(), origin)?)
            }
            Self { client, account, dashboard, .. } if client.is_present() => {
                Content::Client(client.run(account, dashboard.date())?.into())
            }
            Self { other: OtherTools { telemetry_source: Some(_), .. }, .. } => Content::Other,
            Self { other: OtherTools { results: Some(_), .. }, .. } => Content::LmEval,
            Self { labels, .. } if labels.has_hardware() && labels.point().is_ok() => {
                Content::Benchmark(self.measurement(origin)?.into())
            }
            _ => Content::Other,
        })
    }

    fn measurement(self, origin: &Origin) -> Result<Measurement, Malformed> {
        let mut point = self.labels.point()?;
        if self.agentic.is_present() {
            point.curve.workload = self.labels.agentic_workload();
        }
        self.measurement_at(point, origin)
    }

    fn measurement_at(self, point: Point, origin: &Origin) -> Result<Measurement, Malformed> {
        let mut evidence = self.account.evidence()?;
        evidence.is_agentic = point.curve.workload.is_agentic();
        evidence.watts = self.processed.watts();
        self.agentic.count_requests(&mut evidence.counts);
        evidence.reported.extend(self.agentic.short_replies());

        let output_throughput = self.processed.output_throughput().or(self.agentic.output_throughput());
        evidence.reported.extend(output_throughput.filter(|&output| output < 0.0).map(|_| Reason::ImpossibleCounts));
        let output_gpu_share = self.labels.output_gpu_share(&point);
        let mut values = self.processed.values;
        values.extend(Metric::with_tails().filter_map(|metric| Some((metric, self.agentic.value(metric)?))));
        if evidence.counts.completed == Some(0) {
            values.entry(Metric::Throughput).or_insert(0.0);
        }
        if let Some((&metric, _)) = values.iter().find(|(_, value)| **value < 0.0) {
            return Err(Malformed::Negative(metric));
        }
        if !values.contains_key(&Metric::Throughput) {
            let key = if self.agentic.is_present() { agentic::THROUGHPUT } else { Metric::Throughput.key() };
            return Err(Malformed::NoThroughput(key));
        }
        let [checkpoint, image, fingerprint] = self.labels.into_recipe();
        let (origin, cache_hits) = (origin.clone(), self.agentic.cache_hits());
        Ok(Measurement {
            point,
            checkpoint,
            image,
            fingerprint,
            origin,
            cache_hits,
            output_throughput,
            output_gpu_share,
            published: None,
            values,
            evidence,
        })
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Keys)
    }
}

struct Keys;

impl<'de> Visitor<'de> for Keys {
    type Value = Record;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a result object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Record, A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut record = Record::default();
        while let Some(Key(key)) = map.next_key()? {
            let is_known = record.labels.read(&key, &mut map)?
                || record.processed.read(&key, &mut map)?
                || record.account.read(&key, &mut map)?
                || record.agentic.read(&key, &mut map)?
                || record.client.read(&key, &mut map)?
                || record.eval_row.read(&key, &mut map)?
                || record.dashboard.read(&key, &mut map)?
                || record.other.read(&key, &mut map)?;
            if !is_known {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(record)
    }
}
