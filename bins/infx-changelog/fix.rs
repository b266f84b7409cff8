//! `infx-changelog fix`.

use std::num::NonZeroU64;

use infx_changelog::Workspace;
use infx_source::suggest::quoted_list;
use infx_tools::{Outcome, edit, findings, output};

use crate::workspace::{BaseArgs, introduce_findings};

/// Repair what has one right repair: history's bytes, an entry's place, separators, line ends and placeholders.
///
/// The file is written only if it then passes `validate --strict`. Text that the author wrote is never discarded.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  infx-changelog fix --base-ref origin/main")]
pub(crate) struct Args {
    #[command(flatten)]
    base: BaseArgs,
    /// Turn a near miss such as TBD into this pull request's link [default: into XXX]
    #[arg(long, value_name = "N")]
    pr_number: Option<NonZeroU64>,
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let (path, lock) = (workspace.path(), edit::lock(workspace.git().folder())?);
        let links = workspace.links().with_pr_number(self.pr_number);
        let repair = workspace.fix(&self.base.revisions(workspace, None)?, &links).inspect_err(|error| {
            introduce_findings(
                error,
                format_args!("{path} is untouched: mend what follows by hand, then run `fix` again"),
            );
        })?;
        edit::write(&repair.changes, &lock)?;
        if repair.changes.is_empty() {
            output::status(format_args!("{path}: nothing to repair"));
        } else {
            output::status(format!("{path}: repaired {}", quoted_list(repair.repaired)).trim_end());
        }
        findings::show(&repair.warnings);
        Ok(Outcome::Passed)
    }
}
