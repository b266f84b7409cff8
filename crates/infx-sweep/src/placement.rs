//! From rows to tasks: the fleet that each row runs on, and its priority.

use std::collections::HashMap;

use infx_config::{Runners, Settings};
use infx_launch::job::fleet_of;
use infx_launch::{Fleets, Profile};
use infx_matrix::Row;
use infx_matrix::priority::{Context, Policy, Prioritizer};
use infx_source::Files;

use crate::error::Error;
use crate::launcher::Task;

/// Rows, each with the profile of the fleet that will run it.
#[derive(Debug)]
pub struct Placement {
    rows: Vec<Row>,
    /// By runner label. There is none for a label that the chosen fleet does not serve.
    profiles: HashMap<String, Option<Profile>>,
}

impl Placement {
    /// Puts each row on the first fleet behind its label that has a profile.
    ///
    /// A row without a priority gets that of the repository's policy, if there is a policy.
    pub fn new(mut rows: Vec<Row>, fleets: &Fleets<'_>) -> Result<Self, Error> {
        prioritize(&mut rows, fleets.files())?;
        let (runners, mut profiles) = (fleets.runners()?, HashMap::new());
        for row in &rows {
            if !profiles.contains_key(&row.deployment.runner) {
                let attempts = fleets_for(row, &runners).into_iter().map(|name| fleets.profile(name));
                let first_found = attempts.reduce(|first, next| first.or_else(|error| next.map_err(|_| error)));
                let profile = first_found.transpose()?.filter(|profile| is_for_fleet(row, profile, &runners));
                profiles.insert(row.deployment.runner.clone(), profile);
            }
        }
        if profiles.values().all(Option::is_none) {
            return Err(Error::NoRowForFleet);
        }
        Ok(Self { rows, profiles })
    }

    /// The rows that have a fleet, in their order. There is at least one.
    pub fn tasks(&self) -> Vec<Task<'_>> {
        self.rows.iter().filter_map(|row| Some(Task::new(row.clone(), self.profile(row)?))).collect()
    }

    /// How many rows are for other fleets than the [only one](Fleets::only) that was chosen.
    pub fn left_out(&self) -> usize {
        self.rows.iter().filter(|row| self.profile(row).is_none()).count()
    }

    fn profile(&self, row: &Row) -> Option<&Profile> {
        self.profiles.get(&row.deployment.runner)?.as_ref()
    }
}

fn prioritize(rows: &mut [Row], files: &dyn Files) -> Result<(), Error> {
    let Some(source) = files.optional_source(&Settings::load(files)?.paths.priority)? else { return Ok(()) };
    let (policy, context) = (Policy::parse(source)?, Context::default());
    let prioritizer = Prioritizer::new(&policy, &context).map_err(|error| Error::Refused(error.to_string()))?;
    rows.iter_mut().for_each(|row| row.priority = row.priority.or_else(|| Some(prioritizer.score(row))));
    Ok(())
}

/// The fleets behind a row's label, in order: the ids of its clusters, or else [those of its runners](Runners::fleets).
pub fn fleets_for<'a>(row: &'a Row, runners: &'a Runners) -> Vec<&'a str> {
    match &runners.clusters_behind(&row.deployment.runner)[..] {
        [] => runners.fleets(&row.deployment.runner),
        clusters => clusters.iter().map(|(id, _)| *id).collect(),
    }
}

/// Whether a row belongs on this fleet. One that the runners file does not know, such as a desk, takes every row.
///
/// Results carry the row's label as their hardware, so a listed fleet must not run another's rows.
pub fn is_for_fleet(row: &Row, profile: &Profile, runners: &Runners) -> bool {
    let mut listed = runners.labels().flat_map(|label| runners.names(label));
    fleets_for(row, runners).into_iter().any(|fleet| profile.serves(fleet))
        || !listed.any(|name| profile.serves(fleet_of(name)))
}
