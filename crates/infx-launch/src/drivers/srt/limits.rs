//! The partition, the account and the time limit, which srtctl takes from the recipe first and invents last.

use crate::plan::PlanError;
use crate::plan::planner::Planner;
use crate::plan::scheduler::Slurm;
use crate::profile::driver::DriverSection;
use crate::profile::merge::Origin;
use crate::profile::model::entries;

/// The routes to drop from the recipe, so that the job gets what the plan shows.
pub(super) fn overruled(
    planner: &mut Planner<'_>,
    section: &DriverSection,
    slurm: &Slurm,
) -> Result<Vec<String>, PlanError> {
    let limits = [
        ("partition", "partition", slurm.partition.is_some(), "default"),
        ("account", "account", slurm.account.is_some(), "default"),
        ("time", "time_limit", slurm.time.is_some(), "01:00:00"),
    ];
    let mut routes = Vec::new();
    for (ours, theirs, is_set, invented) in limits {
        let (route, default) = (format!("slurm.{theirs}"), format!("default_{theirs}"));
        let is_set_in_driver = entries(&section.settings).any(|(key, _)| *key == default)
            || entries(&section.patch).any(|(key, _)| *key == route);
        // A cluster's record gives defaults, and the plan shows the bound recipe that may replace them.
        if is_set && !matches!(planner.origin(&["scheduler", ours]), Origin::Cluster) {
            routes.extend([route, format!("sbatch_directives.{ours}")]);
        } else if !is_set && !is_set_in_driver {
            let message =
                format!("without `scheduler.{ours}`, srtctl asks for the recipe's or for --{ours}={invented}");
            // A site that keeps no accounts takes any name, and an hour may be enough.
            if ours == "partition" {
                return Err(planner.refuse(&["scheduler"], message));
            }
            planner.warnings.push(message);
        }
    }
    Ok(routes)
}
