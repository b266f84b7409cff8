//! Planning every row on every fleet that could take it, to find the jobs that could not start.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::Path;

use infx_config::{Label, Runners};
use infx_matrix::Row;
use infx_source::suggest::counted;
use serde::Serialize;

use crate::fleets::{FleetError, Fleets};
use crate::host::Host;
use crate::job::{Dispatch, Job, fleet_of};
use crate::launch::Plan;
use crate::plan::{PlanError, Request};
use crate::profile::Profile;

/// One row on one fleet, with its plan or else its refusal.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct RowPlan<'a> {
    /// The row's position, from 0.
    pub row: usize,
    /// The row's config key, if it is known.
    pub key: Option<&'a str>,
    /// The runner that stands for the fleet.
    pub runner_name: &'a str,
    /// The plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<&'a Plan>,
    /// Why there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<&'a str>,
}

/// What [`Fleets::plan_all`] found. It displays as a line for each fleet and cause of refusal.
#[derive(Clone, Debug, Default)]
pub struct PlanSummary {
    planned: usize,
    /// By fleet and cause.
    refusals: BTreeMap<(String, String), RefusedRows>,
}

#[derive(Clone, Debug, Default)]
struct RefusedRows {
    count: usize,
    keys: BTreeSet<String>,
}

impl PlanSummary {
    /// How many plans were made.
    pub fn planned(&self) -> usize {
        self.planned
    }

    /// How many times a fleet refused a row.
    pub fn refused(&self) -> usize {
        self.refusals.values().map(|rows| rows.count).sum()
    }

    /// Whether every row can start on every fleet that serves its label.
    pub fn passed(&self) -> bool {
        self.refusals.is_empty()
    }
}

impl fmt::Display for PlanSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refusals.iter().try_for_each(|((fleet, cause), RefusedRows { count, keys })| {
            let keys = Vec::from_iter(keys.iter().map(String::as_str)).join(", ");
            writeln!(f, "{fleet} refuses {} of {keys}: {cause}", counted(*count, "row"))
        })
    }
}

impl Fleets<'_> {
    /// Plans each row on each fleet that serves its label, and shows `on_plan` every outcome. Nothing is started.
    ///
    /// `workspace` is the absolute path of the repository.
    pub fn plan_all(
        &self,
        rows: &[Row],
        host: &Host,
        workspace: &Path,
        on_plan: &mut dyn FnMut(RowPlan<'_>),
    ) -> Result<PlanSummary, FleetError> {
        let (profiles, runners) = (self.all()?, self.runners()?);
        let plan = |row, runner_name, profile: &Profile| -> Result<Plan, PlanError> {
            let job = Job::from_row(row, runner_name, &Dispatch::default())?;
            Request::new(&job, profile, host, workspace).reading(self.files()).plan()
        };
        let (mut summary, mut by_label) = (PlanSummary::default(), HashMap::new());
        for (index, row) in rows.iter().enumerate() {
            let label = row.deployment.runner.as_str();
            for (&fleet, &runner_name) in &*by_label.entry(label).or_insert_with(|| one_runner_a_fleet(&runners, label))
            {
                let of_cluster = profiles.iter().find(|profile| profile.cluster().is_some_and(|it| it.id == fleet));
                let (plan, refusal) = match of_cluster.or_else(|| profiles.iter().find(|it| it.serves(fleet))) {
                    Some(profile) => plan(row, runner_name, profile)
                        .map_or_else(|error| (None, Some(error.in_one_line())), |plan| (Some(plan), None)),
                    None if runners.clusters().next().is_some() => {
                        (None, Some("no cluster has this label or runner, and it has no profile".to_owned()))
                    }
                    None => (None, Some("it has no profile".to_owned())),
                };
                let (key, plan) = (row.key(), plan.as_ref());
                on_plan(RowPlan { row: index, key, runner_name, plan, refusal: refusal.as_deref() });
                summary.planned += usize::from(plan.is_some());
                if let Some(cause) = refusal {
                    let refused = summary.refusals.entry((fleet.to_owned(), cause)).or_default();
                    refused.count += 1;
                    refused.keys.insert(key.unwrap_or(&row.exp_name).to_owned());
                }
            }
        }
        Ok(summary)
    }
}

/// The fleets or clusters behind a label. The longest runner's name stands for each, since it makes the longest file names.
///
/// A label that the runners file lacks may exist on the CI server alone, and is taken for a runner's name.
fn one_runner_a_fleet<'a>(runners: &'a Runners, label: &'a str) -> BTreeMap<&'a str, &'a str> {
    let unlisted = runners.names(label).is_empty().then(|| Label::new(label).name());
    let mut longest = BTreeMap::<&str, &str>::new();
    for name in runners.names(label).iter().map(String::as_str).chain(unlisted) {
        let kept = longest.entry(runners.cluster_of(name).map_or(fleet_of(name), |(id, _)| id)).or_default();
        *kept = if name.len() > kept.len() { name } else { kept };
    }
    longest
}
