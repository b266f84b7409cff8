//! Is it the image or the code? Only a change in one, with the other held still, can tell.

use std::collections::HashMap;

use indexmap::IndexSet;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::series::{Series, build};
use super::split::Split;
use super::{Cause, Explanation};
use crate::history::Record;
use crate::input::time;
use crate::text::list;

/// The runs that it takes to tell the image from the code: the failure, and a change in each.
const INVESTIGATION: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Factor {
    Image,
    Code,
}

impl Factor {
    fn of(self, record: &Record) -> &str {
        if self == Self::Image { &record.image } else { &record.commit }
    }

    fn other(self) -> Self {
        if self == Self::Image { Self::Code } else { Self::Image }
    }

    fn noun(self) -> &'static str {
        if self == Self::Image { "image" } else { "commit" }
    }
}

/// Consecutive images or commits whose runs are mostly bad.
struct Span<'a> {
    factor: Factor,
    values: Vec<&'a str>,
    good_before: Option<&'a str>,
    good_after: Option<&'a str>,
    bad_runs: Vec<usize>,
}

/// One value of the other factor that did badly within a span and well outside it.
struct Experiment {
    bad: Vec<usize>,
    good: Vec<usize>,
}

/// Blames the image or the code for the bad run at `focus`, if the history clears everything else.
pub(super) fn explain(series: &Series<'_>, split: &Split, focus: usize) -> Option<Explanation> {
    let mut proven = [Factor::Image, Factor::Code].into_iter().filter_map(|factor| {
        let span = Span::around(factor, series, split, focus)?;
        Some((span.experiment(series, split)?, span))
    });
    let (experiment, span) = proven.next().filter(|_| proven.next().is_none())?;
    // Without a bound, runs that were slower before an improvement are not a fault.
    let is_a_fault = span.good_before.is_some() || series.any_breaks_bound(&span.bad_runs);
    let is_on_one_machine = shared_machine(series, split, &span.bad_runs, &experiment.good).is_some();
    let is_confirmed = span.bad_runs.len() > 1 || span.was_undone(series, split, &experiment, focus);
    (is_a_fault && is_confirmed && !is_on_one_machine && !span.also_did_well(series, split))
        .then(|| span.explain(series, &experiment))
}

/// What is still unknown about the bad run at `focus`, and the run that would settle it.
pub(super) fn open_question(series: &Series<'_>, split: &Split, focus: usize) -> Explanation {
    let onset = (0..focus).rfind(|&at| !split.bad[at]).map_or(0, |good| good + 1);
    let runs: Vec<usize> = (onset..=focus).collect();
    let good_since = series.runs.len() - 1 - focus;
    let (first_bad, last_good) = (series.record(onset), onset.checked_sub(1).or((good_since > 0).then_some(focus + 1)));
    let last_good = last_good.map(|at| series.record(at)).unwrap_or(first_bad);
    let changed = [Factor::Image, Factor::Code].map(|factor| factor.of(first_bad) != factor.of(last_good));

    let did_well = !series.select(|at, record| !split.bad[at] && build(record) == build(first_bad)).is_empty();
    let changed = changed.map(|changed| changed && !did_well);

    let (doubt, advice) = match (changed, shared_machine(series, split, &runs, &[])) {
        _ if good_since > 1 => ("the later runs are good".to_owned(), "Nothing, unless it happens again.".to_owned()),
        ([true, true], _) => (
            "the commit and the image both changed".to_owned(),
            format!(
                "Run commit {} on image {}: if that is bad too, it is the image.",
                last_good.commit, first_bad.image
            ),
        ),
        (_, Some(machine)) => (
            format!("the bad runs were all on {machine}, which has had no good run since"),
            "Run the same commit and image again, on this machine and on another.".to_owned(),
        ),
        ([false, false], None) => (
            "the same commit and image have also done well".to_owned(),
            format!(
                "Look for a change that the history does not record, such as {}a driver, a dataset or a neighbour.",
                if first_bad.machines.is_empty() { "the machine, " } else { "" }
            ),
        ),
        _ => (
            "no run isolates one cause".to_owned(),
            "Run the last good and the first bad build again, on one machine.".to_owned(),
        ),
    };
    let evidence = vec![
        format!("the bad {} measured {}", if runs.len() > 1 { "runs" } else { "run" }, series.describe(&runs)),
        doubt,
    ];
    Explanation { cause: Cause::TooLittleEvidence, runs, evidence, advice, is_over: good_since > 1 }
}

/// A machine that took part in all of `bad`, and has no good run among `controls` or since.
fn shared_machine<'a>(series: &Series<'a>, split: &Split, bad: &[usize], controls: &[usize]) -> Option<&'a String> {
    let onset = *bad.first()?;
    series.record(onset).machines.iter().find(|machine| {
        let used = |at: usize| series.record(at).machines.contains(machine);
        let mut good_runs = controls.iter().copied().chain((onset..series.runs.len()).filter(|&at| !split.bad[at]));
        bad.iter().all(|&at| used(at)) && !good_runs.any(used)
    })
}

impl<'a> Span<'a> {
    fn around(factor: Factor, series: &Series<'a>, split: &Split, focus: usize) -> Option<Self> {
        let order = in_order(factor, series);
        let is_bad = |value: &&str| {
            let runs = series.select(|_, record| factor.of(record) == *value);
            runs.iter().filter(|&&at| split.bad[at]).count() * 2 > runs.len()
        };
        let middle = order.iter().position(|value| *value == factor.of(series.record(focus)) && is_bad(value))?;
        let before = order[..middle].iter().rposition(|value| !is_bad(value));
        let after = (middle..order.len()).find(|&index| !is_bad(&order[index]));
        let values = order[before.map_or(0, |good| good + 1)..after.unwrap_or(order.len())].to_vec();
        let bad_runs = series.select(|at, record| split.bad[at] && values.contains(&factor.of(record)));
        Some(Self {
            factor,
            good_before: before.map(|index| order[index]),
            good_after: after.map(|index| order[index]),
            values,
            bad_runs,
        })
    }

    fn experiment(&self, series: &Series<'_>, split: &Split) -> Option<Experiment> {
        let held = self.factor.other();
        let candidates: IndexSet<&str> = self.bad_runs.iter().map(|&at| held.of(series.record(at))).collect();
        candidates.into_iter().find_map(|value| {
            let is_outside =
                |record: &Record| !self.factor.of(record).is_empty() && !self.values.contains(&self.factor.of(record));
            let bad: Vec<usize> =
                self.bad_runs.iter().copied().filter(|&at| held.of(series.record(at)) == value).collect();
            let good = series.select(|at, record| !split.bad[at] && held.of(record) == value && is_outside(record));
            (bad.len().min(good.len()) >= split.least_controls).then_some(Experiment { bad, good })
        })
    }

    /// Whether the very build that would be blamed also has a good run. If so, something else differs between its runs.
    fn also_did_well(&self, series: &Series<'_>, split: &Split) -> bool {
        let first = series.select(|_, record| self.factor.of(record) == self.values[0]);
        let (bad, good): (Vec<usize>, Vec<usize>) = first.into_iter().partition(|&at| split.bad[at]);
        let shares_a_build = |&at: &usize| bad.iter().any(|&bad| build(series.record(bad)) == build(series.record(at)));
        // Where good and bad runs overlap, one good run proves nothing.
        good.into_iter().filter(shares_a_build).count() >= split.least_controls
    }

    /// Whether the only bad run broke the bound, and going back to an earlier value then cured it.
    fn was_undone(&self, series: &Series<'_>, split: &Split, experiment: &Experiment, focus: usize) -> bool {
        let order = in_order(self.factor, series);
        let place = |at: usize| order.iter().position(|value| *value == self.factor.of(series.record(at)));
        // A short history that opens with the failure is its investigation, in which the other builds are older.
        let is_investigation = focus == 0 && series.runs.len() == INVESTIGATION;
        let went_back = experiment.good.iter().any(|&at| at > focus && (is_investigation || place(at) < place(focus)));
        series.runs[focus].breaks_bound && went_back && split.bad.iter().filter(|&&bad| !bad).count() > 1
    }

    /// A mark comes before a pin, since a pinned job no longer tests what is new.
    fn advice(&self, series: &Series<'_>) -> String {
        let (bad, good) = (self.values[0], self.good_before.or(self.good_after));
        let mut steps = Vec::new();
        if series.any_breaks_bound(&self.bad_runs) {
            steps.push(format!("Mark it known-failing, so that each new {} is still tested.", self.factor.noun()));
        }
        steps.push(match good {
            Some(good) if self.factor == Factor::Image && are_a_day_apart(good, bad) => {
                format!("Look at what {bad} changed.")
            }
            Some(good) => format!("Bisect from {good} to {bad}."),
            None => format!("Bisect from a good {} to {bad}.", self.factor.noun()),
        });
        steps.extend(
            good.filter(|_| self.factor == Factor::Image).map(|good| format!("If it cannot wait, pin {good}.")),
        );
        steps.join(" ")
    }

    fn explain(self, series: &Series<'_>, experiment: &Experiment) -> Explanation {
        let (noun, held) = (self.factor.noun(), self.factor.other());
        let names = |runs: &[usize], factor: Factor| {
            list(runs.iter().map(|&at| factor.of(series.record(at))).collect::<IndexSet<_>>())
        };
        let on = |runs: &[usize]| format!("{} with {noun} {}", series.describe(runs), names(runs, self.factor));
        let subject = match names(&experiment.bad, held) {
            unnamed if unnamed.is_empty() => "runs".to_owned(),
            name => format!("{} {name}", held.noun()),
        };
        let mut evidence = vec![format!("{subject} gave {}, but {}", on(&experiment.bad), on(&experiment.good))];
        evidence.extend(
            (self.bad_runs.len() > experiment.bad.len()).then(|| format!("all the bad runs: {}", on(&self.bad_runs))),
        );

        let runs_since = series.runs.len() - 1 - self.bad_runs.last().copied().unwrap_or_default();
        let fixed_by = self.good_after.filter(|_| self.good_before.is_some() && runs_since > 0 || runs_since > 2);
        let (first_bad, last_good) = (self.values[0].to_owned(), self.good_before.map(str::to_owned));
        let advice = match fixed_by {
            Some(fix) => format!("Nothing: {noun} {fix} is good again."),
            None => self.advice(series),
        };
        let cause = if self.factor == Factor::Image {
            Cause::Image { first_bad, last_good }
        } else {
            Cause::Code { first_bad, last_good }
        };
        Explanation { cause, runs: self.bad_runs, evidence, advice, is_over: fixed_by.is_some() }
    }
}

/// Oldest first. A search for the first bad image or commit runs old ones late, so dates and tags count where they can.
fn in_order<'a>(factor: Factor, series: &Series<'a>) -> Vec<&'a str> {
    let seen: IndexSet<&str> =
        series.runs.iter().map(|run| factor.of(run.record)).filter(|value| !value.is_empty()).collect();
    let mut order = Vec::from_iter(seen);
    let skeleton = |tag: &str| tag.replace(|c: char| c.is_ascii_digit(), "");
    if factor == Factor::Code {
        let dated = series.runs.iter().filter(|run| !run.record.commit_time.is_empty());
        let made: HashMap<&str, f64> = dated
            .filter_map(|run| Some((factor.of(run.record), time::parse(&run.record.commit_time, &TimeZone::UTC)?)))
            .collect();
        if order.iter().all(|commit| made.contains_key(commit)) {
            order.sort_by(|a, b| made[a].total_cmp(&made[b]));
        }
    } else if order.iter().all(|tag| date_in(tag).is_some()) {
        order.sort_by_key(|tag| date_in(tag));
    } else if order.iter().all(|tag| skeleton(tag) == skeleton(order[0])) {
        order.sort_by_cached_key(|tag| numbers_in(tag));
    }
    order
}

/// Whether no nightly image can lie between these two.
pub(super) fn are_a_day_apart(earlier: &str, later: &str) -> bool {
    let day = |tag| Date::strptime("%Y%m%d", date_in(tag)?.to_string()).ok();
    day(earlier).zip(day(later)).is_some_and(|(earlier, later)| earlier.tomorrow().ok() == Some(later))
}

fn numbers_in(tag: &str) -> Vec<u64> {
    tag.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// A date written `20260626` or `2026-06-26`, as the first.
fn date_in(tag: &str) -> Option<u64> {
    let numbers = numbers_in(tag);
    let parted = numbers.array_windows().filter(|[year, month, day]| *year < 3000 && *month <= 12 && *day <= 31);
    let mut dates = numbers.iter().copied().chain(parted.map(|[year, month, day]| year * 10_000 + month * 100 + day));
    dates.find(|date| (20_200_101..21_000_101).contains(date))
}
