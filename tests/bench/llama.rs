//! A real llama.cpp server, which `.ci/llama/lib.sh` starts.

use infx_bench::internal::samples;

use crate::scripted::call;
use crate::{Finished, Run, number};

pub(crate) fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run .ci/steps/51-bench.sh"))
}

fn run(flags: &str) -> Finished {
    let common = format!(
        "--model smol --tokenizer {} --wait-ready 300 --server-pid {} --ignore-eos \
         --random-input-len 48 --random-output-len 8 --random-range-ratio 0.8",
        setting("INFX_LLAMA_TOKENIZER"),
        setting("INFX_LLAMA_PID"),
    );
    Run::against(&setting("INFX_LLAMA_URL"), &format!("{common} {flags}")).finish()
}

fn generated_by_server() -> f64 {
    let text = call(&setting("INFX_LLAMA_URL"), "GET /metrics", "");
    samples(&text).find(|sample| sample.name == "llamacpp:tokens_predicted_total").unwrap().value
}

/// Runs six requests on the server's four slots, and checks our count of their output against its own.
fn run_and_count(flags: &str) -> Finished {
    run("--num-prompts 1 --random-output-len 2").exits(0);
    let before = generated_by_server();
    let run = run(&format!("--num-prompts 6 --max-concurrency 5 {flags}")).exits(0);
    let result = run.result();
    assert_eq!(number(&result["total_output_tokens"]), generated_by_server() - before);
    assert_eq!(run.column("output_tokens"), run.column("max_tokens"));
    assert_eq!(
        (&result["infx"]["simulated"], &result["infx"]["tokens"]["counted_by_client"]),
        (&false.into(), &0.into())
    );
    assert_eq!(result["infx"]["server"]["engine"], "llama.cpp");
    run
}

#[test]
#[ignore = "needs a llama.cpp server"]
fn completions_count_the_servers_tokens() {
    for flags in ["--backend vllm", "--backend openai --use-chat-template --connection-per-request"] {
        let run = run_and_count(flags);
        assert_eq!(run.column("input_tokens"), run.column("server_prompt_tokens"), "{flags}");
        assert!(!run.warns("prompt-mismatch") && !run.warns("short-output"));
    }
}

#[test]
#[ignore = "needs a llama.cpp server"]
fn a_sweep_finds_the_highest_concurrency_that_meets_a_target() {
    let folder = crate::Sandbox::empty();
    let sweep = |flags: &str| {
        let (tokenizer, pid) = (setting("INFX_LLAMA_TOKENIZER"), setting("INFX_LLAMA_PID"));
        let common =
            format!("--tokenizer {tokenizer} --wait-ready 300 --server-pid {pid} --ignore-eos --num-prompts 1");
        crate::sweep::sweep(&folder, &setting("INFX_LLAMA_URL"), &format!("{common} {flags}")).exits(0);
        crate::sweep::summary(&folder)
    };
    // The target comes from this machine's own speed. Many requests on four slots wait far longer than one does.
    let limit = 3.0 * number(&sweep("--conc 1")["best"]["p99_ttft_ms"]);
    let summary = sweep(&format!("--slo p99_ttft={limit}ms --ceiling 256"));
    assert_eq!((summary["model"].as_str(), summary["simulated"].as_bool()), (Some("smol"), Some(false)));
    let (best, points) = (&summary["best"], summary["points"].as_array().unwrap());
    let next = points.iter().find(|point| number(&point["conc"]) == number(&best["conc"]) + 1.0).unwrap();
    assert!(number(&best["p99_ttft_ms"]) <= limit && number(&next["p99_ttft_ms"]) > limit, "{summary}");
}

#[test]
#[ignore = "needs a llama.cpp server"]
fn chat_counts_the_servers_tokens() {
    let run = run_and_count("--backend openai-chat --endpoint /v1/chat/completions");
    // The server wraps each prompt in the chat template, which is as long as we make it.
    let tokenizer = infx_bench::tokenizer::Tokenizer::from_folder(setting("INFX_LLAMA_TOKENIZER").as_ref()).unwrap();
    let template = tokenizer.count(&tokenizer.apply_chat_template("a").unwrap()).unwrap() - 1;
    let ours: Vec<_> = run.numbers("input_tokens").iter().map(|tokens| tokens + template as f64).collect();
    assert_eq!(ours, run.numbers("server_prompt_tokens"));
    assert!(run.warns("prompt-mismatch"));
}

#[test]
#[ignore = "needs a llama.cpp server"]
fn a_prompt_beyond_the_context_keeps_the_servers_message() {
    run("--random-input-len 4000")
        .exits(1)
        .reports("4 request(s) failed: HTTP 400")
        .reports("exceeds the available context");
}
