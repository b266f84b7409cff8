//! Replies that contradict themselves, or that make a number mislead. Each has a sound twin.

use std::collections::HashSet;
use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::scripted::{Scripted, TOKEN, good_response, response};
use crate::{Finished, Run, Sim, number, patiently};

const DOUBTS: [&str; 5] =
    ["too-many-tokens", "token-count-mismatch", "buffered", "bundled-first-event", "warm-prefix-cache"];
const HEAD: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
const EMPTY: &str = "data: {\"choices\":[{\"text\":\"\"}]}\n\n";
const STEP: Duration = Duration::from_millis(10);

fn end(completion_tokens: usize) -> String {
    format!("data: {}\n\ndata: [DONE]\n\n", json!({"usage": {"completion_tokens": completion_tokens}}))
}

fn chunk(stream: &mut TcpStream, text: &str) -> io::Result<()> {
    stream.write_all(format!("{:x}\r\n{text}\r\n", text.len()).as_bytes())
}

/// Two requests for twelve tokens, each answered with these chunks, a step apart.
fn run_paced(chunks: &[String]) -> Finished {
    let attempt = |stretch| {
        let chunks = chunks.to_vec();
        let server = Scripted::posts(move |_, stream| {
            stream.write_all(HEAD.as_bytes())?;
            for text in &chunks {
                sleep(STEP * stretch);
                chunk(stream, text)?;
            }
            chunk(stream, "")
        });
        Run::against(&server.url, "--num-prompts 2 --random-output-len 12").finish().exits(0)
    };
    // A client that is late for its socket gives several events one time.
    patiently(attempt, |run| number(&run.result()["infx"]["client"]["read_lag_ms"]["max"]) < 9.0)
}

fn tokens_then(count: usize, last: String) -> Vec<String> {
    [vec![TOKEN.to_owned(); count], vec![last]].concat()
}

fn doubts(run: &Finished) -> Vec<&'static str> {
    DOUBTS.into_iter().filter(|code| run.warns(code)).collect()
}

#[test]
fn a_usage_that_contradicts_the_stream_is_doubted() {
    assert_eq!(doubts(&run_paced(&tokens_then(12, end(12)))), [""; 0]);
    assert_eq!(doubts(&run_paced(&tokens_then(12, end(0)))), ["token-count-mismatch"]);
    let run = run_paced(&tokens_then(12, end(28))).reports("32 more output tokens than the 24 that were asked for");
    assert!(run.warns("too-many-tokens"));
    assert_eq!(run.result()["infx"]["tokens"]["miscounted"], 2);
}

#[test]
fn empty_events_before_the_tokens_are_not_the_first_token() {
    let padded = run_paced(&[vec![EMPTY.to_owned(); 10], tokens_then(12, end(12))].concat());
    assert!(padded.numbers("ttft_ms").iter().all(|&ttft| ttft >= 110.0));
    assert_eq!(padded.result()["infx"]["tokens"]["events"], 24);

    // Here the count shows that the empty event was a special token.
    let special = run_paced(&[vec![EMPTY.to_owned()], tokens_then(11, end(12))].concat());
    assert_eq!(special.result()["infx"]["tokens"]["events"], 24);
}

#[test]
fn a_reply_that_arrives_all_at_once_is_doubted() {
    let run = run_paced(&[TOKEN.repeat(12) + &end(12)]).reports("2 of 2 replies arrived all at once");
    assert_eq!(doubts(&run), ["buffered"]);
}

#[test]
fn a_bundled_first_event_is_doubted_and_later_bundles_are_not() {
    let bundle = |tokens| TOKEN.replace(" the", &" the".repeat(tokens));
    let run = run_paced(&[bundle(6), bundle(3), bundle(3), end(12)]).reports("about 6 tokens came with the first");
    assert_eq!(doubts(&run), ["bundled-first-event"]);
    assert_eq!(doubts(&run_paced(&[bundle(1), bundle(4), bundle(4), bundle(3), end(12)])), [""; 0]);
}

#[test]
fn a_request_ends_at_done_though_its_body_stays_open() {
    let server = Scripted::posts(|_, stream| {
        stream.write_all(HEAD.as_bytes())?;
        chunk(stream, &(TOKEN.repeat(4) + &end(4)))
    });
    let run = Run::against(&server.url, "--max-concurrency 1 --idle-timeout 600").finish().exits(0);
    assert!(number(&run.result()["duration"]) < 300.0);
    assert_eq!(server.posted().iter().map(|request| request.connection).collect::<HashSet<_>>().len(), 4);

    let server = Scripted::good();
    Run::against(&server.url, "--max-concurrency 1").finish().exits(0);
    assert_eq!(server.posted().iter().map(|request| request.connection).collect::<HashSet<_>>().len(), 1);
}

#[test]
fn a_stream_without_end_is_given_up() {
    let server = Scripted::posts(|_, stream| {
        stream.write_all(HEAD.as_bytes())?;
        loop {
            chunk(stream, TOKEN)?;
            sleep(Duration::from_millis(1));
        }
    });
    let run = Run::against(&server.url, "").finish().exits(1).reports("ran on far past its 4 tokens");
    assert_eq!(run.result()["infx"]["errors"][0]["kind"], "overrun");
}

#[test]
fn a_second_run_on_a_warm_cache_is_doubted_but_hits_that_were_asked_for_are_not() {
    let sim = Sim::start("--prefix-cache-tokens 100000");
    let run = |flags: &str| sim.run(&format!("--random-input-len 256 --num-prompts 8 {flags}")).exits(0);
    assert!(!run("").warns("warm-prefix-cache"));
    assert!(run("").reports("came from the server's prefix cache").warns("warm-prefix-cache"));

    let shared = run("--seed 1 --random-prefix-len 512 --num-warmups 2");
    assert!(number(&shared.result()["infx"]["prefix_cache"]["hit_rate"]) > 0.6);
    assert!(!shared.warns("warm-prefix-cache"));
}

#[test]
fn a_warm_cache_shows_in_the_counters_of_each_engine() {
    type Counters = fn(usize, usize) -> String;
    let engines: [Counters; 3] = [
        |all, hits| format!("vllm:prefix_cache_queries_total {all}\nvllm:prefix_cache_hits_total {hits}\n"),
        |all, hits| format!("sglang:prompt_tokens_total {all}\nsglang:cached_tokens_total {hits}\n"),
        |all, hits| format!("llamacpp:prompt_tokens_total {}\n", all - hits),
    ];
    for counters in engines {
        let seen = Mutex::new(HashSet::new());
        let server = Scripted::start(move |request, posts, stream| {
            let mut seen = seen.lock().unwrap();
            if request.head.starts_with("GET") {
                return stream
                    .write_all(response("200 OK", &counters(16 * posts, 15 * (posts - seen.len()))).as_bytes());
            }
            seen.insert(request.body.clone());
            stream.write_all(good_response().as_bytes())
        });
        let is_warm = || Run::against(&server.url, "--server-metrics-interval 600").finish().warns("warm-prefix-cache");
        assert_eq!([is_warm(), is_warm()], [false, true], "{}", counters(0, 0));
    }
}

#[test]
fn a_range_ratio_that_shortens_the_lengths_is_named() {
    let sim = Sim::start("");
    assert!(sim.run("--random-range-ratio 0.5").reports("mean lengths 75% of").warns("lengths-below-label"));
    assert!(!sim.run("--random-range-ratio 0.8").warns("lengths-below-label"));
}
