//! `infx-changelog canonicalize`.

use std::num::NonZeroU64;

use infx_tools::{Outcome, output};

use crate::workspace::{BaseArgs, Workspace};

/// Turn the placeholders in added entries into the pull request's link.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  infx-changelog canonicalize --base-ref origin/main --pr-number 2707")]
pub(crate) struct Args {
    #[command(flatten)]
    base: BaseArgs,
    /// The pull request's number
    #[arg(long, value_name = "N")]
    pr_number: NonZeroU64,
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let Workspace { path, .. } = workspace;
        let change = self.base.revisions(workspace, None)?.change(path)?;
        let text = change.canonicalize(&workspace.links().with_pr_number(Some(self.pr_number)))?;
        let state = if !change.is_unchanged() && workspace.write(&text)? { "now" } else { "already" };
        output::status(format_args!("{path}: {state} ready for pull request {}", self.pr_number));
        Ok(Outcome::Passed)
    }
}
