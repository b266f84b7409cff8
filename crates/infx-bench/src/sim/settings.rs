//! The simulated server's schedule and faults.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crate::tokenizer::Tokenizer;

/// How the simulated server behaves.
///
/// A request is admitted when fewer than `max_running` are running. Its first token follows after
/// `ttft + prefill_per_1k_tokens * uncached prompt tokens / 1000`, and each later event after
/// `step + step_per_request * running requests`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The name at `/v1/models`. Requests may name any model.
    pub model: String,
    /// From admission to the first token, for an empty prompt.
    pub ttft: Duration,
    /// Added to `ttft` for each 1,000 prompt tokens that are not in the prefix cache.
    pub prefill_per_1k_tokens: Duration,
    /// The size of the prefix cache, in tokens. By default there is none.
    pub prefix_cache_tokens: Option<NonZeroUsize>,
    /// Between events.
    pub step: Duration,
    /// Added to `step` for each running request.
    pub step_per_request: Duration,
    /// The most requests running. Others wait in a queue.
    pub max_running: Option<NonZeroUsize>,
    /// The mean number of tokens in each event after the first. Above 1, it is speculation.
    pub tokens_per_event: f64,
    /// Whether it is the prefill worker of a disaggregated server, which stops after the first token.
    pub prefill_only: bool,
    /// How long it answers 503 after starting, as if loading a model.
    pub startup: Duration,
    /// The bearer token that requests for tokens must carry.
    pub api_key: Option<String>,
    /// What goes wrong. The first that applies to a request is the one it gets.
    pub faults: Vec<Fault>,
    /// The number of requests after which the next one ends the server, as a crash would.
    pub exit_after: Option<usize>,
    /// Counts prompt tokens. The built-in one by default.
    pub tokenizer: Option<Arc<Tokenizer>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: "sim".to_owned(),
            ttft: Duration::from_millis(20),
            prefill_per_1k_tokens: Duration::ZERO,
            prefix_cache_tokens: None,
            step: Duration::from_millis(5),
            step_per_request: Duration::ZERO,
            max_running: None,
            tokens_per_event: 1.0,
            prefill_only: false,
            startup: Duration::ZERO,
            api_key: None,
            faults: Vec::new(),
            exit_after: None,
            tokenizer: None,
        }
    }
}

/// A way for a request to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// Status 500, with an error in the body.
    HttpError,
    /// Status 200, half the tokens, then an error event.
    StreamError,
    /// Half the tokens, then a clean end with no finish reason, usage or `[DONE]`.
    Truncate,
    /// Status 200 and an empty body.
    Empty,
    /// Half the tokens, then the connection closes.
    Disconnect,
    /// Half the tokens, then silence.
    Stall,
    /// Every token, but no usage.
    NoUsage,
    /// Half the tokens, then a proper end.
    ShortOutput,
}

const FAULT_NAMES: [(&str, FaultKind); 8] = [
    ("http-error", FaultKind::HttpError),
    ("stream-error", FaultKind::StreamError),
    ("truncate", FaultKind::Truncate),
    ("empty", FaultKind::Empty),
    ("disconnect", FaultKind::Disconnect),
    ("stall", FaultKind::Stall),
    ("no-usage", FaultKind::NoUsage),
    ("short-output", FaultKind::ShortOutput),
];

/// A fault, and how often it strikes. As text it is `KIND` or `KIND:EVERY`, such as `stall:10`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What goes wrong.
    pub kind: FaultKind,
    /// It strikes the requests whose number, from 1 in order of arrival, is a multiple of this.
    pub every: NonZeroUsize,
}

impl Fault {
    /// A fault of this kind that strikes each `every`th request.
    pub fn new(kind: FaultKind, every: NonZeroUsize) -> Self {
        Self { kind, every }
    }
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, every) = text.split_once(':').unwrap_or((text, "1"));
        let Some(&(_, kind)) = FAULT_NAMES.iter().find(|known| known.0 == name) else {
            return Err(format!("the faults are {}", FAULT_NAMES.map(|known| known.0).join(", ")));
        };
        let every = every.parse().map_err(|_| format!("`{every}` is not a whole number above 0"))?;
        Ok(Self::new(kind, every))
    }
}
