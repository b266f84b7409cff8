//! The `infx-matrix` command.
#![allow(clippy::disallowed_methods)]

mod diff;
mod generate;
mod prioritize;
mod recipe;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use infx_tools::root::RootArgs;

/// Expands master configs into the matrix of GPU jobs.
#[derive(Parser)]
#[command(name = "infx-matrix", infer_long_args = true, args_override_self = true)]
#[command(after_help = "Example:\n  infx-matrix full-sweep --precision fp8 --format table")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    root: RootArgs,
}

#[derive(Subcommand)]
enum Command {
    FullSweep(generate::FullSweep),
    TestConfig(generate::TestConfig),
    Recipe(recipe::Recipe),
    Diff(diff::Compare),
    Prioritize(prioritize::Prioritize),
}

fn main() -> ExitCode {
    infx_tools::run(|cli: Cli| {
        let tree = cli.root.work_tree()?;
        match cli.command {
            Command::FullSweep(command) => command.run(&tree),
            Command::TestConfig(command) => command.run(&tree),
            Command::Recipe(command) => command.run(&tree),
            Command::Diff(command) => command.run(&tree),
            Command::Prioritize(command) => command.run(&tree),
        }
    })
}
