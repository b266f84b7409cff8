//! One thread's event loop, over its share of the slots.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io;
use std::time::Duration;

use super::lag::thread_cpu_time;
use super::shared::Shared;
use super::slot::{Context, Ended, Slot};
use super::{ConnectionMode, Effort, Next, Outgoing, Supply};
use crate::net::{Clock, Poller, READ_BUFFER_BYTES, Ready};
use crate::protocol::{Failure, FailureKind};

/// The longest wait, which bounds how late a stop is noticed. A loop that is away for longer has stalled.
const TICK: Duration = Duration::from_millis(10);
const SWEEP_EVERY: Duration = Duration::from_millis(100);
/// Waking for each event costs more than reading it, so a busy loop lets them gather for this long.
const BATCH_DELAY: Duration = Duration::from_micros(250);
const STREAMS_WORTH_BATCHING: usize = 64;
/// A burst of requests is sent in parts, with replies read in between.
const SENDS_PER_TURN: usize = 32;
/// More at once would overflow a server's queue of connections to accept, which costs a second.
const DIALS_AT_ONCE: usize = 32;
/// A server that accepts no more connections for this long gets the rest when they are needed.
const DIAL_PATIENCE: Duration = Duration::from_secs(5);
/// After this much silence at the end of a run, idle connections are closed: a server with a thread for
/// each connection may be blocked on them while requests wait on others.
const SILENCE_BEFORE_RELEASE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Worker {
    poller: Poller,
    buffer: Vec<u8>,
    slots: Vec<Slot>,
    effort: Effort,
}

/// What one loop measured.
pub(super) struct WorkerResult {
    pub(super) finished_at: Duration,
    pub(super) effort: Effort,
}

impl Worker {
    pub(super) fn new() -> io::Result<Self> {
        let buffer = vec![0; READ_BUFFER_BYTES];
        Ok(Self { poller: Poller::new()?, buffer, slots: Vec::new(), effort: Effort::default() })
    }

    /// Opens connections until there are `wanted`. Returns why not, if the server refuses them all.
    pub(super) fn connect(&mut self, wanted: usize, shared: &Shared<'_>) -> io::Result<Option<Failure>> {
        self.slots.extend((self.slots.len()..wanted).map(Slot::new));
        let (slots, mut context) = self.split(shared, Clock::start());
        let (mut ready, mut pending, mut next) = (Vec::new(), Vec::new(), 0);
        let (mut refusal, mut progress_at) = (None, Duration::ZERO);
        while refusal.is_none() && shared.control.stopped().is_none() {
            while refusal.is_none() && next < wanted && pending.len() < DIALS_AT_ONCE {
                if !slots[next].is_connected() {
                    refusal = slots[next].dial(&mut context).err();
                    pending.push(next);
                }
                next += 1;
            }
            if pending.is_empty() || context.clock.now() - progress_at > DIAL_PATIENCE {
                break;
            }
            context.poller.wait(TICK, &mut ready)?;
            for &key in pending.iter().filter(|_| ready.is_empty()) {
                if slots[key].is_unanswered(&context) {
                    refusal = refusal.or(slots[key].redial(&mut context).err());
                }
            }
            for &ready in &ready {
                match slots[ready.key].establish(&mut context) {
                    Ok(false) => {}
                    Ok(true) => {
                        pending.retain(|&key| key != ready.key);
                        progress_at = context.clock.now();
                        slots[ready.key].advance(ready, &mut context);
                    }
                    Err(error) => refusal = Some(error),
                }
            }
        }
        Ok(refusal.filter(|_| !slots.iter().any(Slot::is_connected)).map(|error| shared.dialer.failure(&error)))
    }

    /// Sends requests, `capacity` at a time, until none is left or the run is stopped.
    pub(super) fn run(&mut self, capacity: usize, shared: &Shared<'_>, clock: Clock) -> io::Result<WorkerResult> {
        let cpu_before = thread_cpu_time();
        let (slots, context) = self.split(shared, clock);
        slots.iter_mut().for_each(|slot| slot.freed_at = Duration::ZERO);
        let free = (0..slots.len().min(capacity)).collect();
        let mut running =
            Running { slots, context, capacity, free, in_flight: 0, releasing: false, finished_at: Duration::ZERO };
        running.until_done()?;
        let finished_at = running.finished_at;
        let cpu = thread_cpu_time().saturating_sub(cpu_before);
        let effort = Effort { threads: 1, cpu, busiest_cpu: cpu, ..std::mem::take(&mut self.effort) };
        Ok(WorkerResult { finished_at, effort })
    }

    fn split<'a>(&'a mut self, shared: &'a Shared<'a>, clock: Clock) -> (&'a mut Vec<Slot>, Context<'a>) {
        let Self { poller, buffer, slots, effort } = self;
        (slots, Context { shared, clock, poller, buffer, effort, timers: BinaryHeap::new() })
    }
}

struct Running<'a> {
    slots: &'a mut Vec<Slot>,
    context: Context<'a>,
    capacity: usize,
    /// Used in turn, so that no connection idles until the server closes it.
    free: VecDeque<usize>,
    in_flight: usize,
    /// Whether connections are closed as they fall idle.
    releasing: bool,
    finished_at: Duration,
}

impl Running<'_> {
    fn until_done(&mut self) -> io::Result<()> {
        let shared = self.context.shared;
        let mut ready = Vec::new();
        let (mut polled_at, mut swept_at) = (Duration::ZERO, Duration::ZERO);
        while shared.control.stopped().is_none() {
            self.fire_timers();
            let timeout = self.send_what_is_due().min(self.until_next_timer());
            if self.in_flight == 0 && shared.source.supply(self.context.clock.now()) != Supply::Open {
                return Ok(());
            }
            polled_at = self.wait(timeout, polled_at, &mut ready)?;
            for &ready in &ready {
                let ended = self.slots[ready.key].advance(ready, &mut self.context);
                self.settle(ready.key, ended);
            }
            // Silence means something only once every waiting byte has been read.
            if polled_at - swept_at >= SWEEP_EVERY && !Poller::was_full(&ready) {
                swept_at = polled_at;
                match shared.source.supply(polled_at) {
                    Supply::Expired => break,
                    supply => self.sweep(polled_at, supply),
                }
            }
        }
        let cause = Failure::new(FailureKind::Cancelled, "in flight when the run ended");
        for key in 0..self.slots.len() {
            let ended = self.slots[key].abort(cause.clone(), &mut self.context);
            self.settle(key, ended);
        }
        Ok(())
    }

    /// Waits for the sockets, notes how long they went unwatched, and returns the time.
    fn wait(&mut self, timeout: Duration, polled_at: Duration, ready: &mut Vec<Ready>) -> io::Result<Duration> {
        let began = self.context.clock.now();
        let delay = if timeout > 2 * BATCH_DELAY && self.may_batch(ready) { BATCH_DELAY } else { Duration::ZERO };
        std::thread::sleep(delay);
        self.context.poller.wait(timeout.saturating_sub(2 * delay), ready)?;
        let now = self.context.clock.now();
        let away = (now - polled_at).saturating_sub(timeout.min(now - began));
        if away > TICK {
            self.context.effort.stalled += away;
        }
        Ok(now)
    }

    /// The delay changes no token's time, as long as that comes from the kernel.
    fn may_batch(&self, last_ready: &[Ready]) -> bool {
        let has_stamps = self.context.effort.read_lag.count() > 0;
        has_stamps
            && self.in_flight >= STREAMS_WORTH_BATCHING
            && !last_ready.is_empty()
            && !Poller::was_full(last_ready)
    }

    /// Returns how long the loop may wait before it has to send again.
    fn send_what_is_due(&mut self) -> Duration {
        for _ in 0..SENDS_PER_TURN {
            if self.in_flight == self.capacity {
                return TICK;
            }
            let now = self.context.clock.now();
            match self.context.shared.source.next(now) {
                Next::Send(request) => self.send(request),
                Next::DueAt(due) => return due.saturating_sub(now).min(TICK),
                Next::Unknown => return TICK,
            }
        }
        Duration::ZERO
    }

    fn fire_timers(&mut self) {
        // A slot may set a timer that is due at once, and that one must wait for the next turn.
        for _ in 0..self.context.timers.len() {
            if !self.until_next_timer().is_zero() {
                break;
            }
            if let Some(Reverse((_, key))) = self.context.timers.pop() {
                let ended = self.slots[key].resume(self.context.clock.now(), &mut self.context);
                self.settle(key, ended);
            }
        }
    }

    fn until_next_timer(&self) -> Duration {
        self.context.timers.peek().map_or(TICK, |Reverse((at, _))| at.saturating_sub(self.context.clock.now()))
    }

    fn send(&mut self, request: Outgoing) {
        let now = self.context.clock.now();
        let key = self.free.pop_front().unwrap_or_else(|| {
            self.slots.push(Slot::new(self.slots.len()));
            self.slots.len() - 1
        });
        let slot = &mut self.slots[key];
        let possible_at = request.due.max(slot.freed_at);
        self.context.effort.send_lag.add(now.saturating_sub(possible_at));
        self.in_flight += 1;
        let ended = slot.start(request, now, &mut self.context);
        self.settle(key, ended);
    }

    #[inline]
    fn settle(&mut self, key: usize, ended: Option<Ended>) {
        let Some((id, record)) = ended else { return };
        if let (Some(sent), Some(last_token)) = (record.sent, record.reply.last_token) {
            self.context.shared.share_last_token(sent + last_token);
        }
        self.context.shared.count(record.reply.failure.as_ref());
        self.finished_at = self.finished_at.max(record.ended);
        self.context.shared.source.ended(id, record);
        self.in_flight -= 1;
        self.free.push_back(key);
    }

    fn sweep(&mut self, now: Duration, supply: Supply) {
        self.context.clock.synchronise();
        let own = self.slots.iter().filter_map(Slot::last_token_at).max().unwrap_or_default();
        let any_token_at = self.context.shared.share_last_token(own);
        for key in 0..self.slots.len() {
            let ended = self.slots[key].expire(now, any_token_at, &mut self.context);
            self.settle(key, ended);
        }
        self.releasing |= supply == Supply::Draining && now.saturating_sub(any_token_at) > SILENCE_BEFORE_RELEASE;
        if self.releasing {
            self.slots.iter_mut().for_each(Slot::disconnect_if_idle);
        }
        if self.context.shared.options.connections == ConnectionMode::Reused {
            self.retry_unanswered_connects();
        }
    }

    fn retry_unanswered_connects(&mut self) {
        let unanswered = (0..self.slots.len()).filter(|&key| self.slots[key].is_unanswered(&self.context));
        for key in unanswered.take(DIALS_AT_ONCE).collect::<Vec<_>>() {
            if let Err(error) = self.slots[key].redial(&mut self.context) {
                let ended = self.slots[key].abort(self.context.shared.dialer.failure(&error), &mut self.context);
                self.settle(key, ended);
            }
        }
    }
}
