//! What is doubtful about the replies themselves, in a run or in a replay.

use std::time::Duration;

use super::Warning;
use crate::protocol::Reply;

/// Of all tokens. A speculating server may overshoot by a token or two, and then has really made them.
const SURPLUS_TOKEN_SHARE: f64 = 0.01;
/// Of all events. A reasoning or tool parser may split a token over two.
const SURPLUS_EVENT_SHARE: f64 = 0.02;
/// No model generates one stream this fast: 20,000 tokens a second.
const IMPOSSIBLE_TPOT: Duration = Duration::from_micros(50);
/// Fewer tokens than this may be one step of speculation.
const FEWEST_BUFFERED_TOKENS: usize = 8;
const BUFFERED_SHARE: f64 = 0.1;
/// How far TPOT may be too low, and the share of replies that must cause it: one late read is no habit.
const TPOT_ERROR: f64 = 0.03;
const BUNDLED_SHARE: f64 = 0.25;

/// The counts and times of a request that succeeded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counted {
    asked: usize,
    tokens: usize,
    has_usage: bool,
    events: usize,
    first_delivery: f64,
    decoding: Duration,
    /// The simulator may be set to any speed.
    simulated: bool,
}

impl Counted {
    /// `tokens` is the server's count of the output, or else ours.
    pub(crate) fn new(reply: &Reply, asked: usize, tokens: usize) -> Self {
        Self {
            asked,
            tokens,
            has_usage: reply.output_tokens.is_some(),
            events: reply.token_events(),
            first_delivery: reply.tokens_in_first_delivery(tokens),
            decoding: reply.last_token.unwrap_or_default().saturating_sub(reply.first_token.unwrap_or_default()),
            simulated: reply.simulated,
        }
    }

    pub(super) fn is_miscounted(&self) -> bool {
        self.surplus_tokens() + self.surplus_events() > 0
    }

    pub(super) fn is_buffered(&self) -> bool {
        let is_long_enough = self.tokens >= FEWEST_BUFFERED_TOKENS || self.events > 3;
        !self.simulated
            && is_long_enough
            && self.decoding < IMPOSSIBLE_TPOT.mul_f64(self.tokens.saturating_sub(1) as f64)
    }

    fn surplus_tokens(&self) -> usize {
        if self.has_usage { self.tokens.saturating_sub(self.asked) } else { 0 }
    }

    fn surplus_events(&self) -> usize {
        if self.has_usage { self.events.saturating_sub(self.tokens) } else { 0 }
    }
}

pub(crate) fn warnings(replies: &[Counted]) -> Vec<Warning> {
    Warning::all([
        ("no-usage", no_usage(replies)),
        ("short-output", short_output(replies)),
        ("too-many-tokens", too_many_tokens(replies)),
        ("token-count-mismatch", more_events_than_tokens(replies)),
        ("buffered", buffered(replies)),
        ("bundled-first-event", bundled_first_event(replies)),
    ])
}

fn sum(replies: &[Counted], term: impl Fn(&Counted) -> usize) -> usize {
    replies.iter().map(term).sum()
}

fn no_usage(replies: &[Counted]) -> Option<String> {
    let (count, total) = (sum(replies, |reply| usize::from(!reply.has_usage)), replies.len());
    (count > 0)
        .then(|| format!("the server sent no usage for {count} of {total} requests, so their text was tokenized here"))
}

fn short_output(replies: &[Counted]) -> Option<String> {
    let short: Vec<_> = replies.iter().copied().filter(|reply| reply.tokens < reply.asked).collect();
    (!short.is_empty()).then(|| {
        format!(
            "{} of {} replies were shorter than asked ({} tokens of {}): \
             ignore_eos is missing or ignored, or the context is full",
            short.len(),
            replies.len(),
            sum(&short, |reply| reply.tokens),
            sum(&short, |reply| reply.asked),
        )
    })
}

fn too_many_tokens(replies: &[Counted]) -> Option<String> {
    let (surplus, asked) = (sum(replies, Counted::surplus_tokens), sum(replies, |reply| reply.asked));
    (surplus as f64 > SURPLUS_TOKEN_SHARE * asked as f64).then(|| {
        format!(
            "the server counted {surplus} more output tokens than the {asked} that were asked for: \
             its usage is wrong or it ignores max_tokens, so throughput and TPOT cannot be trusted"
        )
    })
}

fn more_events_than_tokens(replies: &[Counted]) -> Option<String> {
    let events = sum(replies, |reply| reply.events);
    (sum(replies, Counted::surplus_events) as f64 > SURPLUS_EVENT_SHARE * events as f64).then(|| {
        format!(
            "the server counted {} output tokens but sent {events} events of tokens: \
             its usage is wrong or it pads the stream, so throughput, TPOT and ITL cannot be trusted",
            sum(replies, |reply| reply.tokens)
        )
    })
}

fn buffered(replies: &[Counted]) -> Option<String> {
    let count = sum(replies, |reply| reply.is_buffered().into());
    (count as f64 > BUFFERED_SHARE * replies.len() as f64).then(|| {
        format!(
            "{count} of {} replies arrived all at once: a proxy or the server buffers the stream, \
             so TTFT is really the whole latency and TPOT means nothing",
            replies.len()
        )
    })
}

/// TPOT divides the time after the first event by every token but one, however many that event held.
fn bundled_first_event(replies: &[Counted]) -> Option<String> {
    let streamed = || replies.iter().filter(|reply| reply.tokens > 1 && !reply.simulated && !reply.is_buffered());
    let count = streamed().count() as f64;
    let error = streamed().map(|reply| (reply.first_delivery - 1.0) / (reply.tokens - 1) as f64).sum::<f64>() / count;
    let bundled = streamed().filter(|reply| reply.first_delivery >= 2.0).count() as f64;
    (error > TPOT_ERROR && bundled > BUNDLED_SHARE * count).then(|| {
        format!(
            "about {:.0} tokens came with the first, so TPOT is about {:.0}% too low and TTFT too high: \
             set the server's stream interval to 1",
            streamed().map(|reply| reply.first_delivery).sum::<f64>() / count,
            100.0 * error
        )
    })
}
