//! What the event loops of a run share: its source, its counts, and the signs of a dead server.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use super::{Control, Counts, Dialer, Load, Options, Source, Stop};
use crate::protocol::{Failure, FailureKind};

pub(super) struct Shared<'a> {
    pub(super) source: &'a dyn Source,
    pub(super) load: Load,
    pub(super) dialer: &'a Dialer,
    pub(super) options: &'a Options,
    pub(super) control: &'a Control,
    pub(super) counters: Counters,
}

#[derive(Default)]
pub(super) struct Counters {
    finished: AtomicUsize,
    failed: AtomicUsize,
    refusals_in_a_row: AtomicUsize,
    stalls_in_a_row: AtomicUsize,
    last_token_micros: AtomicU64,
}

impl Shared<'_> {
    pub(super) fn counts(&self) -> Counts {
        Counts { finished: self.counters.finished.load(Relaxed), failed: self.counters.failed.load(Relaxed) }
    }

    /// Notes a token on any stream, and returns when the latest one came.
    pub(super) fn share_last_token(&self, at: Duration) -> Duration {
        let micros = u64::try_from(at.as_micros()).unwrap_or(u64::MAX);
        Duration::from_micros(self.counters.last_token_micros.fetch_max(micros, Relaxed).max(micros))
    }

    /// Counts a request that has ended, and stops the run if the server is plainly gone.
    pub(super) fn count(&self, failure: Option<&Failure>) {
        let Counters { finished, failed, refusals_in_a_row, stalls_in_a_row, .. } = &self.counters;
        finished.fetch_add(1, Relaxed);
        let Some(failure) = failure else {
            refusals_in_a_row.store(0, Relaxed);
            return stalls_in_a_row.store(0, Relaxed);
        };
        failed.fetch_add(1, Relaxed);
        let streak = |counter: &AtomicUsize| counter.fetch_add(1, Relaxed) + 1;
        let cap = self.options.max_concurrency.map_or(usize::MAX, usize::from);
        match failure.kind {
            FailureKind::Connect if streak(refusals_in_a_row) > self.load.survivable_refusals => {
                self.control.stop(Stop::Unreachable(failure.message.clone()));
            }
            FailureKind::Stalled if streak(stalls_in_a_row) > cap => {
                self.control.stop(Stop::Silent(self.options.idle_timeout));
            }
            _ => {}
        }
    }
}
