//! `legs`: SGLang's `nightly-configs.yaml` as a workflow matrix.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::bail;
use infx_launch::sglang::Leg;
use infx_source::{read_source, suggest};
use infx_tools::{Outcome, output};

/// Expand an SGLang nightly-configs.yaml to one job for each recipe, as a JSON array
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  infx-launch legs scripts/ci/slurm/nightly-configs.yaml --runner mi355x")]
pub(crate) struct Args {
    /// The nightly's configs
    #[arg(value_name = "FILE")]
    configs: PathBuf,
    /// Keep the experiments of this runner label
    #[arg(long, value_name = "LABEL")]
    runner: Option<String>,
    /// Keep the legs with these names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    filter: Vec<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut legs = infx_launch::sglang::legs(read_source(&args.configs)?)?;
    if let Some(runner) = &args.runner {
        require("runner", runner, legs.iter().map(|leg| leg.runner.as_str()))?;
        legs.retain(|leg| leg.runner == *runner);
    }
    let names: Vec<_> = args.filter.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    for name in &names {
        require("name", name, legs.iter().map(|leg| leg.name.as_str()))?;
    }
    legs.retain(|leg| names.is_empty() || names.contains(&leg.name.as_str()));
    for Leg { name, known_failing: reason, known_failing_until: until, .. } in &legs {
        if !reason.is_empty() {
            output::warning(format_args!("{name} is known to fail: {reason}"));
        } else if !until.is_empty() {
            output::warning(format_args!("the known-failing mark of {name} expired on {until}, so it must pass"));
        }
    }
    output::print_json(&legs)?;
    Ok(Outcome::Passed)
}

/// An empty matrix would let a nightly pass without running anything.
fn require<'a>(what: &str, wanted: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Result<()> {
    let known: BTreeSet<_> = known.collect();
    if !known.contains(wanted) {
        let help = suggest::did_you_mean(wanted, known.iter().copied());
        bail!(
            "no leg has the {what} `{wanted}`; {}",
            help.unwrap_or(format!("write one of {}", suggest::quoted_list(known)))
        );
    }
    Ok(())
}
