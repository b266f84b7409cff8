//! `infx-changelog add`.

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroU64};

use anyhow::ensure;
use infx_changelog::{Change, Configs, Draft, Entry, Planner, Strictness};
use infx_check::Impact;
use infx_config::{Repository, ScenarioKind};
use infx_matrix::diff::{self, Diff};
use infx_source::{Files, Source};
use infx_tools::{Outcome, output, values};

use crate::workspace::{BaseArgs, Workspace};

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
        let Workspace { tree, path, .. } = workspace;
        let before = tree.optional_source(path)?.unwrap_or_else(|| Source::new(path, ""));
        let links = workspace.links().with_pr_number(self.pr_number);
        let drafts = if self.from_diff { self.drafts(workspace)? } else { vec![self.as_typed()] };
        if drafts.is_empty() {
            output::status(format_args!("{path}: nothing to add: no changed point, script or recipe lacks an entry"));
            return Ok(Outcome::Passed);
        }
        let entries: Vec<Entry> = drafts.into_iter().map(|draft| self.completed(draft, links.own())).collect();
        let text = entries.iter().fold(before.text().to_owned(), |text, entry| entry.appended_to(&text));

        // The file counts as history below, where nothing is judged.
        let mut conflicts = Change::between(Source::new(path, ""), before.clone()).check(&links, Strictness::Lenient);
        conflicts.retain(|found| found.rule == "conflict-marker");
        conflicts.or_value(())?;

        let change = Change::between(before, Source::new(path, &*text));
        let survey = Repository::survey(tree, &workspace.options)?;
        let mut findings = change.check(&links, Strictness::Lenient);
        findings.extend(Planner::new(Configs::surveyed(&survey, tree)).check_entries(change.added()));
        findings.or_value(()).inspect_err(|_| output::note(format_args!("{path} is untouched; it would have had:")))?;

        if !self.dry_run {
            workspace.write(&text)?;
        }
        output::print(entries.iter().map(Entry::to_string).collect::<Vec<_>>().join("\n"))?;
        output::status(format_args!("{path}: {}", if self.dry_run { "not written (dry run)" } else { "appended" }));
        Ok(Outcome::Passed)
    }

    fn as_typed(&self) -> Entry {
        let mut entry = Entry::new(&self.config_keys, &self.description);
        entry.scenario_type.clone_from(&self.scenario_type);
        entry
    }

    fn drafts(&self, workspace: &Workspace) -> anyhow::Result<Vec<Entry>> {
        let Workspace { tree, options, path, .. } = workspace;
        let revisions = self.base.revisions(workspace, None)?;
        let head = Repository::load(tree, options)?;
        let base = revisions.base_files()?;
        let (base_rows, base_errors) = diff::base_rows(&*base, options)?;
        if !base_errors.is_empty() {
            output::warning(format_args!("the base's configs have {}, so some keys look new", base_errors.summary()));
        }
        let diff = Diff::between(&base_rows, &diff::rows(&head, tree)?);
        for changed in diff.keys.iter().filter(|changed| changed.scenarios_to_run().is_empty()) {
            output::note(format_args!("{}: {}; that leaves nothing to run", changed.key, changed.summary()));
        }
        let change = tree.exists(path).then(|| revisions.change(path)).transpose()?;
        let mut draft = Draft::of_points(&diff, &head);
        add_files(&mut draft, &Impact::of_change(&*base, tree, options.edition)?, tree);
        Ok(draft.entries(change.as_ref().map_or(&[], Change::added)))
    }

    fn completed(&self, mut entry: Entry, link: Option<String>) -> Entry {
        if !self.description.is_empty() {
            entry.description.clone_from(&self.description);
        }
        entry.pr_link = link.unwrap_or(entry.pr_link);
        entry.evals_only = self.evals_only;
        entry.all_evals = self.all_evals;
        entry.no_evals = self.no_evals;
        entry.append_only = self.append_only;
        entry.eval_min_prefill_ep = self.eval_min_prefill_ep;
        entry
    }
}

/// Adds the keys whose own script or recipe changed. A library or launcher is only named: it could run every key.
fn add_files(draft: &mut Draft<'_>, impact: &Impact, files: &dyn Files) {
    let mut shared = BTreeSet::new();
    for affected in &impact.keys {
        let own = || affected.scripts.iter().chain(&affected.recipes).filter_map(|named| named.split(':').next());
        for cause in &affected.because {
            if own().any(|path| path == cause) {
                draft.add_file(&affected.key, &affected.scenarios, cause);
            } else if files.exists(cause) {
                shared.insert(cause);
            }
        }
    }
    for path in shared {
        output::note(format_args!("{path} is shared, so choose its keys yourself: see `infx-check impact {path}`"));
    }
}
