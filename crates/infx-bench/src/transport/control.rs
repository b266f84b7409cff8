//! Ending a run early, and following its progress.

use std::sync::OnceLock;
use std::time::Duration;

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// The caller asked for it, usually after a signal.
    #[error("interrupted")]
    Interrupted,
    /// Connections fail, one after another.
    #[error("the server is unreachable: {0}")]
    Unreachable(String),
    /// Every stream stalled, and so did one sent in their place.
    #[error("the server has stopped answering: every stream was silent for {0:?}")]
    Silent(Duration),
    /// The watched process is gone.
    #[error("the server (process {0}) has exited")]
    ServerExited(u32),
    /// The server did not become healthy in time.
    #[error("the server was not ready after {0:?}: {1}")]
    NotReady(Duration, String),
    /// No warm-up request succeeded.
    #[error("every warm-up request failed: {0}")]
    WarmUpsFailed(String),
    /// A session's main stream failed in the warm-up of a replay.
    #[error("the warm-up failed at {stream}: {reason}")]
    SessionFailedToWarmUp {
        /// The stream.
        stream: String,
        /// Why its request failed.
        reason: String,
    },
    /// More of a replay's requests failed than it allows.
    #[error("{failed} of {ended} requests failed, which is above the threshold")]
    TooManyFailures {
        /// The measured requests that failed.
        failed: usize,
        /// Those that had ended.
        ended: usize,
    },
    /// A long replay had no tokens towards its end.
    #[error("the server stopped answering: no token came in the last 5% of the duration, or after it")]
    SilentAtEnd,
    /// A replay ended without one measured request that succeeded.
    #[error("no measured request succeeded")]
    NothingMeasured,
    /// Prompts that were to be made during the run could not be.
    #[error("cannot make the next prompt: {0}")]
    PromptFailed(String),
}

/// Ends a run from any thread. What was measured until then is kept.
#[derive(Debug, Default)]
pub struct Control(OnceLock<Stop>);

impl Control {
    /// Ends the run. The first reason stands.
    pub fn stop(&self, reason: Stop) {
        self.0.get_or_init(|| reason);
    }

    /// Why the run was ended, if it was.
    pub fn stopped(&self) -> Option<&Stop> {
        self.0.get()
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Requests that have ended, well or not.
    pub finished: usize,
    /// Those of them that failed.
    pub failed: usize,
}
