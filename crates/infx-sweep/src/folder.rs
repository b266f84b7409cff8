//! The folder of one sweep or bisection: what it is for, and who is using it.

use std::fs::{self, File, TryLockError};
use std::path::{Component, Path, PathBuf};

use infx_matrix::Row;
use infx_results::SWEEP_MANIFEST;
use infx_source::{Source, json, write_atomically};
use serde::{Deserialize, Serialize};

use crate::{Error, Task};

const LOCK: &str = ".lock";
const VERSION: u32 = 1;

/// What a folder was started for. Everything else in it follows from the run records.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Purpose {
    Sweep { jobs: Vec<StoredTask> },
    Bisection { job: StoredTask },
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
    pub(crate) fn open(path: &Path, purpose: Purpose) -> Result<Self, Error> {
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
        match read_manifest(&manifest_path)? {
            Some(found) if found.purpose == purpose => {}
            Some(_) => {
                return Err(Error::folder(
                    &path,
                    "was started for other jobs or fleets: pass the same ones, or name a new folder",
                ));
            }
            None => {
                let text = serde_json::to_vec(&Manifest { version: VERSION, purpose });
                write_atomically(&manifest_path, text.map_err(|error| Error::writing(&manifest_path)(error.into()))?)?;
            }
        }
        Ok(Self { path, _lock: lock })
    }
}

/// A task, without what may differ between two plans of it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredTask {
    fleet: String,
    row: Row,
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

fn has_visible_files(path: &Path) -> bool {
    fs::read_dir(path)
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
}

fn read_manifest(path: &Path) -> Result<Option<Manifest>, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        other => other.map_err(|source| infx_source::Error::Read { path: path.to_owned(), source })?,
    };
    let source = Source::decode(path.to_string_lossy(), bytes)?;
    match json::read(&source)? {
        Versioned { version } if version > VERSION => {
            Err(Error::folder(path, format!("is version {version}, and this infx reads up to {VERSION}: upgrade infx")))
        }
        _ => Ok(Some(json::read(&source)?)),
    }
}
