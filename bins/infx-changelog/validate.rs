//! `infx-changelog validate`.

use std::num::NonZeroU64;

use infx_changelog::{Change, Strictness, Workspace};
use infx_source::suggest::counted;
use infx_tools::Outcome;
use infx_tools::findings::FormatArgs;

use crate::workspace::SweepArgs;

/// Check what a change does to the changelog: its entries, their keys and links, and its bytes.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  infx-changelog validate
  infx-changelog validate --base-ref origin/main --head-ref HEAD --pr-number 2707 --strict")]
pub(crate) struct Args {
    #[command(flatten)]
    sweep: SweepArgs,
    /// Accept only this pull request's link, or a placeholder
    #[arg(long, value_name = "N")]
    pr_number: Option<NonZeroU64>,
    /// Refuse placeholders, as the main branch must
    #[arg(long)]
    merged: bool,
    /// Make breaches of the byte rule errors, as they are for `canonicalize`
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    format: FormatArgs,
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let revisions = self.sweep.revisions(workspace)?;
        let links = workspace.links().with_pr_number(self.pr_number).merged(self.merged);
        let strictness = if self.strict { Strictness::Strict } else { Strictness::Lenient };
        let found = workspace.validate(&revisions, &links, strictness, self.sweep.options())?;
        let summary = found.change.as_ref().map(summary).unwrap_or_default();
        self.format.report(&found.findings, &format!("{}{summary}", workspace.path()))
    }
}

fn summary(change: &Change) -> String {
    match (change.added().len(), change.corrected_links()) {
        (0, 0) if change.is_unchanged() => ", unchanged".to_owned(),
        (0, 0) => String::new(),
        (0, links) => format!(", {}", counted(links, "corrected link")),
        (1, _) => ", 1 new entry".to_owned(),
        (entries, _) => format!(", {entries} new entries"),
    }
}
