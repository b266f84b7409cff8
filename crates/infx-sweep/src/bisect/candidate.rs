//! Judging one candidate, by more than one run if the first is close.

use infx_config::image::Reference;
use infx_launch::Verdict;
use infx_results::Metric;

use super::{Bisection, Pair, Quality};
use crate::{Error, Run};

/// A close call is settled by the majority of this many runs.
const MOST_RUNS: usize = 3;

/// One image, or one pair of commit and image, that was tried.
#[derive(Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The image.
    pub image: Reference,
    /// What it has shown itself to be.
    pub quality: Quality,
    /// Its runs: one, or up to three if the first was close to a bound or the answer rests on it.
    pub runs: Vec<Run>,
    commit: Option<String>,
    /// Why its job could not be planned.
    refusal: Option<String>,
}

impl Candidate {
    pub(super) fn new(Pair { commit, image }: Pair, quality: Quality, runs: Vec<Run>, refusal: Option<String>) -> Self {
        Self { image, quality, runs, commit, refusal }
    }

    /// Its image, with its commit if commits were given.
    pub fn pair(&self) -> Pair {
        Pair { commit: self.commit.clone(), image: self.image.clone() }
    }

    /// What each run showed, in a line.
    pub fn evidence(&self) -> String {
        let describe = |run: &Run| match &run.failure {
            Some(failure) => format!("{failure} (log: {})", run.log().display()),
            None => {
                let change = run.change_percent.map(|change| format!("throughput {change:+.1}%"));
                let latencies = run.far_worse.iter().filter(|(metric, _)| *metric != Metric::Throughput);
                let changes =
                    change.into_iter().chain(latencies.map(|(metric, by)| format!("{} {by:+.1}%", metric.key())));
                run.judgement
                    .checks
                    .iter()
                    .map(ToString::to_string)
                    .chain(changes)
                    .chain(run.is_in_doubt.then(|| "but it does not compare with the baseline".into()))
                    .chain(run.accuracy().map(|score| format!("accuracy {score}")))
                    .collect::<Vec<_>>()
                    .join(", ")
            }
        };
        let refusal = self.refusal.iter().map(|why| format!("it cannot start: {why}"));
        self.runs.iter().map(describe).chain(refusal).collect::<Vec<_>>().join("; ")
    }
}

impl Bisection<'_> {
    /// What these runs of one candidate show, or `None` if it takes another.
    pub(super) fn judge(&self, runs: &[Run], must_confirm: bool) -> Result<Option<Quality>, Error> {
        let qualities = runs.iter().map(|run| self.quality(run)).collect::<Result<Vec<_>, _>>()?;
        let count = |wanted| qualities.iter().filter(|quality| **quality == wanted).count();
        let (good, bad) = (count(Quality::Good), count(Quality::Bad));
        Ok(match runs {
            [] => None,
            [only] => (!must_confirm && !self.is_close(only)).then_some(qualities[0]),
            _ if good.max(bad) <= MOST_RUNS / 2 && runs.len() < MOST_RUNS => None,
            _ if good == bad => Some(Quality::Untestable),
            _ => Some(if good > bad { Quality::Good } else { Quality::Bad }),
        })
    }

    pub(super) fn quality(&self, run: &Run) -> Result<Quality, Error> {
        let was_judged = !run.judgement.checks.is_empty() || run.change_percent.is_some() || run.accuracy().is_some();
        Ok(match (&run.failure, run.record.verdict) {
            (Some(_), Some(Verdict::Gate)) => Quality::Bad,
            (Some(_), Some(Verdict::Benchmark | Verdict::Passed)) if self.failure_is_bad => Quality::Bad,
            (Some(_), _) => Quality::Untestable,
            (None, _) if !run.far_worse.is_empty() || run.judgement.has_failures() => Quality::Bad,
            // A failure is marked first, and then searched for.
            (None, _) if run.has_known_failure() => Quality::Bad,
            (None, _) if run.is_in_doubt => Quality::Untestable,
            (None, _) if !was_judged && !self.failure_is_bad => {
                let message = "nothing tells good from bad: no bound applies to this point, and no baseline has it";
                return Err(Error::Refused(message.to_owned()));
            }
            (None, _) => Quality::Good,
        })
    }

    fn is_close(&self, run: &Run) -> bool {
        let to_bounds = run.judgement.checks.iter().filter_map(|check| Some(check.margin()? * 100.0));
        let to_baseline = run.change_percent.map(|change| (change + self.launcher.far_below_percent).abs());
        let beyond = run.far_worse.iter().map(|(_, change)| change.abs() - self.launcher.far_below_percent);
        to_bounds.chain(to_baseline).chain(beyond).any(|percent| percent <= self.close_percent)
    }
}
