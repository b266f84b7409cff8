//! A non-blocking TCP connection, with or without TLS.

use std::io::{self, BufRead, ErrorKind, IoSlice, Write};
use std::time::SystemTime;

use mio::net::TcpStream;

use super::socket;

/// Whether the peer may still send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Open,
    Closed,
}

#[derive(Debug)]
pub(crate) struct Connection {
    stream: TcpStream,
    tls: Option<Box<rustls::Connection>>,
}

impl Connection {
    pub(crate) fn new(stream: TcpStream, tls: Option<rustls::Connection>) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        socket::request_timestamps(&stream);
        Ok(Self { stream, tls: tls.map(Box::new) })
    }

    pub(super) fn stream(&mut self) -> &mut TcpStream {
        &mut self.stream
    }

    /// Whether the peer has yet to answer the first packet.
    pub(crate) fn is_unanswered(&self) -> bool {
        self.stream.peer_addr().is_err()
    }

    /// Carries connecting and the TLS handshake on, and returns whether both are done.
    pub(crate) fn establish(&mut self, buffer: &mut [u8]) -> io::Result<bool> {
        if let Some(error) = self.stream.take_error()? {
            return Err(error);
        }
        match self.stream.peer_addr() {
            Err(error) if error.kind() == ErrorKind::NotConnected => return Ok(false),
            other => other?,
        };
        if self.tls.is_none() {
            return Ok(true);
        }
        self.flush()?;
        if self.read(buffer, true, |_, _| {})? == Flow::Closed {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "the server hung up during the TLS handshake"));
        }
        Ok(self.tls.as_ref().is_some_and(|tls| !tls.is_handshaking()))
    }

    /// Writes as much of `bytes` as fits, and returns how much that was. TLS may hold some back: call
    /// again, if only with no bytes, whenever the socket is writable.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&mut [IoSlice::new(bytes)])
    }

    /// [`write`](Self::write) for bytes that lie in many places.
    pub(crate) fn write_vectored(&mut self, mut slices: &mut [IoSlice<'_>]) -> io::Result<usize> {
        let mut written = 0;
        IoSlice::advance_slices(&mut slices, 0);
        while self.flush()? && !slices.is_empty() {
            let attempt = match &mut self.tls {
                Some(tls) => tls.writer().write_vectored(slices),
                None => self.stream.write_vectored(slices),
            };
            let Some(count @ 1..) = unless_blocked(attempt)? else { break };
            written += count;
            IoSlice::advance_slices(&mut slices, count);
        }
        Ok(written)
    }

    /// Sends what TLS holds back, and returns whether nothing is left.
    pub(crate) fn flush(&mut self) -> io::Result<bool> {
        while let Some(tls) = self.tls.as_mut().filter(|tls| tls.wants_write()) {
            if unless_blocked(tls.write_tls(&mut self.stream))?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Hands everything that has arrived to `take`, with the kernel's receive time if there is one.
    ///
    /// A read that does not fill `buffer` has emptied the socket, which saves a system call for each
    /// event. Only a peer that may be `closing` needs one more read, to see the end.
    #[inline]
    pub(crate) fn read(
        &mut self,
        buffer: &mut [u8],
        closing: bool,
        mut take: impl FnMut(&[u8], Option<SystemTime>),
    ) -> io::Result<Flow> {
        while let Some((count, stamp)) = unless_blocked(socket::receive(&self.stream, buffer))? {
            match &mut self.tls {
                _ if count == 0 => return Ok(Flow::Closed),
                None => take(&buffer[..count], stamp),
                Some(tls) => {
                    if decrypt(tls, &buffer[..count], |bytes| take(bytes, stamp))? == Flow::Closed {
                        return Ok(Flow::Closed);
                    }
                    self.flush()?;
                }
            }
            if count < buffer.len() && !closing {
                break;
            }
        }
        Ok(Flow::Open)
    }
}

fn decrypt(tls: &mut rustls::Connection, mut records: &[u8], mut take: impl FnMut(&[u8])) -> io::Result<Flow> {
    while !records.is_empty() {
        tls.read_tls(&mut records)?;
        let state = tls.process_new_packets().map_err(io::Error::other)?;
        let mut reader = tls.reader();
        while let Some(plain @ [_, ..]) = unless_blocked(reader.fill_buf())? {
            take(plain);
            let count = plain.len();
            reader.consume(count);
        }
        if state.peer_has_closed() {
            return Ok(Flow::Closed);
        }
    }
    Ok(Flow::Open)
}

fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}
