//! `infx-matrix diff`: what a change does to the matrix.

use infx_config::Edition;
use infx_source::WorkTree;
use infx_tools::Outcome;
use infx_tools::diff::DiffFormat;

/// Show the points that a change adds, removes and alters, and the jobs and GPUs that they take
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  infx-matrix diff --base origin/main --format markdown")]
pub(crate) struct Compare {
    /// Compare against the merge base of this ref and the head
    #[arg(long, value_name = "REF", alias = "base-ref")]
    base: String,
    /// The changed revision [default: the work tree]
    #[arg(long, value_name = "REF", alias = "head-ref")]
    head: Option<String>,
    /// How to print the difference
    #[arg(long, value_enum, default_value_t)]
    format: DiffFormat,
    /// Exit with 1 if any point differs
    #[arg(long)]
    exit_code: bool,
    /// 2026-08, 2026-09 or 2026-11 [default: each side's own]
    #[arg(long)]
    edition: Option<Edition>,
}

impl Compare {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let diff = infx_tools::diff::since(tree, &self.base, self.head.as_deref(), self.edition)?;
        self.format.print(&diff)?;
        Ok(Outcome::failed_if(self.exit_code && !diff.is_empty()))
    }
}
