//! `evals`.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::{HOSTILE, read_json, with};

const COMMAND: &str = "infx-results evals jobs all";

fn eval(filter: &str, score: f64, samples: u32) -> String {
    let scores = json!({format!("exact_match,{filter}"): score, format!("exact_match_stderr,{filter}"): 0.01});
    let eval = json!({
        "lm_eval_version": "0.4", "results": {"quiz": scores}, "configs": {"quiz": {"filter_list": [{"name": filter}]}},
        "n-samples": {"quiz": {"original": 100, "effective": samples}},
    });
    eval.to_string()
}

fn add_job(sandbox: &Sandbox, name: &str, changes: Value) {
    let metadata = with(json!({"hw": "h200", "infmax_model_prefix": "owl", "conc": "8"}), changes);
    sandbox.write(&format!("jobs/{name}/meta_env.json"), metadata.to_string());
    sandbox.write(&format!("jobs/{name}/results_2026-08-20T10-00-00.5.json"), eval("strict-match", 0.9, 100));
}

fn column(sandbox: &Sandbox, key: &str) -> Value {
    read_json(sandbox, "agg_eval_all.json").as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn the_newest_attempt_is_found_by_its_name() {
    let sandbox = Sandbox::empty();
    add_job(&sandbox, "a", json!({}));
    sandbox.write("jobs/a/results_2026-08-20T09-00-00.json", eval("strict-match", 0.1, 100));
    add_job(&sandbox, "b", json!({"eval_concs": [4, 8], "completed_eval_concs": [4]}));
    for (name, score) in [("conc4_10", 0.7), ("conc4_9", 0.2), ("conc4", 0.3), ("conc8", 0.4)] {
        sandbox.write(&format!("jobs/b/results_{name}.json"), eval("strict-match", score, 100));
    }
    sandbox.run(COMMAND).exits(0).prints("90.00% ±1.00%");
    assert_eq!((column(&sandbox, "score"), column(&sandbox, "conc")), (json!([0.9, 0.7]), json!([8, 4])));
}

#[test]
fn a_task_with_only_a_flexible_filter_has_a_score() {
    let sandbox = Sandbox::empty();
    sandbox.write("jobs/meta_env.json", "{}").write("jobs/results.json", eval("extract_abcd", 0.6, 100));
    sandbox.run(COMMAND).exits(0);
    assert_eq!((column(&sandbox, "score"), column(&sandbox, "score_name")), (json!([0.6]), json!(["em_flexible"])));
}

#[test]
fn what_is_damaged_or_impossible_is_named_and_the_rest_kept() {
    let breaks = [
        ("meta_env.json", "{".to_owned(), "meta_env.json:1"),
        ("results_2026-08-20T10-00-00.5.json", "{\"results\": {".to_owned(), "cut short"),
        ("results_2026-08-20T10-00-00.5.json", eval("strict-match", 90.0, 100), "not between 0 and 1"),
        ("results_2026-08-20T10-00-00.5.json", eval("strict-match", 0.0, 0), "scored no sample"),
    ];
    for (file, content, fault) in breaks {
        let sandbox = Sandbox::empty();
        add_job(&sandbox, "a", json!({}));
        add_job(&sandbox, "b", json!({"hw": "b200"}));
        sandbox.write("jobs/b/notes.json", "not JSON, and no eval").run(COMMAND).exits(0);
        sandbox.write(&format!("jobs/a/{file}"), content).run(COMMAND).exits(1).reports(fault);
        assert_eq!(column(&sandbox, "hw"), json!(["B200"]));
    }
}

#[test]
fn an_eval_that_gives_no_row_is_warned_of() {
    let sandbox = Sandbox::empty();
    add_job(&sandbox, "a", json!({"eval_concs": [4, 8, 16]}));
    sandbox.write("jobs/a/results_conc4.json", eval("strict-match", 0.7, 100));
    sandbox.write("jobs/a/results_conc8.json", r#"{"lm_eval_version": "0.4", "results": {}}"#);
    sandbox.run(COMMAND).exits(0).reports("no eval score for concurrency 8").reports("for concurrency 16");
    assert_eq!(column(&sandbox, "conc"), json!([4]));
}

#[test]
fn a_slice_of_a_task_is_kept_with_a_warning() {
    let sandbox = Sandbox::empty();
    sandbox.write("jobs/meta_env.json", "{}").write("jobs/results.json", eval("strict-match", 1.0, 5));
    sandbox.run(COMMAND).exits(0).reports("scored only 5 of 100 samples").prints("100.00%");
}

#[test]
fn tables_are_sorted_and_names_stay_text() {
    let sandbox = Sandbox::empty();
    add_job(&sandbox, "a", json!({"infmax_model_prefix": "wren", "hw": "b200", "model": HOSTILE}));
    add_job(&sandbox, "b", json!({}));
    let first_row = |command: &str| sandbox.run(command).exits(0).stdout.lines().nth(4).unwrap()[..6].to_owned();
    assert_eq!([COMMAND, "infx-results evals jobs all hw"].map(first_row), ["| owl ", "| wren"]);
    let printed = sandbox.run(COMMAND).stdout;
    assert!(printed.lines().count() == 6 && !printed.contains("<img"), "{printed}");
}
