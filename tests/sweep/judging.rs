//! Gates, the baseline and the history.

use serde_json::json;

use crate::desk::Desk;

/// Concurrency 2 is slow once, 3 always, and 4 by less than counts as far.
const SLOW: &str = r#"
case $CONC in
  2) [ -e "$NOTES/seen" ] || { touch "$NOTES/seen"; tput=500; } ;;
  3) tput=600 ;;
  4) tput=920 ;;
esac"#;

#[test]
fn a_point_far_below_the_baseline_runs_again_and_both_numbers_stay() {
    let desk = Desk::new(&[1, 2, 3, 4], "");
    desk.sweep("--out old --history history.jsonl").exits(0);
    desk.take_started();

    let flags = "--out new --baseline old --history history.jsonl";
    let ran = desk.behave(SLOW).sweep(flags).exits(0).prints("jobs: 2 passed, 1 passed on a rerun, 1 regressed");
    ran.prints("conc2 passed on a rerun: throughput -50.0% on").prints("throughput +0.0% on").reports("-40.0%");
    desk.sweep(&format!("{flags} --fail-on-regression")).exits(1);
    assert_eq!(desk.take_started(), [1, 2, 2, 3, 3, 4]);
    assert_eq!(desk.counted("new", "tput_per_gpu"), json!([1000.0, 1000.0, 600.0, 920.0]));
    assert!(
        desk.sandbox.read("new/comparison.md").contains("-40.0%")
            && desk.sandbox.read("new/report.html").contains("<svg")
    );

    desk.sweep("--out new --history history.jsonl").exits(0).prints("jobs: 4 passed");
    assert!(desk.counted("new", "tput_per_gpu")[1] == 1000.0 && !desk.sandbox.path("new/comparison.md").exists());

    let history = desk.history("history.jsonl");
    assert_eq!((history.len(), history.iter().filter(|row| row["value"] == 500.0).count()), (10, 1));
    assert!(history.iter().all(|row| row["image"] == "example/engine:v1.0.0" && row["machines"][0].is_string()));
    desk.sandbox.run("infx-results triage history.jsonl").prints("conc 3");
}

#[test]
fn the_report_says_where_and_when_the_baseline_was_measured() {
    let desk = Desk::new(&[1], "");
    desk.sweep("--out old").exits(0);
    desk.sweep("--out new --baseline old").exits(0);
    let page = desk.sandbox.read("new/report.html");
    for fact in ["Date", "Machine"] {
        assert_eq!(page.matches(&format!("<dt>{fact}</dt>")).count(), 2);
        assert!(!page.contains(&format!("<dt>{fact}</dt><dd class=\"same\">not recorded")), "{fact}");
    }
}

#[test]
fn the_dashboards_rows_are_a_baseline() {
    let desk = Desk::new(&[1, 3], "");
    let published = |conc: u32| {
        json!({"id": conc, "hardware": "desk", "model": "otter", "framework": "vllm", "precision": "fp8", "spec_method": "none",
            "decode_tp": 1, "isl": 1024, "osl": 1024, "conc": conc, "image": "example/engine:v0.9.0", "metrics": {"tput_per_gpu": 1000}})
    };
    desk.sandbox.write("published.json", json!([1, 3, 64].map(published)).to_string());
    let flags = "--baseline published.json --fail-on-regression --out";
    desk.sweep(&format!("{flags} same")).exits(0);
    assert_eq!(desk.take_started(), [1, 3]);
    desk.behave(SLOW).sweep(&format!("{flags} slow")).exits(1);
    assert_eq!(desk.take_started(), [1, 3, 3]);
    assert!(desk.sandbox.read("slow/comparison.md").contains("-40.0%"));
}

#[test]
fn a_sweeps_folder_is_read_as_the_results_that_count() {
    let desk = Desk::new(&[1, 2], "");
    desk.sweep("--out old").exits(0);
    desk.behave(SLOW).sweep("--out new --baseline old").exits(0).prints("1 passed on a rerun");

    desk.sandbox.run("infx-results verify --plan rows.json new").exits(0);
    desk.sandbox.run("infx-results compare old new").exits(0).prints("+0.0%");
    desk.sandbox.run("infx-results collect new all").exits(0);
    let collected: Vec<serde_json::Value> = serde_json::from_str(&desk.sandbox.read("agg_all.json")).unwrap();
    assert_eq!(Vec::from_iter(collected.iter().map(|result| &result["tput_per_gpu"])), [1000.0, 1000.0]);

    std::fs::remove_dir_all(desk.sandbox.path("new/results")).unwrap();
    desk.sandbox.run("infx-results collect new all").exits(2).reports("a sweep that has not ended");
}

#[test]
fn a_low_point_whose_rerun_fails_is_not_called_a_regression() {
    let desk = Desk::new(&[1], "");
    desk.sweep("--out old").exits(0);
    desk.behave(r#"[ ! -e "$NOTES/seen" ] || exit 1; touch "$NOTES/seen"; tput=500"#);
    desk.sweep("--out new --baseline old ").exits(0).prints("jobs: 1 low but unconfirmed");
    desk.sweep("--out new --baseline old --fail-on-regression").exits(1);
}

#[test]
fn bounds_and_evals_are_gated() {
    let eval = r#"if [ "$EVAL_ONLY" = true ]; then
        echo '{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match,strict-match": 0.7}}}' > results_gsm8k.json; exit 0; fi"#;
    let desk = Desk::new(&[1, 2, 3], eval);
    desk.sandbox.edit("rows.json", r#""conc":3"#, r#""conc":3,"run-eval":true,"eval-only":true"#);
    desk.sandbox.write(
        "repo/utils/evals/thresholds.yaml",
        "default: {gsm8k: 0.8}\nbounds: [{metric: tput_per_gpu, min: 1200, when: {conc: 2}}]\n",
    );
    desk.sweep("--out out").exits(1).prints("jobs: 1 passed, 2 failed the gate").prints("< 1200").prints("< 0.8");
    desk.sandbox
        .run("infx-results gate --root repo out")
        .exits(1)
        .reports("< 1200")
        .reports("_eval] gsm8k")
        .reports("< 0.8");
    desk.sweep("--out bench --no-evals").exits(1).prints("jobs: 1 passed, 1 failed the gate");
}

#[test]
fn multi_node_results_are_processed_for_each_concurrency() {
    let lines = r#"for c in $CONC_LIST; do
        echo "{\"model_id\": \"m\", \"max_concurrency\": $c, \"total_token_throughput\": 800, \"output_throughput\": 400}" \
          > "${RESULT_FILENAME}_conc${c}_gpus_8_ctx_4_gen_4.json"; done; exit 0"#;
    let desk = Desk::new(&[], lines);
    let (mut row, worker) = (crate::desk::row(0), json!({"num-worker": 1, "tp": 4, "ep": 1, "dp-attn": false}));
    for (key, value) in
        [("prefill", worker.clone()), ("decode", worker), ("conc", json!([4, 8])), ("disagg", json!(true))]
    {
        row[key] = value;
    }
    desk.sandbox.write("rows.json", json!([row]).to_string());
    desk.sweep("--out out").exits(0);
    assert_eq!(
        (desk.counted("out", "conc"), desk.counted("out", "tput_per_gpu")),
        (json!([4, 8]), json!([100.0, 100.0]))
    );
}

#[test]
fn a_baseline_with_none_of_the_points_cannot_clear_them() {
    let desk = Desk::new(&[1], "");
    desk.sweep("--out old").exits(0);
    desk.sandbox.edit("rows.json", r#""conc":1"#, r#""conc":2"#);
    desk.sweep("--out new --baseline old --fail-on-regression").exits(1).prints("jobs: 1 passed");
}

#[test]
fn a_retry_after_a_fix_is_recorded_under_the_new_commit() {
    let mut desk = Desk::new(&[1, 2], r#"[ "$CONC" = 1 ] || tput=10"#);
    desk.sandbox.write("repo/utils/evals/thresholds.yaml", "bounds: [{metric: tput_per_gpu, min: 100}]\n");
    desk.sandbox = desk.sandbox.with_git();
    desk.sweep("--out out").exits(1).reports("--retry-failed");
    desk.behave("").sandbox.commit("Fix");
    desk.sweep("--out out --retry-failed").exits(2).reports("before a change to job.sh (1 job)");
    desk.sweep("--out out --retry-failed --rerun-changed").exits(0);
    for (field, format) in [("commit", "--format=%H"), ("commit_time", "--format=%cI")] {
        let values = Vec::from_iter(desk.history("out/history.jsonl").into_iter().map(|row| row[field].clone()));
        assert_eq!(
            values,
            ["HEAD~", "HEAD~", "HEAD", "HEAD"].map(|name| desk.sandbox.git(&["show", "-s", format, name]))
        );
    }
    assert!(desk.sandbox.path("out/jobs/0001-otter_1k1k_conc2/run-1.earlier/infx-run.json").exists());
}

#[test]
fn an_unusable_baseline_or_history_is_found_before_any_job() {
    let desk = Desk::new(&[1], "");
    desk.sweep("--out out --history gone/history.jsonl").exits(2).reports("gone/history.jsonl");
    desk.sweep("--out out --baseline gone").exits(2).reports("cannot use the baseline");
    assert_eq!(desk.take_started(), [0; 0]);
}
