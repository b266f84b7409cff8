//! Arrival times and the concurrency cap. A busy machine can only make things later, so only lower
//! bounds on time are checked.

use infx_bench::tokenizer::Tokenizer;
use infx_bench::workload::RandomWorkload;

use crate::{Sim, number};

#[test]
fn requests_are_due_at_the_sums_of_the_workloads_gaps() {
    let run = Sim::start("").run("--num-prompts 20 --request-rate 100 --burstiness 0.5 --seed 7").exits(0);
    let mut workload = RandomWorkload::default();
    (workload.num_prompts, workload.input_len, workload.output_len) = (20, 16, 4);
    (workload.request_rate, workload.burstiness, workload.seed) = (100.0, 0.5, 7);
    let requests = workload.generate(&Tokenizer::builtin()).unwrap();

    let mut expected_ms = 0.0;
    for ((request, due), sent) in requests.iter().zip(run.numbers("due_ms")).zip(run.numbers("sent_ms")) {
        assert!((due - expected_ms).abs() < 1e-6 && sent >= due, "{expected_ms} {due} {sent}");
        expected_ms += request.gap.as_secs_f64() * 1e3;
    }
    assert!(number(&run.result()["duration"]) * 1e3 >= expected_ms - 1e-6, "the last gap counts too");
    assert!(!run.warns("held-back"));
}

#[test]
fn a_rate_held_back_by_the_cap_is_reported_from_when_requests_were_due() {
    let run = Sim::start("--ttft-ms 100").run("--num-prompts 6 --request-rate 1000 --max-concurrency 1").exits(0);
    let result = run.reports("the cap of 1 held requests back").result();
    let from_due = |key: &str| number(&result["infx"]["from_due"][key]["mean"]);
    assert!(from_due("wait_ms") > 200.0);
    assert!((from_due("ttft_ms") - from_due("wait_ms") - number(&result["mean_ttft_ms"])).abs() < 1e-6);
}

#[test]
fn the_cap_holds_across_threads() {
    let run = Sim::start("--ttft-ms 20").run("--num-prompts 40 --max-concurrency 5 --threads 3").exits(0);
    let (sent, e2el) = (run.numbers("sent_ms"), run.numbers("e2el_ms"));
    let in_flight = |at: f64| (0..40).filter(|&index| sent[index] <= at && at < sent[index] + e2el[index]).count();
    assert!(sent.iter().all(|&at| in_flight(at) <= 5));
    assert_eq!(run.result()["infx"]["connections"]["opened"], 5);
    assert!(run.result()["infx"]["from_due"].is_null());
}
