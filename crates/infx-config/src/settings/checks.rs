//! The settings of `infx-check`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// Rule settings and waivers.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct CheckSettings {
    /// Findings that are known and accepted.
    pub waivers: Vec<Waiver>,
    /// Another level for a rule, by the rule's name.
    pub levels: BTreeMap<String, Level>,
    /// Models, or scenarios of a model, that are no longer benchmarked.
    pub retired: Vec<Retired>,
    /// For each engine, patterns for its own image repositories. An engine is a word of a framework's name.
    pub engine_images: BTreeMap<String, Vec<String>>,
    /// The fixed-length buckets that a workflow reads [default: every named sequence length].
    pub buckets: Option<Vec<String>>,
    /// The most jobs that one bucket may hold.
    #[schemars(range(min = 1))]
    pub max_jobs: usize,
}

impl Default for CheckSettings {
    fn default() -> Self {
        let own = |engine: &str, pattern: &str| (engine.to_owned(), vec![pattern.to_owned()]);
        Self {
            waivers: Vec::new(),
            levels: BTreeMap::new(),
            retired: Vec::new(),
            engine_images: [own("sglang", "lmsysorg/*"), own("vllm", "vllm/*")].into(),
            buckets: None,
            max_jobs: 256,
        }
    }
}

/// Accepts one rule's findings at one place.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Waiver {
    /// The rule's name.
    #[schemars(length(min = 1))]
    pub rule: String,
    /// A config key, or a file's path from the root. `*` stands for any text.
    #[schemars(length(min = 1))]
    pub place: String,
    /// Why the finding is acceptable.
    #[schemars(length(min = 1))]
    pub reason: String,
}

/// How much a rule's findings matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// They are not reported.
    Ignore,
    /// They are reported, and never fail the check.
    Warning,
    /// They fail the check.
    Error,
}

/// A model, a scenario, or a scenario of one model, that is no longer benchmarked.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Retired {
    /// A model prefix. `*` stands for any text.
    #[schemars(length(min = 1))]
    pub model_prefix: String,
    /// `fixed-seq-len`, `agentic-coding`, or a sequence length's name such as `1k1k` [default: all].
    #[serde(default)]
    pub scenario: Option<String>,
    /// Only this precision [default: all].
    #[serde(default)]
    pub precision: Option<String>,
    /// Only the arms that speculate, or only those that do not [default: both].
    #[serde(default)]
    pub speculative: Option<bool>,
    /// The first day on which it holds, in UTC, as `YYYY-MM-DD` [default: always].
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub since: Option<jiff::civil::Date>,
    /// Whether it is announced and not yet enacted, so that it only warns.
    #[serde(default)]
    pub announced: bool,
    /// Why.
    #[serde(default)]
    pub reason: Option<String>,
}
