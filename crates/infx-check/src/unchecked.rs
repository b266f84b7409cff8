//! What the rules could not judge, and why.

use std::collections::BTreeSet;

use infx_config::recipe::Whereabouts;
use infx_source::Severity;
use infx_source::suggest::counted;

use crate::snapshot::{Job, Snapshot};

pub(crate) fn reasons(snapshot: &Snapshot<'_>, base: Option<&Snapshot<'_>>) -> Vec<String> {
    let repository = snapshot.repository();
    let errors = snapshot.survey.findings.iter().filter(|found| found.severity == Severity::Error);
    let invalid: BTreeSet<_> = errors.filter_map(|found| found.subject.as_deref()).collect();
    let links = || snapshot.arms().flat_map(|it| &it.links.recipes);
    let elsewhere = links().filter(|link| link.whereabouts == Whereabouts::Elsewhere).count();
    let blank = snapshot.store.scripts().filter(|script| script.is_blank()).count();
    let single_node = || repository.entries().iter().filter(|entry| !entry.multinode);
    let is_scriptless =
        |key: &str| !snapshot.binds_recipes() && snapshot.arms_of(key).any(|it| it.scripts().next().is_none());
    let unplaced = single_node().filter(|it| !snapshot.knows_label(&it.runner) && is_scriptless(&it.key)).count();
    let unsized_nodes = single_node().filter(|entry| snapshot.gpus_per_node(&entry.runner).is_none()).count();
    let is_unread = |job: &Job| job.groups.iter().all(|group| group.engine.is_none());
    let unread = repository.keys().filter(|key| snapshot.arms_of(key).any(|it| it.jobs().any(is_unread))).count();
    let uncompared = repository.keys().filter(|key| base.is_some_and(|base| base.may_hide(key))).count();

    let counts = [
        (invalid.len(), "key", "across files: the entry has errors"),
        (uncompared, "key", "for a changelog entry: the base has errors, so what changed is not known"),
        (elsewhere, "reference", "to recipes that srt-slurm keeps itself"),
        (blank, "script", "with nothing but comments to read"),
        (unread, "key", "for what is served: no server of a known engine is found"),
        (unplaced, "key", "for scripts: the label is not in the runners file"),
        (unsized_nodes, "key", "for the GPUs of a node: the runners file has no `hardware` for the label"),
    ];
    let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
    let change = base.is_none().then(|| "new changelog entries and what they list, which needs a base".to_owned());
    counts.map(|(count, noun, why)| format!("{} {why}", counted(count, noun))).chain(change).collect()
}
