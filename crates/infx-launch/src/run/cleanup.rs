//! Releasing what killed launchers held, from their records alone.

use std::fs;
use std::path::{Path, PathBuf};

use infx_results::SWEEP_MANIFEST;
use walkdir::WalkDir;

use super::orphans::end_processes;
use super::record::RecordLock;
use super::release::{Releaser, Resource};
use super::{Event, Record, RecordError, Verdict, state, with_cause};
use crate::host::Host;
use crate::process::login::Login;

/// How far below a named folder records are looked for. A sweep's lie four levels down.
const MAX_DEPTH: usize = 6;

/// What [`cleanup`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cleaned {
    /// The run had ended by itself, and held nothing.
    NothingHeld,
    /// Its launcher is alive, so nothing was touched.
    StillRunning,
    /// All that it held is given back.
    Released,
    /// Something could not be given back, and a warning has said what. The record still lists it.
    Incomplete,
}

/// Ends the processes, containers and Slurm jobs of the run with this record, unless its launcher is alive.
///
/// A run without a verdict gets [`Verdict::Cancelled`]. Doing it twice does no harm.
pub fn cleanup(path: &Path, host: &Host, on_event: &mut dyn FnMut(Event<'_>)) -> Result<Cleaned, RecordError> {
    if Record::read(path)?.is_settled() {
        return Ok(Cleaned::NothingHeld);
    }
    let Some(_lock) = RecordLock::take(path)? else { return Ok(Cleaned::StillRunning) };
    // The launcher may have ended between the first look and the claim.
    let mut record = Record::read(path)?;
    // First, so that no orphan submits or starts anything meanwhile.
    end_processes(&record.id, on_event);
    let login = Login::new(host);
    let failures = Releaser { login: &login, run_id: &record.id, on_event }.release(&mut record.held, |_| true);
    failures.iter().for_each(|failure| on_event(Event::Warning(failure)));
    if record.verdict.is_none() {
        record.verdict = Some(Verdict::Cancelled);
        record.message = Some("the launcher was killed".into());
    }
    record.unlink_if_settled();
    record.write(path)?;
    Ok(if record.is_settled() { Cleaned::Released } else { Cleaned::Incomplete })
}

/// What [`cleanup_all`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CleanupSummary {
    /// How many runs had something to release, and hold nothing now.
    pub released: usize,
    /// How many could not be released, or not for certain. A warning has said why.
    pub failed: usize,
}

impl CleanupSummary {
    /// Whether nothing is left of the runs whose launcher was killed.
    pub fn passed(&self) -> bool {
        self.failed == 0
    }
}

/// Does a [`cleanup`] of every run at these places.
///
/// A place is a record, a [state folder](crate::state_folders), or a folder with runs below it, such as a sweep's.
///
/// # Errors
/// If a place cannot be read. A damaged record inside a folder is a warning and a failure, and stops nothing.
pub fn cleanup_all(
    places: &[PathBuf],
    host: &Host,
    on_event: &mut dyn FnMut(Event<'_>),
) -> Result<CleanupSummary, RecordError> {
    let mut summary = CleanupSummary::default();
    for record in places.iter().map(|place| records_at(place)).collect::<Result<Vec<_>, _>>()?.concat() {
        let was_named = places.contains(&record);
        let cleaned = match state::linked_run(&record) {
            Some(run_id) => cleanup_linked(&record, run_id, host, on_event),
            None => cleanup(&record, host, on_event),
        };
        match cleaned {
            Ok(Cleaned::Released) => summary.released += 1,
            Ok(Cleaned::NothingHeld) => {}
            Ok(Cleaned::StillRunning) => {
                let record = fs::read_link(&record).unwrap_or(record);
                let note = format!("the launcher of {} is alive; send it SIGTERM to stop the run", record.display());
                on_event(Event::Progress(&note));
                summary.failed += usize::from(was_named);
            }
            Ok(Cleaned::Incomplete) => summary.failed += 1,
            // A run that ends just now takes its record away.
            Err(RecordError::Open { .. }) if !was_named && !record.exists() => {}
            Err(error) if was_named => return Err(error),
            Err(error) => {
                on_event(Event::Warning(&with_cause(&error)));
                summary.failed += 1;
            }
        }
    }
    Ok(summary)
}

fn cleanup_linked(
    link: &Path,
    run_id: &str,
    host: &Host,
    on_event: &mut dyn FnMut(Event<'_>),
) -> Result<Cleaned, RecordError> {
    let Some(_lock) = RecordLock::take(link)? else { return Ok(Cleaned::StillRunning) };
    let path = fs::read_link(link).map_err(|source| RecordError::Open { path: link.to_owned(), source })?;
    let (cleaned, is_done) = if path.exists() && Record::read(&path)?.id == run_id {
        let cleaned = cleanup(&path, host, on_event)?;
        (cleaned, matches!(cleaned, Cleaned::NothingHeld | Cleaned::Released))
    } else {
        let doubt = "so only its processes here and its own Slurm allocations are released";
        on_event(Event::Warning(&format!("the record of run {run_id} is no longer at {}, {doubt}", path.display())));
        (Cleaned::Incomplete, release_by_id(run_id, host, on_event))
    };
    if is_done {
        let _ = fs::remove_file(link);
    }
    Ok(cleaned)
}

/// Releases what can be found by the run's id alone, and says whether that worked.
fn release_by_id(run_id: &str, host: &Host, on_event: &mut dyn FnMut(Event<'_>)) -> bool {
    end_processes(run_id, on_event);
    let (login, mut held) =
        (Login::new(host), Vec::from_iter(host.has_program("squeue").then_some(Resource::Allocation)));
    let failures = Releaser { login: &login, run_id, on_event }.release(&mut held, |_| true);
    failures.iter().for_each(|failure| on_event(Event::Warning(failure)));
    held.is_empty()
}

fn records_at(place: &Path) -> Result<Vec<PathBuf>, RecordError> {
    let beside_results = place.join(Record::FILE_NAME);
    if !place.is_dir() || beside_results.exists() {
        return Ok(vec![if place.is_dir() { beside_results } else { place.to_owned() }]);
    }
    fs::read_dir(place).map_err(|source| RecordError::Open { path: place.to_owned(), source })?;
    let is_sweep = place.join(SWEEP_MANIFEST).exists();
    let is_record = |entry: &walkdir::DirEntry| match entry.depth() {
        1 if is_sweep => false,
        1 => entry.path().extension().is_some_and(|it| it == "json") || state::linked_run(entry.path()).is_some(),
        _ => entry.file_name() == Record::FILE_NAME,
    };
    // A job's own folders may belong to another user, and hold no record.
    let entries = WalkDir::new(place).max_depth(MAX_DEPTH).sort_by_file_name().into_iter().flatten();
    Ok(entries.filter(is_record).map(walkdir::DirEntry::into_path).collect())
}
