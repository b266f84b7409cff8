//! The scraped metrics as AIPerf exports them. The JSON is written as it is made, since it can reach gigabytes.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::json;

use super::series::{Kind, Scraped, Series, Tally};
use crate::json::{List, Object, epoch_nanos};

const VERSION: u32 = 1;

/// `server_metrics_export.json`.
pub(in crate::replay) struct Export<'a> {
    warm_up: &'a [Scraped],
    measured: &'a [Scraped],
}

impl<'a> Export<'a> {
    /// `None` if no endpoint answered during the measurement.
    pub(in crate::replay) fn new(warm_up: &'a [Scraped], measured: &'a [Scraped]) -> Option<Self> {
        measured.iter().any(Scraped::has_answered).then_some(Self { warm_up, measured })
    }
}

impl Serialize for Export<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let answered = || self.measured.iter().filter(|scraped| scraped.has_answered());
        let info = |scraped: &Scraped| {
            let [first, last] = [Duration::ZERO, scraped.length].map(|time| scraped.nanos(time));
            json!({"total_fetches": scraped.scrapes, "first_update_ns": first, "last_update_ns": last})
        };
        let summary = json!({
            "endpoints_configured": List(self.measured.iter().map(|scraped| &scraped.url)),
            "endpoints_successful": List(answered().map(|scraped| &scraped.url)),
            "endpoint_info": Object(answered().map(|scraped| (&scraped.url, info(scraped)))),
        });
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("infx", &json!({"version": VERSION}))?;
        map.serialize_entry("summary", &summary)?;
        map.serialize_entry("metrics_phase", "profiling")?;
        map.serialize_entry("metrics", &families(self.measured, true))?;
        map.serialize_entry("warmup_metrics", &families(self.warm_up, false))?;
        map.end()
    }
}

#[derive(serde::Serialize)]
struct Family<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    series: Vec<Exported<'a>>,
}

struct Exported<'a> {
    scraped: &'a Scraped,
    series: &'a Series,
    with_slices: bool,
}

fn families(all: &[Scraped], with_slices: bool) -> BTreeMap<&str, Family<'_>> {
    let mut families = BTreeMap::new();
    for (scraped, series) in all.iter().flat_map(|scraped| scraped.series.iter().map(move |series| (scraped, series))) {
        let family = families.entry(&*series.name).or_insert(Family { kind: series.kind.name(), series: Vec::new() });
        family.series.push(Exported { scraped, series, with_slices });
    }
    families
}

impl Serialize for Exported<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { scraped, series, with_slices } = *self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("endpoint_url", &scraped.url)?;
        map.serialize_entry("labels", &series.labels)?;
        map.serialize_entry("stats", &Object(series.kind.figures(series.whole, scraped.length)))?;
        if with_slices {
            let ends = series.changes.iter().skip(1).map(|change| change.0).chain([scraped.slices.len()]);
            let tallies = series.changes.iter().zip(ends).flat_map(|(&(first, tally), end)| {
                scraped.slices[first..end].iter().map(move |&(start, end)| Slice {
                    start_ns: scraped.nanos(start),
                    end_ns: scraped.nanos(end),
                    figures: Object(series.kind.figures(tally, end.saturating_sub(start))),
                })
            });
            map.serialize_entry("timeslices", &List(tallies.filter(|slice| slice.figures.0.clone().next().is_some())))?;
        }
        map.end()
    }
}

#[derive(serde::Serialize)]
struct Slice<F> {
    start_ns: u64,
    end_ns: u64,
    #[serde(flatten)]
    figures: F,
}

impl Scraped {
    fn nanos(&self, after_first: Duration) -> u64 {
        epoch_nanos(self.first.map_or(SystemTime::UNIX_EPOCH, |(_, first)| first + after_first))
    }
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Gauge => "gauge",
            Self::Histogram => "histogram",
            Self::Unknown => "unknown",
        }
    }

    /// None for a gauge that was not read.
    fn figures(self, tally: Tally, over: Duration) -> impl Iterator<Item = (&'static str, f64)> + Clone {
        let Tally { sum, count, min, max } = tally;
        let ratio = |divisor: f64| if divisor > 0.0 { sum / divisor } else { 0.0 };
        let (figures, len) = match self {
            Self::Counter => ([("total", sum), ("rate", ratio(over.as_secs_f64())), ("", 0.0)], 2),
            Self::Histogram => ([("count", count), ("sum", sum), ("avg", ratio(count))], 2 + usize::from(count > 0.0)),
            Self::Gauge | Self::Unknown => {
                ([("avg", ratio(count)), ("min", min), ("max", max)], if count > 0.0 { 3 } else { 0 })
            }
        };
        figures.into_iter().take(len)
    }
}

/// `server_metrics_export.csv`: a row for each figure of each series, over the whole measurement.
pub(in crate::replay) fn write_table(all: &[Scraped], out: impl Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["endpoint", "type", "metric", "labels", "statistic", "value"])?;
    for scraped in all {
        for Series { name, kind, labels, whole, .. } in &scraped.series {
            // A name cannot begin as a formula does, and the labels begin with a brace.
            let labels = json!(labels).to_string();
            for (statistic, value) in kind.figures(*whole, scraped.length) {
                table.write_record([&scraped.url, kind.name(), name, &labels, statistic, &value.to_string()])?;
            }
        }
    }
    table.flush()
}
