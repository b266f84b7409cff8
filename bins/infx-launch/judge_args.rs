//! The flags that say what `sweep` and `bisect` hold results against.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use infx_results::Results;
use infx_results::compare::Noise;
use infx_results::gate::Gate;
use infx_source::{Git, WorkTree};
use infx_sweep::Launcher;
use infx_tools::thresholds;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Judging")]
pub(crate) struct JudgeArgs {
    /// Eval thresholds and bounds on metrics [default: utils/evals/thresholds.yaml, if it exists]
    #[arg(long, value_name = "FILE")]
    thresholds: Option<PathBuf>,
    /// Earlier results: a sweep's folder, any folder of results, or a file
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// How far throughput must fall to be far below the baseline
    #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = percent)]
    far_below: f64,
    /// Throughput's run-to-run standard deviation
    #[arg(long, value_name = "PERCENT", default_value = "1")]
    noise: Noise,
}

impl JudgeArgs {
    pub(crate) fn launcher(&self, tree: &WorkTree) -> anyhow::Result<Launcher> {
        let mut launcher = Launcher::new(tree.root(), crate::fleet_args::host());
        launcher.gate = Gate::new(thresholds::read(self.thresholds.as_deref(), &[tree.root()])?);
        if let Some(path) = &self.baseline {
            let baseline = Results::read(path).context("cannot use the baseline")?;
            baseline.damage().clone().or_value(())?;
            ensure!(!baseline.is_empty(), "the baseline {} has no results", path.display());
            launcher.baseline = Some(baseline);
        }
        launcher.far_below_percent = self.far_below;
        launcher.noise = self.noise;
        // A repository need not be in git.
        launcher.commit = Git::new(tree.root()).commit("HEAD").map(|id| id.to_string()).unwrap_or_default();
        Ok(launcher)
    }
}

pub(crate) fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("expected a percentage from 0 to 100")
}
