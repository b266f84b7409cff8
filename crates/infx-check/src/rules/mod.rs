//! The rules, one a file. The doc comment of each is its page in the manual.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use infx_config::Entry;
use infx_source::{Diagnostic, Location, Severity};

use crate::change::Change;
use crate::snapshot::{Job, LinkedArm, Snapshot};

/// Declares a file's `RULE`, and keeps its doc comment as its text.
macro_rules! rule {
    ($(#[doc = $line:literal])+ $name:literal, $severity:ident, $scope:ident($check:path)) => {
        $(#[doc = $line])+
        pub(crate) const RULE: $crate::rules::Rule = $crate::rules::Rule {
            name: $name,
            severity: infx_source::Severity::$severity,
            lines: &[$($line),+],
            scope: $crate::rules::Scope::$scope($check),
        };
    };
}

mod aggregated_decode;
mod change_not_listed;
mod changelog_image;
mod chat_template;
mod concurrency_cap;
mod container_mismatch;
mod context_length;
mod duplicate_key;
mod duplicate_point;
mod engine_first;
pub(crate) mod engine_patch;
mod golden_acceptance;
mod gpu_mismatch;
mod gpu_topology;
mod image_downgrade;
mod key_mismatch;
mod model_override;
mod mutable_image;
mod no_jobs;
mod offload_mode;
mod other_weights;
mod recipe_concurrency;
mod recipe_missing;
mod recipe_topology;
mod retired;
mod script_missing;
mod script_mode;
mod script_topology;
mod shell_continuation;
mod shell_syntax;
mod too_many_jobs;
mod unknown_runner;
pub(crate) mod unused_waiver;
mod vendor_image;

pub(crate) mod registry;

pub(crate) const ALL: &[Rule] = &[
    aggregated_decode::RULE,
    change_not_listed::RULE,
    changelog_image::RULE,
    chat_template::RULE,
    concurrency_cap::RULE,
    container_mismatch::RULE,
    context_length::RULE,
    duplicate_key::RULE,
    duplicate_point::RULE,
    engine_first::RULE,
    engine_patch::RULE,
    golden_acceptance::RULE,
    gpu_mismatch::RULE,
    gpu_topology::RULE,
    image_downgrade::RULE,
    key_mismatch::RULE,
    model_override::RULE,
    mutable_image::RULE,
    no_jobs::RULE,
    offload_mode::RULE,
    other_weights::RULE,
    recipe_concurrency::RULE,
    recipe_missing::RULE,
    recipe_topology::RULE,
    retired::RULE,
    script_missing::RULE,
    script_mode::RULE,
    script_topology::RULE,
    shell_continuation::RULE,
    shell_syntax::RULE,
    too_many_jobs::RULE,
    unknown_runner::RULE,
    unused_waiver::RULE,
    vendor_image::RULE,
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub name: &'static str,
    /// The usual severity of its findings.
    pub severity: Severity,
    pub lines: &'static [&'static str],
    pub scope: Scope,
}

/// What a rule looks at.
///
/// A finding of a state is new unless the base has one with the same subject, file and message. So messages hold no
/// line numbers, nor anything else that an unrelated edit would change.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scope {
    State(fn(&Snapshot<'_>) -> Vec<Diagnostic>),
    /// One arm of a state at a time. Each finding is about the arm's key.
    Arm(fn(LinkedArm<'_>) -> Vec<Diagnostic>),
    Change(fn(&Change<'_>) -> Vec<Diagnostic>),
    /// A state on a day, with the change that led to it if there is a base.
    Dated(fn(&Snapshot<'_>, Option<&Change<'_>>, jiff::civil::Date) -> Vec<Diagnostic>),
    /// The findings of all other rules.
    Findings(fn(&Snapshot<'_>, &[Diagnostic], bool) -> Vec<Diagnostic>),
}

impl Rule {
    /// A finding about a file.
    fn at(&self, location: Location, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.severity, self.name, location, message)
    }

    /// A finding about a config key.
    fn about(&self, entry: &Entry, location: Location, message: impl Into<String>) -> Diagnostic {
        self.at(location, message).with_subject(&entry.key)
    }
}

/// The finding at another severity than its rule's usual one.
fn graded(severity: Severity, mut finding: Diagnostic) -> Diagnostic {
    finding.severity = severity;
    finding
}

/// What `judge` finds in an arm's jobs. A finding that holds at only some of a script's concurrencies names them.
fn in_jobs<F: IntoIterator<Item = Diagnostic>>(
    it: LinkedArm<'_>,
    judge: impl Fn(LinkedArm<'_>, &Job) -> F,
) -> Vec<Diagnostic> {
    let mut by_message: IndexMap<String, (Diagnostic, BTreeSet<u32>)> = IndexMap::new();
    for (job, found) in it.jobs().flat_map(|job| judge(it, job).into_iter().map(move |found| (job, found))) {
        by_message.entry(found.message.clone()).or_insert((found, BTreeSet::new())).1.extend(&job.conc);
    }
    let all = BTreeSet::from_iter(it.jobs().flat_map(|job| job.conc.iter().copied()));
    let describe = |(found, conc): (Diagnostic, BTreeSet<u32>)| {
        let listed = Vec::from_iter(conc.iter().map(u32::to_string)).join(", ");
        if conc == all { found } else { found.with_related(it.locate_concurrency(), format!("only at {listed}")) }
    };
    by_message.into_values().map(describe).collect()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
