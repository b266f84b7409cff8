//! Holds eval scores to their thresholds.

use std::path::{Path, PathBuf};

use infx_source::Severity;

use super::batch::Manifest;
use super::thresholds::{Limit, Target};
use super::{Check, Gate, Judgement};
use crate::evidence::{Assessment, DOUBTFUL};
use crate::input::json;
use crate::measurement::EvalScore;
use crate::point::Point;
use crate::results::Record;
use crate::results::lm_eval::{LmEval, conc_suffix, long_name};

/// One score, wherever it was read.
struct Score<'a> {
    /// What a check of it is called.
    name: String,
    file: &'a Path,
    point: &'a Point,
    task: &'a str,
    value: Option<f64>,
    assessment: Assessment,
}

impl Gate {
    /// Judges one job's lm-eval `files`, and whether they cover the concurrencies in `meta_env` and `expected_concs`.
    pub fn evals(&self, files: &[PathBuf], meta_env: &Path, expected_concs: Option<&[u32]>) -> Judgement {
        let mut judgement = Judgement::default();
        let manifest = judgement.check_batch(files, meta_env, expected_concs);
        let point = self.evaluated_point(meta_env, &manifest);
        if files.is_empty() {
            judgement.say(Severity::Error, "no-results", meta_env, "there is no eval result file".into());
        }
        let mut scoreless = Vec::new();
        for file in files {
            match json::read_one::<LmEval>(file) {
                Ok(scores) if scores.entries().next().is_none() => {
                    judgement.say(Severity::Error, "no-results", file, "this eval has no score".into());
                }
                Ok(scores) if self.check_file(file, &scores, &point, &mut judgement) == 0 => scoreless.push(file),
                Ok(_) => {}
                Err(error) => judgement.findings.extend(error.into_findings(file)),
            }
        }
        // Beside a file that was checked, one with other metrics is of another task.
        let severity = if judgement.checks.is_empty() { Severity::Error } else { Severity::Warning };
        for file in scoreless {
            judgement.say(severity, "no-results", file, format!("no metric begins with `{}`", self.metric_prefix));
        }
        judgement
    }

    /// Returns how many of its scores are of the kind to check.
    fn check_file(&self, file: &Path, scores: &LmEval, point: &Point, judgement: &mut Judgement) -> usize {
        let conc = conc_suffix(file);
        let point = Point { conc: conc.unwrap_or(point.conc), ..point.clone() };
        let label = conc.map(|conc| format!("[conc={conc}] ")).unwrap_or_default();
        let entries = Vec::from_iter(scores.entries().filter(|entry| entry.metric.starts_with(&self.metric_prefix)));
        for entry in &entries {
            let name = format!("{label}{} {}", entry.task, entry.metric);
            let assessment = entry.samples.assess(entry.score.filter(|_| entry.is_share()));
            self.check_score(
                Score { name, file, point: &point, task: entry.task, value: entry.score, assessment },
                judgement,
            );
        }
        entries.len()
    }

    pub(super) fn check_collected(&self, eval: &EvalScore, judgement: &mut Judgement) {
        let (metric, task, file) = (long_name(&eval.metric), &*eval.task, &*eval.origin.path);
        if metric.starts_with(&self.metric_prefix) {
            let mut point = eval.point.clone();
            point.curve.model = self.model(Some(&eval.point.curve.model));
            let name = format!("[{}] {task} {metric}", eval.point);
            self.check_score(
                Score { name, file, point: &point, task, value: Some(eval.score), assessment: eval.assess() },
                judgement,
            );
        }
    }

    fn check_score(&self, score: Score<'_>, judgement: &mut Judgement) {
        let Score { name, file, point, task, value, assessment } = score;
        let target = Target::Task(task);
        self.thresholds.note_use(target, point, &mut judgement.usage);
        if !assessment.is_usable() {
            let (severity, message) = self.failure_at(point, format!("the eval {name} {}", assessment.faults()));
            return judgement.say(severity, DOUBTFUL, file, message);
        }
        let mut limits = self.thresholds.limits(target, point);
        limits.min.get_or_insert_with(|| Limit { value: self.min_score, source: "min-score".into() });
        let check = Check::new(name, value, limits, self.thresholds.mark(target, point));
        judgement.checks.push(Check { doubts: assessment, ..check });
    }

    fn evaluated_point(&self, meta_env: &Path, manifest: &Manifest) -> Point {
        let mut point = json::read_one::<Record>(meta_env).unwrap_or_default().labels.loose_point().into_evaluated();
        point.curve.model = self.model(manifest.infmax_model_prefix.as_str());
        if !is_known(&point.curve.hardware) {
            point.curve.hardware = self.default_hardware.clone().unwrap_or_default();
        }
        point
    }

    /// Whose thresholds apply to an eval that says it is of `stated`.
    fn model(&self, stated: Option<&str>) -> String {
        let chosen = self.model_prefix.as_deref().filter(|prefix| !prefix.is_empty());
        let known = [stated, self.default_model_prefix.as_deref()].into_iter().flatten().find(|name| is_known(name));
        chosen.or(known).unwrap_or_default().to_owned()
    }
}

fn is_known(label: &str) -> bool {
    !["", "unknown"].contains(&label)
}

impl Judgement {
    fn check_batch(&mut self, files: &[PathBuf], meta_env: &Path, expected: Option<&[u32]>) -> Manifest {
        let is_needed = expected.is_some() || files.iter().any(|file| conc_suffix(file).is_some());
        match json::read_one::<Manifest>(meta_env) {
            Ok(manifest) => {
                manifest
                    .problems(files, expected)
                    .into_iter()
                    .for_each(|problem| self.say(Severity::Error, "eval-batch", meta_env, problem));
                return manifest;
            }
            Err(_) if !is_needed && !meta_env.exists() => {}
            Err(error) => self.findings.extend(error.into_findings(meta_env).into_iter().map(|mut finding| {
                finding.severity = if is_needed { Severity::Error } else { Severity::Warning };
                finding.with_help("this file says which model and concurrencies were evaluated")
            })),
        }
        Manifest::default()
    }
}
