//! One place under the concurrency cap: a connection, and the request that is using it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, IoSlice};
use std::time::Duration;

use super::shared::Shared;
use super::wire::Cursor;
use super::{ConnectionMode, Effort, Outgoing, Record};
use crate::net::{Clock, Connection, Flow, Poller, Ready};
use crate::protocol::{Failure, FailureKind, ReplyParser};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);
/// A kept connection that closes this soon after a request, with no reply, was already closing.
const CLOSING_RACE: Duration = Duration::from_secs(1);
/// How long after `[DONE]` the body's end is waited for, so that the connection can be used again.
const BODY_END_PATIENCE: Duration = Duration::from_millis(20);
/// A longer request is written in parts, so that it makes no other request late.
const BYTES_PER_TURN: usize = 512 * 1024;

/// What a slot borrows from its event loop.
pub(super) struct Context<'a> {
    pub(super) shared: &'a Shared<'a>,
    pub(super) clock: Clock,
    pub(super) poller: &'a mut Poller,
    pub(super) buffer: &'a mut [u8],
    pub(super) effort: &'a mut Effort,
    /// Slots that want [`Slot::resume`] to be called, and when.
    pub(super) timers: BinaryHeap<Reverse<(Duration, usize)>>,
}

#[derive(Debug)]
pub(super) struct Slot {
    key: usize,
    connection: Option<Connection>,
    established: bool,
    flight: Option<Flight>,
    /// Whether this server has left a body open after `[DONE]`, so that waiting for its end is no use.
    leaves_body_open: bool,
    /// When the slot became free for another request.
    pub(super) freed_at: Duration,
}

#[derive(Debug)]
struct Flight {
    request: Outgoing,
    taken_at: Duration,
    /// When the request's clock started.
    sent_at: Option<Duration>,
    written: Cursor,
    last_read_at: Option<Duration>,
    /// When `[DONE]` came.
    done_at: Option<Duration>,
    on_kept_connection: bool,
    parser: ReplyParser,
}

/// A request that has ended, by the id that its source gave it.
pub(super) type Ended = (usize, Record);

impl Slot {
    pub(super) fn new(key: usize) -> Self {
        Self {
            key,
            connection: None,
            established: false,
            flight: None,
            leaves_body_open: false,
            freed_at: Duration::ZERO,
        }
    }

    pub(super) fn is_connected(&self) -> bool {
        self.established
    }

    /// Starts to connect, unless there is a connection.
    pub(super) fn dial(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        if self.connection.is_none() {
            let mut connection = context.shared.dialer.dial()?;
            context.poller.watch(&mut connection, self.key)?;
            self.connection = Some(connection);
        }
        Ok(())
    }

    /// Over loopback, an attempt to connect that has no answer met a full queue at the server.
    pub(super) fn is_unanswered(&self, context: &Context<'_>) -> bool {
        !self.established
            && context.shared.dialer.is_loopback()
            && self.connection.as_ref().is_some_and(Connection::is_unanswered)
    }

    /// Connects anew. The kernel would repeat all unanswered attempts at once, a second later, which
    /// leaves connections that look open although the server has not accepted them.
    pub(super) fn redial(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        self.disconnect();
        self.dial(context)
    }

    pub(super) fn disconnect_if_idle(&mut self) {
        if self.flight.is_none() {
            self.disconnect();
        }
    }

    /// Carries connecting on, and returns whether the connection is ready.
    pub(super) fn establish(&mut self, context: &mut Context<'_>) -> io::Result<bool> {
        if let Some(connection) = self.connection.as_mut().filter(|_| !self.established) {
            self.established = connection.establish(context.buffer).inspect_err(|_| self.connection = None)?;
            context.effort.connections_opened += usize::from(self.established);
        }
        Ok(self.established)
    }

    pub(super) fn start(&mut self, request: Outgoing, now: Duration, context: &mut Context<'_>) -> Option<Ended> {
        let Shared { dialer, options, .. } = context.shared;
        self.flight = Some(Flight {
            parser: ReplyParser::new(dialer.endpoint.api()).keep_text(options.keep_text).max_tokens(request.max_tokens),
            request,
            taken_at: now,
            sent_at: (options.connections == ConnectionMode::PerRequest).then_some(now),
            written: Cursor::default(),
            done_at: None,
            last_read_at: None,
            on_kept_connection: self.established,
        });
        if !self.established {
            return self.dial(context).err().and_then(|error| self.abort(dialer.failure(&error), context));
        }
        self.send(context)
    }

    /// Does whatever the socket is ready for.
    #[inline]
    pub(super) fn advance(&mut self, ready: Ready, context: &mut Context<'_>) -> Option<Ended> {
        match self.establish(context) {
            Ok(true) => {}
            Ok(false) => return None,
            Err(error) => return self.abort(context.shared.dialer.failure(&error), context),
        }
        // Reading comes first: a server may refuse a request, and hang up, before it has all of it.
        let flow = if ready.readable { self.read(ready.closing, context) } else { Ok(Flow::Open) };
        let usable = matches!(flow, Ok(Flow::Open));
        let is_over = |flight: &Flight| flight.parser.is_over() || (flight.parser.is_done() && self.leaves_body_open);
        if self.flight.as_ref().is_some_and(is_over) {
            return self.end(None, usable, context);
        }
        if !usable {
            return self.hung_up(flow.err(), context);
        }
        self.send(context)
    }

    /// Answers one of the slot's timers, which may have been set for an earlier request.
    pub(super) fn resume(&mut self, now: Duration, context: &mut Context<'_>) -> Option<Ended> {
        match self.flight.as_ref()?.done_at {
            Some(done_at) if now >= done_at + BODY_END_PATIENCE => {
                // The end may have come while the loop was busy.
                let usable = matches!(self.read(false, context), Ok(Flow::Open));
                self.leaves_body_open = self.flight.as_ref().is_some_and(|flight| !flight.parser.is_over());
                self.freed_at = now;
                self.end(None, usable, context)
            }
            None if self.established => self.send(context),
            _ => None,
        }
    }

    /// When this request's last token came, on the run's clock.
    pub(super) fn last_token_at(&self) -> Option<Duration> {
        let flight = self.flight.as_ref()?;
        Some(flight.sent_at? + flight.parser.last_token()?)
    }

    /// Gives the request up if it has been silent too long. One that has no token yet may be waiting
    /// in the server's queue, so it is silent only while every other stream is.
    pub(super) fn expire(&mut self, now: Duration, any_token_at: Duration, context: &mut Context<'_>) -> Option<Ended> {
        let taken_at = self.flight.as_ref()?.taken_at;
        let timeout = context.shared.options.idle_timeout;
        if !self.established && now.saturating_sub(taken_at) > timeout.min(CONNECT_TIMEOUT) {
            return self.abort(context.shared.dialer.failure(&io::ErrorKind::TimedOut.into()), context);
        }
        let heard_at = self.last_token_at().unwrap_or(any_token_at.max(taken_at));
        if now.saturating_sub(heard_at) <= timeout {
            return None;
        }
        self.abort(Failure::new(FailureKind::Stalled, format_args!("stalled: no token for {timeout:?}")), context)
    }

    pub(super) fn abort(&mut self, cause: Failure, context: &mut Context<'_>) -> Option<Ended> {
        self.freed_at = context.clock.now();
        self.end(Some(cause), false, context)
    }

    #[inline]
    fn send(&mut self, context: &mut Context<'_>) -> Option<Ended> {
        let error = self.write(context).err()?;
        // The server may have said why it hung up. If not, the failure to write is all there is to tell.
        let _ = self.read(true, context);
        self.hung_up(Some(error), context)
    }

    #[inline]
    fn write(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        let (Some(connection), Some(flight)) = (&mut self.connection, &mut self.flight) else { return Ok(()) };
        let wire = &flight.request.wire;
        if wire.is_written(flight.written) {
            return connection.flush().map(drop);
        }
        let mut unsent: Vec<_> = wire.after(flight.written, BYTES_PER_TURN).map(IoSlice::new).collect();
        flight.sent_at.get_or_insert_with(|| context.clock.now());
        let count = connection.write_vectored(&mut unsent)?;
        wire.advance(&mut flight.written, count);
        // A socket that still has room will not report that it is writable.
        if count == BYTES_PER_TURN {
            context.timers.push(Reverse((context.clock.now(), self.key)));
        }
        Ok(())
    }

    #[inline]
    fn read(&mut self, closing: bool, context: &mut Context<'_>) -> io::Result<Flow> {
        let Some(connection) = &mut self.connection else { return Ok(Flow::Closed) };
        let mut unasked = false;
        let flow = connection.read(context.buffer, closing, |bytes, stamp| {
            let Some(flight @ &mut Flight { sent_at: Some(sent_at), .. }) = self.flight.as_mut() else {
                return unasked = true;
            };
            let now = context.clock.now();
            let earliest = flight.last_read_at.unwrap_or(sent_at);
            let arrived = stamp.map_or(now, |stamp| context.clock.place(stamp, now).max(earliest));
            if stamp.is_some() {
                context.effort.read_lag.add(now.saturating_sub(arrived));
            }
            flight.last_read_at = Some(arrived);
            flight.parser.feed(bytes, arrived.saturating_sub(sent_at));
            if flight.parser.is_done() && flight.done_at.is_none() {
                flight.done_at = Some(arrived);
                if !flight.parser.is_over() {
                    context.timers.push(Reverse((arrived + BODY_END_PATIENCE, self.key)));
                }
            }
            self.freed_at = arrived;
        })?;
        // Bytes that answer no request, such as a 408, announce the end of the connection.
        Ok(if unasked { Flow::Closed } else { flow })
    }

    fn hung_up(&mut self, error: Option<io::Error>, context: &mut Context<'_>) -> Option<Ended> {
        self.disconnect();
        let flight = self.flight.as_mut()?;
        let now = context.clock.now();
        if flight.on_kept_connection && flight.last_read_at.is_none() && now - flight.taken_at < CLOSING_RACE {
            // The request's clock runs on, so sending it again hides nothing.
            (flight.on_kept_connection, flight.written) = (false, Cursor::default());
            context.effort.resent += 1;
            return self
                .dial(context)
                .err()
                .and_then(|error| self.abort(context.shared.dialer.failure(&error), context));
        }
        self.freed_at = now;
        let cause = error.map(|error| Failure::new(FailureKind::Truncated, format_args!("truncated: {error}")));
        self.end(cause, false, context)
    }

    fn end(&mut self, cause: Option<Failure>, still_open: bool, context: &mut Context<'_>) -> Option<Ended> {
        let Shared { dialer, options, .. } = context.shared;
        let flight = self.flight.take();
        let reusable = |flight: &Flight| {
            flight.parser.leaves_connection_usable() && flight.request.wire.is_written(flight.written)
        };
        if !(still_open && options.connections == ConnectionMode::Reused && flight.as_ref().is_some_and(reusable)) {
            self.disconnect();
        }
        let Flight { request, sent_at, done_at, parser, .. } = flight?;
        let mut reply = match cause {
            Some(cause) => parser.abort(cause),
            None => parser.finish(),
        };
        if let Some(failure) = &mut reply.failure {
            dialer.endpoint.redact(&mut failure.message);
        }
        if let Some(refusal) = &mut reply.refusal {
            dialer.endpoint.redact(&mut refusal.body);
        }
        let ended = done_at.unwrap_or(self.freed_at);
        Some((request.id, Record { due: request.due, sent: sent_at, reply, ended }))
    }

    fn disconnect(&mut self) {
        (self.connection, self.established) = (None, false);
    }
}
