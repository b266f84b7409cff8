//! Which events are tokens, and which streams are failures.

use infx_bench::internal::ReplyParser;
use infx_bench::protocol::Api::{Chat, Completions};
use infx_bench::protocol::{Failure, FailureKind};

use crate::{STREAM_HEAD, events, failure, ms, parse, token_times};

const A: &str = r#"{"choices":[{"text":"a"}]}"#;
const LAST: &str = r#"{"choices":[{"text":"z","finish_reason":"length"}]}"#;
const USAGE: &str = r#"{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":2}}"#;
const DONE: &str = "[DONE]";

fn delta(json: &str) -> String {
    format!(r#"{{"choices":[{{"delta":{json},"finish_reason":null}}]}}"#)
}

#[test]
fn a_plain_stream_gives_times_counts_and_text() {
    let reply = events(Completions, &[A, LAST, USAGE, DONE]);
    assert_eq!(token_times(&reply), [10, 20]);
    assert_eq!((reply.prompt_tokens, reply.output_tokens), (Some(7), Some(2)));
    assert_eq!((reply.text.as_str(), reply.finish_reason.as_deref()), ("az", Some("length")));
}

#[test]
fn usage_beside_choices_counts_and_its_empty_text_is_not_a_token() {
    let closing = r#"{"choices":[{"text":"","finish_reason":"length"}],"usage":{"completion_tokens":2}}"#;
    let reply = events(Completions, &[A, A, closing, DONE]);
    assert_eq!((token_times(&reply), reply.output_tokens), (vec![10, 20], Some(2)));
}

#[test]
fn the_last_of_many_usages_counts() {
    let running = |count| format!(r#"{{"choices":[{{"text":"a"}}],"usage":{{"completion_tokens":{count}}}}}"#);
    let blank = r#"{"usage":{"completion_tokens":null}}"#;
    assert_eq!(events(Completions, &[&running(1), &running(2), &running(5), blank, DONE]).output_tokens, Some(5));
    assert!(failure(&events(Completions, &[&running(1), &running(2)])).contains("no finish reason"));
}

#[test]
fn without_usage_the_text_is_kept_for_counting() {
    let text_of = |tail: &str| {
        let mut parser = ReplyParser::new(Completions);
        parser.feed(format!("{STREAM_HEAD}data: {LAST}\n\n{tail}").as_bytes(), ms(1));
        parser.finish().text
    };
    assert_eq!(text_of(""), "z");
    assert_eq!(text_of(&format!("data: {USAGE}\n\n")), "");
}

#[test]
fn an_error_after_status_200_fails_with_its_message() {
    for error in [
        r#"{"error":{"message":"out of memory","code":500}}"#,
        r#"{"error":"out of memory"}"#,
        r#"{"object":"error","message":"out of memory"}"#,
    ] {
        assert_eq!(failure(&events(Completions, &[A, error, DONE])), "StreamError: out of memory");
        assert_eq!(failure(&parse(Chat, [STREAM_HEAD, error])), "StreamError: out of memory");
    }
    assert_eq!(failure(&events(Chat, &[r#"{"error":{"code":7}}"#])), r#"StreamError: {"code":7}"#);
    assert_eq!(failure(&parse(Chat, [STREAM_HEAD, "error: no slot\n\ndata: [DONE]\n\n"])), "StreamError: no slot");
    assert_eq!(events(Completions, &[r#"{"error":null,"choices":[{"text":"a"}]}"#, DONE]).failure, None);
}

#[test]
fn an_empty_or_unfinished_stream_is_truncated() {
    for data in [&[][..], &[DONE], &[USAGE, DONE]] {
        assert_eq!(failure(&events(Completions, data)), "Truncated: truncated: the stream held no tokens");
    }
    assert!(failure(&events(Completions, &[A, A])).contains("no finish reason, usage or [DONE]"));
    for end in [LAST, USAGE, DONE] {
        assert_eq!(events(Completions, &[A, end]).failure, None, "{end}");
    }
}

#[test]
fn a_connection_that_closes_inside_the_body_is_truncated_unless_done_came() {
    let head = "HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n";
    let last = format!("data: {LAST}\n\n");
    assert!(failure(&parse(Completions, [head, &last])).contains("in the middle of the reply"));
    assert_eq!(parse(Completions, [head, &last, "data: [DONE]\n\n"]).failure, None);
    assert!(failure(&parse(Completions, [""])).contains("without a reply"));
}

#[test]
fn the_servers_error_outranks_the_clients_reason_to_abort() {
    let mut parser = ReplyParser::new(Chat);
    parser.feed(b"HTTP/1.1 503 Busy\r\nContent-Length: 99\r\n\r\nlater", ms(1));
    assert_eq!(failure(&parser.abort(Failure::new(FailureKind::Stalled, "stalled"))), "Status: HTTP 503 Busy: later");
}

#[test]
fn role_finish_and_usage_events_of_a_chat_set_no_time() {
    let word = delta(r#"{"content":"a"}"#);
    for role in [r#"{"role":"assistant"}"#, r#"{"role":"assistant","content":""}"#, r#"{"content":null}"#, "{}"] {
        for finish in ["{}", r#"{"content":null}"#] {
            let finish = format!(r#"{{"choices":[{{"delta":{finish},"finish_reason":"stop"}}]}}"#);
            let usage = r#"{"choices":[{"delta":{"content":""}}],"usage":{"completion_tokens":9}}"#;
            let reply = events(Chat, &[&delta(role), &word, &word, &finish, usage, DONE]);
            assert_eq!(token_times(&reply), [20, 30], "{role} {finish}");
        }
    }
    assert!(failure(&events(Chat, &[&delta(r#"{"role":"assistant"}"#), DONE])).contains("no tokens"));
}

#[test]
fn a_chats_empty_last_text_is_a_token_if_the_server_counted_one_more() {
    let (word, last) =
        (delta(r#"{"content":"a"}"#), r#"{"choices":[{"delta":{"content":""},"finish_reason":"stop"}]}"#);
    for (count, times) in [(2, &[10, 20][..]), (3, &[10, 20, 30])] {
        let usage = format!(r#"{{"choices":[],"usage":{{"completion_tokens":{count}}}}}"#);
        assert_eq!(token_times(&events(Chat, &[&word, &word, last, &usage, DONE])), times);
    }
}

#[test]
fn reasoning_and_tool_calls_are_tokens() {
    let deltas = [
        r#"{"role":"assistant","reasoning":"r"}"#,
        r#"{"reasoning_content":"s","content":null}"#,
        r#"{"reasoning":"t","reasoning_content":"t"}"#,
        r#"{"tool_calls":[{"index":0,"id":"call"}]}"#,
        r#"{"tool_calls":[{"function":{"name":"f","arguments":"{}"}}]}"#,
    ]
    .map(delta);
    let reply = events(Chat, &[&deltas.each_ref().map(String::as_str)[..], &[DONE]].concat());
    assert_eq!((token_times(&reply), reply.text.as_str()), (vec![10, 20, 30, 40, 50], "rstf{}"));
}

#[test]
fn empty_text_is_a_token() {
    let (empty, last) = (r#"{"choices":[{"text":""}]}"#, r#"{"choices":[{"text":"","finish_reason":"length"}]}"#);
    assert_eq!(token_times(&events(Completions, &[empty, last, USAGE, DONE])), [10, 20]);
    let (role, empty) = (delta(r#"{"role":"assistant","content":""}"#), delta(r#"{"content":""}"#));
    assert_eq!(token_times(&events(Chat, &[&role, &empty, &empty, USAGE, DONE])), [20, 30]);
    let only = r#"{"choices":[{"delta":{"content":""},"finish_reason":"length"}],"usage":{"completion_tokens":1}}"#;
    assert_eq!(token_times(&events(Chat, &[&role, only, DONE])), [20]);
}

#[test]
fn a_refusal_keeps_its_body() {
    let reply = parse(Completions, ["HTTP/1.1 400 Bad Request\r\nContent-Length: 9\r\n\r\n", "too long\n"]);
    assert_eq!(failure(&reply), "Status: HTTP 400 Bad Request: too long");
    let reply = parse(Completions, ["HTTP/1.1 308 Moved\r\nLocation: /v2/completions\r\n\r\n"]);
    assert_eq!(failure(&reply), "Status: HTTP 308 Moved: redirects are not followed; use /v2/completions");
    let reply = parse(Completions, ["HTTP/1.1 502 Bad Gateway\r\n\r\n", &"é".repeat(100_000)]);
    assert!(reply.failure.unwrap().message.len() <= 4096);
}

#[test]
fn a_failure_is_shown_as_one_harmless_line() {
    let failure = Failure::new(FailureKind::Status, "a\r\n::error::b \u{1b}[2J");
    assert_eq!(failure.to_string(), "a ::error::b [2J");
}

#[test]
fn what_is_not_an_event_stream_is_named() {
    assert!(failure(&events(Completions, &["{oops"])).contains("unreadable event"));
    assert!(failure(&parse(Completions, [STREAM_HEAD, "<html>\n"])).ends_with("not an event stream: <html>"));
    assert!(failure(&parse(Completions, [STREAM_HEAD, LAST])).contains("not an event stream"));
}

#[test]
fn escapes_and_broken_text_are_decoded() {
    let text = |escaped| format!(r#"{{"choices":[{{"text":"{escaped}"}}]}}"#);
    let reply = events(Completions, &[&text(r#"\"\n"#), &text(r"\ud83d"), &text(r"\ude00"), &text("é"), DONE]);
    assert_eq!(reply.text, "\"\n😀é");
    let broken = b"data: {\"choices\":[{\"text\":\"\xff\",\"finish_reason\":\"stop\"}]}\n\n";
    assert_eq!(parse(Completions, [STREAM_HEAD.as_bytes(), broken]).text, "\u{fffd}");
}

#[test]
fn a_request_that_the_server_gave_up_has_failed() {
    for reason in ["abort", "error"] {
        let reply = events(Completions, &[A, &LAST.replace("length", reason), USAGE, DONE]);
        assert_eq!(failure(&reply), format!("StreamError: the server gave up, with finish reason `{reason}`"));
    }
}
