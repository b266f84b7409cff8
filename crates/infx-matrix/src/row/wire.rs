//! A row as JSON.

use std::borrow::Cow;
use std::sync::Arc;

use infx_config::settings::EvalHarness;
use infx_config::{
    Extra, KvOffloadBackend, Lengths, Parallelism, Router, ScenarioKind, SpecDecoding, Video, Worker, Written,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{AGENTIC_SECONDS, Concurrencies, Deployment, Eval, Load, MultiNode, Nodes, Row, max_model_len};
use crate::score::Score;

/// What a row's JSON says that does not change its job, kept only to be written back.
#[derive(Clone, Debug, Default)]
pub(crate) struct Verbatim {
    /// Whether each of `power`, `cpu-power` and `require-power` is written even when it is false.
    pub power_keys: [bool; 3],
    pub queue_token: Option<String>,
    pub skip_queue_pr: Option<u64>,
}

/// Rows that differ only in these are the same job.
impl PartialEq for Verbatim {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Verbatim {}

/// JSON that is not a row.
#[derive(Debug, thiserror::Error)]
enum Malformed {
    #[error("missing field `{0}` in a row")]
    Missing(&'static str),
    #[error("a row with `disagg: true` needs `prefill` and `decode`")]
    DisaggWithoutWorkers,
    #[error("a row has `kv-offload-backend` exactly when its `kv-offloading` is `dram`")]
    Offloading,
    #[error("`conc` is empty")]
    NoConcurrency,
    #[error("a single-node row has one `conc`, not a list")]
    ConcurrencyList,
    #[error("in a video row: {0}")]
    Video(#[from] serde_json::Error),
}

/// A video row's own keys are read from `extra`, so that on any other row they pass as unknown ones.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "a row of the matrix")]
pub(super) struct Wire<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    conc: Option<Conc<'a>>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    conc_list: Option<&'a [u32]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cpu_power: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dcp_size: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decode: Option<WireWorker<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    disagg: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dp_attn: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ep: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    eval_all_concs: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    eval_conc: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    eval_framework: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    eval_only: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    eval_srt_recipe: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    eval_suite: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exp_name: Option<Cow<'a, str>>,
    framework: Cow<'a, str>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    gpus: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gpus_per_worker: Option<u32>,
    image: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    isl: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kv_offload_backend: Option<Cow<'a, KvOffloadBackend>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kv_offloading: Option<KvOffloading>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kv_p2p_transfer: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_model_len: Option<u32>,
    model: Cow<'a, str>,
    model_prefix: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    node_count: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    osl: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pcp_size: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    power: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pp: Option<u32>,
    precision: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prefill: Option<WireWorker<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<Score>,
    #[serde(skip_serializing_if = "Option::is_none")]
    queue_token: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    recipe_fingerprint: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    require_power: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    router: Option<Cow<'a, Router>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_eval: Option<bool>,
    runner: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scenario_type: Option<ScenarioKind>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    set: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skip_queue_pr: Option<u64>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    spec: Option<&'a str>,
    #[serde(default)]
    spec_decoding: SpecDecoding,
    #[serde(skip_serializing_if = "Option::is_none")]
    srt_recipe: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_cpu_dram_gb: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tp: Option<u32>,
    #[serde(flatten)]
    extra: Cow<'a, Extra>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct VideoKeys {
    spec: String,
    set: String,
    gpus: u32,
    conc_list: Vec<u32>,
    #[serde(flatten)]
    extra: Extra,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "`conc` must be a whole number or a list of them")]
enum Conc<'a> {
    One(u32),
    List(Cow<'a, [u32]>),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum KvOffloading {
    None,
    Dram,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "a group of workers")]
struct WireWorker<'a> {
    #[serde(default, skip_serializing_if = "Written::is_absent")]
    additional_settings: Cow<'a, Written<Vec<String>>>,
    #[serde(default = "one")]
    dcp_size: u32,
    dp_attn: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    dwdp_size: Option<u32>,
    ep: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    gpus_per_worker: Option<u32>,
    #[serde(default, skip_serializing_if = "Written::is_absent")]
    hardware: Cow<'a, Written<String>>,
    num_worker: u32,
    #[serde(default = "one")]
    pcp_size: u32,
    #[serde(default = "one")]
    pp: u32,
    tp: u32,
    #[serde(flatten)]
    extra: Cow<'a, Extra>,
}

fn one() -> u32 {
    1
}

impl<'a> Wire<'a> {
    /// The part of a row that its fingerprint covers.
    pub(super) fn recipe_of(row: &'a Row) -> Self {
        let deployment = &*row.deployment;
        let harness = row.eval.harness.as_ref();
        let mut wire = Self {
            image: Cow::from(&deployment.image),
            model: Cow::from(&deployment.model),
            model_prefix: Cow::from(&deployment.model_prefix),
            precision: Cow::from(&deployment.precision),
            framework: Cow::from(&deployment.framework),
            runner: Cow::from(&deployment.runner),
            spec_decoding: deployment.spec_decoding,
            router: deployment.router.as_ref().map(Cow::Borrowed),
            run_eval: row.eval.run,
            eval_only: row.eval.only,
            eval_conc: row.eval.conc,
            eval_all_concs: row.eval.all_concs,
            eval_framework: harness.map(|harness| Cow::from(&harness.framework)),
            eval_suite: harness.map(|harness| Cow::from(&harness.suite)),
            gpus_per_worker: deployment.gpus_per_worker,
            srt_recipe: deployment.srt_recipe.as_ref().map(Cow::from),
            eval_srt_recipe: deployment.eval_srt_recipe.as_ref().map(Cow::from),
            power: deployment.power.then_some(true),
            cpu_power: deployment.cpu_power.then_some(true),
            require_power: deployment.requires_power().then_some(true),
            extra: Cow::Borrowed(&deployment.extra),
            ..Self::default()
        };
        wire.write_nodes(&deployment.nodes);
        wire.write_load(row);
        wire
    }

    fn write_nodes(&mut self, nodes: &'a Nodes) {
        match nodes {
            Nodes::Single(gpus) => {
                [self.tp, self.pp, self.dcp_size, self.pcp_size, self.ep] =
                    [gpus.tp, gpus.pp, gpus.dcp_size, gpus.pcp_size, gpus.ep].map(Some);
                self.dp_attn = Some(gpus.dp_attn);
            }
            Nodes::Multi(multi) => {
                self.prefill = Some(WireWorker::from(&multi.prefill));
                self.decode = Some(WireWorker::from(&multi.decode));
                self.disagg = Some(multi.disagg);
                self.kv_p2p_transfer = multi.kv_p2p_transfer.as_ref().map(Cow::from);
                self.node_count = multi.node_count;
            }
        }
    }

    fn write_load(&mut self, row: &'a Row) {
        match row.deployment.load {
            Load::Fixed { lengths, max_model_len, .. } => {
                [self.isl, self.osl, self.max_model_len] = [lengths.isl, lengths.osl, max_model_len].map(Some);
                self.disagg.get_or_insert(false);
            }
            Load::Agentic { ref kv_offload, total_cpu_dram_gb, duration, .. } => {
                self.scenario_type = Some(ScenarioKind::AgenticCoding);
                self.kv_offloading = Some(if kv_offload.is_some() { KvOffloading::Dram } else { KvOffloading::None });
                self.kv_offload_backend = kv_offload.as_ref().map(Cow::Borrowed);
                self.total_cpu_dram_gb = Some(total_cpu_dram_gb).filter(|gb| *gb > 0 || self.srt_recipe.is_none());
                self.duration = Some(duration);
            }
            Load::Video(ref video) => {
                self.scenario_type = Some(ScenarioKind::VideoGeneration);
                (self.spec, self.set, self.conc_list) = (Some(&*video.spec), Some(&*video.set), Some(&*row.conc));
                (self.gpus, self.disagg) = (self.tp.take(), Some(false));
                [self.pp, self.dcp_size, self.pcp_size, self.ep] = [None; 4];
            }
        }
    }

    fn read_nodes(&mut self) -> Result<Nodes, Malformed> {
        if self.prefill.is_none() && self.decode.is_none() {
            let mut gpus = Parallelism::tensor(required(self.tp, "tp")?);
            [gpus.pp, gpus.dcp_size, gpus.pcp_size, gpus.ep] =
                [self.pp, self.dcp_size, self.pcp_size, self.ep].map(|size| size.unwrap_or(1));
            gpus.dp_attn = self.dp_attn.unwrap_or(false);
            // The workflows pass `false` for an agentic row, whatever it says.
            return match self.disagg.filter(|_| self.scenario_type != Some(ScenarioKind::AgenticCoding)) {
                Some(true) => Err(Malformed::DisaggWithoutWorkers),
                _ => Ok(Nodes::Single(gpus)),
            };
        }
        Ok(Nodes::Multi(Box::new(MultiNode {
            prefill: required(self.prefill.take(), "prefill")?.into(),
            decode: required(self.decode.take(), "decode")?.into(),
            disagg: self.disagg.unwrap_or(false),
            kv_p2p_transfer: self.kv_p2p_transfer.take().map(Cow::into_owned),
            node_count: self.node_count,
        })))
    }

    fn read_load(&mut self, nodes: &Nodes) -> Result<Load, Malformed> {
        let require_power = self.require_power.unwrap_or(false);
        if self.scenario_type != Some(ScenarioKind::AgenticCoding) {
            let lengths = Lengths { isl: required(self.isl, "isl")?, osl: required(self.osl, "osl")? };
            let max_model_len = self.max_model_len.unwrap_or_else(|| max_model_len(lengths));
            return Ok(Load::Fixed { lengths, max_model_len, require_power });
        }
        if (self.kv_offloading == Some(KvOffloading::Dram)) != self.kv_offload_backend.is_some() {
            return Err(Malformed::Offloading);
        }
        // The workflows' defaults, for rows that were not generated.
        let default_dram_gb = if matches!(nodes, Nodes::Multi(_)) && self.srt_recipe.is_none() { 600 } else { 0 };
        Ok(Load::Agentic {
            kv_offload: self.kv_offload_backend.take().map(Cow::into_owned),
            total_cpu_dram_gb: self.total_cpu_dram_gb.unwrap_or(default_dram_gb),
            duration: self.duration.unwrap_or(AGENTIC_SECONDS),
            require_power,
        })
    }

    /// Moves a video row's keys to where other rows have theirs.
    fn read_video(&mut self) -> Result<Video, Malformed> {
        let VideoKeys { spec, set, gpus, conc_list, extra } =
            serde_json::from_value(serde_json::to_value(&self.extra)?)?;
        (self.tp, self.conc, self.extra) = (Some(gpus), Some(Conc::List(conc_list.into())), Cow::Owned(extra));
        Ok(Video::new(spec, set))
    }

    fn into_row(mut self) -> Result<Row, Malformed> {
        let video =
            (self.scenario_type == Some(ScenarioKind::VideoGeneration)).then(|| self.read_video()).transpose()?;
        let nodes = self.read_nodes()?;
        let load = video.map_or_else(|| self.read_load(&nodes), |video| Ok(Load::Video(video)))?;
        let conc = match required(self.conc, "conc")? {
            Conc::One(only) => Concurrencies::from(only),
            Conc::List(list) => Concurrencies::new(list.into_owned()).ok_or(Malformed::NoConcurrency)?,
        };
        if conc.len() > 1 && matches!(nodes, Nodes::Single(_)) && !matches!(load, Load::Video(_)) {
            return Err(Malformed::ConcurrencyList);
        }
        let harness =
            self.eval_framework.map(|framework| EvalHarness::new(framework, self.eval_suite.unwrap_or_default()));
        Ok(Row {
            deployment: Arc::new(Deployment {
                image: self.image.into_owned(),
                model: self.model.into_owned(),
                model_prefix: self.model_prefix.into_owned(),
                precision: self.precision.into_owned(),
                framework: self.framework.into_owned(),
                runner: self.runner.into_owned(),
                spec_decoding: self.spec_decoding,
                router: self.router.map(Cow::into_owned),
                nodes,
                load,
                gpus_per_worker: self.gpus_per_worker,
                srt_recipe: self.srt_recipe.map(Cow::into_owned),
                eval_srt_recipe: self.eval_srt_recipe.map(Cow::into_owned),
                power: self.power.unwrap_or(false),
                cpu_power: self.cpu_power.unwrap_or(false),
                extra: self.extra.into_owned(),
            }),
            conc,
            exp_name: required(self.exp_name, "exp-name")?.into_owned(),
            eval: Eval {
                run: self.run_eval,
                only: self.eval_only,
                conc: self.eval_conc,
                all_concs: self.eval_all_concs,
                harness,
            },
            recipe_fingerprint: self.recipe_fingerprint.map(Cow::into_owned),
            priority: self.priority,
            origin: None,
            binding: None,
            verbatim: Verbatim {
                power_keys: [self.power, self.cpu_power, self.require_power].map(|key| key.is_some()),
                queue_token: self.queue_token.map(Cow::into_owned),
                skip_queue_pr: self.skip_queue_pr,
            },
        })
    }
}

fn required<T>(value: Option<T>, name: &'static str) -> Result<T, Malformed> {
    value.ok_or(Malformed::Missing(name))
}

impl<'a> From<&'a Worker> for WireWorker<'a> {
    fn from(worker: &'a Worker) -> Self {
        let Parallelism { tp, pp, dcp_size, pcp_size, ep, dp_attn, .. } = worker.parallelism;
        let (additional_settings, hardware) =
            (Cow::Borrowed(&worker.additional_settings), Cow::Borrowed(&worker.hardware));
        let Worker { count: num_worker, gpus_per_worker, dwdp_size, .. } = *worker;
        let extra = Cow::Borrowed(&worker.extra);
        Self {
            additional_settings,
            dcp_size,
            dp_attn,
            dwdp_size,
            ep,
            gpus_per_worker,
            hardware,
            num_worker,
            pcp_size,
            pp,
            tp,
            extra,
        }
    }
}

impl From<WireWorker<'_>> for Worker {
    fn from(wire: WireWorker<'_>) -> Self {
        let mut gpus = Parallelism::tensor(wire.tp);
        (gpus.pp, gpus.dcp_size, gpus.pcp_size, gpus.ep, gpus.dp_attn) =
            (wire.pp, wire.dcp_size, wire.pcp_size, wire.ep, wire.dp_attn);
        let mut worker = Self::new(wire.num_worker, gpus);
        worker.hardware = wire.hardware.into_owned();
        worker.additional_settings = wire.additional_settings.into_owned();
        (worker.gpus_per_worker, worker.dwdp_size) = (wire.gpus_per_worker, wire.dwdp_size);
        worker.extra = wire.extra.into_owned();
        worker
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut wire = Wire::recipe_of(self);
        wire.conc = match (&self.deployment.nodes, &self.conc[..]) {
            _ if wire.conc_list.is_some() => None,
            (Nodes::Single(_), &[only]) => Some(Conc::One(only)),
            (_, list) => Some(Conc::List(Cow::from(list))),
        };
        let Verbatim { power_keys, queue_token, skip_queue_pr } = &self.verbatim;
        for (key, is_written) in
            [&mut wire.power, &mut wire.cpu_power, &mut wire.require_power].into_iter().zip(power_keys)
        {
            *key = key.or(is_written.then_some(false));
        }
        (wire.queue_token, wire.skip_queue_pr) = (queue_token.as_ref().map(Cow::from), *skip_queue_pr);
        wire.exp_name = Some(Cow::from(&self.exp_name));
        wire.recipe_fingerprint = self.recipe_fingerprint.as_ref().map(Cow::from);
        wire.priority = self.priority;
        wire.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Wire::deserialize(deserializer)?.into_row().map_err(serde::de::Error::custom)
    }
}
