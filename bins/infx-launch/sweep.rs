//! `sweep`: every job of a plan or matrix, then the gates, the comparison and the report.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::ensure;
use infx_results::Results;
use infx_results::compare::{Comparison, Noise};
use infx_sweep::{Error, Order, Standing, Summary, Sweep};
use infx_tools::{Outcome, layout, output};

use crate::fleet_args::{FleetArgs, host};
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
    /// A plan, a matrix or the output of `legs` as JSON, or - for standard input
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
    /// On resuming, repeat the runs from before a change to their settings or scripts, rather than refusing
    #[arg(long)]
    rerun_changed: bool,
    /// Leave out the eval-only jobs
    #[arg(long)]
    no_evals: bool,
    /// Run the short form of an agentic benchmark
    #[arg(long)]
    agentx_fast: bool,
    /// The history to append to, for `infx-results triage` [default: history.jsonl in the folder]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Exit 1 if the results do not pass against the baseline, as with `infx-results compare`
    #[arg(long, requires = "baseline")]
    fail_on_regression: bool,
    /// Let the results lack metrics and eval scores that the baseline has
    #[arg(long, requires = "baseline")]
    allow_missing: bool,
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
    let mut rows = crate::job_args::read_rows(&args.input, &tree, &host())?;
    rows.retain(|row| !args.no_evals || !row.is_eval_only());
    ensure!(!rows.is_empty(), "there are no jobs in {}", args.input.display());

    let (mut launcher, placement) = (args.judge.launcher(&tree)?, args.fleet.place(&tree, rows)?);
    launcher.agentx_fast = args.agentx_fast;
    let mut order = Order::default();
    (order.at_once, order.canary, order.fail_fast, order.retry_failed) =
        (args.jobs, !args.no_canary, args.fail_fast, args.retry_failed);
    (order.rerun_changed, order.fail_on_regression, order.allow_missing) =
        (args.rerun_changed, args.fail_on_regression, args.allow_missing);
    // Only a dry run may lack the folder.
    let out = args.out.unwrap_or_else(|| tree.root().join("sweep"));
    let mut sweep = Sweep::plan(&launcher, placement.tasks(), order, &out)?;
    sweep.history = args.history;
    sweep.warnings().iter().for_each(output::warning);
    if args.dry_run {
        return print_order(&sweep);
    }

    let (signals, mut view) = (Signals::watch()?, ProgressView::new());
    let summary = sweep.run(&signals.cancel, &mut |event| view.show(event));
    drop(view);
    let summary = summary.map_err(with_resume_flags)?;
    print_summary(&sweep, &summary)?;
    Ok(match signals.cancel.is_cancelled() {
        true => Outcome::Code(signals.exit_code()),
        false => Outcome::failed_if(!summary.passed()),
    })
}

/// Adds the flags that would help.
pub(crate) fn with_resume_flags(error: Error) -> anyhow::Error {
    match error {
        Error::Changed { .. } => {
            anyhow::anyhow!("{error}: undo the change, pass --rerun-changed, or name a new folder")
        }
        error => error.into(),
    }
}

fn print_order(sweep: &Sweep<'_>) -> anyhow::Result<Outcome> {
    let mut rows = vec![["JOB", "FLEET", "DEPLOYMENT", "PRIORITY"].map(String::from)];
    for (name, task) in sweep.in_order() {
        let priority = task.row.priority.map(|score| score.to_string()).unwrap_or_default();
        rows.push([name, task.profile.name().to_owned(), task.row.deployment.nodes.to_string(), priority]);
    }
    output::print_line(layout::columns(&rows).join("\n"))?;
    Ok(Outcome::Passed)
}

fn print_summary(sweep: &Sweep<'_>, summary: &Summary) -> anyhow::Result<()> {
    let mut notable = Vec::from_iter(
        summary
            .jobs
            .iter()
            .filter(|job| job.standing() != Standing::NotRun)
            .filter(|job| job.standing() != Standing::Passed || job.mark.is_some()),
    );
    notable.sort_by_key(|job| std::cmp::Reverse(job.standing()));
    for job in notable {
        output::print_line(format_args!("{} {}: {}", job.name, job.standing(), job.evidence()))?;
    }
    let no_baseline = Results::default();
    let alone = || Comparison::new(&no_baseline, &summary.results, Noise::default());
    if !summary.results.is_empty() {
        output::print(sweep.compare(&summary.results).unwrap_or_else(alone))?;
    }
    let counts = summary.counts();
    let in_words: Vec<_> = counts.iter().map(|(standing, count)| format!("{count} {standing}")).collect();
    output::print_line(format_args!("\njobs: {}\nverdict: {}", in_words.join(", "), summary.verdict()))?;
    if counts.contains_key(&Standing::Failed) || counts.contains_key(&Standing::FailedGate) {
        output::note("to run the failed jobs again, repeat the command with --retry-failed");
    } else if counts.contains_key(&Standing::NotRun) {
        output::note("to resume, repeat the command");
    }
    match summary.jobs.iter().find(|job| job.lacks_its_eval()).map(|job| job.row.is_eval_only()) {
        Some(true) => output::note("if your scripts run no evals, pass --no-evals"),
        Some(false) => output::note("if your scripts run no evals, make the matrix with --no-evals"),
        None => {}
    }
    summary.report.iter().try_for_each(|report| output::print_line(format_args!("report: {}", report.display())))
}
