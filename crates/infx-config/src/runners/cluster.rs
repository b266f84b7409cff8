//! The `clusters` records of `runners.yaml` (edition 2026-11). The doc comments are what editors show.
//!
//! A host path is absolute or starts with `~`. An option is `--name` or `--name=value`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

pub use super::fabric::{Fabric, FabricError};
use crate::Extra;

/// One cluster: its nodes, its staged models and how to get an allocation on it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Cluster {
    /// GPUs in one node.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub gpus_per_node: u32,
    /// The CPUs' architecture.
    pub arch: Arch,
    /// What hands out nodes.
    pub scheduler: Scheduler,
    /// The Slurm settings.
    pub slurm: Slurm,
    /// Host memory that a job may use on one node, in MiB.
    #[schemars(range(min = 1))]
    pub available_cpu_dram_mib: Option<u64>,
    /// Variables for every job. A value has no comma, and may be a fabric reference.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// The models that are staged here.
    #[serde(default)]
    pub models: Models,
}

impl Cluster {
    /// The network facts, which are empty without `srt-slurm`.
    pub fn fabric(&self) -> &Fabric {
        static NONE: std::sync::LazyLock<Fabric> = std::sync::LazyLock::new(Fabric::default);
        self.slurm.srt_slurm.as_ref().map_or(&NONE, |srt| &srt.fabric)
    }

    /// `env`, with fabric references replaced. Reading the runners file has checked that they all can be.
    pub fn environment(&self) -> impl Iterator<Item = (&str, String)> {
        let resolved = |text: &str| self.fabric().resolve(text).map_or_else(|_| text.to_owned(), Into::into);
        self.env.iter().map(move |(name, text)| (name.as_str(), resolved(text)))
    }
}

/// A CPU architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Arch {
    /// 64-bit x86.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
}

/// What hands out nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scheduler {
    /// Slurm.
    Slurm,
}

/// The models that are staged on a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Models {
    /// Each model's place, by its name.
    pub entries: IndexMap<String, StagedModel>,
    /// The shared volume that other models are downloaded to.
    pub download_root: Option<String>,
}

/// Where a model is staged.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StagedModel {
    /// A volume's name.
    pub root: String,
    /// The folder within the volume.
    #[schemars(length(min = 1))]
    pub dir: String,
}

/// How to get an allocation, and what its nodes can see.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Slurm {
    /// The default partition.
    #[schemars(length(min = 1))]
    pub partition: String,
    /// Whether jobs take whole nodes.
    pub exclusive: bool,
    /// The account to charge.
    #[schemars(length(min = 1))]
    pub account: Option<String>,
    /// All partitions, if there are several. Each runner then has one `partition:` label.
    #[serde(default)]
    pub partitions: Vec<String>,
    /// Nodes to stay off.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// The GPU request, with `{gpus}` for the count.
    pub gres: Option<String>,
    /// CPUs for each task. Give this or `cpus-per-gpu`.
    #[schemars(range(min = 1))]
    pub cpus_per_task: Option<u32>,
    /// CPUs for each GPU.
    #[schemars(range(min = 1))]
    pub cpus_per_gpu: Option<u32>,
    /// More options for `srun`.
    #[serde(default)]
    pub srun_args: Vec<String>,
    /// More options for `salloc`.
    #[serde(default)]
    pub salloc_args: Vec<String>,
    /// Host folders, by name.
    #[serde(default)]
    pub volumes: IndexMap<String, Volume>,
    /// The cache of container images.
    pub squash: Option<Squash>,
    /// The settings for srt-slurm.
    pub srt_slurm: Option<SrtSlurm>,
}

/// A named host folder.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Volume {
    /// The host path.
    pub path: String,
    /// Who sees its content.
    #[serde(default)]
    pub visibility: Visibility,
}

/// Who sees a folder's content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Visibility {
    /// Every node, and the submitting host.
    #[default]
    Shared,
    /// Each node has its own.
    NodeLocal,
}

/// The cache of container images, as squash files.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Squash {
    /// The host path of the cache.
    pub dir: String,
    /// Where an image is imported.
    pub import: Import,
    /// Who sees the cache.
    #[serde(default)]
    pub visibility: Visibility,
    /// How long to wait for another job's import, in seconds.
    #[serde(default = "half_an_hour")]
    #[schemars(range(min = 1))]
    pub lock_timeout_s: u32,
    /// How an image's name becomes a file's.
    #[serde(default)]
    pub key_style: KeyStyle,
    /// Where the lock of an import is.
    #[serde(default)]
    pub lock_file: LockFile,
    /// More options for the `srun` that imports.
    #[serde(default)]
    pub import_step_args: Vec<String>,
    /// Whether single-node jobs import their image.
    #[serde(default)]
    pub single_node_import: bool,
    /// Whether multi-node jobs import their image.
    #[serde(default = "yes")]
    pub multi_node_import: bool,
    /// Other settings for a framework's images.
    #[serde(default)]
    pub framework_dirs: IndexMap<String, FrameworkDir>,
    /// Other settings for the helpers' images.
    #[serde(default)]
    pub helper_dirs: HelperDirs,
}

/// Where an image is imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Import {
    /// On the host that submits.
    SubmitHost,
    /// On one compute node.
    Compute,
    /// On every node of the job.
    AllNodes,
    /// Nowhere: the file must be there.
    PreStaged,
    /// Nowhere, and the file is not looked for.
    Unchecked,
}

/// How an image's name becomes a file's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum KeyStyle {
    /// Separators become `_`.
    #[default]
    Underscore,
    /// Separators become `+`.
    Plus,
    /// Likewise, without a leading `nvcr.io/`.
    PlusStripNvcr,
}

/// Where the lock of an import is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LockFile {
    /// Beside the squash file.
    #[default]
    BesideSquash,
    /// In a folder of locks.
    LocksDir,
}

/// Settings that replace the cache's own for some images.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SquashDir {
    /// The host path.
    pub dir: Option<String>,
    /// How an image's name becomes a file's.
    pub key_style: Option<KeyStyle>,
    /// Where an image is imported.
    pub import: Option<Import>,
}

/// Settings that replace the cache's own for a framework's images.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct FrameworkDir {
    /// The host path.
    pub dir: Option<String>,
    /// How an image's name becomes a file's.
    pub key_style: Option<KeyStyle>,
    /// Where an image is imported.
    pub import: Option<Import>,
    /// Other settings again, by model prefix.
    pub model_prefixes: IndexMap<String, SquashDir>,
}

/// Settings that replace the cache's own for the helpers' images.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct HelperDirs {
    /// For nginx.
    pub nginx: Option<SquashDir>,
    /// For the DCGM exporter.
    pub dcgm_exporter: Option<SquashDir>,
}

/// The settings for srt-slurm. These change often, so infx only warns of a key that it does not know.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct SrtSlurm {
    /// The interface that servers listen on. Empty lets srt-slurm choose.
    pub network_interface: String,
    /// The values of `@fabric.FIELD` references.
    #[serde(default)]
    pub fabric: Fabric,
    /// A tag for the jobs.
    pub job_tag: Option<String>,
    /// The time limit of a recipe that sets none, as quoted `H:MM:SS`.
    pub default_time_limit: Option<String>,
    /// The time limit of single-node jobs, in minutes.
    #[schemars(range(min = 1))]
    pub single_node_time_limit: Option<u32>,
    /// Where single-node jobs take their model from.
    pub single_node_models: Option<ModelSource>,
    /// Whether srt-slurm checks paths before it submits.
    pub preflight: Option<bool>,
    /// How long workers wait for each other, in seconds.
    #[schemars(range(min = 1))]
    pub dist_timeout_s: Option<u32>,
    /// Whether jobs ask for GPUs with `--gpus-per-node`.
    pub gpus_per_node_directive: Option<bool>,
    /// Whether multi-node jobs ask for `--segment`.
    pub segment_directive: Option<bool>,
    /// Whether single-node jobs take the whole node.
    #[serde(default = "yes")]
    pub single_node_exclusive: bool,
    /// Names by which recipes mean the job's image.
    #[serde(default)]
    pub container_aliases: Vec<String>,
    /// Names by which recipes mean the nginx image.
    #[serde(default)]
    pub nginx_aliases: Vec<String>,
    /// Variables for `srtctl`.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// The host path for the jobs' output.
    pub outputs: Option<String>,
    /// A host path that compute nodes share with the submitting host, for each run's files.
    pub shared_run_root: Option<String>,
    /// The host path of uv's cache.
    pub uv_cache_root: Option<String>,
    /// Mounts, from host path to container path.
    #[serde(default)]
    pub mounts: IndexMap<String, String>,
    /// Mounts, from a volume's name to container path.
    #[serde(default)]
    pub volume_mounts: IndexMap<String, String>,
    /// More of those, for multi-node agentic jobs.
    #[serde(default)]
    pub agentic_volume_mounts: IndexMap<String, String>,
    /// Mounts, from a path in the project to an absolute container path.
    #[serde(default)]
    pub workspace_mounts: IndexMap<String, String>,
    /// The port of the GPU power exporter.
    #[schemars(range(min = 1))]
    pub power_exporter_port: Option<u16>,
    /// How CPU power is measured.
    pub cpu_power_exporter: Option<CpuPowerExporter>,
    /// A script that prepares the nodes.
    pub host_setup: Option<HostSetup>,
    /// Further keys for `srtslurm.yaml`.
    #[serde(default)]
    pub extra: Extra,
}

/// Where a job takes its model from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ModelSource {
    /// The model hub, through its cache.
    Hub,
    /// The cluster's `models`.
    Staged,
}

/// How CPU power is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CpuPowerExporter {
    /// The counters to read.
    pub source: CpuPowerSource,
}

/// A kind of CPU power counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CpuPowerSource {
    /// ACPI power meters.
    Acpi,
    /// RAPL, which counts the whole socket and so needs exclusive nodes.
    Rapl,
}

/// A script that prepares the nodes.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct HostSetup {
    /// The script's path in the project.
    pub script: String,
    /// Its variables. A value may be a fabric reference.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// How long it may take, in seconds.
    #[schemars(range(min = 1))]
    pub timeout_s: Option<u32>,
    /// Where it runs.
    pub nodes: Option<SetupNodes>,
}

/// Where a setup script runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SetupNodes {
    /// On every node of the job.
    All,
}

fn yes() -> bool {
    true
}

fn half_an_hour() -> u32 {
    1800
}
