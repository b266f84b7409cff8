//! SGLang. With data-parallel attention the ranks are carved out of `tp`, and share `max-running-requests`. Without it,
//! each is a whole copy of the model with a cap of its own.

use super::Engine;
use crate::serving::arguments::{Arguments, any_of};
use crate::serving::{Fact, Server, product};

pub(super) const ENGINE: Engine = Engine {
    name: "sglang",
    commands: &[&["sglang", "serve"], &["sglang.launch_server"], &["sglang_router.launch_server"], &["dynamo.sglang"]],
    config_flags: &["config"],
    structured: &[],
    read,
};

const OFFLOAD_SWITCHES: [&str; 5] = [
    "enable-hierarchical-cache",
    "enable-hisparse",
    "enable-lmcache",
    "enable-flexkv",
    "disaggregation-decode-enable-offload-kvcache",
];

fn read(arguments: &Arguments<'_>) -> Server {
    let tp = arguments.size(&["tensor-parallel-size", "tp-size", "tp"]);
    let dp_attn = arguments.switch(&["enable-dp-attention"]);
    let replicas = match (&dp_attn, arguments.size(&["data-parallel-size", "dp-size", "dp"])) {
        (Some(Fact { value: true, .. }), _) => arguments.default(1),
        (known, ranks) => ranks.filter(|ranks| known.is_some() || ranks.value == 1),
    };
    // An all-to-all backend spreads the experts over all of `tp`.
    let all_to_all = arguments.or(arguments.get(&["moe-a2a-backend"]), false, |name| Some(name != "none"));
    let ep = all_to_all.and_then(|backend| match backend.value {
        true => Some(backend.with(tp.as_ref()?.value)),
        false => arguments.size(&["expert-parallel-size", "ep-size", "ep"]),
    });
    let pinned = |text: &str| text.parse().ok().map(|length: f64| Some(length).filter(|length| *length > 0.0));
    let speculation = arguments.text(&["speculative-algorithm"]);
    // These methods draft a block in one step, so the steps are not the draft length.
    let method = speculation.as_ref().and_then(|it| it.value.as_deref()).map(str::to_lowercase);
    let draft_length = match method.as_deref() {
        Some("dspark") => arguments.get(&["speculative-dspark-block-size"]).number(),
        Some("dflash" | "ngram") => None,
        _ => arguments.get(&["speculative-num-steps"]).number(),
    };
    Server {
        pp: arguments.size(&["pipeline-parallel-size", "pp-size", "pp"]),
        pcp: arguments.default(1),
        speculation,
        draft_length,
        acceptance: arguments.or(arguments.variable("SGLANG_SIMULATE_ACC_LEN"), None, pinned),
        offload: any_of(OFFLOAD_SWITCHES.map(|name| arguments.name_if_on(name))),
        weights: arguments.get(&["model-path", "model"]).given(),
        max_running: product(&[&arguments.limit(&["max-running-requests"]), &replicas]),
        context_length: arguments.limit(&["context-length"]),
        tp,
        replicas,
        ep,
        dp_attn,
    }
}
