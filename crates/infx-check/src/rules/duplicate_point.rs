use std::collections::HashMap;

use infx_matrix::Deployment;
use infx_source::{Diagnostic, Severity};

use super::graded;
use crate::snapshot::{LinkedArm, Snapshot};

rule! {
    /// One key runs the same point twice.
    ///
    /// The second job costs GPU time, and its result takes the name of the first.
    ///
    /// Remove the concurrency from one arm. The same point under two keys is only a note, since they run apart.
    "duplicate-point", Warning, State(check)
}

fn check(snapshot: &Snapshot<'_>) -> Vec<Diagnostic> {
    let mut seen: HashMap<&Deployment, HashMap<u32, LinkedArm<'_>>> = HashMap::new();
    let mut findings = Vec::new();
    for it in snapshot.arms() {
        let Some(first) = it.links.rows.first() else { continue };
        let points = seen.entry(&first.deployment).or_default();
        for &conc in it.links.rows.iter().flat_map(|row| row.conc.iter()) {
            findings.extend(points.insert(conc, it).map(|first| describe(first, it, conc)));
        }
    }
    findings
}

fn describe(first: LinkedArm<'_>, again: LinkedArm<'_>, conc: u32) -> Diagnostic {
    let finding = if first.entry.key == again.entry.key {
        let message = format!("concurrency {conc} runs twice with the same settings");
        RULE.about(again.entry, again.locate_concurrency(), message).with_help("remove one")
    } else {
        let message = format!("`{}` runs some of the same points", first.entry.key);
        graded(Severity::Note, RULE.about(again.entry, again.locate_concurrency(), message))
    };
    if first.locate_concurrency() == again.locate_concurrency() {
        finding
    } else {
        finding.with_related(first.locate_concurrency(), "first here")
    }
}
