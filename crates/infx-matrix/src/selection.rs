//! Which rows to make. `full-sweep` and `test-config` are two selections over one expansion.

use std::fmt;

use glob::Pattern;
use indexmap::{IndexMap, IndexSet};
use infx_config::{Concurrency, Edition, Entry, Lengths, Repository, ScenarioKind};

use crate::Error;

/// Which rows run an eval, and whether the others stay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evals {
    /// Every row stays, and a few also run an eval.
    #[default]
    Marked,
    /// No row runs one (`--no-evals`).
    None,
    /// Only the chosen rows stay, agentic ones included, and run no benchmark (`--evals-only`).
    Only,
    /// Likewise, with every row that can run an eval chosen (`--all-evals`).
    All,
    /// The trimmed throughput rows, then the trimmed eval-only rows (`--smoke`).
    Smoke,
}

/// Which rows to make. The default is a full sweep; an empty list keeps everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Config keys, in the order to expand them. One with `*` or `?` is a pattern. `None` is all.
    pub keys: Option<Vec<String>>,
    /// Keeps the config keys that start with one of these; from edition 2026-11, with one of these and `-`.
    pub key_prefixes: Vec<String>,
    /// Keeps these precisions.
    pub precisions: Vec<String>,
    /// Keeps these frameworks.
    pub frameworks: Vec<String>,
    /// Keeps these runner labels, which the runners file must have.
    pub runner_labels: Vec<String>,
    /// Keeps only multi-node entries, or only single-node ones.
    pub multi_node: Option<bool>,
    /// Replaces the label by each of its runners whose name has this text.
    pub runner_node_filter: Option<String>,
    /// Keeps these kinds of scenario. Video is left out unless it is named.
    pub scenarios: Vec<ScenarioKind>,
    /// Keeps the fixed-length scenarios with these names, such as `8k1k`. Agentic ones stay.
    pub seq_lens: Vec<String>,
    /// Skips single-node fixed-length arms with a higher `tp`.
    pub max_tp: Option<u32>,
    /// Lowers the `ep` of single-node fixed-length arms to this.
    pub max_ep: Option<u32>,
    /// The factor between the concurrencies of a range; 2 if `None`.
    pub step: Option<u32>,
    /// The lowest concurrency.
    pub min_conc: Option<u32>,
    /// The highest concurrency. A fixed-length arm wholly above it runs at it.
    pub max_conc: Option<u32>,
    /// Keeps these concurrencies.
    pub concs: Vec<u32>,
    /// Keeps the rows with these names, each of which must match exactly one.
    pub exp_names: Vec<String>,
    /// Which rows run an eval, and whether the others stay.
    pub evals: Evals,
    /// Keeps each deployment's lowest concurrency.
    pub trim: bool,
}

impl Selection {
    /// Every row of these config keys or patterns.
    pub fn keys(keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { keys: Some(keys.into_iter().map(Into::into).collect()), ..Self::default() }
    }

    /// The same selection with another choice of evals.
    #[must_use]
    pub fn with_evals(self, evals: Evals) -> Self {
        Self { evals, ..self }
    }

    pub(crate) fn step(&self) -> u32 {
        self.step.unwrap_or(Concurrency::DEFAULT_STEP)
    }

    pub(crate) fn check(&self, repository: &Repository) -> Result<(), Error> {
        let refuse = |message: &str| Err(Error::Inconsistent(message.to_owned()));
        if self.step() < 2 {
            return refuse("--step-size must be greater than 1");
        }
        if [self.min_conc, self.max_conc, self.max_tp, self.max_ep].contains(&Some(0)) {
            return refuse("--min-conc, --max-conc, --max-tp and --max-ep must be at least 1");
        }
        if self.min_conc.zip(self.max_conc).is_some_and(|(min, max)| min > max) {
            return refuse("--min-conc must not be above --max-conc");
        }
        if repository.edition().has_strict_filters() {
            self.check_names(repository)?;
        }
        let runners = repository.runners();
        match self.runner_labels.iter().find(|label| runners.names(label).is_empty()) {
            Some(label) => Err(Error::unknown("unknown runner type", label, runners.labels())),
            None => Ok(()),
        }
    }

    /// Refuses a precision, framework or prefix that no entry has.
    fn check_names(&self, repository: &Repository) -> Result<(), Error> {
        let known = |field: fn(&Entry) -> &str| IndexSet::<_>::from_iter(repository.entries().iter().map(field));
        let check = |what, wanted: &[String], known: IndexSet<&str>| match wanted
            .iter()
            .find(|it| !known.contains(it.as_str()))
        {
            Some(name) => Err(Error::unknown(what, name, known.iter().copied())),
            None => Ok(()),
        };
        check("no entry has the precision", &self.precisions, known(|entry| &entry.precision))?;
        check("no entry has the framework", &self.frameworks, known(|entry| &entry.framework))?;
        let is_unused = |prefix: &&String| !repository.keys().any(|key| has_prefix(key, prefix, repository.edition()));
        let unused = Vec::from_iter(self.key_prefixes.iter().filter(is_unused).cloned());
        let first_words = known(|entry| entry.key.split_once('-').map_or("", |(word, _)| word));
        check("no config key has the model prefix", &unused, first_words)
    }

    pub(crate) fn keeps_scenario(&self, kind: ScenarioKind) -> bool {
        if self.scenarios.is_empty() { kind.is_default() } else { self.scenarios.contains(&kind) }
    }

    pub(crate) fn lengths(&self, repository: &Repository) -> Result<Vec<Lengths>, Error> {
        let known = &repository.settings().seq_lens;
        let unknown = |name: &String| Error::unknown("unknown sequence length", name, known.keys().map(String::as_str));
        self.seq_lens.iter().map(|name| known.get(name).copied().ok_or_else(|| unknown(name))).collect()
    }

    /// The entries that `keys` names, each once, in the order of the arguments.
    /// The entries that [`keys`](Self::keys) names, each once. No other filter applies.
    pub fn entries<'a>(&self, repository: &'a Repository) -> Result<Vec<&'a Entry>, Error> {
        let Some(keys) = &self.keys else { return Ok(repository.entries().iter().collect()) };
        let mut entries = IndexMap::new();
        for key in keys {
            entries.extend(matching(repository, key)?.into_iter().map(|entry| (&entry.key, entry)));
        }
        Ok(entries.into_values().collect())
    }

    /// The filter, if any, that drops a whole entry.
    pub(crate) fn rejects(&self, entry: &Entry, edition: Edition) -> Option<Filter> {
        let has_prefix = self.key_prefixes.is_empty()
            || self.key_prefixes.iter().any(|prefix| has_prefix(&entry.key, prefix, edition));
        let tests = [
            (Filter::KeyPrefix, has_prefix),
            (Filter::Precision, keeps(&self.precisions, &entry.precision)),
            (Filter::Framework, keeps(&self.frameworks, &entry.framework)),
            (Filter::RunnerLabel, keeps(&self.runner_labels, &entry.runner)),
            (Filter::SingleNode, self.multi_node != Some(false) || !entry.multinode),
            (Filter::MultiNode, self.multi_node != Some(true) || entry.multinode),
        ];
        tests.into_iter().find(|(_, passes)| !passes).map(|(filter, _)| filter)
    }
}

fn has_prefix(key: &str, prefix: &str, edition: Edition) -> bool {
    key.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('-') || !edition.has_strict_filters())
}

pub(crate) fn keeps<T: PartialEq>(wanted: &[T], value: &T) -> bool {
    wanted.is_empty() || wanted.contains(value)
}

fn matching<'a>(repository: &'a Repository, key: &str) -> Result<Vec<&'a Entry>, Error> {
    if !key.contains(['*', '?']) {
        return repository
            .entry(key)
            .map(|entry| vec![entry])
            .ok_or_else(|| Error::unknown("unknown config key", key, repository.keys()));
    }
    // To fnmatch, a run of stars is one star.
    let mut characters: Vec<char> = key.chars().collect();
    characters.dedup_by(|next, previous| (*previous, *next) == ('*', '*'));
    let pattern = Pattern::new(&String::from_iter(characters))
        .map_err(|error| Error::Inconsistent(format!("`{key}` is not a pattern: {}", error.msg)))?;
    let entries: Vec<_> = repository.entries().iter().filter(|entry| pattern.matches(&entry.key)).collect();
    if entries.is_empty() { Err(Error::unknown("no config key matches", key, repository.keys())) } else { Ok(entries) }
}

/// A part of a [`Selection`] that can drop rows, in the order in which they apply.
///
/// It displays as its command-line flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the field of `Selection` that it is named for")]
pub enum Filter {
    KeyPrefix,
    Precision,
    Framework,
    RunnerLabel,
    SingleNode,
    MultiNode,
    RunnerNode,
    Scenario,
    SeqLen,
    MaxTp,
    MinConc,
    MaxConc,
    Conc,
    EvalsOnly,
    AllEvals,
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::KeyPrefix => "--model-prefix",
            Self::Precision => "--precision",
            Self::Framework => "--framework",
            Self::RunnerLabel => "--runner-type",
            Self::SingleNode => "--single-node",
            Self::MultiNode => "--multi-node",
            Self::RunnerNode => "--runner-node-filter",
            Self::Scenario => "--scenario-type",
            Self::SeqLen => "--seq-lens",
            Self::MaxTp => "--max-tp",
            Self::MinConc => "--min-conc",
            Self::MaxConc => "--max-conc",
            Self::Conc => "--conc",
            Self::EvalsOnly => "--evals-only",
            Self::AllEvals => "--all-evals",
        })
    }
}
