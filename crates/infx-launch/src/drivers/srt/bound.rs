//! The recipe of an edition 2026-11 job: bound to its row, and completed from its cluster's record.

use infx_config::Settings;
use infx_config::cluster::{Cluster, Fabric};
use infx_config::recipe::{Bound, Value};
use infx_source::Findings;

use crate::plan::PlanError;
use crate::plan::planner::Planner;

const BY_THE_CLUSTER: &str = "the cluster's record";

/// `None` for a job of an earlier edition, whose recipe is whole as it is.
pub(super) fn bind(planner: &mut Planner<'_>) -> Result<Option<Bound>, PlanError> {
    let job = planner.job;
    if !job.binds_a_recipe() {
        return Ok(None);
    }
    if job.is_video() {
        return Err(PlanError::Video);
    }
    let row = job.row_to_bind(&planner.image.name)?;
    let mut recipe =
        infx_matrix::bind(&row, planner.files, &Settings::load(planner.files)?).map_err(|error| match error {
            infx_matrix::Error::Source(error) => error.into(),
            _ => PlanError::from(job.invalid("SRT_RECIPE", "the path of a recipe inside the project")),
        })?;
    let cluster = planner.profile.cluster().map(|cluster| &cluster.record);
    recipe.resolve_fabric(cluster.map_or(&Fabric::default(), Cluster::fabric))?;
    if let Some(cluster) = cluster {
        set_memory(&mut recipe, cluster)?;
        set_options(&mut recipe, cluster)?;
    }
    if job.is_true("CPU_POWER") {
        let exporter = cluster.and_then(|cluster| cluster.slurm.srt_slurm.as_ref()?.cpu_power_exporter);
        let source = exporter.ok_or(PlanError::NoCpuPowerExporter)?.source;
        let route = ["telemetry", "cpu_power_exporter", "source"];
        recipe.set(&route, format!("{source:?}").to_lowercase(), BY_THE_CLUSTER)?;
    }
    if job.is_agentic() && !job.is_eval_only() && job.spec_decoding() != "none" {
        let warning =
            "InferenceX's launcher would fix the acceptance length of this speculative run, and infx does not";
        planner.warnings.push(warning.into());
    }
    Ok(Some(recipe))
}

/// Whether any value of the recipe is this name.
pub(super) fn mentions(recipe: &Bound, name: &str) -> bool {
    recipe.value().leaves().iter().any(|(_, value)| value.as_str() == Some(name))
}

fn roles(recipe: &Bound) -> Vec<(String, Value)> {
    let roles = recipe.get(&["roles"]).into_iter().flat_map(Value::entries).filter(|(_, role)| role.is_map());
    roles.map(|(name, role)| (name.to_owned(), role.clone())).collect()
}

/// Each step gets the share of a node's memory that it has of the node's GPUs.
fn set_memory(recipe: &mut Bound, cluster: &Cluster) -> Result<(), Findings> {
    let (Some(mib), per_node) = (cluster.available_cpu_dram_mib, u128::from(cluster.gpus_per_node)) else {
        return Ok(());
    };
    for (name, role) in roles(recipe) {
        let Some(gpus) = role.get(&["gpus"]).and_then(|gpus| u128::try_from(gpus.as_int()?).ok()) else { continue };
        let share = u128::from(mib) * gpus.min(per_node) / per_node;
        recipe.set(&["roles", &name, "srun_options", "mem"], format!("{share}M"), BY_THE_CLUSTER)?;
    }
    Ok(())
}

fn set_options(recipe: &mut Bound, cluster: &Cluster) -> Result<(), Findings> {
    for option in &cluster.slurm.srun_args {
        let option = option.trim_start_matches('-');
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        set_default(recipe, &["srun_options", name], value)?;
    }
    let Some(srt) = &cluster.slurm.srt_slurm else { return Ok(()) };
    if let Some(port) = srt.power_exporter_port.filter(|_| recipe.get(&["telemetry", "dcgm_exporter"]).is_some()) {
        recipe.set(&["telemetry", "dcgm_exporter", "port"], u32::from(port), BY_THE_CLUSTER)?;
    }
    // Inferred: only SGLang has this argument.
    let engine = recipe.get(&["engine", "type"]).or(recipe.get(&["engine"])).and_then(Value::as_str);
    if let Some(seconds) = srt.dist_timeout_s.filter(|_| engine == Some("sglang")) {
        for (name, _) in roles(recipe) {
            set_default(recipe, &["roles", &name, "args", "dist-timeout"], seconds)?;
        }
    }
    Ok(())
}

fn set_default(recipe: &mut Bound, route: &[&str], value: impl Into<Value>) -> Result<(), Findings> {
    if recipe.get(route).is_some() { Ok(()) } else { recipe.set(route, value, BY_THE_CLUSTER) }
}
