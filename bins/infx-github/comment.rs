//! `infx-github comment`

use std::path::PathBuf;

use infx_github::comment::Draft;
use infx_tools::{Outcome, input, output};

use crate::args::RepoArgs;

/// Post one comment on a pull request, or update the one posted before
///
/// It prints the comment's address.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-github comment body.md --repo lab/bench --pr-number 41 --key sweep")]
pub(crate) struct Args {
    /// The text, as Markdown; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    repo: RepoArgs,
    /// The pull request
    #[arg(long, value_name = "N", required_unless_present = "id")]
    pr_number: Option<u64>,
    /// A pull request gets one comment for each key
    #[arg(long, value_name = "NAME", default_value = "infx")]
    key: String,
    /// Whose comment to update, for an app's token [default: the token's user, else GitHub Actions]
    #[arg(long, value_name = "LOGIN")]
    author: Option<String>,
    /// Replace the text of the comment with this id instead
    #[arg(long, value_name = "N", conflicts_with_all = ["pr_number", "key", "author"])]
    id: Option<u64>,
    /// Print the comment, and do not post it
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let (client, text) = (self.repo.client()?, input::source(&self.file)?);
        let draft = match (self.pr_number, self.id) {
            (Some(number), _) => Draft::keyed(&client, number, &self.key, self.author.as_deref(), text.body())?,
            (None, id) => Draft::replacing(id.expect("the flags require one"), text.body())?,
        };
        if self.dry_run {
            output::status(
                draft.replaces().map_or("would post:".to_owned(), |id| format!("would update comment {id}:")),
            );
            output::print_line(draft.body())?;
        } else {
            output::print_line(draft.post(&client)?.url)?;
        }
        Ok(Outcome::Passed)
    }
}
