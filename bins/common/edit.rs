//! Editing a repository's files: one command at a time, and never by half.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use infx_source::{Changes, EditLock};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::output;

/// Waits for this command's turn to edit the repository at `root`. Call it before reading what is to change.
pub fn lock(root: &Path) -> anyhow::Result<EditLock> {
    Ok(EditLock::acquire(root, || output::note("waiting for another command that edits this repository"))?)
}

/// Writes all the changes or none, even if a signal comes meanwhile.
pub fn write(changes: &Changes, lock: &EditLock) -> anyhow::Result<()> {
    Ok(uninterrupted(|| changes.write(lock))??)
}

/// Runs `work` to its end. A signal that came meanwhile then ends the process, as it would have.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> anyhow::Result<T> {
    let (is_done, received) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&is_done))?;
        flag::register_usize(signal, Arc::clone(&received), signal as usize)?;
    }
    let result = work();
    is_done.store(true, Ordering::SeqCst);
    match received.load(Ordering::SeqCst) {
        0 => {}
        signal => low_level::emulate_default_handler(signal as i32)?,
    }
    Ok(result)
}
