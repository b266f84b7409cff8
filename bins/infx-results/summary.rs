//! `infx-results summary`

use std::path::PathBuf;

use infx_results::summary::Summary;
use infx_tools::root::RootArgs;
use infx_tools::{Outcome, output};

use crate::sides::SideArgs;

const EXAMPLE: &str = "\
Example:
  infx-results summary baseline/ sweep/ --base origin/main > body.md";

/// Write a pull request's body in Markdown: what changed, what it measured, and the caveats
#[derive(clap::Args)]
#[command(after_help = EXAMPLE, allow_missing_positional = true)]
pub(crate) struct Args {
    /// What to compare with: a result file, an array of results, or a folder
    baseline: Option<PathBuf>,
    /// The pull request's results
    new: PathBuf,
    /// Add what the matrix has gained and lost since the merge base with this ref
    #[arg(long, value_name = "REF", alias = "base-ref")]
    base: Option<String>,
    /// The changed revision [default: the work tree]
    #[arg(long, value_name = "REF", alias = "head-ref", requires = "base")]
    head: Option<String>,
    /// The heading
    #[arg(long, value_name = "TEXT", default_value = "Benchmark summary")]
    title: String,
    /// Add a line to the limitations; repeatable
    #[arg(long, value_name = "TEXT")]
    limitation: Vec<String>,
    /// Exit 1 if anything is worse by more than noise, failed or lost, or if the sides have no point in common
    #[arg(long)]
    fail_on_regression: bool,
    #[command(flatten)]
    root: RootArgs,
    #[command(flatten)]
    sides: SideArgs,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let since = |base| infx_tools::diff::since(&self.root.work_tree()?, base, self.head.as_deref(), None);
        let diff = self.base.as_deref().map(since).transpose()?;
        let sides = self.sides.read(self.baseline.as_deref(), &self.new)?;
        let comparison = self.sides.compare(&sides)?;
        let mut summary =
            self.limitation.iter().fold(Summary::new(&comparison).with_title(&self.title), Summary::with_limitation);
        if let Some(diff) = &diff {
            summary = summary.with_diff(diff);
        }
        output::print(summary.to_markdown())?;
        Ok(crate::sides::outcome(&sides, &comparison, self.fail_on_regression))
    }
}
