//! The record of a run: kept current while the job runs, so that it outlives a killed launcher.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Verdict;
use super::inputs::Inputs;
use super::release::Resource;
use crate::host::Host;
use crate::plan::{ImageChoice, JobPlan};

const VERSION: u32 = 1;

/// Why a record cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum RecordError {
    /// The file or its folder cannot be opened.
    #[error("cannot open {}", path.display())]
    #[non_exhaustive]
    Open { path: PathBuf, source: io::Error },
    /// The file cannot be written.
    #[error(transparent)]
    Write(#[from] infx_source::Error),
    /// The file is something else, or damaged.
    #[error("{} is not a run record: {problem}", path.display())]
    #[non_exhaustive]
    Malformed { path: PathBuf, problem: String },
    /// A later release wrote the file.
    #[error("{} has schema {schema}, and this infx reads schema {VERSION}: upgrade infx", path.display())]
    #[non_exhaustive]
    Newer { path: PathBuf, schema: u32 },
    /// An earlier run's record is in the way.
    #[error("{0} belongs to a run that has not been cleaned up: run `infx-launch cleanup {0}`")]
    Unfinished(PathBuf),
    /// No state folder can be written.
    #[error("neither the home folder nor the workspace can hold the run's record")]
    NoStateFolder,
}

/// What one run did.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    schema: u32,
    /// The run's id, which also labels its Slurm job, containers and processes.
    pub id: String,
    /// The fleet's name.
    pub fleet: String,
    /// `RUNNER_NAME`.
    pub runner_name: String,
    /// `RESULT_FILENAME`.
    pub result_filename: String,
    /// The image, and why it was chosen.
    pub image: ImageChoice,
    /// The machine that launched the job.
    pub launched_on: String,
    #[serde(rename = "started")]
    started_at: Timestamp,
    /// How long the whole run took. `None` until it ends, and if the launcher was killed.
    pub seconds: Option<f64>,
    /// `None` while the job runs, and after the launcher was killed.
    pub verdict: Option<Verdict>,
    /// Why the job did not pass.
    pub message: Option<String>,
    /// The folder in which the job leaves its files.
    pub results_folder: PathBuf,
    /// The names of the results in that folder. After a failure they may be too few, or unsound.
    pub results: Vec<String>,
    /// One for each allocation that was tried. The last one decided the verdict.
    pub attempts: Vec<Attempt>,
    /// Facts that the driver adds, such as the commit of a tool.
    pub notes: BTreeMap<String, String>,
    /// Mishaps that did not decide the verdict.
    pub warnings: Vec<String>,
    pub(super) held: Vec<Resource>,
    /// The link to this record in the state folder, until the run holds nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) link: Option<PathBuf>,
    /// What the job ran. Records of the first release lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) inputs: Option<Inputs>,
    /// For people. It is never read back, so plans can change without breaking records.
    plan: serde_json::Value,
}

/// One try at running the job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Slurm's id of the job.
    pub job_id: Option<String>,
    /// The nodes, or this machine's name for a local job.
    pub nodes: Vec<String>,
    /// `PORT`.
    pub port: Option<u16>,
    /// The folder in which the model was found.
    pub model_path: Option<String>,
    /// How long each part took.
    pub phases: Vec<Phase>,
    /// Why it failed.
    pub fault: Option<String>,
}

/// One timed part of an attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Phase {
    /// `prepare`, `queue`, `setup`, `benchmark` or `finish`.
    pub name: String,
    /// Its length.
    pub seconds: f64,
}

impl Record {
    /// The name under which a finished run's record stands beside its results.
    pub const FILE_NAME: &str = "infx-run.json";

    pub(super) fn new(plan: &JobPlan, host: &Host) -> Self {
        let started_at = Timestamp::now();
        let salt = RandomState::new().hash_one(std::process::id()) >> 32;
        Self {
            schema: VERSION,
            id: format!("{}-{salt:08x}", started_at.strftime("%Y%m%d-%H%M%S")),
            fleet: plan.fleet.clone(),
            runner_name: plan.runner_name.clone(),
            result_filename: plan.result_filename.clone(),
            image: plan.image.clone(),
            launched_on: host.name.clone(),
            started_at,
            seconds: None,
            verdict: None,
            message: None,
            results_folder: plan.results.clone(),
            results: Vec::new(),
            attempts: Vec::new(),
            notes: BTreeMap::new(),
            warnings: Vec::new(),
            held: Vec::new(),
            link: None,
            inputs: Some(Inputs::of(plan)),
            plan: serde_json::to_value(plan).unwrap_or_default(),
        }
    }

    /// Reads a record of this release or an earlier one.
    pub fn read(path: &Path) -> Result<Self, RecordError> {
        #[derive(Deserialize)]
        struct Versioned {
            schema: u32,
        }
        let text = fs::read_to_string(path).map_err(|source| RecordError::Open { path: path.to_owned(), source })?;
        let text = text.trim_start_matches('\u{feff}');
        let malformed =
            |error: serde_json::Error| RecordError::Malformed { path: path.to_owned(), problem: error.to_string() };
        match serde_json::from_str(text).map_err(malformed)? {
            Versioned { schema } if schema > VERSION => Err(RecordError::Newer { path: path.to_owned(), schema }),
            _ => serde_json::from_str(text).map_err(malformed),
        }
    }

    /// Writes the record, whole or not at all.
    pub fn write(&self, path: &Path) -> Result<(), RecordError> {
        let malformed =
            |error: serde_json::Error| RecordError::Malformed { path: path.to_owned(), problem: error.to_string() };
        Ok(infx_source::write_atomically(path, serde_json::to_string_pretty(self).map_err(malformed)? + "\n")?)
    }

    /// Renames the record of a finished run to `NAME.old`, so that it is not taken for that of the next one.
    ///
    /// Do it before planning: a job that is refused writes no record of its own.
    pub fn rename_if_finished(path: &Path) {
        if Self::read(path).is_ok_and(|earlier| earlier.is_settled()) {
            let _ = fs::rename(path, path.with_extension("old"));
        }
    }

    /// Takes the run off the list of unfinished ones, if it holds nothing.
    pub(super) fn unlink_if_settled(&mut self) {
        if self.is_settled()
            && let Some(link) = self.link.take()
        {
            super::state::unlink(&link, &self.id);
        }
    }

    /// When the run began.
    pub fn started(&self) -> std::time::SystemTime {
        self.started_at.try_into().unwrap_or(std::time::UNIX_EPOCH)
    }

    /// Whether the job passed.
    pub fn passed(&self) -> bool {
        self.verdict == Some(Verdict::Passed)
    }

    /// The nodes of the last attempt.
    pub fn nodes(&self) -> &[String] {
        self.attempts.last().map(|attempt| attempt.nodes.as_slice()).unwrap_or_default()
    }

    /// Whether the run has ended and holds nothing, so that [`cleanup`](crate::cleanup) has no work.
    pub fn is_settled(&self) -> bool {
        self.verdict.is_some() && self.held.is_empty()
    }
}

/// An exclusive lock on a record. The operating system frees it when the launcher dies, however it dies.
pub(super) struct RecordLock {
    lock: PathBuf,
    _file: File,
}

impl RecordLock {
    /// `None` if a living launcher has it.
    pub(super) fn take(record: &Path) -> Result<Option<Self>, RecordError> {
        let lock = record.with_added_extension("lock");
        let open = |source| RecordError::Open { path: record.to_owned(), source };
        record.parent().map_or(Ok(()), fs::create_dir_all).map_err(open)?;
        let file = File::options().create(true).append(true).open(&lock).map_err(open)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            // Some shared file systems have no locks, which must not stop a job.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Some(Self { lock, _file: file })),
        }
    }
}

impl Drop for RecordLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.lock);
    }
}
