//! False alarms on seeded pure noise, and the power to find what is planted in it.
#![allow(clippy::unwrap_used)]

use std::path::Path;

use infx_results::compare::{Comparison, Noise};
use infx_results::history::Record;
use infx_results::triage::{Cause, Options, Triage};
use infx_results::{Curve, Measurement, Metric, Results, Workload};
use serde_json::json;

/// SplitMix64, so that the draws are the same with every release of every crate.
struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
    }

    /// A factor near 1 with relative standard deviation `sigma`.
    fn factor(&mut self, sigma: f64) -> f64 {
        ((-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos() * sigma).exp()
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.uniform() * limit as f64) as usize
    }
}

fn read(rows: impl Iterator<Item = serde_json::Value>) -> Results {
    Results::parse(Path::new(""), &json!(Vec::from_iter(rows)).to_string())
}

/// Each latency varies by the multiple of `sigma` that the bands assume. The first `slow` points run at `speed`.
fn sweep(random: &mut Random, points: u32, repeats: u32, sigma: f64, (slow, speed): (u32, f64)) -> Results {
    use Metric::*;
    let spreads =
        [(Ttft, 5.0), (Tpot, 1.5), (E2el, 1.5), (P90Ttft, 8.0), (P99Ttft, 12.0), (P90Tpot, 3.0), (P99E2el, 6.0)];
    let curve = Curve::new("owl", "h200", Workload::fixed(1024, 1024));
    let run = |index: u32| {
        let speed = if index % points < slow { speed } else { 1.0 };
        let run = Measurement::new(curve.at(index % points + 1), 1000.0 * speed * random.factor(sigma));
        spreads.into_iter().fold(run, |run, (metric, spread)| run.with(metric, random.factor(spread * sigma)))
    };
    (0..points * repeats).map(run).collect()
}

fn share(trials: usize, mut happens: impl FnMut() -> bool) -> f64 {
    (0..trials).filter(|_| happens()).count() as f64 / trials as f64
}

#[test]
fn compare_raises_false_alarms_in_at_most_one_comparison_in_a_hundred() {
    let mut random = Random(1);
    // Points, repeats, the true spread and trials. Repeats must reveal a spread above the assumed one.
    for (points, repeats, sigma, trials) in
        [(1, 1, 0.01, 2000), (1, 2, 0.01, 1000), (10, 1, 0.01, 1000), (10, 3, 0.04, 400), (100, 1, 0.01, 300)]
    {
        let rate = share(trials, || {
            let [baseline, new] = [(); 2].map(|()| sweep(&mut random, points, repeats, sigma, (0, 1.0)));
            Comparison::new(&baseline, &new, Noise::default()).has_regression()
        });
        println!("compare: {points} points x {repeats} at {sigma}: {rate}");
        assert!(rate <= 0.01, "{points} points x {repeats}: {rate}");
    }
}

/// The table of power in the manual.
#[test]
fn compare_finds_the_losses_that_it_is_said_to() {
    let mut random = Random(2);
    // Points, how many of them are slower, runs of each, and the loss that is found nine times in ten.
    for (points, slow, repeats, loss) in [
        (1, 1, 1, 0.065),
        (1, 1, 3, 0.045),
        (10, 1, 1, 0.075),
        (10, 10, 1, 0.045),
        (100, 1, 1, 0.085),
        (100, 100, 1, 0.03),
    ] {
        let rate = share(if points > 10 { 60 } else { 300 }, || {
            let [baseline, new] =
                [1.0, 1.0 - loss].map(|speed| sweep(&mut random, points, repeats, 0.01, (slow, speed)));
            Comparison::new(&baseline, &new, Noise::default()).has_regression()
        });
        println!("power: {slow} of {points} points x {repeats}, {loss} slower: {rate}");
        assert!(rate >= 0.9, "{slow} of {points} points x {repeats}: {rate}");
    }
}

/// Which points are worse. Each inner list holds one point's throughputs.
fn worse(baseline: &[&[f64]], new: &[&[f64]]) -> Vec<bool> {
    let [baseline, new] = [baseline, new].map(|points| {
        let runs = (1..).zip(points).flat_map(|(conc, runs)| runs.iter().map(move |value| (conc, value)));
        read(runs.map(|(conc, value)| json!({"hw": "h200", "conc": conc, "tput_per_gpu": value})))
    });
    Comparison::new(&baseline, &new, Noise::default()).points().iter().map(|point| point.is_worse()).collect()
}

#[test]
fn a_slow_repeat_hides_no_regression() {
    let new: &[&[f64]] = &[&[100.5, 98.0], &[180.0], &[150.0, 125.0]];
    assert_eq!(worse(&[&[100.0], &[200.0], &[300.0]], new), [false, true, true]);
    assert_eq!(worse(&[&[100.0, 100.2, 100.1, 100.3, 50.0]], &[&[92.0]]), [true]);
    assert_eq!(worse(&[&[100.0]], &[&[70.0, 30.0]]), [true]);
}

#[test]
fn a_slow_sweep_hides_no_regression_wherever_it_stands() {
    for (sweeps, new) in [(2, 50.0), (3, 92.0), (4, 92.0), (5, 92.0)] {
        for slow in 0..sweeps {
            let runs =
                Vec::from_iter((0..sweeps).map(|at| if at == slow { 70.0 } else { 100.0 + f64::from(at) / 10.0 }));
            assert_eq!(worse(&[&runs[..]; 6], &[&[new][..]; 6]), [true; 6], "{runs:?}");
        }
    }
}

#[test]
fn sampling_error_in_evals_is_not_a_regression() {
    let mut random = Random(3);
    let mut eval = || {
        let score = (0..1319).filter(|_| random.uniform() < 0.95).count() as f64 / 1319.0;
        read(std::iter::once(
            json!({"hw": "h200", "model": "owl", "conc": 64, "task": "gsm8k", "em_strict": score, "n_eff": 1319}),
        ))
    };
    let rate = share(1000, || Comparison::new(&eval(), &eval(), Noise::default()).has_regression());
    println!("evals: {rate}");
    assert!(rate <= 0.01, "{rate}");
}

/// A nightly on four machines: a commit for every two runs, and an image for every seven.
fn nightly(random: &mut Random, runs: usize, sigma: f64, effect: impl Fn(usize, usize) -> f64) -> Vec<Record> {
    let run = |index: usize| {
        let machine = random.below(4);
        let mut record = Record::new("owl", "tput_per_gpu", 1000.0 * effect(index, machine) * random.factor(sigma));
        record.machines = vec![format!("heron-{machine}")];
        (record.commit, record.image) = (format!("c{}", index / 2), format!("serve:v{}", index / 7));
        record
    };
    (0..runs).map(run).collect()
}

fn causes(records: &[Record], min: Option<f64>) -> Vec<Cause> {
    let mut options = Options::default();
    options.min = min;
    Triage::new(records, &options).diagnoses.into_iter().map(|diagnosis| diagnosis.cause).collect()
}

fn is_blame(cause: &Cause) -> bool {
    !matches!(cause, Cause::BoundTooTight { .. } | Cause::TooLittleEvidence)
}

#[test]
fn a_short_noisy_history_keeps_to_the_rate_once_its_noise_is_given() {
    let mut random = Random(6);
    for (runs, noise, most) in [(4, 1.0, 0.12), (8, 1.0, 0.06), (4, 8.0, 0.01), (8, 8.0, 0.01)] {
        let mut options = Options::default();
        options.noise = Noise::from_percent(noise).unwrap();
        let rate = share(1000, || {
            let triage = Triage::new(&nightly(&mut random, runs, 0.08, |_, _| 1.0), &options);
            triage.diagnoses.iter().any(|diagnosis| is_blame(&diagnosis.cause))
        });
        println!("triage: {runs} runs at 0.08, --noise {noise}: {rate}");
        assert!(rate <= most, "{runs} runs, --noise {noise}: {rate}");
    }
}

#[test]
fn triage_blames_something_in_at_most_one_history_in_a_hundred() {
    let mut random = Random(4);
    // A long series shows its own spread. A short one must keep to the assumed 1%.
    for (runs, sigma) in [(3, 0.01), (4, 0.01), (8, 0.01), (20, 0.01), (20, 0.08), (60, 0.08)] {
        for min in [None, Some(1000.0 * (1.0 - sigma))] {
            let rate = share(1000, || causes(&nightly(&mut random, runs, sigma, |_, _| 1.0), min).iter().any(is_blame));
            println!("triage: {runs} runs at {sigma}, bound {min:?}: {rate}");
            assert!(rate <= 0.01, "{runs} runs at {sigma}: {rate}");
        }
    }
}

#[test]
fn repeats_of_one_build_blame_no_machine_by_chance() {
    let mut random = Random(7);
    for (runs, sigma) in [(3, 0.01), (5, 0.01), (8, 0.01), (20, 0.08), (60, 0.08)] {
        for min in [None, Some(1000.0 * (1.0 - sigma))] {
            let rate = share(1000, || {
                let mut records = nightly(&mut random, runs, sigma, |_, _| 1.0);
                records.iter_mut().for_each(|record| (record.commit, record.image) = ("c".into(), "i".into()));
                causes(&records, min).iter().any(is_blame)
            });
            println!("triage: {runs} repeats at {sigma}, bound {min:?}: {rate}");
            assert!(rate <= 0.01, "{runs} repeats at {sigma}: {rate}");
        }
    }
}

#[test]
fn triage_finds_what_is_planted_in_noise() {
    let slow = json!([{"verdict": "slow-machine", "machines": ["heron-2"]}]);
    let image = json!([{"verdict": "image", "first_bad": "serve:v5", "last_good": "serve:v4"}]);
    let code = json!([{"verdict": "code", "first_bad": "c16", "last_good": "c15"}]);
    type Effect = fn(usize, usize) -> f64;
    let cases: [(Effect, serde_json::Value); 6] = [
        (|_, machine| if machine == 2 { 0.6 } else { 1.0 }, slow.clone()),
        (|_, machine| if machine == 2 { 0.93 } else { 1.0 }, slow.clone()),
        (|index, _| if index >= 35 { 0.8 } else { 1.0 }, image),
        (|index, _| if index >= 32 { 0.8 } else { 1.0 }, code),
        (|index, _| if index >= 28 { 0.8 } else { 1.0 }, json!([Cause::TooLittleEvidence])),
        (|index, _| if index >= 32 { 1.3 } else { 1.0 }, json!([])),
    ];
    let mut random = Random(5);
    for (effect, expected) in cases {
        let rate = share(200, || json!(causes(&nightly(&mut random, 48, 0.02, effect), None)) == expected);
        println!("triage finds {expected}: {rate}");
        assert!(rate >= 0.9, "{expected}: {rate}");
    }
}
