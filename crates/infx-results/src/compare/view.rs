//! What the tables of a comparison hold.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use super::table::{Cell, Column, Section, Table};
use super::{Caveat, CaveatKind, Comparison, EvalChange, PointComparison, Side, Unpaired, Verdict, typical};
use crate::measurement::{CacheHits, Measurement, Metric};
use crate::point::words;
use crate::price::Cost;
use crate::stats;
use crate::text::{WIDTH, list, number, percent, signed, wrap};

const ABSENT: &str = "n/a";

/// One row of a curve's tables: a point on one side, or on both.
struct Line<'c, 'a> {
    /// The baseline's runs, then the new ones.
    sides: Vec<&'c [&'a Measurement]>,
    caveats: &'c [Caveat],
    compared: Option<&'c PointComparison<'a>>,
}

/// For a terminal: what failed, the tables, then the summary, where the eye lands.
///
/// The alternate form, `{:#}`, ends with the [`conclusion`](Comparison::conclusion).
impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sections().try_for_each(|section| write!(f, "{section}"))?;
        let conclusion = self.conclusion().filter(|_| f.alternate());
        let mut paragraph = |first: &str, text: &str| {
            let indents = std::iter::once(first).chain(std::iter::repeat("  "));
            indents.zip(wrap(text, WIDTH - 2)).try_for_each(|(indent, line)| writeln!(f, "{indent}{line}"))
        };
        paragraph("", &self.headline())?;
        self.remarks().iter().try_for_each(|remark| paragraph("- ", remark))?;
        conclusion.map_or(Ok(()), |conclusion| paragraph("\n", &conclusion))
    }
}

impl Comparison<'_> {
    /// What failed; each curve, those with a regression first; evals; then the points on one side only.
    pub(crate) fn sections(&self) -> impl Iterator<Item = Section> {
        let has_baseline = self.has_baseline;
        let unpaired = move |is_here: bool| is_here.then(|| self.unpaired_sections()).into_iter().flatten();
        let points = self.curve_sections().chain(unpaired(!has_baseline));
        self.failure_section().into_iter().chain(points).chain(self.eval_sections()).chain(unpaired(has_baseline))
    }

    pub(crate) fn failure_section(&self) -> Option<Section> {
        let jobs = self.failed_jobs.iter().map(|job| (job.name.clone(), job.reason.clone()));
        let runs =
            self.unusable_new.iter().map(|run| (run.point.to_string(), format!("the {} {}", run.what, run.faults)));
        let (what, why): (Vec<_>, Vec<_>) = jobs.chain(runs).unzip();
        let has_rows = !what.is_empty();
        let what = Column::text("job or point", what.into_iter().map(|what| Cell::judged(what, Verdict::Regressed)));
        let columns = vec![what, Column::text("reason", why.into_iter().map(Cell::plain))];
        has_rows.then(|| Section::new("Failed", [Table { columns }]))
    }

    pub(crate) fn curve_sections(&self) -> impl Iterator<Item = Section> {
        let mut curves: Vec<_> = self.points.chunk_by(|a, b| a.point().curve == b.point().curve).collect();
        curves.sort_by_cached_key(|curve| !curve.iter().any(PointComparison::is_worse));
        curves.into_iter().map(|points| {
            let lines = Vec::from_iter(points.iter().map(|point| Line {
                sides: vec![point.runs(Side::Baseline), point.runs(Side::New)],
                caveats: point.caveats(),
                compared: Some(point),
            }));
            let throughput = [figures(&lines, Metric::Throughput), change(&lines, Metric::Throughput), output(&lines)];
            let verdicts = notes(&lines).into_iter().zip(points).map(|(notes, point)| {
                let notes = [verdict_text(point), notes];
                Cell::judged(
                    Vec::from_iter(notes.into_iter().filter(|note| !note.is_empty())).join("; "),
                    point.verdict(),
                )
            });
            let main = table(&lines, throughput.into_iter().chain([Some(Column::text("verdict", verdicts))]));
            let latencies = shown_percentiles(&lines).into_iter().map(|percentile| {
                table(&lines, Metric::latencies(percentile).flat_map(|it| [figures(&lines, it), change(&lines, it)]))
            });
            let tables = [main].into_iter().chain(latencies).chain([self.cost_table(&lines), cache_table(&lines)]);
            Section::new(&points[0].point().curve, tables.flatten())
        })
    }

    pub(crate) fn eval_sections(&self) -> impl Iterator<Item = Section> {
        let curves = self.evals.chunk_by(|a, b| a.curve == b.curve);
        curves.map(|evals| {
            Section::new(format_args!("Evals: {}", evals[0].curve), [eval_table(evals, self.has_baseline)])
        })
    }

    pub(crate) fn unpaired_sections(&self) -> impl Iterator<Item = Section> {
        let curves = self.unpaired.chunk_by(|a, b| a.side == b.side && a.runs[0].point.curve == b.runs[0].point.curve);
        curves.filter(|points| points[0].is_of_interest()).map(|points| {
            let lines = Vec::from_iter(points.iter().map(|point| Line {
                sides: vec![&point.runs],
                caveats: &point.caveats,
                compared: None,
            }));
            let medians = Metric::latencies(50).map(|metric| figures(&lines, metric));
            let figures_first = [figures(&lines, Metric::Throughput), output(&lines)].into_iter().chain(medians);
            let notes = Column::text("notes", notes(&lines).into_iter().map(Cell::plain));
            let main = table(
                &lines,
                figures_first.chain([Some(notes).filter(|it| it.cells.iter().any(|cell| !cell.text.is_empty()))]),
            );
            // Beside a baseline, a point on one side only is a footnote.
            let tails =
                shown_percentiles(&lines).into_iter().filter(|&percentile| percentile > 50 && !self.has_baseline);
            let tails = table(&lines, tails.flat_map(Metric::latencies).map(|metric| figures(&lines, metric)));
            let tables = [main, tails, self.cost_table(&lines), cache_table(&lines)];
            Section::new(self.unpaired_title(&points[0]), tables.into_iter().flatten())
        })
    }

    fn unpaired_title(&self, point: &Unpaired<'_>) -> String {
        let run = point.runs[0];
        let weights = if run.checkpoint == run.point.curve.model { "" } else { &run.checkpoint };
        let curve = run.point.curve.to_string();
        match (self.has_baseline, point.side) {
            (false, _) => curve,
            (true, Side::Baseline) => words(["Only in the baseline:", &curve, weights]),
            (true, Side::New) => words(["Only in the new results:", &curve, weights]),
        }
    }

    fn cost_table(&self, lines: &[Line<'_, '_>]) -> Option<Table> {
        let cost = |runs: &[&Measurement]| Cost::of(runs, &self.prices);
        let total = column(lines, "cost of a million", "tokens, in and out", |runs| cost(runs).total.map(number));
        table(lines, [total, column(lines, "cost of a million", "output tokens", |runs| cost(runs).output.map(number))])
    }
}

/// The concurrency and `columns`, if there are any.
fn table(lines: &[Line<'_, '_>], columns: impl IntoIterator<Item = Option<Column>>) -> Option<Table> {
    let concs = lines.iter().map(|line| Cell::plain(line.sides[0][0].point.conc.to_string()));
    let columns = Vec::from_iter([Column::numbers("conc", "", concs)].into_iter().chain(columns.into_iter().flatten()));
    (columns.len() > 1).then_some(Table { columns })
}

/// Each side's figure, with an arrow between them. A column with no figure at all is left out.
fn column(
    lines: &[Line<'_, '_>],
    name: &str,
    unit: &str,
    figure: impl Fn(&[&Measurement]) -> Option<String>,
) -> Option<Column> {
    lines.iter().flat_map(|line| &line.sides).find_map(|runs| figure(runs))?;
    let cell = |line: &Line<'_, '_>| {
        let sides = line.sides.iter().map(|runs| figure(runs).unwrap_or_else(|| ABSENT.to_owned()));
        Cell::plain(Vec::from_iter(sides).join(" → "))
    };
    Some(Column::numbers(name, unit, lines.iter().map(cell)))
}

fn figures(lines: &[Line<'_, '_>], metric: Metric) -> Option<Column> {
    column(lines, &metric.name(), metric.unit(), |runs| Some(metric.figure(typical(runs, metric)?)))
}

fn output(lines: &[Line<'_, '_>]) -> Option<Column> {
    let per_gpu = Metric::Throughput;
    column(lines, "output", per_gpu.unit(), |runs| Some(per_gpu.figure(output_throughput(runs)?)))
}

/// A gain is highlighted only where it can be believed.
fn change(lines: &[Line<'_, '_>], metric: Metric) -> Option<Column> {
    let points = || lines.iter().filter_map(|line| line.compared);
    let band = points().filter_map(|point| Some(point.change(metric)?.noise_percent)).reduce(f64::max)?;
    let cell = |point: &PointComparison<'_>| {
        let Some(change) = point.change(metric) else { return Cell::plain(ABSENT) };
        let is_believed = change.verdict == Verdict::Regressed || point.verdict() != Verdict::NotComparable;
        Cell::judged(percent(change.percent), is_believed.then_some(change.verdict))
    };
    Some(Column::numbers("change", format!("noise ±{band:.*}%", usize::from(band < 10.0)), points().map(cell)))
}

/// The median, the highest tail that was measured, and any other tail that moved by more than noise.
fn shown_percentiles(lines: &[Line<'_, '_>]) -> Vec<u8> {
    let has_moved = |metric: Metric| {
        let mut changes = lines.iter().filter_map(|line| line.compared?.change(metric));
        changes.any(|change| change.verdict == Verdict::Regressed)
    };
    let is_measured =
        |metric: Metric| lines.iter().flat_map(|line| &line.sides).any(|runs| typical(runs, metric).is_some());
    let highest = Metric::PERCENTILES.into_iter().rfind(|&percentile| Metric::latencies(percentile).any(is_measured));
    let is_shown = |&percentile: &u8| {
        percentile == 50 || Some(percentile) == highest || Metric::latencies(percentile).any(has_moved)
    };
    Metric::PERCENTILES.into_iter().filter(is_shown).collect()
}

fn cache_table(lines: &[Line<'_, '_>]) -> Option<Table> {
    let columns = CacheHits::NAMES.into_iter().enumerate().map(|(kind, name)| {
        column(lines, name, "cache hit rate", |runs| {
            Some(format!("{:.1}%", cache_hit_rates(runs)?.rates()[kind]? * 100.0))
        })
    });
    table(lines, columns)
}

/// The median of each rate, if the runs have any.
pub(crate) fn cache_hit_rates(runs: &[&Measurement]) -> Option<CacheHits> {
    let median = |kind: usize| stats::median(runs.iter().filter_map(|run| run.cache_hits.rates()[kind]));
    let [gpu, external, overall, theoretical] = std::array::from_fn(median);
    Some(CacheHits { gpu, external, overall, theoretical }).filter(|rates| *rates != CacheHits::default())
}

pub(crate) fn output_throughput(runs: &[&Measurement]) -> Option<f64> {
    stats::median(runs.iter().filter_map(|run| run.output_throughput))
}

fn verdict_text(point: &PointComparison<'_>) -> String {
    let worse = list(point.changed(Verdict::Regressed).map(|change| change.metric));
    match point.verdict() {
        Verdict::Regressed => format!("regressed in {worse}"),
        verdict if point.is_worse() => format!("{verdict}; worse in {worse}"),
        verdict => verdict.to_string(),
    }
}

/// The caveats that set each row apart. Those of every row are left to the summary, which gives each once.
fn notes(lines: &[Line<'_, '_>]) -> Vec<String> {
    let kinds = |line: &Line<'_, '_>| BTreeSet::from_iter(line.caveats.iter().map(|caveat| (caveat.side, caveat.kind)));
    let common = lines.iter().map(kinds).reduce(|a, b| &a & &b).unwrap_or_default();
    let notes = |line: &Line<'_, '_>| {
        let note = |(side, kind): (Side, _)| match line.compared {
            Some(_) => format!("{side} {}", brief(kind)),
            None => brief(kind).to_owned(),
        };
        Vec::from_iter((&kinds(line) - &common).into_iter().map(note)).join("; ")
    };
    lines.iter().map(notes).collect()
}

fn brief(kind: CaveatKind) -> &'static str {
    match kind {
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
        CaveatKind::TooFewRequests => "too few requests",
        CaveatKind::OtherTopology => "other topology",
    }
}

fn eval_table(evals: &[EvalChange<'_>], has_baseline: bool) -> Table {
    let cells = |text: fn(&EvalChange<'_>) -> Option<String>| {
        evals.iter().map(move |eval| Cell::plain(text(eval).unwrap_or_else(|| ABSENT.to_owned())))
    };
    let judged = |text: fn(&EvalChange<'_>) -> Option<String>| {
        cells(text).zip(evals).map(|(cell, eval)| Cell { verdict: eval.verdict, ..cell })
    };
    let mut columns = vec![
        Column::numbers("conc", "", cells(|eval| Some(eval.point.conc.to_string()))),
        Column::text("task", cells(|eval| Some(format!("{} {}", eval.task, eval.metric)))),
    ];
    let new = cells(|eval| Some(format!("{:.4}", eval.new?)));
    if !has_baseline {
        columns.push(Column::numbers("score", "", new));
        return Table { columns };
    }
    columns.extend([
        Column::numbers("baseline", "", cells(|eval| Some(format!("{:.4}", eval.baseline?)))),
        Column::numbers("new", "", new),
        Column::numbers("change", "", judged(|eval| eval.describe_difference())),
        Column::numbers("in errors", "", judged(|eval| Some(format!("{} SE", signed(eval.standard_errors?))))),
        Column::numbers("noise", "", cells(|eval| Some(format!("±{:.1} SE", eval.noise_standard_errors?)))),
        Column::text("verdict", judged(|eval| Some(eval_verdict(eval)))),
    ]);
    Table { columns }
}

fn eval_verdict(eval: &EvalChange<'_>) -> String {
    match (eval.verdict, eval.baseline, eval.new) {
        (Some(Verdict::Unchanged), ..) => "not significant".into(),
        (Some(verdict), ..) => verdict.to_string(),
        (None, None, _) => "no baseline".into(),
        (None, _, None) => "only in the baseline".into(),
        (None, ..) => "no standard error".into(),
    }
}
