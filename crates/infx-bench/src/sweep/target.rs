//! A limit on one statistic of one latency.

use std::fmt;
use std::str::FromStr;

use crate::stats::Metric;

/// The most that a statistic of a latency may be. It parses from, and displays as, `p99_ttft=200ms`.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// Such as `p99_ttft`.
    name: String,
    percentile: Option<f64>,
    limit_ms: f64,
}

/// Why a text is no [`Target`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidTarget {
    /// It lacks the `_` or the `=`.
    #[error("a target is STATISTIC_LATENCY=TIME, such as p99_ttft=200ms")]
    Shape,
    /// There is no such statistic.
    #[error("`{0}` is not mean, median, std, min, max or a percentile such as p99")]
    Statistic(String),
    /// There is no such latency.
    #[error("`{0}` is not ttft, tpot, itl or e2el")]
    Latency(String),
    /// The limit is not a time.
    #[error("`{0}` is not a time above 0 with its unit, such as 200ms or 1.5s")]
    Time(String),
}

impl Target {
    /// The key of its statistic in a result file and in a [`Trial`](super::Trial), such as `p99_ttft_ms`.
    pub fn key(&self) -> String {
        format!("{}_ms", self.name)
    }

    /// The limit, in milliseconds.
    pub fn limit_ms(&self) -> f64 {
        self.limit_ms
    }

    pub(super) fn percentile(&self) -> Option<f64> {
        self.percentile
    }
}

impl FromStr for Target {
    type Err = InvalidTarget;

    fn from_str(text: &str) -> Result<Self, InvalidTarget> {
        let text = text.to_lowercase();
        let (name, time) = text.split_once('=').ok_or(InvalidTarget::Shape)?;
        let (statistic, latency) = name.trim().split_once('_').ok_or(InvalidTarget::Shape)?;
        let (statistic, percentile) = match statistic {
            "mean" | "median" | "std" => (statistic.to_owned(), None),
            "p50" => ("median".to_owned(), None),
            _ => {
                let percent = percent(statistic).ok_or_else(|| InvalidTarget::Statistic(statistic.to_owned()))?;
                (format!("p{percent}"), Some(percent))
            }
        };
        if !Metric::ALL.iter().any(|metric| metric.name() == latency) {
            return Err(InvalidTarget::Latency(latency.to_owned()));
        }
        let limit_ms = milliseconds(time.trim()).ok_or_else(|| InvalidTarget::Time(time.to_owned()))?;
        Ok(Self { name: format!("{statistic}_{latency}"), percentile, limit_ms })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}ms", self.name.replace("p100_", "max_").replace("p0_", "min_"), self.limit_ms)
    }
}

fn percent(statistic: &str) -> Option<f64> {
    match statistic {
        "min" => Some(0.0),
        "max" => Some(100.0),
        _ => statistic.strip_prefix('p')?.parse().ok().filter(|percent| (0.0..=100.0).contains(percent)),
    }
}

/// The unit is required: results give latencies in milliseconds, and processed results in seconds.
fn milliseconds(time: &str) -> Option<f64> {
    let (number, scale) =
        time.strip_suffix("ms").map(|ms| (ms, 1.0)).or_else(|| Some((time.strip_suffix('s')?, 1e3)))?;
    Some(number.trim().parse::<f64>().ok()? * scale).filter(|limit| limit.is_finite() && *limit > 0.0)
}
