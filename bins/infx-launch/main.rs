//! The `infx-launch` command.
#![allow(clippy::disallowed_methods)]

mod bisect;
mod cleanup;
mod doctor;
mod env;
mod fleet_args;
mod image;
mod job_args;
mod judge_args;
mod legs;
mod plan;
mod plan_all;
mod run;
mod signals;
mod sweep;
mod sweep_progress;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use infx_launch::Profile;
use infx_tools::{Outcome, output};

/// Plan and run benchmark jobs on a fleet: locally or on Slurm, bare or in a container
#[derive(Debug, Parser)]
#[command(
    name = "infx-launch",
    after_help = "\
Examples:
  infx-launch plan --row row.json --runner-name x900-heron_03
  infx-launch run"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Env(env::Args),
    Plan(plan::Args),
    PlanAll(plan_all::Args),
    Run(run::Args),
    Sweep(sweep::Args),
    Bisect(Box<bisect::Args>),
    Cleanup(cleanup::Args),
    Doctor(doctor::Args),
    Image(image::Args),
    Legs(legs::Args),
    /// Print the JSON Schema of a fleet profile
    #[command(after_help = "Example:\n  infx-launch schema > fleet.schema.json")]
    Schema,
}

fn main() -> ExitCode {
    infx_tools::run(|cli: Cli| match cli.command {
        Command::Env(args) => env::run(args),
        Command::Plan(args) => plan::run(args),
        Command::PlanAll(args) => plan_all::run(args),
        Command::Run(args) => run::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Bisect(args) => bisect::run(*args),
        Command::Cleanup(args) => cleanup::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Image(args) => image::run(args),
        Command::Legs(args) => legs::run(args),
        Command::Schema => output::print(Profile::schema()).map(|()| Outcome::Passed),
    })
}
