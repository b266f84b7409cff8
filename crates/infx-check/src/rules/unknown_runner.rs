use infx_config::{Entry, Label};
use infx_source::Diagnostic;
use infx_source::suggest::closest;

use crate::snapshot::{Fleet, Snapshot};

rule! {
    /// An entry's runner label is not in the runners file, or one of its runners cannot launch a job.
    ///
    /// A job with a label that no runner carries waits until GitHub gives up. It is a warning, since the label may exist
    /// on GitHub alone. A runner's fleet is its name up to the first `_`, and needs `runners/launch_FLEET.sh` or a
    /// fleet profile. From edition 2026-11, its cluster's record is enough.
    ///
    /// Correct the label or list it, or add what launches the fleet's jobs.
    "unknown-runner", Warning, State(check)
}

fn check(snapshot: &Snapshot<'_>) -> Vec<Diagnostic> {
    let Some(runners) = snapshot.repository().runners().place() else { return Vec::new() };
    let mut findings = Vec::new();
    for entry in snapshot.repository().entries() {
        let Some(names) = runners.node().find(&["labels", &entry.runner]) else {
            findings.push(unknown_label(entry, snapshot));
            continue;
        };
        let needs_launcher = !snapshot.fleets.are_in_doubt && !snapshot.binds_recipes();
        for fleet in snapshot.fleets.behind(&entry.runner).filter(|it| needs_launcher && !it.can_launch()) {
            let runner = names.items().find(|name| Label::new(name.text()).fleet() == fleet.name).unwrap_or(names);
            let message = format!("the fleet `{}` has no launcher or profile", fleet.name);
            let profiles = &snapshot.repository().settings().paths.fleets;
            findings.push(
                RULE.about(entry, entry.place.location_of(&["runner"]), message)
                    .with_related(runner.location(), "this runner carries the label")
                    .with_help(format!("add {} or {profiles}/{}.yaml", Fleet::launcher_path(&fleet.name), fleet.name)),
            );
        }
    }
    findings
}

fn unknown_label(entry: &Entry, snapshot: &Snapshot<'_>) -> Diagnostic {
    let (label, runners) = (&entry.runner, snapshot.repository().runners());
    let as_cluster = runners.labels().find(|known| Label::new(known).cluster() == Some(label));
    let hardware = |label: &str| Label::new(label).hardware().to_owned();
    let on_same_hardware = || closest(label, runners.labels().filter(|known| hardware(known) == hardware(label)));
    let help = match as_cluster.or_else(on_same_hardware).or_else(|| closest(label, runners.labels())) {
        Some(known) => format!("did you mean `{known}`? If not, list it under `labels`"),
        None => "list it under `labels`".to_owned(),
    };
    let message = format!("the label `{label}` is not in {}", snapshot.repository().settings().paths.runners);
    RULE.about(entry, entry.place.location_of(&["runner"]), message).with_help(help)
}
