//! Holds benchmark results to the bounds on their metrics.

use std::collections::HashMap;

use serde_json::Value;

use super::thresholds::{Limits, Target};
use super::unit::Unit;
use super::{Check, Gate, Judgement, lookup};
use crate::evidence::DOUBTFUL;
use crate::input::Locator;
use crate::input::json::{self, Item};
use crate::measurement::{Measurement, Metric};
use crate::{Error, Results};

impl Gate {
    /// Judges benchmark results by the bounds on metrics. A result to which none applies gives no check.
    ///
    /// A run that failed or contradicts itself is an error, whatever its numbers, and so is a job without results.
    pub fn results(&self, results: &Results) -> Judgement {
        let mut judgement = Judgement { findings: results.damage().clone(), ..Judgement::default() };
        judgement.findings.extend(results.failed_jobs().iter().filter_map(|job| job.finding()));
        let mut locator = Locator::default();
        for runs in results.measurements().chunk_by(|a, b| a.origin.path == b.origin.path) {
            let others = self.other_keys(runs).unwrap_or_else(|error| {
                judgement.findings.extend(error.into_findings(&runs[0].origin.path));
                HashMap::new()
            });
            for run in runs {
                let value = |key: &str| match Metric::from_key(key) {
                    Some(metric) => run.measured(metric),
                    None => others.get(&((run.origin.line, run.origin.column), key)).copied(),
                };
                self.check_run(run, value, &mut locator, &mut judgement);
            }
        }
        judgement
    }

    fn check_run(
        &self,
        run: &Measurement,
        value: impl Fn(&str) -> Option<f64>,
        locator: &mut Locator,
        judgement: &mut Judgement,
    ) {
        let (point, assessment) = (&run.point, run.assess());
        for metric in self.thresholds.metrics() {
            let target = Target::Metric(metric);
            self.thresholds.note_use(target, point, &mut judgement.usage);
            let limits = self.thresholds.limits(target, point);
            if assessment.is_usable() && limits != Limits::default() {
                let mark = self.thresholds.mark(target, point);
                let check = Check::new(format!("[{point}] {metric}"), value(metric), limits, mark);
                judgement.checks.push(Check { unit: Unit::of(metric), doubts: assessment.clone(), ..check });
            }
        }
        if !assessment.is_usable() {
            let (severity, message) = self.failure_at(point, format!("the run of {point} {}", assessment.faults()));
            judgement.findings.push(run.origin.finding(locator, severity, DOUBTFUL, &message));
        }
    }

    /// A bound may name any key, and measurements keep only a few. This reads the others from the file of `runs`.
    fn other_keys(&self, runs: &[Measurement]) -> Result<HashMap<(json::Place, &str), f64>, Error> {
        let keys = Vec::from_iter(self.thresholds.metrics().filter(|key| Metric::from_key(key).is_none()));
        let (path, mut values) = (&runs[0].origin.path, HashMap::new());
        if !keys.is_empty() && !path.as_os_str().is_empty() {
            json::for_each(path, |item: Item<Value>| {
                let Ok(result) = &item.value else { return };
                values.extend(keys.iter().filter_map(|&key| Some(((item.place, key), lookup::metric(result, key)?))));
            })?;
        }
        Ok(values)
    }
}
