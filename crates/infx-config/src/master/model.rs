//! A valid master entry, with its defaults filled in.

use std::fmt;

use infx_source::yaml::Place;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Extra;
use crate::recipe::ArmRecipe;
use crate::server::{KvOffloadBackend, Lengths, Parallelism, Router, SpecDecoding, Worker};

/// One config key: a model on an engine and a runner, and the points to measure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The config key, unique across the master files.
    pub key: String,
    /// The container image, as written.
    pub image: String,
    /// The model's hub id or path.
    pub model: String,
    /// The model's short name.
    pub model_prefix: String,
    /// The weights' precision, such as `fp8`.
    pub precision: String,
    /// The serving engine.
    pub framework: String,
    /// The runner label.
    pub runner: String,
    /// Whether the arms span nodes.
    pub multinode: bool,
    /// Whether prefill and decode run on separate workers.
    pub disagg: bool,
    /// The fixed-length scenarios, then the agentic ones, then the video ones.
    pub scenarios: Vec<Scenario>,
    /// Where the key stands.
    pub key_place: Place,
    /// Where the entry's fields stand.
    pub place: Place,
}

impl Entry {
    /// Every arm, with its scenario, in the order of expansion.
    pub fn arms(&self) -> impl Iterator<Item = (&Scenario, &Arm)> {
        self.scenarios.iter().flat_map(|scenario| scenario.arms.iter().map(move |arm| (scenario, arm)))
    }
}

/// One load, and the deployments to try it on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scenario {
    /// The load.
    pub workload: Workload,
    /// What to generate; present exactly with [`Workload::Video`].
    pub video: Option<Video>,
    /// The items of its `search-space`; never empty.
    pub arms: Vec<Arm>,
    /// Where it stands.
    pub place: Place,
}

/// What a scenario sends to the server.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Workload {
    /// Random prompts of set lengths.
    #[non_exhaustive]
    Fixed {
        /// The lengths.
        lengths: Lengths,
        /// Whether a run without valid power telemetry fails.
        require_power: bool,
    },
    /// Replayed coding sessions.
    #[non_exhaustive]
    Agentic {
        /// The share of host memory for offloaded KV cache; present if any arm offloads, until edition 2026-09.
        dram_utilization: Option<f64>,
    },
    /// Prompts for videos (edition 2026-11). [`Scenario::video`] says which.
    Video,
}

/// The videos that a scenario generates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Video {
    /// The file name of the benchmark's specification.
    pub spec: String,
    /// The set of prompts in it.
    pub set: String,
}

impl Video {
    /// One set of one specification.
    pub fn new(spec: impl Into<String>, set: impl Into<String>) -> Self {
        Self { spec: spec.into(), set: set.into() }
    }
}

impl Workload {
    /// Which kind of load this is.
    pub fn kind(self) -> ScenarioKind {
        match self {
            Self::Fixed { .. } => ScenarioKind::FixedSeqLen,
            Self::Agentic { .. } => ScenarioKind::AgenticCoding,
            Self::Video => ScenarioKind::VideoGeneration,
        }
    }
}

/// A kind of scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ScenarioKind {
    /// Random prompts of set lengths.
    FixedSeqLen,
    /// Replayed coding sessions.
    AgenticCoding,
    /// Prompts for videos, from edition 2026-11.
    VideoGeneration,
}

impl ScenarioKind {
    /// Every kind, in the order of expansion.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        [Self::FixedSeqLen, Self::AgenticCoding, Self::VideoGeneration].into_iter()
    }

    /// Whether a command or a changelog entry that names no kind means this one. Video runs only when named.
    pub fn is_default(self) -> bool {
        self != Self::VideoGeneration
    }

    /// The name in configs and flags.
    pub fn name(self) -> &'static str {
        match self {
            Self::FixedSeqLen => "fixed-seq-len",
            Self::AgenticCoding => "agentic-coding",
            Self::VideoGeneration => "video-generation",
        }
    }
}

impl fmt::Display for ScenarioKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One item of a search space: a deployment, and the concurrencies to run it at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Arm {
    /// How the model is spread over GPUs. A video arm's `gpus` is its `tp`.
    pub topology: Topology,
    /// The concurrencies.
    pub concurrency: Concurrency,
    /// The kind of speculative decoding.
    pub spec_decoding: SpecDecoding,
    /// The arm's router, or else the entry's.
    pub router: Option<Router>,
    /// The arm's KV transfer library, or else the entry's. Multi-node only.
    pub kv_p2p_transfer: Option<String>,
    /// What offloads the KV cache to host memory; present exactly with `kv-offloading: dram`.
    pub kv_offload: Option<KvOffloadBackend>,
    /// The GPUs of a single-node arm's server (edition 2026-11).
    pub gpus_per_worker: Option<u32>,
    /// Whether a multi-node job records GPU power (edition 2026-11).
    pub power: bool,
    /// Whether the job records CPU power (edition 2026-11).
    pub cpu_power: bool,
    /// Whether an agentic run without valid power telemetry fails (edition 2026-11).
    pub require_power: bool,
    /// The recipes that it names: `srt-recipe` and then `eval-srt-recipe`, or its workers' `CONFIG_FILE` settings.
    pub recipes: Vec<ArmRecipe>,
    /// The fields that the settings declare, from the arm and from its entry.
    pub extra: Extra,
    /// Where the arm stands.
    pub place: Place,
}

/// How an arm spreads the model over GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topology {
    /// One server on one node.
    SingleNode(Parallelism),
    /// Workers that each do both prefill and decode (edition 2026-09).
    #[non_exhaustive]
    Aggregated {
        /// The workers.
        worker: Worker,
        /// The nodes that they take. It is 0 in edition 2026-11, where the recipe says.
        nodes: u32,
    },
    /// Prefill and decode workers. In edition 2026-08, an aggregated arm is one with no decode workers.
    #[non_exhaustive]
    PrefillDecode {
        /// The prefill workers.
        prefill: Worker,
        /// The decode workers.
        decode: Worker,
    },
}

impl Topology {
    /// The groups of workers as written, each with the name of its field.
    pub fn workers(&self) -> Vec<(&'static str, &Worker)> {
        match self {
            Self::SingleNode(_) => Vec::new(),
            Self::Aggregated { worker, .. } => vec![("worker", worker)],
            Self::PrefillDecode { prefill, decode } => vec![("prefill", prefill), ("decode", decode)],
        }
    }
}

/// The concurrencies of an arm. All are positive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Concurrency {
    /// `conc-list`, in its order; never empty.
    List(Vec<u32>),
    /// `conc-start` to `conc-end`.
    Range {
        /// The first.
        start: u32,
        /// The last; at least `start`.
        end: u32,
    },
}

impl Concurrency {
    /// The step of a range, unless `--step-size` gives another.
    pub const DEFAULT_STEP: u32 = 2;

    /// The values. A range is start, start x `step`, and so on, and always ends on its end.
    pub fn values(&self, step: u32) -> Vec<u32> {
        match *self {
            Self::List(ref values) => values.clone(),
            Self::Range { start, end } => {
                let next = |&value: &u32| (value < end).then(|| value.saturating_mul(step).clamp(value + 1, end));
                std::iter::successors(Some(start), next).collect()
            }
        }
    }
}
