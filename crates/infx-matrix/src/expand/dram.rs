//! The host memory that a server may fill with offloaded KV cache.

use infx_config::{Label, Repository};
use infx_source::{Diagnostic, Findings};

use super::Site;
use crate::{Nodes, decimal};

/// 3 TB, so that nodes with more memory do not get an edge.
const MOST_MIB: u64 = 2_861_022;

/// `utilization` of the node's memory, in proportion to the GPUs that the server has on the node.
pub(super) fn gigabytes(
    site: Site<'_>,
    nodes: &Nodes,
    utilization: f64,
    repository: &Repository,
) -> Result<u64, Findings> {
    let label = &site.entry.runner;
    let hardware = repository
        .runners()
        .hardware(label)
        .ok_or_else(|| missing_hardware(site, label, "DRAM offloading", repository))?;
    let per_node = u64::from(hardware.gpus_per_node);
    let gpus = match nodes {
        Nodes::Single(server) if server.gpus() > per_node => {
            let message = format!("this arm needs {} GPUs, and a node of `{label}` has {per_node}", server.gpus());
            return Err(site.error(
                "gpu-topology",
                message,
                "lower `tp`, `pp` or `pcp-size`, or make the entry multi-node",
            ));
        }
        Nodes::Single(server) => server.gpus(),
        // Only prefill offloads.
        Nodes::Multi(multi) => match multi.prefill.parallelism.gpus() {
            gpus if gpus.is_multiple_of(per_node) || per_node.is_multiple_of(gpus) => gpus.min(per_node),
            gpus => {
                let message =
                    format!("a prefill worker of {gpus} GPUs does not tile the {per_node}-GPU nodes of `{label}`");
                return Err(site.error(
                    "gpu-topology",
                    message,
                    format!("make tp x pp x pcp-size a divisor or a multiple of {per_node}"),
                ));
            }
        },
    };
    let bytes = i128::from(hardware.available_cpu_dram_mib.min(MOST_MIB) << 20);
    let share = decimal::scaled(utilization) * i128::from(gpus);
    Ok((bytes * share / (decimal::ONE * i128::from(per_node) * 1_000_000_000)) as u64)
}

/// Edition 2026-11 shares out a node's memory by its GPUs at launch, so each server must fit a node or fill several.
pub(super) fn check_fit(site: Site<'_>, repository: &Repository) -> Result<(), Findings> {
    let label = &site.entry.runner;
    let cluster = Label::new(label).cluster().and_then(|id| repository.runners().cluster(id));
    let per_node = cluster.ok_or_else(|| missing_hardware(site, label, "DRAM offloading", repository))?.gpus_per_node;
    let mut workers = site.arm.topology.workers().into_iter().filter_map(|(_, worker)| worker.gpus_per_worker);
    let ragged = workers.find(|gpus| *gpus > per_node && !gpus.is_multiple_of(per_node));
    let (gpus, help) = match (site.arm.gpus_per_worker.filter(|gpus| *gpus > per_node), ragged) {
        (Some(gpus), _) => (gpus, "lower it, or make the entry multi-node".to_owned()),
        (None, Some(gpus)) => (gpus, format!("make it a multiple of {per_node}")),
        (None, None) => return Ok(()),
    };
    let message =
        format!("`gpus-per-worker` {gpus} does not fit the {per_node}-GPU nodes of `{label}`, as `dram` needs");
    Err(site.error("gpu-topology", message, help))
}

/// Shown at the entry's runner, so that all its arms make one finding.
pub(super) fn missing_hardware(site: Site<'_>, label: &str, purpose: &str, repository: &Repository) -> Findings {
    let file = repository.runners().place().map(|place| place.location().file().to_owned());
    let message = format!("{purpose} needs the hardware facts of `{label}`, and there are none");
    let section =
        if repository.edition().binds_recipes() { "labels`, and its record under `clusters" } else { "hardware" };
    let help = format!("add `{label}` under `{section}` in {}", file.as_deref().unwrap_or("the runners file"));
    Diagnostic::error("missing-hardware", site.entry.place.location_of(&["runner"]), message)
        .with_subject(&site.entry.key)
        .with_help(help)
        .into()
}
