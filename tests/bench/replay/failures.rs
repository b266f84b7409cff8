//! When a replay fails, and what it keeps then.

use std::io::Write;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{answer, refusing, replay, replay_until};
use crate::scripted::{Scripted, refusing_port, response};
use crate::{number, patiently, signal, wait_until};

const BUSY: (&str, &str) = ("503 Service Unavailable", "busy");
const TOO_LONG: (&str, &str) = ("400 Bad Request", "This model's Maximum Context length is 100 tokens.");
const LONG_RUN: &str = "--benchmark-duration 600";

fn is_measured(body: &Value) -> bool {
    body["max_completion_tokens"] != 1
}

fn is_subagents_first(body: &Value) -> bool {
    body["messages"].as_array().unwrap().len() == 1
}

#[test]
fn failures_get_rows_and_end_the_run_only_above_the_threshold() {
    let server = refusing(|body| is_subagents_first(body).then_some(BUSY));
    let run = replay_until(12, |duration| replay(&server.url, &format!("--failed-request-threshold 0.5 {duration}")));
    let (rows, summary) = (run.measured(), run.exits(0).reports("failed: HTTP 503").summary());
    assert_eq!(rows[1]["error"], json!({"code": 503, "type": "Service Unavailable", "message": "busy"}));
    assert_eq!((&rows[2]["metadata"]["conversation_id"], &rows[2]["error"]), (&"a::sa:helper".into(), &Value::Null));
    let failed = rows.iter().filter(|row| row.get("error").is_some()).count();
    let counts = ["error_request_count", "completed_request_count"].map(|key| number(&summary[key]["avg"]) as usize);
    assert_eq!(counts, [failed, rows.len()]);

    let run = replay(&server.url, LONG_RUN).finish().exits(1).reports("FAIL: 2 of 10 requests failed");
    assert_eq!(run.summary()["infx"]["stopped"], "2 of 10 requests failed, which is above the threshold");
}

#[test]
fn an_overflow_ends_its_stream_has_no_row_and_is_warned_of() {
    let server = refusing(|body| is_subagents_first(body).then_some(TOO_LONG));
    let run = replay_until(4, |duration| replay(&server.url, duration)).exits(0);
    assert!(run.rows().iter().all(|row| row["metadata"]["conversation_id"] == "a") && run.doubts("context-overflow"));
    assert!(number(&run.summary()["infx"]["overflows"]) >= 1.0 && run.summary().get("error_request_count").is_none());

    let server = refusing(|body| is_measured(body).then_some(TOO_LONG));
    replay(&server.url, LONG_RUN).finish().exits(1).reports("FAIL: no measured request succeeded");
    let server = refusing(|_| Some(TOO_LONG));
    replay(&server.url, LONG_RUN).finish().exits(1).reports("FAIL: the warm-up failed at a: its prompt is too long");
}

#[test]
fn a_session_that_cannot_warm_up_ends_the_run() {
    let server = refusing(|body| (!is_measured(body)).then_some(BUSY));
    replay(&server.url, LONG_RUN).finish().exits(1).reports("FAIL: the warm-up failed at a: HTTP 503");
    assert_eq!(server.posted().len(), 1);

    let silent = Scripted::posts(|_, _| Ok(()));
    replay(&silent.url, "--warmup-grace-period 0.2").finish().exits(1).reports("did not end within the grace period");
    let (url, _port) = refusing_port();
    replay(&url, LONG_RUN).finish().exits(1).reports("FAIL: the server is unreachable");
}

#[test]
fn a_server_that_stops_answering_does_not_pass() {
    let server = Scripted::posts(|number, stream| if number == 0 { answer(stream) } else { Ok(()) });
    let run = replay(&server.url, "--benchmark-duration 0.5 --benchmark-grace-period 0.1").finish();
    run.exits(1).reports("FAIL: no measured request succeeded");
}

#[test]
fn a_request_that_hangs_is_doubted() {
    let hang_at_the_fourth = |stretch| {
        let server = Scripted::posts(|number, stream| if number < 3 { answer(stream) } else { Ok(()) });
        replay(&server.url, &format!("--benchmark-duration {stretch} --benchmark-grace-period 0.1")).finish()
    };
    let run = patiently(hang_at_the_fourth, |run| run.doubts("hung-requests"));
    run.exits(0).reports("1 request(s) had been silent for up to");
}

#[test]
fn a_signal_ends_the_run_and_keeps_what_was_measured() {
    let server = Scripted::posts(|number, stream| if number < 4 { answer(stream) } else { Ok(()) });
    let run = replay(&server.url, LONG_RUN).meanwhile(|client| {
        wait_until(|| server.posted().len() == 5);
        signal(client, Signal::TERM);
    });
    let (rows, summary) = (run.measured().len(), run.exits(143).summary());
    assert_eq!(
        json!([rows, summary["was_cancelled"], summary["infx"]["interrupted"], summary["infx"]["unfinished"]]),
        json!([3, true, true, 1])
    );
}

#[test]
fn a_server_that_counts_other_prompts_is_doubted_and_the_key_is_never_kept() {
    let server = Scripted::posts(|number, stream| {
        let events = "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}],\"usage\":{\"prompt_tokens\":100}}\n\ndata: [DONE]\n\n";
        let reply = if number == 2 {
            response("401 Unauthorized", "bad key sk-0123456789")
        } else {
            response("200 OK", events)
        };
        stream.write_all(reply.as_bytes())
    });
    let flags = "--failed-request-threshold 1 -v";
    let run = replay_until(3, |duration| {
        replay(&server.url, &format!("{flags} {duration}")).env("OPENAI_API_KEY", "sk-0123456789")
    });
    assert!(run.doubts("prompts-not-as-traced"));
    assert!(!format!("{:?} {} {}", run.rows(), run.summary(), run.ran.stderr).contains("sk-0123456789"));
}

#[test]
fn what_cannot_run_is_refused_before_any_request() {
    let server = refusing(|_| None);
    for (flags, code, message) in [
        (
            "--scenario inferencex-agentx-mvp --benchmark-duration 899",
            2,
            "900s at least, not 899s; to run it all the same",
        ),
        ("--scenario inferencex-agentx-mvp", 2, "takes a public corpus"),
        ("--extra-inputs ignore_eos:false", 2, "the replay itself sets `ignore_eos`"),
        ("--extra-inputs thinking", 2, "it must be KEY:VALUE"),
        ("--trajectory-start-min-ratio 0.5", 2, "not 0.5 and 0"),
        ("--endpoint /v1/completions", 2, "not that of the chat API"),
        ("--server-metrics ftp://x", 2, "must begin with http://"),
        ("--output-artifact-dir traces/a.json", 2, "cannot write traces/a.json"),
        ("--max-context-length 100", 1, "the shortest needs 630 tokens; raise --max-context-length"),
    ] {
        replay(&server.url, flags).finish().exits(code).reports(message);
    }
    assert!(server.requests().is_empty());
}
