//! One JSON object of a result file, and what kind of result it is.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::nested::{DpAttention, Extras, Outcome, RequestMetrics, StandardError};
use crate::input::scalar::{Loose, Named};
use crate::measurement::{Conditions, EvalScore, Measurement, Metric, Origin};
use crate::point::{Curve, NO_SPECULATION, Parallelism, Point, Topology, Workers, Workload};

/// The newest version of the `infx` object that this release reads.
pub(crate) const EXTRAS_VERSION: u32 = 1;
/// Above this many tokens per step or per event, more than one arrives at a time.
pub(crate) const SEVERAL_TOKENS: f64 = 1.05;

/// The keys that are read of any kind of result. Others are skipped without being stored.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a result object")]
pub(crate) struct Record {
    hw: Loose<String>,
    conc: Loose<u32>,
    image: Loose<String>,
    model: Loose<String>,
    infmax_model_prefix: Loose<String>,
    model_prefix: Loose<String>,
    framework: Loose<String>,
    precision: Loose<String>,
    spec_decoding: Loose<String>,
    recipe_fingerprint: Loose<String>,
    scenario_type: Loose<String>,
    isl: Loose<u32>,
    osl: Loose<u32>,
    #[serde(alias = "offloading")]
    kv_offloading: Loose<String>,
    kv_offload_backend: Named,

    is_multinode: Loose<bool>,
    disagg: Loose<bool>,
    tp: Loose<u32>,
    pp: Loose<u32>,
    dcp_size: Loose<u32>,
    pcp_size: Loose<u32>,
    ep: Loose<u32>,
    dp_attention: Loose<DpAttention>,
    prefill_num_workers: Loose<u32>,
    prefill_tp: Loose<u32>,
    prefill_pp: Loose<u32>,
    prefill_dcp_size: Loose<u32>,
    prefill_pcp_size: Loose<u32>,
    prefill_ep: Loose<u32>,
    prefill_dp_attention: Loose<bool>,
    prefill_hw: Loose<String>,
    decode_num_workers: Loose<u32>,
    decode_tp: Loose<u32>,
    decode_pp: Loose<u32>,
    decode_dcp_size: Loose<u32>,
    decode_pcp_size: Loose<u32>,
    decode_ep: Loose<u32>,
    decode_dp_attention: Loose<bool>,
    decode_hw: Loose<String>,

    tput_per_gpu: Loose<f64>,
    median_ttft: Loose<f64>,
    median_tpot: Loose<f64>,
    median_e2el: Loose<f64>,
    request_metrics: Option<RequestMetrics>,
    num_requests_successful: Loose<u32>,
    infx: Option<Extras>,
    benchmark_outcome: Option<Outcome>,

    task: Loose<String>,
    em_strict: Loose<f64>,
    em_strict_se: StandardError,
    em_flexible: Loose<f64>,
    em_flexible_se: StandardError,
    score: Loose<f64>,
    score_se: StandardError,
    n_eff: Loose<f64>,

    total_token_throughput: Option<IgnoredAny>,
    telemetry_source: Option<IgnoredAny>,
    results: Option<IgnoredAny>,
}

/// What a record is, judged by its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Written by `process`, or by an agentic script.
    Benchmark,
    /// A row of InferenceX's collected evals.
    EvalRow,
    /// lm-eval's own output.
    LmEval,
    /// The load generator's output, not yet processed.
    Unprocessed,
    PowerAudit,
    Other,
}

impl Record {
    pub(crate) fn kind(&self) -> Kind {
        let has_numbers = self.tput_per_gpu.0.is_some() || self.request_metrics.is_some();
        match self {
            _ if has_numbers => Kind::Benchmark,
            Self { task: Loose(Some(_)), hw: Loose(Some(_)), .. } => Kind::EvalRow,
            Self { total_token_throughput: Some(_), .. } => Kind::Unprocessed,
            Self { telemetry_source: Some(_), .. } => Kind::PowerAudit,
            Self { results: Some(_), .. } => Kind::LmEval,
            Self { hw: Loose(Some(_)), conc: Loose(Some(_)), .. } => Kind::Benchmark,
            _ => Kind::Other,
        }
    }

    pub(crate) fn measurement(self, origin: Origin) -> Result<Measurement, String> {
        if let Some(version) =
            self.infx.as_ref().and_then(|extras| extras.version).filter(|&found| found > EXTRAS_VERSION)
        {
            return Err(format!(
                "`infx.version` is {version}, and this release reads up to {EXTRAS_VERSION}: upgrade infx"
            ));
        }
        Ok(Measurement {
            point: self.point()?,
            values: self.values()?,
            conditions: self.conditions(),
            checkpoint: self.model.or(String::new()),
            image: self.image.or(String::new()),
            fingerprint: self.recipe_fingerprint.or(String::new()),
            origin,
        })
    }

    pub(crate) fn eval_scores(&self, origin: &Origin) -> Result<Vec<EvalScore>, String> {
        let point = self.point()?.into_evaluated();
        let other = if self.em_strict.0.is_none() { self.score } else { Loose(None) };
        let columns = [
            ("strict", self.em_strict, self.em_strict_se),
            ("flexible", self.em_flexible, self.em_flexible_se),
            ("accuracy", other, self.score_se),
        ];
        let score = |(metric, score, error): (&str, Loose<f64>, StandardError)| {
            Some(EvalScore {
                point: point.clone(),
                task: self.task.0.clone()?,
                metric: metric.to_owned(),
                score: score.0?,
                standard_error: error.0.or(super::lm_eval::binomial_error(score.0?, self.n_eff.0)),
                origin: origin.clone(),
            })
        };
        let scores: Vec<_> = columns.into_iter().filter_map(score).collect();
        if scores.is_empty() { Err("this eval has no score".into()) } else { Ok(scores) }
    }

    fn point(&self) -> Result<Point, String> {
        self.conc.0.map(|_| self.loose_point()).ok_or_else(|| "this result has no `conc`".into())
    }

    /// The point, with a default for whatever is absent.
    pub(crate) fn loose_point(&self) -> Point {
        let text = |value: &Loose<String>| value.0.clone().unwrap_or_default();
        let model =
            [&self.infmax_model_prefix, &self.model_prefix, &self.model].into_iter().find_map(|name| name.0.clone());
        let curve = Curve {
            model: model.unwrap_or_default(),
            workload: self.workload(),
            hardware: text(&self.hw),
            framework: text(&self.framework),
            precision: text(&self.precision),
            spec_decoding: self.spec_decoding.0.as_deref().unwrap_or(NO_SPECULATION).to_lowercase(),
            topology: self.topology(),
        };
        Point { curve, conc: self.conc.or(0) }
    }

    fn workload(&self) -> Workload {
        if self.request_metrics.is_some() || self.scenario_type.0.as_deref() == Some("agentic-coding") {
            Workload::agentic(self.kv_offloading.0.as_deref(), self.kv_offload_backend.0.as_deref())
        } else {
            Workload::Fixed { isl: self.isl.or(0), osl: self.osl.or(0) }
        }
    }

    fn topology(&self) -> Topology {
        if !self.is_multinode.or(self.prefill_tp.0.is_some() && self.tp.0.is_none()) {
            let sizes = [self.tp, self.pp, self.dcp_size, self.pcp_size, self.ep];
            return Topology::SingleNode(parallelism(sizes, self.dp_attention.0.is_some_and(|on| on.0)));
        }
        let workers = |count: Loose<u32>, sizes, dp_attention: Loose<bool>, hardware: &Loose<String>| Workers {
            count: count.or(1),
            parallelism: parallelism(sizes, dp_attention.or(false)),
            hardware: hardware.0.as_deref().map(Box::from),
        };
        let prefill = [self.prefill_tp, self.prefill_pp, self.prefill_dcp_size, self.prefill_pcp_size, self.prefill_ep];
        let decode = [self.decode_tp, self.decode_pp, self.decode_dcp_size, self.decode_pcp_size, self.decode_ep];
        let decode = workers(self.decode_num_workers, decode, self.decode_dp_attention, &self.decode_hw);
        Topology::MultiNode {
            disagg: self.disagg.or(false),
            prefill: workers(self.prefill_num_workers, prefill, self.prefill_dp_attention, &self.prefill_hw),
            decode: (decode.count > 0 && self.decode_tp.or(0) > 0).then_some(decode),
        }
    }

    fn values(&self) -> Result<[Option<f64>; 4], String> {
        let flat = [self.tput_per_gpu.0, self.median_ttft.0, self.median_tpot.0, self.median_e2el.0];
        let nested = self.request_metrics.as_ref().map(RequestMetrics::values).unwrap_or_default();
        let mut values: [_; 4] = std::array::from_fn(|index| nested[index].or(flat[index]));
        if self.num_requests_successful.0 == Some(0) {
            values[Metric::Throughput as usize].get_or_insert(0.0);
        }
        if let Some(metric) =
            Metric::ALL.into_iter().find(|&metric| values[metric as usize].is_some_and(|value| value < 0.0))
        {
            return Err(format!("`{}` is negative", metric.key()));
        }
        match values[Metric::Throughput as usize] {
            Some(_) => Ok(values),
            None if self.request_metrics.is_some() => {
                Err("this result has no `request_metrics.throughput.per_gpu.total_tput_tps`".into())
            }
            None => Err("this result has no finite `tput_per_gpu`".into()),
        }
    }

    fn conditions(&self) -> Conditions {
        let failed = self.benchmark_outcome.as_ref().is_some_and(|outcome| outcome.has_failed())
            || self.num_requests_successful.0 == Some(0);
        let Some(extras) = &self.infx else { return Conditions { incomplete: failed, ..Conditions::default() } };
        let server = extras.server.as_ref();
        let reports_speculation = server.is_some_and(|server| ["vllm", "sglang"].contains(&server.engine.as_str()));
        Conditions {
            simulated: extras.simulated,
            client_bound: extras.client.bottleneck,
            incomplete: failed || extras.interrupted || extras.stopped.is_some(),
            acceptance_length: server.and_then(|server| server.acceptance_length),
            no_sign_of_speculation: reports_speculation
                && extras.tokens.per_event.is_none_or(|mean| mean <= SEVERAL_TOKENS),
            mean_queued: server.and_then(|server| server.queued.as_ref()?.mean),
            most_running: server.and_then(|server| server.running.as_ref()?.max),
            log: extras.server_log,
        }
    }
}

fn parallelism(sizes: [Loose<u32>; 5], dp_attention: bool) -> Parallelism {
    let [tp, pp, dcp, pcp, ep] = sizes.map(|size| size.or(1));
    Parallelism { tp, pp, dcp, pcp, ep, dp_attention }
}
