//! Entries drafted from what a change does to the matrix, scripts and recipes.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use infx_config::{Repository, ScenarioKind};
use infx_matrix::diff::{Change, Diff, FieldChange, KeyDiff, Points, Status};
use infx_source::suggest::counted;
use infx_source::wildcard::matches;
use infx_source::{Diagnostic, Findings};

use crate::{Added, Entry, rule};

/// Above this, a key's changes are summed up in one line.
const MOST_LINES_FOR_A_KEY: usize = 8;

const NEW_CONFIG: &str = "Add the config, with ";
const AT_CONCURRENCY: &str = " at concurrency ";

/// The keys that a change calls to run, and why. It gives the entries that select them.
#[derive(Clone, Debug)]
pub struct Draft<'a> {
    head: &'a Repository,
    keys: IndexMap<String, Changed>,
}

#[derive(Clone, Debug, Default)]
struct Changed {
    scenarios: BTreeSet<ScenarioKind>,
    lines: IndexSet<String>,
    diff: Option<KeyDiff>,
}

impl<'a> Draft<'a> {
    /// Every key and scenario with new or changed points.
    pub fn of_points(diff: &Diff, head: &'a Repository) -> Self {
        let changed = |it: &KeyDiff| {
            (
                it.key.clone(),
                Changed { scenarios: it.scenarios_to_run(), lines: lines(it, head), diff: Some(it.clone()) },
            )
        };
        Self { head, keys: diff.keys.iter().map(changed).collect() }
    }

    /// Adds a key's scenarios whose script or recipe changed.
    pub fn add_file(&mut self, key: &str, scenarios: &[ScenarioKind], path: &str) {
        let changed = self.keys.entry(key.to_owned()).or_default();
        changed.scenarios.extend(scenarios);
        changed.lines.insert(format!("Update {path}"));
    }

    /// Entries for the keys and scenarios that none of `listed` selects.
    ///
    /// Keys share an entry where one `scenario-type` suits them all, so no unchanged scenario runs.
    /// Where the edition has `retired`, the keys that were removed get such an entry.
    pub fn entries(&self, listed: &[Added]) -> Vec<Entry> {
        let retirement = self.retirement(listed);
        let listed: Vec<_> = listed.iter().map(Added::entry).map(|entry| (entry, entry.configs(self.head))).collect();
        let is_listed = |key: &str, kind| {
            let mut running = listed.iter().filter(|(entry, _)| entry.selects(kind));
            running.any(|(_, configs)| configs.iter().any(|config| config.key == key))
        };
        let mut groups: IndexMap<Option<Vec<ScenarioKind>>, Vec<&str>> = IndexMap::new();
        for (key, changed) in &self.keys {
            let Some(config) = self.head.entry(key) else { continue };
            let to_run = Vec::from_iter(changed.scenarios.iter().copied().filter(|&kind| !is_listed(key, kind)));
            // An entry without `scenario-type` runs the default scenarios.
            let mut kinds = config.scenarios.iter().map(|scenario| scenario.workload.kind());
            let is_whole = kinds.all(|kind| to_run.contains(&kind) == kind.is_default());
            if !to_run.is_empty() {
                groups.entry((!is_whole).then_some(to_run)).or_default().push(key);
            }
        }
        let entry = |(scenario_type, keys): (_, Vec<&str>)| Entry {
            scenario_type,
            ..Entry::new(keys.iter().copied(), self.description(&keys))
        };
        groups.into_iter().map(entry).chain(retirement).collect()
    }

    /// A warning wherever an entry of `listed` no longer tells what the change does, as after a review cut some points.
    pub fn outdated(&self, listed: &[Added]) -> Findings {
        let diffs = |added: &Added| {
            let configs = added.entry().configs(self.head).into_iter();
            configs.filter_map(|config| self.keys.get(&config.key)?.diff.as_ref()).collect::<Vec<_>>()
        };
        let mut findings = Findings::new();
        let mut covered = IndexMap::<&str, (&KeyDiff, &Added, String)>::new();
        for added in listed {
            let diffs = diffs(added);
            for diff in &diffs {
                let (.., told) = covered.entry(&diff.key).or_insert((diff, added, String::new()));
                told.extend(added.entry().description.iter().flat_map(|line| [line, " "]));
            }
            findings.extend(added.descriptions().filter(|(line, _)| overstates(line, &diffs)).map(|(_, place)| {
                Diagnostic::warning(rule::ENTRY_OUTDATED, place, "this describes points that the change does not add")
                    .with_help("correct this line")
            }));
        }
        for (diff, added, told) in covered.into_values() {
            let is_told =
                |points: &&Points| points.conc.iter().all(|conc| numbers(&told).any(|number| number == *conc));
            let removed = diff.points.iter().filter(|points| points.change == Change::Removed && !is_told(points));
            findings.extend(removed.filter_map(|points| points_line(points, self.head)).map(|line| {
                let message = "the description does not mention the points that the change removes";
                Diagnostic::warning(rule::ENTRY_OUTDATED, added.field_location("description"), message)
                    .with_subject(&diff.key)
                    .with_help(format!("add a line such as `{line}`"))
            }));
        }
        findings
    }

    fn retirement(&self, listed: &[Added]) -> Option<Entry> {
        let patterns =
            || listed.iter().map(Added::entry).filter(|entry| entry.retired).flat_map(|entry| &entry.config_keys);
        let removed = self.keys.values().filter_map(|it| it.diff.as_ref()).filter(|it| it.status == Status::Removed);
        let keys = Vec::from_iter(removed.map(|it| &it.key).filter(|key| !patterns().any(|it| matches(it, key))));
        let line = format!("Retire {}", counted(keys.len(), "config"));
        (self.head.edition().has_retired() && !keys.is_empty())
            .then(|| Entry { retired: true, ..Entry::new(keys, [line]) })
    }

    /// Each change once, after the keys that it concerns unless those are all.
    fn description(&self, keys: &[&str]) -> Vec<String> {
        let mut concerned: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for &key in keys {
            self.keys[key].lines.iter().for_each(|line| concerned.entry(line).or_default().push(key));
        }
        let with_keys = |(line, some): (&str, Vec<&str>)| {
            if some.len() == keys.len() { line.to_owned() } else { format!("{}: {line}", some.join(", ")) }
        };
        concerned.into_iter().map(with_keys).collect()
    }
}

/// The words of `text` that are numbers, also after `c` or `conc`.
fn numbers(text: &str) -> impl Iterator<Item = u32> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    words.filter_map(|word| word.trim_start_matches("conc").trim_start_matches('c').trim_end_matches('.').parse().ok())
}

/// Whether this is a drafted line about new points, of which these keys do not gain all.
fn overstates(line: &str, diffs: &[&KeyDiff]) -> bool {
    let line = line.split_once(": ").map_or(line, |(_keys, line)| line);
    if let Some(count) = line.strip_prefix(NEW_CONFIG).and_then(|rest| numbers(rest).next()) {
        return diffs.iter().all(|diff| u32::try_from(diff.added()) != Ok(count));
    }
    let Some((_, concs)) = line.strip_prefix("Add ").and_then(|rest| rest.split_once(AT_CONCURRENCY)) else {
        return false;
    };
    let added = || diffs.iter().flat_map(|diff| &diff.points).filter(|points| points.change == Change::Added);
    concs.split(", ").filter_map(|conc| conc.parse().ok()).any(|conc: u32| !added().any(|it| it.conc.contains(&conc)))
}

fn lines(changed: &KeyDiff, head: &Repository) -> IndexSet<String> {
    if let (Status::Added, Some(config)) = (changed.status, head.entry(&changed.key)) {
        return [format!("{NEW_CONFIG}{} on {}", counted(changed.added(), "point"), config.image)].into();
    }
    let fields = changed.field_changes().into_iter().map(field_line);
    let lines: IndexSet<_> =
        fields.chain(changed.points.iter().filter_map(|points| points_line(points, head))).collect();
    if lines.len() <= MOST_LINES_FOR_A_KEY {
        return lines;
    }
    let image = changed.field_changes().into_iter().filter(|change| change.field == "image").map(field_line);
    image.chain([format!("Rework the search space: {}", changed.summary())]).collect()
}

fn field_line(FieldChange { field, from, to, .. }: &FieldChange) -> String {
    match (from, to) {
        (Some(from), Some(to)) => format!("Change {field} from {from} to {to}"),
        (None, Some(to)) => format!("Set {field} to {to}"),
        (_, None) => format!("Drop {field}"),
    }
}

fn points_line(points: &Points, head: &Repository) -> Option<String> {
    let verb = match points.change {
        Change::Added => "Add",
        Change::Removed => "Remove",
        Change::Changed(_) => return None,
    };
    let load = points.deployment.bucket(head.settings());
    let conc: Vec<String> = points.conc.iter().map(u32::to_string).collect();
    Some(format!("{verb} {load} on {}{AT_CONCURRENCY}{}", points.deployment.nodes, conc.join(", ")))
}
