//! The unit of a bounded metric, and bounds that are written with one.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    Seconds,
    Milliseconds,
    TokensPerSecond,
    Watts,
    Joules,
}

impl Unit {
    /// By the words of a key or a dotted path, such as `p99_ttft` or `infx.from_due.wait_ms.mean`.
    pub(super) fn of(metric: &str) -> Option<Self> {
        let has = |wanted: &[&str]| metric.split(['.', '_']).any(|word| wanted.contains(&word));
        let units: [(Self, &[&str]); 5] = [
            (Self::Milliseconds, &["ms"]),
            (Self::TokensPerSecond, &["tput", "intvty"]),
            (Self::Seconds, &["ttft", "tpot", "itl", "e2el", "seconds"]),
            (Self::Watts, &["w"]),
            (Self::Joules, &["j", "joules"]),
        ];
        units.into_iter().find(|(_, words)| has(words)).map(|(unit, _)| unit)
    }

    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::Seconds => "s",
            Self::Milliseconds => "ms",
            Self::TokensPerSecond => "tok/s",
            Self::Watts => "W",
            Self::Joules => "J",
        }
    }
}

/// A number in its metric's own unit, or a time such as `200ms` or `1.5s`.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub(super) enum Amount {
    Number(f64),
    Time(String),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum BadAmount {
    #[error("expected a number, or a time such as `200ms` or `1.5s`")]
    Unreadable,
    #[error("this is a time, and what it bounds is not")]
    NotATime,
}

impl Amount {
    pub(super) fn in_unit(&self, unit: Option<Unit>) -> Result<f64, BadAmount> {
        let text = match self {
            Self::Number(number) => {
                return Some(*number).filter(|number| !number.is_nan()).ok_or(BadAmount::Unreadable);
            }
            Self::Time(text) => text,
        };
        let (number, written) = match text.strip_suffix("ms") {
            Some(number) => (number, Unit::Milliseconds),
            None => (text.strip_suffix('s').ok_or(BadAmount::Unreadable)?, Unit::Seconds),
        };
        let number =
            number.trim_end().parse().ok().filter(|time: &f64| time.is_finite()).ok_or(BadAmount::Unreadable)?;
        match (written, unit) {
            (Unit::Milliseconds, Some(Unit::Seconds)) => Ok(number / 1000.0),
            (Unit::Seconds, Some(Unit::Milliseconds)) => Ok(number * 1000.0),
            _ if Some(written) == unit => Ok(number),
            _ => Err(BadAmount::NotATime),
        }
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["number", "string"]})
    }
}
