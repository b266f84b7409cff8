//! The editions of InferenceX's schema, and the questions on which they differ.

use std::fmt;
use std::str::FromStr;

use infx_source::yaml::{Document, Node};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A version of the config schema and of the rows made from it.
///
/// Code asks an edition what it has, and never compares editions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Edition {
    /// InferenceX as of August 2026.
    #[default]
    #[serde(rename = "2026-08")]
    August2026,
    /// Adds `worker`, `num-nodes`, `require-power` and `no-evals`, and counts each row's nodes.
    #[serde(rename = "2026-09")]
    September2026,
    /// Every arm names a recipe, which is bound to its rows. Adds `clusters`, `gpus-per-worker` and video.
    #[serde(rename = "2026-11")]
    November2026,
}

/// The field that only November's master files have.
pub(crate) const NOVEMBER_FIELD: &str = "gpus-per-worker";

/// A folder that only September's repositories have.
pub(crate) const SEPTEMBER_FOLDER: &str = "infx/matrix";

impl Edition {
    pub(crate) const ALL: [Self; 3] = [Self::August2026, Self::September2026, Self::November2026];

    /// The name that `--edition` and `infx.yaml` use.
    pub fn name(self) -> &'static str {
        match self {
            Self::August2026 => "2026-08",
            Self::September2026 => "2026-09",
            Self::November2026 => "2026-11",
        }
    }

    /// An aggregated multi-node arm has `worker`, not `prefill` and `decode`.
    pub fn has_aggregated_workers(self) -> bool {
        self >= Self::September2026
    }

    /// An aggregated arm has `num-nodes`.
    pub(crate) fn has_num_nodes(self) -> bool {
        self == Self::September2026
    }

    /// A fixed-length scenario may have `require-power`.
    pub fn has_require_power(self) -> bool {
        self >= Self::September2026
    }

    /// A changelog entry may have `no-evals`.
    pub fn has_no_evals(self) -> bool {
        self >= Self::September2026
    }

    /// Multi-node rows have `node-count`.
    pub fn counts_nodes(self) -> bool {
        self >= Self::September2026
    }

    /// Eval rows name their framework and suite, and some models use their vendor's.
    pub fn names_evals(self) -> bool {
        self >= Self::September2026
    }

    /// Trimming merges the multi-node rows of one deployment.
    pub fn trims_across_multi_node_rows(self) -> bool {
        self >= Self::September2026
    }

    /// Every arm names a recipe that is bound to its rows and hashed with them, and runners belong to `clusters`.
    pub fn binds_recipes(self) -> bool {
        self >= Self::November2026
    }

    /// There are `video-generation` scenarios.
    pub fn has_video(self) -> bool {
        self >= Self::November2026
    }

    /// A changelog entry may have `retired`.
    pub fn has_retired(self) -> bool {
        self >= Self::November2026
    }

    /// Agentic rows are picked for evals by default, and no eval runs twice.
    pub fn has_unique_evals(self) -> bool {
        self >= Self::November2026
    }

    /// A filter's value that nothing has is an error.
    pub fn has_strict_filters(self) -> bool {
        self >= Self::November2026
    }

    /// The edition that a master file's fields call for.
    pub(crate) fn needed_by(master: &Document) -> Self {
        if find_key(master, NOVEMBER_FIELD).is_some() {
            return Self::November2026;
        }
        let is_new_arm = |arm: Node<'_>| arm.get("worker").is_some() || arm.get("num-nodes").is_some();
        let is_new = |scenario: Node<'_>| {
            scenario.get("require-power").is_some()
                || scenario.get("search-space").is_some_and(|arms| arms.items().any(is_new_arm))
        };
        let by_kind = master.root().entries().filter_map(|(_, entry)| entry.get("scenarios")).flat_map(Node::entries);
        let mut scenarios = by_kind.flat_map(|(_, list)| list.items());
        if scenarios.any(is_new) { Self::September2026 } else { Self::August2026 }
    }

    /// Whether [`needed_by`](Self::needed_by) could find anything, judged without parsing.
    pub(crate) fn may_be_needed_by(text: &str) -> bool {
        let is_worker_key = |at: usize| {
            !text[..at].ends_with('-')
                && text[at + "worker".len()..].trim_start_matches(['"', '\'', ' ']).starts_with(':')
        };
        text.contains("num-nodes")
            || text.contains(NOVEMBER_FIELD)
            || text.contains("require-power")
            || memchr::memmem::find_iter(text.as_bytes(), "worker").any(is_worker_key)
    }
}

/// The first key of this name, at any depth.
pub(crate) fn find_key<'a>(document: &'a Document, name: &str) -> Option<Node<'a>> {
    fn below<'a>(node: Node<'a>, name: &str) -> Option<Node<'a>> {
        let mut entries = node.entries();
        (node.items().find_map(|item| below(item, name))).or_else(|| {
            entries.find_map(|(key, value)| (key.text() == name).then_some(key).or_else(|| below(value, name)))
        })
    }
    document.source().text().contains(name).then(|| below(document.root(), name))?
}

impl fmt::Display for Edition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Edition {
    type Err = UnknownEdition;

    fn from_str(name: &str) -> Result<Self, UnknownEdition> {
        Self::ALL.into_iter().find(|edition| edition.name() == name).ok_or(UnknownEdition)
    }
}

/// A name that is no [`Edition`]'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownEdition;

impl fmt::Display for UnknownEdition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the editions are {}", infx_source::suggest::quoted_list(Edition::ALL))
    }
}

impl std::error::Error for UnknownEdition {}
