//! What `compare` and `report` share: reading a baseline and new results.

use std::path::{Path, PathBuf};

use infx_results::Results;
use infx_results::compare::{Comparison, Noise};
use infx_tools::findings;

#[derive(clap::Args)]
pub(crate) struct SideArgs {
    /// Throughput's run-to-run standard deviation; TPOT and E2EL get 1.5 times this, and TTFT 5 times
    #[arg(long, value_name = "PERCENT", default_value = "1")]
    noise: Noise,
    /// The baseline's server log [default: the server.log beside each result]
    #[arg(long, value_name = "FILE")]
    baseline_log: Option<PathBuf>,
    /// The new results' server log [default: the server.log beside each result]
    #[arg(long, value_name = "FILE")]
    new_log: Option<PathBuf>,
}

pub(crate) struct Sides {
    baseline: Results,
    new: Results,
    noise: Noise,
}

impl SideArgs {
    /// Reads both sides at once, and shows what is damaged in them.
    pub(crate) fn read(&self, baseline: Option<&Path>, new: &Path) -> anyhow::Result<Sides> {
        let read_baseline =
            || baseline.map(|path| read_side(path, self.baseline_log.as_deref(), Some(new))).transpose();
        let (old, new) = std::thread::scope(|scope| {
            let old = scope.spawn(read_baseline);
            let new = read_side(new, self.new_log.as_deref(), baseline);
            (old.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), new)
        });
        let sides = Sides { baseline: old?.unwrap_or_default(), new: new?, noise: self.noise };
        findings::show(sides.baseline.damage());
        findings::show(sides.new.damage());
        Ok(sides)
    }
}

impl Sides {
    pub(crate) fn compare(&self) -> Comparison<'_> {
        Comparison::new(&self.baseline, &self.new, self.noise)
    }

    pub(crate) fn are_damaged(&self) -> bool {
        self.baseline.damage().has_errors() || self.new.damage().has_errors()
    }

    pub(crate) fn are_empty(&self) -> bool {
        self.baseline.is_empty() && self.new.is_empty()
    }
}

fn read_side(path: &Path, log: Option<&Path>, other_side: Option<&Path>) -> anyhow::Result<Results> {
    let mut results = Results::read(path)?;
    let log_beside = |file: &Path| file.with_file_name("server.log").canonicalize().ok().filter(|_| file.is_file());
    // A log that lies beside both sides cannot be told to belong to either.
    let beside = log_beside(path).filter(|log| other_side.and_then(log_beside).as_ref() != Some(log));
    match (log, beside) {
        (Some(log), _) => results.read_server_log(log)?,
        (None, Some(log)) if results.lacks_server_logs() => results.read_server_log(&log)?,
        _ => {}
    }
    Ok(results)
}
