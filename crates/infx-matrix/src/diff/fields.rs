//! A row as named fields, so that a field added to rows is compared without being listed here.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::Value;

/// These say which point a row is, or follow from fields that are compared.
const NOT_COMPARED: [&str; 7] = ["conc", "exp-name", "isl", "osl", "max-model-len", "scenario-type", "run-eval"];

/// The value of one field of a row. It displays and serializes as the row has it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
pub struct FieldValue(Value);

impl fmt::Display for FieldValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::String(text) => f.write_str(text),
            other => other.fmt(f),
        }
    }
}

/// One field that differs between two versions of a point.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// The field's name in a row: `image`, `prefill.tp`, `decode.additional-settings.DECODE_NODES`.
    pub field: String,
    /// Its value at the base, if it had one.
    pub from: Option<FieldValue>,
    /// Its value at the head, if it has one.
    pub to: Option<FieldValue>,
}

/// `image: old -> new`, with `(none)` for an absent value.
impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] =
            [&self.from, &self.to].map(|value| value.as_ref().map_or("(none)".into(), ToString::to_string));
        write!(f, "{}: {from} -> {to}", self.field)
    }
}

/// Everything that a row says beyond its workload and concurrency, by dotted name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Fields(BTreeMap<String, FieldValue>);

impl Fields {
    pub(super) fn of(row: &impl Serialize) -> Self {
        let mut fields = Self::default();
        if let Ok(Value::Object(row)) = serde_json::to_value(row) {
            let compared = row.into_iter().filter(|(name, _)| !NOT_COMPARED.contains(&name.as_str()));
            compared.for_each(|(name, value)| fields.insert(name, value));
        }
        fields
    }

    fn insert(&mut self, name: String, value: Value) {
        match value {
            Value::Null => {}
            Value::Object(parts) => {
                parts.into_iter().for_each(|(part, value)| self.insert(format!("{name}.{part}"), value))
            }
            // A row's only other lists are `KEY=VALUE` settings. As in an environment, their order means nothing.
            Value::Array(settings) => {
                for setting in settings.iter().filter_map(Value::as_str) {
                    let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
                    self.insert(format!("{name}.{key}"), value.into());
                }
            }
            scalar => drop(self.0.insert(name, FieldValue(scalar))),
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&FieldValue> {
        self.0.get(name)
    }

    /// The number of fields that differ.
    pub(super) fn distance(&self, other: &Self) -> usize {
        self.differing(other).count()
    }

    pub(super) fn changes_to(&self, head: &Self) -> Vec<FieldChange> {
        let change = |name: &str| FieldChange {
            field: name.to_owned(),
            from: self.get(name).cloned(),
            to: head.get(name).cloned(),
        };
        self.differing(head).collect::<BTreeSet<_>>().into_iter().map(change).collect()
    }

    fn differing<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let ours = self.0.iter().filter(|(name, value)| other.get(name) != Some(value)).map(|(name, _)| name);
        ours.chain(other.0.keys().filter(|name| self.get(name).is_none())).map(String::as_str)
    }
}
