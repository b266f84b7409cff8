//! `infx-changelog trigger`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use infx_changelog::Workspace;
use infx_changelog::trigger::{Event, Facts, Reason, Sweep, decide};
use infx_matrix::priority::Policy;
use infx_tools::{Outcome, input, output};
use serde::Serialize;

/// Say whether a GitHub event starts a sweep, with which flags, and if not, why.
///
/// A skipped sweep exits 0. Conflicting sweep labels exit 1.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  infx-changelog trigger --event \"$GITHUB_EVENT_PATH\" --github-output")]
pub(crate) struct Args {
    /// The event's JSON payload
    #[arg(long, value_name = "FILE", env = "GITHUB_EVENT_PATH")]
    event: PathBuf,
    /// How to print the decision
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Also append the decision to a step's outputs [default: the file at $GITHUB_OUTPUT]
    #[arg(long, value_name = "FILE")]
    github_output: Option<Option<PathBuf>>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

/// The decision, under the names of the JSON fields and of the step's outputs.
#[derive(Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
struct Report {
    run: bool,
    reason: String,
    plan_flags: String,
    trim_conc: bool,
    canary: bool,
    fail_fast: bool,
    all_evals: bool,
    evals_only: bool,
    base_ref: Option<String>,
    head_ref: Option<String>,
    pr_number: Option<u64>,
}

impl Args {
    pub(crate) fn run(self, workspace: &Workspace) -> anyhow::Result<Outcome> {
        let event = Event::parse(&input::source(&self.event)?)?;
        let facts = Facts::gather(workspace.git(), &event, workspace.path());
        let policy =
            workspace.files().optional_source(&workspace.settings().paths.priority)?.map(Policy::parse).transpose()?;
        let decision = decide(&event, &facts, &Vec::from_iter(policy.iter().flat_map(Policy::labels)));
        if decision.is_ok() {
            warn_of_unknown(&event, &facts);
        }
        let report = Report::new(&event, &decision);
        if let Some(file) = self.github_output {
            let file = file.or_else(|| std::env::var_os("GITHUB_OUTPUT").map(PathBuf::from));
            report.append_to(&file.context("$GITHUB_OUTPUT is not set: give --github-output a file")?)?;
        }
        match self.format {
            Format::Human => output::print_line(report.for_people())?,
            Format::Json => output::print_json(&report)?,
        }
        let conflict = decision.err().into_iter().flatten().find(|reason| matches!(reason, Reason::SeveralLabels(_)));
        conflict.iter().for_each(output::error);
        Ok(Outcome::failed_if(conflict.is_some()))
    }
}

fn warn_of_unknown(event: &Event, facts: &Facts) {
    const REMEDY: &str = "the clone lacks the event's commits; check out with `fetch-depth: 0`";
    if facts.touches_changelog.is_none() {
        output::warning(format_args!("assuming that the changelog changed: {REMEDY}"));
    }
    if facts.head_message.is_none() && event.is_pull_request() {
        output::warning(format_args!("assuming that the head commit has no `[skip-sweep]`: {REMEDY}"));
    }
}

impl Report {
    fn new(event: &Event, decision: &Result<Sweep, Vec<Reason>>) -> Self {
        let sweep = decision.as_ref().copied().unwrap_or_default();
        let reason = match decision {
            Ok(Sweep { label: Some(label), .. }) => format!("the pull request has the label `{label}`"),
            Ok(_) => "a push to the main branch sweeps in full".to_owned(),
            Err(reasons) => reasons.iter().map(Reason::to_string).collect::<Vec<_>>().join("; "),
        };
        Self {
            run: decision.is_ok(),
            reason,
            plan_flags: sweep.plan_flags().join(" "),
            trim_conc: sweep.trim_conc,
            canary: sweep.canary,
            fail_fast: sweep.fail_fast,
            all_evals: sweep.all_evals,
            evals_only: sweep.evals_only,
            base_ref: event.base_ref(),
            head_ref: event.head_ref().map(str::to_owned),
            pr_number: event.pr_number(),
        }
    }

    fn for_people(&self) -> String {
        if !self.run {
            return format!("no sweep: {}", self.reason);
        }
        let flags = if self.plan_flags.is_empty() { "none" } else { &self.plan_flags };
        let [canary, fail_fast] = [self.canary, self.fail_fast].map(|is_on| if is_on { "yes" } else { "no" });
        format!("a sweep runs: {}\nplan flags: {flags}\ncanary: {canary}\nfail fast: {fail_fast}", self.reason)
    }

    fn append_to(&self, file: &Path) -> anyhow::Result<()> {
        let mut lines = String::new();
        for (name, value) in serde_json::to_value(self)?.as_object().into_iter().flatten() {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            // A line break in a payload's text would begin an output of its own.
            lines +=
                &format!("{name}={}\n", if value.is_null() { String::new() } else { text.replace(['\r', '\n'], " ") });
        }
        let outputs = OpenOptions::new().append(true).create(true).open(file);
        let written = outputs.and_then(|mut outputs| outputs.write_all(lines.as_bytes()));
        written.with_context(|| format!("cannot write {}", file.display()))
    }
}
