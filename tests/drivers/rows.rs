//! Invented matrix rows, one of each kind.

use serde_json::{Value, json};

/// `row` with these keys replaced, or removed where the new value is null.
pub(crate) fn with(mut row: Value, changes: Value) -> Value {
    let keys = row.as_object_mut().unwrap();
    keys.extend(changes.as_object().unwrap().clone());
    keys.retain(|_, value| !value.is_null());
    row
}

pub(crate) fn single() -> Value {
    json!({
        "image": "example/engine:v1.2.0", "model": "example/Otter-70B", "model-prefix": "otter", "precision": "fp8",
        "framework": "vllm", "runner": "cluster:x900", "isl": 8192, "osl": 1024, "max-model-len": 9472,
        "tp": 2, "pp": 2, "dcp-size": 2, "pcp-size": 2, "ep": 4, "dp-attn": true, "conc": 16,
        "spec-decoding": "mtp", "exp-name": "otter_8k1k", "disagg": false, "run-eval": true,
    })
}

/// A disaggregated row, whose prefill role has these additional settings.
pub(crate) fn multi(settings: &[&str]) -> Value {
    let role = |workers, tp| json!({"num-worker": workers, "tp": tp, "pp": 1, "dcp-size": 1, "pcp-size": 1, "ep": 1, "dp-attn": false});
    let changes = json!({
        "framework": "dynamo-vllm", "disagg": true, "conc": [4, 32], "spec-decoding": "none",
        "prefill": with(role(2, 4), json!({"additional-settings": settings})), "decode": role(1, 8),
        "tp": null, "pp": null, "dcp-size": null, "pcp-size": null, "ep": null, "dp-attn": null,
    });
    with(single(), changes)
}

pub(crate) fn agentic(row: Value) -> Value {
    let changes = json!({
        "scenario-type": "agentic-coding", "exp-name": "otter_replay", "kv-offloading": "dram",
        "kv-offload-backend": {"name": "burrow", "version": "0.3"}, "total-cpu-dram-gb": 900, "duration": 1200,
        "isl": null, "osl": null, "max-model-len": null,
    });
    let is_multinode = row.get("prefill").is_some();
    with(with(row, changes), if is_multinode { json!({"conc": [4]}) } else { json!({"disagg": null}) })
}
