//! The partition, the account and the time limit, which srtctl takes from the recipe first and invents last.

use crate::plan::PlanError;
use crate::plan::planner::Planner;
use crate::plan::scheduler::Slurm;
use crate::profile::driver::DriverSection;
use crate::profile::merge::Origin;
use crate::profile::model::entries;

/// Each limit's name in the profile and in srtctl, and what srtctl asks for without it.
const LIMITS: [(&str, &str, &str); 3] =
    [("partition", "partition", "default"), ("account", "account", "default"), ("time", "time_limit", "01:00:00")];

/// Whether a key of `srtslurm.yaml` is the default of a limit that is among the `overruled` routes.
pub(super) fn is_overruled_default(key: &str, overruled: &[String]) -> bool {
    key.strip_prefix("default_").is_some_and(|limit| overruled.contains(&format!("slurm.{limit}")))
}

/// The routes to drop from the recipe, so that the job gets what the plan shows.
pub(super) fn overruled(
    planner: &mut Planner<'_>,
    section: &DriverSection,
    slurm: &Slurm,
) -> Result<Vec<String>, PlanError> {
    let are_set = [slurm.partition.is_some(), slurm.account.is_some(), slurm.time.is_some()];
    let mut routes = Vec::from_iter(slurm.qos.as_ref().map(|_| "sbatch_directives.qos".to_owned()));
    for ((ours, theirs, invented), is_set) in LIMITS.into_iter().zip(are_set) {
        let (route, default) = (format!("slurm.{theirs}"), format!("default_{theirs}"));
        let is_patched = entries(&section.patch).any(|(key, _)| *key == route);
        let is_set_in_driver = is_patched || entries(&section.settings).any(|(key, _)| *key == default);
        // A cluster's record gives defaults, and the plan shows the bound recipe that may replace them.
        if is_set && !matches!(planner.origin(&["scheduler", ours]), Origin::Cluster) {
            planner
                .warnings
                .extend(is_patched.then(|| format!("`driver.patch` replaces `scheduler.{ours}` with its `{route}`")));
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
