//! Whether a set of results is exactly what a plan asked for, so that it can be reused.
//!
//! ```
//! use infx_results::Results;
//! use infx_results::verify::{Evals, verify};
//! use infx_source::Source;
//!
//! let plan = Source::new("plan.json", r#"[{"image": "acme/serve:v2", "model": "acme/Owl", "model-prefix": "owl",
//!     "precision": "fp8", "framework": "vllm", "runner": "h200", "spec-decoding": "none", "exp-name": "owl_8k1k",
//!     "isl": 8192, "osl": 1024, "max-model-len": 9472, "tp": 8, "ep": 1, "dp-attn": false, "conc": 4}]"#);
//!
//! let verification = verify(&plan, &Results::default(), Evals::IfPresent)?;
//! assert_eq!(verification.findings[0].message, "no result for owl 8k1k h200 vllm fp8 tp8 conc 4");
//! # Ok::<(), infx_source::Findings>(())
//! ```

use std::collections::{BTreeMap, BTreeSet};

use infx_matrix::Row;
use infx_source::suggest::counted;
use infx_source::{Diagnostic, Findings, Location, Severity, Source};

use crate::evidence::{DOUBTFUL, Reason};
use crate::input::{self, Locator};
use crate::measurement::{Measurement, Origin};
use crate::point::Point;
use crate::results::Results;

/// InferenceX uploads each result a second time in an artifact of this name.
const AUDIT_ARTIFACT: &str = "power_audit_";

/// What to make of a plan's evals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evals {
    /// Each must have a score, over the whole of its task.
    Required,
    /// Each must have a score, unless the results are benchmarks alone. Then that is a warning.
    IfPresent,
}

/// What [`verify`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// How many benchmark points the plan has.
    pub planned: usize,
    /// How many of them have a usable result with the plan's image and fingerprint.
    pub covered: usize,
    /// What is missing, unexpected, repeated, stale or damaged. The results cover the plan if none is an error.
    pub findings: Findings,
}

impl Verification {
    /// Whether the results cover the plan.
    pub fn passed(&self) -> bool {
        !self.findings.has_errors()
    }
}

/// Sets `results` against `plan`, which is a sweep plan, a matrix or one row, as JSON.
pub fn verify(plan: &Source, results: &Results, evals: Evals) -> Result<Verification, Findings> {
    let rows = infx_matrix::read_rows(plan)?;
    let mut points: BTreeMap<Point, (Vec<&Row>, Vec<&Measurement>)> = BTreeMap::new();
    for row in &rows {
        Point::benchmarked_by(row).into_iter().for_each(|point| points.entry(point).or_default().0.push(row));
    }
    for run in results.measurements() {
        points.entry(run.point.clone()).or_default().1.push(run);
    }
    let mut verifier = Verifier { plan, locator: Locator::default(), outcome: Verification::default() };
    verifier.outcome.findings = results.damage().clone();
    verifier.outcome.findings.extend(results.failed_jobs().iter().filter_map(|job| job.finding()));
    for (point, (rows, runs)) in points {
        verifier.point(&point, rows, without_stored_copies(&runs));
    }
    verifier.evals(&rows, results, evals);
    Ok(verifier.outcome)
}

/// A download of a sweep's artifacts has each result up to three times. Those copies are not repeats.
fn without_stored_copies<'a>(runs: &[&'a Measurement]) -> Vec<&'a Measurement> {
    let rank = |run: &Measurement| {
        let is_in_audit =
            run.origin.path.parent().is_some_and(|folder| input::file_name(folder).starts_with(AUDIT_ARTIFACT));
        (is_in_audit, run.origin.in_array)
    };
    runs.iter()
        .copied()
        .filter(|run| !runs.iter().any(|other| rank(other) < rank(run) && other.is_copy_of(run)))
        .collect()
}

fn has_image(row: &Row, run: &Measurement) -> bool {
    row.deployment.image == run.image
}

fn has_fingerprint(row: &Row, run: &Measurement) -> bool {
    row.recipe_fingerprint.as_ref().is_none_or(|planned| *planned == run.fingerprint)
}

struct Verifier<'a> {
    plan: &'a Source,
    locator: Locator,
    outcome: Verification,
}

impl Verifier<'_> {
    /// Several recipes may share a point, so each row takes the result that fits it best.
    fn point(&mut self, point: &Point, mut rows: Vec<&Row>, mut runs: Vec<&Measurement>) {
        self.outcome.planned += rows.len();
        let mut taken: Vec<&Measurement> = Vec::new();
        let fits: [fn(&Row, &Measurement) -> bool; 2] =
            [|row, run| has_image(row, run) && has_fingerprint(row, run), |_, _| true];
        for (fit, is_last_resort) in fits.into_iter().zip([false, true]) {
            rows.retain(|row| {
                let is_free =
                    |run: &Measurement| !is_last_resort || !taken.iter().any(|other| other.recipe() == run.recipe());
                let Some(index) = runs.iter().position(|run| fit(row, run) && is_free(run)) else { return true };
                taken.push(runs.remove(index));
                self.judge(row, taken[taken.len() - 1]);
                false
            });
        }
        for row in rows {
            self.missing("missing-point", row, format!("no result for {point}"));
        }
        for run in runs {
            match taken.iter().find(|first| first.recipe() == run.recipe()).or(taken.first()) {
                Some(first) => self.at(
                    Severity::Error,
                    "repeated-point",
                    &run.origin,
                    format!("{point} already has a result, in {}", first.origin),
                ),
                None => self.at(Severity::Error, "unexpected-point", &run.origin, format!("the plan has no {point}")),
            }
        }
    }

    fn judge(&mut self, row: &Row, run: &Measurement) {
        let point = &run.point;
        if !has_image(row, run) {
            let message = format!("{point} ran on image `{}`, and the plan has `{}`", run.image, row.deployment.image);
            self.at(Severity::Error, "wrong-image", &run.origin, message);
        }
        if !has_fingerprint(row, run) {
            let planned = row.recipe_fingerprint.as_deref().unwrap_or_default();
            let message = format!("{point} has recipe fingerprint `{}`, and the plan has `{planned}`", run.fingerprint);
            self.at(Severity::Error, "wrong-fingerprint", &run.origin, message);
        }
        let assessment = run.assess();
        self.outcome.covered += usize::from(has_image(row, run) && has_fingerprint(row, run) && assessment.is_usable());
        for reason in assessment {
            self.at(reason.severity(), DOUBTFUL, &run.origin, format!("the run of {point} {reason}"));
        }
    }

    fn evals(&mut self, rows: &[Row], results: &Results, policy: Evals) {
        let planned: BTreeMap<Point, &Row> =
            rows.iter().flat_map(|row| Point::evaluated_by(row).into_iter().map(move |point| (point, row))).collect();
        if policy == Evals::IfPresent && results.evals().is_empty() && self.outcome.planned > 0 && !planned.is_empty() {
            let message = format!(
                "the plan has {}, and these results have none, so evals were not checked",
                counted(planned.len(), "eval")
            );
            self.outcome.findings.push(Diagnostic::warning("missing-eval", self.plan.at(0..0), message));
            return;
        }
        let (mut scored, mut said) = (BTreeSet::new(), BTreeSet::new());
        for eval in results.evals() {
            for reason in eval.assess() {
                let is_short = policy == Evals::Required && matches!(reason, Reason::EvalSlice { .. });
                let message = format!("the {} eval of {} {reason}", eval.task, eval.point);
                if said.insert(message.clone()) {
                    self.at(
                        if is_short { Severity::Error } else { reason.severity() },
                        DOUBTFUL,
                        &eval.origin,
                        message,
                    );
                }
            }
            let point = eval.point.clone().into_eval_key();
            if scored.insert(point.clone()) && !planned.contains_key(&point) {
                self.at(Severity::Error, "unexpected-eval", &eval.origin, format!("the plan has no eval of {point}"));
            }
        }
        for (point, row) in planned.iter().filter(|(point, _)| !scored.contains(*point)) {
            self.missing("missing-eval", row, format!("no eval score for {point}"));
        }
    }

    /// A row is found in the plan by its fingerprint, as long as findings are few enough to search for.
    fn missing(&mut self, rule: &'static str, row: &Row, message: String) {
        let fingerprint = row.recipe_fingerprint.as_ref().filter(|_| self.outcome.findings.len() < Findings::LIMIT);
        let span = fingerprint.and_then(|text| self.plan.text().find(text).map(|start| start..start + text.len()));
        let location = span.map_or_else(|| Location::file_start(self.plan.path()), |span| self.plan.at(span));
        self.outcome.findings.push(Diagnostic::error(rule, location, message));
    }

    fn at(&mut self, severity: Severity, rule: &'static str, origin: &Origin, message: String) {
        self.outcome.findings.push(origin.finding(&mut self.locator, severity, rule, &message));
    }
}
