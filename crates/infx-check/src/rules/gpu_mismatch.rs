use infx_config::ScenarioKind;
use infx_config::recipe::Role;
use infx_source::suggest::counted;
use infx_source::{Diagnostic, Severity};

use super::{file_name, graded, in_jobs};
use crate::snapshot::{Job, LinkedArm};

rule! {
    /// A script or recipe takes another number of GPUs than its arm declares.
    ///
    /// Throughput is divided by the arm's GPUs, so the number per GPU would be published wrong. Before edition 2026-11,
    /// it is a warning for a fixed-length multi-node arm: those jobs count their own GPUs, so only the label is wrong.
    ///
    /// Make `num-worker` x `tp` x `pp` x `pcp-size` the GPUs that run. Data-parallel ranks count in `tp`, with
    /// `dp-attn: true`. From edition 2026-11, the count is `num-worker` x `gpus-per-worker`.
    "gpu-mismatch", Error, Arm(check)
}

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    in_jobs(it, judge)
}

fn judge(it: LinkedArm<'_>, job: &Job) -> Option<Diagnostic> {
    let deployed: Vec<_> = job.groups.iter().map(|group| Some((group, group.least_gpus()?))).collect::<Option<_>>()?;
    let has_both_roles = job.groups.iter().any(|group| group.role == Role::Aggregated) || job.groups.len() == 2;
    let (total, declared) = (deployed.iter().map(|(_, gpus)| u64::from(gpus.value)).sum::<u64>(), it.gpus());
    let is_exact = job.groups.iter().all(|group| group.gpus().is_some());
    if total == declared || (total < declared && !is_exact) || !has_both_roles {
        return None;
    }
    let differs = |role, gpus: u32| it.declared(role).is_none_or(|declared| declared.gpus != u64::from(gpus));
    let (group, gpus) = deployed.iter().find(|(group, gpus)| differs(group.role, gpus.value)).or(deployed.first())?;
    let (bound, total) = (if is_exact { "" } else { "at least " }, counted(total as usize, "GPU"));
    let message = format!("`{}` takes {bound}{total}, but the arm declares {declared}", file_name(&job.path));
    let field = if it.snapshot.binds_recipes() { "gpus-per-worker" } else { "tp" };
    let label = it.declared(group.role).map_or_else(|| it.node().location(), |declared| declared.locate(field));
    let finding = RULE.about(it.entry, gpus.location.clone(), message).with_help("declare the GPUs that run");
    let is_named_by_result =
        it.kind() == ScenarioKind::FixedSeqLen && it.entry.multinode && !it.snapshot.binds_recipes();
    Some(match is_named_by_result {
        true => graded(Severity::Warning, finding.with_related(label, "results are labelled with this")),
        false => finding.with_related(label, format!("throughput is divided by {declared}")),
    })
}
