//! Checking the server: its health, its process and its metrics.

use std::io::Write;
use std::process::Command;

use rustix::process::Signal;

use crate::scripted::{Scripted, good_response, refusing_port, response};
use crate::support::{Ran, checkout};
use crate::{Run, Sim, number, patiently, signal, wait_until};

#[test]
fn requests_queued_in_the_server_show() {
    let attempt = |slower| {
        let sim = Sim::start(&format!("--max-running 2 --step-ms {}", 20 * slower));
        sim.run("--num-prompts 40 --max-concurrency 8").exits(0)
    };
    // Every scrape may fall where the client has yet to replace a request that has ended.
    let run = patiently(attempt, |run| {
        run.warns("queued-in-server") && run.result()["infx"]["server"]["queued"]["max"] == 6.0
    });
    let server = run.reports("requests queued in the server").result()["infx"]["server"].take();
    assert_eq!((number(&server["running"]["max"]), number(&server["queued"]["max"])), (2.0, 6.0));
    assert!(server["engine"] == "vllm" && server["acceptance_length"].is_null());
}

#[test]
fn speculation_shows_as_acceptance_length_and_tokens_per_event() {
    let run = Sim::start("--tokens-per-event 2.5").run("--random-output-len 11 --num-warmups 1").exits(0);
    assert!(!run.warns("queued-in-server"));
    assert!(run.column("itls_ms").iter().all(|gaps| gaps.as_array().unwrap().len() == 4), "gaps are per event");
    let infx = run.reports("2.20 tokens per event").result()["infx"].take();
    assert_eq!((number(&infx["server"]["acceptance_length"]), number(&infx["tokens"]["per_event"])), (2.5, 2.2));
}

#[test]
fn metrics_behind_sglangs_redirect_are_found_and_can_be_left_alone() {
    let server = Scripted::start(|request, _, stream| {
        let reply = match request.path() {
            "/metrics" => response("307 Temporary Redirect", ""),
            "/metrics/" => response("200 OK", "sglang:spec_accept_length 3\n"),
            _ => good_response(),
        };
        stream.write_all(reply.as_bytes())
    });
    Run::against(&server.url, "--server-metrics-interval 0").finish().exits(0);
    assert_eq!(server.requests().len(), 4);
    let run = Run::against(&format!("{}/v1", server.url), "--endpoint /completions").finish().exits(0);
    assert_eq!(run.reports("acceptance length 3.00").result()["infx"]["server"]["engine"], "sglang");
}

#[test]
fn a_loading_server_is_waited_for() {
    Sim::start("--startup-ms 1000000").run("").exits(1).reports("HTTP 503");
    Sim::start("--startup-ms 1500").run("--wait-ready").exits(0);
}

#[test]
fn the_client_and_the_launcher_agree_on_what_is_ready() {
    const SOME: (&str, &str) = ("200 OK", r#"{"object": "list", "data": [{"id": "unknown"}]}"#);
    const NONE: (&str, &str) = ("200 OK", r#"{"object": "list", "data": []}"#);
    let [fine, missing, busy, locked] = ["200 OK", "404 No", "503 No", "401 No"].map(|status| (status, ""));
    let cases = [
        ("an engine", [missing, fine, SOME], true),
        ("a loading engine", [missing, busy, SOME], false),
        ("an engine with a key", [locked, fine, locked], true),
        ("a router", [fine, fine, SOME], true),
        ("a router without workers", [busy, fine, SOME], false),
        ("Dynamo without a model", [missing, fine, NONE], false),
        ("a gateway", [missing, missing, SOME], true),
        ("some other server", [missing, missing, missing], false),
    ];
    let routes = ["/readiness", "/health", "/v1/models"];
    for (name, answers, is_ready) in cases {
        let server = Scripted::start(move |request, _, stream| {
            let answer = routes.iter().position(|route| *route == request.path()).map(|at| answers[at]);
            stream.write_all(answer.map_or_else(good_response, |(status, body)| response(status, body)).as_bytes())
        });
        let run = Run::against(&server.url, if is_ready { "--wait-ready" } else { "--wait-ready 0.1" }).finish();
        assert_eq!((run.passed(), !server.posted().is_empty()), (is_ready, is_ready), "{name}");
        let mut script = Command::new("bash");
        script.arg(checkout("crates/infx-launch/src/plan/scripts/wait-ready.sh")).arg("0");
        let ran = Ran::of(script.args(routes.map(|route| format!("{}{route}", server.url))));
        assert_eq!(ran.code, Some(if is_ready { 0 } else { 75 }), "{name}: {ran:?}");
    }
}

#[test]
fn a_front_end_that_lists_other_models_is_asked_for_this_one() {
    let listing = |model: &'static str, refusals| {
        Scripted::start(move |request, earlier_posts, stream| {
            let reply = match request.path() {
                "/v1/models" => response("200 OK", &format!(r#"{{"data": [{model}]}}"#)),
                "/v1/completions" if earlier_posts >= refusals => good_response(),
                _ => response("404 Not Found", ""),
            };
            stream.write_all(reply.as_bytes())
        })
    };
    const OTHER: &str = r#"{"id": "other"}"#;
    for (model, refusals, extra_posts) in
        [(OTHER, 3, 4), (OTHER, 0, 1), (r#"{"id": "m"}"#, 0, 0), (r#"{"id": "/a.gguf", "owned_by": "llamacpp"}"#, 0, 0)]
    {
        let server = listing(model, refusals);
        Run::against(&server.url, "--wait-ready").finish().exits(0);
        assert_eq!(server.posted().len(), 4 + extra_posts, "{model}");
    }
    let never = listing(OTHER, usize::MAX);
    Run::against(&never.url, "--wait-ready 0.1").finish().exits(1).reports("not ready");
}

#[test]
fn a_routers_metrics_are_found_and_a_run_says_when_there_are_none() {
    let router = Scripted::start(|request, _, stream| {
        let reply = match request.path() {
            "/metrics" => response("404 Not Found", ""),
            "/engine_metrics" => response("200 OK", "# TYPE\nsglang_spec_accept_length{worker_addr=\"a\"} 3\n"),
            _ => good_response(),
        };
        stream.write_all(reply.as_bytes())
    });
    assert!(!Run::against(&router.url, "").finish().exits(0).reports("acceptance length 3.00").warns("no-metrics"));
    let silent = Scripted::good();
    assert!(Run::against(&silent.url, "").finish().exits(0).warns("no-metrics"));
    assert!(!Run::against(&silent.url, "--server-metrics-interval 0").finish().exits(0).warns("no-metrics"));
}

#[test]
fn a_prefill_worker_stops_after_the_first_token() {
    assert_eq!(Sim::start("--disaggregation-mode prefill").run("").numbers("output_tokens"), [1.0; 4]);
}

#[test]
fn waiting_ends_at_its_limit_and_says_what_it_saw() {
    let (url, _socket) = refusing_port();
    Run::against(&url, "--wait-ready 0.2").finish().exits(1).reports("not ready after 200ms: cannot connect");
}

#[test]
fn waiting_ends_when_the_servers_process_does() {
    let (url, _socket) = refusing_port();
    let sim = Sim::start("");
    let run = Run::against(&url, &format!("--wait-ready --server-pid {}", sim.child.id()));
    let expected = format!("FAIL: the server (process {}) has exited", sim.child.id());
    run.meanwhile(|_| drop(sim)).exits(1).reports(&expected);
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_ends_when_the_servers_process_does_even_if_nobody_has_reaped_it() {
    let (silent, process) = (Scripted::posts(|_, _| Ok(())), Sim::start(""));
    let run = Run::against(&silent.url, &format!("--server-pid {}", process.child.id())).meanwhile(|_| {
        wait_until(|| !silent.posted().is_empty());
        signal(&process.child, Signal::KILL);
    });
    run.exits(1).reports("has exited");
}
