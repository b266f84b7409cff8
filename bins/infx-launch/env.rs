//! `env`: the variables of one job.

use std::fmt::Write;

use infx_launch::job::Job;
use infx_tools::{Outcome, output};
use serde::Serializer;

use crate::job_args::JobArgs;

/// Print the variables that a job's script gets, RESULT_FILENAME among them
///
/// It needs no fleet profile. Secrets are never printed: they pass to the job from the launcher's own environment.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  infx-launch env --row row.json --runner-name x900-heron_03
  infx-launch env --row row.json --runner-name \"$RUNNER_NAME\" --format github >> \"$GITHUB_ENV\"")]
pub(crate) struct Args {
    #[command(flatten)]
    job: JobArgs,
    /// How to print the variables
    #[arg(long, value_enum, default_value = "json")]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// One flat object of strings
    Json,
    /// `export` lines for `eval` or `source`
    Shell,
    /// Lines to append to $GITHUB_ENV
    Github,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let job = args.job.job()?;
    match args.format {
        Format::Json => output::print_json_pretty(&Variables(&job))?,
        Format::Shell => output::print(lines(&job, shell_line))?,
        Format::Github => output::print(lines(&job, github_line))?,
    }
    Ok(Outcome::Passed)
}

struct Variables<'a>(&'a Job);

impl serde::Serialize for Variables<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.variables())
    }
}

fn lines(job: &Job, line: fn(&str, &str) -> String) -> String {
    job.variables().fold(String::new(), |mut text, (name, value)| {
        let _ = writeln!(text, "{}", line(name, value));
        text
    })
}

fn shell_line(name: &str, value: &str) -> String {
    format!("export {name}='{}'", value.replace('\'', r"'\''"))
}

/// A value with a line break goes between delimiters that it does not contain, so it cannot set another variable.
fn github_line(name: &str, value: &str) -> String {
    if !value.contains(['\n', '\r']) {
        return format!("{name}={value}");
    }
    let mut delimiter = String::from("END");
    while value.contains(&delimiter) {
        delimiter.push('_');
    }
    format!("{name}<<{delimiter}\n{value}\n{delimiter}")
}
