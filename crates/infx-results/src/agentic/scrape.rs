//! `server_metrics_export.json`: the servers' Prometheus metrics over the run.
//!
//! Its time slices can fill gigabytes. It is parsed as a stream, and only each series' totals are kept.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde_json::Number;

use crate::input::scalar::Loose;

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Scrape {
    metrics: Option<BTreeMap<String, Family>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Family {
    series: Option<Vec<Series>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Series {
    pub endpoint_url: Option<String>,
    labels: Option<BTreeMap<String, Option<Label>>>,
    stats: Option<Stats>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Label {
    Text(String),
    Number(Number),
}

/// A counter has a `total`, a histogram a `sum` and an `avg`, and a gauge a `max` and an `avg`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Stats {
    total: Loose<f64>,
    sum: Loose<f64>,
    max: Loose<f64>,
    avg: Loose<f64>,
}

/// Some series, to be reduced to one number. Each reduction is `None` if no series has a value.
#[derive(Clone)]
pub(super) struct Selection<'a>(pub Vec<&'a Series>);

impl Scrape {
    /// A missing or empty file has no metrics.
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        if !path.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(Self::default());
        }
        Ok(serde_json::from_reader(BufReader::with_capacity(1 << 16, File::open(path)?))?)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.metrics.iter().flat_map(BTreeMap::keys)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.names().next().is_none()
    }

    pub(super) fn has_prefix(&self, prefix: &str) -> bool {
        self.names().any(|name| name.starts_with(prefix))
    }

    pub(super) fn get(&self, name: &str) -> Selection<'_> {
        self.any_of([name])
    }

    pub(super) fn any_of(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Selection<'_> {
        let families = names.into_iter().filter_map(|name| self.metrics.as_ref()?.get(name.as_ref())?.series.as_ref());
        Selection(families.flatten().collect())
    }
}

impl Series {
    pub(super) fn label(&self, key: &str) -> Option<String> {
        Some(match self.labels.as_ref()?.get(key)?.as_ref()? {
            Label::Text(text) => text.clone(),
            Label::Number(number) => number.to_string(),
        })
    }
}

impl Selection<'_> {
    pub(super) fn only(mut self, keep: impl Fn(&Series) -> bool) -> Self {
        self.0.retain(|series| keep(series));
        self
    }

    /// How much the series grew, together.
    pub(super) fn total(&self) -> Option<f64> {
        self.values(|it| [it.total, it.sum, it.max, it.avg]).reduce(|sum, next| sum + next)
    }

    /// The total for each value of a label.
    pub(super) fn total_by(&self, key: &str) -> BTreeMap<String, f64> {
        let total_of = |value: String| {
            let total = self.clone().only(|series| series.label(key).as_ref() == Some(&value)).total()?;
            Some((value, total))
        };
        self.0.iter().filter_map(|series| total_of(series.label(key)?)).collect()
    }

    pub(super) fn peak(&self) -> Option<f64> {
        self.values(|it| [it.max, it.avg, it.total]).reduce(f64::max)
    }

    pub(super) fn sum_of_peaks(&self) -> Option<f64> {
        self.values(|it| [it.max, it.avg, it.total, it.sum]).reduce(|sum, next| sum + next)
    }

    pub(super) fn mean(&self) -> Option<f64> {
        let means: Vec<f64> = self.values(|it| [it.avg, it.max, it.total]).collect();
        (!means.is_empty()).then(|| means.iter().sum::<f64>() / means.len() as f64)
    }

    /// Of each series, the first of the `preferred` statistics that it has.
    fn values<const N: usize>(&self, preferred: fn(Stats) -> [Loose<f64>; N]) -> impl Iterator<Item = f64> {
        self.0.iter().filter_map(move |series| preferred(series.stats?).into_iter().find_map(|value| value.0))
    }
}
