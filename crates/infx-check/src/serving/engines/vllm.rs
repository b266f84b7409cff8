//! vLLM. Data-parallel ranks take their own GPUs, experts spread over all ranks, and `max-num-seqs` is for each rank.

use super::Engine;
use crate::serving::arguments::{Arguments, Setting, any_of};
use crate::serving::{Fact, Known, Server, product};

pub(super) const ENGINE: Engine = Engine {
    name: "vllm",
    commands: &[
        &["vllm", "serve"],
        &["vllm.entrypoints.cli.main", "serve"],
        &["vllm.entrypoints.openai.api_server"],
        &["dynamo.vllm"],
    ],
    config_flags: &["config"],
    structured: &["speculative-config", "sc", "kv-transfer-config"],
    read,
};

/// Parts of the names of the connectors that keep KV cache in host memory.
const STORES: [&str; 6] = ["offload", "lmcache", "mooncakestore", "flexkv", "kvbm", "dynamoconnector"];

/// The same for those that only send it to another worker, or hold other connectors.
const CARRIERS: [&str; 7] = ["nixl", "p2pnccl", "mooncakeconnector", "moriio", "multi", "pdconnector", "none"];

fn read(arguments: &Arguments<'_>) -> Server {
    let tp = arguments.size(&["tensor-parallel-size", "tp"]);
    let replicas = arguments.size(&["data-parallel-size", "dp"]);
    let field = |name: &str| match arguments.get(&[&format!("speculative-config.{name}")]) {
        Setting::Absent => arguments.get(&[&format!("sc.{name}")]),
        setting => setting,
    };
    let method = |setting| arguments.or(setting, None, |text| Some(Some(text.to_owned())));
    let config = arguments.get(&["speculative-config", "sc"]);
    Server {
        pp: arguments.size(&["pipeline-parallel-size", "pp"]),
        pcp: arguments.size(&["prefill-context-parallel-size", "pcp"]),
        ep: experts(arguments, product(&[&tp, &replicas])),
        dp_attn: replicas.as_ref().map(|ranks| ranks.with(ranks.value > 1)),
        speculation: any_of([
            method(field("method")),
            arguments.text(&["spec-method"]),
            method(field("model")),
            arguments.text(&["speculative-model", "spec-model"]),
            arguments.or(config, None, |_| Some(Some("speculative-config".to_owned()))),
        ]),
        draft_length: (field("num-speculative-tokens").number())
            .or_else(|| arguments.get(&["num-speculative-tokens", "spec-tokens"]).number()),
        acceptance: match arguments.or(field("rejection-sample-method"), false, |it| Some(it == "synthetic")) {
            Some(Fact { value: true, .. }) => {
                field("synthetic-acceptance-length").number().map(|length| length.with(Some(length.value)))
            }
            real => real.map(|fact| fact.with(None)),
        },
        offload: any_of([arguments.name_if_positive("kv-offloading-size"), connectors(arguments)]),
        weights: arguments.get(&["model"]).given(),
        max_running: product(&[&arguments.limit(&["max-num-seqs"]), &replicas]),
        context_length: arguments.limit(&["max-model-len"]),
        tp,
        replicas,
    }
}

/// `enable-expert-parallel` spreads the experts over all of these ranks.
pub(super) fn experts(arguments: &Arguments<'_>, ranks: Known<u32>) -> Known<u32> {
    let enabled = arguments.switch(&["enable-expert-parallel", "ep"])?;
    Some(enabled.with(if enabled.value { ranks?.value } else { 1 }))
}

/// The connector that offloads, among those of `kv-transfer-config` and Dynamo's `connector`.
pub(super) fn connectors(arguments: &Arguments<'_>) -> Known<Option<String>> {
    let judge = |connector: &Known<String>| {
        let connector = connector.as_ref()?;
        let is_among = |parts: &[&str]| parts.iter().any(|part| connector.value.to_lowercase().contains(part));
        let name =
            if is_among(&STORES) { Some(connector.value.clone()) } else { is_among(&CARRIERS).then_some(None)? };
        Some(connector.with(name))
    };
    let listed = arguments.all_below("kv-transfer-config", "kv-connector").chain(arguments.all_below("", "connector"));
    let config = arguments.or(arguments.get(&["kv-transfer-config.kv-connector"]), None, |_| Some(None));
    any_of(listed.map(judge).chain([config]))
}
