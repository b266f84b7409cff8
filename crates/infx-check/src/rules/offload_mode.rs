use infx_config::ScenarioKind;
use infx_source::{Diagnostic, Severity};

use super::{file_name, graded, in_jobs};
use crate::snapshot::{Job, LinkedArm};

rule! {
    /// An agentic arm and its script or recipe disagree on offloading KV cache to host memory.
    ///
    /// Results with and without offload are published as different curves, and only the label tells them apart.
    ///
    /// Correct `kv-offloading`, or the engine's setting: an offloading connector or `kv-offloading-size` in vLLM and ATOM,
    /// `enable-hierarchical-cache` in SGLang, `host_cache_size` in TensorRT-LLM. A recipe that lacks the setting
    /// is only a warning, since its launcher may add it.
    "offload-mode", Error, Arm(check)
}

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    if it.kind() == ScenarioKind::AgenticCoding { in_jobs(it, judge) } else { Vec::new() }
}

fn judge(it: LinkedArm<'_>, job: &Job) -> Option<Diagnostic> {
    let (name, settings) = (file_name(&job.path), job.groups.iter().map(|group| group.server.offload.as_ref()));
    let on = settings.clone().flatten().find_map(|fact| Some((fact, fact.value.as_ref()?)));
    let (place, message, help) = match (on, &it.arm.kv_offload) {
        (Some((fact, setting)), None) => (
            fact,
            format!("`{name}` offloads KV cache with `{setting}`, but the arm says that nothing does"),
            "set `kv-offloading: dram` and a `kv-offload-backend` on the arm, or turn the setting off",
        ),
        (None, Some(_)) => (
            *settings.collect::<Option<Vec<_>>>()?.first()?,
            format!("the arm says `kv-offloading: dram`, but `{name}` offloads no KV cache"),
            "turn the engine's offload on, or set `kv-offloading: none`",
        ),
        _ => return None,
    };
    let finding = RULE.about(it.entry, place.location.clone(), message).with_help(help);
    let finding = finding.with_related(it.locate(&["kv-offloading"]), "results are labelled with this");
    Some(if it.entry.multinode && place.is_default { graded(Severity::Warning, finding) } else { finding })
}
