//! Flags are spelled as for InferenceX's client, and bad values are found before anything is sent.

use crate::scripted::Scripted;
use crate::support::Sandbox;
use crate::{Run, Sim};

#[test]
fn the_wrappers_command_line_works() {
    let sim = Sim::start("");
    let flags = "--backend vllm --dataset-name random --random-input-len 99 --random-output-len 8 --random-range-ratio 0.8 \
                 --num-prompts 20 --max-concurrency 2 --request-rate inf --ignore-eos --num-warmups 4 \
                 --percentile-metrics ttft,tpot,itl,e2el --result-dir . --use-chat-template --dsv4 \
                 --trust-remote-code --tokenizer-mode deepseek_v4";
    let result = Run::against(&sim.url.replace("127.0.0.1", "0.0.0.0"), flags).finish().exits(0).result();
    assert_eq!((&result["completed"], &result["max_concurrency"]), (&20.into(), &2.into()));
}

#[test]
fn underscores_prefixes_repeats_and_idle_flags_are_accepted() {
    let flags = "--num_prompts=9 --num-p 3 --random_output-len 2 --random-num-workers -1 --disable_tqdm --ignore_eos \
                 --ignore-eos --metadata a=1 --metadata b=2 --max-concurrency 0 --use-beam-search --dataset-path x \
                 --sonnet-input-len 1 --sonnet-output-len 1 --sonnet-prefix-len 1 --sharegpt-output-len 1 \
                 --hf-subset x --hf-split x --hf-output-len 1";
    let result = Sim::start("").run(flags).exits(0).result();
    assert_eq!(result["output_lens"], serde_json::json!([2, 2, 2]));
    assert_eq!((result.get("a"), &result["b"]), (None, &"2".into()));
}

#[test]
fn our_own_flags_make_no_prefix_ambiguous() {
    let server = Scripted::good();
    Run::against(&server.url, "--serv other --save-re --save_r --i").finish().exits(0);
    let body = server.posted()[0].json();
    assert_eq!((&body["model"], &body["ignore_eos"]), (&"other".into(), &true.into()));
}

#[test]
fn host_and_port_name_the_server_too() {
    let sim = Sim::start("");
    let port = sim.url.rsplit(':').next().unwrap();
    let line = format!("infx-bench run --model builtin --port {port} --num-prompts 1 --random-input-len 8");
    Sandbox::empty().run(&line).exits(0).prints("Successful requests:                     1 ");
}

#[test]
fn a_bad_value_is_found_before_the_run() {
    let server = Scripted::good();
    for (flags, code, message) in [
        ("--result-dir missing", 1, "there is no folder missing"),
        ("--result-filename .", 1, "not a regular file"),
        ("--result-filename folder/", 1, "not a regular file"),
        ("--save-requests missing/r.jsonl", 1, "there is no folder missing"),
        ("--save-requests result.json", 1, "names the result file"),
        ("--metadata novalue", 1, "`novalue` is not KEY=VALUE"),
        ("--goodput itl:5", 1, "`itl:5` is not ttft, tpot or e2el"),
        ("--goodput ttft:-5", 1, "`ttft:-5`"),
        ("--goodput ttft", 1, "`ttft`"),
        ("--metric-percentiles 50,101", 1, "`101` is not a number from 0 to 100"),
        ("--random-range-ratio 1.5", 1, "--random-range-ratio"),
        ("--burstiness 0", 1, "--burstiness"),
        ("--request-rate nan", 1, "--request-rate"),
        ("--num-prompts 0", 1, "--num-prompts"),
        ("--endpoint /generate", 1, "is not that of the completions API"),
        ("--endpoint /v1/chat/completions", 1, "--backend openai-chat for chat"),
        ("--backend openai-chat --endpoint /v1/completions", 1, "needs --endpoint /v1/chat/completions"),
        ("--backend tgi", 2, "tgi's own API is not supported"),
        ("--backend tensorrt-llm", 2, "tensorrt-llm's own API"),
        ("--backend deepspeed-mii", 2, "deepspeed-mii's own API"),
        ("--dataset-name sharegpt", 2, "random"),
        ("--dsv4", 2, "--use-chat-template"),
        ("--seed -1", 2, "--seed"),
        ("--idle-timeout 0", 2, "above 0"),
        ("--wait-ready inf", 2, "`inf` is not a number"),
    ] {
        let run = Run::against(&server.url, flags).finish().exits(code).reports(message);
        assert!(!run.folder.path("result.json").exists(), "{flags}");
    }
    Run::against(&server.url.replace("http://", ""), "").finish().exits(1).reports("must begin with http://");
    assert!(server.requests().is_empty());
}

#[test]
fn a_password_in_the_url_is_refused_and_not_repeated() {
    let server = Scripted::good();
    let run =
        Run::against(&server.url.replace("://", "://me:hunter2@"), "").finish().exits(1).reports("OPENAI_API_KEY");
    assert!(!run.ran.stderr.contains("hunter2"));
}

#[test]
fn every_help_has_an_example() {
    for line in ["infx-bench --help", "infx-bench run --help", "infx-bench sim --help"] {
        Sandbox::empty().run(line).exits(0).prints("Example:");
    }
}
