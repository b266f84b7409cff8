//! `infx-results`, through its command line.
#![cfg(feature = "results")]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod agentic;
mod baseline;
mod browser;
mod collect;
mod compare;
mod dashboard;
mod evals;
mod gate;
mod people;
mod power;
mod power_package;
mod process;
mod properties;
mod report;
mod schemas;
mod summary;
#[path = "../support/mod.rs"]
mod support;
mod triage;
mod verdicts;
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

/// Five points of one image, with their throughput scaled by `factor`.
fn curve(image: &str, factor: f64, changes: Value) -> Value {
    let point =
        |conc: u32| result(json!({"image": image, "conc": conc, "tput_per_gpu": 100.0 * f64::from(conc) * factor}));
    [4, 8, 16, 32, 64].into_iter().map(|conc| with(point(conc), changes.clone())).collect()
}

fn joined(arrays: impl IntoIterator<Item = Value>) -> Value {
    arrays.into_iter().flat_map(|array| array.as_array().unwrap().clone()).collect()
}

fn read_json(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}
