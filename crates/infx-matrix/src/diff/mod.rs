//! What a change does to the matrix: for each config key, the points added, removed and changed.
//!
//! A point is one deployment under one load at one concurrency. Points are compared and not text, so comments,
//! reordering and a range rewritten as a list make no difference. Evals are left out: they follow from the points.
//! From edition 2026-11 a point includes its bound recipe, whose values are fields such as `recipe.roles.agg.env.X`.
//!
//! ```
//! use infx_config::{LoadOptions, Repository};
//! use infx_matrix::diff::{self, Diff};
//! use infx_source::MemoryFiles;
//!
//! let master = "
//! otter-fp8-x900-vllm:
//!   {image: example/engine:v1.2.0, model: example/Otter-70B, model-prefix: otter, precision: fp8,
//!    framework: vllm, runner: x900, multinode: false,
//!    scenarios: {fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 8, conc-start: 4, conc-end: 64}]}]}}
//! ";
//! let rows = |master: &str| {
//!     let files = MemoryFiles::new()
//!         .with("configs/lab-master.yaml", master)
//!         .with("configs/runners.yaml", "labels: {x900: [x900-heron_0]}");
//!     diff::rows(&Repository::load(&files, &LoadOptions::default())?, &files)
//! };
//!
//! let diff = Diff::between(&rows(master)?, &rows(&master.replace("v1.2.0", "v1.3.0"))?);
//!
//! assert_eq!(diff.keys[0].summary(), "5 points, identical except image");
//! assert_eq!(diff.runners[0].affected.gpus, 40);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod fields;
mod json;
mod key;
mod markdown;
mod pairing;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use infx_config::{LoadOptions, Repository, ScenarioKind};
use infx_source::{Files, Findings, Severity};

pub use fields::{FieldChange, FieldValue};
pub use key::{Change, KeyDiff, Points, Status};

use crate::{Error, Evals, Row, Selection, Usage, expand, usage_by_runner};

/// The difference between two matrices. It serializes to the JSON of `infx-matrix diff`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diff {
    /// The keys whose points differ: the head's in their order, then those that it removed.
    pub keys: Vec<KeyDiff>,
    /// The runner labels whose jobs differ, by name.
    pub runners: Vec<RunnerDiff>,
}

/// What a change asks of one runner label.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct RunnerDiff {
    /// The label.
    pub runner: String,
    /// The head's jobs that have a new or changed point.
    pub affected: Usage,
    /// All of the label's jobs at the base.
    pub base: Usage,
    /// All of the label's jobs at the head.
    pub head: Usage,
}

impl RunnerDiff {
    /// The headings of [`cells`](Self::cells).
    pub const HEADER: [&'static str; 5] = ["Runner", "New or changed jobs", "Their GPUs", "All jobs", "All GPUs"];

    /// This runner as a table's row, with its label made safe by `escape`.
    pub fn cells(&self, escape: impl Fn(&str) -> String) -> [String; 5] {
        fn moved<T: PartialEq + std::fmt::Display>(base: T, head: T) -> String {
            if base == head { head.to_string() } else { format!("{base} -> {head}") }
        }
        let Self { runner, affected, base, head } = self;
        let (jobs, gpus) = (moved(base.jobs, head.jobs), moved(base.gpus, head.gpus));
        [escape(runner), affected.jobs.to_string(), affected.gpus.to_string(), jobs, gpus]
    }
}

impl Diff {
    /// What to say of an empty diff.
    pub const NO_DIFFERENCE: &'static str = "No points differ.";

    /// Compares two sets of [`rows`]. Rows that were read from JSON have no key, and are left out.
    pub fn between(base: &[Row], head: &[Row]) -> Self {
        let mut sides = IndexMap::<&str, (Vec<&Row>, Vec<&Row>)>::new();
        for (key, row) in head.iter().filter_map(|row| Some((row.key()?, row))) {
            sides.entry(key).or_default().1.push(row);
        }
        for (key, row) in base.iter().filter_map(|row| Some((row.key()?, row))) {
            sides.entry(key).or_default().0.push(row);
        }
        let mut keys = Vec::new();
        let mut affected = Vec::new();
        for (key, (base, head)) in sides {
            let Some(paired) = pairing::pair(&base, &head) else { continue };
            affected.extend(paired.affected);
            keys.push(KeyDiff {
                key: key.to_owned(),
                status: Status::of(!base.is_empty(), !head.is_empty()),
                points: paired.points,
                unchanged: paired.unchanged,
            });
        }
        Self { keys, runners: runners(base, head, &affected) }
    }

    /// Whether both matrices have the same points.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The difference for one key, if it has any.
    pub fn key(&self, key: &str) -> Option<&KeyDiff> {
        self.keys.iter().find(|diff| diff.key == key)
    }
}

fn runners(base: &[Row], head: &[Row], affected: &[&Row]) -> Vec<RunnerDiff> {
    let usages = [usage_by_runner(affected.iter().copied()), usage_by_runner(base), usage_by_runner(head)];
    let labels: BTreeSet<&str> = usages.iter().flat_map(|usage| usage.keys().copied()).collect();
    let diffs = labels.into_iter().map(|runner| {
        let [affected, base, head] = usages.each_ref().map(|usage| usage.get(runner).copied().unwrap_or_default());
        RunnerDiff { runner: runner.to_owned(), affected, base, head }
    });
    diffs.filter(|diff| diff.affected.jobs > 0 || diff.base != diff.head).collect()
}

/// The throughput rows of every kind, video included.
fn throughput(selection: Selection) -> Selection {
    Selection { scenarios: ScenarioKind::all().collect(), evals: Evals::None, ..selection }
}

/// Every throughput row of a repository.
pub fn rows(repository: &Repository, files: &dyn Files) -> Result<Vec<Row>, Error> {
    Ok(expand(repository, files, &throughput(Selection::default()))?.rows)
}

/// The rows of a base revision, and the errors that kept any of its entries out.
///
/// A change may be the one that mends the configs, or that adds the first, so neither is a failure here.
pub fn base_rows(files: &dyn Files, options: &LoadOptions) -> Result<(Vec<Row>, Findings), Error> {
    let survey = match Repository::survey(files, options) {
        Err(infx_source::Error::NotFound { .. }) => return Ok(Default::default()),
        other => other?,
    };
    let mut findings = survey.findings;
    findings.retain(|found| found.severity == Severity::Error);
    let mut rows = Vec::new();
    for key in survey.repository.keys() {
        match expand(&survey.repository, files, &throughput(Selection::keys([key]))) {
            Err(Error::Source(infx_source::Error::Invalid(found))) => findings.extend(found),
            other => rows.extend(other?.rows),
        }
    }
    Ok((rows, findings))
}
