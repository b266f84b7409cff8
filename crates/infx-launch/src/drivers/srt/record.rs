//! What a cluster's record adds to `srtslurm.yaml` (edition 2026-11).

use infx_config::cluster::{HostSetup, SquashDir, SrtSlurm};
use infx_config::recipe::Bound;
use serde_json::Value as Json;

use super::bound::mentions;
use super::cluster::Aliases;
use super::setting::Setting;
use crate::plan::PlanError;
use crate::plan::planner::Planner;
use crate::profile::cluster::{ClusterFleet, cache, host_path};
use crate::profile::model::Cache;
use crate::text::{Text, command_line, text};

/// The images of the helpers, unless the profile's `driver.images` names others. The record has no key for them.
const NGINX: &str = "nginx:1.27.4";
const DCGM_EXPORTER: &str = "nvcr.io/nvidia/k8s/dcgm-exporter:4.6.0-4.8.3-distroless";
pub(super) const DIRECTIVES: &str = "default_sbatch_directives";

/// The record's `srt-slurm` section, if the fleet is a cluster that has one.
pub(super) fn section<'a>(planner: &Planner<'a>) -> Option<&'a SrtSlurm> {
    planner.profile.cluster()?.record.slurm.srt_slurm.as_ref()
}

pub(super) fn add_models(planner: &Planner<'_>, models: &mut Aliases) -> Result<(), PlanError> {
    for (name, path) in planner.profile.cluster().into_iter().flat_map(ClusterFleet::models) {
        models.entry(name.to_owned()).or_insert(planner.expand(&path)?);
    }
    Ok(())
}

/// Adds the helpers' images that the recipe asks for, and plans their import.
pub(super) fn add_helpers(planner: &mut Planner<'_>, recipe: &Bound, images: &mut Aliases) -> Result<(), PlanError> {
    let squash = planner.profile.cluster().and_then(|cluster| cluster.squash(planner.job, true));
    let dirs = squash.map(|squash| squash.helper_dirs.clone()).unwrap_or_default();
    let nginx = section(planner).into_iter().flat_map(|srt| &srt.nginx_aliases).map(|it| (&**it, NGINX, &dirs.nginx));
    for (alias, image, dir) in nginx.chain([("dcgm-exporter", DCGM_EXPORTER, &dirs.dcgm_exporter)]) {
        if mentions(recipe, alias) && !images.contains_key(alias) {
            let overrides: &[SquashDir] = dir.as_slice();
            let own = squash.and_then(|squash| serde_json::from_value::<Cache>(cache(squash, overrides, true)).ok());
            images.insert(alias.to_owned(), planner.pyxis_image_in(own.as_ref(), image)?);
        }
    }
    Ok(())
}

/// The folder of the jobs' outputs, if the record names one.
pub(super) fn outputs(planner: &Planner<'_>) -> Result<Option<Text>, PlanError> {
    section(planner).and_then(|srt| srt.outputs.as_ref()).map(|path| planner.expand(&host_path(path))).transpose()
}

/// Adds the record's keys to those that the profile gave.
pub(super) fn add_settings(planner: &Planner<'_>, values: &mut Vec<(Text, Setting)>) -> Result<(), PlanError> {
    let Some(cluster) = planner.profile.cluster() else { return Ok(()) };
    let srt = section(planner);
    let switch = |is_on: bool| Setting::Plain(is_on.to_string());
    let segment = if planner.job.is_multinode() { srt.and_then(|srt| srt.segment_directive) } else { Some(false) };
    let setup = srt.and_then(|srt| srt.host_setup.as_ref());
    let own = [
        ("cluster", Some(Setting::text(&cluster.id))),
        ("network_interface", srt.map(|srt| Setting::text(&srt.network_interface))),
        ("output_dir", outputs(planner)?.map(Setting::Text)),
        ("use_segment_sbatch_directive", segment.map(switch)),
        ("use_gpus_per_node_directive", srt.and_then(|srt| srt.gpus_per_node_directive).map(switch)),
        (DIRECTIVES, directives(cluster)),
        ("default_host_setup", setup.map(|setup| host_setup(planner, cluster, setup))),
    ];
    values.extend(own.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
    for (key, value) in srt.iter().flat_map(|srt| srt.extra.iter()) {
        if values.iter().any(|(written, _)| written.as_literal() == Some(key)) {
            return Err(PlanError::RepeatedSetting { key: key.to_owned() });
        }
        values.push((key.into(), Setting::literal(&serde_json::to_value(value).unwrap_or(Json::Null))));
    }
    Ok(())
}

fn directives(cluster: &ClusterFleet) -> Option<Setting> {
    let (record, slurm) = (&cluster.record, &cluster.record.slurm);
    let needs_gres = slurm.srt_slurm.as_ref().is_some_and(|srt| srt.gpus_per_node_directive == Some(false));
    let gres = slurm.gres.as_ref().filter(|_| needs_gres);
    let directives = [
        (!slurm.exclude.is_empty()).then(|| ("exclude", slurm.exclude.join(","))),
        cluster.cpu_request().map(|(option, count)| (option, count.to_string())),
        gres.map(|gres| ("gres", gres.replace("{gpus}", &record.gpus_per_node.to_string()))),
    ];
    let given = Vec::from_iter(directives.into_iter().flatten().map(|(name, it)| (name.into(), Setting::text(it))));
    (!given.is_empty()).then_some(Setting::Map(given))
}

fn host_setup(planner: &Planner<'_>, cluster: &ClusterFleet, setup: &HostSetup) -> Setting {
    let resolved = |value: &str| cluster.record.fabric().resolve(value).map_or_else(|_| value.to_owned(), Into::into);
    let variables = setup.env.iter().map(|(name, value)| format!("{name}={}", resolved(value)).into());
    let script = ["bash".into(), text![planner.workspace, "/", &setup.script]];
    let words = Vec::from_iter([Text::from("env")].into_iter().chain(variables).chain(script));
    let entries = [
        ("commands", Some(Setting::List(vec![Setting::text(command_line(&words))]))),
        ("timeout_seconds", setup.timeout_s.map(|seconds| Setting::Plain(seconds.to_string()))),
        ("nodes", setup.nodes.map(|_| Setting::text("all"))),
    ];
    Setting::Map(entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect())
}
