//! The simulated server, as clients other than ours see it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::scripted::{call, exchange};
use crate::support::Sandbox;
use crate::{Sim, number, patiently, signal, wait_until};

fn post(sim: &Sim, path: &str, body: &Value) -> Value {
    let response = call(&sim.url, &format!("POST {path}"), &body.to_string());
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[test]
fn it_listens_on_loopback_tells_its_port_and_ends_on_a_signal() {
    let folder = Sandbox::empty();
    let mut sim = Sim::start(&format!("--model tiny --port-file {}", folder.path("port").display()));
    assert_eq!(sim.url, format!("http://127.0.0.1:{}", folder.read("port").trim()));
    assert!(call(&sim.url, "GET /health", "").starts_with("HTTP/1.1 200"));
    assert!(call(&sim.url, "GET /v1/models", "").contains(r#""id":"tiny""#));
    folder.run(&format!("infx-bench sim --port {}", folder.read("port").trim())).exits(2).reports("cannot listen on");
    signal(&sim.child, Signal::TERM);
    assert_eq!(sim.child.wait().unwrap().code(), Some(0));
}

#[test]
fn it_answers_without_streaming_too() {
    let sim = Sim::start("");
    let usage = json!({"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5});
    let reply = post(&sim, "/v1/completions", &json!({"prompt": [5, 6, 7], "max_tokens": 2}));
    assert_eq!((&reply["choices"][0]["text"], &reply["usage"]), (&json!(" the quick"), &usage));
    let messages = json!([{"role": "user", "content": [{"type": "text", "text": " the first token"}]}]);
    let reply = post(&sim, "/v1/chat/completions", &json!({"messages": messages, "max_completion_tokens": 2}));
    assert_eq!((&reply["choices"][0]["message"]["content"], &reply["usage"]), (&json!(" the quick"), &usage));
    let reply = post(&sim, "/generate", &json!({"text": " the first token", "sampling_params": {"max_new_tokens": 2}}));
    assert_eq!(reply, json!({"text": " the quick", "meta_info": usage}));
}

#[test]
fn a_stream_to_an_http_1_0_client_has_no_chunks() {
    let sim = Sim::start("");
    let body = r#"{"prompt": "a", "max_tokens": 2, "stream": true}"#;
    let request = format!("POST /v1/completions HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    let response = exchange(&sim.url, &request);
    let (head, stream) = response.split_once("\r\n\r\n").unwrap();
    assert!(head.contains("Connection: close") && !head.contains("chunked"), "{head}");
    let events: Vec<_> = stream.split_terminator("\n\n").map(|event| event.strip_prefix("data: ").unwrap()).collect();
    assert_eq!((events.len(), events[2]), (3, "[DONE]"));
    assert_eq!(serde_json::from_str::<Value>(events[1]).unwrap()["choices"][0]["text"], " quick");
}

#[test]
fn head_gets_the_headers_of_get_and_no_body() {
    for (flags, path, status) in [
        ("", "/health", "200"),
        ("", "/v1/models", "200"),
        ("", "/missing", "404"),
        ("--startup-ms 1000000", "/health", "503"),
    ] {
        let sim = Sim::start(flags);
        let (head, whole) = (call(&sim.url, &format!("HEAD {path}"), ""), call(&sim.url, &format!("GET {path}"), ""));
        assert!(head.starts_with(&format!("HTTP/1.1 {status}")) && head.ends_with("\r\n\r\n"), "{head}");
        // The message of a 404 names the method, so its length differs.
        assert!(status == "404" || whole.starts_with(&head), "{head}{whole}");
    }
}

#[test]
fn bad_requests_are_refused() {
    let sim = Sim::start("");
    for (line, body, status) in [
        ("POST /v1/completions", "{", "400"),
        ("POST /v1/completions", "{}", "400"),
        ("POST /v1/completions", r#"{"prompt": "a", "max_tokens": 0}"#, "400"),
        ("not a request line", "", "400"),
        ("GET /v1/completions", "", "404"),
    ] {
        assert!(call(&sim.url, line, body).starts_with(&format!("HTTP/1.1 {status}")), "{line} {body}");
    }
    Sandbox::empty().run("infx-bench sim --port 0 --fault melt").exits(2).reports("the faults are http-error,");
}

#[test]
fn a_file_without_a_certificate_is_named() {
    let folder = Sandbox::empty();
    folder.write("empty.pem", "");
    let line = "infx-bench sim --port 0 --tls-cert empty.pem --tls-key empty.pem";
    folder.run(line).exits(2).reports("the certificate chain is empty");
}

#[test]
fn no_token_comes_before_its_time() {
    let attempt = |_| {
        let sim = Sim::start("--ttft-ms 30 --prefill-ms-per-1k 1000 --step-ms 5 --step-ms-per-request 10");
        let run = sim.run("--random-input-len 100 --random-output-len 21").exits(0);
        assert!(run.numbers("ttft_ms").iter().all(|&ttft| ttft >= 129.9));
        assert!(sim.metric("vllm:time_to_first_token_seconds_sum") >= 4.0 * 0.1299);
        number(&run.result()["mean_e2el_ms"])
    };
    // Alone, a request would take 130 + 20 * 15 ms, and with all four running 130 + 20 * 45.
    assert!(patiently(attempt, |&e2el| e2el > 600.0) > 600.0);
}

/// Sends the token ids of `ranges`, and returns how many the cache had.
fn cached_tokens(sim: &Sim, ranges: &[Range<u32>]) -> Value {
    let prompt: Vec<u32> = ranges.iter().cloned().flatten().collect();
    let mut reply = post(sim, "/v1/completions", &json!({"prompt": prompt, "max_tokens": 1}));
    reply["usage"]["prompt_tokens_details"]["cached_tokens"].take()
}

#[test]
fn the_prefix_cache_holds_whole_blocks_and_evicts_the_oldest_tail() {
    let sim = Sim::start("--prefix-cache-tokens 160");
    assert_eq!(cached_tokens(&sim, &[0..50, 50..96]), 0);
    assert_eq!(cached_tokens(&sim, &[0..50, 50..96]), 80, "the last token is always computed");
    assert_eq!(cached_tokens(&sim, &[0..40, 500..505]), 32);
    // The same tokens after another start are other blocks. These six leave room for four of the first six.
    assert_eq!(cached_tokens(&sim, &[900..916, 16..96]), 0);
    assert_eq!(sim.metric("infx:prefix_cache_evicted_tokens_total"), 32.0);
    assert_eq!(cached_tokens(&sim, &[0..50, 50..100]), 64);
    assert_eq!(sim.metric("vllm:prefix_cache_queries_total"), 433.0);
    assert_eq!(sim.metric("vllm:prompt_tokens_total"), 433.0);
    assert_eq!(sim.metric("vllm:prefix_cache_hits_total"), 176.0);
    // A prompt that is longer than the cache keeps its head there.
    assert_eq!([(); 2].map(|()| cached_tokens(&sim, &[1000..1200, 1200..1400])), [0, 160]);
}

#[test]
fn another_role_ends_a_cached_prefix() {
    let sim = Sim::start("--prefix-cache-tokens 1000");
    let text = " the".repeat(32);
    let cached = ["user", "user", "assistant"].map(|role| {
        let messages = json!([{"role": "system", "content": text}, {"role": role, "content": text}]);
        post(&sim, "/v1/chat/completions", &json!({"messages": messages}))["usage"]["prompt_tokens_details"].take()
    });
    assert_eq!(cached, [0, 48, 32].map(|tokens| json!({"cached_tokens": tokens})));
}

#[test]
fn cached_tokens_take_no_prefill_time() {
    // A token takes 1 ms, so only the first request takes a second.
    let attempt = |stretch: u32| {
        let sim = Sim::start(&format!("--prefix-cache-tokens 2000 --prefill-ms-per-1k {}", 1000 * stretch));
        let mut waited = [0.0; 2];
        for seconds in &mut waited {
            cached_tokens(&sim, &[0..500, 500..1000]);
            *seconds = sim.metric("vllm:time_to_first_token_seconds_sum") / f64::from(stretch);
        }
        [waited[0], waited[1] - waited[0]]
    };
    let [cold, warm] = patiently(attempt, |[_, warm]| *warm < 0.5);
    assert!(cold >= 1.0 && warm < 0.5, "{cold} {warm}");
}

#[test]
fn a_client_that_leaves_gives_up_its_place() {
    let sim = Sim::start("--max-running 1 --step-ms 0");
    let body = r#"{"prompt": "a", "max_tokens": 16000000, "stream": true}"#;
    let open = || {
        let mut stream = TcpStream::connect(sim.url.strip_prefix("http://").unwrap()).unwrap();
        write!(stream, "POST /v1/completions HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream.read_exact(&mut [0]).unwrap();
        stream
    };
    let load = || (sim.metric("vllm:num_requests_running"), sim.metric("vllm:num_requests_waiting"));
    let (running, second, third) = (open(), open(), open());
    assert_eq!(load(), (1.0, 2.0));
    // Nobody reads, so the server has to stop generating.
    wait_until(|| {
        let before = sim.metric("vllm:generation_tokens_total");
        std::thread::sleep(Duration::from_millis(50));
        before > 0.0 && sim.metric("vllm:generation_tokens_total") == before
    });
    drop(third);
    wait_until(|| load() == (1.0, 1.0));
    drop((running, second));
    wait_until(|| load() == (0.0, 0.0));
}

#[test]
fn an_unpaced_stream_arrives_whole() {
    let result = Sim::start("--step-ms 0").run("--random-output-len 50000").exits(0).result();
    assert_eq!(result["infx"]["tokens"]["events"], 200_000);
}
