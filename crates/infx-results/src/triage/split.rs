//! Divides a series into bad runs and good ones, where chance is an unlikely explanation.

use indexmap::IndexSet;

use super::series::Series;
use crate::stats;

/// Residuals beyond this many robust standard deviations belong to some other effect.
const OUTLIER: f64 = 4.0;
/// How many of the widest gaps between scores are tried.
const GAPS_TRIED: usize = 4;
/// From this many runs, a series shows its own spread well enough to keep to the false-alarm rate.
const LONG_SERIES: usize = 20;
/// The fewest runs on each side of a split by ranks.
const LEAST_RANKED: usize = 3;

/// Which runs are bad.
pub(super) struct Split {
    pub bad: Vec<bool>,
    /// How many runs on each side make a controlled experiment. Where the sides overlap, one is not enough.
    pub least_controls: usize,
    /// The test that was passed, in words.
    pub test: String,
}

/// The significant splits, clearest first. On pure noise, there is one with probability `rate` at most.
pub(super) fn find(series: &Series<'_>, rate: f64) -> Vec<Split> {
    let scores = series.scores();
    let ranks = stats::ranks(&scores);
    let machines: IndexSet<&String> = series.runs.iter().flat_map(|run| &run.record.machines).collect();
    let by_machine =
        machines.iter().map(|machine| series.runs.iter().map(|run| run.record.machines.contains(machine)).collect());
    let by_time = (0..scores.len()).map(|onset| (0..scores.len()).map(|at| at >= onset).collect());
    let candidates = [
        by_gap(&scores, series.least_sigma, rate / 2.0),
        by_ranks(&scores, &ranks, by_machine, series.least_sigma, rate / 4.0),
        by_ranks(&scores, &ranks, by_time, series.least_sigma, rate / 4.0),
    ];
    candidates.into_iter().flatten().collect()
}

/// The most runs that all lie far below the rest.
fn by_gap(scores: &[f64], least_sigma: f64, rate: f64) -> Option<Split> {
    let mut sorted = scores.to_vec();
    sorted.sort_by(f64::total_cmp);
    // In a longer series, one lucky run does not make the rest bad.
    let least_good = if sorted.len() > 6 { 2 } else { 1 };
    let mut cuts: Vec<usize> =
        (1..=sorted.len().saturating_sub(least_good)).filter(|&cut| sorted[cut] > sorted[cut - 1]).collect();
    cuts.sort_by(|&a, &b| (sorted[b] - sorted[b - 1]).total_cmp(&(sorted[a] - sorted[a - 1])));

    let z = stats::z_exceeded_with(rate / sorted.len() as f64);
    let significant = |cut: usize| {
        let (bad, good) = sorted.split_at(cut);
        let sigma = f64::max(least_sigma, spread_within([bad, good], z));
        let distance = (stats::median(good.iter().copied())? - bad[cut - 1]) / sigma;
        (distance > z * (1.0 + stats::median_variance(good.len())).sqrt()).then_some((cut, distance, sigma))
    };
    let (cut, distance, sigma) =
        cuts.into_iter().take(GAPS_TRIED).filter_map(significant).max_by_key(|(cut, ..)| *cut)?;
    let doubt = if sorted.len() < LONG_SERIES {
        "; this few runs may understate the spread, so set --noise if you know it"
    } else {
        ""
    };
    Some(Split {
        bad: scores.iter().map(|&score| score < sorted[cut]).collect(),
        least_controls: 1,
        test: format!(
            "each bad run is at least {distance:.1} standard deviations of {:.1}% from the good runs' median{doubt}",
            sigma * 100.0
        ),
    })
}

/// The standard deviation about each group's median, without outliers, raised where few runs make it uncertain.
fn spread_within(groups: [&[f64]; 2], z: f64) -> f64 {
    let groups = groups.into_iter().filter(|group| group.len() > 1);
    let residuals: Vec<f64> = groups.clone().flat_map(stats::deviations).collect();
    let reach = OUTLIER * stats::robust_sigma(residuals.iter().copied());
    let kept: Vec<f64> = residuals.into_iter().filter(|&residual| residual <= reach || reach == 0.0).collect();
    let freedom = kept.len().saturating_sub(groups.count()).max(1) as f64;
    // The first term by which Student's t exceeds z.
    let caution = f64::min(1.5, 1.0 + (z * z + 1.0) / (4.0 * freedom));
    (kept.iter().map(|residual| residual * residual).sum::<f64>() / freedom).sqrt() * caution
}

/// The group that ranks lowest, for an effect too small to open a gap.
fn by_ranks(
    scores: &[f64],
    ranks: &[f64],
    groups: impl ExactSizeIterator<Item = Vec<bool>>,
    least_sigma: f64,
    rate: f64,
) -> Option<Split> {
    let needed = stats::z_exceeded_with(rate / groups.len().max(1) as f64);
    let among = |values: &[f64], group: &[bool], inside: bool| -> Vec<f64> {
        values.iter().zip(group).filter(|(_, is_in)| **is_in == inside).map(|(value, _)| *value).collect()
    };
    let tested = groups.filter_map(|group| {
        let inside = among(ranks, &group, true);
        let is_large = inside.len().min(ranks.len() - inside.len()) >= LEAST_RANKED;
        is_large.then(|| (stats::low_rank_z(inside.iter().sum(), inside.len(), ranks.len()), group))
    });
    let (z, bad) = tested.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    let shift = stats::median(among(scores, &bad, false))? - stats::median(among(scores, &bad, true))?;
    let test = format!("the bad runs rank below the good ones by {z:.1} standard deviations (Wilcoxon)");
    (z > needed && shift > 2.0 * least_sigma).then_some(Split { bad, least_controls: LEAST_RANKED, test })
}
