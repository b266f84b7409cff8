use infx_config::{Lengths, Workload};
use infx_source::Diagnostic;

use super::{file_name, in_jobs};
use crate::snapshot::{Job, LinkedArm};

rule! {
    /// A fixed-length scenario's requests do not fit the context length of its servers.
    ///
    /// The longer requests are refused or cut short, so the result is not one of the lengths that it is filed under.
    ///
    /// Raise `max-model-len`, `context-length` or `max_seq_len` to at least `isl` + `osl`. A prefill worker needs `isl`.
    "context-length", Error, Arm(check)
}

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    let Workload::Fixed { lengths, .. } = it.scenario.workload else { return Vec::new() };
    in_jobs(it, |it, job| judge(it, job, lengths))
}

fn judge(it: LinkedArm<'_>, job: &Job, Lengths { isl, osl }: Lengths) -> Option<Diagnostic> {
    job.groups.iter().rev().find_map(|group| {
        let needed = if group.decodes() { isl.saturating_add(osl) } else { isl };
        let limit = group.server.context_length.as_ref().filter(|limit| limit.value < needed)?;
        let parts = if group.decodes() { format!("{isl} in and {osl} out") } else { "on prefill".to_owned() };
        let message = format!(
            "requests have up to {needed} tokens ({parts}), but `{}` takes {}",
            file_name(&job.path),
            limit.value
        );
        let finding =
            RULE.about(it.entry, limit.location.clone(), message).with_help(format!("raise it to at least {needed}"));
        Some(finding.with_related(it.scenario.place.location_of(&["isl"]), "the scenario's lengths"))
    })
}
