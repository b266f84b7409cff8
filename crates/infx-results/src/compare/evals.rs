//! Changes in accuracy, in points and in standard errors.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::relabel::Counterparts;
use super::{Side, Verdict, noise};
use crate::evidence::Reason;
use crate::measurement::EvalScore;
use crate::point::{Curve, Point};
use crate::results::Results;
use crate::stats;

/// One score of one task at one point, on either side or both.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EvalChange<'a> {
    /// The deployment that was evaluated.
    pub point: &'a Point,
    /// The task.
    pub task: &'a str,
    /// Which of its scores this is.
    pub metric: &'a str,
    /// The baseline's score.
    pub baseline: Option<f64>,
    /// The new score.
    pub new: Option<f64>,
    /// The change in percentage points, if the score is a share of right answers.
    pub points: Option<f64>,
    /// The change, in standard errors of the baseline.
    pub standard_errors: Option<f64>,
    /// The largest change that is still noise, in the same unit.
    pub noise_standard_errors: Option<f64>,
    /// What the change amounts to. It is `None` without both scores and a standard error.
    pub verdict: Option<Verdict>,
    /// The point's curve, as the new side labels it.
    #[serde(skip)]
    pub(super) curve: &'a Curve,
    /// A side that scored only a part of the task, the new one first.
    #[serde(skip)]
    pub(super) slice: Option<(Side, Reason)>,
    /// Whether the new score is the worse one, by however little.
    #[serde(skip)]
    pub(super) is_lower: bool,
    /// Whether the new side scored fewer samples than the baseline.
    #[serde(skip)]
    pub(super) has_shrunk: bool,
}

impl EvalChange<'_> {
    /// Such as `-0.68 points`.
    pub(super) fn describe_difference(&self) -> Option<String> {
        let difference = self.new? - self.baseline?;
        Some(self.points.map_or_else(|| format!("{difference:+.4}"), |points| format!("{points:+.2} points")))
    }
}

pub(super) fn compare<'a>(baseline: &'a Results, new: &'a Results) -> Vec<EvalChange<'a>> {
    let mut scores: BTreeMap<(&Curve, u32, &str, &str), [Vec<&EvalScore>; 2]> = BTreeMap::new();
    let mut add = |side: Side, curve, eval: &'a EvalScore| {
        scores.entry((curve, eval.point.conc, &eval.task, &eval.metric)).or_default()[side as usize].push(eval);
    };
    let counterparts = Counterparts::of_evals(baseline.evals(), new.evals());
    let evaluated: HashSet<_> = new.evals().iter().map(|eval| &eval.point.curve).collect();
    for eval in baseline.usable_evals() {
        // The dashboard lists the evals of every model.
        let is_wanted = |curve: &&Curve| eval.published.is_none() || evaluated.contains(curve);
        counterparts.of(&eval.point.curve).filter(is_wanted).for_each(|curve| add(Side::Baseline, curve, eval));
    }
    new.usable_evals().for_each(|eval| add(Side::New, &eval.point.curve, eval));
    let threshold = noise::threshold(scores.values().filter(|sides| sides.iter().all(|side| !side.is_empty())).count());
    let change = |((curve, _, task, metric), sides): (_, [Vec<&'a EvalScore>; 2])| {
        let eval = *sides[1].first().or(sides[0].first())?;
        let [baseline, new] = sides.each_ref().map(|side| stats::median(side.iter().map(|eval| eval.score)));
        let sign = if sides.iter().flatten().any(|eval| eval.lower_is_better) { -1.0 } else { 1.0 };
        let measured = baseline.zip(new).and_then(|(baseline, new)| {
            let (unit, spread) = errors(&sides, baseline, new)?;
            Some(((new - baseline) / unit, threshold * spread / unit))
        });
        let (standard_errors, noise_standard_errors) = measured.unzip();
        let [slice_before, slice_now] = slices(&sides);
        let has_shrunk =
            slice_now.as_ref().is_some_and(|now| slice_before.as_ref().is_none_or(|before| size(now) < size(before)));
        let verdict = measured.map(|(change, band)| match Verdict::of(sign * change, band) {
            Verdict::Improved | Verdict::Unchanged if slice_before != slice_now => Verdict::NotComparable,
            verdict => verdict,
        });
        Some(EvalChange {
            point: &eval.point,
            curve,
            points: baseline.zip(new).filter(|_| eval.is_share()).map(|(baseline, new)| (new - baseline) * 100.0),
            task,
            metric,
            baseline,
            new,
            standard_errors,
            noise_standard_errors,
            verdict,
            slice: slice_now.map(|slice| (Side::New, slice)).or(slice_before.map(|slice| (Side::Baseline, slice))),
            is_lower: baseline.zip(new).is_some_and(|(baseline, new)| sign * (new - baseline) < 0.0),
            has_shrunk: has_shrunk && baseline.is_some(),
        })
    };
    scores.into_iter().filter_map(change).collect()
}

/// The unit of a change, and its standard error.
///
/// The new side's error follows from its score and the baseline's error, so a sloppy new run cannot widen the band.
fn errors([before, now]: &[Vec<&EvalScore>; 2], baseline: f64, new: f64) -> Option<(f64, f64)> {
    let reported = |side: &[&EvalScore]| stats::median(side.iter().filter_map(|eval| eval.standard_error));
    let Some(unit) = reported(before).filter(|&error| error > 0.0) else {
        // A perfect score has no standard error of its own.
        let unit = reported(now).filter(|&error| error > 0.0)?;
        return Some((unit, reported(before).unwrap_or(unit).hypot(unit)));
    };
    let variance = |share: f64| share * (1.0 - share);
    let ratio = Some(variance(new) / variance(baseline)).filter(|ratio| before[0].is_share() && ratio.is_finite());
    Some((unit, unit * (1.0 + ratio.unwrap_or(1.0)).sqrt()))
}

/// Each side's smallest slice. A collected row does not say how large its task is, but the other side may show it.
fn slices(sides: &[Vec<&EvalScore>; 2]) -> [Option<Reason>; 2] {
    let sizes = sides.iter().flatten().flat_map(|eval| [eval.samples.total, eval.samples.scored]);
    let total = sizes.flatten().max();
    let slice = |eval: &&EvalScore| {
        let scored = eval.samples.scored.filter(|&scored| Some(scored) < total);
        scored.map(|scored| Reason::EvalSlice { scored, total }).or_else(|| eval.assess().into_iter().next())
    };
    sides.each_ref().map(|side| side.iter().filter_map(slice).min_by_key(size))
}

fn size(slice: &Reason) -> u64 {
    if let Reason::EvalSlice { scored, .. } = slice { *scored } else { 0 }
}
