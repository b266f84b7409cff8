//! Checks 6 to 12, which sort the findings of `infx-check`. The rules themselves are there.

use infx_config::{Label, ScenarioKind, SpecDecoding};
use infx_source::suggest::counted;
use infx_source::{Diagnostic, Files, Severity};

use super::checklist::SignOff;
use super::page::Check;
use super::submission::{Submission, WAIVERS};

/// What a finding means for its check.
enum Effect {
    Fails,
    /// It fails, unless the detail section names its key. Then a person judges the reason.
    NeedsException,
    /// A person decides this.
    Asks(&'static str),
}

pub(super) struct Sorter<'a> {
    pub submission: &'a Submission,
    pub sign_off: Option<&'a SignOff>,
    pub pr_number: u64,
}

/// The rules that have a check of their own.
const SORTED: [&str; 8] = [
    "append-only",
    "chat-template",
    "engine-first",
    "engine-patch",
    "golden-acceptance",
    "model-override",
    "retired",
    "vendor-image",
];

/// The hardware on which vLLM and SGLang must run from their own images.
const ESTABLISHED: [&str; 9] = ["h100", "h200", "b200", "b300", "gb200", "gb300", "mi300x", "mi325x", "mi355x"];

impl Sorter<'_> {
    pub(super) fn checks(&self) -> [(&'static str, Check); 9] {
        let announced = |found: &Diagnostic| match found.severity {
            Severity::Error => Effect::Fails,
            _ => Effect::Asks("Is this worth running still?"),
        };
        [
            ("6a Image", self.check("vendor-image", |found| self.image(found))),
            ("6b Order", self.check("engine-first", |_| Effect::NeedsException)),
            ("7 Deprecated", self.check("retired", announced)),
            (
                "8 Architecture",
                self.check("model-override", |_| Effect::Asks("Does this skip any of the model's work?")),
            ),
            ("9 Chat", self.check("chat-template", |_| Effect::Fails)),
            ("10 Patches", self.patches()),
            ("11 Acceptance", self.check("golden-acceptance", |found| self.acceptance(found)).asking(self.mode())),
            ("12 Append-only", self.append_only()),
            ("Other rules", self.others()),
        ]
    }

    fn check(&self, rule: &str, effect: impl Fn(&Diagnostic) -> Effect) -> Check {
        let (mut faults, mut questions) = (Vec::new(), Vec::new());
        for found in self.submission.findings.iter().filter(|found| found.rule == rule) {
            let (text, key) = (describe(found), found.subject.as_deref().unwrap_or_default());
            match effect(found) {
                Effect::Fails => faults.push(text),
                Effect::Asks(question) => questions.push(format!("{question} {text}")),
                Effect::NeedsException if !key.is_empty() && self.is_named(key) => {
                    questions.push(format!("Does the stated exception hold? {text}"));
                }
                Effect::NeedsException => {
                    faults.push(format!("{text}. An exception names the key in the detail section"))
                }
            }
        }
        let keys = counted(self.submission.scenarios().len(), "key");
        match questions.len() {
            0 if faults.is_empty() && self.submission.plan.is_none() => {
                Check::failed("it cannot be judged until the errors below are fixed")
            }
            0 if faults.is_empty() && self.submission.runs_nothing() => Check::not_applicable("no config is swept"),
            0 => Check::unless(faults, format!("`{rule}` finds nothing in the change, which sweeps {keys}")),
            count => Check::unless(faults, format!("`{rule}` leaves {} to a person", counted(count, "finding")))
                .asking(questions),
        }
    }

    /// Dynamo and the like have images of their own, and so may new hardware.
    fn image(&self, found: &Diagnostic) -> Effect {
        let row = self.submission.rows().find(|row| row.key() == found.subject.as_deref());
        let is_bound = row.map(|row| &row.deployment).is_none_or(|it| {
            ["vllm", "sglang"].contains(&&*it.framework) && ESTABLISHED.contains(&Label::new(&it.runner).hardware())
        });
        if is_bound { Effect::NeedsException } else { Effect::Asks("Would the engine's own image do?") }
    }

    /// No config says which thinking mode runs, so the rule takes the value of either.
    fn mode(&self) -> Option<&'static str> {
        let mut swept = self.submission.rows().map(|row| &row.deployment);
        let simulates =
            swept.any(|it| it.scenario() == ScenarioKind::AgenticCoding && it.spec_decoding != SpecDecoding::None);
        simulates.then_some("Is each pin the golden value of the run's own thinking mode and drafter?")
    }

    /// Only a missing curve, which is a note, and a pin outside agentic runs can be excused.
    fn acceptance(&self, found: &Diagnostic) -> Effect {
        let scenarios = self.submission.scenarios();
        let kinds = found.subject.as_deref().and_then(|key| scenarios.get(key));
        let is_fixed_length = kinds.is_some_and(|kinds| !kinds.contains(&ScenarioKind::AgenticCoding));
        if found.severity == Severity::Note || is_fixed_length { Effect::NeedsException } else { Effect::Fails }
    }

    fn patches(&self) -> Check {
        let Submission { main, head, adds_patch, .. } = self.submission;
        let waiver = format!("{WAIVERS}/{}.md", self.pr_number);
        let earlier = main.list(WAIVERS).unwrap_or_default();
        let lack = match (head.exists(&waiver), self.is_named(&waiver)) {
            (true, true) => None,
            _ if !adds_patch && earlier.iter().any(|path| self.is_named(path)) => None,
            (true, false) => Some(format!("the detail section must link `{waiver}`")),
            (false, _) if *adds_patch => Some(format!("the pull request must add `{waiver}`")),
            (false, _) => Some(format!("the detail section must link this older patch's waiver, or a new `{waiver}`")),
        };
        let effect =
            |_: &Diagnostic| lack.as_ref().map_or(Effect::Asks("Does the waiver cover this?"), |_| Effect::Fails);
        let is_patched = self.submission.findings.iter().any(|found| found.rule == "engine-patch");
        let hidden = (!self.submission.runs_nothing()).then_some("Is the engine patched in a way that no rule sees?");
        self.check("engine-patch", effect).adding(lack.clone().filter(|_| is_patched)).asking(hidden)
    }

    fn append_only(&self) -> Check {
        if !self.submission.is_append_only && self.submission.findings.iter().all(|found| found.rule != "append-only") {
            return Check::not_applicable("no new entry is `append-only`");
        }
        self.check("append-only", |_| Effect::Fails).asking(["Do the edits to scripts reach only the new points?"])
    }

    /// An error can hide a key from the rules above, so it fails the review too.
    fn others(&self) -> Check {
        let is_other = |found: &&Diagnostic| found.severity == Severity::Error && !SORTED.contains(&found.rule);
        let faults = self.submission.findings.iter().filter(is_other).map(describe).collect();
        let unchecked = self.submission.unchecked.iter().filter(|_| !self.submission.runs_nothing());
        let unchecked = unchecked.map(|what| format!("In the whole repository, not checked: {what}"));
        let is_unswept = |found: &&Diagnostic| found.rule == "change-not-listed" && found.severity != Severity::Error;
        let unswept = self.submission.findings.iter().filter(is_unswept);
        let unswept = unswept.map(|found| format!("Can this be merged without a sweep? {}", describe(found)));
        Check::unless(faults, "`infx-check` finds no other error").asking(unswept).asking(unchecked)
    }

    fn is_named(&self, name: &str) -> bool {
        self.sign_off.is_some_and(|it| it.names(name))
    }
}

fn describe(found: &Diagnostic) -> String {
    format!("`{}:{}`: {}", found.location.file(), found.location.line(), found.headline())
}
