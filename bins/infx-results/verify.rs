//! `infx-results verify`

use std::path::PathBuf;

use infx_results::Results;
use infx_results::verify::{Evals, verify};
use infx_source::suggest::counted;
use infx_tools::findings::FormatArgs;
use infx_tools::{Outcome, input};

const EXAMPLE: &str = "\
Example:
  infx-changelog plan --base-ref main --head-ref HEAD > plan.json
  infx-results verify --plan plan.json artifacts/";

/// Check that results cover a plan, with its images and fingerprints
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    /// A sweep plan, a matrix or one row, as JSON; `-` is standard input
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// A folder of results, or an array of them
    dir: PathBuf,
    /// Fail for the plan's evals even if the folder holds only benchmark results
    #[arg(long)]
    require_evals: bool,
    #[command(flatten)]
    format: FormatArgs,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let evals = if self.require_evals { Evals::Required } else { Evals::IfPresent };
        let verified = verify(&input::source(&self.plan)?, &Results::read(&self.dir)?, evals)?;
        let checked = format!("{} of {} covered", verified.covered, counted(verified.planned, "planned point"));
        self.format.report(&verified.findings, &checked)
    }
}
