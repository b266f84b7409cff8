//! The entry point of every binary: arguments, completions and the exit code.

use std::process::ExitCode;

use clap::{Arg, Command, Parser, value_parser};
use clap_complete::Shell;
use infx_source::Findings;

use crate::{findings, logging, output, root};

const COMPLETIONS: &str = "completions";

/// How a command that could run has ended. A command that could not run returns `Err`, and exits 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Exit 0.
    Passed,
    /// Exit 1: findings, a failed gate or a failed run.
    Failed,
    /// An exit code that the command documents itself.
    Code(u8),
}

impl Outcome {
    /// [`Failed`](Self::Failed) if `failed`, else [`Passed`](Self::Passed).
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Passed }
    }
}

/// Parses the arguments, adds `completions` and `-v`, runs `command` and picks the exit code.
pub fn run<Cli: Parser>(command: impl FnOnce(Cli) -> anyhow::Result<Outcome>) -> ExitCode {
    let mut definition = with_completions(Cli::command()).arg(logging::flag());
    let mut matches = definition.get_matches_mut();
    logging::start(&matches);
    let result = match matches.subcommand_matches(COMPLETIONS).and_then(|found| found.get_one("shell")) {
        Some(&shell) => print_completions(shell, &mut definition),
        None => match Cli::from_arg_matches_mut(&mut matches) {
            Ok(cli) => command(cli),
            Err(usage) => usage.format(&mut definition).exit(),
        },
    };
    match result {
        Ok(Outcome::Passed) => ExitCode::SUCCESS,
        Ok(Outcome::Failed) => ExitCode::FAILURE,
        Ok(Outcome::Code(code)) => ExitCode::from(code),
        Err(error) => report(&error),
    }
}

/// Malformed content is a finding, however deep in the chain of causes; anything else could not run.
fn report(error: &anyhow::Error) -> ExitCode {
    match error.chain().find_map(|cause| cause.downcast_ref::<Findings>()) {
        Some(found) => {
            findings::show(found);
            output::error(format_args!("stopped by {}", found.summary()));
            ExitCode::FAILURE
        }
        None => {
            output::error(format_args!("{error:#}"));
            root::suggest_init(error);
            ExitCode::from(2)
        }
    }
}

fn with_completions(definition: Command) -> Command {
    let shell = Arg::new("shell").required(true).value_parser(value_parser!(Shell));
    let example = format!("Example:\n  source <({} {COMPLETIONS} bash)", definition.get_name());
    let completions = Command::new(COMPLETIONS).about("Print a shell completion script").after_help(example).arg(shell);
    definition.version(env!("CARGO_PKG_VERSION")).subcommand(completions).subcommand_negates_reqs(true)
}

fn print_completions(shell: Shell, definition: &mut Command) -> anyhow::Result<Outcome> {
    let name = definition.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, definition, name, &mut script);
    output::print(String::from_utf8_lossy(&script))?;
    Ok(Outcome::Passed)
}
