//! What goes on the wire, and in which order.

use std::collections::BTreeSet;
use std::io::Write;

use crate::scripted::{Request, Scripted, response};
use crate::{Run, Sim};

#[test]
fn a_request_has_the_fields_and_headers_that_were_asked_for() {
    let server = Scripted::good();
    let flags = "--num-prompts 1 --served-model-name wire --ignore-eos --logprobs 2 --best-of 3";
    assert_eq!(Run::against(&server.url, flags).finish().exits(0).result()["model_id"], "m");
    let request = &server.posted()[0];
    assert!(request.head.starts_with("POST /v1/completions HTTP/1.1\r\n"));
    assert!(request.head.contains("\r\nAuthorization: Bearer None\r\n"));
    assert!(request.head.contains("\r\nContent-Type: application/json\r\n"));
    assert!(request.body.starts_with(r#"{"model": "wire", "prompt": ""#));
    let tail = r#""best_of": 3, "max_tokens": 4, "logprobs": 2, "stream": true, "stream_options": {"include_usage": true}, "ignore_eos": true}"#;
    assert!(request.body.ends_with(tail), "{}", request.body);
}

#[test]
fn the_chat_backend_finds_its_endpoint() {
    let result = Sim::start("").run("--backend openai-chat --save-detailed").exits(0).result();
    assert_eq!(result["generated_texts"][0], " the quick brown fox");
    assert_eq!(result["itls"][0].as_array().unwrap().len(), 3);
}

#[test]
fn warm_ups_then_the_profiler_then_the_requests_in_order() {
    let server = Scripted::good();
    let flags = "--num-warmups 2 --profile --max-concurrency 1 --num-prompts 12 --lora-modules a b";
    let run = Run::against(&server.url, flags).finish().exits(0);
    let posts = server.posted();
    let paths: Vec<_> = posts.iter().map(Request::path).collect();
    let completions = ["/v1/completions"; 12];
    assert_eq!(paths, [&completions[..2], &["/start_profile"], &completions, &["/stop_profile"]].concat());

    let field = |range: std::ops::Range<usize>, name| posts[range].iter().map(move |post| post.json()[name].take());
    assert!(field(0..4, "prompt").all(|prompt| prompt == posts[3].json()["prompt"]));
    assert!(field(0..3, "model").all(|model| model == "m"));
    assert!(posts[2].body.ends_with(r#""num_steps": 1, "merge_profiles": true, "profile_by_stage": true}"#));
    assert_eq!(field(3..15, "model").collect::<Vec<_>>(), run.column("lora"));
    assert_eq!(field(3..15, "model").map(|name| name.to_string()).collect::<BTreeSet<_>>().len(), 2);
    assert_eq!(run.result()["completed"], 12);
}

#[test]
fn a_profiler_that_is_off_is_a_warning() {
    let server = Scripted::start(|request, _, stream| match request.path() {
        "/v1/completions" => stream.write_all(crate::scripted::good_response().as_bytes()),
        _ => stream.write_all(response("404 Not Found", "").as_bytes()),
    });
    Run::against(&server.url, "--profile")
        .finish()
        .exits(0)
        .reports("/start_profile failed: /start_profile answered with status 404");
}

#[test]
fn the_api_key_is_sent() {
    let sim = Sim::start("--api-key sk-correct-horse");
    sim.run("").exits(1).reports("HTTP 401");
    Run::against(&sim.url, "").env("OPENAI_API_KEY", "sk-correct-horse\r\n").finish().exits(0);
    Run::against(&sim.url, "").env("OPENAI_API_KEY", "sk\nX: y").finish().exits(1).reports("holds a line break");
}

#[test]
fn a_key_that_the_server_quotes_is_neither_printed_nor_stored() {
    let server =
        Scripted::posts(|_, stream| stream.write_all(response("401 No", "bad key sk-correct-horse").as_bytes()));
    let run = Run::against(&server.url, "--save-detailed").env("OPENAI_API_KEY", "sk-correct-horse");
    let run = run.env("SAVE_TO_PYTORCH_BENCHMARK_FORMAT", "1").finish().exits(1).reports("bad key [API key]");
    let files = ["result.json", "requests.jsonl", "result.pytorch.json"].map(|file| run.folder.read(file));
    assert!(!(files.concat() + &run.ran.stdout + &run.ran.stderr).contains("horse"));
}
