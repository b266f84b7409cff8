//! Reusing connections, and the limits on how many there can be.

use std::collections::BTreeSet;
use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::json;

use crate::scripted::{END, Scripted, TOKEN, good_response, hang_up, read_request};
use crate::{Run, Sim, number, patiently};

fn connections_used(server: &Scripted) -> usize {
    server.posted().iter().map(|post| post.connection).collect::<BTreeSet<_>>().len()
}

#[test]
fn connections_are_reused_from_the_warm_up_on() {
    let server = Scripted::good();
    let result =
        Run::against(&server.url, "--num-prompts 12 --max-concurrency 3 --num-warmups 6").finish().exits(0).result();
    assert_eq!(result["infx"]["connections"], json!({"mode": "reused", "opened": 0, "resent": 0}));
    assert_eq!(connections_used(&server), 3);
}

#[test]
fn each_request_can_have_a_connection_of_its_own() {
    let server = Scripted::good();
    let flags = "--num-prompts 12 --max-concurrency 3 --connection-per-request";
    let result = Run::against(&server.url, flags).finish().exits(0).result();
    assert_eq!(result["infx"]["connections"], json!({"mode": "per-request", "opened": 12, "resent": 0}));
    assert_eq!(connections_used(&server), 12);
}

#[test]
fn a_server_that_closes_after_each_reply_loses_no_request() {
    let unframed = format!("HTTP/1.0 200 OK\r\n\r\n{TOKEN}{END}");
    for reply in [good_response(), unframed] {
        let attempt = |_| {
            let reply = reply.clone();
            let server = Scripted::posts(move |_, stream| stream.write_all(reply.as_bytes()).and_then(|()| hang_up()));
            (Run::against(&server.url, "--num-prompts 10 --max-concurrency 2").finish(), server)
        };
        // A request is sent again only within a second, which no shorter run can have missed.
        let (run, server) = patiently(attempt, |(run, _)| run.passed() || number(&run.result()["duration"]) < 1.0);
        run.exits(0);
        assert_eq!(server.posted().len(), 10);
    }
}

#[test]
fn a_request_is_sent_again_only_once() {
    let server = Scripted::posts(|_, _| hang_up());
    let run =
        Run::against(&server.url, "--num-prompts 1").finish().exits(1).reports("closed the connection without a reply");
    assert_eq!(server.posted().len() as f64, 1.0 + number(&run.result()["infx"]["connections"]["resent"]));
    assert!(server.posted().len() <= 2);
    assert_eq!(run.warns("resent"), server.posted().len() == 2);
}

#[test]
fn a_server_that_serves_one_connection_at_a_time_is_not_left_waiting() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut reader = BufReader::new(stream.unwrap());
            while read_request(0, &mut reader).is_ok() {
                let _ = reader.get_mut().write_all(good_response().as_bytes());
            }
        }
    });
    Run::against(&url, "--num-prompts 6 --max-concurrency 3 --idle-timeout 60").finish().exits(0);
}

#[test]
fn a_short_queue_of_connections_to_accept_loses_no_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    rustix::net::listen(&listener, 1).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut reader = BufReader::new(stream.unwrap());
            thread::spawn(move || {
                while read_request(0, &mut reader).is_ok() {
                    let _ = reader.get_mut().write_all(good_response().as_bytes());
                }
            });
            thread::sleep(std::time::Duration::from_millis(5));
        }
    });
    Run::against(&url, "--num-prompts 96 --threads 1 --idle-timeout 20").finish().exits(0);
}

#[test]
fn a_request_larger_than_the_sockets_buffers_arrives_whole() {
    use infx_bench::transport::{Client, Control, Endpoint, Options};

    let server = Scripted::good();
    let endpoint = Endpoint::new(&server.url, "/v1/completions", Default::default()).unwrap();
    let mut client = Client::new(endpoint, Options::default()).unwrap();
    let body = "0123456789".repeat(2_000_000);
    let job = client.job(body.as_bytes(), Default::default());
    assert_eq!(client.run(&[job], &Control::default(), |_| {}).unwrap().records[0].reply.failure, None);
    assert!(server.posted()[0].body == body);
}

#[test]
fn a_low_soft_limit_on_files_is_raised() {
    let sim = Sim::start("");
    let result = Run::limited("-Sn 40", &sim.url, "--num-prompts 100 --threads 3").finish().exits(0).result();
    assert_eq!((&result["completed"], &result["infx"]["client"]["threads"]), (&json!(100), &json!(3)));
}

#[test]
fn a_low_hard_limit_on_files_is_refused_before_the_run() {
    let server = Scripted::good();
    let run = Run::limited("-n 40", &server.url, "--num-prompts 100").finish().exits(1);
    run.reports("100 streams need").reports("the hard limit is 40");
    assert!(server.requests().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn more_streams_than_ports_are_refused_before_the_run() {
    let server = Scripted::good();
    let run = Run::against(&server.url, "--num-prompts 1 --num-warmups 70000").finish().exits(1);
    run.reports("70000 streams need as many local ports");
    assert!(server.requests().is_empty());
}

#[test]
#[ignore = "needs a hard limit of 17,000 open files"]
fn sixteen_thousand_streams_run_at_once() {
    let attempt = |slower| {
        let sim = Sim::start(&format!("--ttft-ms {} --step-ms 1000", 10_000 * slower));
        sim.run("--num-prompts 16384 --max-concurrency 16384 --random-input-len 4").exits(0).result()
    };
    let result = patiently(attempt, |result| result["infx"]["server"]["running"]["max"] == 16384.0);
    assert_eq!((&result["completed"], &result["total_output_tokens"]), (&json!(16384), &json!(4 * 16384)));
    assert_eq!(result["infx"]["server"]["running"]["max"], 16384.0);
    assert_eq!(result["infx"]["client"]["threads"], thread::available_parallelism().unwrap().get().min(512));
}
