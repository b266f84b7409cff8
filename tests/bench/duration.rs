//! Runs that are bounded by time, and by memory.

use std::collections::HashSet;

use crate::scripted::Scripted;
use crate::{Run, Sim, number, patiently};

#[test]
fn nothing_is_sent_after_the_duration_and_what_was_not_sent_is_no_failure() {
    let sim = Sim::start("--ttft-ms 100");
    let attempt = |stretch| sim.run(&format!("--duration {stretch} --num-prompts 500 --max-concurrency 2"));
    let run = patiently(attempt, |run| run.passed()).exits(0);
    let (result, sent) = (run.result(), run.numbers("sent_ms"));
    assert!((1..500).contains(&sent.len()), "{sent:?}");
    assert_eq!((number(&result["num_prompts"]), number(&result["completed"])), (sent.len() as f64, sent.len() as f64));
    assert!(number(&result["duration"]) >= 1.0);
}

#[test]
fn without_a_number_of_prompts_new_ones_are_made_until_the_end() {
    let attempt = |stretch| {
        let server = Scripted::good();
        let line = format!(
            "infx-bench run --model builtin --base-url {} --random-input-len 16 --random-output-len 4",
            server.url
        );
        crate::Sandbox::empty().run(&format!("{line} --max-concurrency 4 --duration {}", 2 * stretch)).exits(0);
        server.posted().into_iter().map(|request| request.body).collect::<Vec<_>>()
    };
    let bodies = patiently(attempt, |bodies| bodies.len() > 1100);
    let first_round: HashSet<_> = bodies[..1010].iter().collect();
    assert!(bodies[1010..].iter().any(|body| !first_round.contains(body)), "{} requests", bodies.len());
}

#[test]
fn a_duration_needs_a_limit_on_the_load() {
    let line = format!("infx-bench run --model builtin --base-url {} --duration 1", Scripted::good().url);
    crate::Sandbox::empty().run(&line).exits(1).reports("--duration needs --max-concurrency");
}

#[test]
fn prompts_that_cannot_fit_in_memory_together_are_refused_at_once() {
    let server = Scripted::good();
    let run = Run::against(&server.url, "--random-input-len 50000000 --num-prompts 1000000").finish();
    run.exits(1).reports("1000000 prompts in flight at once need about").reports("lower --max-concurrency");
    assert!(server.posted().is_empty());
}
