//! How large a change must be before it is more than noise.

use super::pairing::Pair;
use crate::measurement::{Measurement, Metric};
use crate::stats;

/// The share of verdicts on pure noise that raise an alarm. It is half the documented 1%, since noise is not quite normal.
pub(crate) const FALSE_ALARM_RATE: f64 = 0.005;

/// The expected run-to-run spread of a metric, as a multiple of throughput's.
pub(crate) fn relative_spread(metric: Metric) -> f64 {
    match metric {
        Metric::Throughput => 1.0,
        Metric::Tpot | Metric::E2el => 1.5,
        Metric::Ttft => 5.0,
    }
}

/// How many standard deviations keep `tests` chances of a false alarm within the rate, together.
pub(super) fn threshold(tests: usize) -> f64 {
    stats::z_exceeded_with(FALSE_ALARM_RATE / tests.max(1) as f64)
}

/// With fewer degrees of freedom among the repeats, one slow run would set the band of every point.
const FEWEST_POOLED: usize = 5;
/// How many times the assumed band repeats can make it. Runs that differ by more are faulty, not noisy.
const MOST_WIDENING: f64 = 5.0;

/// The noise of one comparison. Everything is a natural logarithm, so that halving and doubling are alike.
pub(super) struct Bands {
    threshold: f64,
    assumed: f64,
    measured: [Option<f64>; 4],
}

impl Bands {
    /// `assumed` is throughput's relative standard deviation. Repeated runs can show that it is larger.
    pub(super) fn new(pairs: &[Pair<'_>], assumed: f64) -> Self {
        let measured = Metric::ALL.map(|metric| {
            let sides = pairs.iter().flat_map(|pair| [&pair.baseline[..], &pair.new[..]]);
            let repeats = Vec::from_iter(sides.filter_map(|runs| Repeats::of(runs, metric)));
            pooled_sigma(&repeats, assumed * relative_spread(metric))
        });
        Self { threshold: threshold(pairs.len() * Metric::ALL.len()), assumed, measured }
    }

    pub(super) fn half_width(&self, pair: &Pair<'_>, metric: Metric) -> f64 {
        let variance = stats::median_variance(pair.baseline.len()) + stats::median_variance(pair.new.len());
        let width = |sigma: f64| self.threshold * sigma * variance.sqrt();
        let sigma = self.assumed * relative_spread(metric);
        let own_range = |runs| Repeats::of(runs, metric).map_or(0.0, |own| range(own.usual(own.core(), sigma)));
        let shown =
            self.measured[metric as usize].map_or_else(|| own_range(&pair.baseline) + own_range(&pair.new), width);
        shown.min(width(sigma) * MOST_WIDENING).max(width(sigma))
    }
}

/// Two or more values of one point on one side, in rising order.
struct Repeats(Vec<f64>);

impl Repeats {
    fn of(runs: &[&Measurement], metric: Metric) -> Option<Self> {
        let values = runs.iter().filter(|_| runs.len() > 1).filter_map(|run| run.value(metric));
        let mut logs = Vec::from_iter(values.filter(|&value| value > 0.0).map(f64::ln));
        logs.sort_unstable_by(f64::total_cmp);
        (logs.len() > 1).then_some(Self(logs))
    }

    /// The range of the majority that lies closest together. On normal noise, it is 0.4 to 1.4 standard deviations.
    fn core(&self) -> f64 {
        self.0.windows(self.0.len() / 2 + 1).map(range).fold(f64::INFINITY, f64::min)
    }

    /// The values without their outliers, given a typical [`core`](Self::core) and the assumed standard deviation.
    fn usual(&self, core: f64, sigma: f64) -> &[f64] {
        let (centre, reach) =
            (stats::median(self.0.iter().copied()).unwrap_or_default(), f64::max(10.0 * core, 4.0 * sigma));
        let below = |limit: f64| self.0.partition_point(|&value| value < limit);
        &self.0[below(centre - reach)..below(centre + reach)]
    }
}

fn range(rising: &[f64]) -> f64 {
    rising.last().zip(rising.first()).map_or(0.0, |(most, least)| most - least)
}

/// The standard deviation among repeats, outliers aside, if there are enough of them.
fn pooled_sigma(repeats: &[Repeats], assumed: f64) -> Option<f64> {
    let core = stats::median(repeats.iter().map(Repeats::core))?;
    let (mut squares, mut freedom) = (0.0, 0);
    for values in repeats.iter().map(|side| side.usual(core, assumed)).filter(|values| values.len() > 1) {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        squares += values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
        freedom += values.len() - 1;
    }
    // An estimate from few values is often too small, so it is raised by more than its own standard error.
    let caution = 1.0 + 1.0 / (freedom as f64).sqrt();
    (freedom >= FEWEST_POOLED).then(|| (squares / freedom as f64).sqrt() * caution)
}
