//! Copying a job's files into its results folder.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use super::{Fault, Session};
use crate::plan::driver::Collect;
use crate::plan::step::{Place, Step};
use crate::text::{Deferred, argv};

const ARCHIVE_ENDING: &str = ".tar.gz";

/// Copies each version of a file once. Files that were there before the job count as copied, so they never are.
pub(super) struct Collector {
    stale: HashMap<PathBuf, Stamp>,
    copied: HashMap<(PathBuf, PathBuf), Stamp>,
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp(u64, Option<SystemTime>);

impl Collector {
    /// Notes what already matches. A pattern with a value that is still unknown, the job's id, can match nothing old.
    pub(super) fn new(session: &Session<'_>) -> Self {
        let matched = session.plan.collect.iter().flat_map(|entry| matches(session, entry));
        Self { stale: matched.flat_map(|path| files_below(&path)).collect(), copied: HashMap::new() }
    }

    pub(super) fn copy(&mut self, session: &Session<'_>) -> Result<(), Fault> {
        for (source, target) in transfers(session)?.iter().filter(|(source, target)| !is_archive(source, target)) {
            for (file, stamp) in files_below(source) {
                let below = file.strip_prefix(source).ok().filter(|below| *below != Path::new(""));
                let target = below.map_or_else(|| target.clone(), |below| target.join(below));
                let is_new = self.stale.get(&file) != Some(&stamp);
                if is_new && self.copied.insert((file.clone(), target.clone()), stamp) != Some(stamp) {
                    copy(&file, &target).map_err(Fault::io(format_args!(
                        "copy {} to {}",
                        file.display(),
                        target.display()
                    )))?;
                }
            }
        }
        Ok(())
    }

    /// Archives hold logs, so they are packed once, and a failure is only a warning.
    pub(super) fn pack_archives(&self, session: &mut Session<'_>) {
        for (source, target) in transfers(session).unwrap_or_default() {
            if is_archive(&source, &target) {
                let tar = argv!["tar", "-czf", target.as_path(), "-C", source.as_path(), "."];
                session.run_optional(&Step::new("pack logs", Place::Login, tar));
            }
        }
    }
}

fn is_archive(source: &Path, target: &Path) -> bool {
    source.is_dir() && target.to_string_lossy().ends_with(ARCHIVE_ENDING)
}

/// Each match, and where it goes.
fn transfers(session: &Session<'_>) -> Result<Vec<(PathBuf, PathBuf)>, Fault> {
    let mut transfers = Vec::new();
    for entry in &session.plan.collect {
        for source in matches(session, entry) {
            let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
            let value = |deferred: &Deferred| match deferred {
                Deferred::File => name(&source),
                Deferred::Folder => name(source.parent()?),
                deferred => session.values.get(deferred).cloned(),
            };
            let is_inside = |to: &String| {
                Path::new(to).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
            };
            let to = entry.to.fill(value).ok().filter(is_inside);
            let to = to.ok_or_else(|| Fault::config(format!("`{}` is not a path inside the workspace", entry.to)))?;
            transfers.push((source, session.plan.results.join(to)));
        }
    }
    Ok(transfers)
}

/// Only `*` and `?` are wildcards: brackets are common in the names of recipes and their folders.
fn matches(session: &Session<'_>, entry: &Collect) -> Vec<PathBuf> {
    let Ok(pattern) = session.fill(&entry.glob) else { return Vec::new() };
    let pattern = session.plan.results.join(pattern).to_string_lossy().replace('[', "[[]");
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}

/// The file at `path`, or all below it. Links to folders are not followed.
fn files_below(path: &Path) -> Vec<(PathBuf, Stamp)> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => vec![(path.to_owned(), Stamp(metadata.len(), metadata.modified().ok()))],
        _ => {
            let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
            entries
                .filter(|entry| !(entry.is_symlink() && entry.is_dir()))
                .flat_map(|entry| files_below(&entry))
                .collect()
        }
    }
}

/// The copy is ours, whoever owns the source, and replaces even a file of root's.
fn copy(source: &Path, target: &Path) -> io::Result<()> {
    if target.canonicalize().ok() == Some(source.canonicalize()?) {
        return Ok(());
    }
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    let mut partial = tempfile::Builder::new().prefix(".infx-").make_in(folder, |path| fs::File::create_new(path))?;
    io::copy(&mut fs::File::open(source)?, partial.as_file_mut())?;
    partial.persist(target).map(drop).map_err(|failed| failed.error)
}
