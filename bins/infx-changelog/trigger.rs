//! `infx-changelog trigger`.

use std::path::PathBuf;

use anyhow::Context;
use infx_changelog::Workspace;
use infx_changelog::trigger::{Event, Facts};
use infx_tools::{Outcome, input, output};

/// Say whether a GitHub event starts a sweep, with which flags, and if not, why.
///
/// A skipped sweep exits 0. Conflicting sweep labels exit 1.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  infx-changelog trigger --event \"$GITHUB_EVENT_PATH\" --github-output")]
pub(crate) struct Args {
    /// The event's JSON payload
    #[arg(long, value_name = "FILE", env = "GITHUB_EVENT_PATH")]
    event: PathBuf,
    /// How to print the decision
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Also append the decision to a step's outputs [default: the file at $GITHUB_OUTPUT]
    #[arg(long, value_name = "FILE")]
    github_output: Option<Option<PathBuf>>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let event = Event::parse(&input::source(&self.event)?)?;
        let (report, facts) = workspace.trigger(&event)?;
        if report.runs() {
            warn_of_unknown(&event, &facts);
        }
        if let Some(file) = self.github_output {
            let file = file.or_else(|| std::env::var_os("GITHUB_OUTPUT").map(PathBuf::from));
            let file = file.context("$GITHUB_OUTPUT is not set: give --github-output a file")?;
            output::append_step_outputs(&file, &report.outputs())?;
        }
        match self.format {
            Format::Human => output::print_line(&report)?,
            Format::Json => output::print_json(&report)?,
        }
        report.mistake().iter().for_each(output::error);
        Ok(Outcome::failed_if(report.mistake().is_some()))
    }
}

fn warn_of_unknown(event: &Event, facts: &Facts) {
    const REMEDY: &str = "the clone lacks the event's commits; check out with `fetch-depth: 0`";
    if facts.touches_changelog.is_none() {
        output::warning(format_args!("assuming that the changelog changed: {REMEDY}"));
    }
    if facts.head_message.is_none() && event.is_pull_request() {
        output::warning(format_args!("assuming that the head commit has no `[skip-sweep]`: {REMEDY}"));
    }
}
