//! `infx-changelog add`.

use std::num::{NonZeroU32, NonZeroU64};

use anyhow::ensure;
use infx_changelog::{Entry, Workspace};
use infx_check::draft::Drafted;
use infx_config::ScenarioKind;
use infx_tools::{Outcome, edit, findings, output, values};

use crate::workspace::{BaseArgs, introduce_findings};

/// Append a well-formed entry.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  infx-changelog add --config-keys 'dsr1-fp8-*-sglang' --description 'Bump image: v0.5.19'
  infx-changelog add --from-diff")]
pub(crate) struct Args {
    /// The config keys to run; `*` stands for any text
    #[arg(long, value_name = "KEY", num_args = 1.., value_delimiter = ',', required_unless_present = "from_diff")]
    config_keys: Vec<String>,
    /// What changed, one item for each point
    #[arg(long, value_name = "TEXT", num_args = 1.., value_parser = not_blank, required_unless_present = "from_diff")]
    description: Vec<String>,
    /// Draft the keys, scenarios and description from the points, scripts and recipes that changed since the base
    #[arg(long, conflicts_with_all = ["config_keys", "scenario_type"])]
    from_diff: bool,
    #[command(flatten)]
    base: BaseArgs,
    /// Run only these scenarios
    #[arg(long, value_name = "TYPE", num_args = 1.., value_parser = values::scenario_kind())]
    scenario_type: Option<Vec<ScenarioKind>>,
    /// Run the evals, and no throughput jobs
    #[arg(long)]
    evals_only: bool,
    /// Run evals on every eligible row, and no throughput jobs
    #[arg(long)]
    all_evals: bool,
    /// Run no evals (edition 2026-09)
    #[arg(long)]
    no_evals: bool,
    /// Run only the points that the change adds
    #[arg(long)]
    append_only: bool,
    /// Record that this change removes the keys, and run nothing (edition 2026-11)
    #[arg(long, conflicts_with = "from_diff")]
    retired: bool,
    /// Drop multi-node evals whose prefill `ep` is below this
    #[arg(long, value_name = "N")]
    eval_min_prefill_ep: Option<NonZeroU32>,
    /// Link to this pull request [default: the placeholder XXX]
    #[arg(long, value_name = "N")]
    pr_number: Option<NonZeroU64>,
    /// Print the entry, and leave the file as it is
    #[arg(long)]
    dry_run: bool,
}

fn not_blank(typed: &str) -> anyhow::Result<String> {
    ensure!(!typed.trim().is_empty(), "it is empty");
    Ok(typed.to_owned())
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let path = workspace.path();
        let lock = (!self.dry_run).then(|| edit::lock(workspace.git().folder())).transpose()?;
        let links = workspace.links().with_pr_number(self.pr_number);
        let revisions = (self.from_diff || self.retired).then(|| self.base.revisions(workspace, None)).transpose()?;
        let drafts = match revisions.as_ref().filter(|_| self.from_diff) {
            Some(revisions) => reported(Drafted::since(revisions, workspace)?, path),
            None => vec![self.as_typed()],
        };
        if drafts.is_empty() {
            return Ok(Outcome::Passed);
        }
        let entries: Vec<Entry> = drafts.into_iter().map(|draft| self.completed(draft, links.own())).collect();
        let changes = workspace.add(&entries, &links, revisions.as_ref()).inspect_err(|error| {
            introduce_findings(error, format_args!("{path} is untouched; positions below count the new entry"));
        })?;
        if let Some(lock) = lock {
            edit::write(&changes, &lock)?;
        }
        output::print(entries.iter().map(Entry::to_string).collect::<Vec<_>>().join("\n"))?;
        output::status(format_args!("{path}: {}", if self.dry_run { "not written (dry run)" } else { "appended" }));
        Ok(Outcome::Passed)
    }

    fn as_typed(&self) -> Entry {
        let mut entry = Entry::new(&self.config_keys, &self.description);
        entry.scenario_type.clone_from(&self.scenario_type);
        entry.retired = self.retired;
        entry
    }

    fn completed(&self, mut entry: Entry, link: Option<String>) -> Entry {
        if !self.description.is_empty() {
            entry.description.clone_from(&self.description);
        }
        entry.pr_link = link.unwrap_or(entry.pr_link);
        if entry.retired && self.from_diff {
            return entry;
        }
        entry.evals_only = self.evals_only;
        entry.all_evals = self.all_evals;
        entry.no_evals = self.no_evals;
        entry.append_only = self.append_only;
        entry.eval_min_prefill_ep = self.eval_min_prefill_ep;
        entry
    }
}

/// The drafted entries, once what is left for the author has been printed.
fn reported(drafted: Drafted, path: &str) -> Vec<Entry> {
    if !drafted.base_errors.is_empty() {
        let errors = drafted.base_errors.summary();
        output::warning(format_args!("the base's configs have {errors}, so some keys look new"));
    }
    for changed in &drafted.nothing_to_run {
        output::note(format_args!("{}: {}; that leaves nothing to run", changed.key, changed.summary()));
    }
    for path in &drafted.shared_files {
        output::note(format_args!("{path} is shared, so choose its keys yourself: see `infx-check impact {path}`"));
    }
    findings::show(&drafted.outdated);
    if drafted.entries.is_empty() {
        output::status(match drafted.outdated.is_empty() {
            true => format!("{path}: nothing to add: no changed point, script or recipe lacks an entry"),
            false => format!("{path}: every changed key has an entry, but its description is out of date"),
        });
    }
    drafted.entries
}
