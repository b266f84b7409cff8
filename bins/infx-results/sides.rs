//! What `compare`, `report` and `summary` share: reading a baseline and new results.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use infx_results::compare::{Comparison, Noise, SideFiles, Sides};
use infx_results::{GpuHourPrice, Labels};
use infx_tools::{Outcome, findings, input, output};

#[derive(clap::Args)]
pub(crate) struct SideArgs {
    /// Throughput's run-to-run standard deviation; latencies and their tails get multiples of it
    #[arg(long, value_name = "PERCENT", default_value = "1")]
    noise: Noise,
    /// Let the new results lack points, metrics and eval scores that the baseline has
    #[arg(long)]
    allow_missing: bool,
    /// Count a point or an eval as lost only if this plan or matrix asked for it
    #[arg(long, value_name = "FILE", conflicts_with = "allow_missing")]
    plan: Option<PathBuf>,
    /// The baseline's server log [default: the server.log beside each result]
    #[arg(long, value_name = "FILE")]
    baseline_log: Option<PathBuf>,
    /// The new results' server log [default: the server.log beside each result]
    #[arg(long, value_name = "FILE")]
    new_log: Option<PathBuf>,
    /// Show the cost of a million tokens at this price; `h200=2.50` prices one kind of GPU, and is repeatable
    #[arg(long, value_name = "PRICE")]
    gpu_hour_price: Vec<GpuHourPrice>,
    #[command(flatten)]
    labels: LabelArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Labels for a load generator's own files")]
struct LabelArgs {
    /// How many GPUs served [default: figures are the whole server's]
    #[arg(long, value_name = "N")]
    gpus: Option<NonZeroU32>,
    /// The model's short name [default: the name in each file]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The GPU type
    #[arg(long, alias = "hw", value_name = "NAME")]
    hardware: Option<String>,
    /// The serving framework
    #[arg(long, value_name = "NAME")]
    framework: Option<String>,
    /// The weights' precision
    #[arg(long, value_name = "NAME")]
    precision: Option<String>,
    /// The speculative decoding method, or `none`
    #[arg(long, value_name = "METHOD")]
    spec_decoding: Option<String>,
    /// The input length
    #[arg(long, value_name = "TOKENS", requires = "osl")]
    isl: Option<u32>,
    /// The output length
    #[arg(long, value_name = "TOKENS", requires = "isl")]
    osl: Option<u32>,
}

impl LabelArgs {
    fn labels(&self) -> Labels {
        let mut labels = Labels::default();
        [labels.model, labels.hardware, labels.framework, labels.precision, labels.spec_decoding] =
            [&self.model, &self.hardware, &self.framework, &self.precision, &self.spec_decoding].map(Clone::clone);
        (labels.gpus, labels.lengths) = (self.gpus, self.isl.zip(self.osl));
        labels
    }
}

impl SideArgs {
    /// Reads both sides, and shows what is damaged in them.
    pub(crate) fn read(&self, baseline: Option<&Path>, new: &Path) -> anyhow::Result<Sides> {
        let files = |path: &Path, log: &Option<PathBuf>| {
            let mut files = SideFiles::new(path, log.clone());
            files.labels = self.labels.labels();
            files
        };
        let sides =
            Sides::read(baseline.map(|path| files(path, &self.baseline_log)).as_ref(), &files(new, &self.new_log))?;
        findings::show(&sides.damage());
        Ok(sides)
    }

    pub(crate) fn compare<'a>(&self, sides: &'a Sides) -> anyhow::Result<Comparison<'a>> {
        let comparison = sides.compare(self.noise).with_prices(self.gpu_hour_price.clone());
        Ok(match &self.plan {
            Some(plan) => comparison.only_planned(&infx_matrix::read_rows(&input::source(plan)?)?),
            None if self.allow_missing => comparison.allowing_missing(),
            None => comparison,
        })
    }
}

/// Damage always fails. The comparison's own verdict does only on request.
pub(crate) fn outcome(sides: &Sides, comparison: &Comparison<'_>, fail_on_regression: bool) -> Outcome {
    if !fail_on_regression {
        return Outcome::failed_if(sides.damage().has_errors());
    }
    comparison.failures().iter().for_each(output::error);
    Outcome::failed_if(!comparison.passed())
}
