//! `infx-results`, through its command line.
#![cfg(feature = "results")]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod agentic;
mod browser;
mod collect;
mod compare;
mod evals;
mod gate;
mod power;
mod power_package;
mod process;
mod report;
mod schemas;
#[path = "../support/mod.rs"]
mod support;
mod triage;
mod verify;

use serde_json::{Value, json};
use support::Sandbox;

/// Markup, a table break, a line break, a terminal escape and a formula, in one name.
const HOSTILE: &str = "=1+1|</title></script><img src=x onerror=\"document.title='owned'\">\n::error::x\u{1b}[2J[a](b)";

fn fixtures() -> Sandbox {
    Sandbox::copy_of("fixtures/results")
}

/// `base` with each of `changes`' keys set.
fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

/// A processed single-node result.
fn result(changes: Value) -> Value {
    let base = json!({
        "hw": "h200", "conc": 8, "image": "acme/serve:v1", "model": "acme/Owl", "infmax_model_prefix": "owl",
        "framework": "vllm", "precision": "fp8", "isl": 8192, "osl": 1024, "tp": 8,
        "tput_per_gpu": 1000.0, "median_ttft": 0.5, "median_tpot": 0.02, "median_e2el": 20.0,
    });
    with(base, changes)
}

fn read_json(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}
