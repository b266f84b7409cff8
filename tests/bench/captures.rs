//! Bytes captured from llama.cpp, vLLM, Dynamo and SGLang's routers, which lie beside the checkout.

use std::time::Duration;

use infx_bench::internal::{Reading, ReplyParser};
use infx_bench::protocol::{Api, BodyTemplate, Reply};
use serde_json::Value;

fn capture(file: &str) -> Vec<u8> {
    let shared = std::env::var_os("INFX_SHARED").map_or_else(|| crate::support::checkout("../shared"), Into::into);
    std::fs::read(shared.join("samples").join(file)).unwrap()
}

/// The reply, after checking that it is the same however the capture is cut.
fn reply(name: &str) -> Reply {
    let bytes = capture(&format!("{name}.http"));
    let parse = |size| {
        let mut parser =
            ReplyParser::new(if name.contains("chat") { Api::Chat } else { Api::Completions }).keep_text(true);
        bytes.chunks(size).for_each(|piece| parser.feed(piece, Duration::ZERO));
        assert!(parser.is_over());
        parser.finish()
    };
    let whole = parse(bytes.len());
    assert!((1..300).all(|size| parse(size) == whole), "{name}");
    whole
}

#[test]
#[ignore = "needs ../shared"]
fn streams_give_the_servers_counts_and_text() {
    for name in [
        "streams/chat_ignore_eos",
        "streams/chat_natural_stop",
        "streams/completions_ignore_eos",
        "streams/completions_logprobs",
        "streams/completions_multibyte",
        "streams/completions_no_stream_options",
        "engines/dynamo-1.6.0-chat",
        "engines/dynamo-1.6.0-completions",
        "engines/vllm-0.30.0-chat",
        "engines/vllm-0.30.0-chat-ends-on-special-token",
        "engines/vllm-0.30.0-completions-ngram",
    ] {
        let text = String::from_utf8(capture(&format!("{name}.http"))).unwrap();
        let events: Vec<Value> =
            text.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect();
        let choices = events.iter().map(|event| &event["choices"][0]);
        let generated: String =
            choices.filter_map(|choice| choice["text"].as_str().or(choice["delta"]["content"].as_str())).collect();
        let usage = &events.last().unwrap()["usage"];

        let reply = reply(name);
        assert_eq!((&reply.failure, &reply.text), (&None, &generated), "{name}");
        assert_eq!(usage["completion_tokens"], reply.output_tokens.unwrap(), "{name}");
        assert_eq!(usage["prompt_tokens"], reply.prompt_tokens.unwrap(), "{name}");
        assert!(reply.token_events() <= reply.output_tokens.unwrap() as usize, "{name}");
    }
    for (name, events) in [
        ("streams/completions_no_stream_options", 4),
        ("engines/dynamo-1.6.0-chat", 4),
        ("engines/dynamo-1.6.0-completions", 4),
        ("engines/vllm-0.30.0-chat-ends-on-special-token", 10),
    ] {
        assert_eq!(reply(name).token_events(), events, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn refusals_keep_the_servers_message() {
    for (name, message) in [
        ("streams/error_context_overflow", "exceeds the available context"),
        ("streams/error_chat_missing_messages", "messages"),
        ("engines/vllm-0.30.0-engine-died", "EngineCore encountered"),
    ] {
        assert!(reply(name).failure.unwrap().message.contains(message), "{name}");
    }
    let mut parser = ReplyParser::new(Api::Completions);
    parser.feed(b"HTTP/1.1 200 OK\r\n\r\n", Duration::ZERO);
    parser.feed(&capture("engines/dynamo-1.6.0-worker-killed-tail.sse"), Duration::ZERO);
    assert_eq!(parser.finish().failure.unwrap().message, "Service temporarily unavailable");
}

#[test]
#[ignore = "needs ../shared"]
fn metrics_are_read_from_engines_routers_and_front_ends() {
    let read =
        |name: &str| Reading::parse(&String::from_utf8(capture(&format!("engines/{name}.metrics"))).unwrap()).unwrap();
    for (name, drafts, accepted) in [("sglang-router", 458.0, 726.0), ("smg", 460.0, 730.0)] {
        let seen = read(&format!("{name}-engine_metrics-over-vllm"));
        assert_eq!(
            [seen.running, seen.queued, seen.drafts, seen.accepted_tokens],
            [0.0, 0.0, drafts, accepted].map(Some)
        );
    }
    let (busy, front_end) = (read("vllm-0.30.0-busy-ngram"), read("dynamo-1.6.0-frontend"));
    assert!(busy.running > Some(0.0) && busy.drafts > Some(0.0), "{busy:?}");
    assert_eq!((front_end.running, front_end.queued, front_end.drafts), (Some(0.0), Some(0.0), None));
}

#[test]
#[ignore = "needs ../shared"]
fn our_request_is_the_captured_one_without_best_of() {
    let captured = String::from_utf8(capture("streams/completions_multibyte.request.json")).unwrap();
    let mut template = BodyTemplate::new(Api::Completions, "smol");
    template.ignore_eos = true;
    let request: Value = serde_json::from_str(&captured).unwrap();
    assert_eq!(
        template.body(request["prompt"].as_str().unwrap(), 24, None),
        captured.replace(r#""best_of": 1, "#, "").as_bytes()
    );
}
