//! The parts that arms, recipes and rows all describe a server and its load with.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Extra;

/// The lengths of a request, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lengths {
    /// Input tokens.
    #[schemars(range(min = 1))]
    pub isl: u32,
    /// Output tokens.
    #[schemars(range(min = 1))]
    pub osl: u32,
}

impl Lengths {
    /// The only lengths at which evals run and power can be required.
    pub const EVAL: Self = Self { isl: 8192, osl: 1024 };
}

/// How one server splits the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Parallelism {
    /// Tensor parallelism.
    pub tp: u32,
    /// Pipeline parallelism.
    pub pp: u32,
    /// Decode context parallelism, which divides `tp` and adds no GPUs.
    pub dcp_size: u32,
    /// Prefill context parallelism.
    pub pcp_size: u32,
    /// Expert parallelism, which adds no GPUs.
    pub ep: u32,
    /// Whether attention is data-parallel.
    pub dp_attn: bool,
}

impl Parallelism {
    /// Tensor parallelism alone.
    pub fn tensor(tp: u32) -> Self {
        Self { tp, pp: 1, dcp_size: 1, pcp_size: 1, ep: 1, dp_attn: false }
    }

    /// The GPUs of one server: `tp` x `pp` x `pcp_size`.
    pub fn gpus(self) -> u64 {
        (u64::from(self.tp) * u64::from(self.pp)).saturating_mul(self.pcp_size.into())
    }
}

/// Only what departs from the defaults, such as `tp8 ep8 dpa`.
impl fmt::Display for Parallelism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tp{}", self.tp)?;
        let sizes = [("pp", self.pp), ("dcp", self.dcp_size), ("pcp", self.pcp_size), ("ep", self.ep)];
        sizes.iter().filter(|(_, size)| *size != 1).try_for_each(|(name, size)| write!(f, " {name}{size}"))?;
        f.write_str(if self.dp_attn { " dpa" } else { "" })
    }
}

/// A group of equal servers in a multi-node arm.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Worker {
    /// How many servers (`num-worker`); may be 0.
    pub count: u32,
    /// How each splits the model.
    pub parallelism: Parallelism,
    /// The kind of GPU, where the roles run on different ones.
    pub hardware: Written<String>,
    /// `KEY=VALUE` variables for the job.
    pub additional_settings: Written<Vec<String>>,
    /// The GPUs of each server (edition 2026-11).
    pub gpus_per_worker: Option<u32>,
    /// How many prefill servers share one copy of the weights, where that is written (edition 2026-11).
    pub dwdp_size: Option<u32>,
    /// The fields of a row's worker that infx does not know.
    pub extra: Extra,
}

impl Worker {
    /// Servers with no `hardware` or settings.
    pub fn new(count: u32, parallelism: Parallelism) -> Self {
        let (hardware, additional_settings) = (Written::Absent, Written::Absent);
        Self {
            count,
            parallelism,
            hardware,
            additional_settings,
            gpus_per_worker: None,
            dwdp_size: None,
            extra: Extra::default(),
        }
    }

    /// The GPUs of all the servers.
    pub fn gpus(&self) -> u64 {
        self.gpus_per_worker.map_or(self.parallelism.gpus(), u64::from).saturating_mul(self.count.into())
    }

    /// The additional settings, each split at its first `=`.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.additional_settings.given().into_iter().flatten().filter_map(|setting| setting.split_once('='))
    }
}

/// An optional field as it was written. Rows are hashed, so a null differs from an absent key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Written<T> {
    /// The key is not there.
    #[default]
    Absent,
    /// The key has no value.
    Null,
    /// The key has this value.
    Given(T),
}

impl<T> Written<T> {
    /// The value, if there is one.
    pub fn given(&self) -> Option<&T> {
        if let Self::Given(value) = self { Some(value) } else { None }
    }

    /// Whether the key is not there.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}

impl<T: Serialize> Serialize for Written<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.given().serialize(serializer)
    }
}

/// Use it with `#[serde(default)]`, which gives [`Absent`](Self::Absent).
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Written<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Null, Self::Given))
    }
}

/// A kind of speculative decoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SpecDecoding {
    /// No speculation.
    #[default]
    None,
    /// The model's own multi-token prediction.
    Mtp,
    /// A separate draft model.
    DraftModel,
}

impl SpecDecoding {
    /// The name in configs and rows.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Mtp => "mtp",
            Self::DraftModel => "draft_model",
        }
    }
}

impl fmt::Display for SpecDecoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The most characters in a name that an entry hands down, since each of its arms holds a copy.
pub(crate) const LONGEST_INHERITED: usize = 255;

/// The router in front of the servers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Router {
    /// The router's name.
    #[schemars(length(min = 1, max = LONGEST_INHERITED))]
    pub name: String,
    /// Its own release or commit, not an image. Quote a version such as `"0.10"`.
    #[schemars(length(min = 1, max = LONGEST_INHERITED))]
    pub version: String,
}

/// What offloads the KV cache to host memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct KvOffloadBackend {
    /// The backend's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// Its own release or commit, if it is not part of the engine.
    #[serde(default, skip_serializing_if = "Written::is_absent")]
    #[schemars(with = "Option<String>", length(min = 1))]
    pub version: Written<String>,
}
