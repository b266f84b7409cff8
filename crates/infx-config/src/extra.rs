//! Fields that infx carries without knowing what they mean.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Fields that infx passes on as they are: a fork's own, or those of a row that a later generator wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Extra(BTreeMap<String, ExtraValue>);

/// The value of one such field. Text displays as it is, null as nothing, and anything else as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct ExtraValue(pub(crate) serde_json::Value);

impl Extra {
    /// Whether there are no fields.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The mark in the field `known-failing`, which the row of a marked leg has.
    pub fn known_failing(&self) -> Option<crate::KnownFailing> {
        match &self.0.get("known-failing")?.0 {
            serde_json::Value::String(reason) => (!reason.is_empty()).then(|| crate::KnownFailing::open_ended(reason)),
            mark => serde_json::from_value(mark.clone()).ok(),
        }
    }

    /// The fields, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &ExtraValue)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The fields as a job's variables: `host-pool-ratio: 1.5` is `HOST_POOL_RATIO` and `1.5`.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        let letter = |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_uppercase() } else { '_' };
        self.iter().map(move |(name, value)| (name.chars().map(letter).collect(), value.to_string()))
    }

    pub(crate) fn insert(&mut self, name: &str, value: serde_json::Value) {
        self.0.insert(name.to_owned(), ExtraValue(value));
    }
}

impl fmt::Display for ExtraValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            serde_json::Value::Null => Ok(()),
            serde_json::Value::String(text) => f.write_str(text),
            other => other.fmt(f),
        }
    }
}
