//! The `infx-check` command.
#![allow(clippy::disallowed_methods)]

mod check;
mod explain;
mod explain_job;
mod impact;
mod sides;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use infx_tools::root::RootArgs;

/// Finds the mistakes that lie between master configs, the changelog, scripts and recipes.
#[derive(Parser)]
#[command(
    name = "infx-check",
    after_help = "Examples:
  infx-check
  infx-check --base origin/main
  infx-check --staged --base HEAD
  infx-check --base origin/main --fix"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    check: check::Check,
    #[command(flatten)]
    root: RootArgs,
}

#[derive(Subcommand)]
enum Command {
    Explain(explain::Explain),
    ExplainJob(explain_job::Args),
    Impact(impact::Args),
}

fn main() -> ExitCode {
    infx_tools::run(|cli: Cli| {
        let is_misplaced = cli.command.is_some() && cli.check.names_revision();
        anyhow::ensure!(
            !is_misplaced,
            "write --base, --head and --staged after the subcommand, and --fix and --diff without one"
        );
        match cli.command {
            None => cli.check.run(cli.root.work_tree()?),
            Some(Command::Explain(command)) => command.run(),
            Some(Command::ExplainJob(command)) => command.run(&cli.root.work_tree()?),
            Some(Command::Impact(command)) => command.run(cli.root.work_tree()?),
        }
    })
}
