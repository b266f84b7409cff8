//! Direct evidence against a machine: one build, or at least one image, run both there and elsewhere.
//!
//! A few runs, some of them on a slow machine, have so wide a spread that none stands out from it. So this test
//! measures a machine's runs only against their own controls, and leaves them out of the spread.

use indexmap::IndexSet;

use super::series::{Series, build};
use super::split::Split;
use crate::history::Record;
use crate::stats;

/// One bad run may be an accident.
const LEAST_BAD_RUNS: usize = 2;
/// From this many, the runs elsewhere show their spread well enough to overrule a broken bound.
pub(super) const ENOUGH_OTHERS: usize = 8;

/// A split for each machine that did clearly worse than its controls, twice or more in a row.
pub(super) fn find(series: &Series<'_>, rate: f64) -> Vec<Split> {
    let machines: IndexSet<&String> = series.runs.iter().flat_map(|run| &run.record.machines).collect();
    machines.into_iter().filter_map(|machine| against(machine, series, stats::z_exceeded_with(rate / 2.0))).collect()
}

fn against(machine: &String, series: &Series<'_>, z: f64) -> Option<Split> {
    let own = series.select(|_, record| record.machines.contains(machine));
    let others = series.select(|_, record| !record.machines.is_empty() && !record.machines.contains(machine));
    let spread = standard_deviation(&series.scores_of(&others));

    let is_clearly_worse = |at: usize| {
        let run = &series.runs[at];
        let like = |is_like: &dyn Fn(&Record) -> bool| -> Vec<usize> {
            others.iter().copied().filter(|&other| is_like(series.record(other))).collect()
        };
        let mut controls = like(&|other| build(other) == build(run.record));
        if controls.is_empty() {
            controls = like(&|other| other.image == run.record.image);
        }
        // Another machine may be slow too, so the controls that met the bound are the ones that count.
        let passed: Vec<usize> = controls.iter().copied().filter(|&other| !series.runs[other].breaks_bound).collect();
        let (controls, sigma) = if run.breaks_bound && !passed.is_empty() && others.len() < ENOUGH_OTHERS {
            (passed, series.least_sigma)
        } else {
            (controls, spread?.max(series.least_sigma))
        };
        let needed = z * sigma * (1.0 + stats::median_variance(controls.len())).sqrt();
        (stats::median(series.scores_of(&controls))? - run.score > needed).then_some(at)
    };
    let judged: Vec<Option<usize>> = own.into_iter().map(is_clearly_worse).collect();
    let streak = judged.split(Option::is_none).rfind(|streak| streak.len() >= LEAST_BAD_RUNS)?;
    let best = streak.iter().flatten().map(|&at| series.runs[at].score).reduce(f64::max)?;
    Some(Split {
        bad: series.runs.iter().map(|run| run.score <= best || run.breaks_bound).collect(),
        least_controls: 1,
        test: "two or more runs in a row were worse there than noise explains".to_owned(),
    })
}

fn standard_deviation(scores: &[f64]) -> Option<f64> {
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    let squares: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
    (scores.len() > 1).then(|| (squares / (scores.len() - 1) as f64).sqrt())
}
