//! Sets new results against a baseline, point by point.

mod caveat;
mod evals;
mod export;
mod failure;
mod headline;
pub(crate) mod markdown;
pub(crate) mod noise;
mod pairing;
mod point;
mod relabel;
mod remarks;
mod sides;
mod table;
mod view;

use std::fmt::{self, Display};
use std::sync::LazyLock;

use infx_source::Severity;
use serde::Serialize;

use self::caveat::References;
pub use self::caveat::{Caveat, CaveatKind, Side};
pub use self::evals::EvalChange;
pub use self::failure::{Failure, FailureKind};
use self::failure::{Owed, Unusable};
use self::pairing::{Pairing, Unmatched};
pub(crate) use self::pairing::{Runs, are_usable, typical};
pub use self::point::{Change, PointComparison};
pub(crate) use self::remarks::{Remark, Topic};
pub use self::sides::{SideFiles, Sides};
pub(crate) use self::table::Section;
pub(crate) use self::view::{cache_hit_rates, output_throughput};
use crate::measurement::Measurement;
use crate::price::GpuHourPrice;
use crate::results::{FailedJob, Results};

/// How much a number varies from run to run when nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise(f64);

impl Noise {
    /// Throughput's standard deviation as a percentage, above 0 and at most 100. Latencies scale with it.
    pub fn from_percent(percent: f64) -> Option<Self> {
        (percent > 0.0 && percent <= 100.0).then_some(Self(percent / 100.0))
    }

    pub(crate) fn relative(self) -> f64 {
        self.0
    }
}

/// Reads a percentage such as `2` or `0.5%`.
impl std::str::FromStr for Noise {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = text.trim_end_matches('%').parse::<f64>().ok();
        percent.and_then(Self::from_percent).ok_or("expected a percentage above 0 and at most 100")
    }
}

impl Default for Noise {
    /// One percent.
    fn default() -> Self {
        Self(0.01)
    }
}

/// What a change amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Within the noise band.
    Unchanged,
    /// Better by more than noise.
    Improved,
    /// Worse by more than noise. For a point: in any metric, whatever the others did.
    Regressed,
    /// A [`Caveat`] spoils the comparison. For one metric: a side failed.
    NotComparable,
}

/// A point that only one side measured.
#[derive(Debug)]
pub(crate) struct Unpaired<'a> {
    pub side: Side,
    pub runs: Runs<'a>,
    pub caveats: Vec<Caveat>,
}

impl Unpaired<'_> {
    /// The dashboard answers with every curve of a model. Those that were not run again are in no table and no plot.
    pub(crate) fn is_of_interest(&self) -> bool {
        self.side == Side::New || self.runs[0].published.is_none()
    }
}

/// Two sets of results, compared.
///
/// ```
/// use infx_results::compare::{Comparison, Noise, Verdict};
/// use infx_results::{Curve, Measurement, Metric, Results, Workload};
///
/// let curve = Curve::new("owl", "h200", Workload::fixed(1024, 1024));
/// let baseline = Results::from_iter([4, 8].map(|conc| Measurement::new(curve.at(conc), 400.0)));
/// let new = Results::from_iter([Measurement::new(curve.at(4), 300.0)]);
///
/// let comparison = Comparison::new(&baseline, &new, Noise::default());
/// let change = comparison.points()[0].change(Metric::Throughput).unwrap();
/// assert_eq!((change.percent, change.verdict), (-25.0, Verdict::Regressed));
/// assert_eq!(comparison.headline(), "1 point lost. 1 point compared: 1 regressed.");
/// assert!(!comparison.passed());
/// ```
#[derive(Debug)]
pub struct Comparison<'a> {
    pub(crate) points: Vec<PointComparison<'a>>,
    pub(crate) unpaired: Vec<Unpaired<'a>>,
    ambiguous: Vec<&'a Measurement>,
    unmatched: Vec<Unmatched<'a>>,
    owed: Owed,
    evals: Vec<EvalChange<'a>>,
    failed_jobs: &'a [FailedJob],
    unusable_new: Vec<Unusable<'a>>,
    unusable_baseline: Vec<Unusable<'a>>,
    damaged: usize,
    pub(crate) has_baseline: bool,
    sides: [&'a Results; 2],
    pub(crate) prices: Vec<GpuHourPrice>,
}

impl<'a> Comparison<'a> {
    /// Compares every point and eval of `new` with the same one in `baseline`.
    pub fn new(baseline: &'a Results, new: &'a Results, noise: Noise) -> Self {
        let Pairing { pairs, only_baseline, only_new, ambiguous, unmatched } =
            Pairing::of(&baseline.measurements, &new.measurements);
        Self {
            points: point::compare(pairs, noise.relative()),
            unpaired: unpaired(Side::Baseline, &only_baseline).chain(unpaired(Side::New, &only_new)).collect(),
            ambiguous,
            unmatched,
            owed: Owed::default(),
            evals: evals::compare(baseline, new),
            failed_jobs: new.failed_jobs(),
            unusable_new: Unusable::among(new),
            unusable_baseline: Unusable::among(baseline),
            damaged: baseline.damage().count(Severity::Error) + new.damage().count(Severity::Error),
            has_baseline: !baseline.is_empty(),
            sides: [baseline, new],
            prices: Vec::new(),
        }
    }

    /// One set of results with no baseline, to print as tables or to report.
    pub fn alone(results: &'a Results) -> Self {
        static NONE: LazyLock<Results> = LazyLock::new(Results::default);
        Self::new(&NONE, results, Noise::default())
    }

    /// Adds the cost of a million tokens to every format. Of several prices, the one that names the hardware counts.
    #[must_use]
    pub fn with_prices(mut self, prices: impl IntoIterator<Item = GpuHourPrice>) -> Self {
        self.prices.extend(prices);
        self
    }

    /// Where one side's numbers came from. Of a baseline, only the runs that were compared count.
    pub(crate) fn sources(&self, side: Side) -> [(&'static str, String); 7] {
        let results = self.sides[side as usize];
        match side {
            Side::Baseline if !self.points.is_empty() => results
                .provenance
                .describe(&Vec::from_iter(self.points.iter().flat_map(|point| point.runs(side)).copied())),
            _ => results.provenance.describe(&Vec::from_iter(results.measurements())),
        }
    }

    /// The points that both sides measured, by curve and then by concurrency.
    pub fn points(&self) -> &[PointComparison<'a>] {
        &self.points
    }

    /// The points that only `side` measured.
    pub fn only_in(&self, side: Side) -> impl Iterator<Item = &'a Measurement> {
        self.unpaired.iter().filter(move |point| point.side == side).map(|point| point.runs[0])
    }

    /// Every eval score of either side.
    pub fn evals(&self) -> &[EvalChange<'a>] {
        &self.evals
    }

    /// Whether no point and no eval is usable on both sides.
    pub fn is_empty(&self) -> bool {
        !self.points.iter().any(|point| point.is_judged)
            && !self.evals.iter().any(|eval| eval.baseline.and(eval.new).is_some())
    }
}

impl Verdict {
    fn of(gain: f64, band: f64) -> Self {
        match gain {
            _ if gain > band => Self::Improved,
            _ if gain < -band => Self::Regressed,
            _ => Self::Unchanged,
        }
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unchanged => "within noise",
            Self::Improved => "improved",
            Self::Regressed => "regressed",
            Self::NotComparable => "not comparable",
        })
    }
}

fn is_just_below(lower: &[&Measurement], runs: &[&Measurement]) -> bool {
    let (lower, point) = (&lower[0].point, &runs[0].point);
    lower.conc < point.conc && lower.curve == point.curve
}

fn unpaired<'a>(side: Side, points: &[Runs<'a>]) -> impl Iterator<Item = Unpaired<'a>> {
    points.iter().enumerate().map(move |(index, runs)| {
        let lower_conc =
            points[..index].last().map(Vec::as_slice).filter(|lower| is_just_below(lower, runs) && are_usable(lower));
        Unpaired {
            side,
            runs: runs.clone(),
            caveats: caveat::find(side, runs, &References { other_side: None, lower_conc }),
        }
    })
}
