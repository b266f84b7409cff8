//! Is it the bound? That is the question when a run breaks it without standing out from its series.

use indexmap::IndexSet;

use super::series::Series;
use super::{Cause, Explanation};
use crate::history::Record;
use crate::stats;
use crate::text::{list, number};

/// From this many runs, a series shows its own spread.
const ENOUGH_RUNS: usize = 5;
/// From this many, a miss by less than the least noise, or on several machines, is believed.
const FEW_RUNS: usize = 3;
/// Ordinary runs lie within this many standard deviations of the median.
const ORDINARY: f64 = 3.0;
/// A suggested bound lies this many away.
const SUGGESTED: f64 = 4.0;

/// Judges the bound that the run at `focus` breaks. `relatives` are the same point and metric on any hardware.
pub(super) fn explain(series: &Series<'_>, bound: f64, focus: usize, relatives: &[&Record]) -> Explanation {
    let scores = series.scores();
    let centre = stats::median(scores.iter().copied()).unwrap_or_default();
    let sigma = f64::max(series.least_sigma, stats::robust_sigma(stats::deviations(&scores)));
    let (margin, miss) = ((centre - series.score(bound)) / sigma, series.score(bound) - scores[focus]);
    let machines: IndexSet<&String> = series.runs.iter().flat_map(|run| &run.record.machines).collect();
    let tuned_on = tuned_elsewhere(series, bound, focus, relatives);

    let is_ordinary = (centre - scores[focus]) / sigma <= ORDINARY;
    let (all, broken) = (series.select(|_, _| true), series.select(|at, _| series.runs[at].breaks_bound));
    let rival = rival_cause(series, &broken);
    let is_too_tight = is_ordinary
        && rival.is_none()
        && match (scores.len(), tuned_on.is_some()) {
            (_, true) if miss <= 2.0 * series.least_sigma => true,
            (FEW_RUNS.., true) if machines.len() != 1 => true,
            (ENOUGH_RUNS.., _) if margin.abs() <= ORDINARY => true,
            (runs, _) => runs >= FEW_RUNS && miss <= series.least_sigma,
        };

    let value = series.record(focus).value;
    let mut evidence = vec![
        format!("{} misses the bound by {:.1}%, where runs vary by {:.1}%", number(value), miss * 100.0, sigma * 100.0),
        format!(
            "this series measured {}, and broke the bound in {} of {}",
            series.describe(&all),
            broken.len(),
            all.len()
        ),
    ];
    evidence.extend(tuned_on.map(|hardware| format!("the bound was set for other hardware: {hardware}")));
    evidence
        .extend(rival.map(|shared| format!("the runs that broke it are clearly worse than the rest, and {shared}")));
    let (cause, advice) = if is_too_tight {
        let suggested = series.value(centre - SUGGESTED * sigma);
        let suggested = number(suggested).parse().unwrap_or(suggested);
        let side = if series.lower_is_better { "max" } else { "min" };
        (
            Cause::BoundTooTight { suggested },
            format!("Give this hardware a bound of its own, such as {side}: {suggested}."),
        )
    } else if broken.len() == all.len() && all.len() >= FEW_RUNS {
        (
            Cause::TooLittleEvidence,
            "No run has met the bound: run a build that once did, on this machine and on another.".into(),
        )
    } else {
        (Cause::TooLittleEvidence, "Run the same commit and image again, on this machine and on another.".into())
    };
    let is_over = !is_too_tight && all.len() - focus > FEW_RUNS;
    Explanation { cause, runs: broken, evidence, advice, is_over }
}

/// What sets the `broken` runs apart from those that met the bound, if that may explain them.
///
/// Such runs widen the series' spread until they look ordinary, and a bound drawn from it would pass the fault.
fn rival_cause(series: &Series<'_>, broken: &[usize]) -> Option<String> {
    let met = series.select(|at, _| !series.runs[at].breaks_bound);
    let (bad, good) = (series.scores_of(broken), series.scores_of(&met));
    let (bad_centre, good_centre) = (stats::median(bad.iter().copied())?, stats::median(good.iter().copied())?);
    // One run has something to itself in any history, so it must also stand out from the others' spread.
    let own_spread = if broken.len() == 1 { stats::robust_sigma(stats::deviations(&good)) } else { 0.0 };
    if good_centre - bad_centre <= ORDINARY * series.least_sigma.max(own_spread) {
        return None;
    }

    let sets_apart = |has: &dyn Fn(&Record) -> bool| {
        let count = |runs: &[usize]| runs.iter().filter(|&&at| has(series.record(at))).count();
        count(broken) == broken.len() && count(&met) * 2 <= met.len()
    };
    let first = series.record(broken[0]);
    let machine = first.machines.iter().find(|machine| sets_apart(&|record| record.machines.contains(machine)));
    let extreme = |scores: &[f64], pick: fn(f64, f64) -> f64| scores.iter().copied().reduce(pick).unwrap_or_default();
    let worst_good = extreme(&good, f64::min);
    if let Some(machine) = machine {
        Some(format!("ran on {machine}"))
    } else if sets_apart(&|record| record.image == first.image) {
        Some(format!("ran image {}", first.image))
    } else if sets_apart(&|record| record.commit == first.commit) {
        Some(format!("ran commit {}", first.commit))
    } else if met.last() < broken.first() {
        Some("are the latest".to_owned())
    } else {
        let gap = worst_good - extreme(&bad, f64::max);
        (gap > extreme(&good, f64::max) - worst_good).then(|| "no run lies in between".to_owned())
    }
}

/// The hardware that the row says the bound was tuned on, or else other hardware that shares it and meets it.
fn tuned_elsewhere(series: &Series<'_>, bound: f64, focus: usize, relatives: &[&Record]) -> Option<String> {
    let own = series.record(focus);
    if !own.bound_hardware.is_empty() {
        return (!own.bound_hardware.eq_ignore_ascii_case(&own.hardware)).then(|| own.bound_hardware.clone());
    }
    let shares_and_meets = |record: &&&Record| match series.lower_is_better {
        true => record.max.is_none_or(|max| max == bound) && record.value <= bound,
        false => record.min.is_none_or(|min| min == bound) && record.value >= bound,
    };
    let others = relatives.iter().filter(|record| record.hardware != own.hardware && !record.hardware.is_empty());
    let hardware: IndexSet<&String> = others.filter(shares_and_meets).map(|record| &record.hardware).collect();
    (!hardware.is_empty()).then(|| format!("{} meets it", list(hardware)))
}
