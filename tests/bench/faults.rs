//! Servers that go wrong, and runs that are cut short.

use std::io::Write;

use rustix::process::Signal;
use serde_json::json;

use crate::scripted::{Scripted, good_response, refusing_port, response};
use crate::{Finished, Run, Sim, number, patiently, signal, wait_until};

#[test]
fn a_failed_request_keeps_its_message_and_is_in_no_statistic() {
    for (fault, kind, message) in [
        ("http-error", "status", "HTTP 500 Internal Server Error: {\"error\":{\"message\":\"an injected fault\"}}"),
        ("stream-error", "stream-error", "an injected fault"),
        ("truncate", "truncated", "truncated: the stream ended with no finish reason, usage or [DONE]"),
        ("empty", "truncated", "truncated: the stream held no tokens"),
        ("disconnect", "truncated", "truncated: the connection closed in the middle of the reply"),
    ] {
        for backend in ["vllm", "openai-chat"] {
            let flags = format!("--max-concurrency 1 --backend {backend} --save-detailed");
            let run = Sim::start(&format!("--fault {fault}:2")).run(&flags).exits(1).reports(message);
            let result = run.result();
            assert_eq!(result["infx"]["errors"], json!([{"kind": kind, "message": message, "count": 2}]));
            assert_eq!((&result["output_lens"], &result["errors"][1]), (&json!([4, 0, 4, 0]), &json!(message)));
            assert_eq!((&result["total_input_tokens"], &result["infx"]["tokens"]["events"]), (&json!(32), &json!(8)));
            let ttfts = run.column("ttft_ms");
            assert_eq!(number(&result["mean_ttft_ms"]), (number(&ttfts[0]) + number(&ttfts[2])) / 2.0);
        }
    }
}

#[test]
fn errors_that_differ_only_in_their_numbers_are_summarised_together() {
    let server = Scripted::posts(|post, stream| {
        let status = if post < 3 { "400 No" } else { "503 No" };
        stream.write_all(response(status, &format!("{} tokens are too many", 9000 + post)).as_bytes())
    });
    let run = Run::against(&server.url, "--max-concurrency 1").finish().exits(1);
    run.reports("3 request(s) failed: HTTP 400 No: 9000 tokens are too many").reports("1 request(s) failed: HTTP 503");
}

#[test]
fn without_usage_the_text_is_counted_and_the_run_says_so() {
    let run = Sim::start("--fault no-usage:2 --tokens-per-event 3").run("--random-output-len 10").exits(0);
    let result = run.reports("no usage for 2 of 4 requests").result();
    assert_eq!(
        (&result["total_output_tokens"], &result["infx"]["tokens"]["counted_by_client"]),
        (&json!(40), &json!(2))
    );
}

#[test]
fn short_output_and_disputed_prompts_are_warned_of_with_counts() {
    let run = Sim::start("--fault short-output:4").run("").exits(0);
    assert!(run.warns("short-output") && !run.warns("prompt-mismatch"));
    run.reports("1 of 4 replies were shorter than asked (2 tokens of 4)");

    let run = Run::against(&Scripted::good().url, "--random-input-len 10").finish().exits(0);
    assert!(run.warns("prompt-mismatch") && !run.warns("short-output"));
    run.reports("the server counted 64 prompt tokens where we counted 40, in 4 of 4 requests");
}

#[test]
fn a_stalled_stream_fails_and_the_run_goes_on() {
    let attempt = |slower| {
        let flags = format!("--max-concurrency 1 --idle-timeout {}", 2 * slower);
        (Sim::start("--fault stall:3").run(&flags).exits(1), 2 * slower)
    };
    let (run, seconds) = patiently(attempt, |(run, _)| run.result()["completed"] == 3);
    let result = run.reports(&format!("1 request(s) failed: stalled: no token for {seconds}s")).result();
    assert_eq!((&result["output_lens"], &result["infx"]["stopped"]), (&json!([4, 4, 0, 4]), &json!(null)));
}

#[test]
fn pings_do_not_keep_a_stalled_stream_alive() {
    let server = Scripted::posts(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        loop {
            stream.write_all(b": ping\n\n")?;
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    });
    Run::against(&server.url, "--idle-timeout 0.3").finish().exits(1).reports("stalled");
}

#[test]
fn waiting_in_a_working_servers_queue_is_not_a_stall() {
    let attempt = |slower| {
        let sim = Sim::start(&format!("--max-running 1 --step-ms {}", 10 * slower));
        (sim.run(&format!("--random-output-len 100 --idle-timeout {}", 2 * slower)), 2500.0 * f64::from(slower))
    };
    let waited = |run: &Finished, least: f64| run.numbers("ttft_ms").iter().any(|&ttft| ttft > least);
    let (run, least) = patiently(attempt, |(run, least)| run.passed() && waited(run, *least));
    assert!(waited(&run.exits(0), least));
}

#[test]
fn a_server_that_stalls_every_stream_stops_the_run() {
    let run = Sim::start("--fault stall").run("--num-prompts 500 --max-concurrency 2 --idle-timeout 0.3").exits(1);
    let result = run.reports("FAIL: the server has stopped answering").result();
    assert!(number(&result["infx"]["errors"][0]["count"]) > 490.0 && result["infx"]["errors"][0]["kind"] == "not-sent");
}

#[test]
fn a_server_that_is_not_there_stops_the_run() {
    let (url, _socket) = refusing_port();
    for flags in ["", "--connection-per-request", "--num-warmups 2", "--max-concurrency 1"] {
        let run = Run::against(&url, &format!("--num-prompts 40 --request-rate 20 {flags}")).finish().exits(1);
        assert_eq!(run.reports("FAIL: the server is unreachable").reports("refused").result()["completed"], 0);
    }
}

#[test]
fn a_server_that_dies_stops_the_run_and_what_was_measured_is_kept() {
    let run = Sim::start("--exit-after 3").run("--num-prompts 200 --max-concurrency 1").exits(1);
    let result = run.reports("FAIL: the server is unreachable").result();
    assert_eq!((&result["completed"], &result["infx"]["errors"][0]["kind"]), (&json!(3), &json!("not-sent")));
}

#[test]
fn failing_warm_ups_stop_the_run() {
    let server = Scripted::posts(|_, stream| stream.write_all(response("404 Not Found", "no model m").as_bytes()));
    let run = Run::against(&server.url, "--num-warmups 2").finish().exits(1);
    run.reports("FAIL: every warm-up request failed: HTTP 404 Not Found: no model m");
    assert_eq!(server.posted().len(), 2);

    let run = Sim::start("--fault empty:3").run("--num-warmups 3 --num-prompts 2").exits(0);
    run.reports("1 of 3 warm-up requests failed");
}

#[test]
fn a_signal_writes_what_was_measured() {
    for (sent, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let server = Scripted::posts(|post, stream| match post {
            0 | 1 => stream.write_all(good_response().as_bytes()),
            _ => Ok(()),
        });
        let run = Run::against(&server.url, "--max-concurrency 1").meanwhile(|client| {
            wait_until(|| server.posted().len() == 3);
            signal(client, sent);
        });
        let run = run.exits(code).reports("FAIL: interrupted (2/4 completed)");
        let result = run.result();
        assert_eq!((&result["infx"]["interrupted"], &result["total_output_tokens"]), (&json!(true), &json!(8)));
        assert_eq!(result["benchmark_outcome"]["status"], "failed");
        let kinds: Vec<_> = run.column("error").iter().map(|error| error["kind"].clone()).collect();
        assert_eq!(json!(kinds), json!([null, null, "cancelled", "not-sent"]));
    }
}
