//! Makes results of a load generator's own files, which say little about what was served.

use std::num::NonZeroU32;

use super::record::{ClientRun, Malformed};
use crate::measurement::{Measurement, Origin};
use crate::point::{Curve, Parallelism, Topology, Workload};

/// Runs whose mean lengths are within this ratio are of one workload.
const SAME_LENGTHS: f64 = 1.2;

/// What a load generator's own files leave unsaid. Processed results keep their own labels.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Labels {
    /// The model's short name. By default, the name in each file.
    pub model: Option<String>,
    /// The GPU type.
    pub hardware: Option<String>,
    /// The serving framework.
    pub framework: Option<String>,
    /// The weights' precision.
    pub precision: Option<String>,
    /// The speculative decoding method, or `none`. Without it, a run is not held to either.
    pub spec_decoding: Option<String>,
    /// How many GPUs served. Without it, figures per GPU are those of the whole server.
    pub gpus: Option<NonZeroU32>,
    /// The input and output lengths. Without them, runs are told apart by their mean lengths.
    pub lengths: Option<(u32, u32)>,
}

impl Labels {
    /// A result for each run, in their order.
    pub(super) fn apply(&self, runs: &[(Origin, ClientRun)]) -> Vec<Result<Measurement, Malformed>> {
        let workloads = workloads(Vec::from_iter(runs.iter().map(|(_, run)| run.mean_lengths())));
        runs.iter().zip(workloads).map(|((origin, run), measured)| self.result(origin, run, measured)).collect()
    }

    fn result(&self, origin: &Origin, run: &ClientRun, measured: Workload) -> Result<Measurement, Malformed> {
        let workload = self.lengths.or(run.lengths).map_or(measured, |(isl, osl)| Workload::fixed(isl, osl));
        let text = |label: &Option<String>| label.clone().unwrap_or_default();
        let mut curve = Curve::new(self.model.as_ref().unwrap_or(&run.model), text(&self.hardware), workload);
        (curve.framework, curve.precision) = (text(&self.framework), text(&self.precision));
        curve.spec_decoding = self.spec_decoding.as_ref().map_or(curve.spec_decoding, |method| method.to_lowercase());
        let gpus = self.gpus.map_or(1, NonZeroU32::get);
        curve.topology = Topology::SingleNode(Parallelism::new(gpus));
        let mut result = run.measurement(&curve, gpus.into(), origin)?;
        result.evidence.gpus_unstated = self.gpus.is_none();
        result.evidence.speculation_unstated = self.spec_decoding.is_none();
        Ok(result)
    }
}

/// No lengths if all runs are alike. Otherwise each is labelled with the longest means of those that it is like.
fn workloads(means: Vec<Option<[f64; 2]>>) -> Vec<Workload> {
    let is_like = |a: &[f64; 2], b: &[f64; 2]| (0..2).all(|at| a[at].max(b[at]) <= a[at].min(b[at]) * SAME_LENGTHS);
    let mut longest_first = Vec::from_iter(means.iter().flatten());
    longest_first.sort_by(|a, b| (b[0] + b[1]).total_cmp(&(a[0] + a[1])));
    let mut labels: Vec<&[f64; 2]> = Vec::new();
    for lengths in longest_first {
        if !labels.iter().any(|label| is_like(label, lengths)) {
            labels.push(lengths);
        }
    }
    let workload = |lengths: &Option<[f64; 2]>| {
        let label = labels.iter().find(|label| labels.len() > 1 && lengths.is_some_and(|own| is_like(label, &own)));
        label.map_or(Workload::UNSTATED, |[isl, osl]| Workload::fixed(isl.round() as u32, osl.round() as u32))
    };
    means.iter().map(workload).collect()
}
