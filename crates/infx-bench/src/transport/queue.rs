//! The source of `run`: jobs in order, which another thread may still be adding to.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Job, Load, Next, Options, Outgoing, Record, Source, Supply, Wire};

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    has_room: Condvar,
    /// Nothing is sent from then on.
    time_limit: Option<Duration>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Job>,
    waiting_bytes: usize,
    /// One for each job that was taken. `None` while it is in flight.
    records: Vec<Option<Record>>,
    closed: bool,
}

/// How far ahead of the event loops jobs are made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backlog {
    pub(crate) jobs: usize,
    pub(crate) bytes: usize,
}

impl State {
    fn fills(&self, backlog: Backlog) -> bool {
        self.waiting.len() >= backlog.jobs || self.waiting_bytes >= backlog.bytes
    }
}

impl Queue {
    pub(crate) fn new(time_limit: Option<Duration>) -> Self {
        Self { time_limit, ..Self::default() }
    }

    pub(crate) fn of(jobs: impl IntoIterator<Item = Job>) -> Self {
        let queue = Self::default();
        jobs.into_iter().for_each(|job| queue.push(job));
        queue.close();
        queue
    }

    pub(crate) fn push(&self, job: Job) {
        let mut state = self.lock();
        state.waiting_bytes += job.bytes.len();
        state.waiting.push_back(job);
    }

    /// Says that no job will be added.
    pub(crate) fn close(&self) {
        self.lock().closed = true;
        self.has_room.notify_all();
    }

    pub(crate) fn has_room(&self, backlog: Backlog) -> bool {
        let state = self.lock();
        !state.closed && !state.fills(backlog)
    }

    /// Waits until there is room for a job. False if the queue is closed.
    pub(crate) fn wait_for_room(&self, backlog: Backlog) -> bool {
        let state = self.has_room.wait_while(self.lock(), |state| !state.closed && state.fills(backlog));
        !state.unwrap_or_else(PoisonError::into_inner).closed
    }

    /// The size of a run of `total` jobs, of which the first are waiting here.
    pub(crate) fn load(&self, total: usize, options: &Options) -> Load {
        let state = self.lock();
        let capacity = options.max_concurrency.map_or(total, |cap| cap.get().min(total));
        let streams_at_start = match options.max_concurrency {
            Some(_) => capacity,
            // Without a cap, the number of streams depends on the server: the first second's are a start.
            None => state.waiting.iter().take_while(|job| job.due <= Duration::from_secs(1)).count(),
        };
        // An outage that costs at most a twentieth of the requests is one that a run can survive.
        let known = if self.time_limit.is_some() { state.waiting.len() } else { total };
        let streams = capacity.min(known).max(streams_at_start);
        Load { streams_at_start, streams, capacity, survivable_refusals: (known / 20).max(2) }
    }

    /// A record for each job, in order. With a time limit, jobs that were never taken are no part of the run.
    pub(crate) fn into_records(self) -> Vec<Record> {
        let State { records, waiting, .. } = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let unsent = waiting.into_iter().filter(|_| self.time_limit.is_none()).map(|job| Record::unsent(job.due));
        records
            .into_iter()
            .map(|record| record.unwrap_or_else(|| Record::unsent(Duration::ZERO)))
            .chain(unsent)
            .collect()
    }

    fn is_out_of_time(&self, now: Duration) -> bool {
        self.time_limit.is_some_and(|limit| now >= limit)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Source for Queue {
    fn next(&self, now: Duration) -> Next {
        if self.is_out_of_time(now) {
            return Next::Unknown;
        }
        let mut state = self.lock();
        let Some(Job { bytes, due, max_tokens }) = state.waiting.pop_front_if(|job| job.due <= now) else {
            return state.waiting.front().map_or(Next::Unknown, |job| Next::DueAt(job.due));
        };
        state.waiting_bytes -= bytes.len();
        state.records.push(None);
        if !state.closed {
            self.has_room.notify_one();
        }
        Next::Send(Outgoing { id: state.records.len() - 1, wire: Wire::whole(bytes), due, max_tokens })
    }

    fn ended(&self, id: usize, record: Record) {
        self.lock().records[id] = Some(record);
    }

    fn supply(&self, now: Duration) -> Supply {
        let state = self.lock();
        if self.is_out_of_time(now) || (state.closed && state.waiting.is_empty()) {
            Supply::Draining
        } else {
            Supply::Open
        }
    }
}
