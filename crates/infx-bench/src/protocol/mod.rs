//! What goes to a server and what comes back: request bodies, replies and failures.

// Every parser here accepts its input in pieces, and gives the same result however they are cut.
mod body;
mod event;
mod failure;
mod http;
pub(crate) mod parser;
pub(crate) mod prometheus;
mod reply;
mod request;
pub(crate) mod sse;

pub(crate) use body::BodyDecoder;
pub use failure::{Failure, FailureKind};
pub(crate) use http::{Head, HeadBuffer, HttpError, MAX_HEADERS, Part, ResponseParser, has_word, header};
pub(crate) use parser::ReplyParser;
pub(crate) use reply::Refusal;
pub use reply::Reply;
pub use request::{Api, BodyTemplate};

/// How the simulated server names itself, in its `Server` header and as its `system_fingerprint`.
pub(crate) const SIMULATOR_NAME: &str = "infx-bench-sim";
