//! Decides which results of the two sides are of the same point.

use crate::measurement::{Measurement, Metric};
use crate::stats;

/// The runs of one point and one recipe on one side. There is at least one.
pub(crate) type Runs<'a> = Vec<&'a Measurement>;

#[derive(Debug)]
pub(super) struct Pair<'a> {
    pub baseline: Runs<'a>,
    pub new: Runs<'a>,
}

#[derive(Default)]
pub(super) struct Pairing<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub only_baseline: Vec<Runs<'a>>,
    pub only_new: Vec<Runs<'a>>,
    /// Points with several recipes on a side, where nothing says which goes with which.
    pub ambiguous: Vec<&'a Measurement>,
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
        let mut all: Vec<(&Measurement, bool)> =
            baseline.iter().map(|run| (run, false)).chain(new.iter().map(|run| (run, true))).collect();
        all.sort_by(|(a, _), (b, _)| a.point.cmp(&b.point).then_with(|| a.recipe().cmp(&b.recipe())));
        let mut pairing = Self::default();
        for point in all.chunk_by(|(a, _), (b, _)| a.point == b.point) {
            // Other weights under the same prefix are another model, unless a result leaves them unnamed.
            let all_named = point.iter().all(|(run, _)| !run.checkpoint.is_empty());
            for runs in point.chunk_by(|(a, _), (b, _)| !all_named || a.checkpoint == b.checkpoint) {
                pairing.add_point(recipes(runs, false), recipes(runs, true));
            }
        }
        pairing
    }

    fn add_point(&mut self, mut baseline: Vec<Runs<'a>>, mut new: Vec<Runs<'a>>) {
        let rules: [fn(&Measurement, &Measurement) -> bool; 3] =
            [|a, b| a.recipe() == b.recipe(), |a, b| a.image == b.image, |_, _| true];
        for alike in rules {
            while let Some((from_baseline, from_new)) = only_match(&baseline, &new, alike) {
                self.pairs.push(Pair { baseline: baseline.remove(from_baseline), new: new.remove(from_new) });
            }
        }
        if let (Some(runs), false) = (new.first(), baseline.is_empty()) {
            self.ambiguous.push(runs[0]);
        }
        self.only_baseline.append(&mut baseline);
        self.only_new.append(&mut new);
    }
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

/// One side's runs of a point, by recipe. A result that is stored twice counts once.
fn recipes<'a>(runs: &[(&'a Measurement, bool)], side: bool) -> Vec<Runs<'a>> {
    let own: Runs<'a> = runs.iter().filter(|(_, is_new)| *is_new == side).map(|(run, _)| *run).collect();
    let without_copies = |repeats: &[&'a Measurement]| {
        let mut seen = std::collections::HashSet::new();
        repeats.iter().copied().filter(|run| seen.insert(run.values.map(|value| value.map(f64::to_bits)))).collect()
    };
    own.chunk_by(|a, b| a.recipe() == b.recipe()).map(without_copies).collect()
}
