//! `run`: one job, from its plan to its verdict.

use std::path::{Path, PathBuf};

use infx_launch::{Event, Record, RecordError, Stream, Verdict};
use infx_source::Findings;
use infx_tools::{Outcome, findings, output};

use crate::fleet_args::host;
use crate::plan::LaunchArgs;
use crate::signals::Signals;

const CONFIG_FAILED: u8 = 2;
const INFRASTRUCTURE_FAILED: u8 = 3;
const GATE_FAILED: u8 = 4;

/// Run one job, and leave its results and its record in the workspace
///
/// With no arguments it takes the job from the environment, as InferenceX's runners/launch_*.sh do.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Exit codes:
  0        passed
  1        the benchmark failed
  2        the config is wrong
  3        the infrastructure failed
  4        a gate failed
  128 + N  stopped by signal N

Examples:
  infx-launch run
  infx-launch run --row row.json --runner-name x900-heron_03")]
pub(crate) struct Args {
    /// Keep the run's record in this file [default: infx-run.json beside the results]
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    launch: LaunchArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let (tree, host) = (args.launch.fleet.workspace.work_tree()?, host());
    let beside_results = args.launch.results_folder(&tree)?.join(Record::FILE_NAME);
    Record::rename_if_finished(args.record.as_ref().unwrap_or(&beside_results));
    let plan = args.launch.plan(&tree, &host).map_err(as_config_failure)?;
    let signals = Signals::watch()?;
    let (record, path) = match args.record {
        Some(path) => (plan.run(&host, &path, &signals.cancel, &mut show)?, path),
        None => plan.run_in_workspace(&host, &signals.cancel, &mut show).map_err(|error| match error {
            RecordError::NoStateFolder => anyhow::anyhow!("{error}: pass --record FILE"),
            error => error.into(),
        })?,
    };
    report(&record, &path);
    Ok(match record.verdict {
        Some(Verdict::Passed) => Outcome::Passed,
        Some(Verdict::Config) => Outcome::Code(CONFIG_FAILED),
        Some(Verdict::Infrastructure) => Outcome::Code(INFRASTRUCTURE_FAILED),
        Some(Verdict::Gate) => Outcome::Code(GATE_FAILED),
        Some(Verdict::Cancelled) => Outcome::Code(signals.exit_code()),
        _ => Outcome::Failed,
    })
}

/// Findings usually exit 1, which here would blame the benchmark.
fn as_config_failure(error: anyhow::Error) -> anyhow::Error {
    match error.chain().find_map(|cause| cause.downcast_ref::<Findings>()) {
        Some(found) => {
            findings::show(found);
            anyhow::anyhow!("{}: {}", Verdict::Config, found.summary())
        }
        None => error.context(Verdict::Config),
    }
}

/// Shows an event. A job must not fail because nobody reads its output.
pub(crate) fn show(event: Event<'_>) {
    match event {
        Event::Output(Stream::Stdout, line) => drop(output::print_line(line)),
        Event::Output(Stream::Stderr, line) => output::status(line),
        Event::Warning(message) => output::warning(message),
        Event::Progress(message) => output::note(message),
        _ => {}
    }
}

fn report(record: &Record, path: &Path) {
    if !record.is_settled() {
        output::warning("the run still holds something: run `infx-launch cleanup` later");
    }
    output::note(format_args!("the run's record is {}", path.display()));
    match (record.verdict, &record.message) {
        (Some(verdict), Some(message)) => output::error(format_args!("{verdict}: {message}")),
        _ => output::status(format_args!(
            "passed in {:.1} s: {}",
            record.seconds.unwrap_or(0.0),
            record.results.join(", ")
        )),
    }
}
