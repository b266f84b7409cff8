//! Latency, rate and throughput, from the requests that were measured.

use super::result::{Distribution, Latencies, Lengths, PerGpu, Qps, RequestMetrics, Throughput, TokenRate};
use super::rows::Request;

const SECOND: u64 = 1_000_000_000;
/// Only a wrong clock gives a longer run, and a count for each of its seconds would fill the memory.
const MOST_SECONDS: u64 = 100 * 24 * 3600;

pub(super) fn metrics(requests: &[Request], gpus: u64) -> RequestMetrics {
    let lengths = |tokens: fn(&Request) -> Option<f64>| Distribution::of(requests.iter().filter_map(tokens).collect());
    RequestMetrics {
        qps: qps(requests).unwrap_or_default(),
        latency: latencies(requests),
        tokens: Lengths {
            input: lengths(|request| request.input),
            output_actual: lengths(|request| request.output),
            output_expected: lengths(|request| request.expected_output),
        },
        throughput: throughput(requests, gpus).unwrap_or_default(),
        ..RequestMetrics::default()
    }
}

/// The tokens in and out, each if any request has a count.
pub(super) fn token_sums(requests: &[Request]) -> (Option<f64>, Option<f64>) {
    let sum = |tokens: fn(&Request) -> Option<f64>| requests.iter().filter_map(tokens).reduce(|sum, next| sum + next);
    (sum(|request| request.input), sum(|request| request.output))
}

fn latencies(requests: &[Request]) -> Latencies {
    let seconds = |milliseconds: fn(&Request) -> Option<f64>| -> Vec<f64> {
        requests.iter().filter_map(milliseconds).filter(|&time| time > 0.0).map(|time| time / 1000.0).collect()
    };
    let (itl, intvty) = with_interactivity(seconds(|request| request.itl));
    let (full_response_itl, full_response_intvty) = with_interactivity(seconds(|request| request.full_response_itl));
    let per_token = seconds(|request| Some(request.e2el? / request.output.filter(|&tokens| tokens > 0.0)?));
    Latencies {
        ttft: Distribution::of(seconds(|request| request.ttft)),
        e2el: Distribution::of(seconds(|request| request.e2el)),
        itl,
        tpot: itl,
        intvty,
        e2e_norm_intvty: with_interactivity(per_token).1,
        full_response_itl,
        full_response_intvty,
    }
}

/// The distribution of seconds per token, and of tokens per second.
///
/// Each statistic of the second is 1 over that of the first, so that p90 is the slow tail in both.
fn with_interactivity(seconds: Vec<f64>) -> (Distribution, Distribution) {
    let rates: Vec<f64> = seconds.iter().map(|time| time.recip()).collect();
    let times = Distribution::of(seconds);
    let [mean, p50, p75, p90, p95, p99] =
        [times.mean, times.p50, times.p75, times.p90, times.p95, times.p99].map(|time| time.map(f64::recip));
    (times, Distribution { mean, p50, p75, p90, p95, p99, std: mean_and_std(&rates).map(|(_, std)| std) })
}

fn qps(requests: &[Request]) -> Option<Qps> {
    let ends = || requests.iter().filter_map(|request| request.end);
    let first = ends().min()?;
    let span = Some(ends().max()? - first).filter(|span| (1..MOST_SECONDS * SECOND).contains(span))?;
    let mut counts = vec![0.0; (span / SECOND) as usize];
    for end in ends() {
        // The last, partial second has no count.
        counts.get_mut(((end - first) / SECOND) as usize).into_iter().for_each(|count| *count += 1.0);
    }
    let samples = counts.len() as u64;
    let mut per_second = Distribution::of(counts);
    // InferenceX subtracts epoch seconds, whose rounding shows in so short a span.
    per_second.mean.get_or_insert(ends().count() as f64 / (in_seconds(first + span) - in_seconds(first)));
    Some(Qps { window_seconds: Some(1.0), samples: Some(samples), per_second })
}

fn throughput(requests: &[Request], gpus: u64) -> Option<Throughput> {
    let start = requests.iter().filter_map(|request| request.start).min()?;
    let end = requests.iter().filter_map(|request| request.end).max().filter(|&end| end > start)?;
    let (duration, (input, output)) = (in_seconds(end - start), token_sums(requests));
    let [input, output] = [input, output].map(|tokens| tokens.unwrap_or_default() / duration);
    let whole = |rate: f64| Some(TokenRate { tokens_per_second: Some(rate) });
    let each = |rate: f64| (gpus > 0).then(|| rate / gpus as f64);
    Some(Throughput {
        input: whole(input),
        output: whole(output),
        total: whole(input + output),
        duration_seconds: Some(duration),
        per_gpu: PerGpu {
            total_tput_tps: each(input + output),
            output_tput_tps: each(output),
            input_tput_tps: each(input),
        },
    })
}

fn in_seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / SECOND as f64
}

impl Distribution {
    /// Percentiles are interpolated linearly, and the standard deviation is the population's.
    fn of(mut values: Vec<f64>) -> Self {
        let Some((mean, std)) = mean_and_std(&values) else { return Self::default() };
        values.sort_unstable_by(f64::total_cmp);
        let [p50, p75, p90, p95, p99] = [0.5, 0.75, 0.9, 0.95, 0.99].map(|share| {
            let rank = (values.len() - 1) as f64 * share;
            let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
            Some(below + rank.fract() * (above - below))
        });
        Self { mean: Some(mean), p50, p75, p90, p95, p99, std: Some(std) }
    }
}

fn mean_and_std(values: &[f64]) -> Option<(f64, f64)> {
    let count = values.len() as f64;
    let mean = values.iter().copied().reduce(|sum, next| sum + next)? / count;
    Some((mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn ending_at(ends: &[u64]) -> Vec<Request> {
        ends.iter().map(|&end| Request { end: Some(end), ..Request::default() }).collect()
    }

    #[test]
    fn a_second_holds_its_start_and_not_its_end() {
        let found = qps(&ending_at(&[1, SECOND, SECOND + 1, 2 * SECOND + 1])).unwrap();
        assert_eq!((found.samples, found.per_second.mean, found.per_second.std), (Some(2), Some(1.5), Some(0.5)));
        let short = qps(&ending_at(&[SECOND, SECOND * 3 / 2])).unwrap().per_second;
        assert_eq!(short, Distribution { mean: Some(4.0), ..Distribution::default() });
        assert!(qps(&ending_at(&[7, 7])).is_none() && qps(&ending_at(&[1, u64::MAX])).is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Default::default() })]

        #[test]
        fn one_pass_counts_what_a_scan_of_each_second_does(ends in prop::collection::vec(1..80_u64, 2..60)) {
            let ends: Vec<u64> = ends.iter().map(|quarters| quarters * SECOND / 4).collect();
            let (first, last) = (*ends.iter().min().unwrap(), *ends.iter().max().unwrap());
            prop_assume!(last - first >= SECOND);
            let seconds = (first..=last - SECOND).step_by(SECOND as usize);
            let counts = seconds.map(|from| ends.iter().filter(|end| (from..from + SECOND).contains(end)).count() as f64);
            prop_assert_eq!(qps(&ending_at(&ends)).unwrap().per_second, Distribution::of(counts.collect()));
        }
    }
}
