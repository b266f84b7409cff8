//! The `infx-results` command: process, gate, compare and report benchmark results.
#![allow(clippy::disallowed_methods)]

mod baseline;
mod collect;
mod compare;
mod evals;
mod gate;
mod process;
mod report;
mod sides;
mod summary;
mod triage;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  infx-results compare baseline/ new/ --format markdown
  infx-results report baseline/ new/ --output report.html
  infx-results triage history.jsonl";

/// Process, gate, compare and report benchmark results
#[derive(Parser)]
#[command(name = "infx-results", after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Process(process::Args),
    Gate(gate::Args),
    Collect(collect::Args),
    Evals(evals::Args),
    Verify(verify::Args),
    Baseline(baseline::Args),
    Compare(compare::Args),
    Triage(triage::Args),
    Report(report::Args),
    Summary(summary::Args),
}

fn main() -> ExitCode {
    infx_tools::run(|cli: Cli| match cli.command {
        Command::Process(args) => args.run(),
        Command::Gate(args) => args.run(),
        Command::Collect(args) => args.run(),
        Command::Evals(args) => args.run(),
        Command::Verify(args) => args.run(),
        Command::Baseline(args) => args.run(),
        Command::Compare(args) => args.run(),
        Command::Triage(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Summary(args) => args.run(),
    })
}

/// An environment variable's value. One that is not Unicode is still set.
fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a number")
}

fn collection_name(text: &str) -> Result<String, &'static str> {
    if text.contains('/') {
        Err("a name has no `/`: the file is written to the current folder")
    } else {
        Ok(text.to_owned())
    }
}
