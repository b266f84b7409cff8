//! Waiting for sockets, with timeouts finer than a millisecond.

use std::io;
use std::time::Duration;

use mio::{Events, Interest, Poll, Token};

use super::Connection;

const EVENTS_PER_WAIT: usize = 256;
const MILLISECOND: Duration = Duration::from_millis(1);
const LONGEST_SLEEP: Duration = Duration::from_micros(250);

/// A socket that needs attention. It is reported again only when something new happens.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ready {
    pub(crate) key: usize,
    pub(crate) readable: bool,
    pub(crate) closing: bool,
}

#[derive(Debug)]
pub(crate) struct Poller {
    poll: Poll,
    events: Events,
}

impl Poller {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self { poll: Poll::new()?, events: Events::with_capacity(EVENTS_PER_WAIT) })
    }

    /// Watches a connection until it is dropped.
    pub(crate) fn watch(&self, connection: &mut Connection, key: usize) -> io::Result<()> {
        self.poll.registry().register(connection.stream(), Token(key), Interest::READABLE | Interest::WRITABLE)
    }

    pub(crate) fn watch_listener(&self, listener: &mut mio::net::TcpListener, key: usize) -> io::Result<()> {
        self.poll.registry().register(listener, Token(key), Interest::READABLE)
    }

    /// Replaces `ready` with the sockets that need attention. May return before `timeout` with none.
    pub(crate) fn wait(&mut self, timeout: Duration, ready: &mut Vec<Ready>) -> io::Result<()> {
        // epoll rounds up to whole milliseconds, so the last one is spent in short sleeps.
        self.poll_into(Duration::new(timeout.as_secs(), timeout.subsec_millis() * 1_000_000), ready)?;
        if ready.is_empty() && !timeout.is_zero() && timeout < MILLISECOND {
            std::thread::sleep(timeout.min(LONGEST_SLEEP));
        }
        Ok(())
    }

    /// Whether the last wait may have left ready sockets unreported.
    pub(crate) fn was_full(ready: &[Ready]) -> bool {
        ready.len() == EVENTS_PER_WAIT
    }

    fn poll_into(&mut self, timeout: Duration, ready: &mut Vec<Ready>) -> io::Result<()> {
        ready.clear();
        match self.poll.poll(&mut self.events, Some(timeout)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            other => other?,
        }
        ready.extend(self.events.iter().map(|event| {
            let closing = event.is_read_closed() || event.is_error();
            Ready { key: event.token().0, readable: closing || event.is_readable(), closing }
        }));
        Ok(())
    }
}
