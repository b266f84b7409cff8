//! The table, the result file and the failure gate.

use serde_json::{Value, json};

use crate::scripted::Scripted;
use crate::{Run, Sim, keys, number};

#[test]
fn the_result_has_inferencexs_keys_in_order_and_ours_last() {
    let flags = "--save-detailed --percentile-metrics e2el,bogus,ttft --metric-percentiles 50.0,99.9 \
                 --metadata gpu=é=1 backend=other completed=x";
    let run = Sim::start("").run(flags).exits(0).reports("ignoring `bogus`");
    let (text, result) = (run.folder.read("result.json"), run.result());
    assert_eq!(
        keys(&result),
        "date backend model_id tokenizer_id best_of num_prompts gpu completed request_rate burstiness max_concurrency \
         duration benchmark_start_time_unix benchmark_end_time_unix total_input_tokens total_output_tokens \
         request_throughput request_goodput: output_throughput total_token_throughput input_lens output_lens \
         ttfts itls generated_texts errors mean_ttft_ms median_ttft_ms std_ttft_ms p50_ttft_ms p99.9_ttft_ms \
         mean_e2el_ms median_e2el_ms std_e2el_ms p50_e2el_ms p99.9_e2el_ms benchmark_outcome infx"
    );
    assert!(text.contains(r#""backend": "other", "model_id": "m", "tokenizer_id": "builtin", "best_of": 1"#));
    assert!(text.contains(r#""gpu": "\u00e9=1", "completed": 4, "request_rate": "inf", "burstiness": 1.0"#));
    assert!(text.ends_with('}') && !text.contains('\n'));
    assert_eq!(result["errors"], json!(["", "", "", ""]));
}

#[test]
fn the_figures_follow_from_the_records() {
    let run = Sim::start("")
        .run("--num-prompts 9 --random-output-len 9 --random-range-ratio 0.5 --goodput ttft:1e9")
        .exits(0);
    let result = run.result();
    let figure = |key: &str| number(&result[key]);
    let close = |left: f64, right: f64| assert!((left - right).abs() < 1e-6 * left.max(1.0), "{left} != {right}");
    let sum = |field| run.numbers(field).iter().sum::<f64>();
    close(figure("mean_ttft_ms"), sum("ttft_ms") / 9.0);
    close(figure("mean_e2el_ms"), sum("e2el_ms") / 9.0);
    close(figure("mean_itl_ms"), (sum("e2el_ms") - sum("ttft_ms")) / (sum("output_tokens") - 9.0));
    close(figure("total_token_throughput"), (sum("input_tokens") + sum("max_tokens")) / figure("duration"));
    close(figure("request_goodput:"), 9.0 / figure("duration"));
    close(figure("duration"), figure("benchmark_end_time_unix") - figure("benchmark_start_time_unix"));
    assert!(result.get("ttfts").is_none());
}

#[test]
fn the_table_is_laid_out_as_inferencexs() {
    let run = Sim::start("").run("--goodput e2el:1e9 --percentile-metrics tpot --metric-percentiles 99.9").exits(0);
    let result = run.result();
    let row = |label: &str, key: &str| format!("{label:<40} {:<10.2}", number(&result[key]));
    let expected = [
        "============ Serving Benchmark Result ============",
        "Successful requests:                     4         ",
        &row("Benchmark duration (s):", "duration"),
        "Total input tokens:                      64        ",
        "Total generated tokens:                  16        ",
        &row("Request throughput (req/s):", "request_throughput"),
        &row("Request goodput (req/s):", "request_goodput:"),
        &row("Output token throughput (tok/s):", "output_throughput"),
        &row("Total Token throughput (tok/s):", "total_token_throughput"),
        "-----Time per Output Token (excl. 1st token)------",
        &row("Mean TPOT (ms):", "mean_tpot_ms"),
        &row("Median TPOT (ms):", "median_tpot_ms"),
        &row("P99.9 TPOT (ms):", "p99.9_tpot_ms"),
        "==================================================",
    ];
    assert_eq!(run.ran.stdout.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn the_default_file_name_describes_the_run() {
    let flags = "--result-filename= --model org/name --request-rate 1000 --max-concurrency 2";
    let run = Sim::start("").run(flags).exits(0);
    let names: Vec<_> = std::fs::read_dir(run.folder.root()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    let name = names.iter().filter_map(|name| name.to_str()).find(|name| name.ends_with(".json")).unwrap();
    let result: Value = serde_json::from_str(&run.folder.read(name)).unwrap();
    assert_eq!(name, format!("vllm-1000.0qps-concurrency2-name-{}.json", result["date"].as_str().unwrap()));
}

#[test]
fn an_absolute_file_name_overrides_the_folder() {
    let elsewhere = crate::support::Sandbox::empty();
    let flags = format!("--result-dir missing --result-filename {}", elsewhere.path("r.json").display());
    Sim::start("").run(&flags).exits(0);
    assert!(elsewhere.read("r.json").contains("\"completed\": 4"));
}

#[test]
fn a_result_that_cannot_be_written_after_all_is_printed() {
    let folder = crate::support::Sandbox::empty();
    let root = folder.root().to_owned();
    let server = Scripted::posts(move |_, stream| {
        let _ = std::fs::remove_dir(&root);
        std::io::Write::write_all(stream, crate::scripted::good_response().as_bytes())
    });
    let flags = format!("--result-dir {}", folder.root().display());
    Run::against(&server.url, &flags)
        .finish()
        .exits(1)
        .prints("\"completed\": 4")
        .reports("on standard output instead");
}

#[test]
fn exactly_five_percent_of_failures_pass_and_more_do_not() {
    let outcome =
        Sim::start("--fault http-error:20").run("--num-prompts 100").exits(0).result()["benchmark_outcome"].take();
    assert_eq!(
        outcome,
        json!({"status": "passed", "requested": 100, "completed": 95, "failed": 5, "max_failure_rate": 0.05})
    );

    let run = Sim::start("--fault http-error:16").run("--num-prompts 100").exits(1);
    let run = run.reports("\nFAIL: request failure rate 6.0% exceeds 5% threshold (94/100 completed)\n");
    assert_eq!(run.result()["benchmark_outcome"]["status"], "failed");
}

#[test]
fn only_the_simulators_results_are_marked_as_simulated() {
    assert_eq!(Sim::start("").run("").reports("simulated").result()["infx"]["simulated"], true);
    let infx = Run::against(&Scripted::good().url, "").finish().exits(0).result()["infx"].take();
    assert_eq!((&infx["simulated"], &infx["server"], &infx["version"]), (&false.into(), &Value::Null, &1.into()));
}

#[test]
fn pytorchs_format_is_written_on_request() {
    let sim = Sim::start("");
    let run = Run::against(&sim.url, "--save-detailed").env("SAVE_TO_PYTORCH_BENCHMARK_FORMAT", "1").finish().exits(0);
    let records: Vec<Value> = serde_json::from_str(&run.folder.read("result.pytorch.json")).unwrap();
    let record = records.iter().find(|record| record["metric"]["name"] == "p99_itl_ms").unwrap();
    assert_eq!((records.len(), &record["metric"]["benchmark_values"][0]), (12, &run.result()["p99_itl_ms"]));
    assert_eq!(record["benchmark"]["extra_info"]["args"]["num_prompts"], 4);
    let rest = &record["metric"]["extra_info"];
    assert_eq!((&record["model"]["name"], &rest["completed"]), (&json!("m"), &json!(4)));
    assert_eq!((rest.get("itls"), rest.get("p99_itl_ms")), (None, None));
}
