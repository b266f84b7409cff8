//! Each key and scenario runs once, for the first entry that wants it.

use std::collections::HashSet;

use indexmap::IndexMap;
use infx_config::{Repository, ScenarioKind};

use crate::Entry;

/// Keys that are expanded together, since evals are chosen among the rows of one expansion.
pub(super) struct Group<'r> {
    pub keys: Vec<&'r str>,
    pub scenarios: Vec<ScenarioKind>,
}

#[derive(Default)]
pub(super) struct Claims<'r>(HashSet<(&'r str, ScenarioKind)>);

impl<'r> Claims<'r> {
    /// Claims what an entry selects, and groups its keys by the scenarios that were still free.
    pub(super) fn claim(&mut self, entry: &Entry, repository: &'r Repository) -> Vec<Group<'r>> {
        let mut groups: IndexMap<Vec<ScenarioKind>, Vec<&str>> = IndexMap::new();
        for config in entry.configs(repository) {
            let wanted = ScenarioKind::all().filter(|&kind| entry.selects(kind));
            let free: Vec<_> = wanted.filter(|&kind| self.0.insert((&config.key, kind))).collect();
            if !free.is_empty() {
                groups.entry(free).or_default().push(&config.key);
            }
        }
        groups.into_iter().map(|(scenarios, keys)| Group { keys, scenarios }).collect()
    }
}
