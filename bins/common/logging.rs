//! `-v`: shows the `tracing` events in which the libraries name each git call, child process and HTTP request.

use clap::builder::FalseyValueParser;
use clap::{Arg, ArgAction, ArgMatches};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

const VERBOSE: &str = "verbose";

/// It has no long name, because scripts may abbreviate `--version` to `--ver`.
pub(crate) fn flag() -> Arg {
    Arg::new(VERBOSE)
        .short('v')
        .env("INFX_LOG")
        .hide_env_values(true)
        .global(true)
        .action(ArgAction::SetTrue)
        .value_parser(FalseyValueParser::new())
        .display_order(usize::MAX)
        .help("Show each git call, child process and HTTP request")
}

pub(crate) fn start(matches: &ArgMatches) {
    if matches.get_flag(VERBOSE) {
        // Only our own events: a dependency's may hold a header with a secret.
        let ours = Targets::new().with_target("infx_", Level::DEBUG);
        let lines = tracing_subscriber::fmt::layer().with_timer(uptime()).with_target(false);
        tracing_subscriber::registry().with(lines.with_writer(std::io::stderr).with_filter(ours)).init();
    }
}
