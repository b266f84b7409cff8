//! The command without a subcommand: run every rule.

use std::num::NonZeroU64;

use infx_changelog::Workspace;
use infx_check::{Options, Report};
use infx_source::WorkTree;
use infx_source::suggest::counted;
use infx_tools::findings::FormatArgs;
use infx_tools::{Outcome, edit, output};

use crate::sides::SideArgs;

#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    sides: SideArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// Repair the findings that have one right repair, and report the rest
    #[arg(long, conflicts_with_all = ["head", "staged"])]
    fix: bool,
    /// Print those repairs as a diff, write nothing, and exit 1 if there are any
    #[arg(long, conflicts_with_all = ["fix", "format"])]
    diff: bool,
    /// Judge retirements on this day [default: today, in UTC]
    #[arg(long, value_name = "YYYY-MM-DD")]
    date: Option<jiff::civil::Date>,
    #[command(flatten)]
    changelog: ChangelogArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Changelog options (with --base)")]
struct ChangelogArgs {
    /// Accept only this pull request's link, or a placeholder
    #[arg(long, value_name = "N", requires = "base")]
    pr_number: Option<NonZeroU64>,
    /// The GitHub repository that links point to [default: from infx.yaml, $GITHUB_REPOSITORY or the remote `origin`]
    #[arg(long, value_name = "OWNER/NAME", requires = "base")]
    repo: Option<String>,
    /// Refuse placeholder links, as the main branch must
    #[arg(long, requires = "base")]
    merged: bool,
    /// Make breaches of the changelog's byte rule errors
    #[arg(long)]
    strict: bool,
    /// The sweep will run evals on every eligible row
    #[arg(long, requires = "base")]
    all_evals: bool,
    /// The sweep will run evals alone
    #[arg(long, requires = "base")]
    evals_only: bool,
    /// The sweep will keep only each recipe's lowest concurrency
    #[arg(long, requires = "base")]
    trim_conc: bool,
}

impl Check {
    pub(crate) fn names_revision(&self) -> bool {
        self.sides.names_revision() || self.fix || self.diff
    }

    pub(crate) fn run(self, tree: WorkTree) -> anyhow::Result<Outcome> {
        let lock = self.fix.then(|| edit::lock(tree.root())).transpose()?;
        let sides = self.sides.open(&tree)?;
        let mut options = self.changelog.options();
        options.edition = self.sides.head.edition;
        options.today = self.date;
        // Broken settings are a finding of the check itself.
        let workspace = sides.base.as_ref().and_then(|_| Workspace::open(tree).ok());
        options.links = workspace.map(|it| it.with_ci_repository(std::env::var("GITHUB_REPOSITORY").ok()).links());
        let base = sides.base.as_deref();
        if self.diff {
            let fixed = infx_check::fix(&*sides.head, base, &options)?;
            output::print(fixed.changes.diff())?;
            output::status(format_args!(
                "would fix {}; left: {}",
                counted(fixed.changes.iter().len(), "file"),
                fixed.report.findings.summary()
            ));
            return Ok(Outcome::failed_if(!fixed.changes.is_empty() || fixed.report.findings.has_errors()));
        }
        let report = match &lock {
            Some(lock) => {
                let fixed = infx_check::fix(&*sides.head, base, &options)?;
                edit::write(&fixed.changes, lock)?;
                fixed.changes.iter().for_each(|(file, _)| output::status(format_args!("fixed {}", file.path())));
                fixed.report
            }
            None => infx_check::check(&*sides.head, base, &options)?,
        };
        let outcome = self.format.report(&report.findings, &what_was_read(&report))?;
        let fixable = report.findings.iter().filter(|found| found.fix.is_some()).count();
        if fixable > 0 {
            output::status(format_args!("--fix would repair {}", counted(fixable, "finding")));
        }
        if let Some(base) = base.filter(|_| report.inherited > 0) {
            output::status(format_args!(
                "not shown: {} that {} has too",
                counted(report.inherited, "finding"),
                base.place()
            ));
        }
        if report.waived > 0 {
            output::status(format_args!("not shown: {}", counted(report.waived, "waived finding")));
        }
        report.unchecked.iter().for_each(|reason| output::status(format_args!("not checked: {reason}")));
        Ok(outcome)
    }
}

impl ChangelogArgs {
    fn options(self) -> Options {
        let mut options = Options::default();
        options.repository = self.repo;
        options.pr_number = self.pr_number;
        options.merged = self.merged;
        options.strict = self.strict;
        options.sweep.all_evals = self.all_evals;
        options.sweep.evals_only = self.evals_only;
        options.sweep.trim_conc = self.trim_conc;
        options
    }
}

fn what_was_read(report: &Report) -> String {
    let Report { keys, scripts, recipes, .. } = *report;
    format!("checked {}, {} and {}", counted(keys, "key"), counted(scripts, "script"), counted(recipes, "recipe"))
}
