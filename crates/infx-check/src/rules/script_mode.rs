use infx_config::{Entry, SpecDecoding};
use infx_source::Diagnostic;

use super::{file_name, in_jobs};
use crate::snapshot::{Job, LinkedArm, settings_of};

rule! {
    /// An arm and its script or recipe disagree on speculative decoding.
    ///
    /// The arm's `spec-decoding` labels the result, and only the script or recipe turns speculation on. Nothing fails
    /// when they disagree: the numbers of one mode are published as the other's.
    ///
    /// Add or remove the engine's flag, or correct `spec-decoding`. The rule also reports a key that ends in `-mtp` and
    /// has no speculative arm. For multi-node wrappers, the switch is a `DECODE_MTP_SIZE` above 0 in
    /// `additional-settings`; an arm that leaves it out is not judged.
    "script-mode", Error, Arm(check)
}

/// The draft length that multi-node wrappers take from `additional-settings`.
const DRAFT_LENGTH: &str = "DECODE_MTP_SIZE=";

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    let by_wrapper = (it.entry.multinode && it.links.recipes.is_empty()).then(|| judge_draft_length(it)).flatten();
    let by_evals = it.jobs_and_evals().iter().filter(|job| job.is_for_evals).filter_map(|job| judge_job(it, job));
    judge_key(it.entry).into_iter().chain(by_wrapper).chain(in_jobs(it, judge_job)).chain(by_evals).collect()
}

fn judge_key(entry: &Entry) -> Option<Diagnostic> {
    let is_plain = entry.arms().all(|(_, arm)| arm.spec_decoding == SpecDecoding::None);
    (entry.key.ends_with("-mtp") && is_plain).then(|| {
        RULE.about(entry, entry.key_place.location(), "the key ends in `-mtp`, but no arm is speculative")
            .with_help("add `spec-decoding: mtp` to its arms, or rename the key")
    })
}

fn judge_job(it: LinkedArm<'_>, job: &Job) -> Option<Diagnostic> {
    let (name, methods) = (file_name(&job.path), job.groups.iter().map(|group| group.server.speculation.as_ref()));
    let at_label = |message: String| RULE.about(it.entry, it.locate(&["spec-decoding"]), message);
    if !it.is_speculative() {
        let switch = methods.flatten().find(|method| method.value.is_some())?;
        let finding = at_label(format!("the arm is not speculative, but `{name}` turns speculation on"));
        let finding = finding.with_related(switch.location.clone(), "turned on here");
        return Some(finding.with_help("set `spec-decoding` on the arm, or remove the flag"));
    }
    let plain = job.decoders()?.server.speculation.as_ref().filter(|method| method.value.is_none())?;
    let finding = at_label(format!(
        "the arm says `spec-decoding: {}`, but `{name}` has no speculative flag",
        it.arm.spec_decoding
    ));
    let finding = finding.with_related(plain.location.clone(), "this is what runs");
    Some(finding.with_help("add the engine's speculative flags, or remove `spec-decoding`"))
}

/// The settings are exported in order, so the last counts.
fn judge_draft_length(it: LinkedArm<'_>) -> Option<Diagnostic> {
    let setting = settings_of(it.arm).filter(|setting| setting.text().starts_with(DRAFT_LENGTH)).last()?;
    let length: u32 = setting.text().strip_prefix(DRAFT_LENGTH)?.parse().ok()?;
    (it.is_speculative() != (length > 0)).then(|| {
        let (mode, state) = (it.arm.spec_decoding, if length > 0 { "on" } else { "off" });
        let message =
            format!("the arm has `spec-decoding: {mode}`, but `{}` turns speculation {state}", setting.text());
        RULE.about(it.entry, setting.location(), message)
            .with_related(it.locate(&["spec-decoding"]), "results are labelled with this")
            .with_help("correct whichever is wrong: the setting is what runs")
    })
}
