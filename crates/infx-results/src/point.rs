//! What defines a benchmark point: everything but the image that ran it.

use std::fmt::{self, Display};

use serde::Serialize;

/// One measured position on a curve. Two results are of the same point when these are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// Everything but the concurrency.
    #[serde(flatten)]
    pub curve: Curve,
    /// Requests in flight at once.
    pub conc: u32,
}

/// A deployment and its workload, measured at several concurrencies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Curve {
    /// The model prefix, such as `dsr1`.
    pub model: String,
    /// The requests that were sent.
    pub workload: Workload,
    /// The runner label, such as `mi325x` or `cluster:b200-dgxc`.
    pub hardware: String,
    /// The serving framework.
    pub framework: String,
    /// The weights' precision.
    pub precision: String,
    /// The speculative decoding method, or `none`.
    pub spec_decoding: String,
    /// How the model is spread over GPUs.
    pub topology: Topology,
}

/// The requests that a benchmark sends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Workload {
    /// Random prompts of a fixed length.
    #[non_exhaustive]
    Fixed {
        /// Input tokens.
        isl: u32,
        /// Output tokens.
        osl: u32,
    },
    /// Replayed coding sessions.
    #[non_exhaustive]
    Agentic {
        /// Where the KV cache is offloaded and by what, such as `dram/hicache`.
        kv_offload: Option<String>,
    },
}

/// How a model is spread over GPUs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Topology {
    /// One server on one node.
    SingleNode(Parallelism),
    /// Workers on several nodes.
    #[non_exhaustive]
    MultiNode {
        /// Whether prefill and decode are labelled as separate services.
        disagg: bool,
        /// The prefill workers, or the only ones.
        prefill: Workers,
        /// The decode workers. Aggregated serving has none.
        decode: Option<Workers>,
    },
}

/// The workers of one role.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Workers {
    /// How many there are.
    pub count: u32,
    /// The shape of each.
    #[serde(flatten)]
    pub parallelism: Parallelism,
    /// Their GPU type, where the roles differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware: Option<Box<str>>,
}

/// The shape of one server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Parallelism {
    /// Tensor parallel size.
    pub tp: u32,
    /// Pipeline parallel size.
    pub pp: u32,
    /// Decode context parallel size.
    pub dcp: u32,
    /// Prefill context parallel size.
    pub pcp: u32,
    /// Expert parallel size.
    pub ep: u32,
    /// Whether attention is data parallel.
    pub dp_attention: bool,
}

pub(crate) const NO_SPECULATION: &str = "none";

impl Curve {
    /// A deployment on one GPU, with no other label. Set the fields that matter.
    pub fn new(model: impl Into<String>, hardware: impl Into<String>, workload: Workload) -> Self {
        Self {
            model: model.into(),
            workload,
            hardware: hardware.into(),
            framework: String::new(),
            precision: String::new(),
            spec_decoding: NO_SPECULATION.to_owned(),
            topology: Topology::SingleNode(Parallelism::new(1)),
        }
    }

    /// The point of this curve at a concurrency.
    pub fn at(&self, conc: u32) -> Point {
        Point { curve: self.clone(), conc }
    }

    /// Whether the label promises speculative decoding.
    pub(crate) fn is_speculative(&self) -> bool {
        self.spec_decoding != NO_SPECULATION
    }

    /// What stays the same when only an arm's expert parallelism changes.
    pub(crate) fn without_ep(&self) -> Self {
        let mut curve = self.clone();
        curve.topology.shapes_mut().into_iter().for_each(|shape| shape.ep = 1);
        curve
    }

    /// The hardware and software, such as `mi325x sglang fp8 mtp`.
    pub(crate) fn stack(&self) -> String {
        let speculation = if self.is_speculative() { self.spec_decoding.as_str() } else { "" };
        words([&self.hardware, &self.framework, &self.precision, speculation])
    }

    /// The curve's name without its hardware, which a history holds in a column of its own.
    pub(crate) fn name_on_any_hardware(&self) -> String {
        Self { hardware: String::new(), ..self.clone() }.to_string()
    }
}

impl Point {
    /// This point as an eval's metadata names it: in lower case, and without the facts that it never records.
    pub(crate) fn into_evaluated(mut self) -> Self {
        let curve = &mut self.curve;
        for name in [&mut curve.hardware, &mut curve.framework, &mut curve.precision] {
            *name = name.to_lowercase();
        }
        if matches!(curve.workload, Workload::Agentic { .. } | Workload::Fixed { isl: 0, osl: 0 }) {
            curve.workload = Workload::Agentic { kv_offload: None };
        }
        if let Topology::MultiNode { disagg, prefill, decode } = &mut curve.topology {
            *disagg = decode.is_some();
            for workers in decode.iter_mut().chain([prefill]) {
                workers.hardware = None;
            }
        }
        self
    }
}

impl Topology {
    /// The shape of the server, or of each role.
    pub(crate) fn shapes_mut(&mut self) -> Vec<&mut Parallelism> {
        match self {
            Self::SingleNode(shape) => vec![shape],
            Self::MultiNode { prefill, decode, .. } => {
                [prefill].into_iter().chain(decode).map(|workers| &mut workers.parallelism).collect()
            }
        }
    }
}

impl Parallelism {
    /// Tensor parallelism alone.
    pub fn new(tp: u32) -> Self {
        Self { tp, pp: 1, dcp: 1, pcp: 1, ep: 1, dp_attention: false }
    }
}

impl Workload {
    /// That of a result that gives no lengths.
    pub(crate) const UNSTATED: Self = Self::Fixed { isl: 0, osl: 0 };

    /// Random prompts of `isl` tokens, with replies of `osl`.
    pub fn fixed(isl: u32, osl: u32) -> Self {
        Self::Fixed { isl, osl }
    }

    /// Replayed sessions, with the KV cache offloaded to a place such as `dram`, by a backend such as `hicache`.
    pub fn agentic(offloading: Option<&str>, backend: Option<&str>) -> Self {
        let kv_offload = offloading.filter(|&target| target != "none").map(|target| match backend {
            Some(backend) => format!("{target}/{backend}"),
            None => target.to_owned(),
        });
        Self::Agentic { kv_offload }
    }

    pub(crate) fn is_agentic(&self) -> bool {
        matches!(self, Self::Agentic { .. })
    }

    /// The input and output lengths, if they are fixed and stated.
    pub(crate) fn lengths(&self) -> Option<(u32, u32)> {
        match *self {
            Self::UNSTATED | Self::Agentic { .. } => None,
            Self::Fixed { isl, osl } => Some((isl, osl)),
        }
    }

    /// `8k1k` or `agentic`: workloads of one name share a plot.
    pub(crate) fn name(&self) -> String {
        match *self {
            Self::Fixed { isl, osl } if isl > 0 && isl % 1024 == 0 && osl % 1024 == 0 => {
                format!("{}k{}k", isl / 1024, osl / 1024)
            }
            Self::Fixed { isl, osl } => format!("{isl}_{osl}"),
            Self::Agentic { .. } => "agentic".to_owned(),
        }
    }
}

/// The GPU type within a runner label: `mi325x` for `cluster:mi325x-amds`.
pub(crate) fn hardware_family(label: &str) -> &str {
    infx_config::Label::new(label).hardware()
}

pub(crate) fn words<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} conc {}", self.curve, self.conc)
    }
}

impl Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.model, &self.workload.to_string(), &self.stack(), &self.topology.to_string()];
        f.write_str(&words(parts.map(String::as_str)))
    }
}

impl Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agentic { kv_offload: Some(offload) } => write!(f, "agentic kv-{offload}"),
            &Self::UNSTATED => Ok(()),
            _ => f.write_str(&self.name()),
        }
    }
}

impl Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SingleNode(parallelism) => parallelism.fmt(f),
            Self::MultiNode { disagg, prefill, decode } => {
                match decode {
                    Some(decode) => write!(f, "prefill {prefill} decode {decode}")?,
                    None => prefill.fmt(f)?,
                }
                match (disagg, decode) {
                    (true, None) => f.write_str(" disagg"),
                    (false, Some(_)) => f.write_str(" non-disagg"),
                    _ => Ok(()),
                }
            }
        }
    }
}

impl Display for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.count, self.parallelism)?;
        self.hardware.as_ref().map_or(Ok(()), |hardware| write!(f, "@{hardware}"))
    }
}

impl Display for Parallelism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tp{}", self.tp)?;
        for (name, size) in [("pp", self.pp), ("dcp", self.dcp), ("pcp", self.pcp), ("ep", self.ep)] {
            if size != 1 {
                write!(f, "-{name}{size}")?;
            }
        }
        if self.dp_attention { f.write_str("-dpa") } else { Ok(()) }
    }
}
