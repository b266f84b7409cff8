//! `infx-github stage`

use std::path::PathBuf;

use infx_github::stage::Request;
use infx_tools::{Outcome, input, output};

use crate::args::{RepoArgs, SweepArgs};

/// Answer a `/stage-results` comment, and print the dispatch for the dashboard
///
/// A refusal is answered too, and exits 1. Any other comment is left alone.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-github stage --repo lab/bench --event event.json --dry-run")]
pub(crate) struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    /// The event's JSON payload
    #[arg(long, value_name = "FILE", env = "GITHUB_EVENT_PATH", hide_env_values = true)]
    event: PathBuf,
    /// Show the answer, and do not post it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    policy: SweepArgs,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let client = self.repo.client()?;
        let Some(request) = Request::parse(&input::source(&self.event)?)? else {
            output::note("this is no new `/stage-results` comment on a pull request");
            return Ok(Outcome::Passed);
        };
        let decision = request.decide(&client, &self.policy.policy())?;
        let reply = decision.reply()?;
        let posted = (!self.dry_run).then(|| reply.post(&client)).transpose()?;
        match &posted {
            Some(posted) => output::status(format_args!("answered in {}", posted.url)),
            None => output::status(format_args!("would answer: {}", reply.body())),
        }
        match decision.dispatch(posted.map(|posted| posted.id)) {
            Ok(json) => output::print_line(json).map(|()| Outcome::Passed),
            Err(refusal) => {
                output::error(refusal);
                Ok(Outcome::Failed)
            }
        }
    }
}
