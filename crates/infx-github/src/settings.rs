//! Where GitHub is, and the token for it.

use std::fmt;
use std::time::Duration;

/// How to reach GitHub. Its `Debug` shows no secret.
#[derive(Clone)]
pub struct Settings {
    pub(crate) token: String,
    pub(crate) api_url: String,
    pub(crate) http: infx_http::Settings,
}

impl Settings {
    /// This token, for `https://api.github.com`.
    pub fn new(token: impl Into<String>) -> Self {
        let http = infx_http::Settings::new(concat!("infx-github/", env!("CARGO_PKG_VERSION")));
        // GitHub asks for a minute when a rate limit names no time.
        let http = http.with_rate_limit_pause(Duration::from_secs(60));
        Self { token: token.into().trim().to_owned(), api_url: "https://api.github.com".into(), http }
    }

    /// The settings of a workflow's step, given a way to read environment variables: `GH_TOKEN` or else
    /// `GITHUB_TOKEN`, `GITHUB_API_URL`, `HTTPS_PROXY` and `NO_PROXY`.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: &[&str]| names.iter().find_map(|name| variable(name).filter(|it| !it.trim().is_empty()));
        let Self { token, api_url, http } = Self::new(first(&["GH_TOKEN", "GITHUB_TOKEN"]).unwrap_or_default());
        let http = http.with_proxy(first(&["HTTPS_PROXY", "https_proxy"]), first(&["NO_PROXY", "no_proxy"]));
        Self { token, api_url: first(&["GITHUB_API_URL"]).unwrap_or(api_url), http }
    }

    /// Sets the API's address, such as `https://github.example/api/v3`. The token goes to no other origin.
    #[must_use]
    pub fn with_api_url(self, api_url: impl Into<String>) -> Self {
        Self { api_url: api_url.into(), ..self }
    }

    /// Calls `report` with the host and the length of each pause between attempts, before it begins.
    #[must_use]
    pub fn on_pause(self, report: impl Fn(&str, Duration) + Send + Sync + 'static) -> Self {
        Self { http: self.http.on_pause(report), ..self }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").finish_non_exhaustive()
    }
}
