//! `env`: the variables of one job.

use infx_launch::job::Job;
use infx_tools::root::RootArgs;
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
    let job = args.job.job_on(None, &RootArgs::default().work_tree()?)?;
    match args.format {
        Format::Json => output::print_json_pretty(&Variables(&job))?,
        Format::Shell => output::print(job.to_shell())?,
        Format::Github => output::print(job.to_github_env())?,
    }
    Ok(Outcome::Passed)
}

struct Variables<'a>(&'a Job);

impl serde::Serialize for Variables<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.variables())
    }
}
