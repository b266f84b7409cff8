//! One job, as its benchmark script sees it: a set of environment variables.
//!
//! A [`Job`] comes from a matrix row, or from an environment that a workflow has already prepared.
//!
//! ```
//! use infx_launch::job::Job;
//!
//! let variables = [
//!     ("RUNNER_NAME", "x900-heron_03"),
//!     ("EXP_NAME", "otter_8k1k"),
//!     ("IMAGE", "example/engine:v1.2.0"),
//!     ("MODEL", "example/Otter-70B"),
//!     ("FRAMEWORK", "vllm"),
//!     ("PRECISION", "fp8"),
//!     ("RESULT_FILENAME", "otter"),
//!     ("HF_TOKEN", "never kept"),
//! ];
//! let job = Job::from_environment(variables.map(|(name, value)| (name.to_owned(), value.to_owned())))?;
//! assert_eq!(job.fleet(), "x900-heron");
//! assert_eq!(job.get("HF_TOKEN"), None);
//! assert_eq!(job.get("GPU_COUNT"), Some("1"));
//! # Ok::<(), infx_launch::job::JobError>(())
//! ```

mod environment;
mod expected;
mod export;
mod names;
mod point;
mod result_name;
mod row;
mod script;

use indexmap::IndexMap;

pub(crate) use expected::{Expected, Targets, is_artifact};
pub(crate) use names::{SECRETS, is_name};
pub(crate) use result_name::check_file_name;
pub use row::{Dispatch, Lane};
pub use script::{ScriptName, fleet_of, hardware_of};

/// Why a row or an environment is not a job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// Required variables are unset or empty.
    #[error("the environment does not describe a job: {} not set", .0.join(", "))]
    Missing(Vec<&'static str>),
    /// A variable has a value that cannot be used.
    #[error("{name} is {value:?}, but must be {expected}")]
    #[non_exhaustive]
    Invalid {
        /// The variable.
        name: String,
        /// Its value.
        value: String,
        /// What it should be.
        expected: &'static str,
    },
    /// An entry of `additional-settings` cannot become a variable.
    #[error("additional setting {setting:?} {problem}")]
    #[non_exhaustive]
    Setting {
        /// The entry, or only its name if the value is a secret.
        setting: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A field of the row that infx does not know would replace another variable, or has no usable name.
    #[error("the row's field `{field}` cannot become the variable {variable}: rename the field")]
    #[non_exhaustive]
    Field {
        /// The field.
        field: String,
        /// The variable.
        variable: String,
    },
    /// The variables cannot be those of a row, so no recipe can be bound to them.
    #[error("the job's variables do not describe a row: {problem}")]
    #[non_exhaustive]
    NotARow {
        /// What is wrong.
        problem: String,
    },
    /// A file that the job or a later step writes would have too long a name.
    #[error(
        "the file name {name} would have {} bytes, and file systems allow 255; shorten the runner name or the \
         experiment name, or split the concurrency list",
        name.len()
    )]
    #[non_exhaustive]
    NameTooLong {
        /// The name.
        name: String,
    },
}

/// The variables of one job, checked. It never holds `HF_TOKEN` or Modal's tokens.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    variables: IndexMap<String, String>,
    gpu_count: u32,
    expected: Expected,
    targets: Targets,
    /// The variables that the row's `additional-settings` set.
    stated: Vec<String>,
}

impl Job {
    /// Every variable and its value. An optional value that is absent is set and empty.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The value of a variable, if it is set. It may be empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// The value of a variable, unless it is unset or empty.
    pub fn given(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_empty())
    }

    fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// The CI runner that took the job.
    pub fn runner_name(&self) -> &str {
        self.text("RUNNER_NAME")
    }

    /// The fleet of that runner.
    pub fn fleet(&self) -> &str {
        fleet_of(self.runner_name())
    }

    /// The start of every result file's name. It is empty for a job that only runs a script of its own.
    pub fn result_filename(&self) -> &str {
        self.text("RESULT_FILENAME")
    }

    /// The container image. It is empty for an SGLang nightly leg, whose recipe names the image.
    pub fn image(&self) -> &str {
        self.text("IMAGE")
    }

    /// The model's hub id.
    pub(crate) fn model(&self) -> &str {
        self.text("MODEL")
    }

    /// The model's short name.
    pub fn model_prefix(&self) -> &str {
        self.given("MODEL_PREFIX").unwrap_or(self.stem())
    }

    /// The serving framework.
    pub(crate) fn framework(&self) -> &str {
        self.text("FRAMEWORK")
    }

    /// The weights' precision.
    pub(crate) fn precision(&self) -> &str {
        self.text("PRECISION")
    }

    /// The speculative decoding mode, `none` by default.
    pub(crate) fn spec_decoding(&self) -> &str {
        self.given("SPEC_DECODING").unwrap_or("none")
    }

    /// `_mtp` if script names take that suffix, else nothing.
    pub(crate) fn spec_suffix(&self) -> &'static str {
        script::spec_suffix(self.spec_decoding())
    }

    /// The experiment's name up to its first `_`, which begins script names.
    pub(crate) fn stem(&self) -> &str {
        let name = self.given("EXP_NAME").unwrap_or(self.text("MODEL_PREFIX"));
        name.split_once('_').map_or(name, |(stem, _)| stem)
    }

    /// `agentic-coding` or `fixed-seq-len`.
    pub(crate) fn scenario(&self) -> &'static str {
        if self.is_agentic() { names::AGENTIC } else { names::FIXED_LENGTH }
    }

    /// The recipe of a multi-node job, with its selector if it has one.
    pub(crate) fn config_file(&self) -> Option<&str> {
        self.given("CONFIG_FILE")
    }

    /// Whether srt-slurm runs the job from a recipe that must first be bound to it (edition 2026-11).
    pub(crate) fn binds_a_recipe(&self) -> bool {
        self.given("SRT_RECIPE").is_some()
    }

    /// Whether the row's `additional-settings` set this variable.
    pub(crate) fn states(&self, name: &str) -> bool {
        self.stated.iter().any(|stated| stated == name)
    }

    /// Whether the job generates videos.
    pub(crate) fn is_video(&self) -> bool {
        self.text("SCENARIO_TYPE") == names::VIDEO
    }

    /// The name of the SGLang nightly leg that this job is, if it is one.
    pub fn leg(&self) -> Option<&str> {
        self.given("MATRIX_CONFIG_NAME")
    }

    /// Whether the job has prefill and decode roles.
    pub fn is_multinode(&self) -> bool {
        self.text("IS_MULTINODE") == "true" || self.leg().is_some()
    }

    /// Whether the job replays agent traces, not prompts of a fixed length.
    pub fn is_agentic(&self) -> bool {
        self.text("IS_AGENTIC") == "1"
            || self.text("SCENARIO_TYPE") == names::AGENTIC
            || self.text("SCENARIO_SUBDIR") == script::scenario_folder(true)
    }

    /// Whether the job runs accuracy evals, alone or after the benchmark.
    pub(crate) fn runs_eval(&self) -> bool {
        self.text("RUN_EVAL") == "true" || self.is_eval_only()
    }

    /// Whether the job runs accuracy evals and no benchmark.
    pub fn is_eval_only(&self) -> bool {
        self.text("EVAL_ONLY") == "true"
    }

    /// The GPUs of a single-node job: tensor x pipeline x prefill-context parallelism.
    pub(crate) fn gpu_count(&self) -> u32 {
        self.gpu_count
    }

    /// What names this job's script on the given hardware.
    pub(crate) fn script_name<'a>(&'a self, hardware: &'a str) -> ScriptName<'a> {
        ScriptName::new(self.stem(), self.precision(), hardware, self.framework())
            .agentic(self.is_agentic())
            .spec_decoding(self.spec_decoding())
    }

    /// The files that the job must leave in the workspace.
    pub(crate) fn expected(&self) -> Expected {
        self.expected.clone()
    }

    /// What those files must have measured.
    pub(crate) fn targets(&self) -> &Targets {
        &self.targets
    }
}
