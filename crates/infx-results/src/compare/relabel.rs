//! Curves that the two sides label differently: which are the same all the same, and how the others differ.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::{self, Display};

use crate::measurement::{EvalScore, Measurement};
use crate::point::{Curve, Parallelism, Topology};

/// For some curves of the baseline, the curves of the new side that stand for them.
#[derive(Default)]
pub(super) struct Counterparts<'a>(HashMap<&'a Curve, Vec<&'a Curve>>);

#[derive(Default)]
struct Measured {
    is_published: bool,
    concs: BTreeSet<u32>,
}

type Curves<'a> = BTreeMap<&'a Curve, Measured>;

impl<'a> Counterparts<'a> {
    pub(super) fn of_runs(baseline: &'a [Measurement], new: &'a [Measurement]) -> Self {
        let [baseline, new] = [baseline, new]
            .map(|runs| curves(runs.iter().map(|run| (&run.point.curve, run.point.conc, run.published.is_some()))));
        let mut counterparts = Self::published(&baseline, &new, Curve::as_published);
        counterparts.add_other_ep(&baseline, &new);
        counterparts
    }

    pub(super) fn of_evals(baseline: &'a [EvalScore], new: &'a [EvalScore]) -> Self {
        let [baseline, new] = [baseline, new]
            .map(|evals| curves(evals.iter().map(|eval| (&eval.point.curve, 0, eval.published.is_some()))));
        Self::published(&baseline, &new, Curve::as_published_eval)
    }

    /// The curves under which a baseline's `curve` is compared.
    pub(super) fn of(&self, curve: &'a Curve) -> impl Iterator<Item = &'a Curve> {
        let others = self.0.get(curve);
        others.into_iter().flatten().copied().chain(others.is_none().then_some(curve))
    }

    /// A published curve stands for each curve that the dashboard would label so.
    fn published(baseline: &Curves<'a>, new: &Curves<'a>, label: fn(&Curve) -> Curve) -> Self {
        let mut counterparts = Self::default();
        if !baseline.values().chain(new.values()).any(|curve| curve.is_published) {
            return counterparts;
        }
        let mut by_label: HashMap<Curve, Vec<&Curve>> = HashMap::new();
        new.keys().for_each(|curve| by_label.entry(label(curve)).or_default().push(curve));
        for (&curve, measured) in baseline {
            let alike = by_label.get(&label(curve)).into_iter().flatten().copied();
            let alike = Vec::from_iter(alike.filter(|other| measured.is_published || new[other].is_published));
            counterparts.0.extend((!alike.is_empty()).then_some((curve, alike)));
        }
        counterparts
    }

    /// An arm whose expert parallelism changed uses the same GPUs, at the same concurrencies. One that was added beside
    /// an old arm seldom has those, and is not paired with it.
    fn add_other_ep(&mut self, baseline: &Curves<'a>, new: &Curves<'a>) {
        let taken: HashSet<&Curve> = self.0.values().flatten().copied().collect();
        let gone = baseline.iter().filter(|(curve, _)| !new.contains_key(*curve) && !self.0.contains_key(*curve));
        let added = new.iter().filter(|(curve, _)| !baseline.contains_key(*curve) && !taken.contains(*curve));
        let is_published = baseline.values().chain(new.values()).any(|curve| curve.is_published);
        let mut arms: HashMap<_, [Vec<&Curve>; 2]> = HashMap::new();
        for (side, (&curve, measured)) in gone.map(|curve| (0, curve)).chain(added.map(|curve| (1, curve))) {
            let arm = if is_published { curve.as_published().without_ep() } else { curve.without_ep() };
            arms.entry((arm, &measured.concs)).or_default()[side].push(curve);
        }
        for [gone, added] in arms.into_values().filter(|sides| sides.iter().all(|side| side.len() == 1)) {
            self.0.insert(gone[0], added);
        }
    }
}

fn curves<'a>(points: impl Iterator<Item = (&'a Curve, u32, bool)>) -> Curves<'a> {
    let mut curves = Curves::new();
    for (curve, conc, is_published) in points {
        let measured = curves.entry(curve).or_default();
        measured.is_published |= is_published;
        measured.concs.insert(conc);
    }
    curves
}

/// A label in which two runs differ. It displays as `ep (1 in the baseline, 8 in the new results)`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Difference {
    pub field: String,
    pub baseline: String,
    pub new: String,
}

/// Every label but the concurrency and the image in which two runs differ.
pub(super) fn differences(baseline: &Measurement, new: &Measurement) -> Vec<Difference> {
    let is_published = baseline.published.is_some() || new.published.is_some();
    let [old, now] =
        [baseline, new].map(|run| if is_published { run.point.curve.as_published() } else { run.point.curve.clone() });
    let (mut before, mut after) = (labels(&old), labels(&now));
    if !before.iter().map(|(field, _)| field).eq(after.iter().map(|(field, _)| field)) {
        for (labels, curve) in [(&mut before, &old), (&mut after, &now)] {
            labels.truncate(PLAIN_LABELS);
            labels.push(("topology".into(), curve.topology.to_string()));
        }
    }
    if !baseline.checkpoint.is_empty() && !new.checkpoint.is_empty() && old.model == now.model {
        before.push(("weights".into(), baseline.checkpoint.clone()));
        after.push(("weights".into(), new.checkpoint.clone()));
    }
    let pairs = before.into_iter().zip(after).filter(|((_, baseline), (_, new))| baseline != new);
    pairs.map(|((field, baseline), (_, new))| Difference { field, baseline, new }).collect()
}

/// How many of [`labels`] come before those of the topology.
const PLAIN_LABELS: usize = 6;

fn labels(curve: &Curve) -> Vec<(String, String)> {
    let plain: [(&str, &dyn Display); PLAIN_LABELS] = [
        ("model", &curve.model),
        ("workload", &curve.workload),
        ("hardware", &curve.hardware),
        ("framework", &curve.framework),
        ("precision", &curve.precision),
        ("spec_decoding", &curve.spec_decoding),
    ];
    let mut labels = Vec::from_iter(plain.map(|(field, value)| (field.to_owned(), value.to_string())));
    let shape = |role: &'static str, Parallelism { tp, pp, dcp, pcp, ep, dp_attention }| {
        let sizes = [("tp", tp), ("pp", pp), ("dcp_size", dcp), ("pcp_size", pcp), ("ep", ep)];
        let all = sizes.map(|(field, size)| (field, size.to_string())).into_iter();
        all.chain([("dp_attention", dp_attention.to_string())])
            .map(move |(field, value)| (format!("{role}{field}"), value))
    };
    match &curve.topology {
        Topology::SingleNode(parallelism) => labels.extend(shape("", *parallelism)),
        Topology::MultiNode { disagg, prefill, decode } => {
            labels.push(("disagg".into(), disagg.to_string()));
            for (role, workers) in [("prefill_", prefill)].into_iter().chain(decode.iter().map(|it| ("decode_", it))) {
                labels.push((format!("{role}num_workers"), workers.count.to_string()));
                labels.push((format!("{role}hw"), workers.hardware.as_deref().unwrap_or_default().to_owned()));
                labels.extend(shape(role, workers.parallelism));
            }
        }
    }
    labels
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [baseline, new] =
            [&self.baseline, &self.new].map(|label| if label.is_empty() { "unstated" } else { label });
        write!(f, "{} ({baseline} in the baseline, {new} in the new results)", self.field)
    }
}
