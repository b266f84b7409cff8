//! Tokens, pages, rate limits and errors.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;

use serde_json::json;

use crate::http::{Response, serve};
use crate::lab::Lab;
use crate::mock::TOKEN;
use crate::reuse::GATE;
use crate::support::Ran;

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"message": message}))
}

#[test]
fn requests_have_the_documented_headers() {
    let lab = Lab::new();
    Ran::of(lab.command(GATE).env("GH_TOKEN", "")).exits(0);
    let headers = lab.github().requests[0].headers.clone();
    assert_eq!(headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(headers["accept"], "application/vnd.github+json");
    assert_eq!(headers["x-github-api-version"], "2022-11-28");
    assert!(headers["user-agent"].starts_with("infx-github/"));
}

#[test]
fn what_prevents_a_request_exits_2() {
    let lab = Lab::new();
    Ran::of(lab.command(GATE).env_remove("GITHUB_TOKEN")).exits(2).reports("set GH_TOKEN or GITHUB_TOKEN");
    Ran::of(lab.command(GATE).env("GITHUB_API_URL", "github.example")).exits(2).reports("must begin with https://");
    lab.run(&format!("{GATE} --repo lab/..")).exits(2).reports("write `owner/name`");
    assert!(lab.github().requests.is_empty());
    Ran::of(lab.command(GATE).env("GH_TOKEN", "stale")).exits(2).reports("401").reports("has expired");
}

#[test]
fn the_token_is_never_printed_and_stays_with_the_api() {
    let lab = Lab::new();
    let (sender, seen) = mpsc::channel();
    let elsewhere = serve(move |request| {
        sender.send(request.headers.contains_key("authorization")).unwrap();
        Response::json(200, &json!([]))
    });
    let link = Response::json(200, &json!([])).with("Link", &format!("<{elsewhere}/x?page=2>; rel=\"next\""));
    let redirect = Response::bytes(302, Vec::new()).with("Location", &elsewhere);
    lab.github().scripted = vec![("/comments", link), ("/comments", redirect)];
    lab.run(GATE).exits(0);
    assert_eq!(Vec::from_iter(seen.try_iter()), [false]);

    for reply in [refusal(403, &format!("Blocked: Bearer {TOKEN}")), Response::json(200, &json!(TOKEN))] {
        lab.github().scripted = vec![("/comments", reply)];
        let ran = lab.run(&format!("{GATE} -v")).exits(2).reports("***").reports("GET http://127.0.0.1");
        assert!(!ran.stderr.contains(TOKEN), "{ran:?}");
    }
}

#[test]
fn pages_that_go_round_are_an_error() {
    let lab = Lab::new();
    let same_again = Response::json(200, &json!([])).with("Link", "</x?page=2>; rel=\"next\"");
    lab.github().scripted = vec![("/comments", same_again); 2];
    lab.run(GATE).exits(2).reports("its pages do not end");
}

#[test]
fn limits_and_server_errors_are_retried_and_a_missing_permission_is_not() {
    let lab = Lab::new();
    lab.github().scripted =
        vec![("/comments", refusal(429, "Slow down").with("Retry-After", "1")), ("/comments", refusal(502, ""))];
    lab.run(GATE).exits(0).reports("again in 1.0s");
    lab.github().scripted = vec![("/comments", refusal(403, "Slow down").with("Retry-After", "91"))];
    lab.run(GATE).exits(2).reports("rate limit");
    lab.github().scripted = vec![("/comments", refusal(403, "Resource not accessible by integration"))];
    lab.run(GATE).exits(2).reports("check the token's permissions");
    assert_eq!(lab.github().requests.len(), 5);
}

#[test]
fn a_limit_that_names_no_time_waits_a_minute() {
    let lab = Lab::new();
    for reply in [refusal(429, ""), refusal(403, "You have exceeded a secondary rate limit.")] {
        lab.github().scripted = vec![("/comments", reply)];
        let mut child = lab.command(GATE).stderr(Stdio::piped()).spawn().unwrap();
        let first = BufReader::new(child.stderr.take().unwrap()).lines().next();
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(first.unwrap().unwrap().ends_with("again in 60.0s"));
    }
}
