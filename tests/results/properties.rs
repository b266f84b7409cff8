//! What holds of every verdict, on seeded sweeps.

use std::path::Path;

use infx_results::Results;
use infx_results::compare::{Comparison, Noise};
use infx_results::gate::{Gate, Judgement, Thresholds};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::result;
use crate::support::Sandbox;

const KEYS: [&str; 4] = ["tput_per_gpu", "median_ttft", "median_tpot", "p99_ttft"];

/// How good each of [`KEYS`] is, as a factor.
#[derive(Clone, Debug)]
struct Run {
    conc: u32,
    quality: [f64; 4],
    has_failed: bool,
}

fn side(runs: &[Run], image: &str) -> Value {
    let run = |run: &Run| {
        let mut result = result(json!({"conc": run.conc, "image": image, "p99_ttft": 0.9}));
        for (key, quality) in KEYS.into_iter().zip(run.quality) {
            result[key] = json!(result[key].as_f64().unwrap() * if key == KEYS[0] { quality } else { quality.recip() });
        }
        result["benchmark_outcome"] = json!({"status": if run.has_failed { "failed" } else { "passed" }});
        result
    };
    runs.iter().map(run).collect()
}

fn results(runs: &[Run], image: &str) -> Results {
    Results::parse(Path::new(""), &side(runs, image).to_string())
}

/// Both sides of up to eight points with up to three runs each. The new side is about as much worse as a band is wide.
fn sweeps() -> impl Strategy<Value = (Vec<Run>, Vec<Run>)> {
    let side = |points: u32, level: f64| {
        let repeats = prop::collection::vec(prop::array::uniform4(0.98 * level..1.02 * level), 1..=3);
        prop::collection::vec(repeats, points as usize).prop_map(|points| {
            let runs = (1..).zip(points).flat_map(|(conc, runs)| runs.into_iter().map(move |quality| (conc, quality)));
            Vec::from_iter(runs.map(|(conc, quality)| Run { conc, quality, has_failed: false }))
        })
    };
    (1..=8_u32, 0.93..1.0).prop_flat_map(move |(points, level)| (side(points, 1.0), side(points, level)))
}

/// The three ways of adding bad evidence, each to the run `which`.
fn worsened(new: &[Run], which: Index, factors: [f64; 4]) -> [Vec<Run>; 3] {
    let at = which.index(new.len());
    let [mut worse, mut more, mut failed] = [(); 3].map(|()| new.to_vec());
    worse[at].quality = std::array::from_fn(|key| new[at].quality[key] * factors[key]);
    let median = |key: usize| {
        let mut values = Vec::from_iter(new.iter().filter(|run| run.conc == new[at].conc).map(|run| run.quality[key]));
        values.sort_by(f64::total_cmp);
        values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
    };
    more.push(Run { quality: std::array::from_fn(|key| median(key) * factors[key]), ..new[at].clone() });
    failed[at].has_failed = true;
    [worse, more, failed]
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(12),
        failure_persistence: None,
        ..Default::default()
    })
}

fn gate(sandbox: &Sandbox) -> Gate {
    sandbox.write("t.yaml", "bounds: [{metric: tput_per_gpu, min: 950}, {metric: p99_ttft, max: 960ms}]");
    Gate::new(Thresholds::read(&sandbox.path("t.yaml")).unwrap())
}

#[test]
fn more_bad_evidence_never_turns_a_failure_into_a_pass() {
    let (gate, failing) = (gate(&Sandbox::empty()), std::cell::Cell::new([0, 0]));
    let factors = prop::array::uniform4(prop_oneof![0.97..1.0, 0.2..1.0]);
    let property = |((baseline, new), which, factors): ((Vec<Run>, Vec<Run>), Index, [f64; 4])| {
        let baseline = results(&baseline, "v1");
        let passes = |runs: &[Run]| {
            let new = results(runs, "v2");
            [Comparison::new(&baseline, &new, Noise::default()).passed(), gate.results(&new).passed()]
        };
        let before = passes(&new);
        failing.set(std::array::from_fn(|judge| failing.get()[judge] + u32::from(!before[judge])));
        for after in worsened(&new, which, factors).map(|runs| passes(&runs)) {
            prop_assert!(after[0] <= before[0] && after[1] <= before[1], "{before:?} became {after:?}");
        }
        Ok(())
    };
    runner(400).run(&(sweeps(), any::<Index>(), factors), property).unwrap();
    assert!(failing.get().iter().all(|count| (100..350).contains(count)), "{:?} of 400 failed at first", failing.get());
}

#[test]
fn the_librarys_verdict_is_the_binarys_exit_code() {
    let sandbox = Sandbox::empty();
    let (gate, seen) = (gate(&sandbox), std::cell::RefCell::new(std::collections::HashSet::new()));
    let property = |((baseline, mut new), mishap): ((Vec<Run>, Vec<Run>), u8)| {
        match mishap {
            0 => new[0].has_failed = true,
            1 => new.retain(|run| run.conc > 1),
            _ => {}
        }
        sandbox.write("old.json", side(&baseline, "v1").to_string()).write("new.json", side(&new, "v2").to_string());
        let (baseline, new) = (results(&baseline, "v1"), results(&new, "v2"));
        let verdicts = [
            (
                "compare old.json new.json --fail-on-regression",
                Comparison::new(&baseline, &new, Noise::default()).passed(),
            ),
            ("gate --thresholds t.yaml new.json", gate.results(&new).passed()),
        ];
        for (command, passed) in verdicts {
            prop_assert_eq!(
                sandbox.run(&format!("infx-results {command}")).code,
                Some(i32::from(!passed)),
                "{}",
                command
            );
            seen.borrow_mut().insert((command, passed));
        }
        Ok(())
    };
    runner(40).run(&(sweeps(), 0..6_u8), property).unwrap();
    assert_eq!(seen.borrow().len(), 4);
}

#[test]
fn a_gate_that_checked_nothing_has_not_passed() {
    let judgement =
        Gate::new(Thresholds::default()).results(&Results::parse(Path::new(""), &result(json!({})).to_string()));
    assert!(!judgement.passed() && !judgement.has_failures() && !Judgement::default().passed());
}
