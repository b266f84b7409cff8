//! The jobs of a sweep that gave no result that counts.

use std::fmt::{self, Display};
use std::io::ErrorKind;
use std::path::Path;

use infx_source::{Diagnostic, Location, Severity};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::input::{self, DAMAGED, json};

const FILE_NAME: &str = "failures.json";
const VERSION: u32 = 1;

/// A job that failed or did not run. Without it, the results of the other jobs would look like the whole sweep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FailedJob {
    /// The job's name.
    pub name: String,
    /// What went wrong.
    pub reason: String,
    /// Whether it only missed a bound. Its results are then there, and another gate may judge them afresh.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_results: bool,
    /// Whether it had a known-failing mark that held. It is then shown, and fails nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_known_failing: bool,
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    #[serde(default)]
    jobs: Vec<FailedJob>,
}

impl FailedJob {
    /// A job by its name, with what went wrong.
    pub fn new(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { name: name.into(), reason: reason.into(), has_results: false, is_known_failing: false }
    }

    /// Records `jobs` in a sweep's folder, where [`Results::read`](crate::Results::read) finds them. None leaves no file.
    pub fn write_all(sweep: &Path, jobs: &[Self]) -> Result<(), Error> {
        let path = sweep.join(FILE_NAME);
        if !jobs.is_empty() {
            let file = serde_json::json!(File { version: VERSION, jobs: jobs.to_vec() });
            return Ok(infx_source::write_atomically(&path, format!("{file:#}\n"))?);
        }
        match std::fs::remove_file(&path) {
            Err(source) if source.kind() != ErrorKind::NotFound => {
                Err(infx_source::Error::Write { path, source }.into())
            }
            _ => Ok(()),
        }
    }

    /// An error, unless the job has results to speak for it or is known to fail.
    pub(crate) fn finding(&self) -> Option<Diagnostic> {
        let message = format!("this job has no result that counts: {}", self.reason);
        let severity = if self.is_known_failing { Severity::Warning } else { Severity::Error };
        (!self.has_results)
            .then(|| Diagnostic::new(severity, "failed-job", Location::file_start(self.name.clone()), message))
    }

    /// Those recorded in `folder`, if it is a sweep's.
    pub(super) fn read_all(folder: &Path) -> Result<Vec<Self>, Error> {
        let path = folder.join(FILE_NAME);
        if !path.exists() || !folder.join(input::SWEEP_MANIFEST).exists() {
            return Ok(Vec::new());
        }
        let File { version, jobs } = json::read_one(&path)?;
        if version > VERSION {
            let message = format!("this file is of version {version}, and this release reads up to {VERSION}");
            return Err(Diagnostic::error(DAMAGED, input::file_start(&path), message).with_help("upgrade infx").into());
        }
        Ok(jobs)
    }
}

impl Display for FailedJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.reason)
    }
}
