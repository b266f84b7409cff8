use infx_config::ScenarioKind;
use infx_source::{Diagnostic, Severity};

use super::{file_name, graded, in_jobs};
use crate::serving::{Fact, Server};
use crate::snapshot::{Cell, Job, LinkedArm};

rule! {
    /// An agentic speculative arm does not pin the golden acceptance length, or a fixed-length arm pins one.
    ///
    /// Agentic runs simulate acceptance, so the pin decides the result. It must be the value for the server's draft
    /// length, in either thinking mode, in a file of `golden_al_distribution/` whose name begins with the model prefix.
    /// If some of those names have the server's method, only those count. Fixed-length runs measure real acceptance.
    ///
    /// Pin that value: `SGLANG_SIMULATE_ACC_LEN`, vLLM's `synthetic_acceptance_length` with `rejection_sample_method:
    /// synthetic`, ATOM's `--spec-decode-acceptance-length` or `-rate`, or 1 less in
    /// `TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS`. A pin for a model with no curve is a note, and a repository with no
    /// curves need not pin.
    "golden-acceptance", Warning, Arm(check)
}

/// Curves have two decimals.
const TOLERANCE: f64 = 0.005;

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    in_jobs(it, judge)
}

fn judge(it: LinkedArm<'_>, job: &Job) -> Option<Diagnostic> {
    let (server, name) = (&job.decoders()?.server, file_name(&job.path));
    let (method, pin) = (server.speculation.as_ref(), server.acceptance.as_ref()?);
    if method.is_some_and(|method| method.value.is_none()) {
        return None;
    }
    match (it.kind() == ScenarioKind::AgenticCoding, pin.value) {
        (true, Some(length)) => judge_pin(it, server, &pin.with(length)),
        (true, None) if it.snapshot.curves.exist() => {
            let message = format!("`{name}` speculates without pinning an acceptance length");
            let help = match cells_for(it, server)[..] {
                [cell, ..] if server.draft_length.is_some() => format!("pin {}, from {}", cell.length, cell.location),
                _ => "pin the golden curve's value for the draft length".to_owned(),
            };
            Some(RULE.about(it.entry, method?.location.clone(), message).with_help(help))
        }
        (false, Some(length)) => {
            let message = format!("`{name}` simulates an acceptance length of {length:.2} on a fixed-length arm");
            Some(
                RULE.about(it.entry, pin.location.clone(), message)
                    .with_help("remove it: these runs measure real acceptance"),
            )
        }
        _ => None,
    }
}

fn judge_pin(it: LinkedArm<'_>, server: &Server, pin: &Fact<f64>) -> Option<Diagnostic> {
    let (prefix, pinned) = (&it.entry.model_prefix, pin.value);
    let at_pin = |message: String| RULE.about(it.entry, pin.location.clone(), message);
    let drafts = server.draft_length.as_ref();
    let at_length = drafts.map(|drafts| format!(" at draft length {}", drafts.value)).unwrap_or_default();
    let distance = |cell: &&Cell| (cell.length - pinned).abs();
    let Some(nearest) = cells_for(it, server).into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b))) else {
        let finding = at_pin(format!("`{prefix}` has no golden value{at_length} to hold the pin of {pinned:.2} to"));
        let has_curve = it.snapshot.curves.of(prefix).next().is_some();
        let severity = if has_curve { Severity::Warning } else { Severity::Note };
        let finding = graded(severity, finding.with_help("add the measurement, or say where the number comes from"));
        return it.snapshot.curves.exist().then_some(finding);
    };
    if distance(&nearest) <= TOLERANCE {
        return None;
    }
    let finding = at_pin(format!("acceptance length {pinned:.2} is not the golden value of `{prefix}`{at_length}"))
        .with_related(nearest.location.clone(), format!("the nearest that fits is {}", nearest.length))
        .with_help("take the curve's value for the server's draft length");
    Some(
        drafts
            .iter()
            .fold(finding, |finding, drafts| finding.with_related(drafts.location.clone(), "the draft length")),
    )
}

/// The values that the server may pin.
fn cells_for<'a>(it: LinkedArm<'a>, server: &Server) -> Vec<&'a Cell> {
    let mut cells: Vec<&Cell> = it.snapshot.curves.of(&it.entry.model_prefix).collect();
    let method =
        server.speculation.as_ref().and_then(|method| method.value.as_deref()).unwrap_or_default().to_lowercase();
    // To SGLang, a model's own multi-token prediction is `EAGLE` or `NEXTN`.
    let method = if method == "eagle" || method == "nextn" { "mtp" } else { &method };
    let is_of_method = |cell: &&Cell| file_name(cell.location.file()).split(['_', '-', '.']).any(|word| word == method);
    if cells.iter().any(is_of_method) {
        cells.retain(is_of_method);
    }
    cells.retain(|cell| server.draft_length.as_ref().is_none_or(|drafts| drafts.value == cell.drafts));
    cells
}
