//! What `compare` and `report` share: reading a baseline and new results.

use std::path::{Path, PathBuf};

use infx_results::compare::{Comparison, Noise, SideFiles, Sides};
use infx_tools::findings;

#[derive(clap::Args)]
pub(crate) struct SideArgs {
    /// Throughput's run-to-run standard deviation; latencies and their tails get multiples of it
    #[arg(long, value_name = "PERCENT", default_value = "1")]
    noise: Noise,
    /// Let the new results lack points, metrics and eval scores that the baseline has
    #[arg(long)]
    allow_missing: bool,
    /// The baseline's server log [default: the server.log beside each result]
    #[arg(long, value_name = "FILE")]
    baseline_log: Option<PathBuf>,
    /// The new results' server log [default: the server.log beside each result]
    #[arg(long, value_name = "FILE")]
    new_log: Option<PathBuf>,
}

impl SideArgs {
    /// Reads both sides, and shows what is damaged in them.
    pub(crate) fn read(&self, baseline: Option<&Path>, new: &Path) -> anyhow::Result<Sides> {
        let baseline = baseline.map(|path| SideFiles::new(path, self.baseline_log.clone()));
        let sides = Sides::read(baseline.as_ref(), &SideFiles::new(new, self.new_log.clone()))?;
        findings::show(&sides.damage());
        Ok(sides)
    }

    pub(crate) fn compare<'a>(&self, sides: &'a Sides) -> Comparison<'a> {
        let comparison = sides.compare(self.noise);
        if self.allow_missing { comparison.allowing_missing() } else { comparison }
    }
}
