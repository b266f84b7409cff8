//! `plan-all`: every row on every fleet that could take it.

use std::path::PathBuf;

use infx_config::{LoadOptions, Repository};
use infx_matrix::{Selection, expand};
use infx_source::suggest::counted;
use infx_tools::{Outcome, output};

use crate::fleet_args::{FolderArgs, WorkspaceArgs, host, with_flags};
use crate::job_args::read_rows;

/// Plan every row of the sweep on every fleet that serves its label, and list those that are refused
///
/// Nothing is started or queued. It exits 1 if any is refused.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  infx-launch plan-all
  infx-launch plan-all --rows plan.json --format jsonl > plans.jsonl")]
pub(crate) struct Args {
    /// A matrix or a sweep's plan as JSON, or - for standard input [default: the full sweep]
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
    /// What to print on stdout
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    folder: FolderArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The refusals, grouped by fleet and cause
    Human,
    /// A line for each row and fleet, with its `plan` or its `refusal`
    Jsonl,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let tree = args.workspace.work_tree()?;
    let rows = match &args.rows {
        Some(file) => read_rows(file, &tree, &host())?,
        None => expand(&Repository::load(&tree, &LoadOptions::default())?, &tree, &Selection::default())?.rows,
    };
    let mut printed = Ok(());
    let summary = args.folder.fleets(&tree).plan_all(&rows, &host(), tree.root(), &mut |plan| {
        if args.format == Format::Jsonl && printed.is_ok() {
            printed = output::print_json(&plan);
        }
    });
    let summary = printed.and(summary.map_err(with_flags))?;
    if args.format == Format::Human {
        output::print(&summary)?;
    }
    let (rows, made) = (counted(rows.len(), "row"), counted(summary.planned(), "plan"));
    output::status(format_args!("{rows}: {made} made, {} refused", summary.refused()));
    Ok(Outcome::failed_if(!summary.passed()))
}
