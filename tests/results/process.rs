//! `process`, and `process --all`.

use serde_json::json;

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
        "infx": read_json(&job, "run.json")["infx"],
    });
    assert_eq!(printed, with(printed.clone(), expected));
    assert_eq!(printed, read_json(&job, "agg_run.json"));
}

#[test]
fn every_wrong_variable_is_named_at_once() {
    let ran = Ran::of(job().command("infx-results").arg("process").envs([("ISL", "8k"), ("IS_MULTINODE", "true")]));
    let ran = ran.exits(2).says("ISL must be a whole number, not `8k`");
    ["RESULT_FILENAME", "IMAGE", "DISAGG", "PREFILL_GPUS", "DECODE_DP_ATTN"].into_iter().fold(ran, Ran::says);
    process(&job(), "DISAGG=true").exits(2).says("needs a multi-node job");
    process(&job(), "TP=0").exits(2).says("TP must be a positive");
    process(&job(), r#"ROUTER_METADATA={"name":"r"}"#).exits(2).says("ROUTER_METADATA");
}

#[test]
fn nothing_that_is_not_finite_is_written() {
    let job = job();
    job.edit("run.json", "\"std_tpot_ms\": 0.5", "\"std_tpot_ms\": 0").edit("run.json", "900.0", "NaN");
    let printed = process(&job, "").exits(0).says("p99.9_ttft, std_intvty").json();
    assert_eq!((printed.get("p99.9_ttft"), printed.get("std_intvty")), (None, None));
    assert_eq!(printed["std_tpot"], 0.0);
}

#[test]
fn zero_tokens_is_an_error_and_writes_nothing() {
    let job = job();
    job.edit("run.json", "\"output_throughput\": 200.0", "\"output_throughput\": 0.0");
    process(&job, "").exits(1).says("zero tokens").says("run.json:10:3");
    assert!(!job.path("agg_run.json").exists());
}

#[test]
fn what_the_server_logged_reaches_a_comparison() {
    let job = job();
    job.write("server.log", "args: max_running_requests=6, speculative_algorithm=None\n");
    job.edit("run.json", "\"server\":", "\"unused\":");
    process(&job, "SPEC_DECODING=mtp").exits(0);
    std::fs::remove_file(job.path("server.log")).unwrap();
    job.run("infx-results compare agg_run.json agg_run.json").exits(0).says("did not speculate").says("capped at 6");
}

#[test]
fn all_takes_gpu_counts_from_names() {
    let job = job();
    job.write("run_a_conc8_gpus_20_ctx_4_gen_16.json", job.read("run.json"));
    job.write("run_b_conc8_gpus_8.json", job.read("run.json"));
    let printed = process(&job, &format!("--all {ROLES}")).exits(0).says("multinode_power_not_supported").json();
    let split = json!({"tput_per_gpu": 100.0, "input_tput_per_gpu": 450.0, "output_tput_per_gpu": 12.5, "decode_pp": 2, "power_valid": 0});
    let together =
        json!({"tput_per_gpu": 250.0, "output_tput_per_gpu": 25.0, "decode_tp": 0, "decode_ep": 0, "decode_pp": 1});
    assert_eq!(printed, json!([with(printed[0].clone(), split), with(printed[1].clone(), together)]));
    assert_eq!(printed[1], read_json(&job, "agg_run_b_conc8_gpus_8.json"));
}

#[test]
fn all_skips_nothing_silently() {
    let job = job();
    process(&job, &format!("--all {ROLES}")).exits(1).says("no file of this name");
    job.write("run_conc8.json", job.read("run.json")).write("run_conc4_gpus_8.json", "{");
    job.write("run_conc16_gpus_8_ctx_4_gen_2.json", job.read("run.json"));
    let ran =
        process(&job, &format!("--all {ROLES} CONC_LIST=32")).exits(1).says("run_conc8.json").says("no `_gpus_<N>`");
    ran.says("run_conc4_gpus_8.json").says("are not the 8").says("says concurrency 16").says("CONC_LIST has 32");
    assert!(job.path("agg_run_conc16_gpus_8_ctx_4_gen_2.json").exists());
}
