//! One job of the matrix.

mod concurrencies;
mod unbound;
mod wire;

use std::fmt;
use std::sync::Arc;

pub use concurrencies::Concurrencies;
use infx_config::recipe::{Bound, Point, Servers, Unbound};
use infx_config::settings::EvalHarness;
use infx_config::{
    Extra, KvOffloadBackend, Lengths, Parallelism, Router, ScenarioKind, Settings, SpecDecoding, Video, Worker,
};
use infx_source::yaml::Place;

pub use self::unbound::unbound;
pub(crate) use self::wire::Verbatim;
use crate::canonical;
use crate::score::Score;

/// How long an agentic job replays its sessions.
pub(crate) const AGENTIC_SECONDS: u32 = 3600;

/// Room for a chat template and special tokens.
const SPARE_TOKENS: u32 = 256;

pub(crate) fn max_model_len(lengths: Lengths) -> u32 {
    lengths.isl.saturating_add(lengths.osl).saturating_add(SPARE_TOKENS)
}

/// One job. It serializes to, and deserializes from, a row of InferenceX's matrix.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// What is served and how it is loaded. The rows of one arm share it.
    pub deployment: Arc<Deployment>,
    /// The concurrencies that the job runs. A single-node job has one.
    pub conc: Concurrencies,
    /// The experiment's name, which starts the names of its result files.
    pub exp_name: String,
    /// The accuracy eval.
    pub eval: Eval,
    /// `recipe-fingerprint`. A plan's throughput rows have it, and from edition 2026-11 every bound row of a matrix.
    pub recipe_fingerprint: Option<String>,
    /// `priority`, if the JSON that this was read from had been prioritized.
    pub priority: Option<Score>,
    /// Where the row comes from. A row read from JSON does not know.
    pub origin: Option<Arc<Origin>>,
    /// Shared by the rows of one variant, so it has no concurrency yet.
    pub(crate) binding: Option<Arc<Result<Bound, Unbound>>>,
    pub(crate) verbatim: Verbatim,
}

/// All of a row but its concurrency, name and eval. Rows that share one lie on one curve.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Deployment {
    /// The container image, as written.
    pub image: String,
    /// The model's hub id or path.
    pub model: String,
    /// The model's short name.
    pub model_prefix: String,
    /// The weights' precision.
    pub precision: String,
    /// The serving engine.
    pub framework: String,
    /// The runner label, or a runner's name under a node filter.
    pub runner: String,
    /// The kind of speculative decoding.
    pub spec_decoding: SpecDecoding,
    /// The router in front of the servers.
    pub router: Option<Router>,
    /// How the model is spread over GPUs.
    pub nodes: Nodes,
    /// What is sent to it.
    pub load: Load,
    /// The GPUs of a single-node server (edition 2026-11).
    pub gpus_per_worker: Option<u32>,
    /// The recipe's path in the project, with its selector (edition 2026-11).
    pub srt_recipe: Option<String>,
    /// Likewise, if eval jobs run another recipe.
    pub eval_srt_recipe: Option<String>,
    /// Whether a multi-node job records GPU power.
    pub power: bool,
    /// Whether the job records CPU power.
    pub cpu_power: bool,
    /// The fields that a fork declares, and any others of a row from JSON that infx does not know.
    pub extra: Extra,
}

/// How a row spreads the model over GPUs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Nodes {
    /// One server on one node.
    Single(Parallelism),
    /// Groups of workers.
    Multi(Box<MultiNode>),
}

/// The workers of a multi-node row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MultiNode {
    /// The prefill workers, or all the workers of an aggregated deployment.
    pub prefill: Worker,
    /// The decode workers.
    pub decode: Worker,
    /// Whether prefill and decode run on separate workers.
    pub disagg: bool,
    /// The KV transfer library.
    pub kv_p2p_transfer: Option<String>,
    /// The nodes to allocate (edition 2026-09).
    pub node_count: Option<u32>,
}

/// What a row sends to the server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Load {
    /// Random prompts of set lengths.
    #[non_exhaustive]
    Fixed {
        /// The lengths.
        lengths: Lengths,
        /// The context length to serve.
        max_model_len: u32,
        /// Whether a run without valid power telemetry fails.
        require_power: bool,
    },
    /// Replayed coding sessions.
    #[non_exhaustive]
    Agentic {
        /// What offloads the KV cache; present exactly with `kv-offloading: dram`.
        kv_offload: Option<KvOffloadBackend>,
        /// The host memory for it, in GB. Edition 2026-11 leaves that to the cluster, and has 0.
        total_cpu_dram_gb: u64,
        /// How long to replay, in seconds.
        duration: u32,
        /// Whether a run without valid power telemetry fails.
        require_power: bool,
    },
    /// Prompts for videos. The row's `gpus` is the `tp` of its [`Nodes`].
    Video(Video),
}

/// A row's eval keys. `None` is an absent key, which hashes differently from `false`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Eval {
    /// `run-eval`.
    pub run: Option<bool>,
    /// `eval-only`.
    pub only: Option<bool>,
    /// `eval-conc`, on multi-node rows.
    pub conc: Option<u32>,
    /// `eval-all-concs`, on multi-node rows.
    pub all_concs: Option<bool>,
    /// `eval-framework` and `eval-suite` (edition 2026-09).
    pub harness: Option<EvalHarness>,
}

/// The arm that a row was expanded from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Origin {
    /// The config key.
    pub key: String,
    /// Where the arm stands.
    pub arm: Place,
    /// The arm's position in [`Entry::arms`](infx_config::Entry::arms). Two aliases of one arm differ only in this.
    pub index: usize,
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.index == other.index && self.arm.location() == other.arm.location()
    }
}

impl Eq for Origin {}

impl Row {
    /// The config key, unless the row was read from JSON.
    pub fn key(&self) -> Option<&str> {
        self.origin.as_ref().map(|origin| origin.key.as_str())
    }

    /// Whether the job runs an eval.
    pub fn runs_eval(&self) -> bool {
        self.eval.run == Some(true)
    }

    /// Whether the job runs an eval and no benchmark.
    pub fn is_eval_only(&self) -> bool {
        self.eval.only == Some(true)
    }

    /// The SHA-256 of the row as it is now, without `conc`, `exp-name` and `recipe-fingerprint`.
    ///
    /// A plan writes out defaults after taking this, so its rows' [`recipe_fingerprint`](Self::recipe_fingerprint) differs.
    pub fn fingerprint(&self) -> String {
        canonical::digest("", &wire::Wire::recipe_of(self))
    }

    /// The recipe that the benchmark runs, or why there is none. Only a row expanded in edition 2026-11 has either.
    ///
    /// For a row from JSON, or for an eval job, see [`bind`](crate::bind).
    pub fn recipe(&self) -> Option<Result<Bound, &Unbound>> {
        Some(self.shared_recipe()?.map(|recipe| recipe.clone().at(&self.conc)))
    }

    pub(crate) fn shared_recipe(&self) -> Option<Result<&Bound, &Unbound>> {
        self.binding.as_deref().map(Result::as_ref)
    }

    /// Edition 2026-11's fingerprint, for a row that has no eval marks yet.
    ///
    /// Upstream hashes whatever it binds, so this is sound for comparing two revisions but may differ from upstream's.
    pub(crate) fn fingerprint_with(&self, recipe: &Bound) -> String {
        #[derive(serde::Serialize)]
        struct Hashed<T> {
            recipe: [T; 1],
            row: serde_json::Value,
        }
        let row = canonical::sorted(&wire::Wire::recipe_of(self));
        canonical::digest_in_order("", &Hashed { recipe: [recipe.hashed().sorted()], row })
    }

    /// The concurrencies at which the job's eval runs, if it has one.
    pub(crate) fn eval_concurrencies(&self) -> &[u32] {
        match &self.eval.conc {
            Some(conc) if self.eval.all_concs != Some(true) => std::slice::from_ref(conc),
            _ => &self.conc,
        }
    }
}

impl Deployment {
    /// The workers, if this is multi-node.
    pub fn multi_node(&self) -> Option<&MultiNode> {
        match &self.nodes {
            Nodes::Single(_) => None,
            Nodes::Multi(multi) => Some(multi),
        }
    }

    /// Whether prefill and decode run on separate workers.
    pub fn is_disagg(&self) -> bool {
        self.multi_node().is_some_and(|multi| multi.disagg)
    }

    /// The request lengths, if they are fixed.
    pub fn lengths(&self) -> Option<Lengths> {
        match self.load {
            Load::Fixed { lengths, .. } => Some(lengths),
            Load::Agentic { .. } | Load::Video(_) => None,
        }
    }

    /// What offloads the KV cache, if anything does.
    pub fn kv_offload(&self) -> Option<&KvOffloadBackend> {
        match &self.load {
            Load::Fixed { .. } | Load::Video(_) => None,
            Load::Agentic { kv_offload, .. } => kv_offload.as_ref(),
        }
    }

    /// The kind of scenario.
    pub fn scenario(&self) -> ScenarioKind {
        match self.load {
            Load::Fixed { .. } => ScenarioKind::FixedSeqLen,
            Load::Agentic { .. } => ScenarioKind::AgenticCoding,
            Load::Video(_) => ScenarioKind::VideoGeneration,
        }
    }

    /// The name of the plan's bucket for throughput rows: `agentic`, `video`, or that of the lengths.
    pub fn bucket(&self, settings: &Settings) -> String {
        match self.load {
            Load::Fixed { lengths, .. } => settings.seq_len_name(lengths),
            Load::Agentic { .. } => "agentic".to_owned(),
            Load::Video(_) => "video".to_owned(),
        }
    }

    /// Whether a run without valid power telemetry fails.
    pub fn requires_power(&self) -> bool {
        matches!(self.load, Load::Fixed { require_power: true, .. } | Load::Agentic { require_power: true, .. })
    }

    pub(crate) fn waive_power(&mut self) {
        if let Load::Fixed { require_power, .. } | Load::Agentic { require_power, .. } = &mut self.load {
            *require_power = false;
        }
    }

    /// What binding needs to know. A video row's recipe is not bound.
    pub(crate) fn point(&self) -> Option<Point<'_>> {
        let mut point = Point::new(match &self.nodes {
            _ if matches!(self.load, Load::Video(_)) => return None,
            Nodes::Single(gpus) => Servers::Single(*gpus, self.gpus().try_into().unwrap_or(u32::MAX)),
            Nodes::Multi(multi) if multi.disagg => Servers::Disaggregated(&multi.prefill, &multi.decode),
            Nodes::Multi(multi) => Servers::Aggregated(&multi.prefill),
        });
        (point.image, point.model, point.model_prefix) = (&self.image, &self.model, &self.model_prefix);
        (point.precision, point.framework, point.spec_decoding) =
            (&self.precision, &self.framework, self.spec_decoding);
        (point.router, point.kv_offload, point.lengths) = (self.router.as_ref(), self.kv_offload(), self.lengths());
        (point.power, point.require_power) = (self.power, self.requires_power());
        Some(point)
    }

    /// The GPUs that a job takes.
    pub fn gpus(&self) -> u64 {
        match &self.nodes {
            Nodes::Single(parallelism) => self.gpus_per_worker.map_or(parallelism.gpus(), u64::from),
            Nodes::Multi(multi) => multi.prefill.gpus().saturating_add(multi.decode.gpus()),
        }
    }
}

/// The load and the servers in a few words, such as `8192/1024 tp8 ep8 mtp`.
impl fmt::Display for Deployment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.load {
            Load::Fixed { lengths, .. } => write!(f, "{}/{} {}", lengths.isl, lengths.osl, self.nodes)?,
            Load::Agentic { .. } => write!(f, "agentic {}", self.nodes)?,
            Load::Video(video) => write!(f, "video {} {} g{}", video.spec, video.set, self.gpus())?,
        }
        if self.spec_decoding != SpecDecoding::None {
            write!(f, " {}", self.spec_decoding)?;
        }
        self.kv_offload().iter().try_for_each(|backend| write!(f, " kv:{}", backend.name))
    }
}

/// A short form for people, such as `tp8 ep8 dpa` or `1x(tp4) + 2x(tp8 ep8)`.
impl fmt::Display for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Single(parallelism) => parallelism.fmt(f),
            Self::Multi(multi) => {
                write!(f, "{}x({})", multi.prefill.count, multi.prefill.parallelism)?;
                match multi.decode.count {
                    0 => Ok(()),
                    count => write!(f, " + {count}x({})", multi.decode.parallelism),
                }
            }
        }
    }
}
