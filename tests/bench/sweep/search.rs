//! The search as a pure function, against servers that are formulas.

use std::convert::Infallible;

use infx_bench::sweep::{Conclusion, Limit, Search, Target, Trial, fresh};
use infx_bench::tokenizer::Tokenizer;
use infx_bench::workload::RandomWorkload;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn aiming_at(targets: &[&str]) -> Search {
    let mut search = Search::default();
    search.targets = targets.iter().map(|target| target.parse().unwrap()).collect();
    search
}

fn trial(conc: u32, ttft_ms: f64) -> Trial {
    let mut trial = Trial::new(conc, f64::from(conc));
    trial.latencies.insert("p99_ttft_ms".to_owned(), ttft_ms);
    trial
}

/// Requests wait once `capacity` are running.
fn queueing(capacity: u32, conc: u32) -> Trial {
    let mut trial = trial(conc, if conc <= capacity { 20.0 } else { 900.0 });
    trial.output_throughput = f64::from(conc.min(capacity));
    trial
}

/// `server` is given a concurrency, and how many runs it has had at that one.
fn run(search: &Search, server: impl Fn(u32, usize) -> Trial) -> (Conclusion, Vec<Trial>) {
    let mut trials = Vec::new();
    let measure = |conc: u32, earlier: &[Trial]| {
        Ok::<_, Infallible>(server(conc, earlier.iter().filter(|trial| trial.conc == conc).count()))
    };
    let Ok(conclusion) = search.run(&mut trials, measure);
    (conclusion, trials)
}

fn best(conclusion: &Conclusion) -> Option<u32> {
    conclusion.best.as_ref().map(|point| point.conc)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(37),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_target_finds_any_capacity_in_few_runs(capacity in 0..1500_u32, ceiling in 1..1500_u32) {
        let mut search = aiming_at(&["p99_ttft=200ms"]);
        search.ceiling = ceiling;
        let (conclusion, trials) = run(&search, |conc, _| queueing(capacity, conc));
        prop_assert_eq!(best(&conclusion), (capacity > 0).then_some(capacity.min(ceiling)));
        prop_assert_eq!(conclusion.limit, if capacity < ceiling { Limit::Target } else { Limit::Ceiling });
        prop_assert!(trials.len() as u32 <= 2 * capacity.max(4).ilog2() + 2);
        prop_assert!(trials.iter().all(|trial| trial.conc <= ceiling));
    }

    #[test]
    fn a_climb_ends_within_two_doublings_of_the_capacity(capacity in 1..256_u32) {
        let (conclusion, trials) = run(&Search::default(), |conc, _| queueing(capacity, conc));
        prop_assert_eq!(conclusion.limit, Limit::Throughput);
        prop_assert_eq!(best(&conclusion), Some(capacity.next_power_of_two()));
        prop_assert!(trials.last().unwrap().conc < 4 * capacity);
    }

    #[test]
    fn whatever_the_runs_say_the_search_ends_on_a_sound_point_and_resumes_alike(
        runs in prop::collection::vec((150.0..230.0_f64, prop::bool::weighted(0.1), prop::bool::weighted(0.2)), 1..40),
        concs in prop::collection::vec(1..50_u32, 0..3),
        has_target in any::<bool>(),
        cut in any::<prop::sample::Index>(),
    ) {
        let mut search = if has_target { aiming_at(&["p99_ttft=200ms"]) } else { Search::default() };
        search.concs = concs;
        let server = |conc: u32, repeat: usize| {
            let (ttft_ms, fails, client_bound) = runs[(conc as usize + 7 * repeat) % runs.len()];
            let mut trial = trial(conc, ttft_ms);
            (trial.failure, trial.client_bound) = (fails.then(|| "failed".to_owned()), client_bound);
            trial
        };
        let (conclusion, trials) = run(&search, server);
        prop_assert!(conclusion.points.iter().all(|point| point.runs <= 3));
        if let Some(best) = &conclusion.best {
            prop_assert!(trials.iter().all(|trial| trial.conc != best.conc || trial.failure.is_none()));
            prop_assert!(!has_target || best.latencies["p99_ttft_ms"] <= 200.0);
        }

        let mut resumed = trials[..cut.index(trials.len())].to_vec();
        prop_assert_eq!(search.conclude(&resumed).limit, Limit::Unfinished);
        let Ok(again) = search.run(&mut resumed, |_, earlier| Ok::<_, Infallible>(trials[earlier.len()].clone()));
        prop_assert_eq!((again, resumed), (conclusion, trials));
    }
}

#[test]
fn a_point_too_close_to_call_is_repeated_and_its_median_decides() {
    let at_37 = |ttfts: [f64; 3]| {
        let server = |conc, repeat: usize| if conc == 37 { trial(37, ttfts[repeat]) } else { queueing(37, conc) };
        let (conclusion, trials) = run(&aiming_at(&["p99_ttft=200ms"]), server);
        (best(&conclusion).unwrap(), trials.iter().filter(|trial| trial.conc == 37).count())
    };
    assert_eq!(at_37([150.0, 0.0, 0.0]), (37, 1));
    assert_eq!(at_37([198.0, 199.0, 0.0]), (37, 2));
    assert_eq!(at_37([203.0, 190.0, 195.0]), (37, 3));
    assert_eq!(at_37([198.0, 201.0, 204.0]), (36, 3));
}

#[test]
fn a_cold_first_run_does_not_end_the_search() {
    let server = |conc, repeat| if (conc, repeat) == (1, 0) { trial(1, 9000.0) } else { queueing(37, conc) };
    assert_eq!(best(&run(&aiming_at(&["p99_ttft=200ms"]), server).0), Some(37));
}

#[test]
fn every_target_must_be_met_and_measured() {
    let server = |conc, _| {
        let mut trial = queueing(37, conc);
        trial.latencies.insert("mean_tpot_ms".to_owned(), f64::from(conc));
        trial
    };
    assert_eq!(best(&run(&aiming_at(&["p99_ttft=200ms", "mean_tpot=20ms"]), server).0), Some(20));
    assert_eq!(best(&run(&aiming_at(&["p99_ttft=200ms", "mean_itl=1s"]), server).0), None);
}

#[test]
fn the_client_and_failures_are_told_from_the_server() {
    for search in [aiming_at(&["p99_ttft=200ms"]), Search::default()] {
        let (slow_client, _) = run(&search, |conc, _| {
            let mut trial = queueing(8, conc);
            trial.client_bound = conc > 8;
            trial
        });
        assert_eq!((best(&slow_client), slow_client.limit), (Some(8), Limit::Client));
        let (refusing, _) = run(&search, |conc, _| {
            let mut trial = trial(conc, 1.0);
            trial.failure = (conc > 8).then(|| "failed".to_owned());
            trial
        });
        assert_eq!((best(&refusing), refusing.limit), (Some(8), Limit::Failure));
    }
}

#[test]
fn a_target_is_a_statistic_of_a_latency_and_a_time() {
    let shown = |text: &str| text.parse::<Target>().map(|target| target.to_string()).ok();
    assert_eq!(shown("P99.90_TTFT = 1.5s").as_deref(), Some("p99.9_ttft=1500ms"));
    assert_eq!(shown("p50_itl=20ms").as_deref(), Some("median_itl=20ms"));
    assert_eq!(shown("max_e2el=2s").as_deref(), Some("max_e2el=2000ms"));
    for wrong in ["ttft=1s", "p101_ttft=1s", "pnan_ttft=1s", "p9_rtt=1s", "p9_itl=1", "p9_itl=0s", "p9_itl=infs", ""] {
        assert_eq!(shown(wrong), None, "{wrong}");
    }
}

#[test]
fn fresh_workloads_share_no_prompt_even_from_a_small_vocabulary() {
    let mut workload = RandomWorkload::default();
    (workload.num_prompts, workload.input_len) = (400, 24);
    let [one, other] = [1, 2].map(|seed| fresh(&workload, seed).generate(&Tokenizer::builtin()).unwrap());
    assert!(one.iter().chain(&other).all(|request| request.input_len == 24));
    let opening = |prompt: &str| prompt.chars().take(16).collect::<String>();
    let openings: Vec<_> = one.iter().map(|request| opening(&request.prompt)).collect();
    assert!(other.iter().all(|request| !openings.contains(&opening(&request.prompt))));
}

#[test]
fn a_failed_point_may_end_a_search_but_fails_a_list() {
    let server = |conc: u32, _: usize| {
        let mut trial = trial(conc, 20.0);
        trial.failure = (conc >= 4).then(|| "the server died".to_owned());
        trial
    };
    let passed = |concs: &[u32]| {
        let mut search = Search::default();
        search.concs = concs.to_vec();
        run(&search, server).0.passed()
    };
    assert_eq!([passed(&[]), passed(&[1, 2]), passed(&[1, 4])], [true, true, false]);
    assert!(!run(&aiming_at(&["p99_ttft=10ms"]), server).0.passed());
    assert!(!Search::default().conclude(&[trial(1, 20.0)]).passed());
}
