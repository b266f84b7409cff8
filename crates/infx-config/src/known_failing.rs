//! The mark on a failure that is understood. Gates, SGLang's legs and sweeps all use it.

use std::fmt::{self, Display};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

/// A failure that is understood, and that fails nothing until the mark expires.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct KnownFailing {
    /// Why it fails.
    #[schemars(length(min = 1))]
    pub reason: String,
    /// Where the fix is tracked.
    #[schemars(length(min = 1))]
    pub link: String,
    /// The last day on which the mark holds, in UTC, as YYYY-MM-DD.
    #[schemars(with = "String")]
    pub until: Option<Date>,
}

impl KnownFailing {
    /// A mark with no link, that never expires. Only a leg may still be marked so.
    pub fn open_ended(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), link: String::new(), until: None }
    }

    /// The day by which marks are judged.
    pub fn today() -> Date {
        TimeZone::UTC.to_datetime(Timestamp::now()).date()
    }

    /// Whether it has not yet expired.
    pub fn holds(&self) -> bool {
        self.until.is_none_or(|until| Self::today() <= until)
    }
}

/// `known-failing until 2027-01-31: REASON (LINK)`, or that it has expired.
impl Display for KnownFailing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { reason, link, until } = self;
        match until {
            None => write!(f, "known-failing: {reason}"),
            Some(until) if self.holds() => write!(f, "known-failing until {until}: {reason} ({link})"),
            Some(until) => write!(f, "its known-failing mark expired on {until}: {reason} ({link})"),
        }
    }
}
