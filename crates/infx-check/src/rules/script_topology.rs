use std::fmt::Display;

use infx_config::Topology;
use infx_source::Diagnostic;

use super::{file_name, in_jobs};
use crate::serving::{Fact, Known, product};
use crate::snapshot::{Job, LinkedArm};

rule! {
    /// A single-node script runs another `tp`, `pp`, `ep` or `dp-attn` than its arm declares.
    ///
    /// The result is published under a parallelism that did not run, often because the script never reads `EP_SIZE` or
    /// `DP_ATTENTION`. Where the GPUs differ too, `gpu-mismatch` reports that instead.
    ///
    /// Pass the job's variable to the engine, or correct the arm. Engines are read as in `recipe-topology`.
    "script-topology", Warning, Arm(check)
}

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    in_jobs(it, |it, job| judge(it, job).unwrap_or_default())
}

fn judge(it: LinkedArm<'_>, job: &Job) -> Option<Vec<Diagnostic>> {
    let (Topology::SingleNode(declared), [group]) = (&it.arm.topology, &job.groups[..]) else { return None };
    let server = &group.server;
    let least = u64::from(group.least_gpus()?.value);
    if least > it.gpus() || (least < it.gpus() && group.gpus().is_some()) {
        return None;
    }
    let is_either =
        |size: &Fact<u32>, wanted: u32| [size.value, size.value.saturating_mul(declared.pcp_size)].contains(&wanted);
    // `gpu-topology` reports an `ep` that nothing could run.
    let has_sound_ep = it.gpus().is_multiple_of(declared.ep.into());
    let tp = product(&[&server.tp, &server.replicas, &server.pcp]);
    let findings = [
        differs(it, job, "tp", tp.filter(|tp| tp.value != declared.tp.saturating_mul(declared.pcp_size)), declared.tp),
        differs(it, job, "pp", server.pp.clone(), declared.pp),
        differs(it, job, "ep", server.ep.clone().filter(|ep| !is_either(ep, declared.ep) && has_sound_ep), declared.ep),
        differs(it, job, "dp-attn", server.dp_attn.clone(), declared.dp_attn),
    ];
    Some(findings.into_iter().flatten().collect())
}

fn differs<T: Display + PartialEq>(
    it: LinkedArm<'_>,
    job: &Job,
    name: &str,
    run: Known<T>,
    declared: T,
) -> Option<Diagnostic> {
    let run = run.filter(|run| run.value != declared)?;
    let message = format!("`{}` amounts to `{name}: {}`, but the arm says {declared}", file_name(&job.path), run.value);
    let finding =
        RULE.about(it.entry, run.location, message).with_related(it.locate(&[name]), "results are labelled with this");
    Some(finding.with_help("correct whichever is wrong: the script is what runs"))
}
