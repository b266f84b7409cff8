//! What a server answered: its tokens and their times.

use std::time::Duration;

use super::Failure;

/// Events closer together than this were delivered together: no model generates so fast.
const SAME_DELIVERY: Duration = Duration::from_micros(50);

/// What the server answered. Times count from when the request was sent.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// Why the request failed, if it did. A failed reply belongs in no statistic.
    pub failure: Option<Failure>,
    /// When the first token came.
    pub first_token: Option<Duration>,
    /// When the last token came.
    pub last_token: Option<Duration>,
    /// The microseconds between each event that held tokens and the next.
    pub gaps_micros: Vec<u32>,
    /// The server's last count of generated tokens.
    pub output_tokens: Option<u32>,
    /// The server's last count of prompt tokens.
    pub prompt_tokens: Option<u32>,
    /// Why the server stopped generating.
    pub finish_reason: Option<String>,
    /// Everything generated: reasoning, content and tool calls. Kept if it was asked for, or if the
    /// server did not count the tokens.
    pub text: String,
    /// Whether the simulated server answered.
    pub simulated: bool,
    /// The prompt tokens that the server says it took from its cache.
    pub(crate) cached_tokens: Option<u32>,
    /// When the first and the last event with something visible in them came.
    pub(crate) visible: Option<(Duration, Duration)>,
    /// The status, the reason phrase and the body of a response that was not 200.
    pub(crate) refusal: Option<Box<Refusal>>,
    text_bytes: usize,
    /// The bytes of text that came with the first text.
    first_delivery_bytes: usize,
}

/// A response whose status is not 200.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refusal {
    pub(crate) status: u16,
    pub(crate) reason: String,
    pub(crate) body: String,
}

impl Reply {
    /// A request that got no answer.
    pub(crate) fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    /// How many events held tokens.
    pub fn token_events(&self) -> usize {
        self.gaps_micros.len() + usize::from(self.first_token.is_some())
    }

    /// How many of the reply's `tokens` came at once at its start. Where events hold several, their text tells.
    pub(crate) fn tokens_in_first_delivery(&self, tokens: usize) -> f64 {
        if tokens > self.token_events() && self.text_bytes > 0 {
            return (tokens as f64 * self.first_delivery_bytes as f64 / self.text_bytes as f64).max(1.0);
        }
        let together = self.gaps_micros.iter().take_while(|&&gap| u128::from(gap) <= SAME_DELIVERY.as_micros());
        (1 + together.count()).min(tokens) as f64
    }

    /// Notes an event that held tokens, with this many bytes of them visible.
    #[inline]
    pub(super) fn add_token_event(&mut self, at: Duration, bytes: usize) {
        match self.last_token.replace(at) {
            Some(last) if last == at => self.gaps_micros.push(0),
            Some(last) => self.gaps_micros.push(u32::try_from(at.saturating_sub(last).as_micros()).unwrap_or(u32::MAX)),
            None => self.first_token = Some(at),
        }
        if bytes > 0 {
            let (first, last) = self.visible.unwrap_or((at, at));
            if self.first_delivery_bytes == self.text_bytes && at <= last + SAME_DELIVERY {
                self.first_delivery_bytes += bytes;
            }
            self.text_bytes += bytes;
            self.visible = Some((first, at));
        }
    }

    /// An empty event may be a special token, or mere padding. It is padding if there are more events than
    /// `tokens`, and must then set neither the first token's time nor the last's.
    pub(super) fn drop_padding(&mut self, tokens: usize) {
        let (Some((first_text, last_text)), Some(mut first), Some(mut last)) =
            (self.visible, self.first_token, self.last_token)
        else {
            return;
        };
        let surplus = self.token_events().saturating_sub(tokens);
        let micros = |gap: u32| Duration::from_micros(gap.into());
        let mut dropped = 0;
        while let Some(&gap) = self.gaps_micros.get(dropped).filter(|_| dropped < surplus && first < first_text) {
            (first, dropped) = (first + micros(gap), dropped + 1);
        }
        self.gaps_micros.drain(..dropped);
        while let Some(gap) = self.gaps_micros.pop_if(|_| dropped < surplus && last > last_text) {
            (last, dropped) = (last.saturating_sub(micros(gap)), dropped + 1);
        }
        (self.first_token, self.last_token) = (Some(first), Some(last));
    }
}
