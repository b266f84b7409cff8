//! The runs of one point and metric on one hardware, on a scale where lower is always worse.

use super::Options;
use crate::compare::noise::relative_spread;
use crate::history::{Record, lower_is_better};
use crate::measurement::Metric;
use crate::stats;
use crate::text::number;

/// Older runs say little about today's number.
const LONGEST: usize = 300;

#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub record: &'a Record,
    /// The logarithm of the value, negated where lower values are better.
    pub score: f64,
    pub breaks_bound: bool,
}

pub(super) struct Series<'a> {
    pub runs: Vec<Run<'a>>,
    /// The bound in force now.
    pub bound: Option<f64>,
    pub lower_is_better: bool,
    /// The least standard deviation of a score that is believed.
    pub least_sigma: f64,
    /// What to divide by, where a value of zero or less rules out logarithms.
    linear_unit: Option<f64>,
}

impl<'a> Series<'a> {
    /// `records` are oldest first, and there is at least one.
    pub(super) fn new(records: &[&'a Record], options: &Options) -> Self {
        let records = &records[records.len().saturating_sub(LONGEST)..];
        let metric = records[0].metric.to_lowercase();
        let given =
            [(options.min, options.max)].into_iter().chain(records.iter().rev().map(|record| (record.min, record.max)));
        let (min, max) = given.into_iter().find(|(min, max)| min.or(*max).is_some()).unwrap_or_default();
        let lower_is_better = if min.is_some() != max.is_some() {
            max.is_some()
        } else {
            options.lower_is_better || lower_is_better(&metric)
        };
        let side = |min, max| if lower_is_better { max } else { min };
        let like = if metric.contains("ttft") {
            Metric::Ttft
        } else if lower_is_better {
            Metric::E2el
        } else {
            Metric::Throughput
        };
        let bound = side(min, max);
        let values = || records.iter().map(|record| record.value).chain(bound);
        let mut series = Self {
            runs: Vec::new(),
            bound,
            lower_is_better,
            least_sigma: options.noise.relative() * relative_spread(like),
            linear_unit: values()
                .any(|value| value <= 0.0)
                .then(|| values().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max)),
        };
        let run = |&record: &&'a Record| {
            let score = series.score(record.value);
            // A run that met the looser bound of its day broke nothing.
            let own = side(options.min, options.max).or(side(record.min, record.max));
            let is_beyond = |bound: f64| if lower_is_better { record.value > bound } else { record.value < bound };
            Run { record, score, breaks_bound: bound.is_some_and(is_beyond) && own.is_none_or(is_beyond) }
        };
        series.runs = records.iter().map(run).collect();
        series
    }

    pub(super) fn score(&self, value: f64) -> f64 {
        self.sign() * self.linear_unit.map_or_else(|| value.ln(), |unit| value / unit)
    }

    pub(super) fn value(&self, score: f64) -> f64 {
        self.linear_unit.map_or_else(|| (self.sign() * score).exp(), |unit| self.sign() * score * unit)
    }

    pub(super) fn scores(&self) -> Vec<f64> {
        self.runs.iter().map(|run| run.score).collect()
    }

    /// The positions of the runs for which `keep` holds.
    pub(super) fn select(&self, keep: impl Fn(usize, &'a Record) -> bool) -> Vec<usize> {
        (0..self.runs.len()).filter(|&at| keep(at, self.runs[at].record)).collect()
    }

    pub(super) fn record(&self, at: usize) -> &'a Record {
        self.runs[at].record
    }

    pub(super) fn any_breaks_bound(&self, runs: &[usize]) -> bool {
        runs.iter().any(|&at| self.runs[at].breaks_bound)
    }

    pub(super) fn median(&self, runs: &[usize]) -> f64 {
        stats::median(runs.iter().map(|&at| self.record(at).value)).unwrap_or_default()
    }

    pub(super) fn scores_of(&self, runs: &[usize]) -> Vec<f64> {
        runs.iter().map(|&at| self.runs[at].score).collect()
    }

    /// `4365`, `4365 and 5447`, or `8651 to 10938 in 20 runs`.
    pub(super) fn describe(&self, runs: &[usize]) -> String {
        let mut values: Vec<f64> = runs.iter().map(|&at| self.record(at).value).collect();
        values.sort_by(f64::total_cmp);
        match values[..] {
            [] => "nothing".into(),
            [only] => number(only),
            [low, high] => format!("{} and {}", number(low), number(high)),
            [low, .., high] => format!("{} to {} in {} runs", number(low), number(high), values.len()),
        }
    }

    fn sign(&self) -> f64 {
        if self.lower_is_better { -1.0 } else { 1.0 }
    }
}

/// Runs that agree in commit and image ran the same software.
pub(super) fn build(record: &Record) -> (&str, &str) {
    (&record.commit, &record.image)
}
