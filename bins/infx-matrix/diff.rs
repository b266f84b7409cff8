//! `infx-matrix diff`: what a change does to the matrix.

use infx_config::{Edition, LoadOptions, Repository, project};
use infx_matrix::diff::{self, Diff};
use infx_source::{Files, Git, WorkTree};
use infx_tools::diff::DiffFormat;
use infx_tools::{Outcome, output};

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
        let git = Git::new(tree.root());
        let head = self.head.as_deref().map(|name| git.commit(name)).transpose()?;
        let head_tree = head.as_ref().map(|commit| project::at_revision(&git, commit)).transpose()?;
        let head_files: &dyn Files = head_tree.as_ref().map_or(tree, |revision| revision);
        let heads = head.map_or_else(|| git.work_tree_parents(), |commit| Ok(vec![commit]))?;
        let base = git.merge_base(&git.commit(&self.base)?, &heads)?;

        let options = LoadOptions::in_edition(self.edition);
        let head_rows = diff::rows(&Repository::load(head_files, &options)?, head_files)?;
        let (base_rows, broken) = diff::base_rows(&project::at_revision(&git, &base)?, &options)?;
        if let Some(first) = broken.first() {
            let (base, errors) = (base.short(), broken.summary());
            output::warning(format_args!(
                "the base {base} has {errors}, so some keys may count as new; the first is {first}"
            ));
        }

        let diff = Diff::between(&base_rows, &head_rows);
        self.format.print(&diff)?;
        Ok(Outcome::failed_if(self.exit_code && !diff.is_empty()))
    }
}
