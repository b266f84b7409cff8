//! `infx-results report`

use std::path::PathBuf;

use anyhow::Context;
use infx_results::report::Report;
use infx_source::suggest::counted;
use infx_source::write_atomically;
use infx_tools::{Outcome, output};

use crate::sides::SideArgs;

const EXAMPLES: &str = "\
Examples:
  infx-results report results/
  infx-results report baseline/ new/ --output refresh.html --svg plots/";

/// Write one self-contained HTML page of plots and tables
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_missing_positional = true)]
pub(crate) struct Args {
    /// Results to plot beside the new ones: a result file, an array of results, or a folder
    baseline: Option<PathBuf>,
    /// The results to plot
    new: PathBuf,
    /// Where to write the page, or `-` for standard output
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Also write each plot as an SVG file in this folder
    #[arg(long, value_name = "DIR")]
    svg: Option<PathBuf>,
    /// The page's heading
    #[arg(long, value_name = "TEXT", default_value = "Benchmark report")]
    title: String,
    #[command(flatten)]
    sides: SideArgs,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let sides = self.sides.read(self.baseline.as_deref(), &self.new)?;
        if sides.is_empty() {
            output::error("there is no result to report");
            return Ok(Outcome::Failed);
        }
        let comparison = self.sides.compare(&sides)?;
        let report = Report::new(&comparison);
        if self.output.as_os_str() == "-" {
            output::print(report.to_html(&self.title))?;
        } else {
            write_atomically(&self.output, report.to_html(&self.title))?;
            output::status(format_args!("wrote {}", self.output.display()));
        }
        if let Some(folder) = &self.svg {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
            let files = report.to_svg_files();
            files.iter().try_for_each(|file| write_atomically(folder.join(&file.name), &file.content))?;
            output::status(format_args!("wrote {} to {}", counted(files.len(), "plot"), folder.display()));
        }
        Ok(Outcome::failed_if(sides.damage().has_errors()))
    }
}
