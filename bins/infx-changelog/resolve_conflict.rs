//! `infx-changelog resolve-conflict`.

use std::num::NonZeroU64;

use anyhow::Context;
use infx_changelog::Workspace;
use infx_tools::{Outcome, edit, output};

use crate::workspace::introduce_findings;

/// Resolve the changelog's conflict: the main branch's bytes, then this branch's new entries.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  git merge origin/main
  infx-changelog resolve-conflict --pr-number 2707
  git add perf-changelog.yaml")]
pub(crate) struct Args {
    /// Set placeholders to this pull request's link [default: links stay]
    #[arg(long, value_name = "N")]
    pr_number: Option<NonZeroU64>,
    /// The main branch, if it is not origin/HEAD, main or master
    #[arg(long, value_name = "REF")]
    main_ref: Option<String>,
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let (path, lock) = (workspace.path(), edit::lock(workspace.git().folder())?);
        let links = workspace.links().with_pr_number(self.pr_number);
        let note = "positions below are in the branch's own version: abort the merge, mend it there, and retry";
        let changes = workspace.resolve_conflict(self.main_ref.as_deref(), &links);
        let changes = changes.inspect_err(|error| introduce_findings(error, note))?.with_context(|| {
            format!("{path} has no conflict between two versions: run this after a merge or rebase has stopped at it")
        })?;
        edit::write(&changes, &lock)?;
        output::status(format_args!("{path}: resolved; `git add` it and continue"));
        Ok(Outcome::Passed)
    }
}
