//! Feeds the event loops from the schedule, keeps a row for each request, and applies the failure rules.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Settings;
use super::request::Composer;
use super::row::{Outcome, Row};
use super::schedule::{Phase, Schedule, Ticket};
use crate::tokenizer::Tokenizer;
use crate::transport::{Control, Next, Outgoing, Record, Source, Stop, Supply};

/// The share of failures means little until this many requests, and one for each lane, have ended.
const FEWEST_FOR_A_SHARE: usize = 10;
/// With this many times as many overflows and no success, the server's context is plainly too short.
const HOPELESS_OVERFLOWS: usize = 10;

pub(super) struct Driver<'a> {
    composer: &'a Composer<'a>,
    settings: &'a Settings,
    tokenizer: &'a Tokenizer,
    control: &'a Control,
    state: Mutex<State<'a>>,
}

pub(super) struct State<'a> {
    pub(super) schedule: Schedule<'a>,
    in_flight: HashMap<usize, Ticket>,
    pub(super) rows: Vec<Row>,
    succeeded: usize,
    failed: usize,
    overflowed: usize,
}

impl<'a> Driver<'a> {
    pub(super) fn new(
        composer: &'a Composer<'a>,
        settings: &'a Settings,
        tokenizer: &'a Tokenizer,
        control: &'a Control,
    ) -> Self {
        let (in_flight, rows, succeeded, failed, overflowed) = Default::default();
        let schedule = Schedule::new(composer.corpus, settings);
        let state = Mutex::new(State { schedule, in_flight, rows, succeeded, failed, overflowed });
        Self { composer, settings, tokenizer, control, state }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reason_to_stop(&self, Row { ticket, outcome, .. }: &Row, state: &mut State<'_>) -> Option<Stop> {
        if ticket.phase != Phase::Measuring {
            let reason = match outcome {
                Outcome::Failed(error) => error.failure.to_string(),
                Outcome::Unfinished => "it did not end within the grace period".to_owned(),
                Outcome::Overflowed => "its prompt is too long for the server's context".to_owned(),
                Outcome::Succeeded(_) => return None,
            };
            let stream = self.composer.corpus.sessions[ticket.session].id().escape_debug().to_string();
            return (ticket.turn.stream == 0).then_some(Stop::SessionFailedToWarmUp { stream, reason });
        }
        match outcome {
            Outcome::Succeeded(_) => state.succeeded += 1,
            Outcome::Failed(_) => state.failed += 1,
            Outcome::Overflowed => state.overflowed += 1,
            Outcome::Unfinished => {}
        }
        let (failed, ended) = (state.failed, state.failed + state.succeeded);
        let enough = self.settings.lanes.get().max(FEWEST_FOR_A_SHARE);
        if ended >= enough && failed as f64 / ended as f64 > self.settings.failure_threshold {
            return Some(Stop::TooManyFailures { failed, ended });
        }
        (state.succeeded == 0 && state.overflowed >= HOPELESS_OVERFLOWS * enough).then_some(Stop::NothingMeasured)
    }
}

impl Source for Driver<'_> {
    fn next(&self, now: Duration) -> Next {
        let mut state = self.lock();
        let ticket = match state.schedule.take(now) {
            Ok(ticket) => ticket,
            Err(due) => return due.map_or(Next::Unknown, Next::DueAt),
        };
        state.in_flight.insert(ticket.number, ticket);
        drop(state);
        let wire = self.composer.compose(&ticket);
        Next::Send(Outgoing { id: ticket.number, wire, due: ticket.due, max_tokens: Some(ticket.max_tokens) })
    }

    fn ended(&self, id: usize, record: Record) {
        let Some(ticket) = self.lock().in_flight.remove(&id) else { return };
        let row = Row::new(ticket, record, self.tokenizer);
        let mut state = self.lock();
        state.schedule.end(&ticket, matches!(row.outcome, Outcome::Overflowed), row.ended);
        if let Some(reason) = self.reason_to_stop(&row, &mut state) {
            self.control.stop(reason);
        }
        state.rows.push(row);
    }

    fn supply(&self, now: Duration) -> Supply {
        self.lock().schedule.supply(now)
    }
}
