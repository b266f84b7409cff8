//! Collects the evals of a sweep's jobs into the rows that InferenceX publishes.
//!
//! ```
//! use infx_results::evals::{Evals, Order};
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("meta_env.json"), r#"{"hw": "h200", "conc": 64}"#)?;
//! let scores = r#"{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match": 0.9512}}}"#;
//! std::fs::write(folder.path().join("results.json"), scores)?;
//!
//! let evals = Evals::read(folder.path())?;
//! assert!(evals.passed() && evals.markdown(Order::ModelPrefix).contains("| 95.12% |"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod deployment;
mod scores;
mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use infx_source::{Diagnostic, Findings};
use serde::Serialize;

use self::deployment::{Deployment, Metadata};
use self::scores::{LmEval, Scores};
pub use self::summary::Order;
use crate::Error;
use crate::evidence::{DOUBTFUL, Reason};
use crate::input::{self, DAMAGED, json};
use crate::results::lm_eval::{EVAL_METADATA, conc_suffix, is_named_like_an_eval};

/// A row for each task of each eval that counts.
#[derive(Debug, Default)]
pub struct Evals {
    rows: Vec<Row>,
    findings: Findings,
}

#[derive(Debug, Serialize)]
struct Row {
    #[serde(flatten)]
    deployment: Deployment,
    #[serde(flatten)]
    scores: Scores,
    source: String,
}

impl Evals {
    /// Reads `folder`, and each folder directly in it, if it has a `meta_env.json`.
    ///
    /// Of a job's attempts at an eval only the newest counts. What is damaged is a finding, and the rest is kept.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let mut evals = Self::default();
        // A sweep with no eval has no artifact to download, and so no folder.
        let below = if folder.exists() { input::entries(folder)? } else { Vec::new() };
        if !folder.exists() {
            evals.findings.push(Diagnostic::warning(
                "no-results",
                input::file_start(folder),
                "there is no such folder",
            ));
        }
        for job in [folder.to_owned()].iter().chain(&below).filter(|job| job.join(EVAL_METADATA).exists()) {
            if let Err(error) = evals.add_job(job) {
                evals.findings.extend(error.into_findings(&job.join(EVAL_METADATA)));
            }
        }
        evals.rows.sort_by(|a, b| a.source.cmp(&b.source));
        Ok(evals)
    }

    /// Writes the rows as a JSON array, in order of their files.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        Ok(infx_source::write_atomically(path, format!("{:#}\n", serde_json::json!(self.rows)))?)
    }

    /// The rows as tables for a job's summary.
    pub fn markdown(&self, order: Order) -> String {
        summary::markdown(&self.rows, order)
    }

    /// Damaged files, and scores that are doubtful or were left out.
    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// Whether every eval that was found is among the rows.
    pub fn passed(&self) -> bool {
        !self.findings.has_errors()
    }

    fn add_job(&mut self, folder: &Path) -> Result<(), Error> {
        let metadata: Metadata = json::read_one(&folder.join(EVAL_METADATA))?;
        let batch = metadata.completed_batch();
        let mut attempts: BTreeMap<Option<u32>, Vec<(PathBuf, LmEval)>> = BTreeMap::new();
        for path in input::entries(folder)?.into_iter().filter(|path| input::has_extension(path, "json")) {
            let conc = batch.as_ref().and_then(|batch| conc_suffix(&path).filter(|conc| batch.contains(conc)));
            if batch.is_some() && conc.is_none() {
                continue;
            }
            match LmEval::read(&path) {
                Ok(Some(eval)) => attempts.entry(conc).or_default().push((path, eval)),
                Ok(None) => {}
                Err(error) => self.findings.extend(error.into_findings(&path)),
            }
        }
        let owed = batch.filter(|batch| !batch.is_empty());
        for conc in owed.map_or(BTreeSet::from([None]), |batch| batch.into_iter().map(Some).collect()) {
            let eval = attempts.remove(&conc).and_then(newest).filter(|(_, eval)| eval.tasks().next().is_some());
            let Some((path, eval)) = eval else {
                let message = format!("this job {}", Reason::MissingEval(conc));
                self.findings.push(Diagnostic::warning("missing-eval", input::file_start(folder), message));
                continue;
            };
            for (scores, model) in eval.tasks() {
                let source = path.to_string_lossy().into_owned();
                self.add(Row { deployment: metadata.deployment(conc, model), scores, source });
            }
        }
        Ok(())
    }

    fn add(&mut self, row: Row) {
        let (place, task) = (input::file_start(Path::new(&row.source)), &row.scores.task);
        for reason in row.scores.assessment.reasons() {
            let fate = if reason.is_usable() { "" } else { "left out: " };
            let message = format!("{fate}the eval of {task} {reason}");
            self.findings.push(Diagnostic::new(reason.severity(), DOUBTFUL, place.clone(), message));
        }
        if row.scores.score.is_none() {
            self.findings.push(Diagnostic::warning(DAMAGED, place, format!("{task} has no score of a known filter")));
        }
        if row.scores.assessment.is_usable() {
            self.rows.push(row);
        }
    }
}

/// Downloading an artifact resets its files' times, so what their names say comes first.
fn newest(attempts: Vec<(PathBuf, LmEval)>) -> Option<(PathBuf, LmEval)> {
    let all_are_stamped = attempts.iter().all(|(path, _)| time_in_name(path).is_some());
    attempts.into_iter().max_by_key(|(path, _)| {
        let name = input::file_name(path).trim_end_matches(".json");
        let retry = conc_suffix(path).and_then(|_| name.rsplit_once('_')?.1.parse::<u32>().ok());
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        (time_in_name(path).filter(|_| all_are_stamped), retry, modified)
    })
}

/// lm-eval names a file `results_2026-08-20T10-00-00.123456.json`.
fn time_in_name(path: &Path) -> Option<jiff::civil::DateTime> {
    let mut parts = input::file_name(path).trim_end_matches(".json").split('_');
    parts.find_map(|part| jiff::civil::DateTime::strptime("%Y-%m-%dT%H-%M-%S%.f", part).ok())
}

/// Whether a file that cannot be read is meant to be an eval.
fn is_meant_as_an_eval(path: &Path, text: &str) -> bool {
    is_named_like_an_eval(path) || text.contains("\"lm_eval_version\"")
}
