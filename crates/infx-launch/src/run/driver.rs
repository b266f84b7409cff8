//! What a run asks of its driver.

use std::fmt::Debug;

use super::{Fault, Session};

/// What runs a job.
///
/// Before `run`, the launcher clears stale results, imports images, allocates, finds the model and a port, and runs
/// hooks. Afterwards it collects, releases whatever is held, checks the results and writes the record.
pub(crate) trait Driver: Debug {
    /// Removes the logs of an earlier run or attempt, before anything can fail.
    fn clear(&self, _: &mut Session<'_>) {}

    /// Does what needs no GPU, before the job is queued.
    fn prepare(&self, _: &mut Session<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs the benchmark. It is called again, in a new allocation, after a fault that another node may not have.
    fn run(&self, session: &mut Session<'_>) -> Result<(), Fault>;

    /// Brings results into the results folder, whether `run` passed or failed.
    ///
    /// It is called again while results are missing, since a shared file system may show them late.
    fn collect(&self, _: &mut Session<'_>) -> Result<(), Fault> {
        Ok(())
    }
}
