//! `infx-github signoff`

use infx_github::signoff::{Options, review};
use infx_source::Git;
use infx_tools::root::RootArgs;
use infx_tools::{Outcome, output};

use crate::args::{RepoArgs, ReuseArgs};

const EXAMPLE: &str = "Example:
  git fetch origin main pull/41/head
  infx-github signoff --repo lab/bench --pr-number 41";

/// Decide the mechanical checks of a review, and print them as Markdown
///
/// It needs a clone with the main branch and the pull request's head. It exits 1 if a check fails.
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    /// The pull request
    #[arg(long, value_name = "N")]
    pr_number: u64,
    /// The main branch, whose policy holds [default: origin/HEAD, else main or master]
    #[arg(long, value_name = "REF", visible_alias = "base-ref")]
    base: Option<String>,
    #[command(flatten)]
    root: RootArgs,
    #[command(flatten)]
    policy: ReuseArgs,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let mut options = Options::default();
        (options.policy, options.main_ref) = (self.policy.policy(), self.base);
        let page = review(&self.repo.client()?, &Git::new(self.root.work_tree()?.root()), self.pr_number, &options)?;
        output::print(&page)?;
        Ok(Outcome::failed_if(!page.passed()))
    }
}
