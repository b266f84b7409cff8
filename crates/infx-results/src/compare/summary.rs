//! A comparison in a few sentences.

use std::collections::HashSet;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use infx_source::suggest::counted;

use super::failure::Unusable;
use super::{
    Caveat, CaveatKind, Comparison, FailureKind, PointComparison, Side, Verdict, are_usable, cache_hit_rates, typical,
};
use crate::measurement::Metric;
use crate::point::Point;
use crate::stats;
use crate::text::{list, percent, plain, signed};

/// How many findings of one kind a summary spells out.
const SHOWN: usize = 5;

impl Comparison<'_> {
    /// What failed or is lost, if anything, and then a sentence that counts the points by verdict.
    pub fn headline(&self) -> String {
        // The counts say these themselves.
        let is_counted =
            |kind| matches!(kind, FailureKind::Worse | FailureKind::Doubtful | FailureKind::NothingCompared);
        match list(self.failures().iter().filter(|failure| !is_counted(failure.kind))) {
            failures if failures.is_empty() => self.counts(),
            failures => format!("{failures}. {}", self.counts()),
        }
    }

    fn counts(&self) -> String {
        if !self.has_baseline {
            let points = self.unpaired.iter().filter(|point| are_usable(&point.runs)).count();
            return format!("{}, with no baseline.", counted(points, "point"));
        }
        if self.points.is_empty() {
            let evals = self.evals.iter().filter(|eval| eval.baseline.and(eval.new).is_some()).count();
            return if evals > 0 {
                format!("{} compared.", counted(evals, "eval score"))
            } else {
                "No point is on both sides.".into()
            };
        }
        let verdicts = [Verdict::Regressed, Verdict::Improved, Verdict::Unchanged, Verdict::NotComparable];
        let counts =
            verdicts.map(|verdict| (self.count_of(verdict), verdict)).into_iter().filter(|(found, _)| *found > 0);
        format!(
            "{} compared: {}.",
            counted(self.points.len(), "point"),
            list(counts.map(|(found, verdict)| format!("{found} {verdict}")))
        )
    }

    /// What a reviewer needs beyond the headline, most pressing first. Its length is bounded, whatever the results.
    pub fn remarks(&self) -> Vec<String> {
        let mut lines = self.failure_lines();
        lines.extend(self.caveat_lines("Not comparable", CaveatKind::spoils_comparison));
        lines.extend(self.regression_lines());
        lines.extend(self.shift_lines());
        lines.extend(self.caveat_lines("Queueing", |kind| kind == CaveatKind::Queued));
        lines.extend(self.caveat_lines("Power", |kind| kind == CaveatKind::ImpossiblePower));
        lines.extend(self.eval_lines());
        lines.extend(self.slice_lines());
        lines.extend(unusable_lines("Left out of the baseline", &self.unusable_baseline));
        lines.extend(self.throughput_line());
        lines.extend(self.cache_line());
        lines.extend(self.image_line());
        lines.extend(self.unpaired_lines());
        lines.extend(self.one_sided_line());
        lines.iter().map(|line| shorten(&plain(line))).collect()
    }

    /// The first remarks: what failed, and what is lost.
    pub(crate) fn failure_lines(&self) -> Vec<String> {
        let mut lines = first_few(self.failed_jobs.iter().map(|job| format!("Failed job: {job}.")), "Failed job");
        lines.extend(unusable_lines("Failed", &self.unusable_new));
        let lost = Vec::from_iter(self.lost_points().map(|run| &run.point));
        lines.extend((!lost.is_empty()).then(|| format!("Lost: the new results lack {}.", place(&lost))));
        let metrics = self.points_with_lost_metrics().map(|point| (&point.lost_metrics, point.point()));
        let metrics = grouped(metrics).into_iter().map(|(metrics, points)| {
            format!("Lost: {} missing or zero on one side, the new one ({}).", list(metrics), place(&points))
        });
        lines.extend(first_few(metrics, "Lost"));
        let evals = grouped(self.lost_evals().into_iter().map(|eval| ((eval.task, eval.metric), eval.point)));
        let evals = evals.into_iter().map(|((task, metric), points)| {
            format!("Lost: the new results have no {task} {metric} score ({}).", place(&points))
        });
        lines.extend(first_few(evals, "Lost"));
        lines
    }

    pub(crate) fn count_of(&self, verdict: Verdict) -> usize {
        self.points.iter().filter(|point| point.verdict() == verdict).count()
    }

    fn comparable(&self) -> impl Iterator<Item = &PointComparison<'_>> {
        self.points.iter().filter(|point| point.verdict() != Verdict::NotComparable)
    }

    /// The throughput changes of the comparable points, as percentages.
    pub(crate) fn throughput_changes(&self) -> impl Iterator<Item = f64> {
        self.comparable().filter_map(|point| Some(point.change(Metric::Throughput)?.percent))
    }

    /// Runs that failed have lines of their own.
    fn caveat_lines(&self, label: &str, is_wanted: impl Fn(CaveatKind) -> bool) -> Vec<String> {
        let paired =
            self.points.iter().flat_map(|point| point.caveats().iter().map(|caveat| (caveat, point.runs(caveat.side))));
        let unpaired =
            self.unpaired.iter().flat_map(|point| point.caveats.iter().map(|caveat| (caveat, &point.runs[..])));
        let wanted = paired.chain(unpaired).filter(|(caveat, runs)| is_wanted(caveat.kind) && are_usable(runs));
        let places: IndexMap<&Caveat, _> = grouped(wanted.map(|(caveat, runs)| (caveat, &runs[0].point)));
        first_few(places.iter().map(|(caveat, points)| format!("{label}: {caveat} ({}).", place(points))), label)
    }

    /// The points that are beyond their own band, the furthest first.
    fn regression_lines(&self) -> Vec<String> {
        let mut worse = Vec::new();
        for point in &self.points {
            let changes = Vec::from_iter(point.changed(Verdict::Regressed).filter(|change| !change.is_shared));
            let in_bands = changes.iter().map(|change| change.loss() / change.noise_percent).reduce(f64::max);
            worse.extend(in_bands.map(|in_bands| (in_bands, changes, point.point())));
        }
        worse.sort_by(|(a, ..), (b, ..)| b.total_cmp(a));
        let lines = worse.iter().map(|(_, changes, point)| {
            let changes = changes.iter().map(|change| format!("{} {}", change.metric, percent(change.percent)));
            format!("Worse: {} at {point}.", list(changes))
        });
        first_few(lines, "Worse")
    }

    fn shift_lines(&self) -> Vec<String> {
        let line = |metric: Metric| {
            let changes = self.points.iter().filter_map(|point| Some((point.change(metric)?, point.point())));
            let (changes, points): (Vec<&super::Change>, Vec<_>) =
                changes.filter(|(change, _)| change.is_shared).unzip();
            let median = percent(stats::median(changes.iter().map(|change| change.percent))?);
            Some(format!(
                "Worse together: {metric} {median}, a shift that too many points share to be noise ({}).",
                place(&points)
            ))
        };
        first_few(Vec::from_iter(Metric::with_tails().filter_map(line)).into_iter(), "Worse together")
    }

    fn slice_lines(&self) -> Vec<String> {
        let slices = self.evals.iter().filter_map(|eval| {
            let (side, slice) = eval.slice.as_ref()?;
            Some((format!("the {side} {} eval {slice}", eval.task), eval.point))
        });
        let lines =
            grouped(slices).into_iter().map(|(slice, points)| format!("Partial eval: {slice} ({}).", place(&points)));
        first_few(lines, "Partial eval")
    }

    fn cache_line(&self) -> Option<String> {
        let overall = |runs| cache_hit_rates(runs).and_then(|rates| rates.overall.or(rates.gpu));
        let both = self
            .comparable()
            .filter_map(|point| overall(point.runs(Side::Baseline)).zip(overall(point.runs(Side::New))));
        let (baseline, new): (Vec<_>, Vec<_>) = both.unzip();
        let [baseline, new] = [stats::median(baseline)?, stats::median(new)?].map(|rate| rate * 100.0);
        Some(format!("Cache hit rate: {baseline:.1}% to {new:.1}% at the median."))
    }

    fn eval_lines(&self) -> Vec<String> {
        let judged = || self.evals.iter().filter_map(|eval| Some((eval, eval.verdict?, eval.standard_errors?)));
        let mut moved = Vec::from_iter(
            judged().filter(|(_, verdict, _)| matches!(verdict, Verdict::Improved | Verdict::Regressed)),
        );
        moved.sort_by(|(.., a), (.., b)| a.total_cmp(b));
        let unjudged = self.evals.iter().filter(|eval| eval.verdict.is_none() && eval.is_lower).map(|eval| {
            format!("Eval worse: {} {} at {}, with no standard error to judge by.", eval.task, eval.metric, eval.point)
        });
        let moved = moved.iter().map(|(eval, verdict, errors)| {
            let errors = signed(*errors);
            format!("Eval {verdict}: {} {} by {errors} standard errors at {}.", eval.task, eval.metric, eval.point)
        });
        let lines = Vec::from_iter(unjudged.chain(moved));
        if !lines.is_empty() {
            return first_few(lines.into_iter(), "Evals changed");
        }
        let unchanged = judged().filter(|(_, verdict, _)| *verdict == Verdict::Unchanged);
        let largest = unchanged.map(|(.., errors)| errors).max_by(|a, b| a.abs().total_cmp(&b.abs()));
        let line =
            |errors| format!("Evals: no change is significant; the largest is {} standard errors.", signed(errors));
        largest.map(line).into_iter().collect()
    }

    fn throughput_line(&self) -> Option<String> {
        let median = stats::median(self.throughput_changes())?;
        let (least, most) = (self.throughput_changes().reduce(f64::min)?, self.throughput_changes().reduce(f64::max)?);
        let range = if least < most {
            format!(" at the median, from {} to {}", percent(least), percent(most))
        } else {
            String::new()
        };
        Some(format!("Throughput per GPU: {}{range}.", percent(median)))
    }

    fn image_line(&self) -> Option<String> {
        let images = self.points.iter().map(|point| [Side::Baseline, Side::New].map(|side| &point.runs(side)[0].image));
        let changes: IndexSet<_> =
            images.filter(|[old, new]| old != new && !old.is_empty() && !new.is_empty()).collect();
        match changes.first()? {
            [old, new] if changes.len() == 1 => Some(format!("Image: {old} to {new}.")),
            _ => Some(format!("Images: {} different changes.", changes.len())),
        }
    }

    fn one_sided_line(&self) -> Option<String> {
        let lacks_a_side = |point: &&PointComparison<'_>| {
            let is_measured =
                |metric| [Side::Baseline, Side::New].map(|side| typical(point.runs(side), metric) > Some(0.0));
            Metric::ALL.into_iter().any(|metric| point.change(metric).is_none() && is_measured(metric).contains(&true))
        };
        let said: HashSet<_> = self.points_with_lost_metrics().map(PointComparison::point).collect();
        let unsaid = self.points.iter().filter(|point| point.is_judged && !said.contains(point.point()));
        let points: Vec<_> = unsaid.filter(lacks_a_side).map(PointComparison::point).collect();
        (!points.is_empty()).then(|| format!("A metric is missing or zero on one side: {}.", place(&points)))
    }

    fn unpaired_lines(&self) -> Vec<String> {
        let lost: HashSet<_> = self.lost_points().map(|run| &run.point).collect();
        let only_in = |(side, name): (Side, &str)| {
            let points = self.only_in(side).map(|run| &run.point);
            let points = Vec::from_iter(points.filter(|point| side == Side::New || !lost.contains(point)));
            (self.has_baseline && !points.is_empty()).then(|| format!("Only in the {name}: {}.", place(&points)))
        };
        let mut lines: Vec<_> =
            [(Side::Baseline, "baseline"), (Side::New, "new results")].into_iter().filter_map(only_in).collect();
        if !self.ambiguous.is_empty() {
            let points: Vec<_> = self.ambiguous.iter().map(|run| &run.point).collect();
            lines.push(format!(
                "Not paired, since a side has several images or recipes for one point: {}.",
                place(&points)
            ));
        }
        let repeated = self.points.iter().filter(|point| point.runs.baseline.len() + point.runs.new.len() > 2).count();
        lines.extend(
            (repeated > 0).then(|| format!("Repeated runs: {} compared by their medians.", counted(repeated, "point"))),
        );
        lines
    }
}

fn unusable_lines(label: &str, runs: &[Unusable<'_>]) -> Vec<String> {
    let faults = grouped(runs.iter().map(|run| (format!("the {} {}", run.what, run.faults), run.point)));
    first_few(faults.iter().map(|(fault, points)| format!("{label}: {fault} ({}).", place(points))), label)
}

/// The points of which each thing is true, in the order of first mention.
fn grouped<'p, K: Hash + Eq>(facts: impl Iterator<Item = (K, &'p Point)>) -> IndexMap<K, Vec<&'p Point>> {
    let mut groups: IndexMap<K, Vec<&Point>> = IndexMap::new();
    facts.for_each(|(fact, point)| groups.entry(fact).or_default().push(point));
    groups.values_mut().for_each(Vec::dedup);
    groups
}

/// Names the points if they lie on one curve, and otherwise counts them.
fn place(points: &[&Point]) -> String {
    match points {
        [first, rest @ ..] if rest.iter().all(|point| point.curve == first.curve) => {
            format!("{} conc {}", first.curve, list(points.iter().map(|point| point.conc)))
        }
        [first, ..] => format!("{}, such as {first}", counted(points.len(), "point")),
        [] => String::new(),
    }
}

fn first_few(lines: impl ExactSizeIterator<Item = String>, label: &str) -> Vec<String> {
    let more = lines.len().saturating_sub(SHOWN);
    lines.take(SHOWN).chain((more > 0).then(|| format!("{label}: {more} more, shown in the tables."))).collect()
}

fn shorten(line: &str) -> String {
    const LONGEST: usize = 400;
    line.char_indices().nth(LONGEST).map_or_else(|| line.to_owned(), |(end, _)| format!("{}…", &line[..end]))
}
