//! `plan`: what a run would do.

use std::path::PathBuf;

use infx_launch::{Host, Plan, PlanError, Profile, Request};
use infx_source::WorkTree;
use infx_tools::{Outcome, output};

use crate::fleet_args::{FleetArgs, host, with_flags};
use crate::job_args::JobArgs;

/// Show what `run` would do: its commands, script, image, mounts and variables, and what set each
///
/// Nothing is started or queued. It exits 1 if the job cannot run on the fleet.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  infx-launch plan --row row.json --runner-name x900-heron_03
  infx-launch plan --row row.json --runner-name x900-heron_03 --set scheduler.time=2h --format json")]
pub(crate) struct Args {
    /// How to print the plan
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    launch: LaunchArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

/// The flags that `plan` and `run` share.
#[derive(Debug, clap::Args)]
pub(crate) struct LaunchArgs {
    /// Leave the job's files in this folder, and not in the workspace
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
    /// Run this image, and not the job's
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,
    /// Keep off these nodes too, as in heron-[07-09],heron-12
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    exclude: Vec<String>,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    pub fleet: FleetArgs,
}

impl LaunchArgs {
    pub(crate) fn results_folder(&self, tree: &WorkTree) -> anyhow::Result<PathBuf> {
        let Some(folder) = &self.results else { return Ok(tree.root().to_owned()) };
        Ok(folder.canonicalize().or_else(|_| std::path::absolute(folder))?)
    }

    pub(crate) fn plan(&self, tree: &WorkTree, host: &Host) -> anyhow::Result<Plan> {
        let named = self.fleet.names_a_fleet().then(|| self.fleet.profile(tree, "")).transpose()?;
        let job = self.job.job_on(named.as_ref().map(Profile::name), tree)?;
        let profile = named.map_or_else(|| self.fleet.fleets(tree)?.profile_for(&job).map_err(with_flags), Ok)?;
        let results = self.results_folder(tree)?;
        let mut request = Request::new(&job, &profile, host, tree.root())
            .results_in(&results)
            .avoid(self.exclude.clone(), "--exclude");
        if let Some(image) = &self.image {
            request = request.image(image, "--image");
        }
        Ok(request.plan()?)
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let plan = match args.launch.plan(&args.launch.fleet.workspace.work_tree()?, &host()) {
        Ok(plan) => plan,
        Err(error) if matches!(error.downcast_ref(), None | Some(PlanError::Invalid(_) | PlanError::Read(_))) => {
            return Err(error);
        }
        Err(refusal) => {
            output::error(refusal);
            return Ok(Outcome::Failed);
        }
    };
    plan.warnings().iter().for_each(output::warning);
    match args.format {
        Format::Human => output::print(&plan)?,
        Format::Json => output::print_json_pretty(&plan)?,
    }
    Ok(Outcome::Passed)
}
