//! Broken evidence never passes. Each case stands beside a sound twin that does.

use infx_results::validity::Asked;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};
use crate::{curve, joined, read_json, result, with};

const BOUND: &str = "bounds: [{metric: tput_per_gpu, min: 1}]";

fn compare(baseline: &Value, new: &Value, flags: &str) -> Ran {
    let sandbox = Sandbox::empty();
    sandbox.write("old.json", baseline.to_string()).write("new.json", new.to_string());
    sandbox.run(format!("infx-results compare old.json new.json --fail-on-regression {flags}").trim_end())
}

fn gate(thresholds: &str, results: &Value) -> Ran {
    let sandbox = Sandbox::empty();
    sandbox.write("t.yaml", thresholds).write("r.json", results.to_string());
    sandbox.run("infx-results gate --thresholds t.yaml r.json")
}

fn old() -> Value {
    curve("v1", 1.0, json!({}))
}

/// Every command that judges, on one run of concurrency 8.
fn every_command(changes: Value) -> [Ran; 5] {
    let sandbox = Sandbox::empty();
    let row = json!({
        "image": "acme/serve:v1", "model": "acme/Owl", "model-prefix": "owl", "precision": "fp8", "framework": "vllm",
        "runner": "h200", "spec-decoding": "none", "exp-name": "owl_8k1k", "isl": 8192, "osl": 1024,
        "max-model-len": 9472, "tp": 8, "ep": 1, "dp-attn": false, "conc": 8,
    });
    sandbox.write("t.yaml", BOUND).write("row.json", row.to_string());
    sandbox
        .write("old.json", result(json!({"image": "v0"})).to_string())
        .write("new/r.json", result(changes).to_string());
    [
        "gate --thresholds t.yaml new",
        "verify --plan row.json new",
        "collect new bmk",
        "compare old.json new --fail-on-regression",
        "summary old.json new --fail-on-regression",
    ]
    .map(|command| sandbox.run(&format!("infx-results {command}")))
}

#[test]
fn a_run_that_failed_or_contradicts_itself_passes_no_command() {
    let warned = |code: &str| json!({"infx": {"warnings": [{"code": code}]}});
    let faults = [
        (json!({"benchmark_outcome": {"status": "failed"}}), "by its client's account"),
        (json!({"benchmark_outcome": {"status": "passed", "requested": 80, "completed": 8}}), "8 of 80"),
        (json!({"num_prompts": 320, "completed": 128}), "128 of 320"),
        (json!({"completed": 70, "failed": 10}), "70 of 80"),
        (json!({"num_prompts": 80, "failed": 40}), "40 of 80"),
        (json!({"infx": {"counts": {"requested": 100, "completed": 94}}}), "94 of 100"),
        (json!({"infx": {"interrupted": true}}), "by a signal"),
        (json!({"tput_per_gpu": 0}), "no token"),
        (json!({"output_tput_per_gpu": 0}), "no token"),
        (json!({"output_tput_per_gpu": -3}), "contradict"),
        (json!({"num_prompts": 80, "completed": 81}), "contradict"),
        (json!({"median_tpot": 0}), "in one piece"),
        (json!({"tput_per_gpu": null}), "no finite"),
        (json!({"median_ttft": -1}), "negative"),
        (warned("too-many-tokens"), "counted more tokens"),
        (warned("token-count-mismatch"), "disagree"),
    ];
    for (changes, reason) in faults {
        for ran in every_command(changes.clone()) {
            assert!(ran.code == Some(1) && (ran.stdout.clone() + &ran.stderr).contains(reason), "{changes}: {ran:?}");
        }
    }
    let sound =
        json!({"num_prompts": 100, "completed": 95, "total_input_tokens": 95 * 6554, "total_output_tokens": 95 * 1024});
    for ran in every_command(sound) {
        assert!(!ran.exits(0).stdout.contains("not comparable"));
    }
}

#[test]
fn a_doubtful_run_is_named_and_gains_nothing() {
    let warned = |code: &str| json!({"infx": {"warnings": [{"code": code}]}});
    let doubts = [
        (json!({"completed": 10, "total_input_tokens": 40_000, "total_output_tokens": 9_000}), "4000"),
        (json!({"completed": 10, "total_input_tokens": 80_000, "total_output_tokens": 5_000}), "500"),
        (json!({"num_prompts": 4, "completed": 4}), "never reached concurrency 8"),
        (warned("warm-prefix-cache"), "warm prefix cache"),
        (warned("bundled-first-event"), "TPOT is too low"),
        (json!({"infx": {"simulated": true}}), "was simulated"),
    ];
    for (changes, doubt) in doubts {
        let [gate, verify, collect, compare, summary] = every_command(with(changes, json!({"tput_per_gpu": 1400})));
        gate.exits(0).prints(doubt);
        verify.exits(0).reports(doubt);
        collect.exits(0);
        assert!(
            !compare
                .exits(1)
                .prints("1 point is not comparable")
                .prints("no gain is claimed")
                .stdout
                .contains("improved")
        );
        summary.exits(1).prints(doubt);
    }
    let [gate, ..] = every_command(json!({"power_valid": 1, "avg_power_w": 65535}));
    gate.exits(0).prints("impossible power");
}

#[test]
fn a_failed_repeat_enters_no_median() {
    let baseline = joined([old(), curve("v1", 0.3, json!({"benchmark_outcome": {"status": "failed"}}))]);
    compare(&baseline, &curve("v2", 0.8, json!({})), "").exits(1).prints("5 regressed").prints("-20.0%");
    compare(&baseline, &curve("v2", 1.0, json!({})), "").exits(0).prints("Left out of the baseline");
}

#[test]
fn a_failed_run_or_eval_is_not_collected() {
    let sandbox = Sandbox::empty();
    let eval = |samples: u32| json!({"hw": "h200", "conc": 8, "task": "gsm8k", "em_strict": 0.9, "n_eff": samples});
    let failed = result(json!({"conc": 4, "num_prompts": 80, "completed": 8}));
    sandbox.write("in/a.json", json!([failed, result(json!({})), eval(0), eval(1319)]).to_string());
    sandbox.run("infx-results collect in bmk").exits(1).reports("8 of 80").reports("scored no sample");
    assert_eq!(read_json(&sandbox, "agg_bmk.json"), json!([result(json!({})), eval(1319)]));
}

#[test]
fn a_worse_repeat_does_not_hide_a_regression() {
    let scaled = |factor| curve("v2", factor, json!({}));
    compare(&old(), &scaled(0.9), "").exits(1);
    compare(&old(), &joined([scaled(0.9), scaled(0.8)]), "").exits(1).prints("5 regressed");
    compare(&old(), &joined([scaled(0.99), scaled(1.01)]), "").exits(0).prints("5 within noise");
}

#[test]
fn a_shift_that_many_points_share_is_a_regression() {
    let sweep = |image, factor, changes: Value| {
        joined((1..=20).map(|isl| curve(image, factor, with(changes.clone(), json!({"isl": isl})))))
    };
    let baseline = sweep("v1", 1.0, json!({}));
    compare(&baseline, &sweep("v2", 0.945, json!({})), "").exits(1).prints("Worse together: throughput/GPU -5.5%");
    compare(&baseline, &sweep("v2", 1.0, json!({"median_ttft": 0.62})), "").exits(1).prints("Worse together: TTFT");
    compare(&baseline, &sweep("v2", 0.99, json!({})), "").exits(0).prints("100 within noise");
}

#[test]
fn a_lost_point_or_metric_fails_unless_it_is_allowed() {
    let new = curve("v2", 1.0, json!({}));
    let mut moved = new.clone();
    moved.as_array_mut().unwrap()[1..].iter_mut().for_each(|run| run["ep"] = json!(8));
    let untimed = curve("v2", 1.0, json!({"median_ttft": null, "median_tpot": null, "median_e2el": null}));
    for (new, headline) in
        [(json!([new[0]]), "4 points lost."), (moved, "4 points lost."), (untimed, "5 points with a metric lost.")]
    {
        compare(&old(), &new, "").exits(1).prints(headline);
        compare(&old(), &new, "--allow-missing").exits(0);
    }
    let with_another_curve = joined([old(), curve("v1", 1.0, json!({"hw": "b200"}))]);
    compare(&with_another_curve, &new, "").exits(0).prints("Only in the baseline");
}

#[test]
fn old_results_among_the_new_ones_hide_nothing() {
    compare(&old(), &joined([old(), curve("v2", 0.5, json!({}))]), "").exits(1).prints("5 regressed");
    compare(&old(), &joined([old(), curve("v1", 0.5, json!({}))]), "").exits(1).prints("-50.0%");
    compare(&old(), &joined([old(), json!([curve("v2", 1.0, json!({}))[0]])]), "").exits(1).prints("4 points lost");
    compare(&old(), &joined([old(), curve("v2", 1.0, json!({}))]), "").exits(0).prints("5 within noise");
}

#[test]
fn recipes_that_share_a_point_pair_by_their_fingerprint() {
    let run = |image: &str, leg: &str, value: u32| {
        result(json!({"image": image, "recipe_fingerprint": leg, "tput_per_gpu": value}))
    };
    let baseline = json!([run("v1", "a", 100), run("v1", "b", 900)]);
    compare(&baseline, &json!([run("v2", "a", 100), run("v2", "b", 900)]), "").exits(0).prints("2 within noise");
    compare(&baseline, &json!([run("v2", "a", 900), run("v2", "b", 100)]), "").exits(1).prints("1 regressed");
}

#[test]
fn each_tail_has_a_band_of_its_own() {
    let tails =
        json!({"p90_ttft": 0.6, "p99_ttft": 0.8, "p90_tpot": 0.03, "p99_tpot": 0.04, "p90_e2el": 30, "p99_e2el": 40});
    let baseline = result(tails.clone());
    for (key, value) in tails.as_object().unwrap() {
        let times = |factor: f64| with(baseline.clone(), json!({"image": "v2", key: value.as_f64().unwrap() * factor}));
        let name = key.replace('_', " ").to_uppercase().replacen('P', "p", 1);
        compare(&baseline, &times(20.0), "").exits(1).prints(&format!("Worse: {name} +1900.0%"));
        compare(&baseline, &times(1.1), "").exits(0);
    }
}

#[test]
fn a_bound_shows_its_unit_and_may_be_a_time() {
    let run = result(json!({"p99_ttft": 0.6}));
    gate("bounds: [{metric: p99_ttft, max: 200}]", &run).exits(0).prints("= 0.6000 s (<= 200 s");
    gate("bounds: [{metric: p99_ttft, max: 200ms}]", &run).exits(1).reports("> 0.2 s");
    gate("bounds: [{metric: p99_ttft, max: 700ms}]", &run).exits(0);
    gate("bounds: [{metric: tput_per_gpu, max: 2s}]", &run).exits(1).reports("this is a time");
}

#[test]
fn a_bound_that_applies_to_nothing_is_named() {
    let bounds = |when: &str| {
        format!("bounds:\n- {{metric: median_ttft, max: 2}}\n- {{metric: tput_per_gpu, min: 1, when: {when}}}")
    };
    gate(&bounds("{workload: 8k/1k}"), &old()).reports("8k/1k can never apply");
    gate(&bounds("{hardware: h2000}"), &old()).reports("applied to none of these results").reports("h2000");
    assert_eq!(gate(&bounds("{workload: 8k1k}"), &old()).exits(0).stderr, "");
    gate("bounds: [{metric: tput_per_gpu, min: 1, when: {conc: 3}}]", &old()).exits(1).reports("nothing was checked");
}

#[test]
fn a_slice_of_an_eval_does_not_look_like_the_whole() {
    let sandbox = Sandbox::empty();
    for (folder, scored) in [("whole", 1319), ("slice", 5)] {
        let scores = json!({"gsm8k": {"exact_match,strict-match": 1.0}});
        let file = json!({"results": scores, "n-samples": {"gsm8k": {"original": 1319, "effective": scored}}});
        sandbox.write(&format!("{folder}/results_1.json"), file.to_string());
        sandbox.write(&format!("{folder}/meta_env.json"), r#"{"hw": "h200", "conc": 8}"#);
    }
    sandbox.run("infx-results gate slice").exits(0).prints("only 5 of 1319");
    assert!(!sandbox.run("infx-results gate whole").exits(0).stdout.contains("only"));
    sandbox.run("infx-results compare whole slice --fail-on-regression").exits(1).prints("only 5 of 1319");
}

#[test]
fn failed_jobs_lead_every_summary() {
    let sandbox = Sandbox::empty();
    sandbox.write("old.json", old().to_string()).write("sweep/infx-sweep.json", "{}");
    sandbox.write("sweep/results/agg.json", curve("v2", 1.5, json!({})).to_string());
    let commands =
        ["compare old.json sweep", "summary old.json sweep", "report old.json sweep -o -", "report sweep -o -"];
    for command in commands {
        assert!(!sandbox.run(&format!("infx-results {command}")).exits(0).stdout.to_lowercase().contains("fail"));
    }
    sandbox.write(
        "sweep/failures.json",
        json!({"version": 1, "jobs": [{"name": "007-owl", "reason": "exit 1"}]}).to_string(),
    );
    for command in commands {
        let text = sandbox.run(&format!("infx-results {command}")).stdout;
        assert!(
            text.find("Failed").unwrap() < text.find("007-owl").unwrap() && text.find("007-owl") < text.find("tok/s"),
            "{text}"
        );
    }
    sandbox.run("infx-results compare old.json sweep --fail-on-regression --allow-missing").exits(1);
    sandbox.write("t.yaml", BOUND).run("infx-results gate --thresholds t.yaml sweep").exits(1).reports("007-owl");
}

#[test]
fn agentic_results_get_the_same_judgement_and_show_their_cache_hits() {
    let run = |errors: u32, p90: f64, hits: f64| {
        let mut run = read_json(&crate::fixtures(), "agentic.json");
        run["request_accounting"] =
            json!({"records_profiled": 412, "records_dropped_total": errors, "records_error_dropped": errors});
        run["request_metrics"]["latency"]["ttft"]["p90"] = json!(p90);
        with(run, json!({"server_metrics": {"cache": {"gpu_cache_hit_rate": hits, "overall_cache_hit_rate": hits}}}))
    };
    let baseline = run(0, 4.8, 0.9);
    compare(&baseline, &run(30, 4.9, 0.8), "")
        .exits(0)
        .prints("90.0% → 80.0%")
        .prints("Cache hit rate: 90.0% to 80.0%");
    compare(&baseline, &run(100, 4.8, 0.9), "").exits(1).prints("412 of 512");
    compare(&baseline, &run(0, 48.0, 0.9), "").exits(1).prints("p90 TTFT +900.0%");
    gate(BOUND, &run(100, 4.8, 0.9)).exits(1).reports("412 of 512");
    let bound = "bounds: [{metric: gpu_cache_hit_rate, min: 0.85}, {metric: p90_ttft, max: 5s}]";
    gate(bound, &baseline).exits(0);
    gate(bound, &run(0, 4.8, 0.8)).exits(1).reports("gpu_cache_hit_rate");
    let sandbox = Sandbox::empty();
    sandbox
        .write("r.json", baseline.to_string())
        .run("infx-results report r.json -o -")
        .prints("Cache hit rate against");
}

#[test]
fn aiperfs_summary_is_judged_by_its_averages() {
    let assess = |changes: Value| {
        let total = |avg: f64| json!({"unit": "things", "avg": avg});
        let summary = json!({"request_count": total(55.0), "total_output_tokens": total(2598.0), "total_token_throughput": total(6868.6)});
        let sandbox = Sandbox::empty();
        sandbox.write("summary.json", with(summary, changes).to_string());
        Asked::default().assess_files(&[sandbox.path("summary.json")]).to_string()
    };
    assert_eq!(assess(json!({"was_cancelled": false})), "");
    assert_eq!(assess(json!({"was_cancelled": true})), "was cut short by a signal");
    assert_eq!(assess(json!({"error_request_count": {"avg": 45}})), "completed only 55 of 100 requests");
    let damaged = assess(json!({"total_token_throughput": []}));
    assert!(damaged.contains("summary.json") && !damaged.contains("error["), "{damaged}");
}
