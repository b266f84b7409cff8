//! How InferenceX's dashboard labels a result. It keeps less than the result says, so several curves may share a label.

use crate::point::{Curve, Parallelism, Topology, Workload, hardware_family};

/// A model prefix, and the name by which the dashboard is asked for it.
pub(crate) const MODEL_NAMES: [(&str, &str); 6] = [
    ("dsr1", "DeepSeek-R1-0528"),
    ("dsv4", "DeepSeek-V4-Pro"),
    ("qwen3.5", "Qwen-3.5-397B-A17B"),
    ("glm5.2", "GLM-5.2"),
    ("kimik3", "Kimi-K3"),
    ("minimaxm3", "MiniMax-M3"),
];
const MODELS: [(&str, &str); 1] = [("gptoss", "gptoss120b")];
const FRAMEWORKS: [(&str, &str); 3] =
    [("sglang-disagg", "mori-sglang"), ("atom-disagg", "mooncake-atom"), ("trtllm", "trt")];
const PRECISIONS: [(&str, &str); 2] = [("nvfp4", "fp4"), ("mxfp4", "fp4")];

/// Where a result stands on the dashboard.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Published {
    pub id: String,
    /// As `YYYY-MM-DD`, or empty.
    pub date: String,
    pub run_url: String,
}

impl Published {
    /// The GitHub run. A benchmark's address also names its attempt, and an eval's does not.
    pub(crate) fn run(&self) -> &str {
        self.run_url.split("/attempts/").next().unwrap_or_default()
    }
}

impl Curve {
    /// This curve under the dashboard's labels.
    pub(crate) fn as_published(&self) -> Self {
        let renamed = |label: &str, names: &[(&str, &str)]| {
            let label = label.to_lowercase();
            names.iter().find(|(ours, _)| *ours == label).map_or(label, |(_, theirs)| (*theirs).to_owned())
        };
        let mut topology = self.topology.clone();
        if let Topology::MultiNode { disagg, prefill, decode } = &mut topology {
            decode.take_if(|_| !*disagg);
            for workers in decode.iter_mut().chain([prefill]) {
                (workers.count, workers.hardware) = (workers.count.max(1), None);
            }
        }
        for shape in topology.shapes_mut() {
            *shape = Parallelism { pp: 1, dcp: 1, pcp: 1, ep: shape.ep.max(1), ..*shape };
        }
        Self {
            model: renamed(&self.model, &MODELS),
            workload: match &self.workload {
                Workload::Agentic { kv_offload } => Workload::agentic(kv_offload.as_ref().map(|_| "on"), None),
                fixed => fixed.clone(),
            },
            hardware: hardware_family(&self.hardware.to_lowercase()).to_owned(),
            framework: renamed(&self.framework, &FRAMEWORKS),
            precision: renamed(&self.precision, &PRECISIONS),
            spec_decoding: self.spec_decoding.clone(),
            topology,
        }
    }

    /// Likewise for an eval, whose row has no lengths.
    pub(crate) fn as_published_eval(&self) -> Self {
        Self { workload: Workload::UNSTATED, ..self.as_published() }
    }

    /// What an eval's row has in common with the benchmarks of the same deployment.
    pub(crate) fn published_deployment(&self) -> Self {
        self.as_published().at(0).into_eval_key().curve.as_published_eval()
    }
}
