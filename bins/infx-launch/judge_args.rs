//! The flags that say what `sweep` and `bisect` hold results against.

use std::path::PathBuf;

use anyhow::Context;
use infx_results::compare::Noise;
use infx_source::WorkTree;
use infx_sweep::Launcher;

use crate::fleet_args::host;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Judging")]
pub(crate) struct JudgeArgs {
    /// Eval thresholds and bounds on metrics [default: utils/evals/thresholds.yaml, if it exists]
    #[arg(long, value_name = "FILE")]
    thresholds: Option<PathBuf>,
    /// Earlier results: a sweep's folder, any folder of results, or a file
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// How far below the baseline throughput must fall for a sweep to run the job again, or any main metric for a candidate to be bad
    #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = percent)]
    far_below: f64,
    /// Throughput's run-to-run standard deviation
    #[arg(long, value_name = "PERCENT", default_value = "1")]
    noise: Noise,
}

impl JudgeArgs {
    pub(crate) fn launcher(&self, tree: &WorkTree) -> anyhow::Result<Launcher> {
        let mut launcher = Launcher::for_repository(tree.root(), host(), self.thresholds.as_deref())?;
        if let Some(path) = &self.baseline {
            launcher = launcher.with_baseline(path).context("cannot use the baseline")?;
        }
        (launcher.far_below_percent, launcher.noise) = (self.far_below, self.noise);
        Ok(launcher)
    }
}

pub(crate) fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("expected a percentage from 0 to 100")
}
