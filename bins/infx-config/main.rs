//! The `infx-config` command.
#![allow(clippy::disallowed_methods)]

mod bump;
mod init;
mod outdated;
mod schema;
mod validate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use infx_tools::root::RootArgs;

/// Checks and edits the master configs, runners and settings of a benchmark repository.
#[derive(Parser)]
#[command(name = "infx-config", after_help = "Example:\n  infx-config validate configs/amd-master.yaml")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    root: RootArgs,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    Validate(validate::Validate),
    Outdated(outdated::Outdated),
    Bump(Box<bump::BumpImages>),
    Schema(schema::Schema),
}

fn main() -> ExitCode {
    infx_tools::run(|cli: Cli| match cli.command {
        Command::Init(command) => command.run(cli.root.typed()),
        Command::Validate(command) => command.run(&cli.root.work_tree()?),
        Command::Outdated(command) => command.run(&cli.root.work_tree()?),
        Command::Bump(command) => command.run(&cli.root.work_tree()?),
        Command::Schema(command) => command.run(&cli.root.work_tree()?),
    })
}
