//! TensorRT-LLM. Most settings stand in a YAML file. `max_batch_size` is for each pipeline stage, and with
//! data-parallel attention for each rank of `tp`.

use super::Engine;
use crate::serving::arguments::{Arguments, any_of};
use crate::serving::{Server, product};

pub(super) const ENGINE: Engine = Engine {
    name: "trtllm",
    commands: &[&["trtllm-serve", "serve"], &["trtllm-serve"], &["dynamo.trtllm"]],
    config_flags: &["config", "extra-llm-api-options", "extra-engine-args"],
    structured: &[],
    read,
};

fn read(arguments: &Arguments<'_>) -> Server {
    let tp = arguments.size(&["tensor-parallel-size", "tp-size"]);
    let pp = arguments.size(&["pipeline-parallel-size", "pp-size"]);
    let dp_attn = arguments.switch(&["enable-attention-dp"]);
    let ranks = dp_attn.as_ref().and_then(|it| if it.value { tp.clone() } else { arguments.default(1) });
    let drafts = |field: &str| arguments.get(&[&format!("speculative-config.{field}")]).number();
    // The variable counts accepted drafts, without the target model's own token.
    let pinned = |text: &str| text.parse().ok().map(|drafts: f64| (drafts > 0.0).then_some(drafts + 1.0));
    let connector = arguments.get(&["kv-connector-config.connector-module"]);
    Server {
        replicas: arguments.default(1),
        pcp: arguments.size(&["context-parallel-size", "cp-size"]),
        ep: arguments.size(&["moe-expert-parallel-size", "expert-parallel-size", "ep-size"]),
        speculation: any_of([
            arguments.text(&["speculative-config.decoding-type"]),
            arguments.name_if_on("speculative-config"),
        ]),
        draft_length: drafts("max-draft-len").or_else(|| drafts("num-nextn-predict-layers")),
        acceptance: arguments.or(arguments.variable("TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS"), None, pinned),
        offload: any_of([
            arguments.name_if_positive("kv-cache-config.host-cache-size"),
            arguments.or(connector, None, |name| {
                ["kvbm", "lmcache"].iter().any(|it| name.contains(it)).then(|| Some(name.to_owned()))
            }),
        ]),
        weights: arguments.get(&["model", "model-path"]).given(),
        max_running: product(&[&arguments.limit(&["max-batch-size"]), &ranks, &pp]),
        context_length: arguments.limit(&["max-seq-len"]),
        tp,
        pp,
        dp_attn,
    }
}
