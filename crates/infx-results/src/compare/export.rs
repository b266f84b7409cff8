//! A comparison for programs: JSON and CSV.

use std::collections::BTreeMap;
use std::io;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{
    Caveat, Change, Comparison, PointComparison, Side, Unpaired, Verdict, cache_hit_rates, output_throughput, typical,
};
use crate::measurement::{CacheHits, Measurement, Metric};
use crate::point::Point;
use crate::price::{Cost, GpuHourPrice};
use crate::text::{percent, signed, spreadsheet};

const JSON_VERSION: u32 = 1;
const POINT_COLUMNS: [&str; 8] =
    ["model", "workload", "hardware", "framework", "precision", "spec_decoding", "topology", "conc"];
const METRIC_COLUMNS: [&str; 4] = ["baseline", "new", "change", "noise"];
const COST_COLUMNS: [&str; 3] = ["output_tput_per_gpu", "cost_per_million_tokens", "cost_per_million_output_tokens"];
const EVAL_COLUMNS: [&str; 5] = ["eval", "eval_baseline", "eval_new", "eval_change_se", "eval_noise_se"];

impl Serialize for Comparison<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let only_in = |side| {
            Vec::from_iter(
                self.unpaired.iter().filter(|point| point.side == side).map(|point| Priced(point, &self.prices)),
            )
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("version", &JSON_VERSION)?;
        map.serialize_entry("headline", &self.headline())?;
        map.serialize_entry("findings", &self.remarks())?;
        map.serialize_entry("regression", &self.has_regression())?;
        map.serialize_entry("passed", &self.passed())?;
        map.serialize_entry("failures", &self.failures())?;
        map.serialize_entry("failed_jobs", self.failed_jobs)?;
        map.serialize_entry("lost", &Vec::from_iter(self.lost_points().map(|run| &run.point)))?;
        map.serialize_entry("points", &Vec::from_iter(self.points.iter().map(|point| Priced(point, &self.prices))))?;
        map.serialize_entry("evals", &self.evals)?;
        map.serialize_entry("only_in_baseline", &only_in(Side::Baseline))?;
        map.serialize_entry("only_in_new", &only_in(Side::New))?;
        map.end()
    }
}

/// A point with the prices that give its cost.
struct Priced<'c, T>(&'c T, &'c [GpuHourPrice]);

#[derive(serde::Serialize)]
struct RunsJson<'a> {
    image: &'a str,
    checkpoint: &'a str,
    runs: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_hit_rates: Option<CacheHits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_tput_per_gpu: Option<f64>,
    #[serde(flatten)]
    cost: Cost,
}

impl<'a> RunsJson<'a> {
    fn of(runs: &[&'a Measurement], prices: &[GpuHourPrice]) -> Self {
        Self {
            image: &runs[0].image,
            checkpoint: &runs[0].checkpoint,
            runs: runs.len(),
            cache_hit_rates: cache_hit_rates(runs),
            output_tput_per_gpu: output_throughput(runs),
            cost: Cost::of(runs, prices),
        }
    }
}

#[derive(serde::Serialize)]
struct ChangeJson<'a> {
    change: String,
    #[serde(flatten)]
    figures: &'a Change,
}

impl Serialize for PointComparison<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Priced(self, &[]).serialize(serializer)
    }
}

impl Serialize for Priced<'_, PointComparison<'_>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(point, prices) = self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("point", point.point())?;
        map.serialize_entry("verdict", &point.verdict())?;
        for side in [Side::Baseline, Side::New] {
            map.serialize_entry(&side, &RunsJson::of(point.runs(side), prices))?;
        }
        for metric in Metric::with_tails().filter(|&metric| !metric.is_tail() || point.change(metric).is_some()) {
            map.serialize_entry(
                &metric,
                &point.change(metric).map(|figures| ChangeJson { change: percent(figures.percent), figures }),
            )?;
        }
        map.serialize_entry("caveats", point.caveats())?;
        map.end()
    }
}

impl Serialize for Priced<'_, Unpaired<'_>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(point, prices) = self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("point", &point.runs[0].point)?;
        map.serialize_entry(&point.side, &RunsJson::of(&point.runs, prices))?;
        for (metric, value) in Metric::with_tails().map(|metric| (metric, typical(&point.runs, metric))) {
            if !metric.is_tail() || value.is_some() {
                map.serialize_entry(&metric, &value)?;
            }
        }
        map.serialize_entry("caveats", &point.caveats)?;
        map.end()
    }
}

/// One line of CSV. What does not apply stays empty.
#[derive(Default)]
struct Line {
    verdict: &'static str,
    images: [String; 2],
    metrics: BTreeMap<Metric, [String; METRIC_COLUMNS.len()]>,
    eval: [String; EVAL_COLUMNS.len()],
    caveats: String,
    /// Each of [`COST_COLUMNS`], on both sides.
    costs: [[String; 2]; COST_COLUMNS.len()],
}

impl Comparison<'_> {
    /// Writes a row for every point and for every eval score, on one side or both.
    pub fn write_csv(&self, out: impl io::Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let all_runs = self.points.iter().flat_map(|point| [&point.runs.baseline, &point.runs.new]);
        let all_runs = all_runs.chain(self.unpaired.iter().map(|point| &point.runs)).flatten();
        let tails = Vec::from_iter(
            Metric::TAILS.into_iter().filter(|&tail| all_runs.clone().any(|run| run.value(tail).is_some())),
        );
        let columns = |metric: Metric| METRIC_COLUMNS.map(|column| format!("{}_{column}", metric.key()));
        let mut header = Vec::from(POINT_COLUMNS.map(String::from));
        header.extend(["verdict", "image_baseline", "image_new"].map(String::from));
        header.extend(Metric::ALL.into_iter().flat_map(columns));
        header.extend(EVAL_COLUMNS.into_iter().chain(["caveats"]).map(String::from));
        // Tails and costs come last, so that the other columns are always in the same place.
        header.extend(tails.iter().copied().flat_map(columns));
        let prices = &self.prices[..];
        let costs = if prices.is_empty() { 0 } else { COST_COLUMNS.len() };
        header
            .extend(COST_COLUMNS[..costs].iter().flat_map(|name| [format!("{name}_baseline"), format!("{name}_new")]));
        let points = self.points.iter().map(|point| Line::paired(point, prices).cells(point.point(), &tails, costs));
        let unpaired =
            self.unpaired.iter().map(|point| Line::unpaired(point, prices).cells(&point.runs[0].point, &tails, costs));
        let evals = self.evals.iter().map(|eval| Line::eval(eval).cells(eval.point, &tails, costs));
        for row in std::iter::once(header).chain(points).chain(unpaired).chain(evals) {
            // The writer's own error hides the kind, and callers must recognise a closed pipe.
            writer.write_record(row).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })?;
        }
        writer.flush()
    }
}

impl Line {
    fn paired(point: &PointComparison<'_>, prices: &[GpuHourPrice]) -> Self {
        let mut line =
            Self { verdict: verdict_key(point.verdict()), caveats: sentences(point.caveats()), ..Self::default() };
        for side in [Side::Baseline, Side::New] {
            line.set_side(side, point.runs(side), prices);
        }
        for change in &point.changes {
            let [.., size, noise] = line.metrics.entry(change.metric).or_default();
            (*size, *noise) = (percent(change.percent), format!("{:.1}%", change.noise_percent));
        }
        line
    }

    fn unpaired(point: &Unpaired<'_>, prices: &[GpuHourPrice]) -> Self {
        let mut line = Self { verdict: only_in_key(point.side), caveats: sentences(&point.caveats), ..Self::default() };
        line.set_side(point.side, &point.runs, prices);
        line
    }

    fn eval(eval: &super::EvalChange<'_>) -> Self {
        let verdict = match (eval.baseline, eval.new) {
            (None, _) => only_in_key(Side::New),
            (_, None) => only_in_key(Side::Baseline),
            _ => verdict_key(eval.verdict.unwrap_or(Verdict::NotComparable)),
        };
        let change = eval.standard_errors.map(signed).unwrap_or_default();
        let noise = eval.noise_standard_errors.map(|errors| format!("{errors:.1}")).unwrap_or_default();
        let name = spreadsheet(&format!("{} {}", eval.task, eval.metric));
        let caveats = eval.slice.as_ref().map(|(side, slice)| format!("the {side} eval {slice}")).unwrap_or_default();
        Self { verdict, eval: [name, exact(eval.baseline), exact(eval.new), change, noise], caveats, ..Self::default() }
    }

    fn set_side(&mut self, side: Side, runs: &[&Measurement], prices: &[GpuHourPrice]) {
        let cost = Cost::of(runs, prices);
        for (cells, value) in self.costs.iter_mut().zip([output_throughput(runs), cost.total, cost.output]) {
            cells[side as usize] = exact(value);
        }
        self.images[side as usize] = spreadsheet(&runs[0].image);
        for (metric, value) in Metric::with_tails().filter_map(|metric| Some((metric, typical(runs, metric)?))) {
            self.metrics.entry(metric).or_default()[side as usize] = value.to_string();
        }
    }

    fn cells(mut self, Point { curve, conc }: &Point, tails: &[Metric], costs: usize) -> Vec<String> {
        let (workload, topology) = (curve.workload.to_string(), curve.topology.to_string());
        let names = [
            &curve.model,
            &workload,
            &curve.hardware,
            &curve.framework,
            &curve.precision,
            &curve.spec_decoding,
            &topology,
        ];
        let leading =
            names.into_iter().map(|name| spreadsheet(name)).chain([conc.to_string(), self.verdict.to_owned()]);
        let mut figures = |metric: &Metric| self.metrics.remove(metric).unwrap_or_default();
        let mut cells = Vec::from_iter(leading.chain(self.images));
        cells.extend(Metric::ALL.iter().flat_map(&mut figures));
        cells.extend(self.eval.into_iter().chain([self.caveats]));
        cells.extend(tails.iter().flat_map(figures));
        cells.extend(self.costs.into_iter().take(costs).flatten());
        cells
    }
}

fn exact(value: Option<f64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn sentences(caveats: &[Caveat]) -> String {
    spreadsheet(&caveats.iter().map(Caveat::to_string).collect::<Vec<_>>().join("; "))
}

fn verdict_key(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Unchanged => "unchanged",
        Verdict::Improved => "improved",
        Verdict::Regressed => "regressed",
        Verdict::NotComparable => "not-comparable",
    }
}

fn only_in_key(side: Side) -> &'static str {
    if side == Side::New { "only-in-new" } else { "only-in-baseline" }
}
