//! The state folder, which lists every unfinished run of a user, so that `cleanup` needs no arguments.
//!
//! It holds either a run's record itself, or `ID.link`: a link to a record that is kept elsewhere, as a sweep's are.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::record::RecordLock;
use crate::host::Host;

const LINK_EXTENSION: &str = "link";

/// The state folders that exist for this user and workspace. Give them to [`cleanup_all`](crate::cleanup_all).
pub fn state_folders(host: &Host, workspace: &Path) -> Vec<PathBuf> {
    candidates(host, workspace).filter(|folder| folder.exists()).collect()
}

/// Outside the workspace if possible: the next checkout wipes that, and `cleanup` may come after it.
fn candidates(host: &Host, workspace: &Path) -> impl Iterator<Item = PathBuf> {
    let in_home = || Some(host.path("HOME")?.join(".local/state"));
    let state = host.path("XDG_STATE_HOME").map(Path::to_owned).or_else(in_home);
    state.map(|state| state.join("infx/runs")).into_iter().chain([workspace.join(".infx/runs")])
}

/// The first state folder that can be written.
pub(crate) fn writable_folder(host: &Host, workspace: &Path) -> Option<PathBuf> {
    candidates(host, workspace)
        .find(|folder| fs::create_dir_all(folder).is_ok() && access(folder, Access::WRITE_OK).is_ok())
}

pub(super) fn link_name(run_id: &str) -> String {
    format!("{run_id}.{LINK_EXTENSION}")
}

/// The id of the run that `path` is the link of, if it is one.
pub(super) fn linked_run(path: &Path) -> Option<&str> {
    path.extension().filter(|extension| *extension == LINK_EXTENSION && path.is_symlink())?;
    path.file_stem()?.to_str()
}

/// Makes the link. Its own lock shows that the launcher lives, even after the record's folder is deleted.
pub(super) fn link(link: &Path, record: &Path) -> io::Result<Option<RecordLock>> {
    let lock = RecordLock::take(link).map_err(io::Error::other)?;
    symlink(std::path::absolute(record)?, link)?;
    Ok(lock)
}

/// Removes a run's link and its lock. A record is only a file, so it is not trusted to name anything else.
pub(super) fn unlink(link: &Path, run_id: &str) {
    if linked_run(link) == Some(run_id) {
        let _lock = RecordLock::take(link);
        let _ = fs::remove_file(link);
    }
}
