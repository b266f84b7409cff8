//! JSON Schemas that a repository supplies, for its recipes and for its own fields.

use infx_source::suggest::excerpt;
use infx_source::yaml::Node;
use infx_source::{Diagnostic, Findings, Location};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde::Serialize;

/// A compiled schema. It can refer to its own parts, but to no other file or address.
#[derive(Debug)]
pub(crate) struct UserSchema(Validator);

/// One way in which a value departs from a schema.
pub(crate) struct Departure {
    /// The keys and list positions that lead to the wrong part.
    pub route: Vec<String>,
    pub message: String,
}

impl UserSchema {
    pub(crate) fn compile(schema: Node<'_>) -> Result<Self, Findings> {
        jsonschema::validator_for(&json(&schema)).map(Self).map_err(|error| {
            let departure = Departure::of(&error);
            let message = format!("this is not a usable JSON Schema: {}", departure.message);
            Diagnostic::error("invalid-value", departure.location_below(schema), message).into()
        })
    }

    /// A schema from the settings, which were refused if it does not compile.
    pub(crate) fn of_checked(schema: &crate::ExtraValue) -> Option<Self> {
        jsonschema::validator_for(&schema.0).ok().map(Self)
    }

    pub(crate) fn departures(&self, value: &impl Serialize) -> Vec<Departure> {
        self.0.iter_errors(&json(value)).take(Findings::LIMIT).map(|error| Departure::of(&error)).collect()
    }
}

impl Departure {
    fn of(error: &ValidationError<'_>) -> Self {
        let steps = error.instance_path().as_str().split('/').skip(1);
        let mut route: Vec<_> = steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        if let ValidationErrorKind::AdditionalProperties { unexpected } = error.kind() {
            route.extend(unexpected.first().cloned());
        }
        let shown = excerpt(&error.instance().to_string());
        Self { route, message: error.masked_with(shown).to_string() }
    }

    pub(crate) fn location_below(&self, top: Node<'_>) -> Location {
        let steps = self.route.iter().scan(top, |node, step| {
            *node = node.get(step).or_else(|| node.items().nth(step.parse().ok()?))?;
            Some(*node)
        });
        steps.last().unwrap_or(top).location()
    }
}

/// YAML's keys are read as text, so the conversion cannot fail.
pub(crate) fn json(value: &impl Serialize) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_default()
}
