//! The server's side of HTTP/1.1 and 1.0.

use std::io::Write;

use serde_json::json;

use crate::protocol::{BodyDecoder, HeadBuffer, HttpError, MAX_HEADERS, SIMULATOR_NAME, has_word, header};

const MAX_BODY_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub(super) struct Request {
    pub(super) method: String,
    /// Without the query.
    pub(super) path: String,
    pub(super) bearer: Option<String>,
    pub(super) framing: Framing,
    pub(super) body: Vec<u8>,
}

/// How a request wants its response. The default suits bytes that were no request.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Framing {
    pub(super) keep_alive: bool,
    /// HTTP/1.0 has no chunks, so its stream ends when the connection closes.
    chunked: bool,
    head_only: bool,
}

#[derive(Debug, Default)]
pub(super) struct RequestParser {
    head: HeadBuffer,
    unfinished: Option<(Request, BodyDecoder)>,
}

impl RequestParser {
    /// Takes the next whole request from the front of `input`. The error is a sentence.
    pub(super) fn next(&mut self, input: &mut &[u8]) -> Result<Option<Request>, String> {
        if self.unfinished.is_none() {
            let head = self.head.fill(input).and_then(|head| head.as_deref().map(parse_head).transpose());
            self.unfinished = head.map_err(|error| error.to_string())?;
        }
        let Some((request, decoder)) = &mut self.unfinished else { return Ok(None) };
        while let Some(piece) = decoder.next(input).map_err(|error| error.to_string())? {
            if request.body.len() + piece.len() > MAX_BODY_BYTES {
                return Err("the body is longer than 64 MiB".to_owned());
            }
            request.body.extend_from_slice(piece);
        }
        Ok(self.unfinished.take_if(|(_, decoder)| decoder.is_complete()).map(|(request, _)| request))
    }
}

fn parse_head(bytes: &[u8]) -> Result<(Request, BodyDecoder), HttpError> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    head.parse(bytes).map_err(|error| HttpError::Head(error.to_string()))?;
    let is_1_1 = head.version == Some(1);
    let request = Request {
        method: head.method.unwrap_or_default().to_owned(),
        path: head.path.and_then(|target| target.split('?').next()).unwrap_or_default().to_owned(),
        bearer: header(head.headers, "authorization").and_then(|value| value.strip_prefix("Bearer ")).map(Into::into),
        framing: Framing {
            keep_alive: is_1_1 && !has_word(head.headers, "connection", "close"),
            chunked: is_1_1,
            head_only: head.method == Some("HEAD"),
        },
        body: Vec::new(),
    };
    Ok((request, BodyDecoder::announced(head.headers)?.unwrap_or(BodyDecoder::Remaining(0))))
}

/// A response that is not streamed.
#[derive(Debug)]
pub(super) struct Response {
    status: &'static str,
    content_type: &'static str,
    body: String,
}

impl Response {
    pub(super) fn text(body: String) -> Self {
        Self { status: "200 OK", content_type: "text/plain; version=0.0.4", body }
    }

    pub(super) fn json(body: &impl ToString) -> Self {
        Self { status: "200 OK", content_type: "application/json", body: body.to_string() }
    }

    /// `status` is the code and its phrase.
    pub(super) fn error(status: &'static str, message: &str) -> Self {
        Self { status, ..Self::json(&json!({"error": {"message": message}})) }
    }

    pub(super) fn write(&self, framing: Framing, out: &mut Vec<u8>) {
        framing.write_head(self.status, self.content_type, &format!("Content-Length: {}\r\n", self.body.len()), out);
        if !framing.head_only {
            out.extend_from_slice(self.body.as_bytes());
        }
    }
}

impl Framing {
    pub(super) fn begin_stream(self, out: &mut Vec<u8>) {
        let length = if self.chunked { "Transfer-Encoding: chunked\r\n" } else { "" };
        self.write_head("200 OK", "text/event-stream", length, out);
    }

    /// Writes an event whose data is `pieces`, joined.
    pub(super) fn write_event(self, pieces: &[&str], out: &mut Vec<u8>) {
        if self.chunked {
            let length = "data: \n\n".len() + pieces.iter().map(|piece| piece.len()).sum::<usize>();
            // Writing to a vector cannot fail.
            let _ = write!(out, "{length:x}\r\n");
        }
        out.extend_from_slice(b"data: ");
        pieces.iter().for_each(|piece| out.extend_from_slice(piece.as_bytes()));
        out.extend_from_slice(if self.chunked { b"\n\n\r\n" } else { b"\n\n" });
    }

    pub(super) fn end_stream(self, out: &mut Vec<u8>) {
        if self.chunked {
            out.extend_from_slice(b"0\r\n\r\n");
        }
    }

    /// `length` is the whole header line that says where the body ends, or nothing.
    fn write_head(self, status: &str, content_type: &str, length: &str, out: &mut Vec<u8>) {
        let close = if self.keep_alive { "" } else { "Connection: close\r\n" };
        let head = format!(
            "HTTP/1.1 {status}\r\nServer: {SIMULATOR_NAME}\r\nContent-Type: {content_type}\r\n{length}{close}\r\n"
        );
        out.extend_from_slice(head.as_bytes());
    }
}
