//! The top of the launcher, where a job's plan meets the driver that its profile names.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::drivers::{self, AnyDriver};
use crate::plan::{self, Command, JobPlan, PlanError, Request};

/// All that a run will do. It displays for people and serializes for programs, without secrets either way.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) job: JobPlan,
    pub(crate) driver: AnyDriver,
}

impl Request<'_> {
    /// Makes the plan.
    pub fn plan(&self) -> Result<Plan, PlanError> {
        plan::build(self, drivers::plan).map(|(job, driver)| Plan { job, driver })
    }
}

impl Plan {
    /// The script or recipe that runs the job, relative to the workspace.
    pub fn script(&self) -> Option<&str> {
        self.job.driver.script.as_deref()
    }

    /// The commands of a run that meets no fault, in order. Status queries and housekeeping are not among them.
    pub fn commands(&self) -> Vec<Command> {
        self.job.commands()
    }

    /// What is odd, but does not stop the job.
    pub fn warnings(&self) -> &[String] {
        &self.job.warnings
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.job.serialize(serializer)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.job.fmt(f)
    }
}
