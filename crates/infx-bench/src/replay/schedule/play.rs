//! One pass through a session: which turns have ended, and when the next of each stream is due.

use std::time::Duration;

use crate::trace::{Session, Spawn, Turn, TurnId};

pub(super) struct Play<'a> {
    pub(super) session: &'a Session,
    /// The session's place in the corpus.
    pub(super) index: usize,
    /// Counts the plays of the run.
    pub(super) number: u64,
    /// The recorded time at which it began.
    pub(super) origin: f64,
    /// For each stream, how many turns have ended. `None` until it is spawned.
    ended: Vec<Option<usize>>,
    timers: Vec<Timer>,
    pub(super) in_flight: usize,
    /// When a request last ended.
    pub(super) quiet_since: Duration,
}

/// A stream's next turn. It also waits for its dependencies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timer {
    pub(super) turn: TurnId,
    pub(super) due: Duration,
}

/// Whether recorded pauses are waited out. The warm-up skips them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    Recorded,
    Hurried,
}

impl Pace {
    fn after(self, now: Duration, seconds: f64) -> Duration {
        if self == Self::Recorded { now + Duration::from_secs_f64(seconds) } else { now }
    }
}

impl<'a> Play<'a> {
    /// Each stream goes on from its first turn that was not recorded before `origin`.
    pub(super) fn new(session: &'a Session, index: usize, number: u64, origin: f64, now: Duration) -> Self {
        let (root, is_past) = (&session.streams[0], |turn: &Turn| turn.start < origin);
        let (mut ended, mut timers) = (Vec::new(), Vec::new());
        for (stream, recorded) in session.streams.iter().enumerate() {
            let turn = recorded.turns.iter().take_while(|turn| is_past(turn)).count();
            let has_begun = turn > 0 || recorded.spawn.is_none_or(|spawn| is_past(&root.turns[spawn.turn]));
            ended.push(has_begun.then_some(turn));
            if has_begun && turn < recorded.turns.len() {
                timers.push(Timer { turn: TurnId { stream, turn }, due: now });
            }
        }
        Self { session, index, number, origin, ended, timers, in_flight: 0, quiet_since: now }
    }

    /// The last past turn of each stream that goes on. Sending it fills the server's cache as if the past had happened.
    pub(super) fn primers(&self) -> impl Iterator<Item = TurnId> {
        self.timers.iter().filter_map(|timer| Some(TurnId { turn: timer.turn.turn.checked_sub(1)?, ..timer.turn }))
    }

    pub(super) fn is_over(&self) -> bool {
        self.in_flight == 0 && self.timers.is_empty()
    }

    /// The first turn to fall due of those that wait for nothing else.
    pub(super) fn next(&self) -> Option<Timer> {
        let order = |timer: &&Timer| (timer.due, self.session.turn(timer.turn).start.to_bits());
        let free = self.timers.iter().filter(|timer| !self.is_blocked(timer.turn)).min_by_key(order);
        // A trace that is listed out of order can make turns wait for each other in a circle.
        free.or_else(|| self.timers.iter().filter(|_| self.in_flight == 0).min_by_key(order)).copied()
    }

    pub(super) fn send(&mut self, turn: TurnId, now: Duration, pace: Pace) {
        self.timers.retain(|timer| timer.turn != turn);
        self.in_flight += 1;
        self.spawn(turn, true, now, pace);
    }

    /// After an overflow the stream's later turns would not fit either, so it ends.
    pub(super) fn end(&mut self, id: TurnId, has_overflowed: bool, now: Duration, pace: Pace) {
        self.in_flight -= 1;
        self.quiet_since = self.quiet_since.max(now);
        // A turn that was blocked is not late for that.
        for index in 0..self.timers.len() {
            if self.timers[index].due < now && self.is_blocked(self.timers[index].turn) {
                self.timers[index].due = now;
            }
        }
        let stream = &self.session.streams[id.stream];
        let turn = if has_overflowed { stream.turns.len() } else { id.turn + 1 };
        self.ended[id.stream] = Some(turn);
        if turn < stream.turns.len() {
            self.timers.push(Timer { turn: TurnId { turn, ..id }, due: pace.after(now, stream.pause_before(turn)) });
        }
        if !has_overflowed {
            self.spawn(id, false, now, pace);
        } else if id.stream == 0 {
            self.ended.iter_mut().for_each(|ended| _ = ended.get_or_insert(usize::MAX));
        }
    }

    /// How long after the origin the soonest next turn was recorded, leaving out one that waits for a join.
    pub(super) fn least_offset(&self) -> Option<f64> {
        let turns = self.timers.iter().map(|timer| self.session.turn(timer.turn));
        let offset = |turn: &Turn| (turn.start - self.origin).max(0.0);
        turns.filter(|turn| self.have_ended(&turn.joins)).map(offset).reduce(f64::min)
    }

    /// Moves to a new clock, which starts `skipped` seconds after the origin.
    pub(super) fn restart_clock(&mut self, skipped: f64) {
        self.quiet_since = Duration::ZERO;
        for timer in &mut self.timers {
            let offset = self.session.turn(timer.turn).start - self.origin;
            timer.due = Duration::from_secs_f64((offset - skipped).max(0.0));
        }
    }

    pub(super) fn advance_timers(&mut self, by: Duration) {
        self.timers.iter_mut().for_each(|timer| timer.due = timer.due.saturating_sub(by));
    }

    fn spawn(&mut self, parent: TurnId, at_start: bool, now: Duration, pace: Pace) {
        if parent.stream != 0 {
            return;
        }
        for (stream, recorded) in self.session.streams.iter().enumerate() {
            let is_now = |spawn: &Spawn| spawn.turn == parent.turn && spawn.at_start == at_start;
            if let Some(spawn) = recorded.spawn.filter(is_now).filter(|_| self.ended[stream].is_none()) {
                self.ended[stream] = Some(0);
                self.timers.push(Timer { turn: TurnId { stream, turn: 0 }, due: pace.after(now, spawn.delay) });
            }
        }
    }

    fn is_blocked(&self, id: TurnId) -> bool {
        let turn = self.session.turn(id);
        !(self.have_ended(&turn.joins) && self.have_ended(&turn.after))
    }

    fn have_ended(&self, turns: &[TurnId]) -> bool {
        turns.iter().all(|id| self.ended[id.stream].is_some_and(|count| count > id.turn))
    }
}
