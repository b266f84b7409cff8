//! Running a plan.

mod allocate;
mod attempt;
mod batch;
mod cleanup;
mod collect;
mod driver;
mod fault;
mod folder;
pub(crate) mod inputs;
mod orphans;
mod prepare;
mod record;
mod release;
pub(crate) mod results;
mod session;
pub(crate) mod state;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::cleanup::{Cleaned, CleanupSummary, cleanup, cleanup_all};
pub(crate) use self::driver::Driver;
pub(crate) use self::fault::Fault;
pub use self::fault::Verdict;
pub(crate) use self::fault::with_cause;
pub use self::record::{Attempt, Phase, Record, RecordError};
pub use self::results::ResultError;
pub(crate) use self::session::Session;
pub use self::state::state_folders;
use crate::host::Host;
use crate::plan::JobPlan;
pub use crate::process::Stream;

/// Marks every process of a run, so that those that outlive their step or the launcher can be found.
const RUN_ID_VARIABLE: &str = "INFX_RUN_ID";

/// Asks runs to stop. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A handle that nobody has cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every run with this handle release what it holds and return.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Whether the handle has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// Shares a flag that something else sets, such as a signal handler.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

/// Something to show while a job runs. Secrets are already masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// What the launcher is doing.
    Progress(&'a str),
    /// A mishap that does not decide the verdict.
    Warning(&'a str),
    /// A line that the job or one of its steps wrote.
    Output(Stream, &'a str),
}

/// Runs a plan with its driver, and keeps its record at `record`.
pub(crate) fn run(
    plan: &JobPlan,
    driver: &dyn Driver,
    host: &Host,
    record: &Path,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(Event<'_>),
) -> Result<Record, RecordError> {
    let mut session = Session::open(plan, driver, host, record, cancel, on_event)?;
    let outcome = session.execute();
    Ok(session.close(outcome))
}
