//! `infx-results triage`

use std::path::PathBuf;

use anyhow::ensure;
use infx_results::compare::Noise;
use infx_results::history::History;
use infx_results::triage::{Options, Triage};
use infx_tools::{Outcome, findings, output};

const HELP: &str = "\
The history has a row for each number. Only `value` is required:
  time,point,metric,value,hardware,machine,commit,image,min,max
  2026-06-26,owl 8k1k conc 64,tput_per_gpu,4365,mi325x,heron-07,3f2a9c1,acme/serve:0626,6700,

Examples:
  infx-results triage history.jsonl
  infx-results triage nightly.csv --metric gsm8k --min 0.92";

/// Say whether a bad number is a slow machine, the image, the code, or a bound that is too tight
#[derive(clap::Args)]
#[command(after_help = HELP, allow_negative_numbers = true)]
pub(crate) struct Args {
    /// Past runs, as CSV, JSON Lines or a JSON array; or the folder of a sweep or a bisection
    history: PathBuf,
    /// Judge only this metric; in a table with no `value` column, the column that has the numbers
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Judge only the points whose name contains this
    #[arg(long, value_name = "TEXT")]
    point: Option<String>,
    /// The least value that passes, in place of the history's bounds
    #[arg(long, value_name = "VALUE", value_parser = crate::finite, conflicts_with_all = ["max", "lower_is_better"])]
    min: Option<f64>,
    /// The greatest value that passes, in place of the history's bounds
    #[arg(long, value_name = "VALUE", value_parser = crate::finite)]
    max: Option<f64>,
    /// Lower values are better, though neither a bound nor the metric's name says so
    #[arg(long)]
    lower_is_better: bool,
    /// The least run-to-run standard deviation to assume; latencies get more, as in `compare`
    #[arg(long, value_name = "PERCENT", default_value = "1")]
    noise: Noise,
    /// How to print the verdicts
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let mut history = History::read(&self.history, self.metric.as_deref())?;
        findings::show(&history.findings);
        history.narrow(self.metric.as_deref(), self.point.as_deref())?;
        ensure!(
            self.min.or(self.max).is_none() || !history.has_several_metrics(),
            "the history has several metrics: say which is bounded with --metric"
        );

        let mut options = Options::default();
        (options.min, options.max, options.noise) = (self.min, self.max, self.noise);
        options.lower_is_better = self.lower_is_better;
        let triage = Triage::new(&history.records, &options);
        match self.format {
            Format::Human => output::print(&triage)?,
            Format::Json => output::print_json_pretty(&triage)?,
        }
        Ok(Outcome::failed_if(triage.needs_attention()))
    }
}
