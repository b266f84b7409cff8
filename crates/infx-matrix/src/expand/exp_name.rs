//! A row's `exp-name`.

use infx_config::{Settings, SpecDecoding, Worker};

use crate::{Deployment, Load, Nodes};

pub(super) fn of(deployment: &Deployment, conc: u32, settings: &Settings) -> String {
    let prefix = &deployment.model_prefix;
    if let Load::Video(video) = &deployment.load {
        let spec = video.spec.rsplit_once('.').map_or(&*video.spec, |(stem, _)| stem);
        return format!("{prefix}_video_{spec}_{}_g{}", video.set, deployment.gpus());
    }
    let offload = || deployment.kv_offload().map(|backend| format!("_kvdram-{}", backend.name));
    match (deployment.lengths(), &deployment.nodes) {
        (Some(lengths), _) => [prefix, "_", &settings.seq_len_name(lengths)].concat(),
        (None, Nodes::Single(gpus)) => {
            let name = format!("{prefix}_tp{}_conc{conc}{}", gpus.tp, offload().as_deref().unwrap_or("_kvnone"));
            match deployment.spec_decoding {
                SpecDecoding::None => name,
                mode => name + "_spec-" + mode.name(),
            }
        }
        (None, Nodes::Multi(multi)) => {
            format!(
                "{prefix}_p{}_d{}_conc{conc}{}",
                tag(&multi.prefill),
                tag(&multi.decode),
                offload().unwrap_or_default()
            )
        }
    }
}

fn tag(worker: &Worker) -> String {
    let gpus = worker.parallelism;
    let experts = if gpus.ep == 1 { String::new() } else { format!("ep{}", gpus.ep) };
    let dwdp = worker.dwdp_size.filter(|size| *size > 1).map(|size| format!("dwdp{size}")).unwrap_or_default();
    format!("{}x{}{experts}{}{dwdp}", worker.count, gpus.tp, if gpus.dp_attn { "dpa" } else { "" })
}
