//! Running a plan, and holding it against an earlier run.

use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::launch::Plan;
use crate::run::inputs::Inputs;
use crate::run::{self, Cancel, Event, Record, RecordError, ResultError, results, state, with_cause};

impl Plan {
    /// Runs the job to its end, and keeps its record at `record` from before the first command.
    ///
    /// A failed job is `Ok`, with its [`Verdict`](crate::Verdict) in the record. `on_event` is called on this thread
    /// alone, and any number of threads may run plans at once if each has [its own folder](crate::Request::results_in).
    ///
    /// # Errors
    /// If the record cannot be created, or the one at that path still holds something. Nothing has started then.
    pub fn run(
        &self,
        host: &Host,
        record: &Path,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(Event<'_>),
    ) -> Result<Record, RecordError> {
        run::run(&self.job, &*self.driver, host, record, cancel, on_event)
    }

    /// Runs the job with its record in the [state folder](crate::state_folders), which a new checkout of the
    /// workspace cannot delete, and then moves the record beside the results. Also returns where the record is.
    pub fn run_in_workspace(
        &self,
        host: &Host,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(Event<'_>),
    ) -> Result<(Record, PathBuf), RecordError> {
        let folder = state::writable_folder(host, &self.job.workspace).ok_or(RecordError::NoStateFolder)?;
        let started = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%N");
        let live = folder.join(format!("{started}-{}.json", std::process::id()));
        let record = self.run(host, &live, cancel, on_event)?;
        let beside_results = self.job.results.join(Record::FILE_NAME);
        if let Err(error) = record.write(&beside_results) {
            on_event(Event::Warning(&with_cause(&error)));
            return Ok((record, live));
        }
        // One that still holds something also stays where `cleanup` looks.
        if record.is_settled() {
            let _ = std::fs::remove_file(live);
        }
        Ok((record, beside_results))
    }

    /// Judges the results that a run of this job left in `folder`, as the run itself does at its end.
    pub fn check_results(&self, folder: &Path) -> Result<(), ResultError> {
        results::check(&self.job, folder).map(drop)
    }

    /// What this plan would run otherwise than the run with that record did, such as `the variable TP` or a file's path.
    ///
    /// Variables, settings, mounts and commands count, and the content of the repository's files that the commands
    /// name, directly or through other files. Time limits, excluded nodes and the commit do not, nor does
    /// whether an eval follows. A record from before these were noted shows no change.
    pub fn changes_since(&self, earlier: &Record) -> Vec<String> {
        earlier.inputs.as_ref().map(|inputs| inputs.differences(&Inputs::of(&self.job))).unwrap_or_default()
    }

    /// Whether this plan runs an eval after its benchmark, and the run with that record was not asked to.
    pub fn adds_an_eval_to(&self, earlier: &Record) -> bool {
        self.job.targets.has_eval && earlier.inputs.as_ref().is_some_and(Inputs::asks_for_no_eval)
    }
}
