//! The dashboard's rows as a baseline, and `baseline`.

use serde_json::{Value, json};

use crate::dashboard::{RUN, eval, log_search, row, serve};
use crate::support::{Ran, Sandbox};
use crate::{read_json, result, with};

const MASTER: &str = "
owl-fp8-h200-vllm:
  {image: acme/serve:v1, model: acme/Owl, model-prefix: owl, precision: fp8, framework: vllm, runner: h200, multinode: false,
   scenarios: {fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 8, conc-list: [4, 8]}]}]}}
elk-fp8-h200-vllm:
  {image: acme/serve:v1, model: acme/Elk, model-prefix: elk, precision: fp8, framework: vllm, runner: h200, multinode: false,
   scenarios: {fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 8, conc-list: [4]}]}]}}
";

fn repository() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("configs/lab-master.yaml", MASTER).write("configs/runners.yaml", "labels: {h200: [h200-a_0]}");
    sandbox
}

fn compare(published: Value, ours: Value) -> Ran {
    let sandbox = Sandbox::empty();
    sandbox.write("published.json", published.to_string()).write("ours.json", ours.to_string());
    sandbox.run("infx-results compare published.json ours.json --fail-on-regression")
}

fn our_eval(score: f64) -> Value {
    json!({"hw": "H200", "model_prefix": "owl", "framework": "vllm", "precision": "fp8", "isl": 8192, "osl": 1024, "tp": 8, "conc": 8, "task": "gsm8k", "em_strict": score})
}

#[test]
fn published_rows_pair_with_ours_under_the_dashboards_labels() {
    let roles = json!({"is_multinode": true, "prefill_tp": 4, "prefill_num_workers": 2, "decode_tp": 8, "decode_num_workers": 1, "disagg": true});
    let mirrored = json!({"is_multinode": true, "prefill_num_workers": 1, "decode_num_workers": 1});
    let agentic = json!({"tput_per_gpu": 1000, "median_ttft": 0.5, "median_itl": 0.02, "offload_mode": "on"});
    let cases = [
        (json!({}), json!({})),
        (json!({}), json!({"hw": "cluster:H200-east", "pp": 2})),
        (
            json!({"precision": "fp4", "framework": "trt", "model": "gptoss120b"}),
            json!({"precision": "mxfp4", "framework": "trtllm", "infmax_model_prefix": "gptoss"}),
        ),
        (
            json!({"decode_ep": 8, "decode_dp_attention": true, "spec_method": "mtp"}),
            json!({"ep": 8, "dp_attention": "true", "spec_decoding": "mtp"}),
        ),
        (with(roles.clone(), json!({"framework": "mori-sglang"})), with(roles, json!({"framework": "sglang-disagg"}))),
        (mirrored, json!({"is_multinode": true, "prefill_tp": 8, "prefill_num_workers": 1, "decode_num_workers": 0})),
        (
            json!({"benchmark_type": "agentic_traces", "isl": null, "osl": null, "offload_mode": "on", "metrics": agentic}),
            json!({"scenario_type": "agentic-coding", "kv_offloading": "dram", "kv_offload_backend": "hicache"}),
        ),
    ];
    for (published, ours) in cases {
        let (published, ours) = (json!([row(published), row(json!({"hardware": "b200"}))]), result(ours));
        compare(published.clone(), ours.clone()).exits(0).prints("1 within noise");
        compare(published.clone(), with(ours.clone(), json!({"tput_per_gpu": 750}))).exits(1).prints("-25.0%");
        compare(published, with(ours, json!({"median_tpot": 0.04}))).exits(1).prints("TPOT +100.0%");
    }
    compare(row(json!({})), result(json!({"tp": 4}))).exits(1).prints("tp (8 in the baseline, 4");
    compare(json!([row(json!({})), row(json!({"conc": 4}))]), result(json!({"hw": "h200-b"})))
        .exits(1)
        .prints("1 point lost");
    compare(row(json!({"metrics": {"tput_per_gpu": "fast"}})), result(json!({}))).exits(1).reports("in `metrics`");
}

#[test]
fn a_published_eval_counts_only_if_it_is_of_the_benchmarks_run() {
    let older = eval(0.5, json!({"run_url": "https://example.com/actions/runs/9", "date": "2026-01-01"}));
    let published = json!([row(json!({})), older, eval(0.95, json!({})), eval(0.1, json!({"model": "elk"}))]);
    let text = compare(published.clone(), json!([result(json!({})), our_eval(0.945)]))
        .exits(0)
        .prints("-0.50 points")
        .prints("-0.9 SE")
        .stdout;
    assert!(!text.contains("elk"));
    compare(published, json!([result(json!({})), our_eval(0.88)])).exits(1).prints("Eval regressed");
    compare(json!([older, eval(0.95, json!({}))]), our_eval(0.88)).exits(1).prints("-7.00 points");
}

#[test]
fn the_charts_export_is_read_by_its_headings() {
    let sandbox = Sandbox::empty();
    let header = "Concurrency,Model,ISL,OSL,Hardware,Framework,Precision,TP,Throughput/GPU (tok/s),Median TTFT (ms),Is Multinode";
    let rows = "8,DeepSeek-R1-0528,8192,1024,h200,vllm,fp8,8,800,0.5,false\n9,DeepSeek-R1-0528,8192,1024,h200,vllm,fp8,8,1,1,true";
    sandbox.write("chart.csv", format!("\u{feff}# a licence, of sorts\r\n# b\r\n# c\r\n{header}\r\n{rows}\r\n"));
    sandbox.write("ours.json", result(json!({"infmax_model_prefix": "dsr1"})).to_string());
    let compare = || sandbox.run("infx-results compare chart.csv ours.json");
    compare().exits(0).prints("+25.0%").prints("500.0 → 500.0").reports("multi-node");
    sandbox.edit("chart.csv", ",800,", ",many,");
    compare().exits(1).reports("chart.csv:5").reports("`many` is not a number");
    sandbox.write("chart.csv", "time,value\n1,2\n");
    compare().exits(1).reports("not the dashboard's export");
}

fn published() -> Value {
    json!([
        row(json!({"id": "40", "conc": 4})),
        row(json!({"id": 80})),
        row(json!({"id": 3, "conc": 99})),
        row(json!({"id": 4, "hardware": "b200"}))
    ])
}

#[test]
fn a_baseline_is_fetched_and_frozen_with_its_evidence() {
    let mock = serve(|target| match target.split('?').next().unwrap() {
        "benchmarks" if target.contains("model=owl") => (200, published()),
        "benchmarks" => (400, json!({"error": "Unknown model"})),
        "evaluations" => (200, json!([eval(0.95, json!({})), eval(0.5, json!({"run_url": "other"}))])),
        _ if target.contains("id=80&") => (200, log_search(80, "'EAGLE'")),
        _ => (200, json!({"id": 40, "matches": []})),
    });
    let sandbox = repository();
    let ran = sandbox
        .run(&format!("infx-results baseline owl-* --out base --api-url {} --date 2026-06-01", mock.url))
        .exits(0);
    ran.prints("owl-fp8-h200-vllm: 2 of 2 points published, 2026-05-18")
        .prints(RUN)
        .prints("1 eval score")
        .prints("speculated");
    assert_eq!(mock.requests.lock().unwrap()[0], "/api/v1/benchmarks?model=owl&date=2026-06-01");
    let frozen = read_json(&sandbox, "base/baseline.json");
    assert_eq!(
        (&frozen[0]["infx_baseline"]["version"], &frozen[1], frozen.as_array().unwrap().len()),
        (&json!(1), &published()[0], 5)
    );

    // Only one row has a log, and it speaks for its run. The cap that its excerpt cuts short is not believed.
    sandbox.write("new.json", json!([result(json!({"conc": 4})), result(json!({}))]).to_string());
    let text = sandbox.run("infx-results compare base new.json").prints("2 points are not comparable").stdout;
    assert!(!text.contains("capped"), "{text}");
    sandbox.run("infx-results report base new.json -o -").prints(RUN).prints("2026-05-18");

    let ran = sandbox.run(&format!("infx-results baseline *-vllm --out both --api-url {}/api/v1/", mock.url)).exits(1);
    ran.prints("2 of 2 points").prints("elk-fp8-h200-vllm: 0 of 1 point").reports("Unknown model");
    sandbox.run(&format!("infx-results baseline elk-* --out base --api-url {}", mock.url)).exits(1);
    assert_eq!(read_json(&sandbox, "base/baseline.json"), frozen);
    sandbox.run("infx-results summary new.json").exits(0).prints("There is no baseline");
    sandbox
        .edit("base/baseline.json", "\"version\":1", "\"version\":2")
        .run("infx-results compare base new.json")
        .exits(1)
        .reports("upgrade infx");
}

#[test]
fn a_failing_dashboard_leaves_the_last_baseline_alone() {
    let sandbox = repository();
    let fetch = |failing: &'static str, status| {
        let mock = serve(move |target| match target {
            _ if target.starts_with(failing) => (status, json!({"error": "no"})),
            _ => (200, if target.starts_with("benchmarks") { published() } else { json!([]) }),
        });
        sandbox.run(&format!("infx-results baseline owl-* --out base --api-url {}", mock.url))
    };
    fetch("server-log-search", 504).exits(0).reports("may lack the evidence");
    let frozen = sandbox.read("base/baseline.json");
    fetch("benchmarks", 500).exits(2).reports("500");
    fetch("evaluations", 404).exits(2).reports("`evaluations` with 404: no");
    fetch("evaluations", 200).exits(2).reports("the error `no`");
    assert_eq!(sandbox.read("base/baseline.json"), frozen);
}

#[test]
fn saved_replies_need_no_network_and_nothing_is_fetched_unasked() {
    let sandbox = repository();
    let rows =
        json!([row(json!({"date": "2026-07-01", "decode_ep": 8})), row(json!({"date": "2026-02-01", "decode_ep": 8}))]);
    sandbox.write("saved/a.json", rows.to_string()).write("saved/releases.json", r#"{"vllm": null}"#);
    sandbox
        .run("infx-results baseline owl-* --out base --replies saved")
        .exits(0)
        .prints("1 of 2 points published, 2026-07-01,");
    sandbox
        .run("infx-results baseline owl-* --out base --replies saved --date 2026-06-30")
        .prints("published, 2026-02-01,");
    sandbox.run("infx-results baseline owl-* --out base --replies saved/a.json").exits(0).prints("1 of 2");
    sandbox.run("infx-results baseline owl-* --out base").exits(2).reports("--api-url");
    sandbox.run("infx-results baseline owl-fp8-h200-vlm --out base --replies saved").exits(2).reports("did you mean");
    sandbox
        .write("saved/cut.json", "[{")
        .run("infx-results baseline owl-* --out base --replies saved")
        .exits(1)
        .reports("cut.json");
}
