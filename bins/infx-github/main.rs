//! The `infx-github` command.
#![allow(clippy::disallowed_methods)]

mod args;
mod comment;
mod reuse;
mod signoff;
mod stage;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Reuse, stage and sign off a pull request's sweep, and comment on it.
///
/// The token is $GH_TOKEN, else $GITHUB_TOKEN. It goes only to $GITHUB_API_URL, by default GitHub's own API.
#[derive(Parser)]
#[command(name = "infx-github", after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "Examples:
  infx-github signoff --repo lab/bench --pr-number 41
  infx-github comment body.md --repo lab/bench --pr-number 41 --dry-run";

#[derive(Subcommand)]
enum Command {
    Reuse(reuse::Args),
    Stage(stage::Args),
    Signoff(signoff::Args),
    Comment(comment::Args),
}

fn main() -> ExitCode {
    infx_tools::run(|Cli { command }| match command {
        Command::Reuse(args) => args.run(),
        Command::Stage(args) => args.run(),
        Command::Signoff(args) => args.run(),
        Command::Comment(args) => args.run(),
    })
}
