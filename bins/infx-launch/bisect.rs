//! `bisect`: the first bad image between a good and a bad one.

use std::path::PathBuf;

use anyhow::Context;
use infx_config::image::Reference;
use infx_source::suggest::{counted, quoted_list};
use infx_sweep::{Bisection, Candidate, Conclusion};
use infx_tools::tags::TagArgs;
use infx_tools::{Outcome, output};

use crate::fleet_args::FleetArgs;
use crate::judge_args::{JudgeArgs, percent};
use crate::signals::Signals;
use crate::sweep::with_resume_flags;

/// Find the first bad image of a line, by running one point and its gate; started again, it resumes
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  infx-launch bisect --row row.json --good lab/engine:v1.2.0 --bad lab/engine:v1.9.0 --out ../bisect")]
pub(crate) struct Args {
    /// The point to run: a matrix row as JSON, or - for standard input
    #[arg(long, value_name = "FILE")]
    row: PathBuf,
    /// Which row to take, from 0, if the file holds several
    #[arg(long, value_name = "N")]
    index: Option<usize>,
    /// An image with which the point passes
    #[arg(long, value_name = "IMAGE")]
    good: Reference,
    /// A later image of the same line, with which it does not
    #[arg(long, value_name = "IMAGE")]
    bad: Reference,
    /// The folder for the runs
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Repeat a run that is this close to a bound, and take the majority of three
    #[arg(long, value_name = "PERCENT", default_value = "3", value_parser = percent)]
    close: f64,
    /// Count an image whose server or benchmark fails as bad, rather than stepping over it
    #[arg(long)]
    failure_is_bad: bool,
    /// On resuming, try again the images that gave no result
    #[arg(long)]
    retry_failed: bool,
    /// On resuming, repeat the runs from before a change to their settings or scripts, rather than refusing
    #[arg(long)]
    rerun_changed: bool,
    #[command(flatten)]
    tags: TagArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    fleet: FleetArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    let tree = args.fleet.workspace.work_tree()?;
    let rows = vec![crate::job_args::read_row(&args.row, args.index)?];
    let (launcher, placement) = (args.judge.launcher(&tree)?, args.fleet.place(&tree, rows)?);
    let task = placement.tasks().pop().context("the row has no fleet")?;
    let tags = args.tags.open()?.list(&args.bad)?;
    let mut bisection = Bisection::new(&launcher, task, &args.good, &args.bad, &tags)?;
    (bisection.close_percent, bisection.failure_is_bad) = (args.close, args.failure_is_bad);
    (bisection.retry_failed, bisection.rerun_changed) = (args.retry_failed, args.rerun_changed);
    output::note(format_args!("{} between the good and the bad one", counted(bisection.images().len() - 2, "image")));

    let signals = Signals::watch()?;
    let mut show =
        |found: &Candidate| output::status(format_args!("{} is {}: {}", found.image, found.quality, found.evidence()));
    match bisection
        .run(&args.out, &signals.cancel, &mut |note| output::note(note), &mut show)
        .map_err(with_resume_flags)?
    {
        Conclusion::Found { last_good, first_bad, untestable, .. } => {
            output::print_line(format_args!("last good image: {last_good}\nfirst bad image: {first_bad}"))?;
            if !untestable.is_empty() {
                output::print_line(format_args!("not testable, so perhaps bad already: {}", quoted_list(untestable)))?;
            }
            Ok(Outcome::Passed)
        }
        Conclusion::Contradicted(image, quality) => {
            let given = if *image == args.good { "--good" } else { "--bad" };
            output::error(format_args!("{given} {image} is {quality}, so there is no first bad image to name"));
            Ok(Outcome::Failed)
        }
        _ => {
            output::note("to resume, repeat the command");
            Ok(Outcome::Code(signals.exit_code()))
        }
    }
}
