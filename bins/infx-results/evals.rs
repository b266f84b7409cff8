//! `infx-results evals`

use std::path::PathBuf;

use infx_results::evals::{Evals, Order};
use infx_tools::{Outcome, findings, output};

/// Gather the jobs' evals into agg_eval_NAME.json, and print them as Markdown
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-results evals eval_results/ all >> \"$GITHUB_STEP_SUMMARY\"")]
pub(crate) struct Args {
    /// A job's folder, with its meta_env.json, or a folder of those
    dir: PathBuf,
    /// The name of the collection
    #[arg(value_parser = crate::collection_name)]
    name: String,
    /// What the tables are sorted by first
    #[arg(value_enum, default_value = "model_prefix")]
    sort_by: SortBy,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum SortBy {
    ModelPrefix,
    Hw,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let evals = Evals::read(&self.dir)?;
        evals.write(format!("agg_eval_{}.json", self.name).as_ref())?;
        output::print(evals.markdown(match self.sort_by {
            SortBy::ModelPrefix => Order::ModelPrefix,
            SortBy::Hw => Order::Hardware,
        }))?;
        findings::show(evals.findings());
        Ok(Outcome::failed_if(!evals.passed()))
    }
}
