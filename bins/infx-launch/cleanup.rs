//! `cleanup`: what killed launchers left behind.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use infx_launch::{Cleaned, Record, RecordError};
use infx_source::WorkTree;
use infx_source::suggest::counted;
use infx_tools::{Outcome, output};

use crate::fleet_args::{WorkspaceArgs, host, path_variable};
use crate::run::show;

/// Release the Slurm jobs, containers and processes of runs whose launcher was killed
///
/// It touches only what a run's record names, and never a run whose launcher is alive.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  infx-launch cleanup
  infx-launch cleanup records/job-7.json")]
pub(crate) struct Args {
    /// Records, or folders of them [default: those of this user's unfinished runs]
    #[arg(value_name = "RECORD")]
    records: Vec<PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

/// Where `run` keeps a record until the run holds nothing: the first of these that it can write to.
pub(crate) fn live_records(tree: &WorkTree) -> Vec<PathBuf> {
    let state = path_variable("XDG_STATE_HOME").or_else(|| Some(path_variable("HOME")?.join(".local/state")));
    state.map(|state| state.join("infx/runs")).into_iter().chain([tree.root().join(".infx/runs")]).collect()
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut places = args.records.clone();
    if places.is_empty() {
        places.extend(live_records(&args.workspace.work_tree()?).into_iter().filter(|folder| folder.exists()));
    }
    let (host, mut released, mut failed) = (host(), 0, false);
    for record in places.iter().map(|place| records_at(place)).collect::<anyhow::Result<Vec<_>>>()?.concat() {
        let was_named = args.records.contains(&record);
        match infx_launch::cleanup(&record, &host, &mut show) {
            Ok(Cleaned::Released) => released += 1,
            Ok(Cleaned::NothingHeld) => {}
            Ok(Cleaned::StillRunning) => {
                output::note(format_args!(
                    "the launcher of {} is alive; send it SIGTERM to stop the run",
                    record.display()
                ));
                failed |= was_named;
            }
            Ok(_) => failed = true,
            // A run that ends just now takes its record away.
            Err(RecordError::Open { .. }) if !was_named && !record.exists() => {}
            Err(error) if was_named => return Err(error.into()),
            Err(error) => {
                output::warning(format_args!("{:#}", anyhow::Error::from(error)));
                failed = true;
            }
        }
    }
    output::status(format_args!("cleaned up after {}", counted(released, "run")));
    Ok(Outcome::failed_if(failed))
}

/// A record itself, the one in a results folder, or all in a folder of records.
fn records_at(place: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let beside_results = place.join(Record::FILE_NAME);
    if !place.is_dir() || beside_results.exists() {
        return Ok(vec![if place.is_dir() { beside_results } else { place.to_owned() }]);
    }
    let entries = fs::read_dir(place).with_context(|| format!("cannot open {}", place.display()))?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}
