//! `infx-changelog merge-driver`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use infx_changelog::Workspace;
use infx_changelog::git::{MergeDriver, Merged, install_merge_driver};
use infx_source::Git;
use infx_tools::{Outcome, edit, output};

use crate::workspace::WorkspaceArgs;

/// Merge changelogs for git, so that branches that both append do not conflict.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example, once in each clone:\n  infx-changelog merge-driver --install")]
pub(crate) struct Args {
    /// Install the driver in this clone's config and info/attributes
    #[arg(long, conflicts_with = "base")]
    install: bool,
    /// The main branch, if it is not origin/HEAD, main or master
    #[arg(long, value_name = "REF")]
    main_ref: Option<String>,
    /// The common ancestor's version (%O)
    #[arg(required_unless_present = "install", requires = "theirs")]
    base: Option<PathBuf>,
    /// Our version, which the result replaces (%A)
    ours: Option<PathBuf>,
    /// Their version (%B)
    theirs: Option<PathBuf>,
    /// The length of conflict markers (%L)
    #[arg(default_value_t = 7)]
    marker_size: u16,
    /// The file's name in messages (%P)
    #[arg(default_value = "perf-changelog.yaml", allow_hyphen_values = true)]
    name: String,
}

impl Args {
    pub(crate) fn run(self, workspace: &WorkspaceArgs) -> anyhow::Result<Outcome> {
        // Settings are not read for a merge: they may be in conflict themselves.
        match (&self.base, &self.ours, &self.theirs) {
            (Some(base), Some(ours), Some(theirs)) => self.merge([base, ours, theirs]),
            _ => self.install(&workspace.open()?),
        }
    }

    fn install(&self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        // Graphical git clients seldom have the shell's PATH.
        let program = std::env::current_exe().context("cannot find this program's own path")?;
        let program = program.to_string_lossy();
        let main_ref = self.main_ref.as_ref().map(|name| format!("--main-ref={name}"));
        let command: Vec<&str> = [&program, "merge-driver"].into_iter().chain(main_ref.as_deref()).collect();
        let _lock = edit::lock(workspace.git().folder())?;
        edit::uninterrupted(|| install_merge_driver(workspace.git(), workspace.path(), &command))??;
        output::status(format_args!("{}: git now merges it with {program}", workspace.path()));
        Ok(Outcome::Passed)
    }

    fn merge(&self, [base, ours, theirs]: [&Path; 3]) -> anyhow::Result<Outcome> {
        let git = Git::new(".");
        let other = std::env::vars_os().find_map(|(name, _)| Some(name.to_str()?.strip_prefix("GITHEAD_")?.to_owned()));
        let driver = MergeDriver::new(&git, &self.name, self.marker_size)
            .with_main_ref(self.main_ref.as_deref())
            .with_merged_commit(other.as_deref());
        // Git takes any failure for a conflict, so both exit alike.
        let merged =
            edit::uninterrupted(|| driver.merge(base, ours, theirs))?.inspect_err(|error| output::error(error));
        if let Ok(Merged { fallback: Some(cause), .. }) = &merged {
            output::note(format_args!("{}: merging line by line: {cause}", self.name));
        }
        Ok(Outcome::failed_if(!merged.is_ok_and(|merged| !merged.has_conflicts)))
    }
}
