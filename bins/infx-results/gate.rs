//! `infx-results gate`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use infx_results::gate::{self, Gate, Inputs, Status, Thresholds};
use infx_tools::root::RootArgs;
use infx_tools::{Outcome, findings, output, thresholds};

const EXAMPLES: &str = "\
Examples:
  infx-results gate --expected-concs '32 64'
  infx-results gate --thresholds bounds.yaml results/";

/// Hold eval scores and benchmark results to their thresholds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Processed results and evals, as files or folders
    results: Vec<PathBuf>,
    /// Thresholds, bounds and known-failing marks [default: utils/evals/thresholds.yaml, if there is one]
    #[arg(long, value_name = "FILE")]
    thresholds: Option<PathBuf>,
    /// The least score of a task that has no threshold
    #[arg(long, value_name = "SCORE", default_value_t = usual().min_score, value_parser = crate::finite, allow_negative_numbers = true)]
    min_score: f64,
    /// The eval job's metadata
    #[arg(long, value_name = "FILE", default_value = gate::EVAL_METADATA)]
    meta_env: PathBuf,
    /// Whose thresholds apply [default: from --meta-env, else $MODEL_PREFIX]
    #[arg(long, value_name = "PREFIX")]
    model_prefix: Option<String>,
    /// Check the eval metrics that begin with this
    #[arg(long, value_name = "TEXT", default_value_t = usual().metric_prefix)]
    metric_prefix: String,
    /// lm-eval's result files
    #[arg(long, value_name = "PATTERN", default_value = gate::EVAL_FILES)]
    results_glob: String,
    /// The concurrencies that the eval must have run at, separated by spaces
    #[arg(long, value_name = "LIST", value_parser = concs)]
    expected_concs: Option<Concs>,
    #[command(flatten)]
    root: RootArgs,
}

#[derive(Clone)]
struct Concs(Vec<u32>);

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let gate = self.gate()?;
        let mut inputs = Inputs::default();
        (inputs.results, inputs.eval_files, inputs.eval_metadata) = (self.results, self.results_glob, self.meta_env);
        inputs.expected_concs = self.expected_concs.map(|concs| concs.0);
        let judgement = gate.judge(&inputs)?;

        findings::show(&judgement.findings);
        let (failed, others): (Vec<_>, Vec<_>) =
            judgement.checks.iter().partition(|check| check.status() == Status::Failed);
        failed.into_iter().for_each(output::status);
        others.into_iter().try_for_each(output::print_line)?;
        if judgement.checks.is_empty() && inputs.results.is_empty() && gate.thresholds.has_metric_bounds() {
            output::note("to check the bounds on metrics, name the results: infx-results gate agg_NAME.json");
        }
        Ok(Outcome::failed_if(!judgement.passed()))
    }

    fn gate(&self) -> anyhow::Result<Gate> {
        let tree = self.root.work_tree()?;
        let mut gate = Gate::new(thresholds::read(self.thresholds.as_deref(), &[Path::new(""), tree.root()])?);
        gate.min_score = self.min_score;
        gate.metric_prefix.clone_from(&self.metric_prefix);
        gate.model_prefix.clone_from(&self.model_prefix);
        gate.default_model_prefix = crate::variable("MODEL_PREFIX");
        gate.default_hardware = crate::variable("RUNNER_TYPE");
        Ok(gate)
    }
}

fn usual() -> Gate {
    Gate::new(Thresholds::default())
}

fn concs(text: &str) -> Result<Concs, &'static str> {
    let concs: Option<Vec<u32>> =
        text.split_whitespace().map(|word| word.parse().ok().filter(|&conc| conc > 0)).collect();
    let is_distinct = |concs: &Vec<u32>| !concs.is_empty() && BTreeSet::from_iter(concs).len() == concs.len();
    concs.filter(is_distinct).map(Concs).ok_or("expected distinct positive integers, such as '32 64'")
}
