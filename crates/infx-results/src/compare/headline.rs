//! A comparison in one sentence.

use infx_source::suggest::counted;

use super::{Comparison, FailureKind, Verdict, are_usable};
use crate::text::list;

impl Comparison<'_> {
    /// What failed or is lost, if anything, and then the points by their verdict.
    pub fn headline(&self) -> String {
        // The counts say these themselves.
        let is_counted =
            |kind| matches!(kind, FailureKind::Worse | FailureKind::Doubtful | FailureKind::NothingCompared);
        match list(self.failures().iter().filter(|failure| !is_counted(failure.kind))) {
            failures if failures.is_empty() => self.counts(),
            failures => format!("{failures}. {}", self.counts()),
        }
    }

    /// [`passed`](Self::passed) in words, with the reasons. With no baseline there is one only if something failed.
    pub fn conclusion(&self) -> Option<String> {
        let mut failures = self.failures();
        failures.retain(|failure| self.has_baseline || failure.kind != FailureKind::NothingCompared);
        if !failures.is_empty() {
            return Some(format!("Failed: {}.", list(failures)));
        }
        self.has_baseline.then(|| match self.count_of(Verdict::NotComparable) {
            0 => "Passed: nothing is worse by more than noise.".to_owned(),
            doubtful => {
                format!("Passed, with doubts: nothing is worse by more than noise, but {}.", not_comparable(doubtful))
            }
        })
    }

    pub(crate) fn count_of(&self, verdict: Verdict) -> usize {
        self.points.iter().filter(|point| point.verdict() == verdict).count()
    }

    /// The points by their verdict.
    pub(crate) fn counts(&self) -> String {
        if !self.has_baseline {
            let points = self.unpaired.iter().filter(|point| are_usable(&point.runs)).count();
            return format!("{}, with no baseline.", counted(points, "point"));
        }
        if self.points.is_empty() {
            return match self.evals.iter().filter(|eval| eval.baseline.and(eval.new).is_some()).count() {
                0 => "No point is on both sides.".into(),
                evals => format!("{} compared.", counted(evals, "eval score")),
            };
        }
        let doubtful = self.count_of(Verdict::NotComparable);
        let counts = [Verdict::Regressed, Verdict::Improved, Verdict::Unchanged].map(|it| (self.count_of(it), it));
        let counts = list(counts.iter().filter(|(found, _)| *found > 0).map(|(found, it)| format!("{found} {it}")));
        let compared = format!("{} compared: {counts}.", counted(self.points.len() - doubtful, "point"));
        match doubtful {
            0 => compared,
            all if all == self.points.len() => format!("{}.", not_comparable(all)),
            some => format!("{compared} {}.", not_comparable(some)),
        }
    }
}

fn not_comparable(points: usize) -> String {
    format!("{} {} not comparable", counted(points, "point"), if points == 1 { "is" } else { "are" })
}
