//! The figures that a benchmark measures.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

/// The figures that comparisons and reports use. Latencies are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// Input and output tokens per second per GPU.
    Throughput,
    /// Median time to first token.
    Ttft,
    /// Median time per output token.
    Tpot,
    /// Median end-to-end latency.
    E2el,
    /// The 90th percentile of time to first token.
    P90Ttft,
    /// The 95th percentile of time to first token.
    P95Ttft,
    /// The 99th percentile of time to first token.
    P99Ttft,
    /// The 90th percentile of time per output token.
    P90Tpot,
    /// The 95th percentile of time per output token.
    P95Tpot,
    /// The 99th percentile of time per output token.
    P99Tpot,
    /// The 90th percentile of end-to-end latency.
    P90E2el,
    /// The 95th percentile of end-to-end latency.
    P95E2el,
    /// The 99th percentile of end-to-end latency.
    P99E2el,
}

impl Metric {
    /// Throughput and the medians.
    pub(crate) const ALL: [Self; 4] = [Self::Throughput, Self::Ttft, Self::Tpot, Self::E2el];
    pub(crate) const PERCENTILES: [u8; 4] = [50, 90, 95, 99];
    pub(crate) const TAILS: [Self; 9] = {
        use Metric::*;
        [P90Ttft, P95Ttft, P99Ttft, P90Tpot, P95Tpot, P99Tpot, P90E2el, P95E2el, P99E2el]
    };

    pub(crate) fn with_tails() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().chain(Self::TAILS)
    }

    pub(crate) fn from_key(key: &str) -> Option<Self> {
        Self::with_tails().find(|metric| metric.key() == key)
    }

    /// The metric's key in a result file, a bound or a history.
    pub fn key(self) -> &'static str {
        match self {
            Self::Throughput => "tput_per_gpu",
            Self::Ttft => "median_ttft",
            Self::Tpot => "median_tpot",
            Self::E2el => "median_e2el",
            Self::P90Ttft => "p90_ttft",
            Self::P95Ttft => "p95_ttft",
            Self::P99Ttft => "p99_ttft",
            Self::P90Tpot => "p90_tpot",
            Self::P95Tpot => "p95_tpot",
            Self::P99Tpot => "p99_tpot",
            Self::P90E2el => "p90_e2el",
            Self::P95E2el => "p95_e2el",
            Self::P99E2el => "p99_e2el",
        }
    }

    /// Whether a larger value is the better one.
    pub fn higher_is_better(self) -> bool {
        self == Self::Throughput
    }

    /// Which latency this is, and which percentile of it.
    pub(crate) fn latency(self) -> Option<(Latency, u8)> {
        Some(match self {
            Self::Throughput => return None,
            Self::Ttft => (Latency::Ttft, 50),
            Self::Tpot => (Latency::Tpot, 50),
            Self::E2el => (Latency::E2el, 50),
            Self::P90Ttft => (Latency::Ttft, 90),
            Self::P95Ttft => (Latency::Ttft, 95),
            Self::P99Ttft => (Latency::Ttft, 99),
            Self::P90Tpot => (Latency::Tpot, 90),
            Self::P95Tpot => (Latency::Tpot, 95),
            Self::P99Tpot => (Latency::Tpot, 99),
            Self::P90E2el => (Latency::E2el, 90),
            Self::P95E2el => (Latency::E2el, 95),
            Self::P99E2el => (Latency::E2el, 99),
        })
    }

    pub(crate) fn is_tail(self) -> bool {
        self.latency().is_some_and(|(_, percentile)| percentile > 50)
    }

    /// TTFT, TPOT and E2EL at one of [`PERCENTILES`](Self::PERCENTILES).
    pub(crate) fn latencies(percentile: u8) -> impl Iterator<Item = Self> {
        Self::with_tails().filter(move |metric| metric.latency().is_some_and(|(_, own)| own == percentile))
    }

    /// The name with its statistic, for a column or a plot.
    pub(crate) fn name(self) -> String {
        match self.latency() {
            None => "throughput".to_owned(),
            Some((_, 50)) => format!("median {self}"),
            Some(_) => self.to_string(),
        }
    }

    /// The unit in which people are shown it.
    pub(crate) fn unit(self) -> &'static str {
        match self.latency() {
            None => "tok/s/GPU",
            Some((Latency::E2el, _)) => "s",
            Some(_) => "ms",
        }
    }

    /// `value` in that unit.
    pub(crate) fn in_unit(self, value: f64) -> f64 {
        if self.unit() == "ms" { value * 1000.0 } else { value }
    }

    /// A value in that unit, with as many decimals as the others in its column.
    pub(crate) fn figure(self, value: f64) -> String {
        let decimals = match self.latency() {
            Some((Latency::Ttft, _)) => 1,
            None | Some((Latency::Tpot, _)) => 2,
            Some((Latency::E2el, _)) => 3,
        };
        format!("{:.decimals$}", self.in_unit(value))
    }
}

/// A time that is measured for each request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Latency {
    Ttft,
    Tpot,
    E2el,
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit_variant("Metric", *self as u32, self.key())
    }
}

impl Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((latency, percentile)) = self.latency() else { return f.write_str("throughput/GPU") };
        if self.is_tail() {
            write!(f, "p{percentile} ")?;
        }
        f.write_str(match latency {
            Latency::Ttft => "TTFT",
            Latency::Tpot => "TPOT",
            Latency::E2el => "E2EL",
        })
    }
}
