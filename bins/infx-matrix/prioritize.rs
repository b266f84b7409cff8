//! `prioritize`: a matrix or plan in, and the same with priorities out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Context as _;
use infx_config::Settings;
use infx_matrix::priority::{Context, Policy, Prioritizer};
use infx_source::{Files, WorkTree, json};
use infx_tools::root::path_in;
use infx_tools::{Outcome, output};

/// Add a priority and a queue token to every job in a matrix or plan
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-matrix full-sweep | infx-matrix prioritize --event-name push")]
pub(crate) struct Prioritize {
    /// The priority policy [default: configs/ci-priority.yaml]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The GitHub event, such as push
    #[arg(long, value_name = "NAME")]
    event_name: Option<String>,
    /// The pull request's labels, as a JSON array
    #[arg(long, value_name = "JSON")]
    labels_json: Option<String>,
    /// The only facts that count, as a JSON array
    #[arg(long, value_name = "JSON")]
    criteria_json: Option<String>,
    /// What makes queue tokens differ between runs
    #[arg(long, value_name = "TEXT", default_value = "local")]
    queue_namespace: String,
    /// The pull request, for the label that skips the queue
    #[arg(long, value_name = "N")]
    pr_number: Option<u64>,
    /// The JSON to read
    #[arg(long, value_name = "FILE", default_value = "-")]
    input: PathBuf,
}

impl Prioritize {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let policy_file = match &self.policy {
            Some(path) => path_in(tree, path),
            None => Settings::load(tree)?.paths.priority,
        };
        let policy = Policy::parse(tree.source(&policy_file)?)?;
        let mut context = Context::default();
        context.event_name = self.event_name.unwrap_or_default();
        context.labels = names(self.labels_json.as_deref(), "--labels-json")?.unwrap_or_default();
        context.criteria = names(self.criteria_json.as_deref(), "--criteria-json")?;
        context.queue_namespace = self.queue_namespace;
        context.pr_number = self.pr_number;
        let prioritizer = Prioritizer::new(&policy, &context)?;

        let mut jobs = json::read(&infx_tools::input::source(&self.input)?)?;
        prioritizer.annotate(&mut jobs)?;
        output::print_json(&jobs)?;
        Ok(Outcome::Passed)
    }
}

/// Workflows pass an empty value or `null` for none.
fn names(json: Option<&str>, flag: &str) -> anyhow::Result<Option<BTreeSet<String>>> {
    let json = json.filter(|json| !json.trim().is_empty()).unwrap_or("null");
    serde_json::from_str(json).with_context(|| format!("{flag} must be a JSON array of strings"))
}
