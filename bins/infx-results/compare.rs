//! `infx-results compare`

use std::path::PathBuf;

use infx_tools::{Outcome, output};

use crate::sides::SideArgs;

const EXAMPLES: &str = "\
Examples:
  infx-results compare results/
  infx-results compare baseline/ new/
  infx-results compare main.json pr.json --format markdown --fail-on-regression > comment.md";

/// Show what changed between two sets of results, and whether it is more than noise; or show one set
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_missing_positional = true)]
pub(crate) struct Args {
    /// What to compare with: a result file, an array of results, or a folder
    baseline: Option<PathBuf>,
    /// The results to judge or to show
    new: PathBuf,
    /// How to print the comparison
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Exit 1 if anything is worse by more than noise, failed or lost, or if the sides have no point in common
    #[arg(long)]
    fail_on_regression: bool,
    #[command(flatten)]
    sides: SideArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Markdown,
    Json,
    Csv,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let sides = self.sides.read(self.baseline.as_deref(), &self.new)?;
        let comparison = self.sides.compare(&sides)?;
        match self.format {
            Format::Table => output::print(format_args!("{comparison:#}"))?,
            Format::Markdown => output::print(comparison.to_markdown())?,
            Format::Json => output::print_json(&comparison)?,
            Format::Csv => output::write_stdout(|out| comparison.write_csv(out))?,
        }
        Ok(crate::sides::outcome(&sides, &comparison, self.fail_on_regression))
    }
}
