//! From the bytes of a streamed reply, and when they came, to its tokens and their times.

use std::time::Duration;

use super::event::{self, Choice, Event, Pattern};
use super::reply::Refusal;
use super::sse::{EventType, SseItem, SseParser};
use super::{Api, Failure, FailureKind, Head, Part, Reply, ResponseParser, SIMULATOR_NAME};

const MAX_KEPT_BYTES: usize = 16 * 1024;
const QUOTED_BYTES: usize = 200;
/// The finish reasons with which vLLM and SGLang give a request up.
const GIVEN_UP: [&str; 2] = ["abort", "error"];
/// A stream is given up at twice the events that it may have tokens, and this many more.
const SPARE_EVENTS: usize = 16;

/// Turns an HTTP response that holds an event stream into a [`Reply`].
#[derive(Debug)]
pub struct ReplyParser {
    http: ResponseParser,
    status: Status,
    sse: SseParser,
    stream: Stream,
}

#[derive(Debug)]
enum Status {
    Awaited,
    Ok { keep_alive: bool },
    Refused(Box<Head>),
    Malformed,
}

impl ReplyParser {
    /// A parser for one reply of this API.
    pub fn new(api: Api) -> Self {
        let stream = Stream { api, ..Stream::default() };
        Self { http: ResponseParser::default(), status: Status::Awaited, sse: SseParser::default(), stream }
    }

    /// Keeps the generated text even if the server counts its tokens.
    #[must_use]
    pub fn keep_text(mut self, keep: bool) -> Self {
        self.stream.keep_text = keep;
        self
    }

    /// Holds the stream to the number of tokens that its request asked for.
    #[must_use]
    pub fn max_tokens(mut self, max_tokens: Option<usize>) -> Self {
        self.stream.max_tokens = max_tokens;
        self
    }

    /// Reads the next bytes of the response, which came `at` this long after the request was sent.
    pub fn feed(&mut self, mut input: &[u8], at: Duration) {
        while !matches!(self.status, Status::Malformed) {
            match self.http.next(&mut input) {
                Ok(Some(Part::Body(bytes))) => match self.status {
                    Status::Refused(_) => self.stream.keep(bytes),
                    _ => self.sse.feed_typed(bytes, |event_type, item| self.stream.take(event_type, item, at)),
                },
                Ok(Some(Part::Head(head))) => self.take_head(head),
                Ok(None) => break,
                Err(error) => {
                    self.stream.fail(FailureKind::Malformed, error);
                    self.status = Status::Malformed;
                }
            }
        }
        if let Some(asked) = self.stream.max_tokens
            && self.stream.reply.token_events() > 2 * asked + SPARE_EVENTS
        {
            self.stream.fail(FailureKind::Overrun, format_args!("the stream ran on far past its {asked} tokens"));
        }
    }

    /// Whether more bytes would change nothing.
    pub fn is_over(&self) -> bool {
        self.http.is_complete() || self.stream.reply.failure.is_some()
    }

    /// Whether `[DONE]` has come. The body's framing may not have ended yet.
    pub(crate) fn is_done(&self) -> bool {
        self.stream.done
    }

    /// Whether the connection may carry another request.
    pub fn leaves_connection_usable(&self) -> bool {
        self.http.is_complete()
            && match &self.status {
                Status::Ok { keep_alive } => *keep_alive,
                Status::Refused(head) => head.keep_alive,
                Status::Awaited | Status::Malformed => false,
            }
    }

    /// When the last token so far came.
    pub(crate) fn last_token(&self) -> Option<Duration> {
        self.stream.reply.last_token
    }

    /// The reply, once it [is over](Self::is_over) or the server has closed the connection.
    pub fn finish(self) -> Reply {
        let cut = match self.status {
            _ if self.http.is_complete() || self.http.ends_at_close() => None,
            Status::Awaited => Some("the server closed the connection without a reply"),
            _ => Some("truncated: the connection closed in the middle of the reply"),
        };
        self.conclude(cut.map(|message| Failure::new(FailureKind::Truncated, message)))
    }

    /// The reply, when reading had to stop because of `cause`. What the server said itself, an error
    /// or `[DONE]`, counts for more.
    pub fn abort(self, cause: Failure) -> Reply {
        self.conclude(Some(cause))
    }

    fn take_head(&mut self, head: Head) {
        self.stream.reply.simulated = head.server == SIMULATOR_NAME;
        self.status = match head.status {
            200 => Status::Ok { keep_alive: head.keep_alive },
            _ => Status::Refused(Box::new(head)),
        };
    }

    fn conclude(self, cut: Option<Failure>) -> Reply {
        let Self { status, sse, mut stream, .. } = self;
        sse.finish(|item| stream.take(EventType::Message, item, Duration::ZERO));
        if let Status::Refused(head) = status {
            let body = event::decode(&stream.kept).into_owned();
            stream.fail(FailureKind::Status, refusal(&head, &body));
            stream.reply.refusal = Some(Box::new(Refusal { status: head.status, reason: head.reason, body }));
        }
        stream.conclude(cut)
    }
}

fn refusal(head: &Head, body: &str) -> String {
    let status = format!("HTTP {} {}", head.status, head.reason);
    match (&head.location, body.trim()) {
        (Some(location), _) => format!("{}: redirects are not followed; use {location}", status.trim_end()),
        (None, "") => status.trim_end().to_owned(),
        (None, body) => format!("{}: {body}", status.trim_end()),
    }
}

/// What the events have said so far.
#[derive(Debug, Default)]
struct Stream {
    api: Api,
    keep_text: bool,
    max_tokens: Option<usize>,
    reply: Reply,
    pattern: Pattern,
    escaped_text: Vec<u8>,
    /// The body of a refusal, or the lines that were not events.
    kept: Vec<u8>,
    /// When an event with a finish reason and no text came. It may hold an invisible last token.
    closed_at: Option<Duration>,
    /// Whether that event had a text, though an empty one. A bare `"delta": {}` has none.
    closed_with_text: bool,
    /// Usage beside several tokens is a running count, and does not show that the stream ended.
    usages_beside_tokens: u32,
    usage_alone: bool,
    done: bool,
}

impl Stream {
    #[inline]
    fn take(&mut self, event_type: EventType, item: SseItem<'_>, at: Duration) {
        if self.done || self.reply.failure.is_some() {
            return;
        }
        match item {
            SseItem::Data(data) if event_type == EventType::Error => self.take_error(&event::decode(data)),
            SseItem::Data(data) => match self.pattern.text_of(data) {
                Some(text) => {
                    self.escaped_text.extend_from_slice(text);
                    self.reply.add_token_event(at, text.len());
                }
                None => self.parse(event_type, &event::decode(data), at),
            },
            SseItem::Stray(line) => self.keep(line),
            SseItem::TooLong => self.fail(FailureKind::Malformed, "an event is longer than 64 MiB"),
        }
    }

    fn take_error(&mut self, data: &str) {
        let message = serde_json::from_str::<Event<'_>>(data).ok().and_then(|event| event.error());
        self.fail(FailureKind::StreamError, message.as_deref().unwrap_or(data));
    }

    fn parse(&mut self, event_type: EventType, data: &str, at: Duration) {
        match data.trim() {
            "" => {}
            "[DONE]" => self.done = true,
            _ => match serde_json::from_str(data) {
                Ok(event) => self.take_event(&event, data, at),
                // A keep-alive such as `event: ping` may hold anything.
                Err(_) if event_type == EventType::Other => {}
                Err(error) => {
                    self.fail(FailureKind::Malformed, format_args!("unreadable event ({error}): {}", quote(data)));
                }
            },
        }
    }

    fn take_event(&mut self, event: &Event<'_>, data: &str, at: Duration) {
        if let Some(message) = event.error() {
            return self.fail(FailureKind::StreamError, message);
        }
        self.reply.simulated |= event.is_simulated();
        let choice = event.first_choice();
        let held_tokens = choice.is_some_and(|choice| self.take_choice(choice, at));
        if let Some(usage) = event.usage {
            self.reply.output_tokens = usage.completion_tokens.or(self.reply.output_tokens);
            self.reply.prompt_tokens = usage.prompt_tokens.or(self.reply.prompt_tokens);
            let cached_tokens = usage.prompt_tokens_details.and_then(|details| details.cached_tokens);
            self.reply.cached_tokens = cached_tokens.or(self.reply.cached_tokens);
            self.usages_beside_tokens = self.usages_beside_tokens.saturating_add(held_tokens.into());
            self.usage_alone |= choice.is_none();
        } else if let Some(choice) = choice.filter(|choice| choice.finish_reason().is_none()) {
            let mut texts = choice.texts().filter(|text| !text.is_empty());
            if let (Some(text), None) = (texts.next(), texts.next()) {
                self.pattern.learn(data, text);
            }
        }
    }

    /// Returns whether the choice held tokens.
    fn take_choice(&mut self, choice: &Choice<'_>, at: Duration) -> bool {
        let length_before = self.escaped_text.len();
        choice.texts().for_each(|text| self.escaped_text.extend_from_slice(text.as_bytes()));
        let bytes = (self.escaped_text.len() - length_before).max(choice.calls_a_tool().into());
        let visible = bytes > 0;
        let holds_tokens = match (choice.finish_reason(), self.api) {
            (Some(reason), _) => {
                self.reply.finish_reason = Some(reason.to_owned());
                self.closed_at = (!visible).then_some(at);
                self.closed_with_text = choice.texts().next().is_some();
                visible
            }
            (None, _) if visible => true,
            // Past the finish reason, an empty choice only accompanies the usage.
            (None, _) if self.reply.finish_reason.is_some() => false,
            (None, Api::Completions) => true,
            (None, Api::Chat) => {
                let role_only = choice.announces_role() && self.reply.first_token.is_none();
                !role_only && choice.texts().next().is_some()
            }
        };
        if holds_tokens {
            self.reply.add_token_event(at, bytes);
        }
        holds_tokens
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(&bytes[..bytes.len().min(MAX_KEPT_BYTES - self.kept.len())]);
    }

    /// The first failure is the cause.
    fn fail(&mut self, kind: FailureKind, message: impl std::fmt::Display) {
        self.reply.failure.get_or_insert_with(|| Failure::new(kind, message));
    }

    fn conclude(mut self, cut: Option<Failure>) -> Reply {
        if let Some(at) = self.closed_at.filter(|_| self.closing_event_held_a_token()) {
            self.reply.add_token_event(at, 0);
        }
        if let Some(tokens) =
            self.reply.output_tokens.map(|count| count as usize).into_iter().chain(self.max_tokens).min()
        {
            self.reply.drop_padding(tokens);
        }
        if self.reply.failure.is_none() {
            self.reply.failure = self
                .stray_error()
                .or_else(|| self.given_up())
                .or(cut.filter(|_| !self.done))
                .or_else(|| self.shortcoming());
        }
        if self.keep_text || self.reply.output_tokens.is_none() {
            self.reply.text = event::unescape(self.escaped_text);
        }
        self.reply.gaps_micros.shrink_to_fit();
        self.reply
    }

    /// vLLM puts the finish reason beside the last token, whose text may be empty; llama.cpp sends it
    /// in an event of its own. The server's count tells them apart.
    fn closing_event_held_a_token(&self) -> bool {
        let events = self.reply.token_events();
        let unaccounted = self.reply.output_tokens.map(|tokens| tokens as usize > events);
        match self.api {
            Api::Completions => unaccounted.unwrap_or(true),
            Api::Chat => (events == 0 || self.closed_with_text) && unaccounted == Some(true),
        }
    }

    fn stray_error(&self) -> Option<Failure> {
        let stray = event::decode(&self.kept);
        let message = match stray.strip_prefix("error:") {
            Some(message) => message.trim().to_owned(),
            None => serde_json::from_str::<Event<'_>>(&stray).ok()?.error()?,
        };
        Some(Failure::new(FailureKind::StreamError, message))
    }

    fn given_up(&self) -> Option<Failure> {
        let reason = self.reply.finish_reason.as_deref().filter(|reason| GIVEN_UP.contains(reason))?;
        Some(Failure::new(FailureKind::StreamError, format_args!("the server gave up, with finish reason `{reason}`")))
    }

    fn shortcoming(&self) -> Option<Failure> {
        let ended =
            self.done || self.reply.finish_reason.is_some() || self.usage_alone || self.usages_beside_tokens == 1;
        let truncated = |message| Failure::new(FailureKind::Truncated, message);
        match self.reply.first_token {
            None if !self.kept.is_empty() => {
                let message = format!("the reply is not an event stream: {}", quote(&event::decode(&self.kept)));
                Some(Failure::new(FailureKind::Malformed, message))
            }
            None => Some(truncated("truncated: the stream held no tokens")),
            Some(_) if ended => None,
            Some(_) => Some(truncated("truncated: the stream ended with no finish reason, usage or [DONE]")),
        }
    }
}

fn quote(text: &str) -> &str {
    &text[..text.floor_char_boundary(QUOTED_BYTES)]
}
