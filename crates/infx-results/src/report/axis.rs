//! Scales and their ticks.

/// Values are kept within this range, so that every coordinate is finite.
const LIMITS: (f64, f64) = (1e-9, 1e15);
/// Values that span more than this factor get a logarithmic axis.
const WIDEST_LINEAR: f64 = 25.0;
const MOST_TICKS: usize = 8;

pub(super) struct Axis {
    pub label: String,
    pub ticks: Vec<f64>,
    range: (f64, f64),
    is_logarithmic: bool,
}

impl Axis {
    /// From zero to a round number above the largest value.
    pub(super) fn linear(label: &str, values: impl Iterator<Item = f64>) -> Self {
        let most = extent(values).1 * 1.04;
        let magnitude = 10_f64.powf((most / 6.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|digit| digit * magnitude)
            .find(|step| most / step <= 7.0)
            .unwrap_or(10.0 * magnitude);
        let steps = (most / step).ceil();
        let ticks = (0..=steps as u32).map(|index| f64::from(index) * step).collect();
        Self { label: label.to_owned(), ticks, range: (0.0, steps * step), is_logarithmic: false }
    }

    /// In powers of `base`, with a little room at each end.
    pub(super) fn logarithmic(label: &str, base: f64, values: impl Iterator<Item = f64>) -> Self {
        let (least, most) = extent(values);
        let (first, last) = ((least.log(base) + 1e-9).floor(), (most.log(base) - 1e-9).ceil());
        let stride = ((last - first) as usize / MOST_TICKS) + 1;
        let ticks = (first as i32..=last as i32).step_by(stride).map(|power| base.powi(power)).collect();
        let room = f64::max(0.05 * (last - first), 0.1);
        Self {
            label: label.to_owned(),
            ticks,
            range: (base.powf(first - room), base.powf(last + room)),
            is_logarithmic: true,
        }
    }

    /// Linear, unless that would flatten the smaller values.
    pub(super) fn fitting(label: &str, values: impl Iterator<Item = f64> + Clone) -> Self {
        let (least, most) = extent(values.clone());
        if most / least > WIDEST_LINEAR {
            Self::logarithmic(&format!("{label}, log scale"), 10.0, values)
        } else {
            Self::linear(label, values)
        }
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub(super) fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.is_logarithmic { value.max(LIMITS.0).ln() } else { value };
        ((scale(value) - scale(self.range.0)) / (scale(self.range.1) - scale(self.range.0))).clamp(0.0, 1.0)
    }
}

/// The least and the greatest positive value.
fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let positive = values.filter(|&value| value > 0.0).map(|value| value.clamp(LIMITS.0 * 1e3, LIMITS.1));
    positive.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ticks_are_round() {
        assert_eq!(
            Axis::linear("", [1228.57].into_iter()).ticks,
            [0.0, 200.0, 400.0, 600.0, 800.0, 1000.0, 1200.0, 1400.0]
        );
        assert_eq!(Axis::logarithmic("", 2.0, [4.0, 24.0].into_iter()).ticks, [4.0, 8.0, 16.0, 32.0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_value_lands_on_the_axis(values in prop::collection::vec(prop::num::f64::POSITIVE | prop::num::f64::ZERO, 0..4)) {
            for axis in [Axis::linear("", values.iter().copied()), Axis::fitting("", values.iter().copied())] {
                prop_assert!((1..=MOST_TICKS + 1).contains(&axis.ticks.len()));
                prop_assert!(values.iter().all(|&value| (0.0..=1.0).contains(&axis.share(value))));
            }
        }
    }
}
