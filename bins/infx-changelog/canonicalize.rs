//! `infx-changelog canonicalize`.

use std::num::NonZeroU64;

use infx_changelog::Workspace;
use infx_tools::{Outcome, edit, output};

use crate::workspace::BaseArgs;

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
        let lock = edit::lock(workspace.git().folder())?;
        let links = workspace.links().with_pr_number(Some(self.pr_number));
        let changes = workspace.canonicalize(&self.base.revisions(workspace, None)?, &links)?;
        edit::write(&changes, &lock)?;
        let state = if changes.is_empty() { "already" } else { "now" };
        let link = links.own().filter(|_| !changes.is_empty()).map(|link| format!(", {link}")).unwrap_or_default();
        output::status(format_args!("{}: {state} ready for pull request {}{link}", workspace.path(), self.pr_number));
        Ok(Outcome::Passed)
    }
}
