//! `doctor`: a profile against the cluster.

use infx_launch::job::fleet_of;
use infx_source::Findings;
use infx_tools::Outcome;
use infx_tools::findings::FormatArgs;

use crate::fleet_args::{FleetArgs, host};

/// Compare a fleet's profile with this machine and its cluster
///
/// It checks partitions, limits, GPUs, accounts, excluded nodes and container tools, and queues nothing.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  infx-launch doctor --fleet x900-heron")]
pub(crate) struct Args {
    /// A runner of the fleet
    #[arg(long, value_name = "NAME", env = "RUNNER_NAME", hide_env_values = true)]
    runner_name: Option<String>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    fleet: FleetArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let tree = args.fleet.workspace.work_tree()?;
    match args.fleet.profile(&tree, fleet_of(args.runner_name.as_deref().unwrap_or_default())) {
        Ok(profile) => args.format.report(&profile.doctor(&host()), profile.name()),
        Err(error) => match error.chain().find_map(|cause| cause.downcast_ref::<Findings>()) {
            Some(findings) => args.format.report(findings, "the profile"),
            None => Err(error),
        },
    }
}
