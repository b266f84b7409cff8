//! What `sweep` and `bisect` both set up: the launcher, and a fleet for each row.

use std::collections::HashMap;

use anyhow::ensure;
use infx_config::{Runners, Settings};
use infx_launch::Profile;
use infx_matrix::Row;
use infx_source::suggest::counted;
use infx_source::{Files, WorkTree};
use infx_sweep::{Launcher, Task, fleets_for, is_for_fleet};
use infx_tools::output;

use crate::fleet_args::FleetArgs;
use crate::judge_args::JudgeArgs;

#[derive(Debug, clap::Args)]
pub(crate) struct SetupArgs {
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    fleet: FleetArgs,
}

impl SetupArgs {
    pub(crate) fn work_tree(&self) -> anyhow::Result<WorkTree> {
        self.fleet.workspace.work_tree()
    }

    pub(crate) fn for_rows(&self, rows: &[Row], tree: &WorkTree) -> anyhow::Result<(Launcher, Placement)> {
        Ok((self.judge.launcher(tree)?, Placement::find(rows, &self.fleet, tree)?))
    }
}

/// The profile for each runner label. A label that the chosen fleet does not serve has none.
pub(crate) struct Placement(HashMap<String, Option<Profile>>);

impl Placement {
    fn find(rows: &[Row], fleet: &FleetArgs, tree: &WorkTree) -> anyhow::Result<Self> {
        let runners = tree
            .optional_source(&Settings::load(tree)?.paths.runners)?
            .map(Runners::parse)
            .transpose()?
            .unwrap_or_default();
        let mut profiles = HashMap::new();
        for row in rows {
            if !profiles.contains_key(&row.deployment.runner) {
                // The first of the label's fleets that has a profile, unless the flags name one.
                let attempts = fleets_for(row, &runners).into_iter().map(|name| fleet.profile(tree, name));
                let profile =
                    attempts.reduce(|first, next| first.or_else(|error| next.map_err(|_| error))).transpose()?;
                profiles.insert(
                    row.deployment.runner.clone(),
                    profile.filter(|profile| is_for_fleet(row, profile, &runners)),
                );
            }
        }
        Ok(Self(profiles))
    }

    pub(crate) fn tasks(&self, rows: Vec<Row>) -> anyhow::Result<Vec<Task<'_>>> {
        let given = rows.len();
        let place = |row: Row| self.0[&row.deployment.runner].as_ref().map(|profile| Task::new(row, profile));
        let tasks: Vec<_> = rows.into_iter().filter_map(place).collect();
        ensure!(!tasks.is_empty(), "no row has a label that this fleet's runners carry");
        if tasks.len() < given {
            output::warning(format_args!("leaving out {} for other fleets", counted(given - tasks.len(), "row")));
        }
        Ok(tasks)
    }
}
