//! How a corpus is replayed.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde_json::{Map, Value};

/// The name of InferenceX's scenario.
pub const SCENARIO: &str = "inferencex-agentx-mvp";
/// The scenario's shortest measurement.
pub(super) const SCENARIO_DURATION: Duration = Duration::from_secs(900);

/// How a corpus is replayed. The defaults are InferenceX's, for one lane.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// How many sessions are played at once. A session may have several requests in flight.
    pub lanes: NonZeroUsize,
    /// How long measured requests are sent for.
    pub duration: Duration,
    /// How long those in flight then have to finish.
    pub grace_period: Duration,
    /// Decides where lanes start, and which text a block gets.
    pub seed: u64,
    /// A lane starts between these shares of its first session's time, each from 0 to 1.
    pub start_ratios: (f64, f64),
    /// The turns that each lane sends after its primers, before the measurement.
    pub warm_ups_per_lane: usize,
    /// How long the last of those have to finish.
    pub warm_up_grace_period: Duration,
    /// The longest that a session stays without a request in flight.
    pub idle_cap: Option<Duration>,
    /// The share of failed requests above which the run ends.
    pub failure_threshold: f64,
    /// More keys for every request's body.
    pub extra_body: Map<String, Value>,
    /// How a router is told which conversation a request belongs to.
    pub affinity: Affinity,
    /// Where to scrape metrics, besides the server's own `/metrics`.
    pub metrics_urls: Vec<String>,
    /// How often to scrape. Zero never does.
    pub metrics_interval: Duration,
    /// The length of a time slice of the scraped metrics.
    pub slice: Duration,
    /// Whether the run is held to InferenceX's scenario.
    pub scenario: Scenario,
    /// How long to wait for the server to be healthy, if at all.
    pub wait_ready: Option<Duration>,
    /// A process whose exit ends the run.
    pub server_pid: Option<u32>,
}

/// The ways to name a request's conversation, besides `X-Correlation-ID`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Affinity {
    /// `X-Dynamo-Session-ID`, and the root's as `X-Dynamo-Parent-Session-ID`.
    pub dynamo_header: bool,
    /// `X-SMG-Routing-Key`.
    pub smg_header: bool,
    /// `X-Session-ID`.
    pub session_header: bool,
    /// `nvext.session_control` in the body, which binds the conversation to a worker for this long.
    pub dynamo_session_timeout: Option<Duration>,
}

/// Whether a run is held to [`SCENARIO`], which takes a public corpus and 900 seconds at least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scenario {
    /// It is not.
    #[default]
    None,
    /// A run that breaks its rules is refused.
    Enforced,
    /// Any run is made, and its result says that it is no valid submission.
    Overridden,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            lanes: NonZeroUsize::MIN,
            duration: Duration::from_secs(3600),
            grace_period: Duration::from_secs(30),
            seed: 42,
            start_ratios: (0.25, 0.75),
            warm_ups_per_lane: 10,
            warm_up_grace_period: Duration::from_secs(1800),
            idle_cap: Some(Duration::from_secs(300)),
            failure_threshold: 0.1,
            extra_body: Map::new(),
            affinity: Affinity::default(),
            metrics_urls: Vec::new(),
            metrics_interval: Duration::from_millis(333),
            slice: Duration::from_secs(1),
            scenario: Scenario::None,
            wait_ready: None,
            server_pid: None,
        }
    }
}
