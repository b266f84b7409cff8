//! A comparison as tables of text, which every human-readable format lays out in its own way.

use std::borrow::Cow;
use std::fmt::{self, Display};

use super::{Caveat, CaveatKind, Change, Comparison, EvalChange, PointComparison, Side, Unpaired, Verdict, typical};
use crate::measurement::{CacheHits, Measurement, Metric};
use crate::point::words;
use crate::stats;
use crate::text::{list, percent, plain, signed};

const ABSENT: &str = "n/a";

/// A table for people to read. Its text has no control characters, and is otherwise unescaped.
///
/// It displays as its title, then its columns aligned for a terminal.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// What the rows have in common.
    pub title: String,
    /// The columns' names.
    pub header: Vec<String>,
    /// The rows.
    pub rows: Vec<Vec<Cell>>,
}

/// One cell of a [`Table`].
#[derive(Clone, Debug)]
pub(crate) struct Cell {
    /// What it shows.
    pub text: String,
    /// The verdict to highlight it with.
    pub verdict: Option<Verdict>,
}

impl Cell {
    fn plain(text: impl ToString) -> Self {
        Self::judged(text, None)
    }

    fn judged(text: impl ToString, verdict: impl Into<Option<Verdict>>) -> Self {
        let text = text.to_string();
        let text = if let Cow::Owned(escaped) = plain(&text) { escaped } else { text };
        Self { text, verdict: verdict.into() }
    }
}

impl Table {
    fn new(
        title: impl ToString,
        header: impl IntoIterator<Item = String>,
        rows: impl Iterator<Item = Vec<Cell>>,
    ) -> Self {
        Self { title: Cell::plain(title).text, header: header.into_iter().collect(), rows: rows.collect() }
    }
}

/// A large comparison has a million cells, none of which needs wrapping, so they are padded directly.
impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths: Vec<usize> = self.header.iter().map(|name| name.chars().count()).collect();
        for row in &self.rows {
            widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.text.chars().count().max(*width));
        }
        writeln!(f, "{}\n{}", self.title, aligned(self.header.iter(), &widths))?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{}", aligned(row.iter().map(|cell| &cell.text), &widths)))
    }
}

fn aligned<'a>(cells: impl Iterator<Item = &'a String>, widths: &[usize]) -> String {
    const GAP: usize = 2;
    let mut line = String::with_capacity(widths.iter().map(|width| width + 2 * GAP).sum());
    for (text, width) in cells.zip(widths) {
        line.push_str(text);
        line.extend(std::iter::repeat_n(' ', width + GAP - text.chars().count()));
    }
    line.truncate(line.trim_end().len());
    line
}

/// For a terminal: what failed, the tables, then the headline and the remarks, where the eye lands.
impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tables().try_for_each(|table| writeln!(f, "{table}"))?;
        writeln!(f, "{}", self.headline())?;
        self.remarks().iter().try_for_each(|remark| writeln!(f, "- {remark}"))
    }
}

impl Comparison<'_> {
    /// What failed; the tables of each curve, those with a regression first; evals; then the points on one side only.
    pub(crate) fn tables(&self) -> impl Iterator<Item = Table> {
        let mut curves: Vec<_> = self.points.chunk_by(|a, b| a.point().curve == b.point().curve).collect();
        curves.sort_by_cached_key(|curve| !curve.iter().any(PointComparison::is_worse));
        let evals = self.evals.chunk_by(|a, b| a.point.curve == b.point.curve);
        let unpaired =
            self.unpaired.chunk_by(|a, b| a.side == b.side && a.runs[0].point.curve == b.runs[0].point.curve);
        let tables = self.failure_table().into_iter().chain(curves.into_iter().flat_map(curve_tables));
        tables
            .chain(evals.map(eval_table))
            .chain(unpaired.flat_map(|points| unpaired_tables(points, self.has_baseline)))
    }

    fn failure_table(&self) -> Option<Table> {
        let jobs = self.failed_jobs.iter().map(|job| (job.name.clone(), job.reason.clone()));
        let runs =
            self.unusable_new.iter().map(|run| (run.point.to_string(), format!("the {} {}", run.what, run.faults)));
        let rows = jobs.chain(runs).map(|(what, why)| vec![Cell::judged(what, Verdict::Regressed), Cell::plain(why)]);
        Some(Table::new("Failed", ["job or point", "reason"].map(String::from), rows))
            .filter(|table| !table.rows.is_empty())
    }
}

/// The main figures of a curve, then its tails and its cache hit rates, if it has any.
fn curve_tables(points: &[PointComparison<'_>]) -> impl Iterator<Item = Table> + use<> {
    let curve = &points[0].point().curve;
    let mut main = changes_table(curve, points, &Metric::ALL);
    main.header.push("verdict".to_owned());
    for (row, point) in main.rows.iter_mut().zip(points) {
        row.push(Cell::judged(verdict_text(point), point.verdict()));
    }
    let is_compared = |tail: &Metric| points.iter().any(|point| point.change(*tail).is_some());
    let tails = Vec::from_iter(Metric::TAILS.into_iter().filter(is_compared));
    let tails = (!tails.is_empty()).then(|| changes_table(format_args!("Tails: {curve}"), points, &tails));
    let sides = points.iter().map(|point| vec![point.runs(Side::Baseline), point.runs(Side::New)]);
    [Some(main), tails, cache_table(curve, sides.collect())].into_iter().flatten()
}

fn changes_table(title: impl ToString, points: &[PointComparison<'_>], metrics: &[Metric]) -> Table {
    let heading = |metric: Metric| {
        let widest = points.iter().filter_map(|point| Some(point.change(metric)?.noise_percent)).reduce(f64::max);
        widest.map_or_else(|| metric.heading(), |band| format!("{}, noise ±{band:.1}%", metric.heading()))
    };
    let header = metrics.iter().flat_map(|&metric| [heading(metric), "change".to_owned()]);
    let row = |point: &PointComparison<'_>| {
        let is_comparable = point.verdict() != Verdict::NotComparable;
        let mut cells = vec![Cell::plain(point.point().conc)];
        for &metric in metrics {
            let [baseline, new] = [Side::Baseline, Side::New].map(|side| value(point.runs(side), metric));
            cells.push(Cell::plain(format_args!("{baseline} → {new}")));
            cells.push(
                point.change(metric).map_or_else(|| Cell::plain(ABSENT), |change| change_cell(change, is_comparable)),
            );
        }
        cells
    };
    Table::new(title, ["conc".to_owned()].into_iter().chain(header), points.iter().map(row))
}

/// A gain is highlighted only where it can be believed.
fn change_cell(change: &Change, is_comparable: bool) -> Cell {
    Cell::judged(
        percent(change.percent),
        Some(change.verdict).filter(|&verdict| is_comparable || verdict == Verdict::Regressed),
    )
}

/// Each of `points` has the runs of one side, or of both.
fn cache_table(curve: impl Display, points: Vec<Vec<&[&Measurement]>>) -> Option<Table> {
    points.iter().flatten().find_map(|runs| cache_hit_rates(runs))?;
    let row = |sides: &Vec<&[&Measurement]>| {
        let rates = Vec::from_iter(sides.iter().map(|runs| cache_hit_rates(runs).unwrap_or_default().rates()));
        let share = |rate: Option<f64>| rate.map_or(ABSENT.to_owned(), |rate| format!("{:.1}%", rate * 100.0));
        let cell = |kind: usize| Cell::plain(Vec::from_iter(rates.iter().map(|side| share(side[kind]))).join(" → "));
        [Cell::plain(sides[0][0].point.conc)].into_iter().chain((0..CacheHits::NAMES.len()).map(cell)).collect()
    };
    let header = ["conc"].into_iter().chain(CacheHits::NAMES).map(String::from);
    Some(Table::new(format_args!("Cache hit rates: {curve}"), header, points.iter().map(row)))
}

/// The median of each rate, if the runs have any.
pub(crate) fn cache_hit_rates(runs: &[&Measurement]) -> Option<CacheHits> {
    let median = |kind: usize| stats::median(runs.iter().filter_map(|run| run.cache_hits.rates()[kind]));
    let [gpu, external, overall, theoretical] = std::array::from_fn(median);
    Some(CacheHits { gpu, external, overall, theoretical }).filter(|rates| *rates != CacheHits::default())
}

fn verdict_text(point: &PointComparison<'_>) -> String {
    let verdict = point.verdict();
    let worse = point.is_worse().then(|| {
        let word = if verdict == Verdict::Regressed { "regressed" } else { "worse" };
        format!("{word} in {}", list(point.changed(Verdict::Regressed).map(|change| change.metric)))
    });
    let lead = (verdict != Verdict::Regressed).then(|| verdict.to_string());
    let parts = lead
        .into_iter()
        .chain(worse)
        .chain(point.caveats().iter().map(|caveat| format!("{} {}", caveat.side, brief(caveat))));
    parts.collect::<Vec<_>>().join("; ")
}

fn brief(caveat: &Caveat) -> &'static str {
    match caveat.kind {
        CaveatKind::DidNotSpeculate => "did not speculate",
        CaveatKind::UnlabelledSpeculation => "speculated",
        CaveatKind::ClientBound => "client-bound",
        CaveatKind::Simulated => "simulated",
        CaveatKind::Incomplete => "incomplete",
        CaveatKind::Queued => "queued",
        CaveatKind::Contradictory => "contradicts itself",
        CaveatKind::OtherLengths => "other lengths",
        CaveatKind::WarmPrefixCache => "warm prefix cache",
        CaveatKind::BundledFirstEvent => "bundled first event",
        CaveatKind::ImpossiblePower => "impossible power",
    }
}

fn eval_table(evals: &[EvalChange<'_>]) -> Table {
    let header = ["conc", "task", "score", "baseline", "new", "change", "noise", "verdict"].map(String::from);
    let score = |score: Option<f64>| Cell::plain(score.map_or(ABSENT.into(), |score| format!("{score:.4}")));
    let row = |eval: &EvalChange<'_>| {
        let change = eval.standard_errors.map_or(ABSENT.into(), |errors| format!("{} SE", signed(errors)));
        let noise = eval.noise_standard_errors.map_or(ABSENT.into(), |errors| format!("±{errors:.1} SE"));
        let verdict = match (eval.verdict, eval.baseline, eval.new) {
            (Some(Verdict::Unchanged), ..) => "not significant".into(),
            (Some(verdict), ..) => verdict.to_string(),
            (None, None, _) => "no baseline".into(),
            (None, _, None) => "only in the baseline".into(),
            (None, ..) => "no standard error to judge by".into(),
        };
        let verdict = match &eval.slice {
            Some((side, slice)) => format!("{verdict}; {side} {slice}"),
            None => verdict,
        };
        let names = [Cell::plain(eval.point.conc), Cell::plain(eval.task), Cell::plain(eval.metric)];
        let judged = [Cell::judged(change, eval.verdict), Cell::plain(noise), Cell::judged(verdict, eval.verdict)];
        names.into_iter().chain([score(eval.baseline), score(eval.new)]).chain(judged).collect()
    };
    Table::new(format_args!("Evals: {}", evals[0].point.curve), header, evals.iter().map(row))
}

fn unpaired_tables(points: &[Unpaired<'_>], has_baseline: bool) -> impl Iterator<Item = Table> + use<> {
    let header = ["conc".to_owned()]
        .into_iter()
        .chain(Metric::ALL.map(Metric::heading))
        .chain(["image", "notes"].map(String::from));
    let row = |point: &Unpaired<'_>| {
        let run = point.runs[0];
        let values = Metric::ALL.map(|metric| Cell::plain(value(&point.runs, metric)));
        let notes = [Cell::plain(&run.image), Cell::plain(list(point.caveats.iter().map(brief)))];
        [Cell::plain(run.point.conc)].into_iter().chain(values).chain(notes).collect()
    };
    let run = points[0].runs[0];
    let weights = if run.checkpoint == run.point.curve.model { "" } else { &run.checkpoint };
    let curve = run.point.curve.to_string();
    let title = match (has_baseline, points[0].side) {
        (false, _) => curve,
        (true, Side::Baseline) => words(["Only in the baseline:", &curve, weights]),
        (true, Side::New) => words(["Only in the new results:", &curve, weights]),
    };
    let is_measured = |tail: &Metric| points.iter().any(|point| typical(&point.runs, *tail).is_some());
    let tails = Vec::from_iter(Metric::TAILS.into_iter().filter(is_measured));
    let tail_row = |point: &Unpaired<'_>| {
        let values = tails.iter().map(|&tail| Cell::plain(value(&point.runs, tail)));
        [Cell::plain(point.runs[0].point.conc)].into_iter().chain(values).collect()
    };
    let tail_header = ["conc".to_owned()].into_iter().chain(tails.iter().map(|tail| tail.heading()));
    // Beside a baseline, a point on one side only is a footnote.
    let tails = (!has_baseline && !tails.is_empty())
        .then(|| Table::new(format_args!("Tails: {title}"), tail_header, points.iter().map(tail_row)));
    let caches = cache_table(&title, points.iter().map(|point| vec![&point.runs[..]]).collect());
    [Some(Table::new(title, header, points.iter().map(row))), tails, caches].into_iter().flatten()
}

fn value(runs: &[&Measurement], metric: Metric) -> String {
    typical(runs, metric).map_or_else(|| ABSENT.to_owned(), |value| metric.figure(value))
}
