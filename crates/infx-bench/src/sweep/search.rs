//! Which concurrency to measure next, as a pure function of the runs so far.

use std::collections::BTreeSet;

use serde::Serialize;

use super::point::worst_share;
use super::{Point, Target, Trial};

/// Throughput still grows if doubling the concurrency adds this share to it.
const GROWTH: f64 = 0.05;
/// A latency within this share of its limit is too close to call from one run.
const CLOSE: f64 = 0.05;
/// Below this concurrency, overshooting a target costs less than one more point would.
const QUADRUPLE_BELOW: u32 = 16;
const USUAL_PERCENTILES: [f64; 4] = [90.0, 95.0, 99.0, 99.9];

/// What to look for. By default, the concurrency doubles until output throughput stops growing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Search {
    /// Measure these concurrencies, and no others.
    pub concs: Vec<u32>,
    /// Find the highest concurrency that meets all of these. Latency is taken to rise with the load.
    pub targets: Vec<Target>,
    /// The highest concurrency to try, unless [`concs`](Self::concs) names one above it.
    pub ceiling: u32,
}

/// Why a search went no higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// It has more to measure.
    Unfinished,
    /// It measured the concurrencies that it was given.
    Listed,
    /// Throughput stopped growing.
    Throughput,
    /// The next concurrency misses a target.
    Target,
    /// The next point failed.
    Failure,
    /// The client could not keep up at the point that ended it, so the server may take more.
    Client,
    /// It reached its ceiling, so the server may take more.
    Ceiling,
}

/// What the runs amount to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conclusion {
    /// In order of concurrency.
    pub points: Vec<Point>,
    /// The highest concurrency that meets the targets or, with none, the most output. Never a point that failed.
    pub best: Option<Point>,
    /// Why the search went no higher.
    pub limit: Limit,
}

impl Conclusion {
    /// Whether the search is over, and has a best point. A point that fails may end a search, but every
    /// concurrency that was [listed](Search::concs) must have run without failing.
    pub fn passed(&self) -> bool {
        let is_short = self.limit == Limit::Listed && self.points.iter().any(|point| point.failure.is_some());
        self.limit != Limit::Unfinished && self.best.is_some() && !is_short
    }
}

/// The concurrency at which a search needs a run before it can go on.
struct Needs(u32);

impl Default for Search {
    fn default() -> Self {
        Self { concs: Vec::new(), targets: Vec::new(), ceiling: 1024 }
    }
}

impl Search {
    /// Adds to `trials` until the search is over, or `measure` fails. That is given the concurrency to run at,
    /// and the trials so far.
    pub fn run<E>(
        &self,
        trials: &mut Vec<Trial>,
        mut measure: impl FnMut(u32, &[Trial]) -> Result<Trial, E>,
    ) -> Result<Conclusion, E> {
        while let Err(Needs(conc)) = self.walk(trials) {
            let trial = measure(conc, trials)?;
            trials.push(Trial { conc, ..trial });
        }
        Ok(self.conclude(trials))
    }

    /// What `trials` amount to, whether or not the search is over.
    pub fn conclude(&self, trials: &[Trial]) -> Conclusion {
        let concs: BTreeSet<u32> = trials.iter().map(|trial| trial.conc).collect();
        let point = |conc| Point::of(&runs_at(conc, trials), &self.targets);
        let points: Vec<Point> = concs.into_iter().filter_map(point).collect();
        let mut candidates = points.iter().rev().filter(|point| point.meets_targets);
        let best = match self.targets.is_empty() {
            true => candidates.max_by(|a, b| a.output_throughput.total_cmp(&b.output_throughput)),
            false => candidates.next(),
        };
        Conclusion { best: best.cloned(), limit: self.walk(trials).unwrap_or(Limit::Unfinished), points }
    }

    /// The percentiles that each run must report: those of the targets, and the usual ones.
    pub fn percentiles(&self) -> Vec<f64> {
        let mut all: Vec<f64> = self.targets.iter().filter_map(Target::percentile).chain(USUAL_PERCENTILES).collect();
        all.sort_by(f64::total_cmp);
        all.dedup();
        all
    }

    /// Retraces the search from its start, as far as `trials` lead.
    fn walk(&self, trials: &[Trial]) -> Result<Limit, Needs> {
        if !self.concs.is_empty() {
            self.concs.iter().try_for_each(|&conc| self.settled(conc, trials).map(drop))?;
            Ok(Limit::Listed)
        } else if self.targets.is_empty() {
            self.climb(trials)
        } else {
            self.bisect(trials)
        }
    }

    fn climb(&self, trials: &[Trial]) -> Result<Limit, Needs> {
        let (mut conc, mut needed) = (1, 0.0);
        loop {
            let point = self.settled(conc, trials)?;
            if point.failure.is_some() || point.output_throughput <= needed {
                return Ok(blame(&point, Limit::Throughput));
            }
            let Some(next) = self.above(conc, 2) else { return Ok(Limit::Ceiling) };
            needed = point.output_throughput * (1.0 + GROWTH * f64::from(next - conc) / f64::from(conc));
            conc = next;
        }
    }

    fn bisect(&self, trials: &[Trial]) -> Result<Limit, Needs> {
        let (mut met, mut point) = (0, self.settled(1, trials)?);
        while point.meets_targets {
            met = point.conc;
            let factor = if met < QUADRUPLE_BELOW { 4 } else { 2 };
            let Some(next) = self.above(met, factor) else { return Ok(Limit::Ceiling) };
            point = self.settled(next, trials)?;
        }
        let mut missed = point;
        while missed.conc - met > 1 {
            match self.settled(met.midpoint(missed.conc), trials)? {
                middle if middle.meets_targets => met = middle.conc,
                middle => missed = middle,
            }
        }
        Ok(blame(&missed, Limit::Target))
    }

    fn above(&self, conc: u32, factor: u32) -> Option<u32> {
        (conc < self.ceiling).then(|| conc.saturating_mul(factor).min(self.ceiling))
    }

    /// The point at `conc`, once it can be called. A doubtful one gets a second run, and a third if those disagree.
    fn settled(&self, conc: u32, trials: &[Trial]) -> Result<Point, Needs> {
        let runs = runs_at(conc, trials);
        let point = Point::of(&runs, &self.targets).ok_or(Needs(conc))?;
        let share = |run: &Trial| worst_share(&run.latencies, &self.targets);
        let is_doubtful = match runs[..] {
            _ if point.failure.is_some() => false,
            [only] => {
                // The very first run may have met a cold server, and a miss there would end the search.
                let has_excuse = only.client_bound || std::ptr::eq(only, &trials[0]);
                (share(only) - 1.0).abs() <= CLOSE || (!point.meets_targets && has_excuse)
            }
            [first, second] => [first, second].into_iter().any(|run| (share(run) <= 1.0) != point.meets_targets),
            _ => false,
        };
        if is_doubtful { Err(Needs(conc)) } else { Ok(point) }
    }
}

fn runs_at(conc: u32, trials: &[Trial]) -> Vec<&Trial> {
    trials.iter().filter(|trial| trial.conc == conc).collect()
}

/// Why `point` ended a search.
fn blame(point: &Point, otherwise: Limit) -> Limit {
    match point {
        Point { failure: Some(_), .. } => Limit::Failure,
        Point { client_bound: true, .. } => Limit::Client,
        _ => otherwise,
    }
}
