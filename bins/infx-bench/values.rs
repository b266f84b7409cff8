//! Parsers for the values of flags.

use std::time::Duration;

/// Thirty days: longer than any benchmark, and far from any overflow.
const LONGEST_SECONDS: f64 = 30.0 * 86_400.0;

pub(crate) fn seconds(text: &str) -> Result<Duration, String> {
    duration(text, 1.0)
}

pub(crate) fn positive_seconds(text: &str) -> Result<Duration, String> {
    Some(seconds(text)?).filter(|time| !time.is_zero()).ok_or_else(|| "it must be above 0".to_owned())
}

pub(crate) fn milliseconds(text: &str) -> Result<Duration, String> {
    duration(text, 1000.0)
}

fn duration(text: &str, per_second: f64) -> Result<Duration, String> {
    number_in(text, 0.0, LONGEST_SECONDS * per_second).map(|count| Duration::from_secs_f64(count / per_second))
}

pub(crate) fn number_in(text: &str, least: f64, most: f64) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| format!("`{text}` is not a number from {least} to {most}"))
}
