//! The points that a row of a plan will measure.

use infx_config::Worker;
use infx_matrix::{Deployment, Nodes, Row};

use crate::point::{Curve, Parallelism, Point, Topology, Workers, Workload};

impl Point {
    /// The points at which `row` is benchmarked: none, if it only runs an eval.
    pub(crate) fn benchmarked_by(row: &Row) -> Vec<Self> {
        let concs = if row.is_eval_only() { &[][..] } else { &row.conc[..] };
        concs.iter().map(|&conc| Self { curve: curve(&row.deployment), conc }).collect()
    }

    /// The points at which `row` is evaluated, as far as every form of eval result records them.
    pub(crate) fn evaluated_by(row: &Row) -> Vec<Self> {
        let also_evaluates =
            row.runs_eval() && row.deployment.multi_node().is_none() && row.deployment.lengths().is_some();
        let concs = match row.eval.all_concs {
            _ if !row.is_eval_only() && !also_evaluates => Vec::new(),
            Some(true) => row.conc.to_vec(),
            _ => vec![row.eval.conc.unwrap_or(row.conc.highest())],
        };
        concs.into_iter().map(|conc| Self { curve: curve(&row.deployment), conc }.into_eval_key()).collect()
    }

    /// Collected eval rows have no pipeline or context sizes, and InferenceX's single-node
    /// metadata has `ep` 1 and no data-parallel attention whatever ran.
    pub(crate) fn into_eval_key(self) -> Self {
        let mut point = self.into_evaluated();
        for shape in point.curve.topology.shapes_mut() {
            (shape.pp, shape.dcp, shape.pcp) = (1, 1, 1);
        }
        if let Topology::SingleNode(shape) = &mut point.curve.topology {
            (shape.ep, shape.dp_attention) = (1, false);
        }
        point
    }
}

fn curve(deployment: &Deployment) -> Curve {
    let backend = deployment.kv_offload().map(|backend| backend.name.as_str());
    let agentic = || Workload::agentic(backend.map(|_| "dram"), backend);
    let topology = match &deployment.nodes {
        Nodes::Single(shape) => Topology::SingleNode(parallelism(*shape)),
        Nodes::Multi(multi) => Topology::MultiNode {
            disagg: multi.disagg,
            prefill: workers(&multi.prefill),
            decode: (multi.decode.count > 0).then(|| workers(&multi.decode)),
        },
    };
    Curve {
        model: deployment.model_prefix.clone(),
        workload: deployment
            .lengths()
            .map_or_else(agentic, |lengths| Workload::Fixed { isl: lengths.isl, osl: lengths.osl }),
        hardware: deployment.runner.clone(),
        framework: deployment.framework.clone(),
        precision: deployment.precision.clone(),
        spec_decoding: deployment.spec_decoding.name().to_owned(),
        topology,
    }
}

fn workers(worker: &Worker) -> Workers {
    let hardware = worker.hardware.given().map(|hardware| hardware.as_str().into());
    Workers { count: worker.count, parallelism: parallelism(worker.parallelism), hardware }
}

fn parallelism(shape: infx_config::Parallelism) -> Parallelism {
    Parallelism {
        tp: shape.tp,
        pp: shape.pp,
        dcp: shape.dcp_size,
        pcp: shape.pcp_size,
        ep: shape.ep,
        dp_attention: shape.dp_attn,
    }
}
