//! Single requests beside the load: health, metrics and the profiler.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use super::Dialer;
use crate::net::{Flow, Poller};
use crate::protocol::{Failure, Part, ResponseParser};

const MAX_BODY_BYTES: usize = 64 << 20;
const CHECK_EVERY: Duration = Duration::from_millis(20);

#[derive(Debug, Default)]
struct Response {
    status: u16,
    body: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FetchError {
    #[error("{0}")]
    NoAnswer(Failure),
    #[error("{path} answered with status {status}")]
    Status { path: String, status: u16 },
}

impl Dialer {
    /// GETs `target`, or POSTs `json` to it, and returns the body of a successful response.
    ///
    /// The connection is not kept, since some servers spend a thread on each.
    pub(crate) fn fetch(
        &self,
        target: &str,
        json: Option<&[u8]>,
        timeout: Duration,
        give_up: impl Fn() -> bool,
    ) -> Result<Vec<u8>, FetchError> {
        let (request, started) = (self.endpoint.encode(target, json, true), Instant::now());
        let path = target.split('?').next().unwrap_or_default();
        let outcome = match self.exchange(&request, || started.elapsed() > timeout || give_up()) {
            Ok(Response { status: 200..300, body }) => Ok(body),
            Ok(Response { status, .. }) => Err(FetchError::Status { path: path.to_owned(), status }),
            Err(error) => Err(FetchError::NoAnswer(self.failure(&error))),
        };
        tracing::debug!(
            "{} {}{path}: {} in {:.1?}",
            if json.is_some() { "POST" } else { "GET" },
            self.endpoint.authority(),
            outcome.as_ref().map_or_else(FetchError::to_string, |body| format!("{} bytes", body.len())),
            started.elapsed()
        );
        outcome
    }

    fn exchange(&self, mut request: &[u8], give_up: impl Fn() -> bool) -> io::Result<Response> {
        let (mut poller, mut connection) = (Poller::new()?, self.dial()?);
        poller.watch(&mut connection, 0)?;
        let (mut ready, mut buffer, mut established) = (Vec::new(), vec![0; 16 * 1024], false);
        let mut reader = Reader::default();
        while !give_up() {
            poller.wait(CHECK_EVERY, &mut ready)?;
            established = established || connection.establish(&mut buffer)?;
            if !established {
                continue;
            }
            request = &request[connection.write(request)?..];
            let flow = connection.read(&mut buffer, true, |bytes, _| reader.feed(bytes));
            if let Some(error) = reader.error {
                return Err(error);
            }
            if reader.parser.is_complete() {
                return Ok(reader.response);
            }
            if flow? == Flow::Closed {
                return reader.parser.ends_at_close().then_some(reader.response).ok_or(ErrorKind::UnexpectedEof.into());
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

#[derive(Default)]
struct Reader {
    parser: ResponseParser,
    response: Response,
    error: Option<io::Error>,
}

impl Reader {
    fn feed(&mut self, mut bytes: &[u8]) {
        while self.error.is_none() {
            match self.parser.next(&mut bytes) {
                Ok(None) => break,
                Ok(Some(Part::Head(head))) => self.response.status = head.status,
                Ok(Some(Part::Body(_))) if self.response.body.len() > MAX_BODY_BYTES => {
                    self.error = Some(io::Error::other("the reply is longer than 64 MiB"));
                }
                Ok(Some(Part::Body(piece))) => self.response.body.extend_from_slice(piece),
                Err(error) => self.error = Some(io::Error::other(error)),
            }
        }
    }
}
