//! The scalar types of a profile.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use jiff::SignedDuration;
use jiff::civil::Date;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::job::is_name;
use crate::slurm::hostlist;

/// Gives a type a hand-written schema.
macro_rules! schema {
    ($type:ty, $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

/// Text with `{name}` placeholders. Any scalar is one, so numbers need no quotes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Template(String);

schema!(Template, {"type": ["string", "number", "boolean"], "description": "Text, with `{name}` placeholders."});

impl Deref for Template {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyScalar).map(Self)
    }
}

struct AnyScalar;

impl Visitor<'_> for AnyScalar {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<String, E> {
        if value.contains('\0') { Err(E::custom("no command can take a NUL character")) } else { Ok(value.to_owned()) }
    }

    fn visit_bool<E>(self, value: bool) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_i64<E>(self, value: i64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_u64<E>(self, value: u64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_f64<E>(self, value: f64) -> Result<String, E> {
        Ok(value.to_string())
    }
}

/// One value, or a list of them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub(crate) enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

impl<T> Deref for OneOrMore<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::More(values) => values,
        }
    }
}

/// A length of time with its unit, since a bare `30:00` means different things to different schedulers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Template")]
pub(crate) struct Span(pub(crate) Duration);

// Numbers pass the schema so that the message can ask for a unit, not for quotes.
schema!(Span, {"type": ["string", "integer"], "description": "A duration with units: `90s`, `30m`, `2h30m`."});

impl TryFrom<Template> for Span {
    type Error = &'static str;

    fn try_from(text: Template) -> Result<Self, Self::Error> {
        const A_YEAR: Duration = Duration::from_secs(366 * 86_400);
        let parsed = text.parse::<SignedDuration>().ok().filter(|_| !text.contains(':'));
        let duration = parsed.and_then(|duration| Duration::try_from(duration).ok()).filter(|span| *span <= A_YEAR);
        duration.map(Self).ok_or("a duration needs units, as in `90s`, `30m` or `2h30m`, and is at most a year")
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX))
    }
}

impl Serialize for Span {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A calendar day.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Day(pub(crate) Date);

schema!(Day, {"type": "string", "format": "date"});

impl TryFrom<String> for Day {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("`{text}` is not a date such as 2027-03-01"))
    }
}

/// Node names, from Slurm's notation.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "OneOrMore<Template>")]
pub(crate) struct Nodes(pub(crate) Vec<String>);

schema!(Nodes, {
    "anyOf": [{"type": "string", "minLength": 1}, {"type": "array", "items": {"type": "string"}, "minItems": 1}],
    "description": "Node names, in Slurm's notation if you like: `gpu-[01-03],gpu-07`."
});

impl TryFrom<OneOrMore<Template>> for Nodes {
    type Error = String;

    fn try_from(lists: OneOrMore<Template>) -> Result<Self, String> {
        let list = lists.iter().map(Deref::deref).collect::<Vec<_>>().join(",");
        let names = hostlist::expand(&list).filter(|names| !names.is_empty());
        names.map(Self).ok_or_else(|| format!("`{list}` is not a list of nodes such as `gpu-[01-03],gpu-07`"))
    }
}

/// Shell-style patterns, of which one must match.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "OneOrMore<Template>")]
pub(crate) struct Patterns(Vec<glob::Pattern>);

schema!(Patterns, {
    "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 1}],
    "description": "A pattern with `*`, `?` and `[...]`, or a list of which one must match."
});

impl Patterns {
    pub(crate) fn matches(&self, value: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(value))
    }
}

impl TryFrom<OneOrMore<Template>> for Patterns {
    type Error = String;

    fn try_from(texts: OneOrMore<Template>) -> Result<Self, String> {
        let parse = |text: &str| glob::Pattern::new(text).map_err(|error| format!("in `{text}`: {}", error.msg));
        texts.iter().map(|text| parse(text)).collect::<Result<_, _>>().map(Self)
    }
}

/// The name of a variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Name(pub(crate) String);

schema!(Name, {"type": "string"});

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if is_name(&name) {
            Ok(Self(name))
        } else {
            // What follows `=` may be a secret.
            let shown = name.split_inclusive('=').next().unwrap_or_default();
            Err(format!("`{shown}` is not a variable's name: use letters, digits and `_`"))
        }
    }
}
