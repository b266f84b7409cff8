//! The plots of one model and workload: what goes where, before anything is drawn.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::axis::Axis;
use crate::compare::{
    Caveat, CaveatKind, Comparison, PointComparison, Side, Verdict, are_usable, cache_hit_rates, output_throughput,
    typical,
};
use crate::measurement::{CacheHits, Measurement, Metric};
use crate::point::{Curve, Workload, words};
use crate::price::Cost;
use crate::text::{number, percent};

/// With more frontier points than this, labels would cover the plot.
const MOST_LABELS: usize = 24;

/// One side's result at one point.
#[derive(Clone, Copy)]
struct Dot<'c, 'a> {
    side: Side,
    runs: &'c [&'a Measurement],
    caveats: &'c [Caveat],
    compared: Option<&'c PointComparison<'a>>,
    cost: Cost,
    /// Whether the page says already that everything is simulated.
    is_all_simulated: bool,
}

pub(super) struct Panel {
    pub title: String,
    /// Each hardware and software stack has a colour, by its position here.
    pub stacks: IndexSet<String>,
    pub has_baseline: bool,
    /// The frontier first, then the latencies and their tails, the output, the cost and the cache hit rate.
    pub plots: Vec<Plot>,
}

pub(super) struct Plot {
    pub name: String,
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub traces: Vec<Trace>,
}

/// Marks of one colour and side, with a line through those that are on it.
pub(super) struct Trace {
    pub stack: usize,
    pub side: Side,
    pub marks: Vec<Mark>,
}

pub(super) struct Mark {
    pub x: f64,
    pub y: f64,
    pub is_on_line: bool,
    pub has_caveat: bool,
    pub label: Option<u32>,
    /// The lines to show on hover.
    pub details: Vec<String>,
}

pub(super) fn panels(comparison: &Comparison<'_>) -> Vec<Panel> {
    let is_all_simulated = comparison.is_simulated();
    let paired = comparison.points.iter().flat_map(|point| {
        [Side::Baseline, Side::New].map(|side| Dot {
            side,
            runs: point.runs(side),
            caveats: point.caveats(),
            compared: Some(point),
            cost: Cost::of(point.runs(side), &comparison.prices),
            is_all_simulated,
        })
    });
    let unpaired = comparison.unpaired.iter().filter(|point| point.is_of_interest()).map(|point| Dot {
        side: point.side,
        runs: &point.runs,
        caveats: &point.caveats,
        compared: None,
        cost: Cost::of(&point.runs, &comparison.prices),
        is_all_simulated,
    });
    let mut by_title: BTreeMap<String, Vec<Dot<'_, '_>>> = BTreeMap::new();
    for dot in paired.chain(unpaired).filter(|dot| are_usable(dot.runs)) {
        by_title.entry(title(dot.curve())).or_default().push(dot);
    }
    by_title.into_iter().map(|(title, dots)| Panel::new(title, &dots)).collect()
}

fn title(curve: &Curve) -> String {
    let workload = (curve.workload != Workload::UNSTATED).then(|| curve.workload.name());
    match (curve.model.as_str(), workload) {
        ("", workload) => workload.unwrap_or_else(|| "Results".to_owned()),
        (model, None) => model.to_owned(),
        (model, Some(workload)) => format!("{model} · {workload}"),
    }
}

impl Panel {
    fn new(title: String, dots: &[Dot<'_, '_>]) -> Self {
        let mut stacks: IndexSet<String> = dots.iter().map(|dot| dot.curve().stack()).collect();
        stacks.sort();
        let is_measured = |metric| dots.iter().any(|dot| dot.value(metric).is_some());
        let tail = Metric::PERCENTILES.into_iter().rfind(|&tail| tail > 50 && Metric::latencies(tail).any(is_measured));
        let latencies = [50].into_iter().chain(tail).flat_map(Metric::latencies);
        let plots = std::iter::once(frontier_plot(dots, &stacks))
            .chain(latencies.map(|metric| latency_plot(metric, dots, &stacks)))
            .chain([output_plot(dots, &stacks), cost_plot(dots, &stacks), cache_plot(dots, &stacks)]);
        let plots = plots.filter(|plot| !plot.traces.is_empty()).collect();
        Self { title, has_baseline: dots.iter().any(|dot| dot.side == Side::Baseline), stacks, plots }
    }
}

fn frontier_plot(dots: &[Dot<'_, '_>], stacks: &IndexSet<String>) -> Plot {
    let mut traces = traces(dots, stacks, |_| None, |dot| dot.interactivity().zip(dot.value(Metric::Throughput)));
    traces.iter_mut().for_each(|trace| mark_frontier(&mut trace.marks));
    let is_crowded = marks(&traces).filter(|mark| mark.is_on_line).count() > MOST_LABELS;
    for mark in traces.iter_mut().flat_map(|trace| &mut trace.marks).filter(|mark| is_crowded || !mark.is_on_line) {
        mark.label = None;
    }
    Plot {
        name: "frontier".into(),
        title: "Throughput per GPU against interactivity, with the Pareto frontier".into(),
        x: Axis::linear("interactivity (tok/s/user)", marks(&traces).map(|mark| mark.x)),
        y: Axis::linear("throughput per GPU (tok/s)", marks(&traces).map(|mark| mark.y)),
        traces,
    }
}

fn latency_plot(metric: Metric, dots: &[Dot<'_, '_>], stacks: &IndexSet<String>) -> Plot {
    let traces = against_concurrency(dots, stacks, |dot| Some(metric.in_unit(dot.value(metric)?)));
    Plot {
        name: metric.key().trim_start_matches("median_").replace('_', "-"),
        title: format!("{} against concurrency", metric.name().replace("median", "Median")),
        x: Axis::logarithmic("concurrency", 2.0, marks(&traces).map(|mark| mark.x)),
        y: Axis::fitting(
            if metric.unit() == "ms" { "milliseconds" } else { "seconds" },
            marks(&traces).map(|mark| mark.y),
        ),
        traces,
    }
}

fn output_plot(dots: &[Dot<'_, '_>], stacks: &IndexSet<String>) -> Plot {
    let traces = against_concurrency(dots, stacks, |dot| output_throughput(dot.runs));
    Plot {
        name: "output".into(),
        title: "Output per GPU against concurrency".into(),
        x: Axis::logarithmic("concurrency", 2.0, marks(&traces).map(|mark| mark.x)),
        y: Axis::linear("tokens a second", marks(&traces).map(|mark| mark.y)),
        traces,
    }
}

/// Of output tokens, unless no result says how many of its tokens those were.
fn cost_plot(dots: &[Dot<'_, '_>], stacks: &IndexSet<String>) -> Plot {
    let of_output = dots.iter().any(|dot| dot.cost.output.is_some());
    let traces = against_concurrency(dots, stacks, |dot| if of_output { dot.cost.output } else { dot.cost.total });
    Plot {
        name: "cost".into(),
        title: format!("Cost of a million {}tokens", if of_output { "output " } else { "" }),
        x: Axis::logarithmic("concurrency", 2.0, marks(&traces).map(|mark| mark.x)),
        y: Axis::fitting("cost", marks(&traces).map(|mark| mark.y)),
        traces,
    }
}

fn cache_plot(dots: &[Dot<'_, '_>], stacks: &IndexSet<String>) -> Plot {
    let rate = |dot: &Dot<'_, '_>| cache_hit_rates(dot.runs).and_then(|rates| rates.overall.or(rates.gpu));
    let traces = against_concurrency(dots, stacks, |dot| Some(rate(dot)? * 100.0));
    Plot {
        name: "cache".into(),
        title: "Cache hit rate against concurrency".into(),
        x: Axis::logarithmic("concurrency", 2.0, marks(&traces).map(|mark| mark.x)),
        y: Axis::linear("% of prompt tokens", marks(&traces).map(|mark| mark.y)),
        traces,
    }
}

fn against_concurrency(
    dots: &[Dot<'_, '_>],
    stacks: &IndexSet<String>,
    y: impl Fn(&Dot<'_, '_>) -> Option<f64>,
) -> Vec<Trace> {
    let mut traces = traces(dots, stacks, Some, |dot| Some((dot.runs[0].point.conc.into(), y(dot)?)));
    traces.iter_mut().flat_map(|trace| &mut trace.marks).for_each(|mark| mark.label = None);
    traces
}

/// A trace for each side and stack, parted further by `part`, with its marks from left to right.
fn traces<'a>(
    dots: &[Dot<'_, 'a>],
    stacks: &IndexSet<String>,
    part: impl Fn(&'a Curve) -> Option<&'a Curve>,
    place: impl Fn(&Dot<'_, 'a>) -> Option<(f64, f64)>,
) -> Vec<Trace> {
    let mut grouped: BTreeMap<_, Vec<Mark>> = BTreeMap::new();
    for (dot, (x, y)) in dots.iter().filter_map(|dot| Some((dot, place(dot)?))) {
        let stack = stacks.get_index_of(&dot.curve().stack()).unwrap_or_default();
        let (has_caveat, label) = (dot.own_caveats().next().is_some(), Some(dot.runs[0].point.conc));
        let mark = Mark { x, y, is_on_line: true, has_caveat, label, details: dot.details() };
        grouped.entry((dot.side, stack, part(dot.curve()))).or_default().push(mark);
    }
    grouped.values_mut().for_each(|marks| marks.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y))));
    grouped.into_iter().map(|((side, stack, _), marks)| Trace { stack, side, marks }).collect()
}

fn marks(traces: &[Trace]) -> impl Iterator<Item = &Mark> + Clone {
    traces.iter().flat_map(|trace| &trace.marks)
}

/// A mark is on the frontier unless another is at least as good in both respects. `marks` are sorted.
fn mark_frontier(marks: &mut [Mark]) {
    let mut highest = f64::MIN;
    for mark in marks.iter_mut().rev() {
        mark.is_on_line = mark.y > highest;
        highest = highest.max(mark.y);
    }
}

impl<'a> Dot<'_, 'a> {
    /// A baseline is drawn with the curve that it is compared with, whatever its own label.
    fn curve(&self) -> &'a Curve {
        &self.compared.map_or(&self.runs[0].point, PointComparison::point).curve
    }

    fn value(&self, metric: Metric) -> Option<f64> {
        typical(self.runs, metric)
    }

    fn interactivity(&self) -> Option<f64> {
        self.value(Metric::Tpot).map(f64::recip).filter(|speed| speed.is_finite())
    }

    fn own_caveats(&self) -> impl Iterator<Item = &Caveat> {
        self.caveats
            .iter()
            .filter(|it| it.side == self.side && !(self.is_all_simulated && it.kind == CaveatKind::Simulated))
    }

    fn details(&self) -> Vec<String> {
        let (run, side) = (self.runs[0], self.compared.map(|_| format!("({})", self.side)).unwrap_or_default());
        let figure = |metric: Metric| {
            let change = self.compared.filter(|_| self.side == Side::New).and_then(|point| point.change(metric));
            let change = change.filter(|change| change.verdict != Verdict::NotComparable);
            let change = change.map(|change| format!("({})", percent(change.percent))).unwrap_or_default();
            Some(words([
                format!("{} ({}):", metric.name(), metric.unit()).as_str(),
                &metric.figure(self.value(metric)?),
                &change,
            ]))
        };
        let mut lines = vec![words([run.point.to_string().as_str(), &side]), run.image.clone()];
        lines.extend(Metric::ALL.into_iter().chain(Metric::latencies(99)).filter_map(figure));
        lines.extend(output_throughput(self.runs).map(|output| format!("output (tok/s/GPU): {output:.2}")));
        lines.extend(self.cost.output.map(|cost| format!("cost of a million output tokens: {}", number(cost))));
        lines.extend(self.interactivity().map(|speed| format!("interactivity (tok/s/user): {}", number(speed))));
        let rates = CacheHits::NAMES.into_iter().zip(cache_hit_rates(self.runs).unwrap_or_default().rates());
        lines.extend(rates.filter_map(|(name, rate)| Some(format!("{name} cache hit rate: {:.1}%", rate? * 100.0))));
        lines.extend(self.own_caveats().map(|caveat| format!("This run {}.", caveat.detail)));
        lines.retain(|line| !line.is_empty());
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dominated_mark_is_off_the_frontier() {
        let mark = |(x, y)| Mark { x, y, is_on_line: true, has_caveat: false, label: None, details: Vec::new() };
        let mut marks = [(1.0, 9.0), (2.0, 4.0), (3.0, 3.0), (3.0, 5.0), (4.0, 1.0)].map(mark);
        mark_frontier(&mut marks);
        assert_eq!(marks.map(|mark| mark.is_on_line), [true, false, false, true, true]);
    }
}
