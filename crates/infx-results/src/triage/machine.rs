//! Is it the machine? Only if the same build did well elsewhere.

use indexmap::IndexSet;

use super::series::{Series, build};
use super::split::Split;
use super::{Cause, Explanation};
use crate::history::Record;
use crate::text::list;

/// A machine's latest unbroken stretch of bad runs, and the good runs elsewhere that rule out other causes.
struct Case<'a> {
    machine: &'a String,
    streak: Vec<usize>,
    controls: Vec<usize>,
    controls_share_the_build: bool,
    has_recovered: bool,
}

/// The machine with the most bad runs that other machines do not share.
pub(super) fn explain(series: &Series<'_>, split: &Split) -> Option<Explanation> {
    let suspects: IndexSet<&String> =
        series.select(|at, _| split.bad[at]).into_iter().flat_map(|at| &series.record(at).machines).collect();
    let cases: Vec<Case<'_>> =
        suspects.into_iter().filter_map(|machine| Case::against(machine, series, split)).collect();
    let case = cases.iter().max_by_key(|case| case.streak.len())?;
    // Nodes that only ever ran together cannot be told apart.
    let machines: Vec<String> =
        cases.iter().filter(|other| other.streak == case.streak).map(|other| other.machine.clone()).collect();

    let (bad, good) = (series.describe(&case.streak), series.describe(&case.controls));
    let others: IndexSet<&String> = case.controls.iter().flat_map(|&at| &series.record(at).machines).collect();
    let control =
        if case.controls_share_the_build { "the same commit and image gave" } else { "meanwhile, the same image gave" };
    let mut evidence =
        vec![format!("{} measured {bad}", list(&machines)), format!("{control} {good} on {}", list(others))];
    evidence.extend(
        (machines.len() > 1)
            .then(|| "these nodes ran together each time, so any one of them may be at fault".to_owned()),
    );
    let advice = if case.has_recovered {
        "Nothing: its later runs are good."
    } else if series.bound.is_some() {
        "Leave the bound alone, and exclude the machine in its fleet profile."
    } else {
        "Exclude the machine in its fleet profile."
    };
    Some(Explanation {
        cause: Cause::SlowMachine { machines },
        runs: case.streak.clone(),
        evidence,
        advice: advice.into(),
        is_over: case.has_recovered,
    })
}

impl<'a> Case<'a> {
    fn against(machine: &'a String, series: &Series<'_>, split: &Split) -> Option<Self> {
        let own = series.select(|_, record| record.machines.contains(machine));
        let end = own.iter().rposition(|&at| split.bad[at])? + 1;
        let start = own[..end].iter().rposition(|&at| !split.bad[at]).map_or(0, |good| good + 1);
        let (streak, recovery) = (&own[start..end], own.get(end).copied());

        let same_image = |record: &Record| streak.iter().any(|&at| series.record(at).image == record.image);
        let same_build = |record: &Record| streak.iter().any(|&at| build(series.record(at)) == build(record));
        let elsewhere = |record: &Record| !record.machines.is_empty() && !record.machines.contains(machine);
        let twins = series.select(|_, record| elsewhere(record) && same_build(record));
        let during = streak[0]..recovery.unwrap_or(usize::MAX);
        let meanwhile = series.select(|at, record| elsewhere(record) && during.contains(&at) && same_image(record));
        let good_majority = |runs: &[usize]| {
            let good: Vec<usize> = runs.iter().copied().filter(|&at| !split.bad[at]).collect();
            (good.len() * 2 > runs.len()).then_some(good)
        };

        let is_unversioned = series.record(streak[0]).commit.is_empty();
        let spans_builds = streak.iter().any(|&at| build(series.record(at)) != build(series.record(streak[0])));
        let controls = match (twins.is_empty(), good_majority(&meanwhile)) {
            // With no commits on record, only time can clear the code.
            (false, None) if is_unversioned && !meanwhile.is_empty() => return None,
            (false, _) => good_majority(&twins)?,
            (true, good) => good.filter(|good| spans_builds && good.len() > 1)?,
        };
        let was_good_on_this_build = own.iter().any(|&at| !split.bad[at] && same_build(series.record(at)));
        let is_a_fluke = streak.len() == 1 && (controls.len() < 2 || recovery.is_some() || was_good_on_this_build);
        (!is_a_fluke).then(|| Self {
            machine,
            streak: streak.to_vec(),
            controls,
            controls_share_the_build: !twins.is_empty(),
            has_recovered: recovery.is_some(),
        })
    }
}
