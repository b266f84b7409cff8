//! A priority, exact to three decimals.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::decimal;

/// A job's priority; higher runs sooner. In JSON it is a string such as `"2.750"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Score {
    thousandths: i64,
}

impl Score {
    /// Rounds a number in the units of [`decimal::scaled`], with halves away from zero.
    pub(crate) fn rounded(scaled: i128) -> Self {
        let unit = decimal::ONE / 1000;
        Self { thousandths: (scaled.saturating_add(scaled.signum() * unit / 2) / unit) as i64 }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, size) = (if self.thousandths < 0 { "-" } else { "" }, self.thousandths.unsigned_abs());
        f.pad(&format!("{sign}{}.{:03}", size / 1000, size % 1000))
    }
}

impl Serialize for Score {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Score {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a priority must be a number")]
        enum Written {
            Text(String),
            Number(f64),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Text(text) => text,
            Written::Number(number) => number.to_string(),
        };
        let number = text.parse::<f64>().ok().filter(|number| number.abs() < 1e15);
        let number =
            number.ok_or_else(|| serde::de::Error::custom(format!("the priority `{text}` is not a number")))?;
        Ok(Self::rounded(decimal::scaled(number)))
    }
}
