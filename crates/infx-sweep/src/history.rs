//! Adding runs to the history that `infx-results triage` reads.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

pub(crate) use infx_results::history::FILE_NAME;
use infx_results::history::{self, History, Record};
use infx_source::Git;

use crate::launcher::commit_file_of;
use crate::{Error, Launcher, Run};

/// Adds each run that has usable results and is not there yet. With no runs, this only checks that it could.
pub(crate) fn append<'r>(path: &Path, launcher: &Launcher, runs: impl Iterator<Item = &'r Run>) -> Result<(), Error> {
    let has_rows = fs::metadata(path).is_ok_and(|file| file.len() > 0);
    let earlier = if has_rows { History::read(path, None)?.records } else { Vec::new() };
    let known: HashSet<_> = earlier.iter().map(|row| (&row.run, &row.point, &row.metric)).collect();
    let mut rows = Vec::from_iter(runs.flat_map(|run| rows_of(run, launcher)));
    rows.retain(|row| !known.contains(&(&row.run, &row.point, &row.metric)));
    let mut times = HashMap::new();
    for row in &mut rows {
        let time = times.entry(row.commit.clone()).or_insert_with(|| commit_time(&launcher.workspace, &row.commit));
        row.commit_time.clone_from(time);
    }
    rows.sort_by(|a, b| a.time.cmp(&b.time));
    Ok(history::append(path, &rows)?)
}

/// A run that failed has no results, and so no rows.
pub(crate) fn rows_of(run: &Run, launcher: &Launcher) -> Vec<Record> {
    let commit = fs::read_to_string(commit_file_of(&run.folder)).unwrap_or_default();
    let time = jiff::Timestamp::try_from(run.record.started()).map(|time| format!("{time:.0}")).unwrap_or_default();
    let mut rows = Record::all_of(&run.results, &launcher.gate.thresholds);
    // An eval that left no metadata does not say which point it belongs to.
    rows.retain(|row| !row.hardware.is_empty());
    for row in &mut rows {
        // Two legs may differ in nothing but their recipes.
        run.leg.iter().for_each(|leg| row.point = format!("{leg}: {}", row.point));
        row.time.clone_from(&time);
        row.run.clone_from(&run.record.id);
        row.machines = run.record.nodes().to_vec();
        row.commit.clone_from(&commit);
        row.image.clone_from(&run.record.image.name);
    }
    rows
}

/// Empty if the repository does not have the commit, or is not in git.
fn commit_time(repository: &Path, commit: &str) -> String {
    let log = ["log", "-1", "--no-show-signature", "--format=%cI", "--end-of-options", commit, "--"];
    Git::new(repository).ask(&log).ok().flatten().unwrap_or_default()
}
