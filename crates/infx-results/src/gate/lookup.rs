//! Finds a metric in a result by the name that a bound gives it.

use serde_json::Value;

use crate::input::scalar::Scalar;

/// The number at a key or a dotted path. An agentic result also answers to the fixed-length names.
pub(super) fn metric(result: &Value, name: &str) -> Option<f64> {
    let value = at_path(result, name).or_else(|| at_path(result, &agentic_path(name)?))?;
    value.as_f64().or_else(|| f64::from_text(value.as_str()?))
}

/// Keys such as `p99.9_ttft` have dots of their own, so a whole key is tried first.
fn at_path<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    value.get(path).or_else(|| {
        let (first, rest) = path.split_once('.')?;
        at_path(value.get(first)?, rest)
    })
}

fn agentic_path(name: &str) -> Option<String> {
    if let Some(kind) = name.strip_suffix("tput_per_gpu") {
        return Some(format!(
            "request_metrics.throughput.per_gpu.{}tput_tps",
            if kind.is_empty() { "total_" } else { kind }
        ));
    }
    if let Some(kind) = name.strip_suffix("_cache_hit_rate") {
        return Some(format!("{}_metrics.cache.{name}", if kind == "theoretical" { "request" } else { "server" }));
    }
    let (statistic, latency) = name.split_once('_')?;
    Some(format!("request_metrics.latency.{latency}.{}", if statistic == "median" { "p50" } else { statistic }))
}
