//! What is known while a plan is being made, for the core and for drivers alike.

use std::path::Path;

use infx_source::{Diagnostic, Files, Findings, Location};

use super::container::Mount;
use super::driver::Collect;
use super::image::Import;
use super::scheduler::Exclusion;
use super::{ImageChoice, PlanError};
use crate::host::Host;
use crate::job::{Expected, Job, hardware_of};
use crate::profile::Profile;
use crate::profile::merge::{Merged, Origin};
use crate::profile::model::Settings;
use crate::text::Text;

/// A driver reads the first fields, and may change the last ones. The rest of the plan is made after it.
pub(crate) struct Planner<'a> {
    pub(crate) job: &'a Job,
    pub(crate) host: &'a Host,
    pub(crate) profile: &'a Profile,
    pub(crate) settings: &'a Settings,
    pub(crate) merged: &'a Merged<'a>,
    /// The benchmark repository's files.
    pub(crate) files: &'a dyn Files,
    pub(crate) workspace: &'a Path,
    /// The job's folder, in which it must leave its results. Usually the workspace.
    pub(crate) results: &'a Path,
    /// Whether the caller chose the image, which then beats a recipe's.
    pub(crate) image_is_forced: bool,

    pub(crate) image: ImageChoice,
    pub(crate) expected: Expected,
    /// Images to import beside the job's own.
    pub(crate) imports: Vec<Import>,
    /// Mounts beside the profile's.
    pub(crate) mounts: Vec<Mount>,
    /// Variables for every step. The profile's `env` overrides them.
    pub(crate) variables: Vec<(String, Text)>,
    /// What to copy into the results folder, beside the profile's `driver.collect`.
    pub(crate) collect: Vec<Collect>,
    /// Nodes to keep off, beside the profile's.
    pub(crate) avoid: Vec<Exclusion>,
    /// Overrides the profile's `scheduler.exclusive`.
    pub(crate) exclusive: Option<bool>,
    /// Arguments for Docker or Podman, after the profile's.
    pub(crate) container_args: Vec<Text>,
    pub(crate) warnings: Vec<String>,
}

impl Planner<'_> {
    pub(crate) fn hardware_name(&self) -> &str {
        let stated = self.settings.hardware.as_ref().and_then(|hardware| hardware.name.as_deref());
        stated.unwrap_or_else(|| hardware_of(self.profile.name()))
    }

    pub(crate) fn gpus_per_node(&self) -> Option<u32> {
        self.settings.hardware.as_ref()?.gpus_per_node
    }

    pub(crate) fn arch(&self) -> &str {
        self.settings.hardware.as_ref().and_then(|hardware| hardware.arch.as_deref()).unwrap_or("x86_64")
    }

    /// What set the value at a route of keys.
    pub(crate) fn origin(&self, route: &[&str]) -> Origin {
        self.merged.key(route).map_or(Origin::Launcher, |key| key.origin())
    }

    /// An error at the value with this route, or at the nearest section that is written.
    pub(crate) fn refuse(&self, route: &[&str], message: impl Into<String>) -> PlanError {
        self.error(self.merged.nearest(route), message.into(), None)
    }

    /// An error at the place where this template is written.
    pub(crate) fn refuse_text(&self, template: &str, message: String, help: Option<String>) -> PlanError {
        self.error(self.merged.locate(template), message, help)
    }

    fn error(&self, place: Option<Location>, message: String, help: Option<String>) -> PlanError {
        let place = place.unwrap_or_else(|| self.profile.location());
        Findings::from(Diagnostic::error("invalid-value", place, message).with_optional_help(help)).into()
    }
}
