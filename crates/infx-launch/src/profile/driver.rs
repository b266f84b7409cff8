//! The `driver` section. It is flat, because a rule may change one key without naming the kind.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::model::Variables;
use super::values::{Span, Template};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DriverSection {
    /// Default: `script`.
    pub(crate) kind: Option<DriverKind>,
    /// `script`, `submit`: scripts to try, in order. Default: the script named after the job.
    pub(crate) candidates: Option<Vec<Template>>,
    /// `script`, `submit`: the program and its arguments. Default: `bash` and the script.
    /// `srt`: srtctl. Default: `.venv/bin/srtctl` in the clone. `sglang-pd`: Python. Default: `python3`.
    #[schemars(length(min = 1))]
    pub(crate) command: Option<Vec<Template>>,
    /// `submit`: the batch job's output file. Without it, the command runs the whole job in the foreground.
    pub(crate) log: Option<Template>,
    /// `submit`: the batch job's error file, if it has its own.
    pub(crate) error_log: Option<Template>,
    /// Files and folders to copy into the workspace afterwards.
    pub(crate) collect: Option<Vec<Collect>>,
    /// `srt`, `sglang-pd`: a folder that the nodes see too, for each run's own files. Default: `{home}/.cache/infx`.
    pub(crate) scratch: Option<Template>,

    /// `srt`: the git repository of srt-slurm. Without it, a bound recipe goes to the installed `srtctl`.
    pub(crate) repo: Option<Template>,
    /// `srt`: a branch, a tag or a whole commit id.
    #[serde(rename = "ref")]
    pub(crate) reference: Option<Template>,
    /// `srt`: folders of the clone, and the workspace's folders to copy over them.
    pub(crate) overlay: Option<IndexMap<String, Option<Template>>>,
    /// `srt`: the commands that install srtctl in the clone. Default: `uv venv`, `uv pip install`, `make setup`.
    pub(crate) install: Option<Vec<Vec<Template>>>,
    /// `srt`: commands to run in the clone before `patch` applies. `{recipe}` is the recipe's path there.
    pub(crate) prepare: Option<Vec<Vec<Template>>>,
    /// `srt`: more names that a recipe may use for an image, and the image for each.
    pub(crate) images: Option<IndexMap<String, Option<Template>>>,
    /// `srt`: more names that a recipe may use for the model, beside `model.alias`.
    pub(crate) model_aliases: Option<Vec<Template>>,
    /// `srt`: more keys for `srtslurm.yaml`.
    pub(crate) settings: Option<IndexMap<String, Option<serde_json::Value>>>,
    /// `srt`: values to set in the recipe, under routes such as `health_check.max_attempts`. `*` is every key.
    pub(crate) patch: Option<IndexMap<String, Option<serde_json::Value>>>,
    /// `srt`: routes to remove from the recipe.
    pub(crate) remove: Option<Vec<String>>,
    /// `srt`: more arguments for `srtctl apply`.
    pub(crate) args: Option<Vec<Template>>,
    /// `srt`: whether to copy the workspace into `scratch`, because the nodes cannot see it.
    pub(crate) stage_workspace: Option<bool>,
    /// `srt`: what changes for a recipe that measures power.
    pub(crate) power: Option<Power>,

    /// `sglang-pd`: what servers get if the recipe has no `model` block.
    pub(crate) default_model: Option<DefaultModel>,
    /// `sglang-pd`: variables for the servers if an engine spans nodes. `{ib_devices}` is the recipe's.
    pub(crate) wide_env: Option<Variables>,
    /// `sglang-pd`: the start of model paths that `MODEL_ROOT` replaces.
    pub(crate) model_root: Option<Template>,
    /// `sglang-pd`: a URL of the accuracy gate's questions, to fetch on the login host.
    pub(crate) accuracy_data: Option<Template>,
    /// `sglang-pd`: how long the workers, and then the router, may take to be healthy. Default: `50m`.
    pub(crate) startup_timeout: Option<Span>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Power {
    /// Default: the driver's.
    pub(crate) repo: Option<Template>,
    /// Default: the driver's.
    #[serde(rename = "ref")]
    pub(crate) reference: Option<Template>,
    /// The image of the DCGM exporter.
    pub(crate) exporter: Option<Template>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DefaultModel {
    /// Arguments.
    pub(crate) args: Option<Vec<Template>>,
    /// Variables. `{rocm700a}` is the recipe's.
    pub(crate) env: Option<Variables>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DriverKind {
    #[default]
    Script,
    Submit,
    Srt,
    SglangPd,
}

impl DriverKind {
    /// The keys that this kind reads.
    pub(crate) fn keys(self) -> &'static str {
        match self {
            Self::Script => "candidates command collect",
            Self::Submit => "candidates command log error_log collect",
            Self::Srt => {
                "command collect scratch repo ref overlay install prepare images model_aliases settings patch remove \
                 args stage_workspace power"
            }
            Self::SglangPd => "command collect scratch default_model wide_env model_root accuracy_data startup_timeout",
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Collect {
    /// What to copy. `*`, `?` and `**` are wildcards.
    pub(crate) glob: Template,
    /// Its name in the workspace; `{file}` is its own name and `{folder}` its parent's. Default: `{file}`.
    /// A folder is packed if this ends in `.tar.gz`.
    pub(crate) to: Option<Template>,
}
