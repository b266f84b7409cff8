//! The config keys that an entry names.

use indexmap::IndexMap;
use infx_config::{Entry as Config, Repository};
use infx_source::suggest::{did_you_mean, excerpt};
use infx_source::wildcard::matches;
use infx_source::{Diagnostic, Location};

use super::Configs;
use crate::{Entry, rule};

impl Entry {
    /// The configs that `config-keys` matches, each once, in the order of the patterns.
    pub fn configs<'r>(&self, repository: &'r Repository) -> Vec<&'r Config> {
        let matching = |pattern| repository.entries().iter().filter(move |config| matches(pattern, &config.key));
        let configs = self.config_keys.iter().flat_map(|pattern| matching(pattern));
        configs.map(|config| (&config.key, config)).collect::<IndexMap<_, _>>().into_values().collect()
    }
}

/// The error for a pattern that matches no key, not even that of a config with mistakes of its own.
pub(super) fn unmatched(pattern: &str, place: Location, configs: Configs<'_>) -> Option<Diagnostic> {
    let known = || configs.repository.keys();
    if known().chain(configs.broken_keys()).any(|key| matches(pattern, key)) {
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
