//! "Passed" means passed: results that did not measure what was asked, and regressions.

use infx_launch::{Cancel, Fleets, Host};
use infx_source::{WorkTree, read_source};
use infx_sweep::{Launcher, Order, Placement, Sweep};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::desk::{Desk, SCORE};
use crate::support::Ran;

fn run(desk: &Desk) -> Ran {
    Ran::of(&mut desk.command("run --row rows.json --index 0 --fleet desk --results one"))
}

#[test]
fn a_job_that_exits_0_with_an_unusable_result_fails_and_reaches_nothing() {
    let cases = [
        (r#"extra='"num_prompts": 80, "completed": 8,'"#, "completed only 8 of 80 requests"),
        (r#"extra='"benchmark_outcome": {"status": "failed"},'"#, "failed, by its client's account"),
        (r#"extra='"num_prompts": 8, "completed": 80,'"#, "counts that contradict each other"),
        ("CONC=64", "ran at concurrency 64, which was not asked for"),
        (r#"echo '{}' > "$RESULT_FILENAME.json"; exit 0"#, "a result that cannot be used"),
    ];
    for (lines, reason) in cases {
        let desk = Desk::new(&[4, 8], &format!(r#"if [ "$CONC" = 4 ]; then {lines}; fi"#));
        run(&desk).exits(1).reports("benchmark failed").reports(reason);
        let swept = desk.sweep("--out out --no-canary").exits(1).prints("jobs: 1 passed, 1 failed");
        assert!(swept.stdout.lines().next().unwrap().contains(reason), "{swept:?}");
        assert_eq!(desk.counted("out", "conc"), json!([8]));
        assert_eq!(desk.history("out/history.jsonl").len(), 1);
        assert!(!desk.sandbox.path("out/results/0000-otter_1k1k_conc4").exists());
        desk.sandbox.run("infx-results verify --plan rows.json out").exits(1);
        desk.sandbox.run("infx-results compare out out --fail-on-regression").exits(1);
    }
    let sound = Desk::new(&[4, 8], r#"extra='"num_prompts": 80, "completed": 79, "std_itl_ms": NaN,'"#);
    run(&sound).exits(0);
    sound.sweep("--out out").exits(0);
}

#[test]
fn a_server_that_dies_fails_the_job_though_the_script_goes_on() {
    let lines = |fault: &str| {
        format!(
            r#"infx-bench sim --port $PORT --ttft-ms 1 --step-ms 1 {fault} > server.log 2>&1 &
            infx-bench run --model builtin --port $PORT --wait-ready 120 --random-input-len 32 --random-output-len 8 \
              --max-concurrency $CONC --num-prompts 40 --save-result --result-filename $RESULT_FILENAME.json; exit 0"#
        )
    };
    run(&Desk::new(&[4], &lines("--exit-after 10"))).exits(1).reports("benchmark failed: the job");
    run(&Desk::new(&[4], &lines(""))).exits(0).reports("the result is doubtful").reports("mean input length of");
}

#[test]
fn a_row_that_asks_for_an_eval_owes_a_score() {
    let with_eval = |lines: &str| {
        let desk = Desk::new(&[4], lines);
        desk.sandbox.edit("rows.json", r#""conc":4"#, r#""conc":4,"run-eval":true"#);
        desk
    };
    let desk = with_eval("");
    run(&desk).exits(1).reports("left no eval score");
    desk.sweep("--out out --no-canary")
        .exits(1)
        .prints("left no eval score")
        .reports("make the matrix with --no-evals");
    desk.sandbox.edit("rows.json", r#""run-eval":true"#, r#""run-eval":true,"eval-only":true"#);
    desk.sweep("--out only").exits(1).reports("pass --no-evals");
    run(&with_eval("echo '{}' > results_gsm8k.json")).exits(1).reports("results_gsm8k.json");
    with_eval(&format!("{SCORE} > results_gsm8k.json")).sweep("--out out --no-canary").exits(0);
}

#[test]
fn the_verdict_claims_nothing_for_a_doubtful_or_uncompared_point() {
    let desk = Desk::new(&[4, 8], "");
    desk.sweep("--out old").exits(0).prints("verdict: passed: every job measured what was asked");
    desk.sweep("--out sound --baseline old").exits(0).prints("and nothing is worse than the baseline");

    desk.behave(r#"extra='"completed": 80, "total_input_tokens": 2400, "total_output_tokens": 2400,'"#);
    desk.sweep("--out short").exits(0).prints("verdict: passed, with doubts: 2 jobs with a doubtful result");
    desk.sweep("--out again --baseline short")
        .exits(0)
        .prints("with doubts: 2 jobs with a doubtful result, 2 points not comparable with the baseline");

    desk.behave("").sandbox.edit("rows.json", r#""conc":8"#, r#""conc":16"#);
    desk.sweep("--out wider --baseline old").exits(0).prints("with doubts: 1 point not comparable with the baseline");
}

#[test]
fn a_run_that_an_earlier_release_passed_is_judged_again() {
    let desk = Desk::new(&[4], "");
    desk.sweep("--out out").exits(0);
    let folder = "out/jobs/0000-otter_1k1k_conc4/run-1";
    let record: serde_json::Value =
        serde_json::from_str(&desk.sandbox.read(&format!("{folder}/infx-run.json"))).unwrap();
    let result = format!("{folder}/{}", record["results"][0].as_str().unwrap());
    desk.sandbox.edit(&result, "{", r#"{"num_prompts": 80, "completed": 8, "#);
    desk.sweep("--out out").exits(1).prints("completed only 8 of 80 requests");
    assert!(!desk.sandbox.path("out/agg_results.json").exists());
}

#[test]
fn failures_lead_the_report_even_if_no_job_passed() {
    let desk = Desk::new(&[4, 8, 16], r#"[ "$CONC" != 16 ] || exit 1; [ "$CONC" != 4 ] || tput=10"#);
    desk.sandbox.write("repo/utils/evals/thresholds.yaml", "bounds: [{metric: tput_per_gpu, min: 100}]\n");
    desk.sweep("--out out --no-canary").exits(1);
    let page = desk.sandbox.read("out/report.html");
    let (before_charts, _) = page.split_once("<svg").unwrap();
    assert!(["conc16", "exited with 1", "conc4", "failed the gate"].iter().all(|text| before_charts.contains(text)));

    desk.behave("exit 1").sweep("--out none").exits(1).prints("report.html");
    assert!(desk.sandbox.read("none/report.html").contains("not run"));
    desk.behave("").sweep("--out none --retry-failed").exits(0);
    assert!(!desk.sandbox.read("none/report.html").contains("not run"));
    desk.sandbox.run("infx-results verify --plan rows.json none").exits(0);
}

#[test]
fn a_bisection_steps_over_a_failed_result_and_sees_a_latency() {
    let desk = Desk::new(&[4], "");
    desk.sweep("--out old").exits(0);
    desk.sandbox.write("tags", "v1.0.0\nv1.1.0\nv1.2.0\nv1.3.0\nv1.4.0\n");
    desk.behave(r#"case $IMAGE in *.2.0) tput=100 extra='"num_prompts": 80, "completed": 8,';; *.4.0) tpot=25;; esac"#);
    let ends = "--good example/engine:v1.0.0 --bad example/engine:v1.4.0";
    Ran::of(&mut desk.command(&format!("bisect --row rows.json {ends} --tags-file tags --baseline old --out out")))
        .exits(0)
        .reports("v1.2.0 is not testable")
        .reports("median_tpot +150.0%")
        .prints("last good image: example/engine:v1.3.0");
}

#[test]
fn a_run_that_does_not_compare_with_the_baseline_clears_no_image() {
    let desk = Desk::new(&[4], "");
    desk.sweep("--out old").exits(0);
    desk.sandbox.write("tags", "v1.0.0\nv1.1.0\nv1.2.0\n");
    desk.behave("case $IMAGE in *.1.0) tpot=null;; *.2.0) tput=500;; esac");
    let ends = "--good example/engine:v1.0.0 --bad example/engine:v1.2.0";
    Ran::of(&mut desk.command(&format!("bisect --row rows.json {ends} --tags-file tags --baseline old --out out")))
        .exits(0)
        .reports("does not compare with the baseline")
        .prints("perhaps bad already: `example/engine:v1.1.0`");
}

/// What a job may do, and whether that is a failure of the job, or else a regression.
const FATES: [(&str, bool, bool); 7] = [
    (":", false, false),
    ("tput=1200", false, false),
    ("tput=920", false, true),
    ("tput=500", false, true),
    ("tpot=25", false, true),
    ("exit 1", true, true),
    (r#"extra='"num_prompts": 80, "completed": 8,'"#, true, true),
];

fn passes_in_the_library(desk: &Desk, fail_on_regression: bool) -> bool {
    let path = |name: &str| desk.sandbox.path(name);
    let tree = WorkTree::new(path("repo"));
    let search_path = std::env::var_os("PATH").unwrap();
    let host = Host::new([("PATH", search_path), ("NOTES", path("notes").into()), ("HOME", path("home").into())]);
    let rows = infx_matrix::read_rows(&read_source(path("rows.json")).unwrap()).unwrap();
    let placement = Placement::new(rows, &Fleets::new(&tree)).unwrap();
    let launcher = Launcher::for_repository(tree.root(), host, None).unwrap().with_baseline(&path("old")).unwrap();
    let mut order = Order::default();
    order.fail_on_regression = fail_on_regression;
    let sweep = Sweep::plan(&launcher, placement.tasks(), order, &path("by-library")).unwrap();
    sweep.run(&Cancel::new(), &mut |_| {}).unwrap().passed()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_library_the_sweep_and_compare_give_one_verdict(
        fates in prop::array::uniform2(prop_oneof![0..2_usize, 0..FATES.len()]),
    ) {
        let desk = Desk::new(&[1, 2], "");
        desk.sweep("--out old").exits(0);
        let [first, second] = fates.map(|index| FATES[index]);
        desk.behave(&format!(r#"if [ "$CONC" = 1 ]; then {}; else {}; fi"#, first.0, second.0));
        let (has_failed, has_regressed) = (first.1 || second.1, first.2 || second.2);

        desk.sweep("--out new --baseline old").exits(has_failed.into());
        let verdict = if has_regressed { "verdict: failed" } else { "verdict: passed" };
        desk.sweep("--out new --baseline old --fail-on-regression").exits(has_regressed.into()).prints(verdict);
        desk.sandbox.run("infx-results compare old new --fail-on-regression").exits(has_regressed.into());
        prop_assert_eq!(passes_in_the_library(&desk, false), !has_failed);
        prop_assert_eq!(passes_in_the_library(&desk, true), !has_regressed);
    }
}
