//! Finds each point's counterpart: the nearest deployment under the same load at the same concurrency.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;
use infx_config::{Lengths, ScenarioKind};

use super::fields::Fields;
use super::{Change, Points};
use crate::{Concurrencies, Row};

/// How far apart two deployments may stand in their lists and still be paired as changed. It keeps the work linear
/// in a key with thousands of arms; real keys have tens.
const REACH: usize = 64;

pub(super) struct Paired<'a> {
    pub points: Vec<Points>,
    pub unchanged: usize,
    /// The head's rows that have a new or changed point.
    pub affected: Vec<&'a Row>,
}

/// A load and everything else about a point but its concurrency.
type Curve = ((ScenarioKind, Option<Lengths>), Fields);

/// The unpaired points of one curve: by concurrency, the rows that run it.
type Open<'a> = BTreeMap<u32, VecDeque<&'a Row>>;

type Point<'a> = (u32, &'a Row);

/// The points of one key that differ, or `None` if none does.
pub(super) fn pair<'a>(base: &[&'a Row], head: &[&'a Row]) -> Option<Paired<'a>> {
    let is_same = |(old, new): (&&Row, &&Row)| {
        old.conc == new.conc && old.deployment == new.deployment && old.recipe_fingerprint == new.recipe_fingerprint
    };
    if base.len() == head.len() && base.iter().zip(head).all(is_same) {
        return None;
    }
    let (mut old, mut new) = (curves(base), curves(head));
    let unchanged = new.iter_mut().filter_map(|(curve, open)| Some(take_common(old.get_mut(curve)?, open).len())).sum();
    old.retain(|_, open| !open.is_empty());
    new.retain(|_, open| !open.is_empty());

    let mut groups = changed(&mut old, &mut new);
    groups.extend(remaining(new).map(|points| (Change::Added, points)));
    let to_run: HashSet<*const Row> =
        groups.iter().flat_map(|(_, points)| points).map(|&(_, row)| &raw const *row).collect();
    groups.extend(remaining(old).map(|points| (Change::Removed, points)));

    let points: Vec<_> = groups.into_iter().filter_map(|(change, points)| describe(change, &points)).collect();
    let affected = head.iter().copied().filter(|&row| to_run.contains(&&raw const *row)).collect();
    (!points.is_empty()).then_some(Paired { points, unchanged, affected })
}

fn curves<'a>(rows: &[&'a Row]) -> IndexMap<Curve, Open<'a>> {
    let mut curves = IndexMap::<Curve, Open<'a>>::new();
    let is_alike = |one: &&Row, next: &&Row| {
        one.deployment == next.deployment && one.recipe_fingerprint == next.recipe_fingerprint
    };
    for arm in rows.chunk_by(is_alike) {
        let load = (arm[0].deployment.scenario(), arm[0].deployment.lengths());
        let open = curves.entry((load, Fields::of(arm[0]))).or_default();
        for &row in arm {
            row.conc.iter().for_each(|&conc| open.entry(conc).or_default().push_back(row));
        }
    }
    curves
}

/// Pairs the nearest curves first, so that adding an arm does not make its neighbours look changed.
fn changed<'a>(
    old: &mut IndexMap<Curve, Open<'a>>,
    new: &mut IndexMap<Curve, Open<'a>>,
) -> Vec<(Change, Vec<Point<'a>>)> {
    let mut candidates = Vec::new();
    for (to, (load, fields)) in new.keys().enumerate() {
        let near = old.keys().enumerate().skip(to.saturating_sub(REACH)).take(2 * REACH + 1);
        for (from, (_, old_fields)) in near.filter(|(_, (old_load, _))| old_load == load) {
            let is_same_curve = old[from].keys().eq(new[to].keys());
            candidates.push((old_fields.distance(fields), !is_same_curve, to, from));
        }
    }
    candidates.sort_unstable();
    let mut found = BTreeMap::new();
    for (.., to, from) in candidates {
        let points = take_common(&mut old[from], &mut new[to]);
        if let (Some(((_, before), _)), Some(((_, after), _)), false) =
            (old.get_index(from), new.get_index(to), points.is_empty())
        {
            found.insert((to, from), (before.changes_to(after), points));
        }
    }
    // A recipe with a variant for each concurrency makes many curves of one arm, and they often change alike.
    let mut merged = IndexMap::<_, Vec<Point<'a>>>::new();
    for (changes, points) in found.into_values() {
        merged.entry((changes, &points[0].1.deployment)).or_default().extend(points);
    }
    merged.into_iter().map(|((changes, _), points)| (Change::Changed(changes), points)).collect()
}

/// Closes the concurrencies that both curves have, and returns the head's points for them.
fn take_common<'a>(old: &mut Open<'a>, new: &mut Open<'a>) -> Vec<Point<'a>> {
    let mut common = Vec::new();
    new.retain(|&conc, rows| {
        if let Some(counterparts) = old.get_mut(&conc) {
            let count = rows.len().min(counterparts.len());
            counterparts.drain(..count);
            common.extend(rows.drain(..count).map(|row| (conc, row)));
        }
        !rows.is_empty()
    });
    old.retain(|_, rows| !rows.is_empty());
    common
}

/// The points that found no counterpart, by deployment.
fn remaining(curves: IndexMap<Curve, Open<'_>>) -> impl Iterator<Item = Vec<Point<'_>>> {
    let mut by_deployment = IndexMap::<_, Vec<_>>::new();
    for (conc, rows) in curves.into_values().flatten() {
        rows.into_iter().for_each(|row| by_deployment.entry(&row.deployment).or_default().push((conc, row)));
    }
    by_deployment.into_values()
}

fn describe(change: Change, points: &[Point<'_>]) -> Option<Points> {
    let (_, first) = points.first()?;
    let conc = Concurrencies::new(points.iter().map(|&(conc, _)| conc).collect())?;
    Some(Points { change, deployment: Arc::clone(&first.deployment), origin: first.origin.clone(), conc })
}
