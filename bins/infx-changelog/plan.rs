//! `infx-changelog plan`.

use infx_changelog::{Planned, Workspace};
use infx_tools::{Outcome, findings, output, rows};

use crate::workspace::SweepArgs;

/// Print the sweep for the added entries, as one line of JSON or as a table.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  infx-changelog plan --base-ref origin/main --head-ref HEAD --trim-conc")]
pub(crate) struct Args {
    #[command(flatten)]
    sweep: SweepArgs,
    /// Keep only the lowest concurrency of each throughput recipe
    #[arg(long)]
    trim_conc: bool,
    /// How to print the sweep
    #[arg(long, value_enum, default_value = "json")]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// For a workflow
    Json,
    /// For a terminal
    #[value(alias = "human")]
    Table,
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let mut options = self.sweep.options();
        options.trim_conc = self.trim_conc;
        let Planned { plan, warnings, .. } = workspace.plan(&self.sweep.revisions(workspace)?, options)?;
        findings::show(&warnings);
        let only_retires = plan.changelog_metadata.entries.iter().all(|entry| entry.retired == Some(true));
        if plan.rows().next().is_none() && !only_retires {
            output::warning("the added entries select no job: check their `scenario-type` and eval fields");
        }
        match self.format {
            Format::Json => output::print_json(&plan)?,
            Format::Table => output::print(rows::plan_table(&plan, workspace.settings()))?,
        }
        Ok(Outcome::Passed)
    }
}
