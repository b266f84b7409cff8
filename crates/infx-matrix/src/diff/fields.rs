//! A row as named fields, so that a field added to rows is compared without being listed here.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use infx_config::recipe::Provenance;
use serde::Serialize;
use serde_json::Value;

use crate::Row;

/// These say which point a row is, or follow from fields that are compared.
const NOT_COMPARED: [&str; 9] =
    ["conc", "conc-list", "recipe-fingerprint", "exp-name", "isl", "osl", "max-model-len", "scenario-type", "run-eval"];

/// The field that stands in for all the values of a recipe that does not bind.
const RECIPE: &str = "recipe";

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

impl FieldChange {
    /// Both values as text. A string gets quotes only where it would look unchanged without, as from `8` to `"8"`.
    pub(super) fn spelt(&self) -> [Option<String>; 2] {
        let values = [self.from.as_ref(), self.to.as_ref()];
        let plain = values.map(|value| value.map(ToString::to_string));
        if plain[0] == plain[1] { values.map(|value| value.map(|value| value.0.to_string())) } else { plain }
    }
}

/// `image: old -> new`, with `(none)` for an absent value.
impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = self.spelt().map(|value| value.unwrap_or_else(|| "(none)".into()));
        write!(f, "{}: {from} -> {to}", self.field)
    }
}

/// Everything that a row says beyond its workload and concurrency, by dotted name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Fields(BTreeMap<String, FieldValue>);

impl Fields {
    pub(super) fn of(row: &Row) -> Self {
        let mut fields = Self::default();
        if let Ok(Value::Object(written)) = serde_json::to_value(row) {
            let compared = written.into_iter().filter(|(name, _)| !NOT_COMPARED.contains(&name.as_str()));
            compared.for_each(|(name, value)| fields.insert(name, value));
        }
        match row.shared_recipe() {
            Some(Ok(recipe)) => fields.insert_recipe(&recipe.hashed()),
            Some(Err(_)) => fields.insert(RECIPE.to_owned(), "unbound".into()),
            None => {}
        }
        fields
    }

    /// What binding wrote is left out, since it follows from values that are compared.
    fn insert_recipe(&mut self, recipe: &infx_config::recipe::Value) {
        for (name, value) in recipe.leaves() {
            if let (Provenance::File(_), Ok(json)) = (value.provenance(), serde_json::to_value(value.sorted())) {
                self.0.insert(format!("{RECIPE}.{name}"), FieldValue(json));
            }
        }
    }

    fn insert(&mut self, name: String, value: Value) {
        match value {
            Value::Null => {}
            Value::Object(parts) => {
                parts.into_iter().for_each(|(part, value)| self.insert(format!("{name}.{part}"), value))
            }
            // As in an environment, the order of `KEY=VALUE` settings means nothing.
            Value::Array(settings) if name.ends_with(".additional-settings") => {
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
        let all = ours.chain(other.0.keys().filter(|name| self.get(name).is_none())).map(String::as_str);
        // If only one side has a recipe, listing its every value would bury the change that matters.
        let has_recipe = |fields: &Self| fields.get(RECIPE).is_none() && fields.get("srt-recipe").is_some();
        let both_have = has_recipe(self) && has_recipe(other);
        all.filter(move |name| both_have || !name.starts_with("recipe."))
    }
}
