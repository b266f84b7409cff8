//! A row of InferenceX's collected evals.

use serde::{Deserialize, Deserializer};

use super::Malformed;
use super::account::{Count, count};
use crate::evidence::Samples;
use crate::input::scalar::{Loose, Scalar};
use crate::measurement::{EvalScore, Origin};
use crate::point::Point;
use crate::stats::binomial_error;

keys! {
    /// The scores of one task.
    EvalRow {
        task: Loose<String>,
        em_strict: Loose<f64>,
        em_strict_se: StandardError,
        em_flexible: Loose<f64>,
        em_flexible_se: StandardError,
        score: Loose<f64>,
        score_se: StandardError,
        score_name: Loose<String>,
        n_eff: Loose<Count>,
    }
}

impl EvalRow {
    pub(super) fn is_present(&self) -> bool {
        self.task.0.is_some()
    }

    /// These scores, under the task that `row` names.
    pub(super) fn of_task(self, row: Self) -> Self {
        Self { task: row.task, ..self }
    }

    pub(super) fn scores(&self, point: Point, origin: &Origin) -> Result<Vec<EvalScore>, Malformed> {
        let repeats_another = self.em_strict.0.is_some() || self.score_name.0.as_deref() == Some("em_flexible");
        let columns = [
            ("strict", self.em_strict.0, self.em_strict_se),
            ("flexible", self.em_flexible.0, self.em_flexible_se),
            ("accuracy", self.score.0.filter(|_| !repeats_another), self.score_se),
        ];
        let samples = Samples { scored: count(self.n_eff), ..Samples::default() };
        let score = |(metric, score, error): (&str, Option<f64>, StandardError)| {
            Some(EvalScore {
                point: point.clone(),
                task: self.task.0.clone()?,
                metric: metric.to_owned(),
                score: score?,
                standard_error: error.0.or(binomial_error(score?, samples.scored)),
                origin: origin.clone(),
                samples,
                lower_is_better: false,
                is_collected: true,
                published: None,
            })
        };
        let scores: Vec<_> = columns.into_iter().filter_map(score).collect();
        if scores.is_empty() { Err(Malformed::NoScore) } else { Ok(scores) }
    }
}

/// lm-eval writes `"N/A"` where it has none.
#[derive(Clone, Copy, Debug, Default)]
struct StandardError(Option<f64>);

impl<'de> Deserialize<'de> for StandardError {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Loose::<String>::deserialize(deserializer)?.0.as_deref().and_then(f64::from_text)))
    }
}
