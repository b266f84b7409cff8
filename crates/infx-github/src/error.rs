//! Why a question could not be answered.

/// GitHub, the clone or a file could not be read, or a comment could not be written. None holds the token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// The token is missing, or has characters that no token has.
    #[error("there is no usable token: set GH_TOKEN or GITHUB_TOKEN")]
    Token,
    /// The API's address is not a web address. It is not shown, as it may hold a password.
    #[error("the address of GitHub's API must begin with https:// or http://, and hold no login")]
    ApiUrl,
    /// `name` is not a repository's.
    #[error("`{name}` is not a repository: write `owner/name`")]
    Repository { name: String },
    /// No reply came, or only rate limits and server errors.
    #[error(transparent)]
    Http(#[from] infx_http::Error),
    /// GitHub turned `request` down with this `status` and `message`.
    #[error("GitHub answered {status} to {request}: {message}{}", hint(*status))]
    Status { request: String, status: u16, message: String },
    /// The reply to `request` is not as documented, for this `reason`.
    #[error("cannot understand GitHub's answer to {request}: {reason}")]
    Reply { request: String, reason: String },
    /// A comment has no text, or a `length` in characters that is above GitHub's `limit`.
    #[error("a comment must have from 1 to {limit} characters, and this one has {length}")]
    CommentLength { length: usize, limit: usize },
    /// `key` cannot stand in a comment's hidden marker.
    #[error("the key `{key}` must be made of letters, digits, `.`, `_` and single `-`")]
    CommentKey { key: String },
    /// The clone or a file could not be read.
    #[error(transparent)]
    Files(#[from] infx_source::Error),
    /// The change could not be checked or planned.
    #[error(transparent)]
    Check(#[from] infx_check::Error),
    /// Results or thresholds could not be read.
    #[error(transparent)]
    Results(#[from] infx_results::Error),
}

fn hint(status: u16) -> &'static str {
    match status {
        401 => " (the token is wrong or has expired)",
        403 => " (check the token's permissions)",
        404 => " (it does not exist, or the token may not see it)",
        _ => "",
    }
}
