//! The drivers: each plans its own steps, and then runs them in a session.
//!
//! A new driver is a folder here and a line in [`plan`]. Its `kind` and its settings belong to the profile's format.

mod scratch;
mod script;
pub mod sglang;
mod srt;
mod submit;

// A build that only plans needs nothing of a driver but its outline.
#[cfg(not(feature = "run"))]
use std::fmt::Debug as Driver;
use std::sync::Arc;

use crate::plan::PlanError;
use crate::plan::driver::Outline;
use crate::plan::planner::Planner;
use crate::profile::driver::{DriverKind, DriverSection};
#[cfg(feature = "run")]
use crate::run::Driver;

pub(crate) type AnyDriver = Arc<dyn Driver + Send + Sync>;

/// Plans with the driver that the profile names.
pub(crate) fn plan(planner: &mut Planner<'_>, section: &DriverSection) -> Result<(Outline, AnyDriver), PlanError> {
    match section.kind.unwrap_or_default() {
        DriverKind::Script => script::plan(planner, section).map(shared),
        DriverKind::Submit => submit::plan(planner, section).map(shared),
        DriverKind::Srt => srt::plan(planner, section).map(shared),
        DriverKind::SglangPd => sglang::plan(planner, section).map(shared),
    }
}

fn shared((outline, driver): (Outline, impl Driver + Send + Sync + 'static)) -> (Outline, AnyDriver) {
    (outline, Arc::new(driver))
}
