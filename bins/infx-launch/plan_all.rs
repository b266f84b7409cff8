//! `plan-all`: every row on every fleet that could take it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::ensure;
use infx_config::{LoadOptions, Repository, Runners};
use infx_launch::job::{Dispatch, Job, fleet_of};
use infx_launch::{Host, Plan, PlanError, Profile, Request};
use infx_matrix::{Row, Selection, expand};
use infx_source::WorkTree;
use infx_source::suggest::counted;
use infx_tools::{Outcome, output};
use serde::Serialize;

use crate::fleet_args::{FolderArgs, WorkspaceArgs, host};
use crate::job_args::read_rows;

/// Plan every row of the sweep on every fleet that serves its label, and list those that are refused
///
/// Nothing is started or queued. It exits 1 if any is refused.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  infx-launch plan-all
  infx-launch plan-all --rows plan.json --format jsonl > plans.jsonl")]
pub(crate) struct Args {
    /// A matrix or a sweep's plan as JSON, or - for standard input [default: the full sweep]
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
    /// What to print on stdout
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    workspace: WorkspaceArgs,
    #[command(flatten)]
    folder: FolderArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The refusals, grouped by fleet and cause
    Human,
    /// A line for each row and fleet, with its `plan` or its `refusal`
    Jsonl,
}

#[derive(Serialize)]
struct Attempt<'a> {
    row: usize,
    key: Option<&'a str>,
    runner_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<&'a Plan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<&'a String>,
}

/// The rows that one fleet refuses for one cause.
#[derive(Default)]
struct Refused<'a> {
    rows: usize,
    keys: BTreeSet<&'a str>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let (tree, host) = (args.workspace.work_tree()?, host());
    let folder = args.folder.path(&tree)?;
    let profiles = Profile::load_all(&tree, &folder)?;
    ensure!(!profiles.is_empty(), "{folder} has no fleet profile; write one there, or pass --fleets DIR");
    let repository = Repository::load(&tree, &LoadOptions::default())?;
    let rows = match &args.rows {
        Some(file) => read_rows(file)?,
        None => expand(&repository, &tree, &Selection::default())?.rows,
    };

    let mut runners_by_label = HashMap::new();
    let (mut planned, mut refusals) = (0, BTreeMap::<(&str, String), Refused<'_>>::new());
    for (index, row) in rows.iter().enumerate() {
        let label = row.deployment.runner.as_str();
        for &runner_name in
            &*runners_by_label.entry(label).or_insert_with(|| one_runner_a_fleet(repository.runners(), label))
        {
            let plan = plan(row, runner_name, &profiles, &tree, &host);
            if args.format == Format::Jsonl {
                let (plan, refusal) = (plan.as_ref().ok(), plan.as_ref().err());
                output::print_json(&Attempt { row: index, key: row.key(), runner_name, plan, refusal })?;
            }
            match plan {
                Ok(_) => planned += 1,
                Err(cause) => {
                    let refused = refusals.entry((fleet_of(runner_name), cause)).or_default();
                    refused.rows += 1;
                    refused.keys.insert(row.key().unwrap_or(&row.exp_name));
                }
            }
        }
    }
    for ((fleet, cause), Refused { rows, keys }) in refusals.iter().filter(|_| args.format == Format::Human) {
        let keys = Vec::from_iter(keys.iter().copied()).join(", ");
        output::print_line(format_args!("{fleet} refuses {} of {keys}: {cause}", counted(*rows, "row")))?;
    }
    let refused: usize = refusals.values().map(|refused| refused.rows).sum();
    output::status(format_args!(
        "{}: {} made, {refused} refused",
        counted(rows.len(), "row"),
        counted(planned, "plan")
    ));
    Ok(Outcome::failed_if(refused > 0))
}

/// The longest name stands for its fleet, since it makes the longest file names.
///
/// A label that the runners file lacks may exist on the CI server alone, and is taken for a fleet's name.
fn one_runner_a_fleet<'a>(runners: &'a Runners, label: &'a str) -> Vec<&'a str> {
    let mut longest = BTreeMap::<&str, &str>::new();
    for name in runners.names(label) {
        let kept = longest.entry(fleet_of(name)).or_default();
        *kept = if name.len() > kept.len() { name } else { kept };
    }
    if longest.is_empty() {
        vec![label.strip_prefix("cluster:").unwrap_or(label)]
    } else {
        longest.into_values().collect()
    }
}

fn plan(row: &Row, runner_name: &str, profiles: &[Profile], tree: &WorkTree, host: &Host) -> Result<Plan, String> {
    let profile = profiles.iter().find(|profile| profile.serves(fleet_of(runner_name))).ok_or("it has no profile")?;
    let job = Job::from_row(row, runner_name, &Dispatch::default()).map_err(|error| error.to_string())?;
    Request::new(&job, profile, host, tree.root()).plan().map_err(|error| match error {
        PlanError::Invalid(findings) => {
            let causes = findings.iter().map(|finding| format!("{} ({})", finding.message, finding.location));
            causes.collect::<Vec<_>>().join("; ")
        }
        error => error.to_string(),
    })
}
