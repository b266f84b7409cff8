//! What a result says about its point: the numbers, and the facts that qualify them.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use infx_source::{Diagnostic, Severity};
use serde::Serialize;

use crate::dashboard::Published;
use crate::evidence::{Assessment, Evidence, Label, Reason, Samples};
use crate::input::Locator;
pub use crate::metric::Metric;
use crate::point::Point;

/// One run of one point.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// What was measured.
    pub point: Point,
    /// The weights that were served, or empty.
    pub checkpoint: String,
    /// The container image, or empty.
    pub image: String,
    /// The recipe's fingerprint, or empty.
    pub fingerprint: String,
    /// Where the result was read.
    pub origin: Origin,
    /// How much of an agentic run's prompts came from a cache.
    pub cache_hits: CacheHits,
    /// Output tokens per second per GPU: per decode GPU, if a fixed-length run has a decode role.
    pub output_throughput: Option<f64>,
    /// The share of all GPUs that `output_throughput` is divided by.
    pub(crate) output_gpu_share: Option<f64>,
    pub(crate) published: Option<Arc<Published>>,
    pub(crate) values: BTreeMap<Metric, f64>,
    pub(crate) evidence: Evidence,
}

impl Measurement {
    /// A run that was not read from a file, with its throughput per GPU.
    pub fn new(point: Point, throughput: f64) -> Self {
        let evidence = Evidence { is_agentic: point.curve.workload.is_agentic(), ..Evidence::default() };
        let [checkpoint, image, fingerprint] = Default::default();
        let (origin, cache_hits, values) = (Origin::nowhere(), CacheHits::default(), BTreeMap::new());
        let (output_throughput, output_gpu_share, published) = (None, Some(1.0), None);
        Self {
            point,
            checkpoint,
            image,
            fingerprint,
            origin,
            cache_hits,
            output_throughput,
            output_gpu_share,
            published,
            values,
            evidence,
        }
        .with(Metric::Throughput, throughput)
    }

    /// Sets a metric. A value that is negative or not finite fails the run.
    #[must_use]
    pub fn with(mut self, metric: Metric, value: f64) -> Self {
        if value.is_finite() && value >= 0.0 {
            self.values.insert(metric, value);
        } else {
            self.evidence.reported.push(Reason::Unreadable(format!("`{}` is {value}", metric.key())));
        }
        self
    }

    /// Sets how many requests succeeded, and how many were to be sent.
    #[must_use]
    pub fn with_requests(mut self, completed: u64, requested: u64) -> Self {
        (self.evidence.counts.completed, self.evidence.counts.requested) = (Some(completed), Some(requested));
        self
    }

    /// The value of `metric`, if the result has one.
    pub fn value(&self, metric: Metric) -> Option<f64> {
        self.values.get(&metric).copied()
    }

    /// Holds the run to its label and to itself.
    pub fn assess(&self) -> Assessment {
        self.assess_allowing(None)
    }

    pub(crate) fn assess_allowing(&self, max_failure_rate: Option<f64>) -> Assessment {
        let curve = &self.point.curve;
        let label = Label {
            conc: Some(self.point.conc),
            lengths: curve.workload.lengths(),
            spec_decoding: Some(&curve.spec_decoding),
            max_failure_rate,
        };
        let least = self.value(Metric::Throughput).into_iter().chain(self.output_throughput).reduce(f64::min);
        self.evidence.assess(label, least, self.value(Metric::Tpot))
    }

    /// The value of `metric`, unless it is a latency of zero: that means that nothing was timed.
    pub(crate) fn measured(&self, metric: Metric) -> Option<f64> {
        self.value(metric).filter(|&value| value > 0.0 || metric == Metric::Throughput)
    }

    /// Whether these are one result stored twice, as in an artifact and in the collected array.
    pub(crate) fn is_copy_of(&self, other: &Self) -> bool {
        self.values == other.values
            && self.recipe() == other.recipe()
            && self.point == other.point
            && self.assess().is_usable() == other.assess().is_usable()
    }

    /// Runs of a point that agree in these are repeats.
    pub(crate) fn recipe(&self) -> [&str; 3] {
        [&self.checkpoint, &self.fingerprint, &self.image]
    }
}

/// Shares of prompt tokens, from 0 to 1. They explain a result, and are not judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CacheHits {
    /// Found in the GPUs' cache.
    pub gpu: Option<f64>,
    /// Found in host memory, or another external cache.
    pub external: Option<f64>,
    /// Found in any cache.
    pub overall: Option<f64>,
    /// What a cache without a limit would have found.
    pub theoretical: Option<f64>,
}

impl CacheHits {
    pub(crate) const NAMES: [&str; 4] = ["GPU", "external", "overall", "theoretical"];

    /// In the order of [`NAMES`](Self::NAMES).
    pub(crate) fn rates(self) -> [Option<f64>; 4] {
        [self.gpu, self.external, self.overall, self.theoretical]
    }
}

/// One score of an accuracy evaluation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EvalScore {
    /// The deployment that was evaluated.
    pub point: Point,
    /// The task, such as `gsm8k`.
    pub task: String,
    /// Which of the task's scores this is: `strict`, `flexible`, `accuracy`, or lm-eval's own name.
    pub metric: String,
    /// The score.
    pub score: f64,
    /// Its standard error, as reported or from the number of samples.
    pub standard_error: Option<f64>,
    /// Where the score was read.
    pub origin: Origin,
    pub(crate) samples: Samples,
    /// As for a perplexity.
    pub(crate) lower_is_better: bool,
    /// Whether it is from a row of collected evals, and not from lm-eval's own file.
    pub(crate) is_collected: bool,
    pub(crate) published: Option<Arc<Published>>,
}

impl EvalScore {
    /// Holds the score to the size of its task, and to itself.
    pub fn assess(&self) -> Assessment {
        self.samples.assess(self.is_share().then_some(self.score))
    }

    /// Whether the score is a share of right answers.
    pub(crate) fn is_share(&self) -> bool {
        ["strict", "flexible", "accuracy"].contains(&self.metric.as_str())
    }
}

/// A place in a result file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The file. It is empty for a result that was built in memory.
    pub path: Arc<Path>,
    /// The line on which the result begins, from 1.
    pub line: usize,
    pub(crate) column: usize,
    /// Whether the file is an array of results.
    pub(crate) in_array: bool,
}

impl Origin {
    /// A finding that points here.
    pub(crate) fn finding(
        &self,
        locator: &mut Locator,
        severity: Severity,
        rule: &'static str,
        message: &str,
    ) -> Diagnostic {
        let mut finding = locator.error(rule, &self.path, (self.line, self.column), message);
        finding.severity = severity;
        finding
    }

    fn nowhere() -> Self {
        Self { path: Path::new("").into(), line: 1, column: 1, in_array: false }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)?;
        if self.line > 1 { write!(f, ":{}", self.line) } else { Ok(()) }
    }
}
