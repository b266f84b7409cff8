//! One value set against its bounds.

use std::fmt::{self, Display};

use infx_config::KnownFailing;

use super::thresholds::{Limit, Limits, Mark};
use super::unit::Unit;
use crate::evidence::Assessment;
use crate::text::plain;

/// How a [`Check`] came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Within its bounds.
    Passed,
    /// Within its bounds, though it has a known-failing mark, which can now go.
    UnexpectedPass,
    /// Out of bounds, under a mark that still holds.
    KnownFailing,
    /// Out of bounds or absent, with no mark or an expired one.
    Failed,
}

/// One value set against its bounds. It displays as a line such as `PASS: gsm8k ... = 0.9400 (>= 0.9 from default)`.
#[derive(Clone, Debug)]
pub struct Check {
    pub(super) name: String,
    pub(super) value: Option<f64>,
    pub(super) unit: Option<Unit>,
    pub(super) limits: Limits,
    pub(super) mark: Option<KnownFailing>,
    /// What qualifies the value, without failing it.
    pub(super) doubts: Assessment,
}

impl Check {
    pub(super) fn new(name: String, value: Option<f64>, limits: Limits, mark: Option<&Mark>) -> Self {
        let check = Self { name, value, unit: None, limits, mark: None, doubts: Assessment::default() };
        // One value that passes does not show that a mark on the whole job can go.
        let mark = mark.filter(|entry| !entry.is_of_a_whole_job() || check.status() == Status::Failed);
        Self { mark: mark.map(|entry| entry.mark.clone()), ..check }
    }

    /// The value, if there was one.
    pub fn value(&self) -> Option<f64> {
        self.value
    }

    /// How far the value is from its nearest bound, on either side of it, as a share of that bound.
    pub fn margin(&self) -> Option<f64> {
        let value = self.value?;
        let limits = self.limits.min.iter().chain(&self.limits.max);
        limits
            .map(|limit| ((value - limit.value) / limit.value).abs())
            .filter(|share| share.is_finite())
            .reduce(f64::min)
    }

    /// How it came out.
    pub fn status(&self) -> Status {
        match (self.value.is_some() && self.broken().is_none(), &self.mark) {
            (true, None) => Status::Passed,
            (true, Some(_)) => Status::UnexpectedPass,
            (false, Some(mark)) if mark.holds() => Status::KnownFailing,
            (false, _) => Status::Failed,
        }
    }

    fn broken(&self) -> Option<(&'static str, &Limit)> {
        let value = self.value?;
        let below = self.limits.min.as_ref().filter(|min| value < min.value).map(|min| ("<", min));
        below.or(self.limits.max.as_ref().filter(|max| value > max.value).map(|max| (">", max)))
    }

    fn describe_value(&self) -> String {
        let met = [(">=", &self.limits.min), ("<=", &self.limits.max)]
            .into_iter()
            .filter_map(|(sign, limit)| Some((sign, limit.as_ref()?)));
        let shown: Vec<_> = self.broken().map_or_else(|| met.collect(), |broken| vec![broken]);
        let unit = self.unit.map(|unit| format!(" {}", unit.symbol())).unwrap_or_default();
        let reasons: Vec<_> =
            shown.iter().map(|(sign, limit)| format!("{sign} {}{unit} from {}", limit.value, limit.source)).collect();
        let Some(value) = self.value else { return format!("has no value (must be {})", reasons.join(", ")) };
        // Rounded, a near miss would look as if it met the bound.
        let is_near_miss = self.broken().is_some_and(|(_, limit)| (value - limit.value).abs() < 1e-4);
        format!(
            "= {}{unit} ({})",
            if is_near_miss { value.to_string() } else { format!("{value:.4}") },
            reasons.join(", ")
        )
    }

    fn describe_mark(&self) -> String {
        match &self.mark {
            None => String::new(),
            Some(mark) if self.status() == Status::UnexpectedPass => {
                format!("; it now passes, so remove its known-failing mark; {mark}")
            }
            Some(mark) => format!("; {mark}"),
        }
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = match self.status() {
            Status::Passed | Status::UnexpectedPass => "PASS",
            Status::KnownFailing => "KNOWN-FAILING",
            Status::Failed => "FAIL",
        };
        let doubts =
            if self.doubts.reasons().is_empty() { String::new() } else { format!("; the run {}", self.doubts) };
        f.write_str(&plain(&format!(
            "{label}: {} {}{doubts}{}",
            self.name,
            self.describe_value(),
            self.describe_mark()
        )))
    }
}
