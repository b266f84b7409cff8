//! `run`: one job, from its plan to its verdict.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use infx_launch::{Event, Record, Stream, Verdict};
use infx_source::{Findings, WorkTree};
use infx_tools::{Outcome, findings, output};
use rustix::fs::{Access, access};

use crate::cleanup::live_records;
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
    set_earlier_record_aside(args.record.as_ref().unwrap_or(&beside_results));
    let plan = args.launch.plan(&tree, &host).map_err(as_config_failure)?;
    let signals = Signals::watch()?;
    let live = args.record.clone().map_or_else(|| new_live_record(&tree), Ok)?;
    let record = plan.run(&host, &live, &signals.cancel, &mut show)?;
    let path = if args.record.is_some() { &live } else { move_record(&record, &live, &beside_results) };
    report(&record, path);
    Ok(match record.verdict {
        Some(Verdict::Passed) => Outcome::Passed,
        Some(Verdict::Config) => Outcome::Code(CONFIG_FAILED),
        Some(Verdict::Infrastructure) => Outcome::Code(INFRASTRUCTURE_FAILED),
        Some(Verdict::Gate) => Outcome::Code(GATE_FAILED),
        Some(Verdict::Cancelled) => Outcome::Code(signals.exit_code()),
        _ => Outcome::Failed,
    })
}

/// An earlier run's verdict must not be taken for that of a run that is refused or killed.
fn set_earlier_record_aside(path: &Path) {
    if Record::read(path).is_ok_and(|earlier| earlier.is_settled()) {
        let _ = fs::rename(path, path.with_extension("old"));
    }
}

/// Outside the workspace if possible: the next checkout wipes that, and `cleanup` may come after it.
fn new_live_record(tree: &WorkTree) -> anyhow::Result<PathBuf> {
    let is_writable = |folder: &PathBuf| fs::create_dir_all(folder).is_ok() && access(folder, Access::WRITE_OK).is_ok();
    let folder = live_records(tree).into_iter().find(is_writable);
    let folder =
        folder.context("neither the home folder nor the workspace can hold the run's record: pass --record FILE")?;
    let started = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    Ok(folder.join(format!("{started}-{}.json", std::process::id())))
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

/// Returns where the record now is. One that still holds something also stays where `cleanup` looks.
fn move_record<'a>(record: &Record, live: &'a Path, target: &'a Path) -> &'a Path {
    if let Err(error) = record.write(target) {
        output::warning(format_args!("{:#}", anyhow::Error::from(error)));
        return live;
    }
    if record.is_settled() {
        let _ = fs::remove_file(live);
    }
    target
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
