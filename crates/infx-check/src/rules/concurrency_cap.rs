use infx_config::ScenarioKind;
use infx_config::recipe::Role;
use infx_source::{Diagnostic, Severity};

use super::{file_name, graded};
use crate::serving::product;
use crate::snapshot::{Job, LinkedArm};

rule! {
    /// An arm's concurrency is above the requests that its servers run at once.
    ///
    /// The rest wait, so the point spends its GPU time measuring a queue. Some sweeps overload on purpose: waive those.
    ///
    /// Raise the cap or drop the point. The cap is `max-num-seqs`, `max-running-requests` or `max_batch_size`, over all
    /// decode workers and their data-parallel ranks. A cap on prefill is not judged. It is a note where not all clients
    /// decode at once: on agentic arms, whose sessions pause, and up to a quarter above the cap with separate prefill.
    "concurrency-cap", Warning, Arm(check)
}

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    let highest = it.jobs().filter_map(|job| Some((job.highest_conc(), judge(it, job)?))).max_by_key(|(conc, _)| *conc);
    Vec::from_iter(highest.map(|(_, finding)| finding))
}

fn judge(it: LinkedArm<'_>, job: &Job) -> Option<Diagnostic> {
    let (group, conc) = (job.decoders()?, job.highest_conc());
    let cap = product(&[&group.server.max_running, &group.workers]).filter(|cap| cap.value < conc)?.value;
    let message =
        format!("concurrency {conc} is above the {cap} requests that `{}` runs at once", file_name(&job.path));
    let finding = RULE.about(it.entry, group.server.max_running.clone()?.location, message);
    let finding = finding.with_related(it.locate_concurrency(), "the arm's concurrencies");
    let may_fit = it.kind() == ScenarioKind::AgenticCoding || (group.role == Role::Decode && conc - cap <= cap / 4);
    Some(if may_fit { graded(Severity::Note, finding) } else { finding.with_help("raise the cap, or drop the point") })
}
