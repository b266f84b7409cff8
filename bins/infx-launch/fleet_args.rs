//! The flags that name the workspace and the fleet's profile.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use infx_config::Settings;
use infx_launch::{Host, Profile};
use infx_source::WorkTree;
use infx_source::suggest::{did_you_mean, quoted_list};
use infx_tools::root::{RootArgs, path_in};

/// This machine, with the launcher's own environment.
pub(crate) fn host() -> Host {
    Host::new(std::env::vars_os())
}

/// A path in a variable, unless that is unset or empty.
pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

#[derive(Debug, clap::Args)]
pub(crate) struct WorkspaceArgs {
    /// The benchmark repository [default: $GITHUB_WORKSPACE, else the current directory or its git root]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl WorkspaceArgs {
    pub(crate) fn work_tree(&self) -> anyhow::Result<WorkTree> {
        let Some(root) = self.root.clone().or_else(|| path_variable("GITHUB_WORKSPACE")) else {
            return RootArgs::default().work_tree();
        };
        let found = root.canonicalize().with_context(|| format!("cannot open the workspace {}", root.display()))?;
        ensure!(found.is_dir(), "the workspace {} is not a folder", root.display());
        Ok(WorkTree::new(found))
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct FolderArgs {
    /// The folder of fleet profiles [default: $INFX_FLEETS, else fleets/ in the repository]
    #[arg(long, value_name = "DIR")]
    fleets: Option<PathBuf>,
}

impl FolderArgs {
    pub(crate) fn path(&self, tree: &WorkTree) -> anyhow::Result<String> {
        Ok(match self.fleets.clone().or_else(|| path_variable("INFX_FLEETS")) {
            Some(folder) => path_in(tree, &folder),
            None => Settings::load(tree)?.paths.fleets,
        })
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Fleet")]
pub(crate) struct FleetArgs {
    #[command(flatten)]
    pub workspace: WorkspaceArgs,
    /// The fleet [default: the runner's name up to its first `_`]
    #[arg(long, value_name = "NAME")]
    fleet: Option<String>,
    #[command(flatten)]
    folder: FolderArgs,
    /// Use this profile, whatever the fleet
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fleet", "fleets"])]
    profile: Option<PathBuf>,
    /// Change a setting after every rule, as in scheduler.time=2h
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl FleetArgs {
    pub(crate) fn names_a_fleet(&self) -> bool {
        self.fleet.is_some() || self.profile.is_some()
    }

    /// The profile that the flags name, or else that of `usual_fleet`.
    pub(crate) fn profile(&self, tree: &WorkTree, usual_fleet: &str) -> anyhow::Result<Profile> {
        let mut profile = match &self.profile {
            Some(file) => Profile::load(tree, &path_in(tree, file))?,
            None => self.find(tree, self.fleet.as_deref().unwrap_or(usual_fleet))?,
        };
        self.set.iter().try_for_each(|assignment| profile.set(assignment))?;
        Ok(profile)
    }

    fn find(&self, tree: &WorkTree, fleet: &str) -> anyhow::Result<Profile> {
        let folder = self.folder.path(tree)?;
        if let Some(profile) = Profile::find(tree, &folder, fleet)? {
            return Ok(profile);
        }
        let all = Profile::load_all(tree, &folder)?;
        let names = || all.iter().map(Profile::name);
        let help = match did_you_mean(fleet, names()) {
            _ if all.is_empty() => "write one there, or pass --profile FILE or --fleets DIR".to_owned(),
            Some(suggestion) => suggestion,
            None => format!("pass --fleet with one of {}", quoted_list(names())),
        };
        if fleet.is_empty() {
            bail!("no fleet is named, and RUNNER_NAME is not set; {help}");
        }
        bail!("{folder} has no profile for the fleet `{fleet}`; {help}")
    }
}
