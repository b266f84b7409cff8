//! `process`, and `process --all`.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};
use crate::{read_json, with};

const JOB: &str = "RESULT_FILENAME=run RUNNER_TYPE=h200 FRAMEWORK=vllm PRECISION=fp8 SPEC_DECODING=none ISL=8192 \
                   OSL=1024 DISAGG=false MODEL_PREFIX=owl IMAGE=acme/serve:v1 TP=2 EP_SIZE=1 DP_ATTENTION=False";
const ROLES: &str = "DISAGG=true PREFILL_NUM_WORKERS=2 PREFILL_TP=4 PREFILL_EP=1 PREFILL_DP_ATTN=false \
                     DECODE_NUM_WORKERS=1 DECODE_TP=16 DECODE_EP=16 DECODE_DP_ATTN=true DECODE_PP_SIZE=2";

pub(crate) fn job() -> Sandbox {
    Sandbox::copy_of("fixtures/results/job")
}

/// Runs `process` with the usual variables, then the `NAME=value`s and flags in `extra`.
pub(crate) fn process(sandbox: &Sandbox, extra: &str) -> Ran {
    let (flags, variables): (Vec<_>, Vec<_>) =
        JOB.split_whitespace().chain(extra.split_whitespace()).partition(|word| word.starts_with('-'));
    Ran::of(
        sandbox
            .command("infx-results")
            .arg("process")
            .args(flags)
            .envs(variables.iter().map(|pair| pair.split_once('=').unwrap())),
    )
}

#[test]
fn a_result_is_per_gpu_and_in_seconds() {
    let job = job();
    let printed = process(&job, "PP_SIZE=2 PCP_SIZE=5 DCP_SIZE=2").exits(0).json();
    let expected = json!({
        "conc": 8, "model": "acme/Owl", "dp_attention": "False", "is_multinode": false,
        "tput_per_gpu": 100.0, "output_tput_per_gpu": 10.0, "input_tput_per_gpu": 90.0,
        "median_ttft": 0.45, "p99.9_ttft": 0.9, "median_tpot": 0.02, "median_intvty": 50.0,
        "infx": with(
            read_json(&job, "run.json")["infx"].take(),
            json!({"counts": {"requested": null, "completed": 80, "input_tokens": 7200, "output_tokens": 800}}),
        ),
    });
    assert_eq!(printed, with(printed.clone(), expected));
    assert_eq!(printed, read_json(&job, "agg_run.json"));
}

#[test]
fn every_wrong_variable_is_named_at_once() {
    let ran = Ran::of(job().command("infx-results").arg("process").envs([("ISL", "8k"), ("IS_MULTINODE", "true")]));
    let ran = ran.exits(2).reports("ISL must be a whole number, not `8k`");
    ["RESULT_FILENAME", "IMAGE", "DISAGG", "PREFILL_GPUS", "DECODE_DP_ATTN"].into_iter().fold(ran, Ran::reports);
    process(&job(), "DISAGG=true").exits(2).reports("needs a multi-node job");
    process(&job(), "TP=0").exits(2).reports("TP must be a positive");
    process(&job(), r#"ROUTER_METADATA={"name":"r"}"#).exits(2).reports("ROUTER_METADATA");
}

#[test]
fn nothing_that_is_not_finite_is_written() {
    let job = job();
    job.edit("run.json", "\"std_tpot_ms\": 0.5", "\"std_tpot_ms\": 0").edit("run.json", "900.0", "NaN");
    job.edit("run.json", "\"median_tpot_ms\"", "\"p1_tpot_ms\": -2, \"median_tpot_ms\"");
    let printed = process(&job, "").exits(0).reports("p99.9_ttft, p1_intvty").json();
    assert_eq!(["p99.9_ttft", "p1_intvty"].map(|key| printed.get(key)), [None, None]);
    assert_eq!(printed["std_tpot"], 0.0);
}

#[test]
fn zero_tokens_is_an_error_and_writes_nothing() {
    let job = job();
    job.edit("run.json", "\"output_throughput\": 200.0", "\"output_throughput\": 0.0");
    process(&job, "").exits(1).reports("zero tokens").reports("run.json:10:3");
    assert!(!job.path("agg_run.json").exists());
}

#[test]
fn what_the_server_logged_reaches_a_comparison() {
    let job = job();
    job.write("server.log", "args: max_running_requests=6, speculative_algorithm=None\n");
    job.edit("run.json", "\"server\":", "\"unused\":");
    process(&job, "SPEC_DECODING=mtp").exits(0);
    std::fs::remove_file(job.path("server.log")).unwrap();
    job.run("infx-results compare agg_run.json agg_run.json")
        .exits(0)
        .prints("did not speculate")
        .prints("capped at 6");
}

/// The job's file with other keys, under another name.
fn copy(job: &Sandbox, name: &str, changes: Value) {
    job.write(name, with(read_json(job, "run.json"), changes).to_string());
}

#[test]
fn a_run_that_lost_its_requests_is_written_as_failed() {
    let job = job();
    copy(&job, "lost.json", json!({"num_prompts": 85, "benchmark_outcome": null, "infx": null}));
    process(&job, "RESULT_FILENAME=lost").exits(1).reports("completed only 80 of 85 requests");
    job.run("infx-results collect . bmk").exits(1).reports("left out: the run of");

    copy(&job, "lost.json", json!({"num_prompts": 84, "benchmark_outcome": null, "infx": null}));
    process(&job, "RESULT_FILENAME=lost").exits(0);
    copy(&job, "lost.json", json!({"benchmark_outcome": {"status": "failed"}}));
    let printed = process(&job, "RESULT_FILENAME=lost").exits(1).json();
    assert_eq!(printed["benchmark_outcome"], json!({"status": "failed"}));
}

#[test]
fn an_outcome_of_other_requests_is_refused() {
    let job = job();
    copy(&job, "run.json", json!({"benchmark_outcome": {"status": "passed", "completed": 8}}));
    process(&job, "").exits(1).reports("has 8 requests completed, and the result 80");
    assert!(!job.path("agg_run.json").exists());
}

#[test]
fn lengths_far_from_their_label_are_a_warning() {
    process(&job(), "").exits(0).reports("mean input length of 90 tokens, and is labelled 8192");
    let ran = process(&job(), "ISL=100 OSL=10").exits(0);
    assert!(!ran.stderr.contains("labelled"), "{}", ran.stderr);
}

#[test]
fn the_reciprocal_of_a_spread_is_kept_only_for_other_clients() {
    let job = job();
    assert_eq!(process(&job, "").exits(0).json().get("std_intvty"), None);
    job.edit("run.json", "\"infx\"", "\"other\"");
    assert_eq!(process(&job, "").exits(0).json()["std_intvty"], 2000.0);
}

#[test]
fn flags_label_the_files_of_any_client() {
    let job = job();
    let sglang = json!({
        "max_concurrency": 16, "input_throughput": 700, "output_throughput": 100, "median_e2e_latency_ms": 2500,
    });
    job.write("sglang.json", sglang.to_string());
    let command = "infx-results process run.json sglang.json --hw h200 --isl 100 --osl 10";
    job.run(command).exits(2).reports("missing environment variables: TP\n").reports("--help");
    job.run(&format!("{command} --tp 2")).exits(1).reports("no `model_id`");

    let printed = job.run(&format!("{command} --tp 2 --model acme/Owl")).exits(0).json();
    let expected =
        json!({"model": "acme/Owl", "infmax_model_prefix": "Owl", "tput_per_gpu": 400.0, "median_e2el": 2.5});
    assert_eq!(printed[1], with(read_json(&job, "agg_sglang.json"), expected));
    job.run("infx-results compare agg_run.json agg_run.json").exits(0);
    assert_eq!(process(&job, "--tp=4").exits(0).json()["tput_per_gpu"], 500.0);
}

#[test]
fn aggregate_gpus_stand_in_for_prefill_gpus() {
    let job = format!("{ROLES} IS_MULTINODE=true AGGREGATE_GPUS=8 PREFILL_DWDP_SIZE=4");
    let printed = process(&self::job(), &format!("{job} DISAGG=false")).exits(0).json();
    let expected = json!({
        "num_aggregate_gpu": 8, "num_prefill_gpu": 8, "num_decode_gpu": 0, "prefill_dwdp_size": 4, "tput_per_gpu": 250.0,
    });
    assert_eq!(printed, with(printed.clone(), expected));
    process(&self::job(), &job).exits(2).reports("AGGREGATE_GPUS is for a job with no DISAGG");
    process(&self::job(), &format!("{job} DISAGG=false DECODE_GPUS=4")).exits(2).reports("AGGREGATE_GPUS");
}

#[test]
fn all_takes_gpu_counts_from_names() {
    let job = job();
    copy(&job, "run_a_c8_req_rate_inf_gpus_20_ctx_4_gen_16.json", json!({}));
    copy(&job, "run_b_concurrency_9_gpus_8.json", json!({"max_concurrency": 9}));
    job.write("run_c8_gpus_8.pytorch.json", "[]");
    let printed = process(&job, &format!("--all {ROLES} DISAGG=false")).exits(0).json();
    let split =
        json!({"tput_per_gpu": 100.0, "input_tput_per_gpu": 450.0, "output_tput_per_gpu": 12.5, "decode_pp": 2});
    let together =
        json!({"tput_per_gpu": 250.0, "output_tput_per_gpu": 25.0, "decode_tp": 0, "decode_ep": 0, "decode_pp": 1});
    assert_eq!(printed, json!([with(printed[0].clone(), split), with(printed[1].clone(), together)]));
    assert_eq!(printed[1], read_json(&job, "agg_run_b_concurrency_9_gpus_8.json"));
    job.run("infx-results collect . bmk").exits(0).reports("wrote 2 results");
}

#[test]
fn all_refuses_a_name_that_cannot_be_right() {
    let names = [
        ("run_conc8.json", "no `_gpus_<N>`"),
        ("run_conc8_gpus_8.json", "needs both `_ctx_<P>` and `_gen_<D>`"),
        ("run_conc8_gpus_8_ctx_4_gen_2.json", "are not the 8"),
        ("run_conc16_gpus_8_ctx_4_gen_4.json", "says concurrency 16, but it ran at 8"),
    ];
    for (name, fault) in names {
        let job = job();
        copy(&job, name, json!({}));
        process(&job, &format!("--all {ROLES}")).exits(1).reports(name).reports(fault);
        assert!(!job.path(&format!("agg_{name}")).exists());
    }
}

#[test]
fn all_accounts_for_every_concurrency() {
    let job = job();
    let all = |concs: &str| process(&job, &format!("--all {ROLES} CONC_LIST={concs}"));
    all("8").exits(1).reports("no file of this name");
    copy(&job, "run_a_conc8_gpus_8_ctx_4_gen_4.json", json!({}));
    all("8").exits(0);
    assert_eq!(read_json(&job, "result_processing_run.json")["passed"], true);

    copy(&job, "run_b_conc8_gpus_8_ctx_4_gen_4.json", json!({}));
    all("8").exits(1).reports("run_a_conc8_gpus_8_ctx_4_gen_4.json is also of concurrency 8");
    job.write("run_conc4_gpus_8.json", "{");
    all("32").exits(1).reports("CONC_LIST has 32").reports("CONC_LIST has no concurrency 8").reports("cut short");
    let account = read_json(&job, "result_processing_run.json");
    assert_eq!((&account["passed"], &account["missing_concurrencies"]), (&json!(false), &json!([32])));
    let results = Vec::from_iter(account["points"].as_array().unwrap().iter().map(|point| point["result"].is_string()));
    assert_eq!(results, [false, true, true]);
}
