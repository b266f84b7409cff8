//! `infx-results compare`

use std::path::PathBuf;

use infx_tools::{Outcome, output};

use crate::sides::SideArgs;

const EXAMPLES: &str = "\
Examples:
  infx-results compare baseline/ new/
  infx-results compare main.json pr.json --format markdown --fail-on-regression > comment.md";

/// Show what changed between two sets of results, and whether it is more than noise
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A result file, an array of results, or a folder
    baseline: PathBuf,
    /// The same, for the results to judge
    new: PathBuf,
    /// How to print the comparison
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Exit 1 if anything is worse by more than noise, failed or lost, or if nothing could be compared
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
        let sides = self.sides.read(Some(&self.baseline), &self.new)?;
        let comparison = self.sides.compare(&sides);
        match self.format {
            Format::Table => output::print(&comparison)?,
            Format::Markdown => output::print(comparison.to_markdown())?,
            Format::Json => output::print_json(&comparison)?,
            Format::Csv => output::write_stdout(|out| comparison.write_csv(out))?,
        }
        if !self.fail_on_regression {
            return Ok(Outcome::failed_if(sides.damage().has_errors()));
        }
        comparison.failures().iter().for_each(output::error);
        Ok(Outcome::failed_if(!comparison.passed()))
    }
}
