//! What a client takes from its caller.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

type OnPause = dyn Fn(&str, Duration) + Send + Sync;

/// How to reach servers, and how long to wait for them.
#[derive(Clone)]
pub struct Settings {
    pub(crate) user_agent: String,
    pub(crate) proxy: Option<String>,
    pub(crate) no_proxy: Option<String>,
    pub(crate) patience: Duration,
    pub(crate) rate_limit_pause: Option<Duration>,
    pub(crate) on_pause: Arc<OnPause>,
}

impl Settings {
    /// Direct connections, and at most 90 s of pauses for one request.
    pub fn new(user_agent: impl Into<String>) -> Self {
        Self {
            user_agent: user_agent.into(),
            proxy: None,
            no_proxy: None,
            patience: Duration::from_secs(90),
            rate_limit_pause: None,
            on_pause: Arc::new(|_, _| {}),
        }
    }

    /// Sets a proxy and the hosts that bypass it, as in `HTTPS_PROXY` and `NO_PROXY`. This machine always does.
    #[must_use]
    pub fn with_proxy(self, proxy: Option<String>, no_proxy: Option<String>) -> Self {
        Self { proxy, no_proxy, ..self }
    }

    /// Sets the most time that one request may spend in pauses between attempts.
    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Sets the pause after a rate limit that names none. A 403 whose body says "rate limit" then counts as one too.
    #[must_use]
    pub fn with_rate_limit_pause(self, pause: Duration) -> Self {
        Self { rate_limit_pause: Some(pause), ..self }
    }

    /// Calls `report` with the host and the length of each pause, before it begins.
    #[must_use]
    pub fn on_pause(self, report: impl Fn(&str, Duration) + Send + Sync + 'static) -> Self {
        Self { on_pause: Arc::new(report), ..self }
    }
}

/// Leaves out the proxy's address, which may hold a password.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("patience", &self.patience).finish_non_exhaustive()
    }
}
