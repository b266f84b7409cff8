//! Why a request failed.

use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_MESSAGE_BYTES: usize = 4096;

/// The kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FailureKind {
    /// No connection could be opened.
    Connect,
    /// The status was not 200.
    Status,
    /// The status was 200, and then the stream reported an error.
    StreamError,
    /// The stream was empty, or ended too soon.
    Truncated,
    /// The reply is not HTTP, or an event is not what the API defines.
    Malformed,
    /// Nothing came within the idle timeout.
    Stalled,
    /// The run ended while the request was in flight.
    Cancelled,
    /// The run ended before the request was sent.
    NotSent,
    /// The stream went on far past the tokens that were asked for.
    Overrun,
}

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The kind of failure.
    pub kind: FailureKind,
    /// What happened, in the server's own words where it gave any. At most 4 KiB.
    pub message: String,
}

impl Failure {
    /// A failure of this kind.
    pub fn new(kind: FailureKind, message: impl fmt::Display) -> Self {
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        Self { kind, message }
    }
}

impl fmt::Display for Failure {
    /// One line that is safe to show on a terminal, whatever the server sent.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.message.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty());
        formatter.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}
