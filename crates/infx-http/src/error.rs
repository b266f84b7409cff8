//! The ways in which a request can fail.

use std::time::Duration;

use reqwest::StatusCode;

/// No usable reply came. A status below 500 that is no rate limit is a reply, and not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// The proxy's address cannot be parsed. It is not shown, as it may hold a password.
    #[error("the proxy's address is not valid")]
    Proxy,
    /// TLS or the client could not be set up, for this `reason`.
    #[error("cannot set up an HTTP client: {reason}")]
    Setup { reason: String },
    /// No complete reply came from `host`, for this `reason`.
    #[error("the request to {host} failed: {reason}")]
    Unreachable { host: String, reason: String },
    /// `host` still limits requests, or asks for a longer `wait` than the settings allow.
    #[error("{host} has a rate limit{}", pause(*wait))]
    RateLimited { host: String, wait: Option<Duration> },
    /// `host` answered each attempt with a server error, the last being `status`.
    #[error("{host} answered {status}")]
    Server { host: String, status: StatusCode },
    /// `host` redirected too many times.
    #[error("{host} redirects without end")]
    Redirects { host: String },
    /// The body from `host` is longer than `limit` bytes.
    #[error("the answer from {host} exceeds {limit} bytes")]
    TooLarge { host: String, limit: u64 },
}

fn pause(wait: Option<Duration>) -> String {
    wait.map(|wait| format!(", and asks for a pause of {} s", wait.as_secs())).unwrap_or_default()
}

/// The innermost cause, which says what happened and holds no address.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
