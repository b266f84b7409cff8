use std::collections::BTreeSet;

use indexmap::IndexSet;
use infx_changelog::{Draft, Entry};
use infx_config::ScenarioKind;
use infx_matrix::diff::{self, KeyDiff, Status};
use infx_source::suggest::{counted, quoted_list};
use infx_source::{Diagnostic, Fix, Location, Severity, wildcard};

use super::{file_name, graded};
use crate::change::Change;
use crate::graph::Item;

rule! {
    /// A key has new or changed points, and no new changelog entry selects that key and scenario.
    ///
    /// Only the changelog schedules jobs. The change would be merged without having run, and the published results
    /// would no longer be those of the config.
    ///
    /// List the key; `infx-check --base --fix` drafts the entry. It is a warning if points or the key were only
    /// removed, or if only the key's script or recipe changed. A file that scripts share gets one warning, and only if
    /// none of its keys is listed. Comments, reordering, and a range rewritten as the same list are no change.
    "change-not-listed", Error, Change(check)
}

const DRAFT: &str = "list the key in a new changelog entry: `infx-changelog add --from-diff` drafts one";
const MOST_KEYS_NAMED: usize = 3;

type Listed<'a> = BTreeSet<(&'a str, ScenarioKind)>;

fn check(change: &Change<'_>) -> Vec<Diagnostic> {
    let listed = change.listed();
    let mut findings: Vec<_> = change.diff.keys.iter().filter_map(|key| for_points(change, key, &listed)).collect();
    findings.extend(for_own_files(change, &listed, &findings));
    findings.retain(|found| !found.subject.as_ref().is_some_and(|key| change.is_named_by_broken_entry(key)));
    findings.extend(change.shared_files.iter().filter_map(|path| for_shared_file(change, path, &listed)));
    let fix = missing_entries(change);
    let with_fix =
        |found: Diagnostic| if found.severity == Severity::Error { found.with_fix(fix.clone()) } else { found };
    findings.into_iter().map(with_fix).collect()
}

/// One fix serves every key, so that they share an entry. It waits until the configs and the changelog are sound.
fn missing_entries(change: &Change<'_>) -> Option<Fix> {
    let mut entries = Draft::of_points(&change.diff, change.head.repository()).entries(change.added());
    if let Some(link) = change.links.own() {
        entries.iter_mut().for_each(|entry| entry.pr_link.clone_from(&link));
    }
    let is_sound = change.is_changelog_sound() && !change.head.survey.findings.has_errors();
    (!entries.is_empty() && is_sound).then(|| Entry::appending(&change.texts[1], &entries))
}

fn for_points(change: &Change<'_>, changed: &KeyDiff, listed: &Listed<'_>) -> Option<Diagnostic> {
    let key = changed.key.as_str();
    let Some(entry) = change.head.repository().entry(key) else { return for_removed_key(change, changed) };
    let is_listed = |kind: ScenarioKind| listed.contains(&(key, kind));
    let at_key = |message: String| RULE.about(entry, entry.key_place.location(), message);
    let Some(unlisted) = changed.scenarios_to_run().into_iter().find(|&kind| !is_listed(kind)) else {
        let message = format!("{}, and no new changelog entry says so", changed.summary());
        return (!ScenarioKind::all().any(is_listed)).then(|| graded(Severity::Warning, at_key(message)));
    };

    let names_key =
        |added: &&infx_changelog::Added| added.entry().configs(change.head.repository()).iter().any(|it| it.key == key);
    let mut finding = match change.added().iter().find(names_key) {
        Some(added) => {
            at_key(format!("{}, but no new changelog entry selects its `{unlisted}` points", changed.summary()))
                .with_related(added.field_location("scenario-type"), "this leaves them out")
                .with_help(format!("add `{unlisted}` to `scenario-type`"))
        }
        None => at_key(format!("{}, but no new changelog entry lists the key", changed.summary())).with_help(DRAFT),
    };
    if changed.status == Status::Changed {
        finding =
            first_difference(change, changed).into_iter().fold(finding, |it, at| it.with_related(at, "changed here"));
    }
    Some(finding)
}

/// The entry's field that changed, or else the first arm with a new point.
fn first_difference(change: &Change<'_>, changed: &KeyDiff) -> Option<Location> {
    let entry = change.head.repository().entry(&changed.key)?.place.node();
    let points = changed.points.iter().find(|points| points.change != diff::Change::Removed)?;
    let field = points.change.fields().iter().find_map(|field| entry.get(field.field.as_str()));
    field.map(|value| value.location()).or_else(|| Some(points.origin.as_ref()?.arm.location()))
}

/// Only a `retired` entry can list a key that is gone, so any new entry that mentions it will do too.
fn for_removed_key(change: &Change<'_>, changed: &KeyDiff) -> Option<Diagnostic> {
    let old = change.base.repository().entry(&changed.key)?;
    let mut descriptions = change.added().iter().flat_map(|added| &added.entry().description);
    let retirements = change.added().iter().map(|added| added.entry()).filter(|entry| entry.retired);
    let is_retired = retirements.flat_map(|entry| &entry.config_keys).any(|it| wildcard::matches(it, &changed.key));
    if is_retired || descriptions.any(|line| line.contains(&changed.key)) {
        return None;
    }
    let place = Location::file_start(old.key_place.location().file());
    let message = format!("{}, and no new changelog entry says so", changed.summary());
    Some(graded(Severity::Warning, RULE.about(old, place, message)))
}

fn for_own_files(change: &Change<'_>, listed: &Listed<'_>, so_far: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut reported: BTreeSet<&str> = so_far.iter().filter_map(|found| found.subject.as_deref()).collect();
    let mut findings = Vec::new();
    for &it in change.graph.arms.iter().filter(|it| !listed.contains(&(it.entry.key.as_str(), it.kind()))) {
        let key = it.entry.key.as_str();
        if reported.contains(key) || change.base.repository().entry(key).is_none() {
            continue;
        }
        let Some(file) = change.changed_files_of(it).into_iter().next() else { continue };
        let message = format!("`{}` changed, but no new changelog entry runs it for this key", file_name(file.file()));
        let finding = RULE.about(it.entry, it.entry.key_place.location(), message).with_related(file, "this changed");
        findings.push(graded(Severity::Warning, finding.with_help("list the key, unless its results cannot change")));
        reported.insert(key);
    }
    findings
}

fn for_shared_file(change: &Change<'_>, path: &str, listed: &Listed<'_>) -> Option<Diagnostic> {
    let item = change.graph.items().find(|item| **item == Item::File(path))?;
    let arms: Vec<_> = change.graph.arms_running(item).into_iter().map(|index| change.graph.arms[index]).collect();
    if arms.iter().any(|it| listed.contains(&(it.entry.key.as_str(), it.kind()))) {
        return None;
    }
    let first = arms.first()?.entry;
    let keys: IndexSet<&str> = arms.iter().map(|it| it.entry.key.as_str()).collect();
    let more = if keys.len() > MOST_KEYS_NAMED { ", …" } else { "" };
    let message = format!(
        "the file changed, but no new changelog entry lists a key that uses it ({}: {}{more})",
        counted(keys.len(), "key"),
        quoted_list(keys.iter().take(MOST_KEYS_NAMED)),
    );
    let finding =
        RULE.at(Location::file_start(path), message).with_related(first.key_place.location(), "this key uses it");
    Some(graded(Severity::Warning, finding.with_help(format!("`infx-check impact {path}` lists them all"))))
}
