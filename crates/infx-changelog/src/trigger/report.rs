//! A decision in the form that a workflow reads.

use std::fmt;

use serde::Serialize;

use super::{Event, Reason, Sweep};

/// A decision, under the names of its JSON fields and of a step's outputs. It displays for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Report {
    run: bool,
    reason: String,
    plan_flags: String,
    trim_conc: bool,
    canary: bool,
    fail_fast: bool,
    all_evals: bool,
    evals_only: bool,
    base_ref: Option<String>,
    head_ref: Option<String>,
    pr_number: Option<u64>,
    #[serde(skip)]
    mistake: Option<Reason>,
}

impl Report {
    /// What [`decide`](super::decide) gave for `event`.
    pub fn new(event: &Event, decision: &Result<Sweep, Vec<Reason>>) -> Self {
        let sweep = decision.as_ref().copied().unwrap_or_default();
        let reason = match decision {
            Ok(Sweep { label: Some(label), .. }) => format!("the pull request has the label `{label}`"),
            Ok(_) => "a push to the main branch sweeps in full".to_owned(),
            Err(reasons) => reasons.iter().map(Reason::to_string).collect::<Vec<_>>().join("; "),
        };
        let mut reasons = decision.as_ref().err().into_iter().flatten();
        Self {
            run: decision.is_ok(),
            reason,
            plan_flags: sweep.plan_flags().join(" "),
            trim_conc: sweep.trim_conc,
            canary: sweep.canary,
            fail_fast: sweep.fail_fast,
            all_evals: sweep.all_evals,
            evals_only: sweep.evals_only,
            base_ref: event.base_ref(),
            head_ref: event.head_ref().map(str::to_owned),
            pr_number: event.pr_number(),
            mistake: reasons.find(|reason| matches!(reason, Reason::SeveralLabels(_))).cloned(),
        }
    }

    /// Whether a sweep runs.
    pub fn runs(&self) -> bool {
        self.run
    }

    /// The reason that should fail the workflow, where the others only skip the sweep.
    pub fn mistake(&self) -> Option<&Reason> {
        self.mistake.as_ref()
    }

    /// The lines to append to a step's `$GITHUB_OUTPUT`.
    pub fn outputs(&self) -> String {
        let fields = serde_json::json!(self);
        let line = |(name, value): (&String, &serde_json::Value)| {
            let text = match value {
                serde_json::Value::Null => String::new(),
                // A line break in a payload's text would begin an output of its own.
                serde_json::Value::String(text) => text.replace(['\r', '\n'], " "),
                other => other.to_string(),
            };
            format!("{name}={text}\n")
        };
        fields.as_object().into_iter().flatten().map(line).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.run {
            return write!(f, "no sweep: {}", self.reason);
        }
        let flags = if self.plan_flags.is_empty() { "none" } else { &self.plan_flags };
        let [canary, fail_fast] = [self.canary, self.fail_fast].map(|is_on| if is_on { "yes" } else { "no" });
        write!(f, "a sweep runs: {}\nplan flags: {flags}\ncanary: {canary}\nfail fast: {fail_fast}", self.reason)
    }
}
