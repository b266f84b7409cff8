//! Fetching srt-slurm into the shared cache, and cloning one commit of it.

use std::fs::{self, File, TryLockError};
use std::time::{Duration, Instant};

use super::source::{Checkout, commit};
use crate::run::{Fault, Session};

const LOCK_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const LOCK_INTERVAL: Duration = Duration::from_millis(200);
const NO_SUCH_REF: [&str; 4] =
    ["couldn't find remote ref", "not our ref", "invalid refspec", "does not appear to be a git"];

impl Checkout {
    /// Makes the clone, and notes its commit in the record.
    pub(super) fn make(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        let [init, fetch, resolve, keep, clone] = self.steps();
        let _lock = self.lock(session)?;
        session.require(&init)?;
        // Only a whole commit id can be cached: a branch or a tag may have moved.
        let id = if fs::exists(format!("{}/refs/heads/commit-{}", self.cache, self.reference)).unwrap_or(false) {
            self.reference.clone()
        } else {
            let ended = session.run(&fetch)?;
            if ended.stderr_has(&NO_SUCH_REF) {
                return Err(Fault::config(format!(
                    "{} has no branch, tag or whole commit id `{}`",
                    self.repo, self.reference
                )));
            }
            session.require_success(&fetch, ended)?;
            let ended = session.capture(&resolve)?;
            session.require_success(&resolve, ended)?.stdout.trim().to_owned()
        };
        session.progress(format!("srt-slurm {} is commit {id}", self.reference));
        session.note("srt_slurm_commit", &id);
        session.bind(commit(), id);
        [keep, clone].iter().try_for_each(|step| session.require(step).map(drop))
    }

    /// The lock lasts until the file is dropped, or the process dies.
    fn lock(&self, session: &Session<'_>) -> Result<File, Fault> {
        let (path, since) = (format!("{}.lock", self.cache), Instant::now());
        let file = File::create(&path).map_err(Fault::io(format_args!("create {path}")))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if since.elapsed() < LOCK_TIMEOUT => session.pause(LOCK_INTERVAL)?,
                Err(error) => return Err(Fault::io(format_args!("lock {path}"))(error.into())),
            }
        }
    }
}
