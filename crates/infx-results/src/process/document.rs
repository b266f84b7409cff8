//! A result's JSON, as it is put together, and the judgement of what came of it.

use std::path::Path;

use infx_source::{Diagnostic, Findings, Severity};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::evidence::{DOUBTFUL, Reason};
use crate::power::{Audit, round};
use crate::results::EXTRAS_VERSION;
use crate::server_log::LogFacts;
use crate::{Results, input};

/// Keys, in the order in which they were first set.
#[derive(Debug, Default, Serialize)]
pub(super) struct Document(Map<String, Value>);

impl Document {
    pub(super) fn set(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.0.insert(key.to_owned(), json!(value));
        self
    }

    /// Sets each of a struct's fields, with `prefix` before its name.
    pub(super) fn spread(&mut self, prefix: &str, fields: impl Serialize) -> &mut Self {
        if let Value::Object(fields) = json!(fields) {
            self.0.extend(fields.into_iter().map(|(key, value)| (format!("{prefix}{key}"), value)));
        }
        self
    }

    /// Sets a key of the `infx` object, which holds what InferenceX's format has no place for.
    pub(super) fn set_extra(&mut self, key: &str, value: impl Serialize) {
        self.0.entry("infx").or_insert_with(|| json!({"version": EXTRAS_VERSION}))[key] = json!(value);
    }

    pub(super) fn set_log_facts(&mut self, facts: LogFacts) {
        if facts != LogFacts::default() {
            self.set_extra("server_log", facts);
        }
    }

    /// Adds the power that `audit` measured, or else returns why there is none. The audit will be at `path`.
    pub(super) fn set_power(&mut self, audit: &Audit, path: &Path, is_required: bool) -> Option<Diagnostic> {
        self.spread("", audit.published(input::file_name(path)));
        let severity = if is_required { Severity::Error } else { Severity::Warning };
        Some(about(path, severity, "power", format!("power is not valid: {}", audit.fault()?)))
    }

    /// Rounds every number that has been set. What is then whole is written as an integer.
    pub(super) fn round(&mut self, places: usize) {
        let mut pending: Vec<&mut Value> = self.0.values_mut().collect();
        while let Some(value) = pending.pop() {
            match value {
                Value::Object(fields) => pending.extend(fields.values_mut()),
                Value::Array(items) => pending.extend(items),
                Value::Number(number) if number.is_f64() => {
                    let rounded = round(number.as_f64().unwrap_or_default(), places);
                    *value = if rounded as i64 as f64 == rounded { json!(rounded as i64) } else { json!(rounded) };
                }
                _ => {}
            }
        }
    }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    format!("{:#}\n", json!(value))
}

/// Reads a result back as every other command will, and says what speaks against it.
///
/// That a run was simulated is no news to the one who ran it.
pub(super) fn judge(path: &Path, json: &str) -> Findings {
    let results = Results::parse(path, json);
    let reasons = results.measurements().iter().flat_map(|run| run.assess());
    let judged = reasons.filter(|reason| *reason != Reason::Simulated);
    let judged = judged.map(|reason| about(path, reason.severity(), DOUBTFUL, format!("this run {reason}")));
    let unreadable = results.damage().iter().map(|found| {
        about(path, Severity::Warning, input::DAMAGED, format!("other commands will refuse this: {}", found.message))
    });
    judged.chain(unreadable).collect()
}

/// A finding about a whole file.
pub(super) fn about(path: &Path, severity: Severity, rule: &'static str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(severity, rule, input::file_start(path), message)
}
