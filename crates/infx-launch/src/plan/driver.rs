//! What a plan knows of its driver. The drivers themselves are above this module, and above `run`.

use serde::Serialize;

use super::PlanError;
use super::planner::Planner;
use super::step::Step;
use crate::profile::driver::DriverSection;
use crate::profile::model::items;
use crate::text::{Deferred, Text};

/// What a driver will do.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    /// Its `kind` in a profile.
    pub(crate) kind: &'static str,
    /// How many nodes to allocate for it, or 0 if it submits a job of its own.
    pub(crate) nodes: usize,
    /// The script or recipe that it runs, relative to the workspace.
    pub(crate) script: Option<String>,
    /// Named facts to show, such as a file that it will write.
    pub(crate) details: Vec<(String, Text)>,
    /// The steps before the job is queued.
    pub(crate) early_steps: Vec<Step>,
    /// The steps of the benchmark.
    pub(crate) steps: Vec<Step>,
    /// Folders of the workspace whose code the job runs.
    pub(crate) sources: Vec<&'static str>,
    /// What else decides the measurement and is in no setting or command, by name.
    pub(crate) inputs: Vec<(&'static str, String)>,
}

/// Files or folders to copy into the results folder. What was there before the job never counts.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Collect {
    pub(crate) glob: Text,
    /// May hold [`Deferred::File`] and [`Deferred::Folder`].
    pub(crate) to: Text,
}

impl Planner<'_> {
    /// Adds the profile's `driver.collect`.
    pub(super) fn plan_collection(&mut self, section: &DriverSection) -> Result<(), PlanError> {
        let names = [("file", Deferred::File.into()), ("folder", Deferred::Folder.into())];
        for entry in items(&section.collect) {
            let to = self.expand_with(entry.to.as_deref().unwrap_or("{file}"), &names)?;
            self.collect.push(Collect { glob: self.expand(&entry.glob)?, to });
        }
        Ok(())
    }
}
