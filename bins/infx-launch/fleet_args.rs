//! The flags that name the workspace and the fleet's profile.

use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use infx_launch::{FleetError, Fleets, Host, Profile};
use infx_matrix::Row;
use infx_source::WorkTree;
use infx_source::suggest::{counted, quoted_list};
use infx_sweep::Placement;
use infx_tools::output;
use infx_tools::root::{RootArgs, path_in};

/// This machine, with the launcher's own environment.
pub(crate) fn host() -> Host {
    Host::new(std::env::vars_os())
}

/// A path in a variable, unless that is unset or empty.
fn path_variable(name: &str) -> Option<PathBuf> {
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
        Ok(WorkTree::new(infx_config::project::within(&found)))
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct FolderArgs {
    /// The folder of fleet profiles [default: $INFX_FLEETS, else fleets/ in the repository]
    #[arg(long, value_name = "DIR")]
    fleets: Option<PathBuf>,
}

impl FolderArgs {
    pub(crate) fn fleets<'a>(&self, tree: &'a WorkTree) -> Fleets<'a> {
        match self.fleets.clone().or_else(|| path_variable("INFX_FLEETS")) {
            Some(folder) => Fleets::new(tree).in_folder(path_in(tree, &folder)),
            None => Fleets::new(tree),
        }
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

    /// The repository's fleets, or only the one that the flags name.
    pub(crate) fn fleets<'a>(&self, tree: &'a WorkTree) -> anyhow::Result<Fleets<'a>> {
        let all = self.folder.fleets(tree);
        let fleets = match (&self.profile, &self.fleet) {
            (Some(file), _) => all.only(Profile::load(tree, &path_in(tree, file))?),
            (None, Some(fleet)) => all.clone().only(all.profile(fleet).map_err(with_flags)?),
            (None, None) => all,
        };
        Ok(self.set.iter().fold(fleets, Fleets::set))
    }

    /// The profile that the flags name, or else that of `usual_fleet`.
    pub(crate) fn profile(&self, tree: &WorkTree, usual_fleet: &str) -> anyhow::Result<Profile> {
        self.fleets(tree)?.profile(usual_fleet).map_err(with_flags)
    }

    /// Each row on its fleet.
    pub(crate) fn place(&self, tree: &WorkTree, rows: Vec<Row>) -> anyhow::Result<Placement> {
        let placement = Placement::new(rows, &self.fleets(tree)?).map_err(|error| match error {
            infx_sweep::Error::Fleet(error) => with_flags(error),
            error => error.into(),
        })?;
        if placement.left_out() > 0 {
            output::warning(format_args!("leaving out {} for other fleets", counted(placement.left_out(), "row")));
        }
        Ok(placement)
    }
}

/// Adds the flags that would help.
pub(crate) fn with_flags(error: FleetError) -> anyhow::Error {
    const ELSEWHERE: &str = "or pass --profile FILE or --fleets DIR";
    match &error {
        FleetError::Unknown { fleet, known, .. } if fleet.is_empty() => {
            let help = match known.is_empty() {
                true => format!("write a profile, {ELSEWHERE}"),
                false => format!("pass --fleet with one of {}", quoted_list(known)),
            };
            anyhow!("no fleet is named, and RUNNER_NAME is not set; {help}")
        }
        FleetError::Unknown { known, .. } if known.is_empty() => anyhow!("{error}, {ELSEWHERE}"),
        FleetError::NoProfiles { .. } => anyhow!("{error}, or pass --fleets DIR"),
        _ => error.into(),
    }
}
