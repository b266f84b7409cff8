//! `compare`

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};
use crate::{HOSTILE, fixtures, read_json, result};

fn compare(baseline: Value, new: Value, flags: &str) -> Ran {
    let sandbox = Sandbox::empty();
    sandbox.write("old.json", baseline.to_string()).write("new.json", new.to_string());
    sandbox.run(format!("infx-results compare old.json new.json {flags}").trim_end())
}

fn only_point(baseline: Value, new: Value) -> Value {
    compare(result(baseline), result(new), "--format json").exits(0).json()["points"][0].take()
}

fn column(rows: &Value, pointer: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn the_real_image_refresh_shows_what_took_reading_logs() {
    let sandbox = fixtures();
    let found = sandbox.run("infx-results compare refresh/baseline refresh/new --format json").exits(0).json();
    let points = &found["points"];
    assert_eq!(column(points, "/tput_per_gpu/change"), json!(["+74.5%", "+55.5%", "+34.8%", "+21.5%", "+19.5%"]));
    assert_eq!(column(points, "/median_tpot/change"), json!(["-45.2%", "-34.1%", "-20.8%", "-14.2%", "-34.4%"]));
    assert_eq!(column(points, "/verdict"), json!(vec!["not-comparable"; 5]));
    assert_eq!(column(&points[4]["caveats"], "/kind"), json!(["did-not-speculate", "queued"]));
    assert_eq!(column(points, "/caveats/1/side"), json!([null, null, null, null, "new"]));
    assert_eq!(column(&found["evals"], "/verdict"), json!(["unchanged", "unchanged"]));
    sandbox
        .run("infx-results compare refresh/baseline refresh/new")
        .prints("capped at 48")
        .prints("29 times")
        .prints("-1.2 SE");
}

#[test]
fn with_no_log_the_jump_in_ttft_shows_the_queue_and_its_cap() {
    let sandbox = fixtures();
    std::fs::remove_file(sandbox.path("refresh/new/server.log")).unwrap();
    let ran =
        sandbox.run("infx-results compare refresh/baseline/agg_bmk.json refresh/new/agg_bmk.json --format markdown");
    ran.prints("about 48 of 64 ran at once").prints("did not speculate");
}

#[test]
fn the_servers_metrics_settle_whether_it_queued() {
    let metrics = |mean: f64| json!({"median_ttft": 9.0, "infx": {"server": {"queued": {"mean": mean, "max": 8}}}});
    assert!(only_point(json!({}), metrics(3.0))["caveats"][0]["detail"].as_str().unwrap().contains("3.0 of 8 waiting"));
    assert_eq!(only_point(json!({}), metrics(0.1))["caveats"], json!([]));
    let slower_throughout = json!({"median_ttft": 2.5, "median_tpot": 0.1, "median_e2el": 100});
    assert_eq!(only_point(json!({}), slower_throughout)["caveats"], json!([]));
}

#[test]
fn a_flawed_run_is_not_comparable() {
    let flaws = [
        (json!({"simulated": true}), "simulated"),
        (json!({"client": {"bottleneck": true}}), "client-bound"),
        (json!({"interrupted": true}), "incomplete"),
        (json!({"server": {"engine": "vllm"}, "tokens": {"per_event": 1.0}}), "did-not-speculate"),
        (json!({"server": {"engine": "sglang", "acceptance_length": 1.0}}), "did-not-speculate"),
    ];
    let speculating = json!({"spec_decoding": "mtp", "infx": {"server": {"engine": "vllm", "acceptance_length": 2.4}}});
    for (extras, kind) in flaws {
        let point = only_point(speculating.clone(), json!({"spec_decoding": "mtp", "infx": extras}));
        assert_eq!((&point["verdict"], column(&point["caveats"], "/kind")), (&json!("not-comparable"), json!([kind])));
    }
}

#[test]
fn a_log_is_found_in_its_artifact_or_by_flag() {
    let (sandbox, labelled) = (Sandbox::empty(), result(json!({"spec_decoding": "mtp"})).to_string());
    sandbox.write("old/bmk_r/agg_r.json", &labelled).write("old/server_logs_r/server.log", "speculative_config=None");
    sandbox.write("a.json", &labelled).write("b.json", &labelled).write("server.log", "speculative_config=None");
    sandbox.run("infx-results compare old/bmk_r/agg_r.json old").prints("the new run is labelled mtp but did not");
    sandbox.run("infx-results compare a.json b.json").prints("1 within noise");
    sandbox.run("infx-results compare a.json b.json --baseline-log server.log").prints("the baseline run is labelled");
}

#[test]
fn absent_fields_take_their_defaults_and_any_other_difference_is_another_point() {
    let spelled_out = json!({"spec_decoding": "none", "pp": 1, "ep": "1", "dp_attention": "False", "is_multinode": false, "image": "other"});
    assert_eq!(only_point(json!({}), spelled_out)["verdict"], "unchanged");
    let others = json!({"hw": "b200", "model": "acme/Owl-2", "precision": "fp4", "osl": 8, "dcp_size": 2, "dp_attention": true, "conc": 9});
    for (key, value) in others.as_object().unwrap() {
        let found = compare(result(json!({})), result(json!({key: value})), "--format json").json();
        let counts = ["points", "only_in_baseline", "only_in_new"].map(|list| found[list].as_array().unwrap().len());
        assert_eq!(counts, [0, 1, 1], "{key}");
    }
}

#[test]
fn a_result_needs_only_a_concurrency_and_a_throughput() {
    let ran = compare(json!({"conc": 4, "tput_per_gpu": 224.8}), json!({"conc": 4, "tput_per_gpu": 392.2}), "");
    ran.exits(0).prints("   4  224.80 → 392.20       +74.5%  improved\n").prints("1 point compared: 1 improved.");
    compare(result(json!({})), json!({"tput_per_gpu": 1}), "").exits(1).reports("has no `conc`");
}

#[test]
fn agentic_results_compare_too() {
    let baseline = read_json(&fixtures(), "agentic.json");
    let mut new = baseline.clone();
    new["request_metrics"]["throughput"]["per_gpu"]["total_tput_tps"] = json!(6000);
    new["request_metrics"]["latency"]["tpot"]["p50"] = json!(0.012);
    compare(baseline.clone(), new.clone(), "").exits(0).prints("+20.0%").prints("-25.0%").prints("1 improved");
    new["kv_offload_backend"]["name"] = json!("mooncake");
    compare(baseline, new, "").prints("No point is on both sides");
}

#[test]
fn it_fails_only_on_request() {
    let throughput = |value: u32| result(json!({"tput_per_gpu": value}));
    compare(throughput(1000), throughput(900), "").exits(0).prints("regressed in throughput/GPU");
    compare(throughput(1000), throughput(900), "--fail-on-regression").exits(1);
    compare(throughput(1000), throughput(0), "--fail-on-regression").exits(1).prints("-100.0%");
    compare(throughput(1000), throughput(900), "--fail-on-regression --noise 5").exits(0);
    compare(throughput(1000), throughput(980), "--fail-on-regression").exits(0);
    compare(throughput(1000), json!([]), "--fail-on-regression").exits(1).reports("no point in common");
    let score = |score: f64| json!({"hw": "H200", "model": "owl", "conc": 64, "task": "gsm8k", "em_strict": score, "em_strict_se": 0.006});
    compare(score(0.941), score(0.887), "--fail-on-regression").exits(1).prints("-9.0 SE");
}

#[test]
fn repeats_count_by_their_median_and_recipes_stay_apart() {
    let run = |value: u32, recipe: &str| result(json!({"tput_per_gpu": value, "recipe_fingerprint": recipe}));
    let repeats = json!([run(990, "a"), run(1000, "a"), run(500, "a"), run(500, "a")]);
    let found = compare(repeats, run(990, "b"), "--format json").json();
    assert_eq!(
        (&found["points"][0]["baseline"]["runs"], &found["points"][0]["tput_per_gpu"]["change"]),
        (&json!(3), &json!("+0.0%"))
    );
    let found =
        compare(json!([run(100, "a"), run(900, "b")]), json!([run(990, "c"), run(100, "a")]), "--format json").json();
    assert_eq!(column(&found["points"], "/tput_per_gpu/change"), json!(["+0.0%", "+10.0%"]));
    compare(json!([run(100, "a"), run(900, "b")]), run(990, "c"), "").prints("Not paired");
}

#[test]
fn damage_is_located_and_the_rest_compared() {
    let damaged =
        json!([result(json!({})), result(json!({"conc": "many"})), result(json!({"conc": 2, "tput_per_gpu": null}))]);
    compare(result(json!({})), damaged, "")
        .exits(1)
        .reports("new.json:1:")
        .reports("no finite `tput_per_gpu`")
        .prints("1 point compared");
    compare(result(json!({})), result(json!({"median_ttft": null})), "").exits(0).prints("missing or zero on one side");
    compare(result(json!({})), result(json!({"infx": {"version": 2}})), "").exits(1).reports("upgrade infx");
    fixtures().run("infx-results compare nowhere job").exits(2).reports("nowhere");
}

#[test]
fn markdown_fits_in_a_comment_with_regressions_first() {
    let sweep = |worst: u32| -> Value {
        (1..=1500).map(|tp| result(json!({"tp": tp, "tput_per_gpu": if tp == 1500 { worst } else { 1000 }}))).collect()
    };
    let comment = compare(sweep(1000), sweep(500), "--format markdown").exits(0).prints("do not fit").stdout;
    assert!(comment.len() < 65_536);
    assert!(comment.lines().find(|line| line.starts_with("####")).unwrap().ends_with("tp1500"));
}

#[test]
fn hostile_names_stay_text() {
    let side = |image: &str| {
        result(json!({"hw": HOSTILE, "infmax_model_prefix": HOSTILE, "image": format!("{HOSTILE}{image}")}))
    };
    let [table, markdown, csv] =
        ["table", "markdown", "csv"].map(|format| compare(side("1"), side("2"), &format!("--format {format}")).stdout);
    for text in [&table, &markdown, &csv] {
        assert!(text.contains("onerror") && !text.contains('\u{1b}') && !text.contains("\n::"), "{text}");
    }
    assert!(!markdown.contains("<img") && !markdown.contains("1|") && !markdown.contains("[a]"), "{markdown}");
    assert_eq!((csv.lines().count(), csv.matches("\"'=1+1").count(), csv.matches("=1+1").count()), (2, 4, 4), "{csv}");
}
