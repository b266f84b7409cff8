//! What all the rows of an arm have in common.

use infx_config::{Lengths, Repository, Topology, Worker, Workload, Written};
use infx_source::{Diagnostic, Error, Findings};

use super::node_count::NodeCounter;
use super::{Site, dram};
use crate::row::{AGENTIC_SECONDS, max_model_len};
use crate::{Deployment, Load, MultiNode, Nodes, Selection};

pub(super) fn of(
    site: Site<'_>,
    repository: &Repository,
    counter: &mut NodeCounter<'_>,
    selection: &Selection,
) -> Result<Deployment, Error> {
    let Site { entry, scenario, arm, .. } = site;
    let edition = repository.edition();
    // With bound recipes, binding gives the count.
    let counts_here = edition.counts_nodes() && !edition.binds_recipes();
    let multi = |prefill: Worker, decode: Worker, node_count| {
        let kv_p2p_transfer = arm.kv_p2p_transfer.clone();
        Nodes::Multi(Box::new(MultiNode { prefill, decode, disagg: entry.disagg, kv_p2p_transfer, node_count }))
    };
    let nodes = match &arm.topology {
        &Topology::SingleNode(mut gpus) => {
            gpus.ep = selection.max_ep.filter(|_| site.is_fixed_length()).map_or(gpus.ep, |max| gpus.ep.min(max));
            Nodes::Single(gpus)
        }
        Topology::Aggregated { worker, nodes, .. } => {
            let mut idle = worker.clone();
            (idle.count, idle.additional_settings) = (0, Written::Absent);
            multi(worker.clone(), idle, counts_here.then_some(*nodes))
        }
        Topology::PrefillDecode { prefill, decode, .. } => {
            let count = counts_here.then(|| counter.count(site, [prefill, decode]));
            multi(prefill.clone(), decode.clone(), count.transpose()?)
        }
    };
    let load = match (scenario.workload, &scenario.video) {
        (Workload::Fixed { lengths, require_power: true, .. }, _) if lengths != Lengths::EVAL => {
            let Lengths { isl, osl } = Lengths::EVAL;
            let message = format!("`require-power` works only at isl {isl} and osl {osl}");
            let found = Diagnostic::error("require-power", scenario.place.location_of(&["require-power"]), message);
            return Err(Findings::from(found.with_subject(&entry.key).with_help("delete it")).into());
        }
        (Workload::Fixed { lengths, require_power, .. }, _) => {
            Load::Fixed { lengths, max_model_len: max_model_len(lengths), require_power }
        }
        (Workload::Agentic { dram_utilization, .. }, _) => {
            let total_cpu_dram_gb = match (&arm.kv_offload, dram_utilization) {
                (None, _) => 0,
                (Some(_), Some(share)) => dram::gigabytes(site, &nodes, share, repository)?,
                (Some(_), None) => dram::check_fit(site, repository).map(|()| 0)?,
            };
            let (kv_offload, require_power) = (arm.kv_offload.clone(), arm.require_power);
            Load::Agentic { kv_offload, total_cpu_dram_gb, duration: AGENTIC_SECONDS, require_power }
        }
        (_, Some(video)) => Load::Video(video.clone()),
        // Only a later `infx-config` has another kind.
        (other, None) => {
            let message = format!("this version of infx-matrix cannot expand `{}`", other.kind());
            return Err(site.error("invalid-value", message, "update infx-matrix").into());
        }
    };
    let recipe = |is_for_evals| {
        let mut named = arm.recipes.iter().map(|named| named.reference()).filter(|_| edition.binds_recipes());
        named.find(|reference| reference.is_for_evals() == is_for_evals).map(|reference| reference.to_string())
    };
    Ok(Deployment {
        image: entry.image.clone(),
        model: entry.model.clone(),
        model_prefix: entry.model_prefix.clone(),
        precision: entry.precision.clone(),
        framework: entry.framework.clone(),
        runner: entry.runner.clone(),
        spec_decoding: arm.spec_decoding,
        router: arm.router.clone(),
        gpus_per_worker: arm.gpus_per_worker,
        srt_recipe: recipe(false),
        eval_srt_recipe: recipe(true),
        power: arm.power,
        cpu_power: arm.cpu_power,
        extra: arm.extra.clone(),
        nodes,
        load,
    })
}
