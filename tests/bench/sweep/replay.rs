//! A replay as a run of a search.

use std::time::Duration;

use infx_bench::protocol::Api;
use infx_bench::replay::{Replay, Settings};
use infx_bench::sweep::Trial;
use infx_bench::tokenizer::Tokenizer;
use infx_bench::trace::{Corpus, Selection};
use infx_bench::transport::{Control, Endpoint};

use crate::Sim;

const TRACE: &str = r#"{"id": "a", "block_size": 64, "hash_id_scope": "local", "requests": [
    {"type": "n", "t": 0, "model": "m", "in": 128, "out": 4, "hash_ids": [1, 2]}]}"#;

#[test]
fn a_request_that_hangs_counts_in_the_latencies() {
    let corpus = Corpus::from_json_lines("a", TRACE.replace('\n', "").as_bytes(), Selection::default()).unwrap();
    for (server, latency, least_ms) in [
        ("--fault stall:2", "p100_e2el_ms", 1000.0),
        ("--fault stall:2", "p100_tpot_ms", 100.0),
        ("--ttft-ms 600000", "p100_ttft_ms", 1000.0),
    ] {
        let sim = Sim::start(server);
        let mut settings = Settings::default();
        (settings.duration, settings.grace_period) = (Duration::from_secs(2), Duration::from_secs(2));
        settings.warm_ups_per_lane = 0;
        let endpoint = Endpoint::new(&sim.url, "/v1/chat/completions", Api::Chat).unwrap();
        let replay = Replay::new(endpoint, "sim", settings).unwrap();
        let report = replay.run(&corpus, &Tokenizer::builtin(), &Control::default(), |_| {}).unwrap();

        let trial = Trial::of_replay(1, &report, &[100.0]);
        assert!(trial.latencies[latency] > least_ms, "{server}: {trial:?}");
        assert!(trial.warnings.iter().any(|warning| warning.code == "unfinished"));
    }
}
