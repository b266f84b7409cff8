//! `srtslurm.yaml`: what srtctl is told of the fleet, the model and the images.

use indexmap::IndexMap;

use super::setting::Setting;
use super::{limits, record};
use crate::plan::PlanError;
use crate::plan::planner::Planner;
use crate::plan::scheduler::Slurm;
use crate::profile::driver::DriverSection;
use crate::profile::model::entries;
use crate::text::Text;

/// The names by which recipes ask for the job's image.
const IMAGE_ALIASES: [&str; 4] = ["dynamo-sglang", "dynamo-trtllm", "dynamo-vllm", "latest"];

/// The names that a recipe may use, and the paths that they stand for.
pub(super) type Aliases = IndexMap<String, Text>;

pub(super) fn models(planner: &Planner<'_>, section: &DriverSection) -> Result<Aliases, PlanError> {
    let job = planner.job;
    let (Some(model), Some(path)) = (&planner.settings.model, planner.model_path()?) else {
        // A bound recipe names the model by its hub id, which srtctl can download.
        if job.binds_a_recipe() {
            return Ok(Aliases::new());
        }
        let model = format!("{} in {} on {}", job.model_prefix(), job.precision(), job.framework());
        return Err(planner.refuse(&["driver", "kind"], format!("no rule sets `model.paths` for {model}")));
    };
    let alias = planner.optional(&model.alias)?.unwrap_or_else(|| job.model().to_owned());
    let as_bound = job.binds_a_recipe().then(|| format!("hf:{}", job.model()));
    let aliases = as_bound.into_iter().chain([alias]).chain(planner.literals(&section.model_aliases)?);
    Ok(aliases.map(|alias| (alias, path.clone())).collect())
}

/// Plans the import of each.
pub(super) fn images(planner: &mut Planner<'_>, section: &DriverSection) -> Result<Aliases, PlanError> {
    let file = planner.pyxis_image(&planner.image.name.clone())?;
    // A recipe repeats the row's image in either spelling, and means the job's even when another is forced.
    let written = planner.job.image();
    let spellings = [written.to_owned(), written.replace('#', "/"), written.replacen("nvcr.io/", "nvcr.io#", 1)];
    let usual = match planner.profile.cluster() {
        Some(_) => record::section(planner).map(|srt| srt.container_aliases.clone()).unwrap_or_default(),
        None => IMAGE_ALIASES.map(str::to_owned).into(),
    };
    let aliases =
        usual.into_iter().chain(spellings).chain(planner.job.binds_a_recipe().then(|| planner.image.name.clone()));
    let mut images: Aliases = aliases.map(|alias| (alias, file.clone())).collect();
    for (alias, image) in entries(&section.images) {
        let image = planner.literal(image)?;
        images.insert(planner.literal(alias)?, planner.pyxis_image(&image)?);
    }
    Ok(images)
}

pub(super) fn settings(
    planner: &Planner<'_>,
    section: &DriverSection,
    slurm: &Slurm,
    clone: Option<&Text>,
    [models, images]: [&Aliases; 2],
    overruled: &[String],
) -> Result<Setting, PlanError> {
    let table = |aliases: &Aliases| {
        Setting::Map(aliases.iter().map(|(name, path)| (name.into(), Setting::text(path))).collect())
    };
    let mut mounts = Vec::new();
    for mount in planner.profile_mounts()? {
        mounts.push((mount.from, Setting::Text(mount.to.then(if mount.read_only { ":ro" } else { "" }))));
    }
    let values = [
        ("default_account", slurm.account.as_ref().map(Setting::text)),
        ("default_partition", slurm.partition.as_ref().map(Setting::text)),
        ("default_time_limit", slurm.minutes().map(|all| Setting::text(format!("{}:{:02}:00", all / 60, all % 60)))),
        ("gpus_per_node", planner.gpus_per_node().map(|gpus| Setting::Plain(gpus.to_string()))),
        ("network_interface", Some(Setting::text(""))),
        ("srtctl_root", clone.map(Setting::text)),
        ("use_exclusive_sbatch_directive", Some(Setting::Plain(slurm.exclusive.to_string()))),
        ("model_paths", Some(table(models))),
        ("containers", Some(table(images))),
        ("default_mounts", (!mounts.is_empty()).then_some(Setting::Map(mounts))),
    ];
    let mut values: Vec<_> = values.into_iter().filter_map(|(key, value)| Some((Text::from(key), value?))).collect();
    record::add_settings(planner, &mut values)?;
    for (key, value) in entries(&section.settings).filter(|(key, _)| !limits::is_overruled_default(key, overruled)) {
        values.push((key.into(), Setting::expand(planner, value)?));
    }
    // srtctl writes both directives unless it is told not to, and Slurm has `--segment` only from 24.05 on.
    for (key, is_on) in [("use_gpus_per_node_directive", true), ("use_segment_sbatch_directive", false)] {
        if !values.iter().any(|(written, _)| written.as_literal() == Some(key)) {
            values.push((key.into(), Setting::Plain(is_on.to_string())));
        }
    }
    Ok(Setting::Map(values))
}
