//! Checks the sampled power against the GPUs' own energy counters. The outcome is advice only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;

use super::integrate::{Sample, in_gpu_order, joules_between};
use super::telemetry::Reading;
use crate::input::number::Notation;
use crate::input::table::{self, Table};

const TOLERANCE: f64 = 0.05;

#[derive(Debug, Serialize)]
pub(super) struct CounterCheck {
    available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(flatten)]
    agreement: Option<Agreement>,
}

#[derive(Debug, Serialize)]
struct Agreement {
    accumulator_delta_j: f64,
    integrated_stream_j: f64,
    relative_error: Option<f64>,
    within_tolerance: bool,
    tolerance: f64,
    per_gpu_delta_j: IndexMap<String, f64>,
    integrated_gpu_ids: Vec<String>,
    unmatched_gpus: Vec<String>,
    negative_delta_gpus: Vec<String>,
    stream_span_s: f64,
}

type Snapshot = BTreeMap<String, f64>;

/// Compares the whole stream with the snapshots that `amd-smi` took around it, if there are any.
pub(super) fn check(telemetry: &Path, readings: &[Reading]) -> Option<CounterCheck> {
    let stem = telemetry.file_stem()?.to_string_lossy();
    let [start, end] = ["start", "end"].map(|when| telemetry.with_file_name(format!("{stem}_energy_{when}.csv")));
    let agreement = match (start.is_file(), end.is_file()) {
        (false, false) => return None,
        (false, true) => Err("missing_start_snapshot"),
        (true, false) => Err("missing_end_snapshot"),
        (true, true) => match (snapshot(&start), snapshot(&end)) {
            (None, _) => Err("unparseable_start_snapshot"),
            (_, None) => Err("unparseable_end_snapshot"),
            (Some(start), Some(end)) => Ok(Agreement::of(&start, &end, readings)),
        },
    };
    Some(CounterCheck {
        available: agreement.is_ok(),
        reason: agreement.as_ref().err().copied(),
        agreement: agreement.ok(),
    })
}

fn snapshot(path: &Path) -> Option<Snapshot> {
    let columns = |header: &[String]| {
        let find = |name: &str| header.iter().position(|column| column == name);
        find("gpu").zip(find("total_energy_consumption"))
    };
    let source = table::read_source(path).ok()?;
    let table = Table::new(source.text(), |header| columns(header).iter().count());
    let (gpu, joules) = columns(&table.header)?;
    let notation = Notation::of(table.rows().map(|row| row.cell(joules).to_owned()), table.implies_decimal_point());
    let named = table.rows().filter(|row| !row.cell(gpu).is_empty());
    let counters: Snapshot =
        named.filter_map(|row| Some((row.cell(gpu).to_owned(), notation.read(row.cell(joules)).ok()?))).collect();
    (!counters.is_empty()).then_some(counters)
}

impl Agreement {
    fn of(start: &Snapshot, end: &Snapshot, readings: &[Reading]) -> Self {
        let gpus = in_gpu_order(start.keys().chain(end.keys()).map(String::as_str).collect::<BTreeSet<_>>());
        let deltas: IndexMap<String, f64> =
            gpus.iter().filter_map(|gpu| Some((gpu.clone(), end.get(gpu)? - start.get(gpu)?))).collect();
        let streams: IndexMap<&String, Vec<Sample>> =
            deltas.keys().map(|gpu| (gpu, stream(readings, gpu))).filter(|(_, samples)| !samples.is_empty()).collect();
        let pairs = streams.values().flat_map(|samples| samples.array_windows().copied());
        let sampled = pairs.fold(0.0, |sum, pair| sum + joules_between(pair, f64::MIN, f64::MAX));
        let counted = deltas.values().fold(0.0, |sum, delta| sum + delta);
        let times = || streams.values().flatten().map(|sample| sample.time);
        let negative: Vec<String> =
            deltas.iter().filter(|(_, delta)| **delta < 0.0).map(|(gpu, _)| gpu.clone()).collect();
        let relative_error = (counted > 0.0).then(|| (counted - sampled).abs() / counted);
        Self {
            accumulator_delta_j: counted,
            integrated_stream_j: sampled,
            relative_error,
            within_tolerance: negative.is_empty() && relative_error.is_some_and(|error| error <= TOLERANCE),
            tolerance: TOLERANCE,
            integrated_gpu_ids: streams.keys().map(|&gpu| gpu.clone()).collect(),
            unmatched_gpus: gpus.iter().filter(|gpu| !deltas.contains_key(*gpu)).cloned().collect(),
            negative_delta_gpus: negative,
            stream_span_s: times()
                .reduce(f64::max)
                .zip(times().reduce(f64::min))
                .map_or(0.0, |(last, first)| last - first),
            per_gpu_delta_j: deltas.clone(),
        }
    }
}

fn stream(readings: &[Reading], gpu: &str) -> Vec<Sample> {
    let own = readings.iter().filter(|reading| reading.gpu == gpu);
    let mut samples: Vec<_> =
        own.filter_map(|reading| Some(Sample { time: reading.time?, watts: reading.watts? })).collect();
    samples.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.watts.total_cmp(&b.watts)));
    samples
}
