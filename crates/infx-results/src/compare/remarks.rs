//! What a reader needs beyond the headline, in a few sentences.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use infx_source::suggest::counted;

use super::failure::Unusable;
use super::relabel::differences;
use super::{
    Caveat, CaveatKind, Comparison, EvalChange, PointComparison, Side, Verdict, are_usable, cache_hit_rates, typical,
};
use crate::measurement::{Measurement, Metric};
use crate::point::Point;
use crate::stats;
use crate::text::{list, percent, plain, signed};

/// How many remarks of one kind are spelled out.
const SHOWN: usize = 5;
const LONGEST: usize = 400;
const DOUBT_LABEL: &str = "Doubtful";

/// One sentence. It displays as its label, a colon and its text.
#[derive(Debug)]
pub(crate) struct Remark {
    pub topic: Topic,
    pub label: &'static str,
    pub text: String,
}

impl Remark {
    /// Whether it says that a run may not have measured what its label says.
    pub(crate) fn is_doubt(&self) -> bool {
        self.label == DOUBT_LABEL
    }
}

/// What a remark is about, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Failure,
    Regression,
    /// What qualifies one side's numbers.
    Caveat(Side),
    Evals,
    Gain,
    /// What differs between the sides by design.
    Change,
    /// What was not compared.
    Coverage,
}

impl Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.label, self.text)
    }
}

impl Comparison<'_> {
    /// What a reviewer needs beyond the headline, most pressing first. Its length is bounded, whatever the results.
    pub fn remarks(&self) -> Vec<String> {
        self.remarks_by_topic().iter().map(Remark::to_string).collect()
    }

    pub(crate) fn remarks_by_topic(&self) -> Vec<Remark> {
        let mut curves =
            self.points.iter().map(PointComparison::point).chain(self.only_in(Side::New).map(|run| &run.point));
        let first = curves.next();
        let only_curve = first.filter(|first| curves.all(|point| point.curve == first.curve));
        let mut writer = Writer { comparison: self, only_curve, remarks: Vec::new() };
        writer.failures();
        writer.regressions();
        writer.caveats();
        writer.evals();
        writer.gains();
        writer.images();
        writer.coverage();
        writer.remarks.sort_by_key(|remark| remark.topic);
        writer.remarks
    }

    fn comparable(&self) -> impl Iterator<Item = &PointComparison<'_>> {
        self.points.iter().filter(|point| point.verdict() != Verdict::NotComparable)
    }

    /// The throughput changes of the comparable points, as percentages.
    pub(crate) fn throughput_changes(&self) -> impl Iterator<Item = f64> {
        self.comparable().filter_map(|point| Some(point.change(Metric::Throughput)?.percent))
    }

    /// The runs of both sides, a point at a time, with their caveats.
    fn all_runs(&self) -> impl Iterator<Item = (&[&Measurement], Side, &[Caveat], Option<&PointComparison<'_>>)> {
        let paired = self.points.iter().flat_map(|point| {
            [Side::Baseline, Side::New].map(|side| (point.runs(side), side, point.caveats(), Some(point)))
        });
        // What is wrong with a point of the baseline that was not run again concerns nobody.
        let new = self.unpaired.iter().filter(|point| point.side == Side::New);
        paired.chain(new.map(|point| (&point.runs[..], point.side, &point.caveats[..], None)))
    }

    /// Whether every number comes from a simulated server.
    pub(crate) fn is_simulated(&self) -> bool {
        let is_simulated =
            |side, caveats: &[Caveat]| caveats.iter().any(|it| (it.kind, it.side) == (CaveatKind::Simulated, side));
        self.all_runs().next().is_some() && self.all_runs().all(|(_, side, caveats, _)| is_simulated(side, caveats))
    }
}

struct Writer<'c, 'a> {
    comparison: &'c Comparison<'a>,
    /// A point of the only curve, if there is only one. Its name then goes without saying.
    only_curve: Option<&'a Point>,
    remarks: Vec<Remark>,
}

impl Writer<'_, '_> {
    /// Adds the first few of `texts`, and says how many more there are.
    fn say(&mut self, topic: Topic, label: &'static str, texts: impl IntoIterator<Item = String>) {
        let mut texts = texts.into_iter();
        let mut shown = Vec::from_iter(texts.by_ref().take(SHOWN));
        shown.extend(
            Some(texts.count()).filter(|&more| more > 0).map(|more| format!("{more} more, shown in the tables.")),
        );
        self.remarks.extend(shown.iter().map(|text| Remark { topic, label, text: shorten(&plain(text)) }));
    }

    /// Names the points if they lie on one curve, and otherwise counts them.
    fn place(&self, points: &[&Point]) -> String {
        let concs = || list(points.iter().map(|point| point.conc));
        match points {
            [first, rest @ ..] if rest.iter().any(|point| point.curve != first.curve) => {
                format!("{}, such as {first}", counted(points.len(), "point"))
            }
            [first, ..] if self.only_curve.is_none_or(|only| only.curve != first.curve) => {
                format!("{} conc {}", first.curve, concs())
            }
            _ => format!("conc {}", concs()),
        }
    }

    /// Each fact once, with the points of which it is true.
    fn say_where<'p>(&mut self, topic: Topic, label: &'static str, facts: impl Iterator<Item = (String, &'p Point)>) {
        let texts =
            Vec::from_iter(grouped(facts).iter().map(|(fact, points)| format!("{fact} ({}).", self.place(points))));
        self.say(topic, label, texts);
    }

    fn failures(&mut self) {
        let comparison = self.comparison;
        self.say(Topic::Failure, "Failed job", comparison.failed_jobs.iter().map(|job| format!("{job}.")));
        self.say_where(Topic::Failure, "Failed", comparison.unusable_new.iter().map(Unusable::describe));
        let lost = Vec::from_iter(comparison.lost_points().map(|run| &run.point));
        self.say(
            Topic::Failure,
            "Lost",
            (!lost.is_empty()).then(|| format!("the new results lack {}.", self.place(&lost))),
        );
        let metrics = comparison.points_with_lost_metrics().map(|point| {
            (format!("{} missing or zero on one side, the new one", list(&point.lost_metrics)), point.point())
        });
        let evals = comparison.lost_evals().into_iter();
        let evals =
            evals.map(|eval| (format!("the new results have no {} {} score", eval.task, eval.metric), eval.point));
        self.say_where(Topic::Failure, "Lost", metrics.chain(evals));
        let baseline = comparison.unusable_baseline.iter().map(Unusable::describe);
        self.say_where(Topic::Caveat(Side::Baseline), "Left out of the baseline", baseline);
    }

    /// The points that are beyond their own band, the furthest first, and then the shifts that points share.
    fn regressions(&mut self) {
        let (points, mut worse) = (&self.comparison.points, Vec::new());
        for point in points {
            let changes = Vec::from_iter(point.changed(Verdict::Regressed).filter(|change| !change.is_shared));
            let Some(in_bands) = changes.iter().map(|change| change.loss() / change.noise_percent).reduce(f64::max)
            else {
                continue;
            };
            let changes = list(changes.iter().map(|change| format!("{} {}", change.metric, percent(change.percent))));
            worse.push((in_bands, changes, point.point()));
        }
        worse.sort_by(|(a, ..), (b, ..)| b.total_cmp(a));
        let worse = grouped(worse.into_iter().map(|(_, changes, point)| (changes, point)));
        let texts =
            Vec::from_iter(worse.iter().map(|(changes, points)| format!("{changes} at {}.", self.place(points))));
        self.say(Topic::Regression, "Worse", texts);

        let shift = |metric: Metric| {
            let changes = points
                .iter()
                .filter_map(|point| Some((point.change(metric).filter(|it| it.is_shared)?.percent, point.point())));
            let (changes, points): (Vec<_>, Vec<_>) = changes.unzip();
            let median = percent(stats::median(changes)?);
            Some(format!(
                "{metric} {median}, a shift that too many points share to be noise ({}).",
                self.place(&points)
            ))
        };
        let shifts = Vec::from_iter(Metric::with_tails().filter_map(shift));
        self.say(Topic::Regression, "Worse together", shifts);
    }

    /// Each kind once for each side, in the words of its last point. Runs that failed have lines of their own.
    fn caveats(&mut self) {
        let comparison = self.comparison;
        let is_simulated = comparison.is_simulated();
        let note = is_simulated.then(|| "every number is from a simulated server, and none from a GPU.".to_owned());
        self.say(Topic::Caveat(Side::New), "Note", note);
        let mut kinds: IndexMap<_, (Vec<&Caveat>, Vec<&Point>)> = IndexMap::new();
        for (runs, side, caveats, compared) in comparison.all_runs().filter(|(runs, ..)| are_usable(runs)) {
            let is_said = |caveat: &Caveat| is_simulated && caveat.kind == CaveatKind::Simulated;
            for caveat in caveats.iter().filter(|caveat| caveat.side == side && !is_said(caveat)) {
                let label = match caveat.kind {
                    CaveatKind::Queued => "Queueing",
                    CaveatKind::ImpossiblePower => "Power",
                    CaveatKind::OtherTopology => "Topology",
                    _ if compared.is_some_and(|point| point.is_spoiled_by(caveat)) => "Not comparable",
                    _ => DOUBT_LABEL,
                };
                let (caveats, points) = kinds.entry((caveat.kind, side, label)).or_default();
                caveats.push(caveat);
                points.push(compared.map_or(&runs[0].point, |point| point.point()));
            }
        }
        kinds.sort_by_key(|&(kind, ..), _| !kind.spoils_comparison());
        for ((_, side, label), (caveats, points)) in kinds {
            let last = caveats[caveats.len() - 1];
            let (same, others): (Vec<_>, Vec<_>) =
                caveats.iter().zip(points).partition(|(it, _)| it.detail == last.detail);
            let [same, others] = [same, others].map(|group| Vec::from_iter(group.into_iter().map(|(_, point)| point)));
            let likewise =
                if others.is_empty() { String::new() } else { format!("; likewise {}", self.place(&others)) };
            let fact = if comparison.has_baseline { last.to_string() } else { format!("the run {}", last.detail) };
            self.say(Topic::Caveat(side), label, [format!("{fact} ({}{likewise}).", self.place(&same))]);
        }
        let lacks_gpus = comparison.all_runs().any(|(runs, ..)| runs[0].evidence.gpus_unstated);
        let note = lacks_gpus
            .then(|| "the number of GPUs is not stated, so figures per GPU are the whole server's.".to_owned());
        self.say(Topic::Caveat(Side::New), "GPUs", note);
    }

    fn evals(&mut self) {
        let (evals, has_baseline) = (&self.comparison.evals, self.comparison.has_baseline);
        let size = |eval: &EvalChange<'_>| {
            let errors = eval.standard_errors.map(|errors| format!("{} standard errors", signed(errors)));
            let errors = errors.unwrap_or_else(|| "with no standard error to judge by".to_owned());
            format!("{} ({errors})", eval.describe_difference().unwrap_or_default())
        };
        let by_size = |a: &&EvalChange<'_>, b: &&EvalChange<'_>| {
            let [a, b] = [a, b].map(|eval| eval.standard_errors.map_or(f64::INFINITY, f64::abs));
            b.total_cmp(&a)
        };
        let mut sorted = Vec::from_iter(evals);
        sorted.sort_by(by_size);
        let describe = |eval: &&EvalChange<'_>| {
            format!("{} {} by {} at {}.", eval.task, eval.metric, size(eval), self.place(&[eval.point]))
        };
        let worse = Vec::from_iter(sorted.iter().filter(|eval| eval.is_worse()).map(describe));
        let better = Vec::from_iter(sorted.iter().filter(|eval| eval.verdict == Some(Verdict::Improved)).map(describe));
        let largest = sorted.iter().find(|eval| eval.verdict == Some(Verdict::Unchanged));
        let largest = largest.filter(|_| worse.is_empty() && better.is_empty());
        self.say(Topic::Regression, "Eval regressed", worse);
        self.say(Topic::Evals, "Eval improved", better);
        self.say(
            Topic::Evals,
            "Evals",
            largest.map(|eval| format!("no change is significant; the largest is {}.", size(eval))),
        );
        let slices = evals.iter().filter_map(|eval| {
            let (side, slice) = eval.slice.as_ref()?;
            let side = if has_baseline { format!("{side} ") } else { String::new() };
            Some((format!("the {side}{} eval {slice}", eval.task), eval.point))
        });
        self.say_where(Topic::Evals, "Partial eval", slices);
    }

    fn gains(&mut self) {
        let comparison = self.comparison;
        let changes = || comparison.throughput_changes();
        let throughput = stats::median(changes()).map(|median| {
            let (least, most) = (changes().fold(median, f64::min), changes().fold(median, f64::max));
            match [least, median, most].map(percent) {
                [least, median, most] if least != most => format!("{median} at the median, from {least} to {most}."),
                [_, median, _] => format!("{median}."),
            }
        });
        let is_withheld = throughput.is_none() && !comparison.points.is_empty();
        let withheld = is_withheld.then(|| "no gain is claimed, since no point is comparable.".to_owned());
        self.say(Topic::Gain, "Throughput per GPU", throughput.or(withheld));

        let overall = |runs| cache_hit_rates(runs).and_then(|rates| rates.overall.or(rates.gpu));
        let both = comparison
            .comparable()
            .filter_map(|point| overall(point.runs(Side::Baseline)).zip(overall(point.runs(Side::New))));
        let (baseline, new): (Vec<_>, Vec<_>) = both.unzip();
        let rates = stats::median(baseline).zip(stats::median(new));
        let text =
            |(baseline, new): (f64, f64)| format!("{:.1}% to {:.1}% at the median.", baseline * 100.0, new * 100.0);
        self.say(Topic::Gain, "Cache hit rate", rates.map(text));
    }

    /// The dashboard writes `/` for the `#` of an image.
    fn images(&mut self) {
        let images = self
            .comparison
            .points
            .iter()
            .map(|point| [Side::Baseline, Side::New].map(|side| &point.runs(side)[0].image));
        let is_change = |[old, new]: &[&String; 2]| {
            !old.is_empty() && !new.is_empty() && old.replace('#', "/") != new.replace('#', "/")
        };
        let changes: IndexSet<_> = images.collect();
        self.say(
            Topic::Change,
            "Image",
            changes.into_iter().filter(is_change).map(|[old, new]| format!("{old} to {new}.")),
        );
    }

    fn coverage(&mut self) {
        let comparison = self.comparison;
        let lost: HashSet<_> = comparison.lost_points().map(|run| &run.point).collect();
        for (side, label) in [(Side::Baseline, "Only in the baseline"), (Side::New, "Only in the new results")] {
            let points = comparison.unpaired.iter().filter(|point| point.side == side && point.is_of_interest());
            let points = points.map(|point| &point.runs[0].point);
            let points = Vec::from_iter(points.filter(|point| side == Side::New || !lost.contains(point)));
            let text = (comparison.has_baseline && !points.is_empty()).then(|| format!("{}.", self.place(&points)));
            self.say(Topic::Coverage, label, text);
        }
        self.say(Topic::Coverage, "Not paired", self.near_misses());
        let ambiguous = comparison.ambiguous.iter();
        let ambiguous =
            ambiguous.map(|run| ("a side has several images or recipes for one point".to_owned(), &run.point));
        self.say_where(Topic::Coverage, "Not paired", ambiguous);

        let lacks_a_side = |point: &&PointComparison<'_>| {
            let is_measured =
                |metric| [Side::Baseline, Side::New].map(|side| typical(point.runs(side), metric) > Some(0.0));
            Metric::ALL.into_iter().any(|metric| point.change(metric).is_none() && is_measured(metric).contains(&true))
        };
        let said: HashSet<_> = comparison.points_with_lost_metrics().map(PointComparison::point).collect();
        let unsaid = comparison.points.iter().filter(|point| point.is_judged && !said.contains(point.point()));
        let fact = || "a metric is missing or zero on one side".to_owned();
        self.say_where(
            Topic::Coverage,
            "Not compared",
            unsaid.filter(lacks_a_side).map(|point| (fact(), point.point())),
        );

        let repeated =
            comparison.points.iter().filter(|point| point.runs.baseline.len() + point.runs.new.len() > 2).count();
        let text = (repeated > 0).then(|| format!("{} compared by their medians.", counted(repeated, "point")));
        self.say(Topic::Coverage, "Repeated runs", text);
    }

    /// How the first few new curves without a partner differ from the nearest of the baseline's.
    fn near_misses(&self) -> IndexSet<String> {
        let curves = |side| {
            let mut runs = Vec::from_iter(self.comparison.only_in(side));
            runs.dedup_by_key(|run| (&run.point.curve, &run.checkpoint));
            runs
        };
        let baseline = curves(Side::Baseline);
        let nearest = |new: &Measurement| baseline.iter().map(|old| differences(old, new)).min_by_key(Vec::len);
        let differing =
            curves(Side::New).into_iter().take(SHOWN).filter_map(nearest).filter(|fields| !fields.is_empty());
        differing.map(|fields| format!("the sides differ in {}.", list(fields))).collect()
    }
}

impl<'a> Unusable<'a> {
    fn describe(&self) -> (String, &'a Point) {
        (format!("the {} {}", self.what, self.faults), self.point)
    }
}

/// The points of which each thing is true, in the order of first mention.
fn grouped<'p, K: Hash + Eq>(facts: impl Iterator<Item = (K, &'p Point)>) -> IndexMap<K, Vec<&'p Point>> {
    let mut groups: IndexMap<K, Vec<&Point>> = IndexMap::new();
    facts.for_each(|(fact, point)| groups.entry(fact).or_default().push(point));
    for points in groups.values_mut() {
        points.sort();
        points.dedup();
    }
    groups
}

fn shorten(line: &str) -> String {
    line.char_indices().nth(LONGEST).map_or_else(|| line.to_owned(), |(end, _)| format!("{}…", &line[..end]))
}
