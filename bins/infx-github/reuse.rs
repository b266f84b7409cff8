//! `infx-github reuse`

use std::ffi::OsString;
use std::path::Path;

use infx_github::reuse::{Event, decide};
use infx_source::escape::plain;
use infx_tools::{Outcome, output};

use crate::args::{RepoArgs, ReuseArgs};

const EXAMPLE: &str = "Example:
  infx-github reuse --repo lab/bench --event-name push \\
    --ref refs/heads/main --commit-sha \"$GITHUB_SHA\"";

/// Decide whether a pull request's sweep stands in for a new one
///
/// It prints the step's outputs as JSON. A refusal exits 1, and writes nothing.
#[derive(clap::Args)]
#[command(after_help = EXAMPLE, infer_long_args = true, args_override_self = true)]
pub(crate) struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    /// The commit that was pushed
    #[arg(long, value_name = "SHA")]
    commit_sha: String,
    /// The event, such as `push` or `pull_request`
    #[arg(long, value_name = "NAME")]
    event_name: String,
    /// A pull request's action, such as `synchronize`
    #[arg(long, value_name = "NAME")]
    event_action: Option<String>,
    /// The event's ref, such as refs/heads/main
    #[arg(long = "ref", value_name = "REF")]
    git_ref: String,
    /// The pull request
    #[arg(long, value_name = "N")]
    pr_number: Option<u64>,
    /// Append the outputs to this file
    #[arg(long, value_name = "FILE", env = "GITHUB_OUTPUT", hide_env_values = true)]
    github_output: Option<OsString>,
    #[command(flatten)]
    policy: ReuseArgs,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let mut event = Event::default();
        (event.name, event.action) = (self.event_name, self.event_action.unwrap_or_default());
        (event.git_ref, event.commit, event.pr_number) = (self.git_ref, self.commit_sha, self.pr_number);
        let outputs = match decide(&self.repo.client()?, &self.policy.policy(), &event)? {
            Ok(decision) => decision.outputs(),
            Err(refusal) => {
                output::error(refusal);
                return Ok(Outcome::Failed);
            }
        };
        if let Some(file) = self.github_output.filter(|file| !file.is_empty()) {
            // A line break in a value would begin an output of its own.
            let lines = outputs.iter().map(|(name, value)| format!("{name}={}\n", plain(value)));
            output::append_step_outputs(Path::new(&file), &lines.collect::<String>())?;
        }
        output::print_json_pretty(&serde_json::Value::from_iter(outputs))?;
        Ok(Outcome::Passed)
    }
}
