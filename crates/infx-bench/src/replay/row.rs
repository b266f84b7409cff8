//! What is kept of a request.

use std::time::Duration;

use super::schedule::Ticket;
use crate::protocol::{Failure, FailureKind, Refusal, Reply};
use crate::report::replies::Counted;
use crate::stats::milliseconds;
use crate::tokenizer::Tokenizer;
use crate::transport::Record;

/// How vLLM, SGLang, OpenAI and Anthropic refuse a prompt that is too long.
const OVERFLOW_PHRASES: [&str; 4] =
    ["context length", "maximum context", "context_length_exceeded", "prompt is too long"];

/// Times count from the start of its phase: the warm-up, or the measurement.
#[derive(Debug)]
pub(super) struct Row {
    pub(super) ticket: Ticket,
    pub(super) sent: Duration,
    pub(super) ended: Duration,
    pub(super) last_token: Option<Duration>,
    pub(super) simulated: bool,
    pub(super) outcome: Outcome,
}

#[derive(Debug)]
pub(super) enum Outcome {
    Succeeded(Success),
    Failed(Box<Error>),
    /// The prompt did not fit in the server's context.
    Overflowed,
    /// It was in flight when its phase ended.
    Unfinished,
}

#[derive(Debug)]
pub(super) struct Error {
    pub(super) failure: Failure,
    pub(super) refusal: Option<Box<Refusal>>,
}

/// Times count from sending.
#[derive(Debug)]
pub(super) struct Success {
    pub(super) first_text: Duration,
    pub(super) last_text: Duration,
    pub(super) response_end: Duration,
    pub(super) prompt_tokens: Option<u32>,
    pub(super) cached_tokens: Option<u32>,
    pub(super) output_tokens: usize,
    pub(super) events: usize,
    pub(super) counted: Counted,
}

impl Row {
    pub(super) fn new(ticket: Ticket, Record { sent, mut reply, ended, .. }: Record, tokenizer: &Tokenizer) -> Self {
        let sent = sent.unwrap_or(ended);
        let outcome = match (reply.failure.take(), reply.refusal.take()) {
            (None, _) => Outcome::Succeeded(Success::new(&reply, &ticket, ended.saturating_sub(sent), tokenizer)),
            (Some(Failure { kind: FailureKind::Cancelled, .. }), _) => Outcome::Unfinished,
            (Some(failure), _) if is_overflow(&failure) => Outcome::Overflowed,
            (Some(failure), refusal) => Outcome::Failed(Box::new(Error { failure, refusal })),
        };
        let last_token = reply.last_token.map(|after| sent + after);
        Self { ticket, sent, ended, last_token, simulated: reply.simulated, outcome }
    }

    pub(super) fn success(&self) -> Option<&Success> {
        if let Outcome::Succeeded(success) = &self.outcome { Some(success) } else { None }
    }

    pub(super) fn failure(&self) -> Option<&Failure> {
        if let Outcome::Failed(error) = &self.outcome { Some(&error.failure) } else { None }
    }
}

impl Success {
    fn new(reply: &Reply, ticket: &Ticket, response_end: Duration, tokenizer: &Tokenizer) -> Self {
        // A reply of special tokens alone has no text.
        let any_token = reply.first_token.zip(reply.last_token);
        let (first_text, last_text) = reply.visible.or(any_token).unwrap_or_default();
        let output_tokens = crate::report::output_tokens(reply, tokenizer);
        Self {
            first_text,
            last_text,
            response_end: response_end.max(last_text),
            prompt_tokens: reply.prompt_tokens,
            cached_tokens: reply.cached_tokens,
            output_tokens,
            events: reply.token_events(),
            counted: Counted::new(reply, ticket.max_tokens, output_tokens),
        }
    }

    /// The milliseconds for each token after the first, until `end`.
    pub(super) fn per_token(&self, end: Duration) -> Option<f64> {
        (self.output_tokens > 1).then(|| milliseconds(end - self.first_text) / (self.output_tokens - 1) as f64)
    }
}

fn is_overflow(failure: &Failure) -> bool {
    let message = failure.message.to_lowercase();
    matches!(failure.kind, FailureKind::Status | FailureKind::StreamError)
        && OVERFLOW_PHRASES.iter().any(|phrase| message.contains(phrase))
}
