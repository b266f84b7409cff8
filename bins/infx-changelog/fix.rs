//! `infx-changelog fix`.

use std::collections::BTreeSet;
use std::num::NonZeroU64;

use infx_changelog::git::Revisions;
use infx_changelog::{Change, Links, Strictness, SweepOptions};
use infx_source::suggest::quoted_list;
use infx_source::{Error, Findings};
use infx_tools::{Outcome, findings, output};

use crate::workspace::{BaseArgs, Workspace};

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
        let Workspace { path, .. } = workspace;
        let revisions = self.base.revisions(workspace, None)?;
        let change = revisions.change(path)?;
        let links = workspace.links().with_pr_number(self.pr_number);
        let text = change.fix(&links).inspect_err(|_| note_untouched(path))?;
        let left = remaining(workspace, &revisions, &change, &text, &links)?;
        left.clone().or_value(()).inspect_err(|_| note_untouched(path))?;

        if !change.is_unchanged() && workspace.write(&text)? {
            let before = change.check(&links, Strictness::Strict);
            let gone =
                before.iter().map(|found| found.rule).filter(|&rule| left.iter().all(|found| found.rule != rule));
            output::status(
                format_args!("{path}: repaired {}", quoted_list(BTreeSet::from_iter(gone))).to_string().trim_end(),
            );
        } else {
            output::status(format_args!("{path}: nothing to repair"));
        }
        findings::show(&left);
        Ok(Outcome::Passed)
    }
}

fn note_untouched(path: &str) {
    output::note(format_args!("{path} is untouched: mend what follows by hand, then run `fix` again"));
}

/// What `validate --strict` finds in the repaired text. Errors are placed in the file as it is, where they can be.
fn remaining(
    workspace: &Workspace,
    revisions: &Revisions,
    change: &Change,
    text: &str,
    links: &Links,
) -> anyhow::Result<Findings> {
    let fixed = change.with_head(text);
    let configs = match workspace.configs(revisions, &fixed) {
        // A changelog can be repaired where there are no configs to check it against.
        Err(Error::NotFound { .. }) => return Ok(fixed.check(links, Strictness::Strict)),
        other => other?,
    };
    let planner = configs.planner(SweepOptions::default());
    planner.check_entries(change.added()).or_value(())?;
    let config_errors = configs.errors().into_iter().filter(|_| !fixed.added().is_empty());
    Ok(planner.validate(&fixed, links, Strictness::Strict)?.into_iter().chain(config_errors).collect())
}
