//! The keys that say which point a result, an eval row or an eval's metadata is of.

use super::Malformed;
use crate::input::scalar::{Loose, Named, Scalar};
use crate::point::{Curve, NO_SPECULATION, Parallelism, Point, Topology, Workers, Workload};

keys! {
    /// What was run.
    Labels {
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
        kv_offloading | "offloading": Loose<String>,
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
        num_prefill_gpu: Loose<u32>,
        num_decode_gpu: Loose<u32>,
    }
}

impl Labels {
    pub(super) fn has_hardware(&self) -> bool {
        self.hw.0.is_some()
    }

    pub(super) fn point(&self) -> Result<Point, Malformed> {
        self.conc.0.map(|_| self.loose_point()).ok_or(Malformed::NoConcurrency)
    }

    /// The dashboard has other keys for two labels, and gives a single node's shape as that of its decode role.
    pub(super) fn complete_published(&mut self, hardware: Option<String>, spec_method: Option<String>) {
        (self.hw, self.spec_decoding) = (Loose(hardware), Loose(spec_method));
        self.is_multinode = Loose(Some(self.is_multinode.or(false) || self.disagg.or(false)));
        (self.tp, self.ep) = (self.decode_tp, self.decode_ep);
        self.dp_attention = Loose(self.decode_dp_attention.0.map(DpAttention));
    }

    /// The share of a point's GPUs that its output throughput is divided by, if that is known.
    pub(super) fn output_gpu_share(&self, point: &Point) -> Option<f64> {
        let has_decode_role = matches!(point.curve.topology, Topology::MultiNode { decode: Some(_), .. });
        if !has_decode_role || point.curve.workload.is_agentic() {
            return Some(1.0);
        }
        let (prefill, decode) = (f64::from(self.num_prefill_gpu.0?), f64::from(self.num_decode_gpu.0?));
        Some(if decode > 0.0 { decode / (prefill + decode) } else { 1.0 })
    }

    /// The weights, the image and the fingerprint.
    pub(super) fn into_recipe(self) -> [String; 3] {
        [self.model, self.image, self.recipe_fingerprint].map(|label| label.or(String::new()))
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

    pub(super) fn agentic_workload(&self) -> Workload {
        Workload::agentic(self.kv_offloading.0.as_deref(), self.kv_offload_backend.0.as_deref())
    }

    fn workload(&self) -> Workload {
        match self.scenario_type.0.as_deref() {
            Some("agentic-coding") => self.agentic_workload(),
            _ => Workload::fixed(self.isl.or(0), self.osl.or(0)),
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
}

fn parallelism(sizes: [Loose<u32>; 5], dp_attention: bool) -> Parallelism {
    let [tp, pp, dcp, pcp, ep] = sizes.map(|size| size.or(1));
    Parallelism { tp, pp, dcp, pcp, ep, dp_attention }
}

/// A boolean, or `prefill=true,decode=false` in an eval row, whose roles have keys of their own.
#[derive(Clone, Copy, Debug)]
struct DpAttention(bool);

impl Scalar for DpAttention {
    const EXPECTED: &'static str = bool::EXPECTED;

    fn from_text(text: &str) -> Option<Self> {
        bool::from_text(text).or(text.starts_with("prefill=").then_some(true)).map(Self)
    }

    fn from_number(number: f64) -> Option<Self> {
        bool::from_number(number).map(Self)
    }

    fn from_bool(value: bool) -> Option<Self> {
        Some(Self(value))
    }
}
