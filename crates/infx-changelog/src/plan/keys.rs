//! The config keys that an entry names.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use infx_config::{Entry as Config, Repository, ScenarioKind};
use infx_source::suggest::{did_you_mean, excerpt};
use infx_source::wildcard::matches;
use infx_source::{Diagnostic, Location};

use super::Configs;
use crate::{Entry, rule};

impl Entry {
    /// The configs that `config-keys` matches, each once, in the order of the patterns. A `retired` entry has none.
    pub fn configs<'r>(&self, repository: &'r Repository) -> Vec<&'r Config> {
        let matching = |pattern| repository.entries().iter().filter(move |config| matches(pattern, &config.key));
        let configs = self.config_keys.iter().filter(|_| !self.retired).flat_map(|pattern| matching(pattern));
        configs.map(|config| (&config.key, config)).collect::<IndexMap<_, _>>().into_values().collect()
    }

    /// This entry, made to select every scenario of its configs. Video runs only where `scenario-type` names it.
    #[must_use]
    pub fn covering(self, repository: &Repository) -> Self {
        let kinds: BTreeSet<_> = self.configs(repository).into_iter().flat_map(scenario_kinds).collect();
        let scenario_type = kinds.iter().any(|kind| !kind.is_default()).then(|| kinds.into_iter().collect());
        Self { scenario_type, ..self }
    }
}

fn scenario_kinds(config: &Config) -> impl Iterator<Item = ScenarioKind> {
    config.scenarios.iter().map(|scenario| scenario.workload.kind())
}

/// The error for a key that has video, and none of the entry's scenarios. A pattern may pass over such keys.
pub(super) fn unselected_video(entry: &Entry, key: &str, place: Location, head: &Repository) -> Option<Diagnostic> {
    let kinds = Vec::from_iter(scenario_kinds(head.entry(key)?));
    (kinds.contains(&ScenarioKind::VideoGeneration) && !kinds.iter().any(|&kind| entry.selects(kind))).then(|| {
        let message = format!("`{}` would run nothing: the entry does not name `video-generation`", excerpt(key));
        Diagnostic::error(rule::VIDEO_UNSELECTED, place, message).with_help("list it under `scenario-type`")
    })
}

/// The error for a pattern of a `retired` entry that matches no key of the base, or one that the head still has.
pub(super) fn not_retired(pattern: &str, place: Location, base: Configs<'_>, head: Configs<'_>) -> Option<Diagnostic> {
    let mut retired = base.all_keys().filter(|key| matches(pattern, key)).peekable();
    if retired.peek().is_none() {
        let message = format!("`{}` cannot be retired: the base has no such key", excerpt(pattern));
        let help = did_you_mean(pattern, base.repository.keys());
        let help = help.unwrap_or_else(|| "name a key that this change removes".to_owned());
        return base.knows_keys().then(|| Diagnostic::error(rule::RETIRED_ENTRY, place, message).with_help(help));
    }
    let kept = retired.find(|&key| head.all_keys().any(|other| other == key))?;
    let message = format!("`{}` is retired, but a master config still has it", excerpt(kept));
    let found =
        Diagnostic::error(rule::RETIRED_ENTRY, place, message).with_help("remove the config, or delete `retired`");
    Some(
        head.repository
            .entry(kept)
            .into_iter()
            .fold(found, |found, it| found.with_related(it.key_place.location(), "here")),
    )
}

/// The error for a pattern that matches no key, not even that of a config with mistakes of its own.
pub(super) fn unmatched(pattern: &str, place: Location, configs: Configs<'_>) -> Option<Diagnostic> {
    let known = || configs.repository.keys();
    if configs.all_keys().any(|key| matches(pattern, key)) {
        return None;
    }
    let shown = excerpt(pattern);
    let message = if pattern.contains('*') {
        format!("no config key matches `{shown}`")
    } else {
        format!("unknown config key `{shown}`")
    };
    let help = if pattern.contains(['?', '[']) {
        "only `*` is a wildcard here".to_owned()
    } else if pattern.trim().contains([',', '，', ' ']) {
        "give each key a line of its own".to_owned()
    } else {
        did_you_mean(pattern, known()).unwrap_or_else(|| "name a key of a master config".to_owned())
    };
    Some(Diagnostic::error(rule::UNKNOWN_KEY, place, message).with_help(help))
}
