//! Decides which results of the two sides are of the same point, and which points the new side has lost.

use std::collections::{BTreeMap, HashSet};

use super::relabel::Counterparts;
use crate::measurement::{Measurement, Metric};
use crate::point::Curve;
use crate::stats;

/// The runs of one point and one recipe on one side. There is at least one.
///
/// They are the usable ones. Only where there is none are they the others, which are then shown and not judged.
pub(crate) type Runs<'a> = Vec<&'a Measurement>;

#[derive(Debug)]
pub(super) struct Pair<'a> {
    pub baseline: Runs<'a>,
    pub new: Runs<'a>,
}

impl Pair<'_> {
    pub(super) fn has_usable_baseline(&self) -> bool {
        are_usable(&self.baseline)
    }
}

pub(crate) fn are_usable(runs: &[&Measurement]) -> bool {
    runs[0].assess().is_usable()
}

#[derive(Default)]
pub(super) struct Pairing<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub only_baseline: Vec<Runs<'a>>,
    pub only_new: Vec<Runs<'a>>,
    /// Points with several recipes on a side, where nothing says which goes with which.
    pub ambiguous: Vec<&'a Measurement>,
    pub unmatched: Vec<Unmatched<'a>>,
}

/// A baseline run that nothing new stands for.
#[derive(Debug)]
pub(super) struct Unmatched<'a> {
    pub run: &'a Measurement,
    /// Its curve, as the new side labels it.
    pub curve: &'a Curve,
    pub was_run_again: bool,
}

/// The median of `metric` over repeated runs.
pub(crate) fn typical(runs: &[&Measurement], metric: Metric) -> Option<f64> {
    match runs {
        [only] => only.value(metric),
        _ => stats::median(runs.iter().filter_map(|run| run.value(metric))),
    }
}

impl<'a> Pairing<'a> {
    pub(super) fn of(baseline: &'a [Measurement], new: &'a [Measurement]) -> Self {
        let counterparts = Counterparts::of_runs(baseline, new);
        let mut curves: BTreeMap<&Curve, Vec<(&Measurement, bool)>> = BTreeMap::new();
        for run in baseline {
            counterparts.of(&run.point.curve).for_each(|curve| curves.entry(curve).or_default().push((run, false)));
        }
        new.iter().for_each(|run| curves.entry(&run.point.curve).or_default().push((run, true)));
        let mut pairing = Self::default();
        for (curve, mut runs) in curves {
            runs.sort_by_key(|(run, _)| (run.point.conc, run.recipe()));
            pairing.add_curve(curve, &runs);
        }
        pairing
    }

    fn add_curve(&mut self, label: &'a Curve, curve: &[(&'a Measurement, bool)]) {
        let mut points = Vec::new();
        for point in curve.chunk_by(|(a, _), (b, _)| a.point.conc == b.point.conc) {
            // Other weights under the same prefix are another model, unless a result leaves them unnamed.
            let all_named = point.iter().all(|(run, _)| !run.checkpoint.is_empty());
            points
                .extend(point.chunk_by(|(a, _), (b, _)| !all_named || a.checkpoint == b.checkpoint).map(PointRuns::of));
        }
        let fresh_images: HashSet<&str> = points.iter().flat_map(|point| &point.fresh).map(|run| &*run.image).collect();
        let new_weights: HashSet<&str> =
            curve.iter().filter(|(_, is_new)| *is_new).map(|(run, _)| &*run.checkpoint).collect();
        let was_run_again = |run: &Measurement| {
            let unnamed = new_weights.contains("") || (run.checkpoint.is_empty() && !new_weights.is_empty());
            unnamed || new_weights.contains(&*run.checkpoint)
        };
        for point in points {
            let unmatched = self.add_point(by_recipe(&point.baseline), by_recipe(&point.current(&fresh_images)));
            self.unmatched.extend(unmatched.into_iter().map(|run| Unmatched {
                run,
                curve: label,
                was_run_again: was_run_again(run),
            }));
        }
    }

    /// Returns the baseline's recipes that nothing new stands for.
    fn add_point(&mut self, mut baseline: Vec<Runs<'a>>, mut new: Vec<Runs<'a>>) -> Vec<&'a Measurement> {
        let first_pair = self.pairs.len();
        let rules: [fn(&Measurement, &Measurement) -> bool; 4] = [
            |a, b| a.recipe() == b.recipe(),
            |a, b| !a.fingerprint.is_empty() && a.fingerprint == b.fingerprint,
            |a, b| a.image == b.image,
            |_, _| true,
        ];
        for alike in rules {
            while let Some((from_baseline, from_new)) = only_match(&baseline, &new, alike) {
                self.pairs.push(Pair { baseline: baseline.remove(from_baseline), new: new.remove(from_new) });
            }
        }
        // With one recipe in the baseline, each other image is a successor to it.
        if let ([only], []) | ([], [Pair { baseline: only, .. }]) = (&baseline[..], &self.pairs[first_pair..]) {
            let only = only.clone();
            let successors = Vec::from_iter(new.extract_if(.., |runs| runs[0].image != only[0].image));
            baseline.retain(|_| successors.is_empty());
            self.pairs.extend(successors.into_iter().map(|new| Pair { baseline: only.clone(), new }));
        }
        let is_ambiguous = !baseline.is_empty() && !new.is_empty();
        self.ambiguous.extend(new.first().filter(|_| is_ambiguous).map(|runs| runs[0]));

        // Beside a recipe that was compared, one of another image is just an older result.
        let paired = &self.pairs[first_pair..];
        let is_owed = |runs: &&Runs<'a>| {
            let is_current = paired.is_empty() || paired.iter().any(|pair| pair.baseline[0].image == runs[0].image);
            (is_current || is_ambiguous) && are_usable(runs)
        };
        let unmatched = baseline.iter().filter(is_owed).map(|runs| runs[0]).collect();
        self.only_baseline.append(&mut baseline);
        self.only_new.append(&mut new);
        unmatched
    }
}

/// The runs of one point with one set of weights.
struct PointRuns<'a> {
    baseline: Vec<&'a Measurement>,
    fresh: Vec<&'a Measurement>,
    /// New runs that equal a run of the baseline in every figure.
    copies: Vec<&'a Measurement>,
}

impl<'a> PointRuns<'a> {
    fn of(runs: &[(&'a Measurement, bool)]) -> Self {
        let side = |wanted: bool| runs.iter().filter(move |(_, is_new)| *is_new == wanted).map(|(run, _)| *run);
        let baseline = Vec::from_iter(side(false));
        let known: HashSet<_> = baseline.iter().map(|run| identity(run)).collect();
        let (copies, fresh) = side(true).partition(|run| known.contains(&identity(run)));
        Self { baseline, fresh, copies }
    }

    /// The new runs that count, in order of recipe.
    ///
    /// A copy is an old file left among the new ones, if anything has taken its place: a run of this point, or another
    /// image on this curve. Otherwise it is a result compared with itself.
    fn current(&self, fresh_images: &HashSet<&str>) -> Vec<&'a Measurement> {
        let has_one_recipe = self.baseline.windows(2).all(|runs| runs[0].recipe() == runs[1].recipe());
        let is_stale = |copy: &Measurement| {
            (!fresh_images.is_empty() && !fresh_images.contains(&*copy.image))
                || self.fresh.iter().any(|run| has_one_recipe || run.recipe() == copy.recipe())
        };
        let mut runs =
            Vec::from_iter(self.fresh.iter().chain(self.copies.iter().filter(|copy| !is_stale(copy))).copied());
        runs.sort_by_key(|run| run.recipe());
        runs
    }
}

/// Equal for two runs of a point only if they are one result stored twice.
fn identity(run: &Measurement) -> ([&str; 3], Vec<(Metric, u64)>, bool) {
    let values = run.values.iter().map(|(&metric, value)| (metric, value.to_bits())).collect();
    (run.recipe(), values, run.assess().is_usable())
}

/// A recipe on each side that is like the other and like no third.
fn only_match(
    baseline: &[Runs<'_>],
    new: &[Runs<'_>],
    alike: fn(&Measurement, &Measurement) -> bool,
) -> Option<(usize, usize)> {
    let only = |side: &[Runs<'_>], run: &Measurement| {
        let mut matches = (0..side.len()).filter(|&index| alike(side[index][0], run));
        matches.next().filter(|_| matches.next().is_none())
    };
    new.iter().find_map(|runs| only(baseline, runs[0]).zip(only(new, runs[0])))
}

/// One side's runs of a point, which are in order of recipe. A result that is stored twice counts once.
fn by_recipe<'a>(runs: &[&'a Measurement]) -> Vec<Runs<'a>> {
    let counted = |repeats: &[&'a Measurement]| {
        if let [only] = repeats {
            return vec![*only];
        }
        let mut seen = HashSet::new();
        let distinct = repeats.iter().copied().filter(|run| seen.insert(identity(run)));
        let (usable, others): (Runs<'a>, Runs<'a>) = distinct.partition(|run| run.assess().is_usable());
        if usable.is_empty() { others } else { usable }
    };
    runs.chunk_by(|a, b| a.recipe() == b.recipe()).map(counted).collect()
}
