//! The folder of one sweep or bisection: what it is for, and who is using it.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use infx_matrix::Row;
use infx_results::SWEEP_MANIFEST;
use infx_source::{Source, json, write_atomically};
use serde::{Deserialize, Serialize};

use crate::{Error, Task};

const LOCK: &str = ".lock";
/// Room for a few records and results. With less, a job would run and then lose what it measured.
const LEAST_FREE_BYTES: usize = 64 << 10;
const VERSION: u32 = 1;

/// What a folder was started for. Everything else in it follows from the run records.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Purpose {
    Sweep { jobs: Vec<StoredTask> },
    Bisection { job: Box<StoredTask> },
}

#[derive(Debug, Serialize, Deserialize)]
struct Manifest {
    version: u32,
    purpose: Purpose,
}

/// An open folder. No other process can open it until this one ends, however it ends.
#[derive(Debug)]
pub(crate) struct Folder {
    pub path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Starts work in a new or empty folder, or takes up the same work where it stopped.
    ///
    /// `decide` is told what the folder was for, and says what it is for now.
    pub(crate) fn open(
        path: &Path,
        decide: impl FnOnce(Option<&Purpose>) -> Result<Purpose, Error>,
    ) -> Result<Self, Error> {
        let path = fs::create_dir_all(path).and_then(|()| path.canonicalize()).map_err(Error::writing(path))?;
        let manifest_path = path.join(SWEEP_MANIFEST);
        if !manifest_path.exists() && has_visible_files(&path) {
            return Err(Error::folder(&path, "holds other files: name a new or empty folder"));
        }
        let lock = File::create(path.join(LOCK)).map_err(Error::writing(&path))?;
        // Some shared file systems have no locks, which must not stop the work.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::folder(&path, "is in use by another infx-launch"));
        }
        check_space(&path).map_err(Error::writing(&path))?;
        let earlier = stored_purpose(&path)?;
        let purpose = decide(earlier.as_ref())?;
        if earlier.as_ref() != Some(&purpose) {
            let text = serde_json::to_vec(&Manifest { version: VERSION, purpose });
            write_atomically(&manifest_path, text.map_err(|error| Error::writing(&manifest_path)(error.into()))?)?;
        }
        Ok(Self { path, _lock: lock })
    }
}

/// A task, without what may differ between two plans of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredTask {
    pub fleet: String,
    pub row: Row,
}

impl From<&Task<'_>> for StoredTask {
    fn from(task: &Task<'_>) -> Self {
        let mut row = task.row.clone();
        (row.origin, row.priority) = (None, None);
        Self { fleet: task.profile.name().to_owned(), row }
    }
}

/// The absolute path, without links, that a folder has or will have. Nothing is created.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf, Error> {
    let absolute = std::path::absolute(path).map_err(Error::writing(path))?;
    let below = |parent: &Path| {
        let mut resolved = parent.canonicalize().ok()?;
        for part in absolute.strip_prefix(parent).ok()?.components() {
            match part {
                Component::ParentDir => drop(resolved.pop()),
                part => resolved.push(part),
            }
        }
        Some(resolved)
    };
    Ok(absolute.ancestors().find_map(below).unwrap_or(absolute))
}

/// Writes a file that has no name, since only a write knows of quotas.
fn check_space(folder: &Path) -> std::io::Result<()> {
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(&[1; LEAST_FREE_BYTES])?;
    file.sync_data()
}

fn has_visible_files(path: &Path) -> bool {
    fs::read_dir(path)
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
}

/// What a folder was started for, if it has been.
pub(crate) fn stored_purpose(folder: &Path) -> Result<Option<Purpose>, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let path = &folder.join(SWEEP_MANIFEST);
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        other => other.map_err(|source| infx_source::Error::Read { path: path.to_owned(), source })?,
    };
    let source = Source::decode(path.to_string_lossy(), bytes)?;
    match json::read(&source)? {
        Versioned { version } if version > VERSION => {
            Err(Error::folder(path, format!("is version {version}, and this infx reads up to {VERSION}: upgrade infx")))
        }
        _ => Ok(Some(json::read::<Manifest>(&source)?.purpose)),
    }
}
