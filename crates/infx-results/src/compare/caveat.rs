//! What a reader must know before trusting a point's numbers.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;

use super::pairing::typical;
use crate::evidence::{Assessment, Reason};
use crate::measurement::{Measurement, Metric};
use crate::point::Topology;

/// The share of its requests that must be waiting before a server is said to queue.
const QUEUED_SHARE: f64 = 0.05;
/// How many times over TTFT must grow, beyond what explains it, to count as a jump.
const JUMP: f64 = 3.0;

/// One side of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// What is compared against.
    Baseline,
    /// What is judged.
    New,
}

/// A fact about one side's run that bears on a comparison.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Caveat {
    /// What kind of fact it is.
    pub kind: CaveatKind,
    /// Whose run it is about.
    pub side: Side,
    /// The fact and its evidence, as a predicate: `was simulated`.
    pub detail: String,
}

/// The kinds of [`Caveat`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CaveatKind {
    /// The run is labelled speculative, and did not speculate.
    DidNotSpeculate,
    /// The run speculated, and is not labelled so.
    UnlabelledSpeculation,
    /// The load generator, not the server, set the pace.
    ClientBound,
    /// The server was a simulation.
    Simulated,
    /// The run was cut short, or too many requests failed.
    Incomplete,
    /// Requests waited in the server. The runs are still comparable.
    Queued,
    /// The run's counts or times contradict each other.
    Contradictory,
    /// The run's prompts or replies are far from the lengths of its label.
    OtherLengths,
    /// The run's random prompts were in the server's prefix cache.
    WarmPrefixCache,
    /// The first event of a reply held so many tokens that TPOT is too low.
    BundledFirstEvent,
    /// The run's power cannot be right. The runs are still comparable.
    ImpossiblePower,
    /// The run had too few requests ever to reach its concurrency.
    TooFewRequests,
    /// The run has another expert parallelism than its baseline, on the same GPUs. The runs are still comparable.
    OtherTopology,
}

impl CaveatKind {
    /// Whether a run with this caveat cannot be set against one without it.
    pub fn spoils_comparison(self) -> bool {
        !matches!(self, Self::Queued | Self::ImpossiblePower | Self::OtherTopology)
    }

    /// Whether two runs that both have this caveat compare well with each other.
    pub(super) fn cancels_out(self) -> bool {
        matches!(self, Self::Simulated | Self::TooFewRequests)
    }

    pub(super) fn of(reason: &Reason) -> Self {
        match reason {
            Reason::DidNotSpeculate { .. } => Self::DidNotSpeculate,
            Reason::UnlabelledSpeculation { .. } => Self::UnlabelledSpeculation,
            Reason::ClientBound => Self::ClientBound,
            Reason::Simulated => Self::Simulated,
            Reason::OtherInputLength { .. } | Reason::OtherOutputLength { .. } | Reason::PromptsNotAsTraced => {
                Self::OtherLengths
            }
            Reason::TooFewRequests { .. } => Self::TooFewRequests,
            Reason::WarmPrefixCache => Self::WarmPrefixCache,
            Reason::BundledFirstEvent => Self::BundledFirstEvent,
            Reason::ImpossiblePower(_) => Self::ImpossiblePower,
            _ if reason.is_contradiction() => Self::Contradictory,
            _ => Self::Incomplete,
        }
    }
}

impl Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::New { "new" } else { "baseline" })
    }
}

impl Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} run {}", self.side, self.detail)
    }
}

/// Runs whose TTFT shows what `runs` would have had without a queue.
pub(super) struct References<'r, 'a> {
    /// The same point on the other side.
    pub other_side: Option<&'r [&'a Measurement]>,
    /// The same curve and side at the next lower concurrency.
    pub lower_conc: Option<&'r [&'a Measurement]>,
}

pub(super) fn find(side: Side, runs: &[&Measurement], references: &References<'_, '_>) -> Vec<Caveat> {
    // Repeats say much the same, so each kind is given in the words of the first run that has it.
    let mut kinds: BTreeMap<CaveatKind, String> = BTreeMap::new();
    for assessment in runs.iter().map(|run| run.assess()) {
        for kind in assessment.reasons().iter().map(CaveatKind::of) {
            let reasons = assessment.reasons().iter().filter(|reason| CaveatKind::of(reason) == kind);
            kinds.entry(kind).or_insert_with(|| Assessment::from_iter(reasons.cloned()).to_string());
        }
    }
    let mut found = Vec::from_iter(kinds);
    found.extend(
        queue(runs, references).map(|detail| (CaveatKind::Queued, format!("queued requests in the server: {detail}"))),
    );
    found.into_iter().map(|(kind, detail)| Caveat { kind, side, detail }).collect()
}

/// The best evidence of a queue: the server's metrics, else its log, else a jump in TTFT.
fn queue(runs: &[&Measurement], references: &References<'_, '_>) -> Option<String> {
    let run = runs.first()?;
    let (evidence, conc) = (&run.evidence, run.point.conc);
    let is_many = |waiting: f64| waiting >= f64::max(0.5, f64::from(conc) * QUEUED_SHARE);
    if let Some(waiting) = evidence.mean_queued {
        let running = evidence.most_running.map(|most| format!(" and at most {most:.0} running")).unwrap_or_default();
        return is_many(waiting).then(|| format!("its metrics show a mean of {waiting:.1} of {conc} waiting{running}"));
    }
    // With several schedulers, each logs only its own share of the cap.
    let one_scheduler = matches!(run.point.curve.topology, Topology::SingleNode(shape) if !shape.dp_attention);
    let capped = evidence.log.max_running_requests.filter(|&cap| one_scheduler && cap < conc);
    let waiting = evidence.log.median_queued.filter(|&waiting| is_many(waiting.into()));
    let jump =
        [references.other_side, references.lower_conc].into_iter().flatten().find_map(|calm| Jump::between(calm, runs));
    let logged = match (capped, waiting) {
        (Some(cap), _) => format!("its log shows running requests capped at {cap}"),
        (None, Some(waiting)) => format!("its log shows a median of {waiting} of {conc} waiting"),
        (None, None) => return jump.map(|jump| jump.explain(conc)),
    };
    Some(jump.map_or(logged.clone(), |jump| format!("{logged}, and {jump}")))
}

/// A rise in TTFT that neither slower tokens nor a higher concurrency explains.
struct Jump {
    factor: f64,
    /// The concurrency of the reference, if it is another.
    from_conc: Option<u32>,
    /// The share of a request's life that the extra wait takes up.
    waiting_share: Option<f64>,
}

impl Jump {
    fn between(calm: &[&Measurement], runs: &[&Measurement]) -> Option<Self> {
        let ratio = |metric| Some(typical(runs, metric)? / typical(calm, metric).filter(|&value| value > 0.0)?);
        let (conc, calm_conc) = (runs.first()?.point.conc, calm.first()?.point.conc);
        let load = f64::from(conc) / f64::from(calm_conc);
        let factor = ratio(Metric::Ttft)?;
        let explained = ratio(Metric::Tpot).unwrap_or(1.0).max(load);
        let wait = typical(runs, Metric::Ttft)? - typical(calm, Metric::Ttft)?;
        let waiting_share = typical(runs, Metric::E2el).filter(|&life| life > wait).map(|life| wait / life);
        let jumped = factor >= JUMP * explained && waiting_share.is_none_or(|share| share >= QUEUED_SHARE);
        jumped.then_some(Self { factor, from_conc: (calm_conc != conc).then_some(calm_conc), waiting_share })
    }

    /// By Little's law, the share of requests waiting is the share of its life that each waits.
    fn explain(&self, conc: u32) -> String {
        let running = self
            .waiting_share
            .map(|share| format!(", as if about {:.0} of {conc} ran at once", f64::from(conc) * (1.0 - share)));
        format!("{self}{}", running.unwrap_or_default())
    }
}

impl Display for Jump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.from_conc {
            Some(conc) => write!(f, "TTFT is {:.0} times that at concurrency {conc}", self.factor),
            None => write!(f, "TTFT is {:.0} times the other run's", self.factor),
        }
    }
}
