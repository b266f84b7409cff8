//! What a profile file may say. Every key is optional, because any layer may state only part of a section.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::driver::DriverSection;
use super::values::{Day, Name, Nodes, OneOrMore, Patterns, Span, Template};

/// Variables. `null` deletes one that an earlier layer set.
pub(crate) type Variables = IndexMap<Name, Option<Template>>;

/// The entries of an optional map that are not deleted.
pub(crate) fn entries<K, V>(map: &Option<IndexMap<K, Option<V>>>) -> impl Iterator<Item = (&K, &V)> {
    map.iter().flatten().filter_map(|(key, value)| Some((key, value.as_ref()?)))
}

/// The items of an optional list.
pub(crate) fn items<T>(list: &Option<Vec<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}

/// Declares a struct with its own fields and then every section. Serde's `flatten` would lose the place of errors.
macro_rules! with_sections {
    ($(#[$attribute:meta])* struct $name:ident { $($own:tt)* }) => {
        #[derive(Debug, Deserialize, JsonSchema)]
        $(#[$attribute])*
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            $($own)*
            /// The fleet's machines.
            pub(crate) hardware: Option<Hardware>,
            /// Where jobs run.
            pub(crate) scheduler: Option<Scheduler>,
            /// Nodes to keep off. Unlike other lists, this one grows with each layer.
            pub(crate) exclude: Option<Vec<Exclude>>,
            /// How jobs are contained.
            pub(crate) container: Option<Container>,
            /// How the benchmark repository reaches the job.
            pub(crate) workspace: Option<Workspace>,
            /// Names for templates. They are not exported.
            pub(crate) vars: Option<Variables>,
            /// Variables to export. They override the job's own.
            pub(crate) env: Option<Variables>,
            /// More variables of the launcher's environment that reach the job and are never shown.
            pub(crate) secrets: Option<Vec<Name>>,
            /// Paths in the container, and the host paths mounted there.
            pub(crate) mounts: Option<IndexMap<String, Option<Mount>>>,
            /// How `PORT` is chosen.
            pub(crate) port: Option<Port>,
            /// Where the weights are.
            pub(crate) model: Option<Model>,
            /// Commands around the benchmark.
            pub(crate) hooks: Option<Hooks>,
            /// What a job must leave behind.
            pub(crate) results: Option<Results>,
            /// What runs.
            pub(crate) driver: Option<DriverSection>,
        }
    };
}

with_sections! {
    /// How jobs run on one fleet of machines.
    #[schemars(title = "Fleet profile")]
    #[allow(dead_code, reason = "a file's sections are read to be checked; merged, they become `Settings`")]
    struct File {
        /// The version of this format.
        #[schemars(range(min = 1, max = 1))]
        pub(crate) schema: u32,
        /// The fleet's name: its runners' names up to the first `_`. A file without one can only be extended.
        #[schemars(length(min = 1))]
        pub(crate) fleet: Option<String>,
        /// Other names of the fleet.
        pub(crate) aliases: Option<Vec<String>>,
        /// Profiles to start from, relative to this file.
        pub(crate) extends: Option<OneOrMore<String>>,
        /// Changes for some jobs. Every matching rule applies, in order, after those of extended files.
        pub(crate) rules: Option<Vec<Rule>>,
    }
}

with_sections! {
    /// Any part of a profile's settings.
    struct Settings {}
}

/// A change, or a refusal, for the jobs that match.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    /// Fields that must all match.
    pub(crate) when: Option<Condition>,
    /// Fields that must not all match.
    pub(crate) unless: Option<Condition>,
    /// Why the rule exists. Plans show it.
    pub(crate) reason: Option<String>,
    /// The settings to apply.
    pub(crate) set: Option<Settings>,
    /// Refuses the job with this message.
    #[schemars(length(min = 1))]
    pub(crate) reject: Option<String>,
}

/// Facts about a job.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Condition {
    /// `FRAMEWORK`.
    pub(crate) framework: Option<Patterns>,
    /// `MODEL`, the hub id.
    pub(crate) model: Option<Patterns>,
    /// `MODEL_PREFIX`.
    pub(crate) model_prefix: Option<Patterns>,
    /// `PRECISION`.
    pub(crate) precision: Option<Patterns>,
    /// The image, after any override.
    pub(crate) image: Option<Patterns>,
    /// `SPEC_DECODING`.
    pub(crate) spec: Option<Patterns>,
    /// `fixed-seq-len` or `agentic-coding`.
    pub(crate) scenario: Option<Patterns>,
    /// `CONFIG_FILE`, or `SRT_RECIPE`.
    pub(crate) config_file: Option<Patterns>,
    /// `RUNNER_NAME`.
    pub(crate) runner: Option<Patterns>,
    /// Whether the job has prefill and decode roles.
    pub(crate) multinode: Option<bool>,
    /// Whether the job runs evals and no benchmark.
    pub(crate) eval_only: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hardware {
    /// The hardware in script names. Default: the fleet's name up to its first `-`.
    pub(crate) name: Option<String>,
    /// GPUs in one node. A single-node job that needs more is refused.
    #[schemars(range(min = 1))]
    pub(crate) gpus_per_node: Option<u32>,
    /// The compute nodes' CPU architecture, such as `aarch64`. Default: `x86_64`.
    pub(crate) arch: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scheduler {
    /// Default: `local`.
    pub(crate) kind: Option<SchedulerKind>,
    /// Slurm's `--partition`.
    pub(crate) partition: Option<Template>,
    /// Slurm's `--account`.
    pub(crate) account: Option<Template>,
    /// Slurm's `--qos`.
    pub(crate) qos: Option<Template>,
    /// Slurm's `--gres`, such as `gpu:{GPU_COUNT}`.
    pub(crate) gres: Option<Template>,
    /// Slurm's `--nodelist`.
    pub(crate) nodelist: Option<Template>,
    /// The job's time limit.
    pub(crate) time: Option<Span>,
    /// Whether the job has its nodes to itself.
    pub(crate) exclusive: Option<bool>,
    /// Default: `{RUNNER_NAME}`, by which InferenceX's workflows cancel jobs.
    pub(crate) job_name: Option<Template>,
    /// How long the job may wait in the queue. Default: `6h`.
    pub(crate) queue_timeout: Option<Span>,
    /// How often to try another node after an infrastructure fault before the benchmark. Default: 2.
    #[schemars(range(max = 20))]
    pub(crate) retries: Option<u32>,
    /// More arguments for `salloc`.
    pub(crate) args: Option<Vec<Template>>,
    /// More arguments for every `srun` in the allocation.
    pub(crate) step_args: Option<Vec<Template>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SchedulerKind {
    #[default]
    Local,
    Slurm,
}

/// Nodes to keep off, and why.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exclude {
    pub(crate) nodes: Nodes,
    /// What is wrong with them.
    #[schemars(length(min = 1))]
    pub(crate) reason: String,
    /// A ticket or a link.
    #[serde(rename = "ref")]
    pub(crate) reference: Option<Template>,
    /// The last day (UTC) of the exclusion.
    pub(crate) until: Option<Day>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Container {
    /// Default: `none`.
    pub(crate) kind: Option<ContainerKind>,
    /// Docker and Podman: the command. Default: `docker` or `podman`.
    pub(crate) command: Option<OneOrMore<Template>>,
    /// Docker and Podman: more variables to pass in, by name, if they are set.
    pub(crate) forward: Option<Vec<Name>>,
    /// More arguments for `docker run`, or for `srun` with pyxis.
    pub(crate) args: Option<Vec<Template>>,
    /// Pyxis: whether to mount the home directory. Default: the site's choice.
    pub(crate) home: Option<bool>,
    /// Pyxis: whether to appear as root. Default: the site's choice.
    pub(crate) root: Option<bool>,
    /// Pyxis: whether the container's file system is writable. Default: the site's choice.
    pub(crate) writable: Option<bool>,
    /// Pyxis: a name under which the node keeps the container.
    pub(crate) name: Option<Template>,
    /// Pyxis: where imported images are kept. Without it, pyxis pulls the image for each job.
    pub(crate) cache: Option<Cache>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ContainerKind {
    #[default]
    None,
    Docker,
    Podman,
    Pyxis,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cache {
    /// The folder of squashfs files.
    pub(crate) dir: Option<Template>,
    /// Where to import. Default: `job`.
    pub(crate) import_on: Option<ImportOn>,
    /// What replaces each of `/ : @ #` in a file's name. Default: `underscore`.
    pub(crate) key: Option<CacheKey>,
    /// A prefix to drop from the image before making its key, such as `nvcr.io/`.
    pub(crate) strip: Option<String>,
    /// The file of the job's image. Default: `{dir}/{image_key}.sqsh`.
    pub(crate) file: Option<Template>,
    /// Default: `{image_file}.lock`.
    pub(crate) lock: Option<Template>,
    /// How long to wait for another import. Default: `30m`.
    pub(crate) lock_timeout: Option<Span>,
    /// Variables for the import alone.
    pub(crate) env: Option<Variables>,
    /// More arguments for the `srun` of `own-job`.
    pub(crate) args: Option<Vec<Template>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ImportOn {
    #[default]
    Job,
    Login,
    OwnJob,
    Never,
    Unchecked,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CacheKey {
    #[default]
    Underscore,
    Plus,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Workspace {
    /// Where containers see it. Default: `/workspace`.
    pub(crate) mount: Option<Template>,
    /// Default: `shared`.
    pub(crate) transfer: Option<Transfer>,
    /// The node's folder in which a copy is made. Default: `/tmp`.
    pub(crate) scratch: Option<Template>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Transfer {
    #[default]
    Shared,
    Copy,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub(crate) enum Mount {
    Path(String),
    Detailed {
        /// The host's path.
        from: String,
        /// Default: false.
        read_only: Option<bool>,
    },
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Port {
    /// The lowest port. Default: 8888.
    #[schemars(range(min = 1024, max = 32767))]
    pub(crate) base: Option<u16>,
    /// What to add to it, modulo `range`, for the first try. Default: `none`.
    pub(crate) spread: Option<Spread>,
    /// How many ports may be tried. All must lie below 32768. Default: 1000.
    #[schemars(range(min = 1, max = 31744))]
    pub(crate) range: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Spread {
    #[default]
    None,
    Job,
    Runner,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Model {
    /// Folders to try, in order. The first that holds the model becomes `MODEL_PATH`.
    pub(crate) paths: Option<Vec<Template>>,
    /// A file that the folder must hold, such as `*.safetensors`.
    pub(crate) require: Option<Template>,
    /// Where the folders can be seen. Default: `node`.
    pub(crate) visible: Option<Visible>,
    /// The name by which an srt-slurm recipe knows the model.
    pub(crate) alias: Option<Template>,
    /// `SERVED_MODEL_NAME`.
    pub(crate) served_name: Option<Template>,
    /// Whether to mount the folder at its own path.
    pub(crate) mount: Option<bool>,
    /// Whether `MODEL` becomes the folder too.
    pub(crate) replace_model: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Visible {
    Login,
    #[default]
    Node,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hooks {
    /// Must succeed. A failure on a node moves the job to another.
    pub(crate) before: Option<Vec<Hook>>,
    /// Run just before the benchmark, to raise GPU clocks. A failure is a warning.
    pub(crate) warm_up: Option<Vec<Hook>>,
    /// Run after the benchmark, passed or failed. A failure is a warning.
    pub(crate) after: Option<Vec<Hook>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hook {
    /// The program and its arguments. No shell reads them.
    #[schemars(length(min = 1))]
    pub(crate) run: Vec<Template>,
    /// Default: `container` for `warm_up`, else `node`; `login` if the driver submits a job of its own.
    pub(crate) on: Option<HookPlace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum HookPlace {
    Login,
    Node,
    Container,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Results {
    /// How long a shared file system may take to show the results. Default: `60s` on Slurm, else none.
    pub(crate) wait: Option<Span>,
    /// Whether a multi-node job must leave a result for each concurrency of its row. Default: true.
    pub(crate) every_concurrency: Option<bool>,
}
