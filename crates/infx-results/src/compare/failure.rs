//! Why new results do not pass against their baseline. This is the one meaning of regression.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::sync::LazyLock;

use infx_matrix::Row;
use infx_source::suggest::counted;
use serde::Serialize;

use super::pairing::Unmatched;
use super::{Comparison, EvalChange, PointComparison, Verdict};
use crate::evidence::Assessment;
use crate::measurement::Measurement;
use crate::point::Point;
use crate::results::Results;

/// One way in which new results fall short, and how often. It displays as a phrase such as `4 points lost`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// What is wrong.
    pub kind: FailureKind,
    /// How many jobs, runs, points, scores or findings it is true of.
    pub count: usize,
}

/// The kinds of [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FailureKind {
    /// A job of the new sweep failed or did not run.
    FailedJob,
    /// A new run or eval failed, or contradicts itself.
    FailedRun,
    /// A curve that both sides have lacks a point of the baseline.
    LostPoint,
    /// A point lacks a metric that the baseline has.
    LostMetric,
    /// A deployment that both sides evaluated lacks a score of the baseline.
    LostEval,
    /// A point or an eval has a doubt that the baseline does not share, and that could hide a regression.
    Doubtful,
    /// A point is worse by more than noise, alone or in a shift that it shares with others.
    Worse,
    /// An eval score is worse by more than noise, or is worse and has no standard error to judge by.
    WorseEval,
    /// A file of either side cannot be read.
    Damaged,
    /// No point and no eval is usable on both sides.
    NothingCompared,
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, predicate) = match self.kind {
            FailureKind::FailedJob => ("job", "failed"),
            FailureKind::FailedRun => ("run", "failed"),
            FailureKind::LostPoint => ("point", "lost"),
            FailureKind::LostMetric => ("point", "with a metric lost"),
            FailureKind::LostEval => ("eval score", "lost"),
            FailureKind::Doubtful => ("new result", "in doubt"),
            FailureKind::Worse => ("point", "worse by more than noise"),
            FailureKind::WorseEval => ("eval score", "worse"),
            FailureKind::Damaged => ("result", "damaged"),
            FailureKind::NothingCompared => return f.write_str("the two sides have no point in common to judge"),
        };
        write!(f, "{} {predicate}", counted(self.count, noun))
    }
}

/// A run or an eval that failed or contradicts itself.
#[derive(Debug)]
pub(super) struct Unusable<'a> {
    pub point: &'a Point,
    /// `run`, or an eval's task.
    pub what: &'a str,
    pub faults: Assessment,
}

impl<'a> Unusable<'a> {
    pub(super) fn among(results: &'a Results) -> Vec<Self> {
        let runs = results.measurements().iter().map(|run| (&run.point, "run", run.assess()));
        let evals = results.evals().iter().map(|eval| (&eval.point, &*eval.task, eval.assess()));
        let unusable = runs.chain(evals).filter(|(.., assessment)| !assessment.is_usable());
        let all = unusable.map(|(point, what, assessment)| Self { point, what, faults: assessment.faults() });
        let mut seen = HashSet::new();
        all.filter(|run| seen.insert((run.point, run.what, run.faults.to_string()))).collect()
    }
}

/// Which of the baseline's results the new side must have again.
#[derive(Debug, Default)]
pub(super) enum Owed {
    /// Those of each curve that was run again.
    #[default]
    WholeCurves,
    /// These benchmarks and these evals.
    Planned(HashSet<Point>, HashSet<Point>),
    Nothing,
}

impl<'a> Comparison<'a> {
    /// Lets the new results lack points, metrics and eval scores that the baseline has.
    #[must_use]
    pub fn allowing_missing(self) -> Self {
        Self { owed: Owed::Nothing, ..self }
    }

    /// Counts a point or an eval as lost if, and only if, one of `rows` asked for it.
    #[must_use]
    pub fn only_planned<'r>(self, rows: impl IntoIterator<Item = &'r Row>) -> Self {
        let (mut points, mut evals) = (HashSet::new(), HashSet::new());
        for row in rows {
            points.extend(Point::benchmarked_by(row));
            evals.extend(Point::evaluated_by(row));
        }
        if matches!(self.owed, Owed::Nothing) { self } else { Self { owed: Owed::Planned(points, evals), ..self } }
    }

    /// Whether something was compared, the evidence is whole, and nothing is worse by more than noise.
    pub fn passed(&self) -> bool {
        self.failures().is_empty()
    }

    /// Whether the new results are at fault: worse, failed, in doubt, or short of what the baseline has.
    ///
    /// Unlike [`passed`](Self::passed), this takes no notice of damaged files, nor of there being nothing to compare.
    pub fn has_regression(&self) -> bool {
        self.failures()
            .iter()
            .any(|failure| !matches!(failure.kind, FailureKind::Damaged | FailureKind::NothingCompared))
    }

    /// Each way in which the new results do not pass, the gravest first.
    pub fn failures(&self) -> Vec<Failure> {
        let points = |is: fn(&PointComparison<'a>) -> bool| self.points.iter().filter(|point| is(point)).count();
        let evals = |is: fn(&EvalChange<'a>) -> bool| self.evals.iter().filter(|eval| is(eval)).count();
        let counts = [
            (FailureKind::FailedJob, self.failed_jobs.iter().filter(|job| !job.is_known_failing).count()),
            (FailureKind::FailedRun, self.unusable_new.len()),
            (FailureKind::LostPoint, self.lost_points().count()),
            (FailureKind::LostMetric, self.points_with_lost_metrics().count()),
            (FailureKind::LostEval, self.lost_evals().len()),
            (FailureKind::Doubtful, points(PointComparison::has_new_doubt) + evals(|eval| eval.has_shrunk)),
            (FailureKind::Worse, points(PointComparison::is_worse)),
            (FailureKind::WorseEval, evals(EvalChange::is_worse)),
            (FailureKind::Damaged, self.damaged),
            (FailureKind::NothingCompared, usize::from(self.is_empty())),
        ];
        counts.into_iter().filter(|(_, count)| *count > 0).map(|(kind, count)| Failure { kind, count }).collect()
    }

    /// The baseline's runs of the points that the new results should have, and lack.
    pub fn lost_points(&self) -> impl Iterator<Item = &'a Measurement> {
        // A published curve of which nothing was run again still has the dashboard's labels.
        let published = LazyLock::new(|| match &self.owed {
            Owed::Planned(points, _) => points.iter().map(|it| it.curve.as_published().at(it.conc)).collect(),
            _ => HashSet::new(),
        });
        let is_lost = move |&&Unmatched { run, curve, was_run_again }: &&Unmatched<'_>| match &self.owed {
            Owed::WholeCurves => was_run_again,
            Owed::Planned(..) if run.published.is_some() && !was_run_again => published.contains(&run.point),
            Owed::Planned(points, _) => points.contains(&curve.at(run.point.conc)),
            Owed::Nothing => false,
        };
        self.unmatched.iter().filter(is_lost).map(|unmatched| unmatched.run)
    }

    pub(super) fn points_with_lost_metrics(&self) -> impl Iterator<Item = &PointComparison<'a>> {
        self.points.iter().filter(|point| !point.lost_metrics.is_empty() && !matches!(self.owed, Owed::Nothing))
    }

    pub(super) fn lost_evals(&self) -> Vec<&EvalChange<'a>> {
        let scored = self.evals.iter().filter(|eval| eval.new.is_some());
        let evaluated_again: HashSet<_> = scored.map(|eval| eval.curve).collect();
        let is_lost = |eval: &&EvalChange<'a>| match &self.owed {
            Owed::WholeCurves => evaluated_again.contains(eval.curve),
            Owed::Planned(_, evals) => evals.contains(&eval.curve.at(eval.point.conc).into_eval_key()),
            Owed::Nothing => false,
        };
        // The flexible score is a second reading of the answers that the strict one has judged.
        let strict = self.evals.iter().filter(|eval| eval.metric == "strict" && eval.new.is_some());
        let strict: HashSet<_> = strict.map(|eval| (eval.curve, eval.point.conc, eval.task)).collect();
        let is_covered = |eval: &EvalChange<'a>| {
            eval.metric == "flexible" && strict.contains(&(eval.curve, eval.point.conc, eval.task))
        };
        self.evals.iter().filter(|eval| eval.new.is_none() && !is_covered(eval)).filter(is_lost).collect()
    }
}

impl EvalChange<'_> {
    pub(super) fn is_worse(&self) -> bool {
        self.verdict.map_or(self.is_lower, |verdict| verdict == Verdict::Regressed)
    }
}
