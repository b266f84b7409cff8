//! `sweep`: every job of a plan or matrix, then the gates, the comparison and the report.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::ensure;
use infx_results::compare::Comparison;
use infx_sweep::{Order, Standing, Summary, Sweep};
use infx_tools::{Outcome, output};

use crate::fleet_args::FleetArgs;
use crate::judge_args::JudgeArgs;
use crate::signals::Signals;
use crate::sweep_progress::ProgressView;

/// Run every job of a plan or matrix; started again on the same folder, it resumes
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  infx-changelog plan --base-ref main | infx-launch sweep - --out ../new --jobs 4 --baseline ../old
  infx-launch sweep matrix.json --dry-run")]
pub(crate) struct Args {
    /// A plan or a matrix as JSON, or - for standard input
    input: PathBuf,
    /// The folder for runs, results and the report
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// How many jobs run at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Do not wait for the cheapest job to pass before starting the others
    #[arg(long)]
    no_canary: bool,
    /// At the first failure, end the running jobs and start no more
    #[arg(long)]
    fail_fast: bool,
    /// On resuming, run again the jobs that gave no results or failed their gate
    #[arg(long)]
    retry_failed: bool,
    /// Leave out the eval-only jobs
    #[arg(long)]
    no_evals: bool,
    /// The history to append to, for `infx-results triage` [default: history.jsonl in the folder]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Exit 1 if a point falls far below the baseline and a rerun does not clear it, or the baseline has none of the points
    #[arg(long, requires = "baseline")]
    fail_on_regression: bool,
    /// Plan every job and print their order, but run none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    fleet: FleetArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let tree = args.fleet.workspace.work_tree()?;
    let mut rows = crate::job_args::read_rows(&args.input)?;
    rows.retain(|row| !args.no_evals || !row.is_eval_only());
    ensure!(!rows.is_empty(), "there are no jobs in {}", args.input.display());

    let (launcher, placement) = (args.judge.launcher(&tree)?, args.fleet.place(&tree, rows)?);
    let mut order = Order::default();
    (order.at_once, order.canary, order.fail_fast, order.retry_failed) =
        (args.jobs, !args.no_canary, args.fail_fast, args.retry_failed);
    // Only a dry run may lack the folder.
    let out = args.out.unwrap_or_else(|| tree.root().join("sweep"));
    let mut sweep = Sweep::plan(&launcher, placement.tasks(), order, &out)?;
    sweep.history = args.history;
    sweep.warnings().iter().for_each(output::warning);
    if args.dry_run {
        return print_order(&sweep);
    }

    let (signals, view) = (Signals::watch()?, ProgressView::new());
    let summary = sweep.run(&signals.cancel, &mut |event| view.show(event));
    drop(view);
    let summary = summary?;
    let comparison =
        launcher.baseline.as_ref().map(|baseline| Comparison::new(baseline, &summary.results, launcher.noise));
    comparison.iter().filter(|_| !summary.results.is_empty()).try_for_each(output::print)?;
    print_summary(&summary)?;
    let is_low = summary.jobs.iter().any(|job| matches!(job.standing(), Standing::Regressed | Standing::Unconfirmed));
    let has_regression = is_low || comparison.is_some_and(|comparison| comparison.is_empty());
    Ok(match signals.cancel.is_cancelled() {
        true => Outcome::Code(signals.exit_code()),
        false => Outcome::failed_if(!summary.passed() || (has_regression && args.fail_on_regression)),
    })
}

fn print_order(sweep: &Sweep<'_>) -> anyhow::Result<Outcome> {
    let mut table = output::table(["JOB", "FLEET", "DEPLOYMENT", "PRIORITY"]);
    for (name, task) in sweep.in_order() {
        let priority = task.row.priority.map(|score| score.to_string()).unwrap_or_default();
        table.add_row([name, task.profile.name().to_owned(), task.row.deployment.nodes.to_string(), priority]);
    }
    output::print_line(table.trim_fmt())?;
    Ok(Outcome::Passed)
}

fn print_summary(summary: &Summary) -> anyhow::Result<()> {
    for job in summary.jobs.iter().filter(|job| !matches!(job.standing(), Standing::Passed | Standing::NotRun)) {
        output::print_line(format_args!("{} {}: {}", job.name, job.standing(), job.evidence()))?;
    }
    let counts = summary.counts();
    let in_words: Vec<_> = counts.iter().map(|(standing, count)| format!("{count} {standing}")).collect();
    output::print_line(format_args!("jobs: {}", in_words.join(", ")))?;
    if counts.contains_key(&Standing::Failed) || counts.contains_key(&Standing::FailedGate) {
        output::note("to run the failed jobs again, repeat the command with --retry-failed");
    } else if counts.contains_key(&Standing::NotRun) {
        output::note("to resume, repeat the command");
    }
    summary.report.iter().try_for_each(|report| output::print_line(format_args!("report: {}", report.display())))
}
