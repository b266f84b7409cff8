//! Which fields each kind of arm has. The rules and the published schema both read this table.

use crate::{Edition, ScenarioKind};

/// How an entry's arms describe their GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    SingleNode,
    PrefillDecode,
    Aggregated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Required,
    Optional,
    /// Accepted, with no effect.
    Ignored,
    Forbidden,
    /// It belongs on such an arm, but in another edition.
    OtherEdition,
}

impl Layout {
    pub(crate) const ALL: [Self; 3] = [Self::SingleNode, Self::PrefillDecode, Self::Aggregated];

    pub(crate) fn of(multinode: bool, disagg: bool, edition: Edition) -> Self {
        match (multinode, disagg) {
            (false, _) => Self::SingleNode,
            (true, false) if edition.has_aggregated_workers() => Self::Aggregated,
            (true, _) => Self::PrefillDecode,
        }
    }

    /// The fields that make an arm one of this layout.
    pub(crate) fn marks(self, edition: Edition) -> &'static [&'static str] {
        match self {
            Self::SingleNode => &["tp"],
            Self::PrefillDecode => &["prefill", "decode"],
            Self::Aggregated if edition.binds_recipes() => &["worker"],
            Self::Aggregated => &["worker", "num-nodes"],
        }
    }

    /// The arm fields that are not for every arm.
    pub(crate) fn fields(self, kind: ScenarioKind, edition: Edition) -> [(&'static str, Use); 19] {
        let is_agentic = kind == ScenarioKind::AgenticCoding;
        let only = |condition: bool, usage: Use| if condition { usage } else { Use::Forbidden };
        let single = |usage| only(self == Self::SingleNode, usage);
        let repeated_in_workers = if self == Self::SingleNode { Use::Optional } else { only(is_agentic, Use::Ignored) };
        let in_edition = |has_it: bool, usage| if has_it { usage } else { Use::OtherEdition };
        let binding = |usage| in_edition(edition.binds_recipes(), usage);
        let multi = |usage| only(self != Self::SingleNode, usage);
        let offloading = if self == Self::SingleNode { Use::Required } else { Use::Optional };
        [
            ("tp", single(Use::Required)),
            ("pp", single(Use::Optional)),
            ("dcp-size", single(Use::Optional)),
            ("pcp-size", single(Use::Optional)),
            ("ep", repeated_in_workers),
            ("dp-attn", repeated_in_workers),
            ("prefill", only(self == Self::PrefillDecode, Use::Required)),
            ("decode", only(self == Self::PrefillDecode, Use::Required)),
            ("worker", in_edition(edition.has_aggregated_workers(), only(self == Self::Aggregated, Use::Required))),
            ("num-nodes", in_edition(edition.has_num_nodes(), only(self == Self::Aggregated, Use::Required))),
            ("kv-p2p-transfer", multi(Use::Optional)),
            ("kv-offloading", only(is_agentic, offloading)),
            ("kv-offload-backend", only(is_agentic, Use::Optional)),
            ("srt-recipe", binding(Use::Required)),
            ("eval-srt-recipe", binding(multi(Use::Optional))),
            ("gpus-per-worker", binding(single(Use::Required))),
            ("power", binding(only(self != Self::SingleNode || is_agentic, Use::Optional))),
            ("cpu-power", binding(Use::Optional)),
            ("require-power", binding(only(is_agentic, Use::Optional))),
        ]
    }
}
