//! One point on both sides.

use std::mem::discriminant;

use serde::Serialize;

use super::caveat::{self, Caveat, CaveatKind, References, Side};
use super::noise::Bands;
use super::pairing::{Pair, are_usable, typical};
use super::relabel::differences;
use super::{Verdict, is_just_below};
use crate::evidence::Reason;
use crate::measurement::{Measurement, Metric};
use crate::point::{Point, Workload};
use crate::text::list;

/// Two runs whose lengths are both off their label still compare, if their means are within this ratio.
const LIKE_LENGTHS: f64 = 1.25;

/// One metric of one point on both sides.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Which metric.
    #[serde(skip)]
    pub metric: Metric,
    /// The baseline's value; the median, if it ran more than once.
    pub baseline: f64,
    /// The new value, likewise.
    pub new: f64,
    /// The change as a percentage of the baseline.
    #[serde(rename = "change_percent")]
    pub percent: f64,
    /// A change that stands alone is noise while the larger value exceeds the smaller by no more than this percentage.
    pub noise_percent: f64,
    /// What the change amounts to.
    pub verdict: Verdict,
    /// Whether it is within its own band, and a regression only because other points share it.
    #[serde(rename = "shared", skip_serializing_if = "std::ops::Not::not")]
    pub is_shared: bool,
}

impl Change {
    fn new(metric: Metric, baseline: f64, new: f64, half_width: f64) -> Option<Self> {
        let (percent, noise_percent) = ((new / baseline - 1.0) * 100.0, half_width.exp_m1() * 100.0);
        let change =
            Self { metric, baseline, new, percent, noise_percent, verdict: Verdict::Unchanged, is_shared: false };
        // A latency of zero means that nothing was timed.
        let is_measured = percent.is_finite() && change.loss() > f64::NEG_INFINITY;
        is_measured.then(|| Self { verdict: Verdict::of(-change.loss(), half_width), ..change })
    }

    /// How much worse it is, as a natural logarithm.
    pub(super) fn loss(&self) -> f64 {
        let rise = (self.new / self.baseline).ln();
        if self.metric.higher_is_better() { -rise } else { rise }
    }
}

/// One point that both sides measured.
#[derive(Debug)]
pub struct PointComparison<'a> {
    pub(super) runs: Pair<'a>,
    pub(super) changes: Vec<Change>,
    caveats: Vec<Caveat>,
    /// Whether both sides have a usable run.
    pub(super) is_judged: bool,
    /// What the baseline measured and a new run did not.
    pub(super) lost_metrics: Vec<Metric>,
}

/// Compares each pair, and then looks for shifts that they share.
pub(super) fn compare(pairs: Vec<Pair<'_>>, noise: f64) -> Vec<PointComparison<'_>> {
    let bands = Bands::new(&pairs, noise);
    let mut points: Vec<PointComparison<'_>> = Vec::with_capacity(pairs.len());
    for pair in pairs {
        let lower = points.last().filter(|last| last.is_judged && is_just_below(&last.runs.new, &pair.new));
        points.push(PointComparison::new(pair, lower.map(|lower| &lower.runs), &bands));
    }
    for metric in Metric::with_tails() {
        let mut losses = Vec::new();
        for PointComparison { runs, changes, .. } in points.iter_mut().filter(|point| point.is_judged) {
            let change = changes.iter_mut().find(|change| change.metric == metric && change.loss() > 0.0);
            losses.extend(change.map(|change| (bands.excess(runs, metric, change.loss()), change)));
        }
        let Some(least) = bands.shared_shift(losses.iter().map(|(excess, _)| *excess).collect()) else { continue };
        for (_, change) in losses.into_iter().filter(|(excess, _)| *excess >= least) {
            (change.is_shared, change.verdict) = (change.verdict != Verdict::Regressed, Verdict::Regressed);
        }
    }
    points
}

impl<'a> PointComparison<'a> {
    fn new(runs: Pair<'a>, lower: Option<&Pair<'a>>, bands: &Bands) -> Self {
        let is_judged = runs.has_usable_baseline() && are_usable(&runs.new);
        let change = |metric| {
            let (baseline, new) = (typical(&runs.baseline, metric)?, typical(&runs.new, metric)?);
            let change = Change::new(metric, baseline, new, bands.half_width(&runs, metric))?;
            Some(if is_judged { change } else { Change { verdict: Verdict::NotComparable, ..change } })
        };
        let is_lost = |&metric: &Metric| {
            typical(&runs.baseline, metric) > Some(0.0) && runs.new.iter().any(|run| run.measured(metric).is_none())
        };
        let other = |runs| is_judged.then_some(runs);
        let for_baseline =
            References { other_side: other(&runs.new[..]), lower_conc: lower.map(|lower| &lower.baseline[..]) };
        let for_new =
            References { other_side: other(&runs.baseline[..]), lower_conc: lower.map(|lower| &lower.new[..]) };
        let mut caveats = caveat::find(Side::Baseline, &runs.baseline, &for_baseline);
        caveats.extend(caveat::find(Side::New, &runs.new, &for_new));
        caveats.extend(other_lengths(&runs).into_iter().chain(other_topology(&runs)));
        Self {
            changes: Metric::with_tails().filter_map(change).collect(),
            lost_metrics: Metric::with_tails().filter(|_| is_judged).filter(is_lost).collect(),
            caveats,
            is_judged,
            runs,
        }
    }

    /// What was measured.
    pub fn point(&self) -> &'a Point {
        &self.runs.new[0].point
    }

    /// One side's runs of it. There is at least one. Those that failed are left out, unless all did.
    pub fn runs(&self, side: Side) -> &[&'a Measurement] {
        if side == Side::New { &self.runs.new } else { &self.runs.baseline }
    }

    /// The change in `metric`, if both sides have it and the baseline's is not zero.
    pub fn change(&self, metric: Metric) -> Option<&Change> {
        self.changes.iter().find(|change| change.metric == metric)
    }

    /// What qualifies the numbers.
    pub fn caveats(&self) -> &[Caveat] {
        &self.caveats
    }

    /// Whether any metric is worse by more than noise, whatever the doubts. The numbers of a failed run are not judged.
    pub fn is_worse(&self) -> bool {
        self.changed(Verdict::Regressed).next().is_some()
    }

    /// What the point's changes amount to.
    pub fn verdict(&self) -> Verdict {
        if self.caveats.iter().any(|caveat| self.is_spoiled_by(caveat)) || self.changes.is_empty() {
            return Verdict::NotComparable;
        }
        match (self.is_worse(), self.changed(Verdict::Improved).next()) {
            (true, _) => Verdict::Regressed,
            (false, Some(_)) => Verdict::Improved,
            (false, None) => Verdict::Unchanged,
        }
    }

    pub(super) fn is_spoiled_by(&self, caveat: &Caveat) -> bool {
        let has_it =
            |run: &&Measurement| run.assess().reasons().iter().any(|reason| CaveatKind::of(reason) == caveat.kind);
        let cancels_out = || caveat.kind.cancels_out() && self.runs.baseline.iter().chain(&self.runs.new).all(has_it);
        caveat.kind.spoils_comparison() && !cancels_out()
    }

    pub(super) fn changed(&self, verdict: Verdict) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.verdict == verdict)
    }

    /// Whether a new run has a doubt that could hide a regression, and that the baseline does not share.
    pub(super) fn has_new_doubt(&self) -> bool {
        let is_shared =
            |doubt: &Reason| self.runs.baseline.iter().flat_map(|run| run.assess()).any(|old| are_alike(&old, doubt));
        // A slow client only makes a run look worse, and power is not compared.
        let could_hide = |doubt: &Reason| !matches!(doubt, Reason::ClientBound | Reason::ImpossiblePower(_));
        let mut doubts = self.runs.new.iter().flat_map(|run| run.assess());
        self.is_judged
            && (doubts.any(|doubt| could_hide(&doubt) && !is_shared(&doubt)) || other_lengths(&self.runs).is_some())
    }
}

/// Runs with no label to be held to are held to each other.
fn other_lengths(runs: &Pair<'_>) -> Option<Caveat> {
    let [old_in, old_out] = runs.baseline[0].evidence.mean_lengths()?;
    let unlabelled = runs.new.iter().filter(|run| run.point.curve.workload == Workload::UNSTATED);
    let mut means = unlabelled.filter_map(|run| run.evidence.mean_lengths());
    let [new_in, new_out] =
        means.find(|&[input, output]| !are_like_lengths(input, old_in) || !are_like_lengths(output, old_out))?;
    let detail =
        format!("had {new_in:.0} tokens in and {new_out:.0} out, and the baseline {old_in:.0} and {old_out:.0}");
    Some(Caveat { kind: CaveatKind::OtherLengths, side: Side::New, detail })
}

fn other_topology(runs: &Pair<'_>) -> Option<Caveat> {
    let (baseline, new) = (runs.baseline[0], runs.new[0]);
    let fields = (baseline.point.curve.topology != new.point.curve.topology).then(|| differences(baseline, new))?;
    let changes = list(fields.iter().map(|it| format!("{} {} in place of {}", it.field, it.new, it.baseline)));
    (!fields.is_empty()).then(|| Caveat {
        kind: CaveatKind::OtherTopology,
        side: Side::New,
        detail: format!("has {changes}"),
    })
}

fn are_like_lengths(a: f64, b: f64) -> bool {
    a.max(b) <= a.min(b) * LIKE_LENGTHS
}

fn are_alike(a: &Reason, b: &Reason) -> bool {
    match (a, b) {
        (Reason::OtherInputLength { mean: a, .. }, Reason::OtherInputLength { mean: b, .. })
        | (Reason::OtherOutputLength { mean: a, .. }, Reason::OtherOutputLength { mean: b, .. }) => {
            are_like_lengths(*a, *b)
        }
        _ => discriminant(a) == discriminant(b),
    }
}
