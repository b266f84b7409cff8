//! Holds eval scores and benchmark results to their bounds.
//!
//! ```
//! use infx_results::gate::{self, Gate, Thresholds};
//!
//! let folder = tempfile::tempdir()?;
//! let scores = r#"{"results": {"gsm8k": {"exact_match,strict-match": 0.81}}}"#;
//! std::fs::write(folder.path().join("results_1.json"), scores)?;
//!
//! let files = gate::find_files(folder.path(), gate::EVAL_FILES)?;
//! let judgement = Gate::new(Thresholds::default()).evals(&files, &folder.path().join(gate::EVAL_METADATA), None);
//! assert!(!judgement.passed());
//! assert!(judgement.checks[0].margin().is_some_and(|margin| (margin - 0.04 / 0.85).abs() < 1e-9));
//! assert_eq!(judgement.checks[0].to_string(), "FAIL: gsm8k exact_match,strict-match = 0.8100 (< 0.85 from min-score)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod check;
mod evals;
mod lookup;
mod metrics;
mod selector;
mod stored;
mod thresholds;
mod unit;

use std::path::{Path, PathBuf};

use infx_source::{Diagnostic, Findings, Severity};

pub use self::check::{Check, Status};
pub use self::stored::Inputs;
pub use self::thresholds::Thresholds;
use self::thresholds::Usage;
pub(crate) use self::thresholds::{Limits, Target};
use crate::point::Point;
pub use crate::results::lm_eval::EVAL_METADATA;
use crate::{Error, input};

/// The usual pattern of lm-eval's result files.
pub const EVAL_FILES: &str = "results*.json";
/// Where a benchmark repository keeps its thresholds.
pub const THRESHOLDS_FILE: &str = "utils/evals/thresholds.yaml";

/// Thresholds, and how to apply them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gate {
    /// The bounds.
    pub thresholds: Thresholds,
    /// The least score of a task that has no threshold. By default 0.85.
    pub min_score: f64,
    /// Only eval metrics that begin with this are checked. By default `exact_match,`.
    pub metric_prefix: String,
    /// The evaluated model's prefix, whatever the metadata says.
    pub model_prefix: Option<String>,
    /// The evaluated model's prefix, if the metadata has none.
    pub default_model_prefix: Option<String>,
    /// The evaluated hardware, if the metadata has none.
    pub default_hardware: Option<String>,
}

/// What a gate found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Judgement {
    /// Every value that has a bound.
    pub checks: Vec<Check>,
    /// Failed runs and jobs, damaged files, incomplete batches and unused bounds.
    pub findings: Findings,
    usage: Usage,
}

/// The files that match `pattern` from `folder`, in order. As in a shell, `*` passes over hidden files.
pub fn find_files(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, Error> {
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(&whole.to_string_lossy(), options);
    let found = found.map_err(|error| Error::Request(format!("`{pattern}` is not a file pattern: {}", error.msg)))?;
    let unreadable =
        |error: glob::GlobError| infx_source::Error::Read { path: error.path().into(), source: error.into() };
    found.map(|entry| entry.map_err(|error| unreadable(error).into())).collect()
}

/// Whether a name is that of a figure in a benchmark's result, and so not that of an eval's task.
pub(crate) fn is_result_key(name: &str) -> bool {
    unit::Unit::of(name).is_some() || name.contains("throughput")
}

impl Gate {
    /// A gate with the usual settings.
    pub fn new(thresholds: Thresholds) -> Self {
        Self {
            thresholds,
            min_score: 0.85,
            metric_prefix: "exact_match,".into(),
            model_prefix: None,
            default_model_prefix: None,
            default_hardware: None,
        }
    }

    /// A run that failed is an error, unless a mark on its whole job still holds.
    fn failure_at(&self, point: &Point, message: String) -> (Severity, String) {
        match self.thresholds.job_mark(point) {
            Some(mark) => {
                (if mark.holds() { Severity::Warning } else { Severity::Error }, format!("{message}; {mark}"))
            }
            None => (Severity::Error, message),
        }
    }
}

impl Judgement {
    /// Whether something was checked, and nothing failed.
    pub fn passed(&self) -> bool {
        !self.checks.is_empty() && !self.has_failures()
    }

    /// Whether a check failed or a finding is an error. Where bounds are optional, ask this and not [`passed`](Self::passed).
    pub fn has_failures(&self) -> bool {
        self.findings.has_errors() || self.checks.iter().any(|check| check.status() == Status::Failed)
    }

    /// Adds another judgement's checks and findings to these.
    pub fn merge(&mut self, other: Self) {
        self.checks.extend(other.checks);
        self.findings.extend(other.findings);
        self.usage.merge(other.usage);
    }

    fn say(&mut self, severity: Severity, rule: &'static str, path: &Path, message: String) {
        self.findings.push(Diagnostic::new(severity, rule, input::file_start(path), message));
    }
}
