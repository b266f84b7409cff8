//! `infx-changelog plan`.

use infx_changelog::Workspace;
use infx_tools::{Outcome, output};

use crate::workspace::SweepArgs;

/// Print the sweep for the added entries, as one line of JSON.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  infx-changelog plan --base-ref origin/main --head-ref HEAD --trim-conc")]
pub(crate) struct Args {
    #[command(flatten)]
    sweep: SweepArgs,
    /// Keep only the lowest concurrency of each throughput recipe
    #[arg(long)]
    trim_conc: bool,
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let mut options = self.sweep.options();
        options.trim_conc = self.trim_conc;
        let plan = workspace.plan(&self.sweep.revisions(workspace)?, options)?;
        if plan.rows().next().is_none() {
            output::warning("the added entries select no job: check their `scenario-type` and eval fields");
        }
        output::print_json(&plan)?;
        Ok(Outcome::Passed)
    }
}
