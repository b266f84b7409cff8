//! `gate`

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};
use crate::{fixtures, result, with};

fn eval(score: Value, meta: Value) -> Sandbox {
    let sandbox = fixtures();
    let scores =
        json!({"results": {"gsm8k": {"exact_match,strict-match": score, "exact_match_stderr,strict-match": "N/A"}}});
    sandbox.write("results_1.json", scores.to_string()).write("meta_env.json", meta.to_string());
    sandbox
}

fn gate(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(format!("infx-results gate --thresholds thresholds-v1.yaml {arguments}").trim_end())
}

#[test]
fn the_most_specific_threshold_counts() {
    let owl = json!({"infmax_model_prefix": "owl", "hw": "h200"});
    gate(&eval(json!(0.94), owl.clone()), "").exits(1).reports("< 0.95 from models.owl");
    gate(&eval(json!(0.94), owl.clone()), "--model-prefix elk").exits(0).prints(">= 0.9 from default");
    gate(&eval(json!(0.94), with(owl, json!({"hw": "cluster:mi300x-amds"}))), "")
        .exits(0)
        .prints("for hardware mi300x");
    eval(json!(0.85), json!({})).run("infx-results gate").exits(0).prints("from min-score");
}

#[test]
fn the_usual_file_may_be_flat_and_the_prefix_a_variable() {
    let sandbox = eval(json!(0.94), json!({"infmax_model_prefix": "unknown"}));
    Ran::of(
        sandbox.command("infx-results").args(["gate", "--thresholds", "thresholds-v1.yaml"]).env("MODEL_PREFIX", "owl"),
    )
    .exits(1);
    sandbox.write("utils/evals/thresholds.yaml", "gsm8k: 0.99\n").run("infx-results gate").exits(1).reports("< 0.99");
}

#[test]
fn no_score_is_no_pass() {
    let sandbox = eval(json!(0.123), json!({}));
    gate(&sandbox, "--metric-prefix acc").exits(1).reports("no metric begins with `acc`");
    gate(sandbox.edit("results_1.json", "0.123", "NaN"), "").exits(1).reports("has no value");
    gate(sandbox.write("results_1.json", "{\"results\": {"), "").exits(1).reports("cut short");
}

#[test]
fn bad_thresholds_are_an_error() {
    let sandbox = eval(json!(0.99), json!({}));
    sandbox.run("infx-results gate --thresholds nowhere.yaml").exits(2).reports("nowhere.yaml");
    let files = [
        ("default: {gsm8k: high}", "thresholds-v1.yaml:1:18"),
        ("", "thresholds-v1.yaml"),
        ("version: 2\nnew: thing", "upgrade infx"),
        ("bounds: [{metric: a, min: 1, when: {hardwre: x}}]", "did you mean `hardware`?"),
        ("bounds: [{metric: a}]", "give a `min`"),
        ("known-failing: [{task: a, reason: r, link: l}]", "until"),
    ];
    for (content, message) in files {
        gate(sandbox.write("thresholds-v1.yaml", content), "").exits(1).reports(message);
    }
}

#[test]
fn a_batch_must_be_whole() {
    let batch = || Sandbox::copy_of("fixtures/results/refresh/new/evals");
    let expecting =
        |sandbox: &Sandbox, concs| Ran::of(sandbox.command("infx-results").args(["gate", "--expected-concs", concs]));
    expecting(&batch(), "64 32").exits(0).prints("[conc=64]");
    expecting(&batch(), "32 64 128").exits(1).reports("lacks concurrency 128");
    expecting(&batch(), "32 32").exits(2);
    expecting(batch().edit("meta_env.json", "[]", "[64]"), "32 64").exits(1).reports("failed at concurrency 64");
    let sandbox = batch();
    std::fs::rename(sandbox.path("results_conc64.json"), sandbox.path("results_conc16_2.json")).unwrap();
    sandbox.run("infx-results gate").exits(1).reports("lacks concurrency 64").reports("unexpected concurrency 16");
    std::fs::remove_file(sandbox.path("meta_env.json")).unwrap();
    sandbox.run("infx-results gate").exits(1).reports("meta_env.json");
}

#[test]
fn hardware_need_not_share_a_bound() {
    let sandbox = fixtures();
    for (hardware, code) in [("mi300x", 0), ("mi325x", 1), ("cluster:mi325x-amds", 1)] {
        sandbox.write("agg.json", result(json!({"hw": hardware, "tput_per_gpu": 250})).to_string());
        let ran = gate(&sandbox, "agg.json").exits(code);
        if code == 0 {
            ran.prints("tput_per_gpu = 250")
        } else {
            ran.reports("tput_per_gpu = 250")
        };
    }
}

#[test]
fn any_metric_can_be_bounded_and_a_missing_one_fails() {
    let sandbox = fixtures();
    let bounded = |bound: &str| gate(sandbox.write("thresholds-v1.yaml", format!("bounds: [{bound}]")), "agentic.json");
    bounded("{metric: p90_ttft, max: 4}").exits(1).reports("4.8000 s (> 4 s");
    bounded("{metric: request_metrics.throughput.per_gpu.output_tput_tps, min: 50, max: 70}").exits(0);
    bounded("{metric: p90_tftt, max: 9}").exits(1).reports("has no value");
    bounded("{metric: p90_ttft, max: 9, when: {hardware: h100}}").exits(1).reports("nothing was checked");
}

#[test]
fn the_evals_in_a_named_folder_are_judged() {
    let sandbox = fixtures();
    sandbox.edit("thresholds-v1.yaml", "min: 300", "min: 200");
    gate(&sandbox, "refresh/new").exits(0).prints("[refresh/new/evals] [conc=32] gsm8k");
    let nothing = r#"{"results": {"gsm8k": {"exact_match,strict-match": null}}}"#;
    gate(sandbox.write("refresh/new/evals/results_conc32.json", nothing), "refresh/new")
        .exits(1)
        .reports("has no value");
}

#[test]
fn a_known_failure_passes_until_it_expires_or_is_fixed() {
    let sandbox = fixtures();
    sandbox.edit("thresholds-v1.yaml", "min: 300", "min: 200");
    gate(&sandbox, "refresh/new")
        .exits(0)
        .prints("KNOWN-FAILING")
        .prints("caps running requests")
        .prints("example.com/issues/48");
    gate(&sandbox, "refresh/baseline").exits(0).prints("it now passes");
    gate(sandbox.edit("thresholds-v1.yaml", "2999-", "2020-"), "refresh/new").exits(1).reports("expired on 2020-01-31");
}
