//! `bisect`: the first bad image or commit between a good and a bad one.

use std::path::PathBuf;

use anyhow::{Context, bail};
use infx_config::image::Reference;
use infx_launch::Host;
use infx_source::suggest::counted;
use infx_sweep::{Bisection, Candidate, Conclusion, Launcher, Task};
use infx_tools::tags::TagArgs;
use infx_tools::{Outcome, output};

use crate::fleet_args::FleetArgs;
use crate::judge_args::{JudgeArgs, percent};
use crate::signals::Signals;
use crate::sweep::with_resume_flags;

/// Find the first bad image or commit, by running one point and its gate; started again, it resumes
///
/// Given both images and commits, it first crosses them to say which of the two is to blame.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  infx-launch bisect --row row.json --good lab/engine:v1.2.0 --bad lab/engine:v1.9.0 --out ../bisect
  infx-launch bisect --row legs.json --index 3 --good-commit 1a2b3c4 --bad-commit main --out ../bisect")]
pub(crate) struct Args {
    /// The point to run: a matrix row or a leg as JSON, or - for standard input
    #[arg(long, value_name = "FILE")]
    row: PathBuf,
    /// Which row to take, from 0, if the file holds several
    #[arg(long, value_name = "N")]
    index: Option<usize>,
    /// An image with which the point passes
    #[arg(long, value_name = "IMAGE", requires = "bad", required_unless_present = "good_commit")]
    good: Option<Reference>,
    /// A later image of the same line, with which it does not
    #[arg(long, value_name = "IMAGE", requires = "good")]
    bad: Option<Reference>,
    /// A commit of the repository with which the point passes
    #[arg(long, value_name = "REF", requires = "bad_commit")]
    good_commit: Option<String>,
    /// A later commit, with which it does not
    #[arg(long, value_name = "REF", requires = "good_commit")]
    bad_commit: Option<String>,
    /// The one image to search the commits on [default: the row's]
    #[arg(long, value_name = "IMAGE", conflicts_with_all = ["good", "bad"])]
    image: Option<Reference>,
    /// The history to append to, for `infx-results triage` [default: history.jsonl in the folder]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// The folder for the runs
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Repeat a run that is this close to a bound, and take the majority of three
    #[arg(long, value_name = "PERCENT", default_value = "3", value_parser = percent)]
    close: f64,
    /// Count a candidate whose server or benchmark fails as bad, rather than stepping over it
    #[arg(long)]
    failure_is_bad: bool,
    /// On resuming, try again the candidates that gave no result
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
    // A leg's recipe may leave its image to the workflow.
    let image = args.image.iter().chain(&args.good).map(|image| ("IMAGE".into(), image.to_string().into()));
    let host = Host::new(image.chain(std::env::vars_os()));
    let rows = vec![crate::job_args::read_row(&args.row, args.index, &tree, &host)?];
    let (launcher, placement) = (args.judge.launcher(&tree)?, args.fleet.place(&tree, rows)?);
    let task = placement.tasks().pop().context("the row has no fleet")?;
    let mut bisection = args.bisection(&launcher, task)?;
    (bisection.close_percent, bisection.failure_is_bad) = (args.close, args.failure_is_bad);
    (bisection.retry_failed, bisection.rerun_changed) = (args.retry_failed, args.rerun_changed);
    bisection.history = args.history;
    for (count, noun) in [(bisection.images().len(), "image"), (bisection.commits().len(), "commit")] {
        if let Some(between) = count.checked_sub(2) {
            output::note(format_args!("{} between the good and the bad one", counted(between, noun)));
        }
    }

    let signals = Signals::watch()?;
    let mut show =
        |found: &Candidate| output::status(format_args!("{} is {}: {}", found.pair(), found.quality, found.evidence()));
    let conclusion = bisection.run(&args.out, &signals.cancel, &mut |note| output::note(note), &mut show);
    match conclusion.map_err(with_resume_flags)? {
        Conclusion::Interrupted => {
            output::note("to resume, repeat the command");
            Ok(Outcome::Code(signals.exit_code()))
        }
        Conclusion::Contradicted(image, quality) => {
            let given = if args.good.as_ref() == Some(&image) { "--good" } else { "--bad" };
            output::error(format_args!("{given} {image} is {quality}, so there is no first bad image to name"));
            Ok(Outcome::Failed)
        }
        conclusion => output::print(&conclusion).map(|()| Outcome::failed_if(!conclusion.is_answer())),
    }
}

impl Args {
    fn bisection<'a>(&self, launcher: &'a Launcher, task: Task<'a>) -> anyhow::Result<Bisection<'a>> {
        let commits = self.good_commit.as_deref().zip(self.bad_commit.as_deref());
        match (self.good.as_ref().zip(self.bad.as_ref()), commits) {
            (images, Some((good, bad))) if images.is_none_or(|(good, bad)| good == bad) => {
                Ok(Bisection::of_commits(launcher, task, self.image.as_ref().or(self.good.as_ref()), good, bad)?)
            }
            (Some((good, bad)), commits) if good.tag().is_some() && bad.tag().is_some() => {
                let bisection = Bisection::new(launcher, task, good, bad, &self.tags.open()?.list(bad)?)?;
                Ok(match commits {
                    Some((good, bad)) => bisection.with_commits(good, bad)?,
                    None => bisection,
                })
            }
            _ => bail!("--good and --bad take images with tags; for commits, pass --good-commit and --bad-commit"),
        }
    }
}
