//! A cluster's record in `runners.yaml` (edition 2026-11), as the lowest layer of a profile.
//!
//! What only srt-slurm understands is not here: the `srt` driver reads it from the record.

use std::sync::Arc;

use infx_config::Runners;
use infx_config::cluster::{Cluster, Import, KeyStyle, LockFile, ModelSource, Squash, SquashDir, Visibility};
use infx_source::{Diagnostic, Findings, Location, Source, yaml};
use serde_json::{Map, Value as Json, json};

use super::VERSION;
use super::load::ProfileFile;
use super::template::escape;
use crate::job::Job;

/// One cluster among the runners.
#[derive(Clone, Debug)]
pub(crate) struct ClusterFleet {
    pub(crate) id: String,
    pub(crate) record: Cluster,
    runners: Arc<Runners>,
}

impl ClusterFleet {
    /// The cluster with this id, or of this runner, or else the first that has runners of this fleet.
    pub(crate) fn find(runners: &Arc<Runners>, name: &str) -> Option<Self> {
        let by_id = runners.clusters().find(|(id, _)| *id == name);
        let by_fleet = || runners.clusters().find(|(id, _)| runners.cluster_fleets(id).contains(&name));
        let (id, record) = by_id.or_else(|| runners.cluster_of(name)).or_else(by_fleet)?;
        Some(Self { id: id.to_owned(), record: record.clone(), runners: Arc::clone(runners) })
    }

    /// Its id, and the fleets of its runners.
    pub(crate) fn names(&self) -> Vec<String> {
        [&*self.id].into_iter().chain(self.runners.cluster_fleets(&self.id)).map(str::to_owned).collect()
    }

    /// The record as a profile: for this job, or else what holds for every job.
    pub(super) fn profile(&self, job: Option<&Job>) -> Result<ProfileFile, Findings> {
        let (record, slurm) = (&self.record, &self.record.slurm);
        let mut profile = json!({
            "schema": VERSION,
            "fleet": self.id,
            "hardware": {"gpus_per_node": record.gpus_per_node, "arch": format!("{:?}", record.arch).to_lowercase()},
            "scheduler": {
                "kind": "slurm",
                "partition": escape(job.and_then(|job| self.partition(job)).unwrap_or(&slurm.partition)),
                "account": slurm.account.as_deref().map(escape),
                "exclusive": slurm.exclusive,
            },
            "container": {"kind": "pyxis"},
        });
        if !slurm.exclude.is_empty() {
            profile["exclude"] = json!([{"nodes": slurm.exclude, "reason": "the cluster's `exclude`"}]);
        }
        job.into_iter().for_each(|job| self.add_job(&mut profile, job));
        let path = format!("(the cluster {} as a profile)", self.id);
        let unwritable = |error: serde_json::Error| {
            Findings::from(Diagnostic::error("invalid-value", Location::file_start(&path), error.to_string()))
        };
        ProfileFile::parse(Source::new(&path, yaml::to_string(&profile).map_err(unwritable)?))
    }

    /// A sweep's runners are not listed, so its jobs go where the first runner of their label would.
    fn partition(&self, job: &Job) -> Option<&str> {
        let label = job.get("RUNNER_TYPE").unwrap_or_default();
        let named = self.runners.names(label).iter().map(String::as_str);
        let is_ours = |runner: &&str| self.runners.cluster_of(runner).is_some_and(|(id, _)| id == self.id);
        self.runners.partition_of([job.runner_name(), label].into_iter().chain(named).find(is_ours)?)
    }

    fn add_job(&self, profile: &mut Json, job: &Job) {
        let (slurm, srt) = (&self.record.slurm, self.record.slurm.srt_slurm.as_ref());
        let by_srtctl = job.binds_a_recipe() && job.given("BENCH_SCRIPT_OVERRIDE").is_none();
        let of_srtctl = srt.iter().flat_map(|srt| &srt.env).map(|(name, value)| (name.as_str(), value.clone()));
        let env = of_srtctl.chain(self.record.environment()).filter(|(name, _)| !job.states(name));
        profile["env"] = env.map(|(name, value)| (name, escape(&value))).collect();
        profile["mounts"] = self.mounts(job).into();
        if let Some(path) = self.staged_model(job) {
            profile["model"] = json!({"paths": [path]});
        }
        if let Some(squash) = self.squash(job, by_srtctl) {
            profile["container"]["cache"] = cache(squash, &framework_dirs(squash, job), by_srtctl);
        }
        let scheduler = &mut profile["scheduler"];
        if !by_srtctl {
            let cpus = self.cpu_request().map(|(option, count)| format!("--{option}={count}"));
            scheduler["gres"] = slurm.gres.as_ref().map(|gres| gres.replace("{gpus}", "{GPU_COUNT}")).into();
            scheduler["args"] = cpus.iter().chain(&slurm.salloc_args).map(|option| escape(option)).collect();
            scheduler["step_args"] = slurm.srun_args.iter().map(|option| escape(option)).collect();
            return;
        }
        if !job.is_multinode() {
            scheduler["exclusive"] = srt.is_none_or(|srt| srt.single_node_exclusive).into();
        }
        profile["driver"] = json!({"kind": "srt"});
        let Some(srt) = srt else { return };
        let minutes = srt.single_node_time_limit.filter(|_| !job.is_multinode()).map(|minutes| format!("{minutes}m"));
        let usual = srt.default_time_limit.as_ref().map(|time| time.replacen(':', "h", 1).replacen(':', "m", 1) + "s");
        profile["scheduler"]["time"] = minutes.or(usual).into();
        if let Some(root) = &srt.uv_cache_root {
            profile["env"]["UV_CACHE_DIR"] = host_path(root).into();
        }
        if let Some(root) = &srt.shared_run_root {
            profile["driver"] = json!({"kind": "srt", "scratch": host_path(root), "stage_workspace": true});
        }
        if srt.preflight == Some(false) {
            profile["driver"]["args"] = json!(["--no-preflight"]);
        }
    }

    /// Slurm's option for the CPUs of a job, and its value.
    pub(crate) fn cpu_request(&self) -> Option<(&'static str, u32)> {
        let slurm = &self.record.slurm;
        let per_task = slurm.cpus_per_task.map(|count| ("cpus-per-task", count));
        per_task.or(slurm.cpus_per_gpu.map(|count| ("cpus-per-gpu", count)))
    }

    /// By the path in the container.
    fn mounts(&self, job: &Job) -> Map<String, Json> {
        let Some(srt) = &self.record.slurm.srt_slurm else { return Map::new() };
        let agentic = srt.agentic_volume_mounts.iter().filter(|_| job.is_agentic() && job.is_multinode());
        let volumes = srt.volume_mounts.iter().chain(agentic).filter_map(|(name, to)| Some((self.volume(name)?, to)));
        let paths = srt.mounts.iter().chain(&srt.workspace_mounts).map(|(from, to)| (host_path(from), to));
        volumes.chain(paths).map(|(from, to)| (escape(to), from.into())).collect()
    }

    fn volume(&self, name: &str) -> Option<String> {
        Some(host_path(&self.record.slurm.volumes.get(name)?.path))
    }

    /// Each staged model's name, and the template of its folder.
    pub(crate) fn models(&self) -> impl Iterator<Item = (&str, String)> {
        self.record.models.entries.iter().filter_map(|(name, model)| {
            Some((name.as_str(), format!("{}/{}", self.volume(&model.root)?.trim_end_matches('/'), escape(&model.dir))))
        })
    }

    /// Inferred: the entry that is named as the model's hub id ends. Upstream keeps exceptions in its code.
    fn staged_model(&self, job: &Job) -> Option<String> {
        let source = self.record.slurm.srt_slurm.as_ref().and_then(|srt| srt.single_node_models);
        let wanted =
            job.model().rsplit('/').next().filter(|_| job.is_multinode() || source == Some(ModelSource::Staged))?;
        let alike = self.models().filter(|(name, _)| name.eq_ignore_ascii_case(wanted));
        alike.min_by_key(|(name, _)| *name != wanted).map(|(_, path)| path)
    }

    /// The image cache, if this job uses it.
    pub(crate) fn squash(&self, job: &Job, by_srtctl: bool) -> Option<&Squash> {
        let imports = |it: &&Squash| if job.is_multinode() { it.multi_node_import } else { it.single_node_import };
        self.record.slurm.squash.as_ref().filter(|squash| !by_srtctl || imports(squash))
    }
}

/// The template of a host path, which may start with `~`.
pub(crate) fn host_path(path: &str) -> String {
    path.strip_prefix('~').map_or_else(|| escape(path), |rest| format!("{{home}}{}", escape(rest)))
}

/// What replaces the cache's settings for this job's image, the most particular first.
fn framework_dirs(squash: &Squash, job: &Job) -> Vec<SquashDir> {
    let Some(framework) = squash.framework_dirs.get(job.framework()) else { return Vec::new() };
    let mut own = SquashDir::default();
    (own.dir, own.key_style, own.import) = (framework.dir.clone(), framework.key_style, framework.import);
    framework.model_prefixes.get(job.model_prefix()).cloned().into_iter().chain([own]).collect()
}

/// A profile's `container.cache`. It is null where the image must be pulled on each node by pyxis.
pub(crate) fn cache(squash: &Squash, overrides: &[SquashDir], by_srtctl: bool) -> Json {
    let key_style = overrides.iter().find_map(|it| it.key_style).unwrap_or(squash.key_style);
    let import_on = match overrides.iter().find_map(|it| it.import).unwrap_or(squash.import) {
        Import::Unchecked => "unchecked",
        // srtctl gets its nodes only after the import, so a node's own cache cannot be filled or checked for it.
        Import::PreStaged if by_srtctl && squash.visibility == Visibility::NodeLocal => "unchecked",
        _ if by_srtctl && squash.visibility == Visibility::NodeLocal => return Json::Null,
        Import::PreStaged => "never",
        Import::SubmitHost => "login",
        _ => "job",
    };
    json!({
        "dir": host_path(overrides.iter().find_map(|it| it.dir.as_ref()).unwrap_or(&squash.dir)),
        "import_on": import_on,
        "key": if key_style == KeyStyle::Underscore { "underscore" } else { "plus" },
        "strip": (key_style == KeyStyle::PlusStripNvcr).then_some("nvcr.io/"),
        "lock": (squash.lock_file == LockFile::LocksDir).then_some("{dir}/.locks/{image_key}.lock"),
        "lock_timeout": format!("{}s", squash.lock_timeout_s),
        "args": Json::from_iter(squash.import_step_args.iter().map(|option| escape(option))),
    })
}
