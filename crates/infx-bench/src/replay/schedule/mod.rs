//! Which turn is sent when: lanes of plays, through the warm-up and then the measurement.
//!
//! It does no input or output and reads no clock. Its caller says what time it is, and when requests end.

mod play;
mod start;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use self::play::{Pace, Play, Timer};
use super::Settings;
use crate::trace::{Corpus, TurnId};
use crate::transport::Supply;

/// The longest that all lanes together stay idle, and the longest that primers are spread over.
const SYSTEM_IDLE_CAP: Duration = Duration::from_secs(10);

/// A turn that is to be sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket {
    /// Counts the requests of the run.
    pub(super) number: usize,
    pub(super) lane: usize,
    pub(super) play: u64,
    pub(super) session: usize,
    pub(super) turn: TurnId,
    pub(super) phase: Phase,
    pub(super) max_tokens: usize,
    pub(super) due: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The first step of the warm-up: each stream's last turn before its lane's start.
    Priming,
    /// The second: each lane's next few turns, without pauses.
    WarmingUp,
    Measuring,
}

pub(super) struct Schedule<'a> {
    corpus: &'a Corpus,
    settings: &'a Settings,
    phase: Phase,
    lanes: Vec<Lane<'a>>,
    /// By lane, in the order in which they are due.
    primers: VecDeque<(usize, Timer)>,
    plays: u64,
    sent: usize,
    in_flight: usize,
    last_sent_at: Duration,
    quiet_since: Duration,
}

struct Lane<'a> {
    play: Play<'a>,
    warm_ups_left: usize,
    /// The play's next turn, and when that is sent: sooner than it is due if the play would idle too long.
    next: Option<(Duration, Timer)>,
}

impl<'a> Schedule<'a> {
    /// `corpus` must have a session.
    pub(super) fn new(corpus: &'a Corpus, settings: &'a Settings) -> Self {
        let first_play = |lane: usize| {
            let index = lane % corpus.sessions.len();
            let (session, (least, most)) = (&corpus.sessions[index], settings.start_ratios);
            let share = least + (most - least) * start::draw(settings.seed, session.id(), lane);
            let (first, last) = session.span();
            let play = Play::new(session, index, lane as u64, last.min(first + (last - first) * share), Duration::ZERO);
            Lane { play, warm_ups_left: settings.warm_ups_per_lane, next: None }
        };
        let lanes: Vec<_> = (0..settings.lanes.get()).map(first_play).collect();
        let (primers, plays) = (primers(&lanes), lanes.len() as u64);
        let phase = if primers.is_empty() { Phase::WarmingUp } else { Phase::Priming };
        let (sent, in_flight, last_sent_at, quiet_since) = Default::default();
        let mut schedule =
            Self { corpus, settings, phase, lanes, primers, plays, sent, in_flight, last_sent_at, quiet_since };
        schedule.refresh_all();
        schedule
    }

    /// How many requests the warm-up has yet to send.
    pub(super) fn warm_ups_left(&self) -> usize {
        self.primers.len() + self.lanes.iter().map(|lane| lane.warm_ups_left).sum::<usize>()
    }

    /// Ends the warm-up, which must have drained. Times count from zero again.
    pub(super) fn begin_measuring(&mut self) {
        let skipped = self.lanes.iter().filter_map(|lane| lane.play.least_offset()).reduce(f64::min).unwrap_or(0.0);
        self.lanes.iter_mut().for_each(|lane| lane.play.restart_clock(skipped));
        (self.phase, self.quiet_since) = (Phase::Measuring, Duration::ZERO);
        self.refresh_all();
    }

    /// The turn to send now, or else when to ask again, if that is known.
    pub(super) fn take(&mut self, now: Duration) -> Result<Ticket, Option<Duration>> {
        if self.phase == Phase::Measuring && now >= self.settings.duration {
            return Err(None);
        }
        let (lane, Timer { turn, due }) =
            if self.phase == Phase::Priming { self.take_primer(now)? } else { self.take_turn(now)? };
        let (play, phase, number) = (&self.lanes[lane].play, self.phase, self.sent);
        let max_tokens = if phase == Phase::Measuring { play.session.turn(turn).output_tokens.max(1) } else { 1 };
        (self.sent, self.in_flight, self.last_sent_at) = (self.sent + 1, self.in_flight + 1, now);
        Ok(Ticket { number, lane, play: play.number, session: play.index, turn, phase, max_tokens, due })
    }

    pub(super) fn end(&mut self, ticket: &Ticket, has_overflowed: bool, now: Duration) {
        self.in_flight -= 1;
        self.quiet_since = self.quiet_since.max(now);
        if ticket.phase == Phase::Priming {
            if self.in_flight == 0 && self.primers.is_empty() {
                self.phase = Phase::WarmingUp;
            }
            return;
        }
        let (pace, play) = (self.pace(), &mut self.lanes[ticket.lane].play);
        play.end(ticket.turn, has_overflowed, now, pace);
        if play.is_over() {
            let index = (self.plays % self.corpus.sessions.len() as u64) as usize;
            let session = &self.corpus.sessions[index];
            *play = Play::new(session, index, self.plays, session.span().0, now);
            self.plays += 1;
        }
        self.refresh(ticket.lane);
    }

    pub(super) fn supply(&self, now: Duration) -> Supply {
        let (closed_at, grace) = match self.phase {
            Phase::Measuring if now >= self.settings.duration => (self.settings.duration, self.settings.grace_period),
            Phase::Measuring => return Supply::Open,
            _ if self.warm_ups_left() > 0 => return Supply::Open,
            _ => (self.last_sent_at, self.settings.warm_up_grace_period),
        };
        if now.saturating_sub(closed_at) > grace { Supply::Expired } else { Supply::Draining }
    }

    fn take_primer(&mut self, now: Duration) -> Result<(usize, Timer), Option<Duration>> {
        let due = self.primers.front().map(|(_, timer)| timer.due);
        self.primers.pop_front_if(|(_, timer)| timer.due <= now).ok_or(due)
    }

    fn take_turn(&mut self, now: Duration) -> Result<(usize, Timer), Option<Duration>> {
        let (mut lane, (mut at, mut timer)) = self.soonest().ok_or(None)?;
        let longest_wait = self.quiet_since + SYSTEM_IDLE_CAP;
        if self.in_flight == 0 && at > longest_wait {
            if now < longest_wait {
                return Err(Some(longest_wait));
            }
            let due = self.lanes.iter().filter_map(|lane| Some(lane.next?.1.due)).min().unwrap_or(at);
            self.lanes.iter_mut().for_each(|lane| lane.play.advance_timers(due - longest_wait));
            self.refresh_all();
            (lane, (at, timer)) = self.soonest().ok_or(None)?;
        }
        if now < at {
            return Err(Some(at));
        }
        let (pace, Lane { play, warm_ups_left, .. }) = (self.pace(), &mut self.lanes[lane]);
        play.advance_timers(timer.due - at);
        play.send(timer.turn, now, pace);
        *warm_ups_left = warm_ups_left.saturating_sub(1);
        self.refresh(lane);
        Ok((lane, Timer { due: at, ..timer }))
    }

    fn soonest(&self) -> Option<(usize, (Duration, Timer))> {
        let lanes = self.lanes.iter().enumerate();
        lanes.filter_map(|(index, lane)| Some((index, lane.next?))).min_by_key(|(_, (at, _))| *at)
    }

    fn pace(&self) -> Pace {
        if self.phase == Phase::Measuring { Pace::Recorded } else { Pace::Hurried }
    }

    fn refresh_all(&mut self) {
        (0..self.lanes.len()).for_each(|lane| self.refresh(lane));
    }

    fn refresh(&mut self, lane: usize) {
        let Lane { play, warm_ups_left, next } = &mut self.lanes[lane];
        let cap = self.settings.idle_cap.filter(|_| play.in_flight == 0);
        let latest = cap.map_or(Duration::MAX, |cap| play.quiet_since.saturating_add(cap));
        let may_send = self.phase == Phase::Measuring || *warm_ups_left > 0;
        *next = play.next().filter(|_| may_send).map(|timer| (timer.due.min(latest), timer));
    }
}

/// Primers are as far apart as they were recorded, so that the server's cache ages as it would have.
fn primers(lanes: &[Lane<'_>]) -> VecDeque<(usize, Timer)> {
    let mut leads = Vec::new();
    for (index, Lane { play, .. }) in lanes.iter().enumerate() {
        let lead = |turn| Duration::from_secs_f64(play.origin - play.session.turn(turn).start).min(SYSTEM_IDLE_CAP);
        leads.extend(play.primers().map(|turn| (lead(turn), index, turn)));
    }
    leads.sort_by_key(|&(lead, ..)| std::cmp::Reverse(lead));
    let greatest = leads.first().map(|&(lead, ..)| lead).unwrap_or_default();
    leads.into_iter().map(|(lead, lane, turn)| (lane, Timer { turn, due: greatest - lead })).collect()
}
