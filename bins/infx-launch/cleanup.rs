//! `cleanup`: what killed launchers left behind.

use std::path::PathBuf;

use infx_source::suggest::counted;
use infx_tools::{Outcome, output};

use crate::fleet_args::{WorkspaceArgs, host};
use crate::run::show;

/// Release the Slurm jobs, containers and processes of runs whose launcher was killed
///
/// It touches only what a run's record names, and never a run whose launcher is alive.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  infx-launch cleanup
  infx-launch cleanup ../sweep
  infx-launch cleanup records/job-7.json")]
pub(crate) struct Args {
    /// Records, or folders with records below them, such as a sweep's [default: all this user's unfinished runs]
    #[arg(value_name = "RECORD")]
    records: Vec<PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let host = host();
    let places = match args.records.is_empty() {
        true => infx_launch::state_folders(&host, args.workspace.work_tree()?.root()),
        false => args.records,
    };
    let summary = infx_launch::cleanup_all(&places, &host, &mut show)?;
    output::status(format_args!("cleaned up after {}", counted(summary.released, "run")));
    Ok(Outcome::failed_if(!summary.passed()))
}
