//! `summary`

use serde_json::{Value, json};

use crate::dashboard::{eval, log_search, row, serve};
use crate::support::{Ran, Sandbox};
use crate::{HOSTILE, fixtures, read_json, result, with};

const KEY: &str = "dsr1-fp8-mi325x-sglang-mtp";
const OLD: &str = "lmsysorg/sglang:v0.5.12-rocm700-mi30x";
const NEW: &str = "lmsysorg/sglang:v0.5.19-rocm700-mi30x";

/// The figures are those of the real refresh, from `fixtures/results/refresh`.
#[test]
fn a_stale_image_becomes_a_pull_requests_body() {
    let (figures, repository) = (fixtures(), Sandbox::empty());
    let master = format!(
        "{KEY}:\n  image: {OLD}\n  model: deepseek-ai/DeepSeek-R1-0528\n  model-prefix: dsr1\n  runner: mi325x\n  \
         precision: fp8\n  framework: sglang\n  multinode: false\n  scenarios:\n    fixed-seq-len:\n    \
         - {{isl: 8192, osl: 1024, search-space: [{{tp: 8, conc-start: 4, conc-end: 64, spec-decoding: mtp}}]}}\n"
    );
    repository.write("configs/amd-master.yaml", master).write("configs/runners.yaml", "labels: {mi325x: [mi325x-a_0]}");
    repository.write("perf-changelog.yaml", "").write("tags.txt", format!("{OLD}\n{NEW}\n"));
    let repository = repository.with_git();

    repository.run("infx-config outdated --tags-file tags.txt").prints(KEY).prints("v0.5.19-rocm700-mi30x");
    repository.run(&format!("infx-config bump {KEY} --latest --tags-file tags.txt")).exits(0);

    let labels = json!({"hardware": "mi325x", "framework": "sglang", "model": "dsr1", "spec_method": "mtp"});
    let publish = |run: &Value| {
        row(with(labels.clone(), json!({"id": run["conc"], "conc": run["conc"], "image": OLD, "metrics": run})))
    };
    let rows: Value =
        read_json(&figures, "refresh/baseline/agg_bmk.json").as_array().unwrap().iter().map(publish).collect();
    let evals = json!([32, 64].map(|conc| eval(0.9575, with(labels.clone(), json!({"conc": conc})))));
    let mock = serve(move |target| match target {
        "benchmarks?model=DeepSeek-R1-0528" => (200, rows.clone()),
        "evaluations" => (200, evals.clone()),
        _ if target.starts_with("server-log-search?id=64&") => (200, log_search(64, "None")),
        _ => (200, json!({"id": 0, "matches": []})),
    });
    repository
        .run(&format!("infx-results baseline {KEY} --out published --api-url {}", mock.url))
        .exits(0)
        .prints("5 of 5");

    for file in
        ["agg_bmk.json", "server.log", "evals/meta_env.json", "evals/results_conc32.json", "evals/results_conc64.json"]
    {
        let text = figures
            .read(&format!("refresh/new/{file}"))
            .replace("\"owl\"", "\"dsr1\"")
            .replace("acme/sglang:v0.5.19", NEW);
        repository.write(&format!("sweep/{file}"), text);
    }
    let body = repository.run("infx-results summary published sweep --base main").exits(0);
    let body = body.prints("| 4 | 224.80 → 392.20 | +74.5% |").prints("did not speculate").prints("no gain is claimed");
    insta::assert_snapshot!(body.prints("capped at 48, and TTFT is 29 times the other run's (conc 64)").stdout);
}

#[test]
fn with_a_plan_only_its_points_are_owed_even_if_their_whole_curve_is_gone() {
    let sandbox = Sandbox::empty();
    let planned = |tp: u32| {
        json!({"image": "acme/serve:v1", "model": "acme/Owl", "model-prefix": "owl", "precision": "fp8", "framework": "vllm",
            "runner": "cluster:h200-east", "spec-decoding": "none", "exp-name": "owl_8k1k", "isl": 8192, "osl": 1024,
            "max-model-len": 9472, "tp": tp, "ep": 1, "dp-attn": false, "conc": 8})
    };
    let published = json!([row(json!({})), row(json!({"conc": 64})), row(json!({"decode_tp": 4}))]);
    sandbox.write("old.json", published.to_string());
    sandbox.write("new.json", result(json!({"hw": "cluster:h200-east"})).to_string());
    sandbox.write("one.json", planned(8).to_string()).write("two.json", json!([planned(8), planned(4)]).to_string());
    let summary =
        |flags: &str| sandbox.run(&format!("infx-results summary old.json new.json --fail-on-regression{flags}"));
    summary("").exits(1).prints("1 point lost").prints("conc 64");
    summary(" --plan one.json").exits(0).prints("**Passed");
    summary(" --plan two.json").exits(1).prints("1 point lost").prints("tp4");
}

#[test]
fn the_body_fits_a_comment_and_names_stay_text() {
    let sandbox = Sandbox::empty();
    let name = HOSTILE.repeat(9) + " @octocat";
    let side = |value: u32| -> Value {
        let run =
            |tp| result(json!({"tp": tp, "hw": name, "image": format!("{name}{value}{tp}"), "tput_per_gpu": value}));
        let eval = |tp| json!({"hw": name, "tp": tp, "conc": 8, "task": name, "em_strict": f64::from(value) / 1e3});
        (1..=150).flat_map(|tp| [run(tp), eval(tp)]).collect()
    };
    sandbox.write("old.json", side(900).to_string()).write("new.json", side(500).to_string());
    let mut command = sandbox.command("infx-results");
    command.args(["summary", "old.json", "new.json", "--title", &name.repeat(50), "--limitation", &name]);
    let body =
        Ran::of(&mut command).exits(0).prints("### Regressions").prints("### Limitations").prints("do not fit").stdout;
    assert!(body.len() < 61_000, "{}", body.len());
    for live in ["<img", "[a]", "@octocat", "1|", "\n::", "\u{1b}"] {
        assert!(!body.contains(live), "{live}");
    }
}
