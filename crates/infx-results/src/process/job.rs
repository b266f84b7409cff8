//! A job, as its environment variables describe it.

use std::path::PathBuf;

use infx_source::suggest::excerpt;
use serde::{Deserialize, Serialize};

use super::Variables;
use crate::Error;

/// The keys that lead every result, under their published names.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Labels {
    pub hw: String,
    pub image: String,
    pub infmax_model_prefix: String,
    pub framework: String,
    pub precision: String,
    pub spec_decoding: String,
    pub disagg: bool,
    pub recipe_fingerprint: String,
    pub isl: u32,
    pub osl: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub router: Option<Router>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kv_p2p_transfer: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Router {
    name: String,
    version: String,
}

/// The shape of one server. `dp_attention` is published as it was given.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Shape {
    pub tp: u32,
    pub pp: u32,
    pub dcp_size: u32,
    pub pcp_size: u32,
    pub ep: u32,
    pub dp_attention: String,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Role {
    #[serde(flatten)]
    pub shape: Shape,
    pub num_workers: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hw: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Layout {
    SingleNode(Shape),
    MultiNode { prefill: Role, decode: Role, gpus: RoleGpus },
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RoleGpus {
    pub prefill: u32,
    pub decode: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Job {
    pub result_name: String,
    pub labels: Labels,
    pub layout: Layout,
    pub telemetry: Option<PathBuf>,
    pub server_log: Option<PathBuf>,
    pub requires_power: bool,
}

/// Whether a job's GPU counts are in its variables, or in the names of its files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GpusFrom {
    Variables,
    FileNames,
}

impl Job {
    pub(super) fn read(variables: Variables<'_>, gpus_from: GpusFrom) -> Result<Self, Error> {
        let mut read = Reader { variables, missing: Vec::new(), invalid: Vec::new() };
        let result_name = read.text("RESULT_FILENAME");
        let labels = read.labels();
        let layout = if gpus_from == GpusFrom::FileNames || read.flag("IS_MULTINODE") {
            read.multi_node(gpus_from)
        } else {
            read.require(!labels.disagg, "DISAGG is true, which needs a multi-node job: set IS_MULTINODE=true");
            Layout::SingleNode(read.shape("", ["EP_SIZE", "DP_ATTENTION"], 1))
        };
        let requires_power = read
            .optional("REQUIRE_POWER")
            .is_some_and(|value| ["1", "true", "yes"].contains(&value.to_lowercase().as_str()));
        let [telemetry, server_log] =
            ["GPU_METRICS_CSV", "SERVER_LOG"].map(|name| read.optional(name).map(PathBuf::from));
        read.finish(Self { result_name, labels, layout, telemetry, server_log, requires_power })
    }
}

impl Layout {
    pub(super) fn gpus(&self) -> u64 {
        match self {
            Self::SingleNode(shape) => {
                [shape.tp, shape.pp, shape.pcp_size].into_iter().map(u64::from).fold(1, u64::saturating_mul)
            }
            Self::MultiNode { gpus, .. } => u64::from(gpus.prefill) + u64::from(gpus.decode),
        }
    }
}

/// Reads on past a mistake, so that one run names them all.
struct Reader<'a> {
    variables: Variables<'a>,
    missing: Vec<String>,
    invalid: Vec<String>,
}

impl Reader<'_> {
    fn labels(&mut self) -> Labels {
        self.required("DISAGG");
        Labels {
            hw: self.text("RUNNER_TYPE"),
            image: self.text("IMAGE"),
            infmax_model_prefix: self.text("MODEL_PREFIX"),
            framework: self.text("FRAMEWORK"),
            precision: self.text("PRECISION"),
            spec_decoding: self.text("SPEC_DECODING"),
            disagg: self.flag("DISAGG"),
            recipe_fingerprint: self.optional("RECIPE_FINGERPRINT").unwrap_or_default(),
            isl: self.count("ISL", 0),
            osl: self.count("OSL", 0),
            router: self.router(),
            kv_p2p_transfer: self.optional("KV_P2P_TRANSFER"),
        }
    }

    fn multi_node(&mut self, gpus_from: GpusFrom) -> Layout {
        let gpus = match gpus_from {
            GpusFrom::Variables => {
                RoleGpus { prefill: self.count("PREFILL_GPUS", 1), decode: self.count("DECODE_GPUS", 0) }
            }
            GpusFrom::FileNames => RoleGpus::default(),
        };
        let [prefill, decode] = ["PREFILL_", "DECODE_"].map(|role| Role {
            num_workers: self.count(&format!("{role}NUM_WORKERS"), 0),
            shape: self.shape(role, ["EP", "DP_ATTN"], 0),
            hw: self.optional(&format!("{role}HARDWARE")),
        });
        self.require(
            prefill.hw.is_some() == decode.hw.is_some(),
            "set both PREFILL_HARDWARE and DECODE_HARDWARE, or neither",
        );
        Layout::MultiNode { prefill, decode, gpus }
    }

    fn shape(&mut self, prefix: &str, [ep, dp_attention]: [&str; 2], least_tp: u32) -> Shape {
        let tp = self.count(&format!("{prefix}TP"), least_tp);
        let [pp, dcp_size, pcp_size] = ["PP", "DCP", "PCP"].map(|kind| {
            let name = format!("{prefix}{kind}_SIZE");
            if self.optional(&name).is_some() { self.count(&name, 1) } else { 1 }
        });
        let ep = self.count(&format!("{prefix}{ep}"), 0);
        Shape { tp, pp, dcp_size, pcp_size, ep, dp_attention: self.text(&format!("{prefix}{dp_attention}")) }
    }

    fn router(&mut self) -> Option<Router> {
        let json = self.optional("ROUTER_METADATA").filter(|json| json != "null")?;
        let router = serde_json::from_str(&json).ok().filter(|_| json.trim_start().starts_with('{'));
        let router = router.filter(|router: &Router| !router.name.is_empty() && !router.version.is_empty());
        self.require(
            router.is_some(),
            "ROUTER_METADATA must be a JSON object with exactly a `name` and a `version`, both text",
        );
        router
    }

    fn required(&mut self, name: &str) -> Option<String> {
        let value = (self.variables)(name);
        self.missing.extend(value.is_none().then(|| name.to_owned()));
        value
    }

    /// Workflows set an absent value to the empty string.
    fn optional(&self, name: &str) -> Option<String> {
        (self.variables)(name).filter(|value| !value.is_empty())
    }

    fn text(&mut self, name: &str) -> String {
        self.required(name).unwrap_or_default()
    }

    fn count(&mut self, name: &str, least: u32) -> u32 {
        let Some(value) = self.required(name) else { return least };
        let count = value.trim().parse().ok().filter(|&count| count >= least);
        let kind = if least > 0 { "a positive whole number" } else { "a whole number" };
        self.require(count.is_some(), &format!("{name} must be {kind}, not `{}`", excerpt(&value)));
        count.unwrap_or(least)
    }

    fn flag(&mut self, name: &str) -> bool {
        let value = self.optional(name).unwrap_or_default().to_lowercase();
        let is_known = ["true", "false", "0", "no", ""].contains(&value.as_str());
        self.require(is_known, &format!("{name} must be true or false, not `{}`", excerpt(&value)));
        value == "true"
    }

    fn require(&mut self, holds: bool, problem: &str) {
        self.invalid.extend((!holds).then(|| problem.to_owned()));
    }

    fn finish(self, job: Job) -> Result<Job, Error> {
        let missing =
            (!self.missing.is_empty()).then(|| format!("missing environment variables: {}", self.missing.join(", ")));
        let problems: Vec<_> = missing.into_iter().chain(self.invalid).collect();
        if problems.is_empty() { Ok(job) } else { Err(Error::Variables(problems)) }
    }
}
