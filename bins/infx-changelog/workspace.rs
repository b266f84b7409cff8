//! The flags that subcommands share: the repository, and the revisions to compare.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use infx_changelog::git::{Revisions, main_ref};
use infx_changelog::{Links, SweepOptions, Workspace};
use infx_config::Edition;
use infx_matrix::Error;
use infx_tools::output;
use infx_tools::root::{RootArgs, path_in};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Repository")]
pub(crate) struct WorkspaceArgs {
    #[command(flatten)]
    root: RootArgs,
    /// The changelog [default: from infx.yaml, else perf-changelog.yaml]
    #[arg(long, value_name = "FILE", global = true)]
    changelog_file: Option<PathBuf>,
    /// The repository that links point to [default: from infx.yaml, $GITHUB_REPOSITORY or the remote `origin`]
    #[arg(long, value_name = "OWNER/NAME", global = true, value_parser = repository_name)]
    repo: Option<String>,
    /// 2026-08, 2026-09 or 2026-11 [default: from infx.yaml, else detected]
    #[arg(long, global = true)]
    edition: Option<Edition>,
}

fn repository_name(typed: &str) -> anyhow::Result<String> {
    ensure!(Links::is_repository(typed), "write `owner/name`");
    Ok(typed.to_owned())
}

impl WorkspaceArgs {
    pub(crate) fn open(&self) -> anyhow::Result<Workspace> {
        let tree = self.root.work_tree()?;
        let changelog = self.changelog_file.as_ref().map(|typed| path_in(&tree, typed));
        let workspace = Workspace::open(tree)?.with_changelog(changelog);
        let workspace = workspace.with_ci_repository(std::env::var("GITHUB_REPOSITORY").ok());
        Ok(workspace.with_repository(self.repo.clone()).with_edition(self.edition))
    }
}

/// Prints `note` if `error` is findings, which are shown after it.
pub(crate) fn introduce_findings(error: &Error, note: impl Display) {
    if matches!(error, Error::Source(infx_source::Error::Invalid(_))) {
        output::note(note);
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct BaseArgs {
    /// Compare with the merge base of this ref [default: origin/HEAD, else main or master]
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
}

impl BaseArgs {
    pub(crate) fn revisions(&self, workspace: &Workspace, head_ref: Option<&str>) -> anyhow::Result<Revisions> {
        let (path, git) = (workspace.path(), workspace.git());
        ensure!(Path::new(path).is_relative(), "{path} is outside the repository at {}", git.folder().display());
        let base_ref = match &self.base_ref {
            Some(typed) => typed,
            None => main_ref(git)?.context("there is no branch `main` or `master`: give --base-ref")?,
        };
        Ok(workspace.revisions(base_ref, head_ref)?)
    }
}

/// The flags that `plan` and `validate` share.
#[derive(Debug, clap::Args)]
pub(crate) struct SweepArgs {
    #[command(flatten)]
    base: BaseArgs,
    /// The revision with the new entries [default: the work tree]
    #[arg(long, value_name = "REF")]
    head_ref: Option<String>,
    /// Run evals on every eligible row
    #[arg(long)]
    all_evals: bool,
    /// Run the evals, and no throughput jobs
    #[arg(long)]
    evals_only: bool,
}

impl SweepArgs {
    pub(crate) fn revisions(&self, workspace: &Workspace) -> anyhow::Result<Revisions> {
        self.base.revisions(workspace, self.head_ref.as_deref())
    }

    pub(crate) fn options(&self) -> SweepOptions {
        let mut options = SweepOptions::default();
        options.all_evals = self.all_evals;
        options.evals_only = self.evals_only;
        options
    }
}
