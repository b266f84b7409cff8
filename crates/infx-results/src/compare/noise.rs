//! How large a change must be before it is more than noise.
//!
//! No band depends on the values of the new runs, and none widens with their number. So a worse run, or one more bad
//! run, can only strengthen a regression.

use std::collections::BTreeMap;

use super::pairing::Pair;
use crate::measurement::Measurement;
use crate::metric::{Latency, Metric};
use crate::stats;

/// The share of verdicts on pure noise that raise an alarm. It is half the documented 1%, since noise is not quite normal.
pub(crate) const FALSE_ALARM_RATE: f64 = 0.005;
/// What the tails add to that rate.
const TAIL_FALSE_ALARM_RATE: f64 = 0.001;
/// The chance that noise looks like a shared shift in one metric. Since [`DRIFT`] is allowed for, it is far less in fact.
const SHIFT_FALSE_ALARM_RATE: f64 = 0.0005;
/// The points of a sweep share a day and a machine, so they may all move by this many standard deviations together.
const DRIFT: f64 = 1.0;
/// With fewer degrees of freedom among the repeats, one slow run would set the band of every point.
const FEWEST_POOLED: usize = 5;
/// How many times the assumed band repeats can make it. Runs that differ by more are faulty, not noisy.
const MOST_WIDENING: f64 = 5.0;

/// The expected run-to-run spread of a metric, as a multiple of throughput's. A tail rests on few requests.
pub(crate) fn relative_spread(metric: Metric) -> f64 {
    match metric.latency() {
        None => 1.0,
        Some((Latency::Ttft, 50)) => 5.0,
        Some((Latency::Ttft, 90)) => 8.0,
        Some((Latency::Ttft, 95)) => 10.0,
        Some((Latency::Ttft, _)) => 12.0,
        Some((_, 50)) => 1.5,
        Some((_, 90)) => 3.0,
        Some((_, 95)) => 4.0,
        Some(_) => 6.0,
    }
}

/// How many standard deviations keep `tests` chances of a false alarm within the rate, together.
pub(super) fn threshold(tests: usize) -> f64 {
    stats::z_exceeded_with(FALSE_ALARM_RATE / tests.max(1) as f64)
}

/// The noise of one comparison. Everything is a natural logarithm, so that halving and doubling are alike.
pub(super) struct Bands {
    points: usize,
    threshold: f64,
    tail_threshold: f64,
    assumed: f64,
    measured: BTreeMap<Metric, f64>,
}

impl Bands {
    /// `assumed` is throughput's relative standard deviation. The baseline's repeats can show that it is larger.
    pub(super) fn new(pairs: &[Pair<'_>], assumed: f64) -> Self {
        let mut baselines =
            Vec::from_iter(pairs.iter().filter(|pair| pair.has_usable_baseline()).map(|pair| &pair.baseline));
        // Several new recipes may be set against one baseline.
        baselines.sort_by_key(|runs| std::ptr::from_ref(runs[0]));
        baselines.dedup_by_key(|runs| std::ptr::from_ref(runs[0]));
        let measure = |metric| {
            let repeats = Vec::from_iter(baselines.iter().filter_map(|runs| Repeats::of(runs, metric)));
            Some((metric, pooled_sigma(&repeats, assumed * relative_spread(metric))?))
        };
        let points = baselines.len().max(1);
        Self {
            points,
            threshold: threshold(points * Metric::ALL.len()),
            tail_threshold: stats::z_exceeded_with(TAIL_FALSE_ALARM_RATE / (points * Metric::TAILS.len()) as f64),
            assumed,
            measured: Metric::with_tails().filter_map(measure).collect(),
        }
    }

    pub(super) fn half_width(&self, pair: &Pair<'_>, metric: Metric) -> f64 {
        let threshold = if metric.is_tail() { self.tail_threshold } else { self.threshold };
        self.width(pair, metric, threshold)
    }

    /// The band that `z` standard deviations of the difference make.
    fn width(&self, pair: &Pair<'_>, metric: Metric, z: f64) -> f64 {
        let variance = stats::median_variance(pair.baseline.len()) + stats::median_variance(pair.new.len());
        let width = |sigma: f64| z * sigma * variance.sqrt();
        let sigma = self.assumed * relative_spread(metric);
        let own_range =
            || Repeats::of(&pair.baseline, metric).map_or(0.0, |own| range(own.usual(own.shortest_half(), sigma)));
        let shown = self.measured.get(&metric).map_or_else(own_range, |&measured| width(measured));
        shown.min(width(sigma) * MOST_WIDENING).max(width(sigma))
    }

    /// A point's loss in `metric` beyond drift, in standard deviations.
    pub(super) fn excess(&self, pair: &Pair<'_>, metric: Metric, loss: f64) -> f64 {
        (loss - DRIFT * self.assumed * relative_spread(metric)) / self.width(pair, metric, 1.0)
    }

    /// The least [`excess`](Self::excess) of the points that share a shift, if any do.
    ///
    /// Noise puts some k of n points above z with a chance of at most C(n, k) · tail(z)^k. This finds the largest k
    /// for which the k-th worst point makes that chance too small. Points that improved offset nothing.
    pub(super) fn shared_shift(&self, mut excesses: Vec<f64>) -> Option<f64> {
        excesses.retain(|&excess| excess >= 1.0);
        excesses.sort_unstable_by(|a, b| b.total_cmp(a));
        let (mut ln_choices, mut least) = (0.0, None);
        for (k, excess) in (1..=self.points).zip(excesses) {
            ln_choices += ((self.points - k + 1) as f64 / k as f64).ln();
            let tail = ((SHIFT_FALSE_ALARM_RATE.ln() - ln_choices) / k as f64).exp();
            if k > 1 && excess > stats::z_exceeded_with(tail) {
                least = Some(excess);
            }
        }
        least
    }
}

/// Two or more baseline values of one point, in rising order.
struct Repeats(Vec<f64>);

impl Repeats {
    fn of(runs: &[&Measurement], metric: Metric) -> Option<Self> {
        let values = runs.iter().filter(|_| runs.len() > 1).filter_map(|run| run.value(metric));
        let mut logs = Vec::from_iter(values.filter(|&value| value > 0.0).map(f64::ln));
        logs.sort_unstable_by(f64::total_cmp);
        (logs.len() > 1).then_some(Self(logs))
    }

    /// The range of the shortest half of the values. On normal noise, it is 0.4 to 1.4 standard deviations.
    fn shortest_half(&self) -> f64 {
        self.0.windows(self.0.len() / 2 + 1).map(range).fold(f64::INFINITY, f64::min)
    }

    /// The values without their outliers, given a typical shortest half and the assumed standard deviation.
    fn usual(&self, half: f64, sigma: f64) -> &[f64] {
        // The closest two of three values are often very close, and trimming sound runs would understate the noise.
        let halves = if self.0.len() == 3 { 25.0 } else { 10.0 };
        let (centre, reach) =
            (stats::median(self.0.iter().copied()).unwrap_or_default(), f64::max(halves * half, 4.0 * sigma));
        let below = |limit: f64| self.0.partition_point(|&value| value < limit);
        &self.0[below(centre - reach)..below(centre + reach)]
    }
}

fn range(rising: &[f64]) -> f64 {
    rising.last().zip(rising.first()).map_or(0.0, |(most, least)| most - least)
}

/// The standard deviation among repeats, outliers aside, if there are enough of them.
fn pooled_sigma(repeats: &[Repeats], assumed: f64) -> Option<f64> {
    let half = stats::median(repeats.iter().map(Repeats::shortest_half))?;
    let (mut squares, mut freedom) = (0.0, 0);
    for values in repeats.iter().map(|side| side.usual(half, assumed)).filter(|values| values.len() > 1) {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        squares += values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
        freedom += values.len() - 1;
    }
    // An estimate from few values is often too small, so it is raised by more than its own standard error.
    let caution = 1.0 + 1.0 / (freedom as f64).sqrt();
    (freedom >= FEWEST_POOLED).then(|| (squares / freedom as f64).sqrt() * caution)
}
