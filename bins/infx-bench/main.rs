//! The `infx-bench` command.
#![allow(clippy::disallowed_methods)]

mod progress;
mod replay;
mod replay_args;
mod run;
mod run_args;
mod save;
mod session;
mod sim;
mod sweep;
mod values;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Measure an OpenAI-compatible LLM server, or simulate one.
#[derive(Debug, Parser)]
#[command(
    name = "infx-bench",
    after_help = "Example:\n  infx-bench sim --port 8000 &\n  \
                  infx-bench run --model builtin --num-prompts 64 --max-concurrency 16 --wait-ready"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Sweep(Box<sweep::SweepArgs>),
    Run(Box<run_args::RunArgs>),
    Replay(Box<replay_args::ReplayArgs>),
    Sim(Box<sim::SimArgs>),
}

fn main() -> ExitCode {
    infx_tools::run(|cli: Cli| match cli.command {
        Command::Sweep(args) => Ok(sweep::run(*args)),
        Command::Run(args) => Ok(run::run(&args)),
        Command::Replay(args) => Ok(replay::run(&args)),
        Command::Sim(args) => sim::run(*args),
    })
}
