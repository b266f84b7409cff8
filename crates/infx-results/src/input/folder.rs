//! The files in a folder of results.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{SWEEP_MANIFEST, SWEEP_RESULTS};
use crate::Error;

/// What is directly in `folder`, in order of name.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let walk = WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name();
    walk.into_iter().map(|entry| Ok(entry.map_err(|error| unreadable(folder, error))?.into_path())).collect()
}

/// Every file below `folder`, in order of path. Hidden files and folders are left out.
///
/// So is all of a sweep's folder but its results: the rest holds copies of them, and runs that do not count.
pub(crate) fn files_below(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let root = folder.canonicalize().map_err(Error::reading(folder))?;
    let mut search = Search { root, followed: HashSet::new(), files: Vec::new() };
    search.add(folder)?;
    Ok(search.files)
}

struct Search {
    root: PathBuf,
    followed: HashSet<PathBuf>,
    files: Vec<PathBuf>,
}

impl Search {
    fn add(&mut self, folder: &Path) -> Result<(), Error> {
        let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
        let mut walk =
            walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."));
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| unreadable(folder, error))?;
            let (path, kind) = (entry.path(), entry.file_type());
            if kind.is_dir() || entry.depth() == 0 {
                if path.join(SWEEP_MANIFEST).exists() {
                    walk.skip_current_dir();
                    self.add_sweep(path)?;
                }
            } else if kind.is_symlink() && path.is_dir() {
                self.follow(path)?;
            } else if kind.is_file() || kind.is_symlink() {
                self.files.push(entry.into_path());
            }
        }
        Ok(())
    }

    fn add_sweep(&mut self, sweep: &Path) -> Result<(), Error> {
        let results = sweep.join(SWEEP_RESULTS);
        if !results.exists() {
            return Err(Error::UnfinishedSweep(sweep.to_owned()));
        }
        self.add(&results)
    }

    /// A link within the folder, or to above it, leads only to what the walk finds anyway, or in a circle.
    fn follow(&mut self, link: &Path) -> Result<(), Error> {
        let target = link.canonicalize().map_err(Error::reading(link))?;
        let leads_elsewhere = !target.starts_with(&self.root) && !self.root.starts_with(&target);
        if leads_elsewhere && self.followed.insert(target) { self.add(link) } else { Ok(()) }
    }
}

fn unreadable(folder: &Path, error: walkdir::Error) -> Error {
    let path = error.path().unwrap_or(folder).to_owned();
    Error::reading(&path)(error.into_io_error().unwrap_or_else(|| std::io::ErrorKind::Other.into()))
}
