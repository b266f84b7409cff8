//! ATOM. Its flags follow vLLM's, but data-parallel attention makes a rank of each GPU.

use super::{Engine, vllm};
use crate::serving::arguments::{Arguments, Setting};
use crate::serving::{Known, Server, product};

pub(super) const ENGINE: Engine = Engine {
    name: "atom",
    commands: &[&["atom.entrypoints.openai_server"]],
    config_flags: &[],
    structured: &["kv-transfer-config"],
    read,
};

fn read(arguments: &Arguments<'_>) -> Server {
    // In a recipe, srt-slurm passes the worker's GPUs as the tensor-parallel size.
    let tp = match arguments.size(&["tensor-parallel-size", "tp"]) {
        Some(size) if size.is_default => arguments.allotted_gpus.clone().or(Some(size)),
        size => size,
    };
    let replicas = arguments.size(&["data-parallel-size", "dp"]);
    let gpus = product(&[&tp, &replicas]);
    let dp_attn = arguments.switch(&["enable-dp-attention"]);
    let ranks = dp_attn.as_ref().and_then(|it| if it.value { gpus.clone() } else { replicas.clone() });
    let draft_length = arguments.size(&["num-speculative-tokens"]);
    Server {
        pp: arguments.size(&["pipeline-parallel-size", "pp"]),
        pcp: arguments.size(&["prefill-context-parallel-size", "pcp"]),
        ep: vllm::experts(arguments, gpus),
        speculation: arguments.text(&["method"]),
        acceptance: acceptance(arguments, &draft_length),
        offload: vllm::connectors(arguments),
        weights: arguments.get(&["model"]).given(),
        max_running: product(&[&arguments.limit(&["max-num-seqs"]), &ranks]),
        context_length: arguments.limit(&["max-model-len"]),
        tp,
        replicas,
        dp_attn,
        draft_length,
    }
}

/// A rate is the share of the drafts that is accepted.
fn acceptance(arguments: &Arguments<'_>, draft_length: &Known<u32>) -> Known<Option<f64>> {
    let of_rate = |rate: &str| Some(Some(1.0 + rate.parse::<f64>().ok()? * f64::from(draft_length.as_ref()?.value)));
    match arguments.get(&["spec-decode-acceptance-length"]) {
        Setting::Absent => arguments.or(arguments.get(&["spec-decode-acceptance-rate"]), None, of_rate),
        length => arguments.or(length, None, |text| text.parse().ok().map(Some)),
    }
}
