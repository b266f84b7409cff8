//! Says whether a bad number is a slow machine, the image, the code, a bound that is too tight, or not yet known.
//!
//! ```
//! use infx_results::history::Record;
//! use infx_results::triage::{Cause, Options, Triage};
//!
//! let runs = [("c1", "serve:0623", 0.941), ("c2", "serve:0626", 0.887), ("c1", "serve:0626", 0.879)];
//! let records = runs.map(|(commit, image, score)| {
//!     let mut record = Record::new("owl", "gsm8k", score);
//!     (record.commit, record.image, record.min) = (commit.into(), image.into(), Some(0.92));
//!     record
//! });
//!
//! let triage = Triage::new(&records, &Options::default());
//! assert!(matches!(&triage.diagnoses[0].cause, Cause::Image { first_bad, .. } if first_bad == "serve:0626"));
//! ```

mod bound;
mod build;
mod direct;
mod machine;
mod mark;
mod render;
mod series;
mod split;

use indexmap::IndexMap;
use serde::Serialize;

use self::series::Series;
use self::split::Split;
use crate::compare::Noise;
use crate::compare::noise::FALSE_ALARM_RATE;
use crate::history::Record;
use crate::text::{number, percent};

const JSON_VERSION: u32 = 1;

/// What to judge by, beyond the history itself.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The least spread that is believed. A series' own spread counts when it is larger.
    pub noise: Noise,
    /// A lower bound, in place of the rows' own.
    pub min: Option<f64>,
    /// An upper bound, in place of the rows' own.
    pub max: Option<f64>,
    /// Lower values are better, though neither a bound nor the metric's name says so.
    pub lower_is_better: bool,
}

/// Why a number is bad.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "verdict", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// The same build does well on other machines.
    #[non_exhaustive]
    SlowMachine {
        /// The machine; or several, if they only ever ran together.
        machines: Vec<String>,
    },
    /// The same code does well on another image.
    #[non_exhaustive]
    Image {
        /// The oldest of the bad images that ran.
        first_bad: String,
        /// The good one that ran before it. Others may lie between the two.
        last_good: Option<String>,
    },
    /// The same image does well with other code.
    #[non_exhaustive]
    Code {
        /// The oldest of the bad commits that ran.
        first_bad: String,
        /// The good one that ran before it. Others may lie between the two.
        last_good: Option<String>,
    },
    /// Ordinary runs break the bound.
    #[non_exhaustive]
    BoundTooTight {
        /// A bound that ordinary runs would meet.
        suggested: f64,
    },
    /// The history does not isolate one cause.
    TooLittleEvidence,
}

/// One cause of bad numbers in one series.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What was run.
    pub point: String,
    /// What was measured.
    pub metric: String,
    /// On what.
    pub hardware: String,
    /// The verdict.
    #[serde(flatten)]
    pub cause: Cause,
    /// Whether later runs show that it has passed.
    pub is_over: bool,
    /// The facts that the verdict rests on.
    pub evidence: Vec<String>,
    /// What to do.
    pub advice: String,
    /// For a machine that is still slow, the YAML to paste into its fleet profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclusion: Option<String>,
    /// For an image or a commit that still breaks a bound, the YAML to paste into the thresholds file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_failing: Option<String>,
}

/// The verdicts on a history. It displays as a report for people.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Triage {
    version: u32,
    /// How many series the history has.
    pub series: usize,
    /// How many rows.
    pub runs: usize,
    /// What is wrong. A series with no bad number has no entry.
    pub diagnoses: Vec<Diagnosis>,
}

/// A cause, with its evidence and advice.
struct Explanation {
    cause: Cause,
    /// The positions of the bad runs that it accounts for.
    runs: Vec<usize>,
    evidence: Vec<String>,
    advice: String,
    is_over: bool,
}

impl Triage {
    /// Judges every series in `records`, which are oldest first.
    pub fn new(records: &[Record], options: &Options) -> Self {
        let mut families: IndexMap<(&str, &str), IndexMap<&str, Vec<&Record>>> = IndexMap::new();
        for record in records.iter().filter(|record| record.value.is_finite()) {
            families
                .entry((&record.point, &record.metric))
                .or_default()
                .entry(&record.hardware)
                .or_default()
                .push(record);
        }
        let series = families.values().map(IndexMap::len).sum();
        let mut diagnoses = Vec::new();
        for family in families.values() {
            let relatives: Vec<&Record> = family.values().flatten().copied().collect();
            for records in family.values() {
                diagnoses.extend(diagnose(Series::new(records, options), FALSE_ALARM_RATE / series as f64, &relatives));
            }
        }
        Self { version: JSON_VERSION, series, runs: records.len(), diagnoses }
    }

    /// Whether anything needs doing now.
    pub fn needs_attention(&self) -> bool {
        self.diagnoses.iter().any(|diagnosis| !diagnosis.is_over)
    }
}

/// Slow machines' runs are removed first, so that they neither hide another cause nor look like one.
fn diagnose(mut series: Series<'_>, rate: f64, relatives: &[&Record]) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    loop {
        let (splits, direct) = (split::find(&series, rate), direct::find(&series, rate));
        let mut candidates = splits.iter().chain(&direct);
        let Some((slow, split)) = candidates.find_map(|split| Some((machine::explain(&series, split)?, split))) else {
            // The few runs that showed a machine to be slow are its good controls, however they differ among themselves.
            let are_controls = !diagnoses.is_empty()
                && series.runs.len() < direct::ENOUGH_OTHERS
                && !series.runs.iter().any(|run| run.breaks_bound);
            let latest = diagnose_latest(&series, &splits, relatives);
            diagnoses.extend(latest.filter(|latest| !are_controls || latest.cause != Cause::TooLittleEvidence));
            return diagnoses;
        };
        let kept = series.select(|at, _| !slow.runs.contains(&at));
        diagnoses.push(slow.into_diagnosis(&series, Some(split)));
        series.runs = kept.into_iter().map(|at| series.runs[at]).collect();
    }
}

fn diagnose_latest(series: &Series<'_>, splits: &[Split], relatives: &[&Record]) -> Option<Diagnosis> {
    let last_breach = series.runs.iter().rposition(|run| run.breaks_bound);
    // A split is of interest only if it accounts for the latest breach, or for something later.
    let focused = || {
        let with_focus = splits.iter().filter_map(|split| Some((split, split.bad.iter().rposition(|&bad| bad)?)));
        with_focus.filter(|&(_, focus)| Some(focus) >= last_breach)
    };
    let proven = focused().find_map(|(split, focus)| Some((build::explain(series, split, focus)?, split)));
    let unproven = || {
        let is_a_fault =
            |&(split, focus): &(&Split, usize)| series.runs[focus].breaks_bound || split.bad[..focus].contains(&false);
        focused().find(is_a_fault).map(|(split, focus)| (build::open_question(series, split, focus), split))
    };
    match proven.or_else(unproven) {
        Some((explanation, split)) => Some(explanation.into_diagnosis(series, Some(split))),
        None => Some(bound::explain(series, series.bound?, last_breach?, relatives).into_diagnosis(series, None)),
    }
}

impl Explanation {
    fn into_diagnosis(mut self, series: &Series<'_>, split: Option<&Split>) -> Diagnosis {
        let record = series.record(0);
        let (mut exclusion, mut known_failing) = (None, None);
        if let Some(split) = split {
            let good = series.select(|at, _| !split.bad[at]);
            let (typical, usual) = (series.median(&self.runs), series.median(&good));
            let change = Some((typical / usual - 1.0) * 100.0).filter(|change| change.is_finite());
            let change =
                change.map(|change| format!(", so the bad ones are at {}", percent(change))).unwrap_or_default();
            self.evidence.push(format!(
                "good runs measured {}, with a median of {}{change}",
                series.describe(&good),
                number(usual)
            ));
            self.evidence.push(split.test.clone());
            if let (Cause::SlowMachine { machines }, false) = (&self.cause, self.is_over) {
                let reason =
                    format!("{} {} against {} on other machines", record.metric, number(typical), number(usual));
                exclusion = Some(render::exclusion(machines, &reason));
            }
            if let (Cause::Image { first_bad, .. } | Cause::Code { first_bad, .. }, false) = (&self.cause, self.is_over)
            {
                let reason =
                    format!("{} is {} with {first_bad}, and was {}", record.metric, number(typical), number(usual));
                known_failing = series.any_breaks_bound(&self.runs).then(|| mark::entry(record, &reason));
            }
        }
        let side = if series.lower_is_better { "at most" } else { "at least" };
        self.evidence.extend(series.bound.map(|bound| format!("the bound is {side} {bound}")));
        Diagnosis {
            point: record.point.clone(),
            metric: record.metric.clone(),
            hardware: record.hardware.clone(),
            cause: self.cause,
            is_over: self.is_over,
            evidence: self.evidence,
            advice: self.advice,
            exclusion,
            known_failing,
        }
    }
}
