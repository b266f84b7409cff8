//! What feeds the event loops: they ask a source for requests, and tell it how each ended.

use std::time::Duration;

use super::{Record, Wire};

/// Decides what is sent, and when. Every event loop of a run calls it, with times from the run's start.
pub(crate) trait Source: Sync {
    /// Hands out a request if one is due.
    fn next(&self, now: Duration) -> Next;

    /// Takes the outcome of the request that was handed out as `id`.
    ///
    /// The calling loop asks for the next request straight after, so a request that this one makes due
    /// needs no other loop to be woken.
    fn ended(&self, id: usize, record: Record);

    fn supply(&self, now: Duration) -> Supply;
}

pub(crate) enum Next {
    Send(Outgoing),
    DueAt(Duration),
    /// No request has a due time yet.
    Unknown,
}

#[derive(Debug)]
pub(crate) struct Outgoing {
    pub(crate) id: usize,
    pub(crate) wire: Wire,
    pub(crate) due: Duration,
    /// The tokens that it asks for, if known.
    pub(crate) max_tokens: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Supply {
    /// More requests may come.
    Open,
    /// None will, and those in flight may finish.
    Draining,
    /// Those in flight are out of time.
    Expired,
}

/// The size of a run, by which the client chooses its connections and threads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    /// Connections to open before the clock starts.
    pub(crate) streams_at_start: usize,
    /// About how many requests will be in flight at once.
    pub(crate) streams: usize,
    /// The most that may be.
    pub(crate) capacity: usize,
    /// How many connections may be refused in a row before the server counts as gone.
    pub(crate) survivable_refusals: usize,
}
