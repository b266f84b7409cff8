//! `process` on a trace replay.

use std::io::{BufWriter, Write};

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};
use crate::{read_json, with};

const ROWS: &str = "results/aiperf_artifacts/profile_export.jsonl";
const SUMMARY: &str = "results/aiperf_artifacts/profile_export_aiperf.json";
const METRICS: &str = "results/aiperf_artifacts/server_metrics_export.json";
/// 2026-06-21T00:00:00Z
const START: u64 = 1_782_000_000;

/// A request that takes one second, from `second`. The nth has a TTFT of n × 100 ms.
fn row(second: u64, phase: &str) -> Value {
    json!({
        "metadata": {
            "benchmark_phase": phase, "source_trace_id": "t", "source_outer_idx": 1, "source_inner_idx": second % 2,
            "request_start_ns": (START + second) * 1_000_000_000, "request_end_ns": (START + second + 1) * 1_000_000_000,
        },
        "metrics": {
            "time_to_first_token": {"value": 100 * (second + 1), "unit": "ms"}, "request_latency": 1000,
            "inter_token_latency": 20, "input_sequence_length": 900, "output_sequence_length": 100,
        },
    })
}

fn summary(changes: Value) -> String {
    let base = json!({
        "request_count": {"avg": 4}, "start_time": "2026-06-21T02:00:00", "end_time": "2026-06-21T02:00:04",
        "theoretical_prefix_cache_hit": {"sum": 9, "count": 10},
    });
    with(base, changes).to_string()
}

fn metrics(totals: &[(&str, Value, f64)]) -> String {
    let family = |(name, labels, total): &(&str, Value, f64)| {
        (name.to_string(), json!({"series": [{"labels": labels, "stats": {"total": total}}]}))
    };
    json!({"metrics": Value::from_iter(totals.iter().map(family))}).to_string()
}

/// A warm-up and four measured requests, on two GPUs that draw 500 W each.
fn replay() -> Sandbox {
    let job = Sandbox::empty();
    let rows = [row(9, "warmup")].into_iter().chain((0..4).map(|second| row(second, "profiling")));
    let samples = (0..10).map(|sample| format!("{},{},500\n", START + sample / 2, sample % 2));
    job.write(ROWS, String::from_iter(rows.map(|row| format!("{row}\n"))))
        .write(SUMMARY, summary(json!({})))
        .write(
            METRICS,
            metrics(&[("vllm:prefix_cache_hits", json!({}), 30.0), ("vllm:prefix_cache_queries", json!({}), 40.0)]),
        )
        .write("results/gpu_metrics.csv", format!("time,gpu,power\n{}", String::from_iter(samples)))
        .write("results/agentic_power_timezone_offset.txt", "+0200\n")
        .write("results/server.log", "GPU KV cache size: 1,024 tokens\n");
    job
}

fn process(job: &Sandbox, variables: &[(&str, &str)]) -> Ran {
    let flags = "process --agentic --name run --hw b200 --tp 2 --conc 4 --kv-offloading none";
    Ran::of(job.command("infx-results").args(flags.split(' ')).envs(variables.iter().copied()))
}

/// Whether another command, which sees only the result, would publish it.
fn is_published(job: &Sandbox) -> bool {
    job.write("published/run.json", job.read("run.json")).run("infx-results collect published bmk");
    read_json(job, "agg_bmk.json") != json!([])
}

#[test]
fn a_replay_becomes_a_result_with_power() {
    let job = replay();
    let ran = process(&job, &[]).exits(0);
    let result = ran.json();
    assert_eq!((&ran.stderr[..], &result), ("", &read_json(&job, "run.json")));
    let expected = [
        ("/num_requests_total", json!(5)),
        ("/request_metrics/latency/ttft/p75", json!(0.325)),
        ("/request_metrics/latency/intvty/p90", json!(50)),
        ("/request_metrics/throughput/per_gpu/total_tput_tps", json!(500)),
        ("/request_metrics/cache/theoretical_cache_hit_rate", json!(0.9)),
        ("/server_metrics/cache/gpu_cache_hit_rate", json!(0.75)),
        ("/kv_cache_pool_tokens", json!(1024)),
        ("/total_gpu_energy_j", json!(4000.0)),
    ];
    for (key, value) in expected {
        assert_eq!(result.pointer(key), Some(&value), "{key}");
    }
    assert!(is_published(&job));
}

#[test]
fn every_command_judges_the_result_as_its_job_did() {
    let job = replay();
    job.write(SUMMARY, summary(json!({"error_request_count": {"avg": 1}})));
    process(&job, &[]).exits(1).reports("completed only 4 of 5 requests");
    assert!(!is_published(&job));
    process(&job, &[("AIPERF_FAILED_REQUEST_THRESHOLD", "0.2")]).exits(0);
    assert!(is_published(&job));
}

#[test]
fn broken_evidence_fails_the_job_and_keeps_its_figures() {
    let breaks = [
        (ROWS, format!("{}{{\"metrics\": {{\"req", replay().read(ROWS)), "profile_export.jsonl:6:"),
        (ROWS, format!("[]\n{}", replay().read(ROWS)), "profile_export.jsonl:1:"),
        (SUMMARY, "{".to_owned(), "cut short"),
        (SUMMARY, summary(json!({"request_count": null})), "no `request_count.avg`"),
        (SUMMARY, summary(json!({"was_cancelled": true})), "stopped before its end"),
        (SUMMARY, summary(json!({"request_count": {"avg": 5}, "infx": {}})), "counts 5 successes"),
        (SUMMARY, summary(json!({"infx": {"interrupted": true}})), "this run"),
    ];
    for (file, content, fault) in breaks {
        let job = replay();
        let result = process(job.write(file, content), &[]).exits(1).reports(fault).json();
        assert_eq!(result["num_requests_successful"], 4, "{fault}");
        assert!(!is_published(&job), "{fault}");
    }
}

#[test]
fn what_no_figure_shows_is_a_warning() {
    let job = replay();
    job.write(SUMMARY, summary(json!({"context_overflow_count": {"avg": 3}, "request_count": {"avg": 6}})));
    let ran = process(&job, &[]).exits(0).reports("too short for 3 requests").reports("counts 6 successes");
    assert_eq!(ran.json()["infx"]["overflows"], 3);
}

#[test]
fn a_replay_that_was_not_the_traces_load_cannot_pass_a_comparison() {
    let warned = |code: &str| json!({"infx": {"warnings": [{"code": code}]}});
    for (changes, doubt) in [
        (json!({"context_overflow_count": {"avg": 1}}), Some("refused 1 of its prompts")),
        (warned("hung-requests"), Some("requests that hung")),
        (warned("prompts-not-as-traced"), Some("prompts of other lengths")),
        (json!({"context_overflow_count": {"avg": 1}, "request_count": {"avg": 99}}), None),
    ] {
        let job = replay();
        job.write("old.json", process(&job, &[]).exits(0).stdout);
        process(job.write(SUMMARY, summary(changes)), &[]).exits(0);
        let compared = job.run("infx-results compare old.json run.json --fail-on-regression");
        compared.exits(doubt.is_some().into()).prints(doubt.unwrap_or("Passed"));
    }
}

#[test]
fn server_metrics_of_no_use_fail_only_a_job_that_requires_them() {
    for content in [metrics(&[("other:tokens", json!({}), 1.0)]), "{\"metrics\": {".to_owned()] {
        let job = replay();
        job.write(METRICS, content).write(&METRICS.replace("json", "csv"), "x");
        let result = process(&job, &[]).exits(0).reports("server_metrics_export.json").json();
        assert_eq!(result["server_metrics"]["tokens"]["prompt_total"], 3600);
        process(&job, &[("AIPERF_REQUIRED_SERVER_METRIC_PREFIX", "vllm:")]).exits(1).reports("begins `vllm:`");
    }
}

#[test]
fn an_engine_behind_dynamo_keeps_its_own_figures() {
    let job = replay();
    let totals = [
        ("sglang:prompt_tokens", json!({}), 200.0),
        ("sglang:cached_tokens", json!({"cache_source": "host"}), 50.0),
        ("dynamo_frontend_input_sequence_tokens", json!({}), 100.0),
    ];
    let server = process(job.write(METRICS, metrics(&totals)), &[]).exits(0).json()["server_metrics"].take();
    let found = [&server["adapter"], &server["cache"]["cpu_cache_hit_rate"], &server["tokens"]["prompt_total"]];
    assert_eq!(found, [&json!("dynamo-sglang"), &json!(0.25), &json!(100)]);
}

#[test]
fn expected_lengths_come_from_the_corpus_that_was_replayed() {
    let job = replay();
    let trace = |out: u32| json!({"id": "t", "requests": [{"out": 1}, {"requests": [{"out": out}, {"out": 30}]}]});
    job.write("hub/datasets--acme--traces/snapshots/a/traces.jsonl", trace(10).to_string())
        .write("hub/datasets--acme--traces/snapshots/b/traces.jsonl", trace(999).to_string())
        .write("hub/datasets--acme--traces/refs/main", "a")
        .write(SUMMARY, summary(json!({"metadata": {"dataset": {"hf_dataset_name": "acme/traces"}}})));
    for variable in [("HF_HUB_CACHE", "hub"), ("HUGGINGFACE_HUB_CACHE", "hub"), ("HF_HOME", ".")] {
        let result = process(&job, &[variable]).exits(0).json();
        assert_eq!(result["request_metrics"]["tokens"]["output_expected"]["mean"], 20, "{variable:?}");
    }
}

#[test]
fn replies_far_shorter_than_the_traces_are_a_doubt() {
    for (expected, is_doubted) in [(110, false), (200, true)] {
        let job = replay();
        let field = format!(r#""expected_output_tokens":{expected},"source_trace_id""#);
        job.write(ROWS, job.read(ROWS).replace(r#""source_trace_id""#, &field));
        let said = process(&job, &[]).exits(0).stderr;
        assert_eq!(said.contains("has a mean output length of 100 tokens"), is_doubted, "{said}");
    }
}

#[test]
fn a_fault_in_the_window_is_the_only_reason_against_power() {
    let faults = [
        ("results/agentic_power_timezone_offset.txt", "CEST".to_owned(), "profile_timezone_offset_invalid"),
        (SUMMARY, summary(json!({"end_time": null})), "profile_window_missing"),
        (SUMMARY, summary(json!({"end_time": "2026-06-20T23:00:00Z"})), "profile_window_invalid"),
        (ROWS, replay().read(ROWS).replace("output_sequence", "other"), "incomplete_token_accounting"),
    ];
    for (file, content, reason) in faults {
        let job = replay();
        process(job.write(file, content), &[("REQUIRE_POWER", "1")]).exits(1).reports(reason);
        assert_eq!(read_json(&job, "results/power_validation.json")["reasons"], json!([reason]));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn server_metrics_larger_than_the_memory_are_streamed() {
    let job = replay();
    let mut file = BufWriter::new(std::fs::File::create(job.path(METRICS)).unwrap());
    write!(file, r#"{{"metrics": {{"vllm:prompt_tokens": {{"series": [{{"timeslices": ["#).unwrap();
    let slice = format!("{{\"start_ns\": 1, \"note\": \"{}\"}},", "x".repeat(1000));
    (0..20_000).for_each(|_| file.write_all(slice.as_bytes()).unwrap());
    write!(file, r#"{{}}], "stats": {{"total": 7}}}}]}}}}}}"#).unwrap();
    file.flush().unwrap();

    let script = "ulimit -d 12000; exec infx-results process --agentic --name run --kv-offloading none";
    let result = Ran::of(job.command("sh").args(["-c", script])).exits(0).json();
    assert_eq!(result["server_metrics"]["tokens"]["prompt_total"], 7);
}
