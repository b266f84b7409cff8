//! What a job deployed: its labels and its GPUs, under the names that a result gives them.

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::variables::Reader;

/// InferenceX requires most variables of a fixed-length job, and few of an agentic one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absent {
    IsAnError,
    HasADefault,
}

impl Absent {
    fn text(self, read: &mut Reader<'_>, name: &str, default: &str) -> String {
        if self == Self::HasADefault { read.text_or(name, default) } else { read.text(name) }
    }

    fn default(self, value: u32) -> Option<u32> {
        (self == Self::HasADefault).then_some(value)
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Labels {
    hw: String,
    image: String,
    infmax_model_prefix: String,
    pub framework: String,
    precision: String,
    spec_decoding: String,
    pub disagg: bool,
    recipe_fingerprint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    router: Option<Component>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kv_p2p_transfer: Option<String>,
}

impl Labels {
    pub(super) fn read(read: &mut Reader<'_>, absent: Absent) -> Self {
        absent.text(read, "DISAGG", "");
        let is_versioned = |router: &Component| router.is_named() && router.version.is_some();
        Self {
            hw: absent.text(read, "RUNNER_TYPE", ""),
            image: absent.text(read, "IMAGE", ""),
            infmax_model_prefix: absent.text(read, "MODEL_PREFIX", ""),
            framework: absent.text(read, "FRAMEWORK", ""),
            precision: absent.text(read, "PRECISION", ""),
            spec_decoding: absent.text(read, "SPEC_DECODING", "none"),
            disagg: read.flag("DISAGG"),
            recipe_fingerprint: read.text_or("RECIPE_FINGERPRINT", ""),
            router: read.object("ROUTER_METADATA", "exactly a `name` and a `version`", is_versioned),
            kv_p2p_transfer: read.optional("KV_P2P_TRANSFER"),
        }
    }

    /// A result that begins with these labels.
    pub(super) fn document(&self, conc: u32, model: &str) -> Document {
        let mut result = Document::default();
        result.set("hw", &self.hw).set("conc", conc).set("image", &self.image).set("model", model).spread("", self);
        result
    }
}

/// A router, or a backend for KV offloading.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Component {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

impl Component {
    pub(super) fn is_named(&self) -> bool {
        !self.name.is_empty() && self.version.as_deref() != Some("")
    }
}

/// The shape of one server. `dp_attention` is published as it was given.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Shape {
    pub tp: u32,
    pp: u32,
    dcp_size: u32,
    pcp_size: u32,
    pub ep: u32,
    pub dp_attention: String,
}

impl Shape {
    fn read(read: &mut Reader<'_>, absent: Absent, prefix: &str) -> Self {
        let (least_tp, ep, dp_attention) =
            if prefix.is_empty() { (1, "EP_SIZE", "DP_ATTENTION") } else { (0, "EP", "DP_ATTN") };
        let tp = read.count(&format!("{prefix}TP"), least_tp, absent.default(least_tp));
        let [pp, dcp_size, pcp_size] =
            ["PP", "DCP", "PCP"].map(|kind| read.count(&format!("{prefix}{kind}_SIZE"), 1, Some(1)));
        let ep = read.count(&format!("{prefix}{ep}"), 0, absent.default(1));
        let dp_attention = absent.text(read, &format!("{prefix}{dp_attention}"), "false");
        Self { tp, pp, dcp_size, pcp_size, ep, dp_attention }
    }

    fn gpus(&self) -> u64 {
        [self.tp, self.pp, self.pcp_size].into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }
}

/// The prefill or the decode workers.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Workers {
    #[serde(flatten)]
    pub shape: Shape,
    pub num_workers: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    hw: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dwdp_size: Option<u32>,
}

impl Workers {
    fn gpus(&self) -> u64 {
        self.shape.gpus().saturating_mul(self.num_workers.into())
    }
}

/// The GPUs of a multi-node job.
#[derive(Clone, Copy, Debug)]
pub(super) enum Gpus {
    ByRole {
        prefill: u64,
        decode: u64,
    },
    /// Each does both prefill and decode.
    Aggregated(u64),
}

impl Gpus {
    /// Aggregated GPUs are published as prefill's.
    pub(super) fn prefill_and_decode(self) -> (u64, u64) {
        match self {
            Self::ByRole { prefill, decode } => (prefill, decode),
            Self::Aggregated(all) => (all, 0),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Layout {
    SingleNode(Shape),
    MultiNode { prefill: Workers, decode: Workers, gpus: Gpus },
}

impl Layout {
    pub(super) fn single_node(read: &mut Reader<'_>, absent: Absent) -> Self {
        Self::SingleNode(Shape::read(read, absent, ""))
    }

    /// Without `gpus`, a role has those that its workers' shape needs.
    pub(super) fn multi_node(read: &mut Reader<'_>, absent: Absent, gpus: Option<Gpus>) -> Self {
        let [mut prefill, decode] = ["PREFILL_", "DECODE_"].map(|role| Workers {
            num_workers: read.count(&format!("{role}NUM_WORKERS"), 0, absent.default(0)),
            shape: Shape::read(read, absent, role),
            hw: read.optional(&format!("{role}HARDWARE")),
            dwdp_size: None,
        });
        prefill.dwdp_size = Some(read.count("PREFILL_DWDP_SIZE", 1, Some(1))).filter(|&size| size > 1);
        read.require(
            prefill.hw.is_some() == decode.hw.is_some(),
            "set both PREFILL_HARDWARE and DECODE_HARDWARE, or neither",
        );
        let gpus = gpus.unwrap_or(Gpus::ByRole { prefill: prefill.gpus(), decode: decode.gpus() });
        Self::MultiNode { prefill, decode, gpus }
    }

    pub(super) fn gpus(&self) -> u64 {
        match self {
            Self::SingleNode(shape) => shape.gpus(),
            Self::MultiNode { gpus, .. } => {
                let (prefill, decode) = gpus.prefill_and_decode();
                prefill.saturating_add(decode)
            }
        }
    }

    /// The prefill and the decode workers of a multi-node job. Without GPUs of their own, the latter have no size.
    pub(super) fn roles(&self) -> Option<[Workers; 2]> {
        let Self::MultiNode { prefill, decode, gpus } = self else { return None };
        let mut decode = decode.clone();
        if gpus.prefill_and_decode().1 == 0 {
            decode.shape = Shape { tp: 0, pp: 1, dcp_size: 1, pcp_size: 1, ep: 0, ..decode.shape };
        }
        Some([prefill.clone(), decode])
    }

    pub(super) fn write(&self, result: &mut Document) {
        result.set("is_multinode", matches!(self, Self::MultiNode { .. }));
        for (prefix, workers) in ["prefill_", "decode_"].into_iter().zip(self.roles().into_iter().flatten()) {
            result.spread(prefix, workers);
        }
        match self {
            Self::SingleNode(shape) => _ = result.spread("", shape),
            Self::MultiNode { gpus, .. } => {
                let (prefill, decode) = gpus.prefill_and_decode();
                result.set("num_prefill_gpu", prefill).set("num_decode_gpu", decode);
                if let Gpus::Aggregated(all) = gpus {
                    result.set("num_aggregate_gpu", all);
                }
            }
        }
    }
}
