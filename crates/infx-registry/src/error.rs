//! The ways in which a look-up can fail. No message holds a secret.

use std::path::PathBuf;
use std::time::Duration;

/// A registry could not be asked, or would not answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// The [`Settings`](crate::Settings) cannot be used, for this `reason`.
    #[error("{reason}")]
    Settings { reason: String },
    /// The file of credentials at `path` cannot be used, for this `reason`.
    #[error("cannot read registry credentials from {}: {reason}", path.display())]
    Credentials { path: PathBuf, reason: String },
    /// No complete answer came from `host`, for this `reason`.
    #[error("the request to {host} failed: {reason}")]
    Unreachable { host: String, reason: String },
    /// `host` has no such `repository`.
    #[error("{host} has no repository `{repository}`")]
    NoRepository { host: String, repository: String },
    /// `host` refused access to `repository`, with or without credentials as `logged_in` says.
    #[error("{host} denies access to `{repository}`: check the name, and {}", advice(*logged_in))]
    Denied { host: String, repository: String, logged_in: bool },
    /// `host` asks for a longer `wait` than the settings allow.
    #[error("{host} is limiting requests{}; try again later, or run `docker login`", pause(*wait))]
    RateLimited { host: String, wait: Option<Duration> },
    /// `host` did something that the API does not allow for, as `reason` says.
    #[error("{host} {reason}")]
    Protocol { host: String, reason: String },
}

impl Error {
    pub(crate) fn of_http(error: infx_http::Error) -> Self {
        use infx_http::Error as Http;
        match error {
            Http::Unreachable { host, reason } => Self::Unreachable { host, reason },
            Http::Redirects { host } => Self::Unreachable { host, reason: "too many redirects".to_owned() },
            Http::TooLarge { host, limit } => {
                Self::Unreachable { host, reason: format!("the answer exceeds {} MiB", limit >> 20) }
            }
            Http::RateLimited { host, wait } => Self::RateLimited { host, wait },
            Http::Server { host, status } => Self::Protocol { host, reason: format!("answered {status}") },
            other => Self::Settings { reason: other.to_string() },
        }
    }
}

fn advice(logged_in: bool) -> &'static str {
    if logged_in { "that your login is current and may pull it" } else { "run `docker login` if it is private" }
}

fn pause(wait: Option<Duration>) -> String {
    wait.map(|wait| format!(" and asks for a pause of {} s", wait.as_secs())).unwrap_or_default()
}
