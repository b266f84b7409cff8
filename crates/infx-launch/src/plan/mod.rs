//! Planning: from a job and a profile to the exact commands. It reads the repository, and changes nothing.

mod build;
mod commands;
pub(crate) mod container;
pub(crate) mod driver;
mod expand;
pub(crate) mod image;
mod layout;
pub(crate) mod planner;
pub(crate) mod scheduler;
mod show;
pub(crate) mod step;
mod variables;

use std::path::{Path, PathBuf};

use infx_source::{Files, Findings};

pub(crate) use self::build::build;
use self::container::{Container, Mount};
use self::driver::{Collect, Outline};
pub use self::image::ImageChoice;
use self::image::Import;
pub(crate) use self::layout::{Hooks, ModelSearch, PortRange, Transfer};
use self::scheduler::{Exclusion, Scheduler};
pub use self::step::Command;
use self::variables::Variables;
use crate::host::Host;
use crate::job::{Expected, Job, JobError, Targets};
use crate::profile::Profile;
use crate::profile::merge::Origin;
use crate::profile::values::Span;
use crate::slurm::hostlist;

/// Why a job cannot be planned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The profile refuses the job, or a file is wrong for it.
    #[error("the job cannot be planned")]
    Invalid(#[from] Findings),
    /// The job's own variables are unusable.
    #[error(transparent)]
    Job(#[from] JobError),
    /// None of these scripts exists.
    #[error("there is no script for this job; tried {}", .0.join(", "))]
    ScriptMissing(Vec<String>),
    /// The job generates videos.
    #[error("infx cannot launch a video job: how its recipe is bound is not known")]
    Video,
    /// The job records CPU power, and its cluster cannot.
    #[error("the row has `cpu-power`, which needs a cluster record with `cpu-power-exporter`")]
    NoCpuPowerExporter,
    /// The `extra` of a cluster's record has a key of `srtslurm.yaml` that is already written.
    #[error("the cluster's `extra` repeats `{key}`, which infx writes itself")]
    #[non_exhaustive]
    RepeatedSetting {
        /// The key.
        key: String,
    },
    /// The job cannot run on this fleet.
    #[error("{0}")]
    Refused(String),
    /// A file could not be read.
    #[error(transparent)]
    Read(infx_source::Error),
}

impl PlanError {
    /// The cause on one line, with the place of each finding.
    pub fn in_one_line(&self) -> String {
        let Self::Invalid(findings) = self else { return self.to_string() };
        Vec::from_iter(findings.iter().map(|finding| format!("{} ({})", finding.message, finding.location))).join("; ")
    }
}

impl From<infx_source::Error> for PlanError {
    fn from(error: infx_source::Error) -> Self {
        match error {
            infx_source::Error::Invalid(findings) => Self::Invalid(findings),
            error => Self::Read(error),
        }
    }
}

/// What to plan.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    job: &'a Job,
    profile: &'a Profile,
    host: &'a Host,
    workspace: &'a Path,
    files: Option<&'a dyn Files>,
    results: Option<&'a Path>,
    image: Option<ImageChoice>,
    avoid: Vec<Exclusion>,
}

impl<'a> Request<'a> {
    /// A job on a fleet. `workspace` is the absolute path of the benchmark repository.
    pub fn new(job: &'a Job, profile: &'a Profile, host: &'a Host, workspace: &'a Path) -> Self {
        Self { job, profile, host, workspace, files: None, results: None, image: None, avoid: Vec::new() }
    }

    /// Looks for scripts and recipes in `files`, such as a git revision, and not on disk.
    #[must_use]
    pub fn reading(self, files: &'a dyn Files) -> Self {
        Self { files: Some(files), ..self }
    }

    /// Gives the job a folder of its own, at an absolute path, so that many can share one repository.
    ///
    /// While the job runs, the folder has links to the repository's entries and stands in for the workspace.
    #[must_use]
    pub fn results_in(self, folder: &'a Path) -> Self {
        Self { results: Some(folder), ..self }
    }

    /// Runs another image than the job's.
    #[must_use]
    pub fn image(self, image: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { image: Some(ImageChoice { name: image.into(), reason: reason.into() }), ..self }
    }

    /// Keeps the job off more nodes than the profile does. Slurm's notation, as in `gpu-[01-03]`, is understood.
    #[must_use]
    pub fn avoid(mut self, nodes: impl IntoIterator<Item = String>, reason: impl Into<String>) -> Self {
        let nodes = Vec::from_iter(nodes);
        let nodes = hostlist::expand(&nodes.join(",")).unwrap_or(nodes);
        if !nodes.is_empty() {
            self.avoid.push(Exclusion { nodes, reason: reason.into(), until: None, origin: Origin::Launcher });
        }
        self
    }
}

/// All that a run will do, as data. The public `Plan` is this and the driver that runs it.
#[derive(Clone, Debug)]
pub(crate) struct JobPlan {
    pub(crate) fleet: String,
    pub(crate) runner_name: String,
    pub(crate) result_filename: String,
    /// The benchmark repository.
    pub(crate) workspace: PathBuf,
    /// Where the job works and leaves its files. Usually the workspace.
    pub(crate) results: PathBuf,
    pub(crate) image: ImageChoice,
    pub(crate) scheduler: Scheduler,
    pub(crate) exclusions: Vec<Exclusion>,
    pub(crate) container: Container,
    pub(crate) imports: Vec<Import>,
    pub(crate) mounts: Vec<Mount>,
    pub(crate) transfer: Transfer,
    pub(crate) variables: Variables,
    pub(crate) port: PortRange,
    pub(crate) model: Option<ModelSearch>,
    pub(crate) hooks: Hooks,
    pub(crate) driver: Outline,
    pub(crate) collect: Vec<Collect>,
    pub(crate) expected: Expected,
    pub(crate) targets: Targets,
    pub(crate) result_wait: Span,
    rules: Vec<show::AppliedRule>,
    pub(crate) settings: Vec<show::Setting>,
    pub(crate) warnings: Vec<String>,
}

impl JobPlan {
    /// Whether a scheduler chooses the job's nodes, so that it can be asked for others.
    pub(crate) fn uses_slurm(&self) -> bool {
        self.scheduler.slurm().is_some()
    }
}
