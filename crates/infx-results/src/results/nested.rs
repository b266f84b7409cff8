//! The nested objects and odd scalars within a result.

use serde::{Deserialize, Deserializer};

use crate::input::scalar::{Loose, Scalar};
use crate::server_log::LogFacts;

/// An agentic result's `request_metrics`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct RequestMetrics {
    latency: Latencies,
    throughput: Throughput,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Latencies {
    ttft: Distribution,
    tpot: Distribution,
    itl: Distribution,
    e2el: Distribution,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Distribution {
    p50: Loose<f64>,
    median: Loose<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Throughput {
    per_gpu: PerGpu,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct PerGpu {
    total_tput_tps: Loose<f64>,
}

impl RequestMetrics {
    /// In the order of `Metric::ALL`.
    pub(super) fn values(&self) -> [Option<f64>; 4] {
        let Latencies { ttft, tpot, itl, e2el } = &self.latency;
        let [ttft, tpot, itl, e2el] = [ttft, tpot, itl, e2el].map(|spread| spread.p50.0.or(spread.median.0));
        [self.throughput.per_gpu.total_tput_tps.0, ttft, tpot.or(itl), e2el]
    }
}

/// The `infx` object: what `infx-bench` and `process` observed.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Extras {
    pub version: Option<u32>,
    pub simulated: bool,
    pub interrupted: bool,
    pub stopped: Option<String>,
    pub client: Client,
    pub server: Option<Server>,
    pub tokens: Tokens,
    pub server_log: LogFacts,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Client {
    pub bottleneck: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Server {
    pub engine: String,
    pub running: Option<Gauge>,
    pub queued: Option<Gauge>,
    pub acceptance_length: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Gauge {
    pub mean: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Tokens {
    pub per_event: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Outcome {
    status: Loose<String>,
}

impl Outcome {
    pub(super) fn has_failed(&self) -> bool {
        self.status.0.as_ref().is_some_and(|status| !status.eq_ignore_ascii_case("passed"))
    }
}

/// A boolean, or `prefill=true,decode=false` in an eval row, whose roles have keys of their own.
#[derive(Clone, Copy, Debug)]
pub(super) struct DpAttention(pub bool);

impl Scalar for DpAttention {
    const EXPECTED: &'static str = bool::EXPECTED;

    fn from_text(text: &str) -> Option<Self> {
        bool::from_text(text).or(text.starts_with("prefill=").then_some(true)).map(Self)
    }

    fn from_number(number: f64) -> Option<Self> {
        bool::from_number(number).map(Self)
    }

    fn from_bool(value: bool) -> Option<Self> {
        Some(Self(value))
    }
}

/// A standard error. lm-eval writes `"N/A"` where it has none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct StandardError(pub Option<f64>);

impl<'de> Deserialize<'de> for StandardError {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Loose::<String>::deserialize(deserializer)?.0.as_deref().and_then(f64::from_text)))
    }
}
