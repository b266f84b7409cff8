//! The few robust statistics that comparisons and triage rest on.

/// Scales a median absolute deviation to the standard deviation of normal data.
const MAD_TO_SIGMA: f64 = 1.4826;

/// The middle value, or `None` if there are none.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(f64::midpoint(values[(values.len() - 1) / 2], upper))
}

/// Each value's distance from the median.
pub(crate) fn deviations(values: &[f64]) -> impl Iterator<Item = f64> {
    let centre = median(values.iter().copied()).unwrap_or_default();
    values.iter().map(move |value| (value - centre).abs())
}

/// A standard deviation that outliers do not move, from [`deviations`].
pub(crate) fn robust_sigma(deviations: impl IntoIterator<Item = f64>) -> f64 {
    median(deviations).unwrap_or_default() * MAD_TO_SIGMA
}

/// The variance of the median of `count` normal values, in units of one value's variance (an upper bound).
///
/// It never rises with the count, so another run never widens a band.
pub(crate) fn median_variance(count: usize) -> f64 {
    if count < 2 { 1.0 } else { f64::min(0.5, std::f64::consts::FRAC_PI_2 / count as f64) }
}

/// The standard error of a share of `samples`.
pub(crate) fn binomial_error(share: f64, samples: Option<u64>) -> Option<f64> {
    Some((share * (1.0 - share) / samples? as f64).sqrt()).filter(|error| error.is_finite())
}

/// The z that a standard normal value exceeds with probability `tail`, which is at most a half.
///
/// This is Hastings's rational approximation, good to 0.0005.
pub(crate) fn z_exceeded_with(tail: f64) -> f64 {
    let t = (-2.0 * tail.clamp(f64::MIN_POSITIVE, 0.5).ln()).sqrt();
    t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
}

/// Each value's rank from 1, with ties sharing their mean rank.
pub(crate) fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = |value: &f64| {
        let below = sorted.partition_point(|other| other < value);
        let through = sorted.partition_point(|other| other <= value);
        (below + through + 1) as f64 / 2.0
    };
    values.iter().map(rank).collect()
}

/// Wilcoxon's rank-sum z for `count` of `total` values. It is positive when they rank low.
pub(crate) fn low_rank_z(rank_sum: f64, count: usize, total: usize) -> f64 {
    let (count, total) = (count as f64, total as f64);
    let variance = count * (total - count) * (total + 1.0) / 12.0;
    if variance > 0.0 { (count * (total + 1.0) / 2.0 - rank_sum) / variance.sqrt() } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_normal_table() {
        for (tail, z) in [(0.5, 0.0), (0.025, 1.959964), (0.001, 3.090232), (1e-7, 5.199338)] {
            assert!((z_exceeded_with(tail) - z).abs() < 5e-4, "{tail}");
        }
    }

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_spread() {
        let values = [9.0, 10.0, 11.0, 12.0, 1e9];
        assert_eq!(median(values), Some(11.0));
        assert_eq!(robust_sigma(deviations(&values)), MAD_TO_SIGMA);
        assert_eq!(median([4.0, 1.0]), Some(2.5));
        assert_eq!(median([]), None);
    }

    #[test]
    fn ties_share_a_rank() {
        assert_eq!(ranks(&[3.0, 1.0, 3.0, 2.0]), [3.5, 1.0, 3.5, 2.0]);
        assert!((low_rank_z(6.0, 3, 6) - 1.964).abs() < 1e-3);
    }
}
