//! The wording of each departure from a schema.

use serde_json::Value as Json;

use super::shape::{Bound, Type};
use super::{Node, Value, scalar};
use crate::suggest::{counted, did_you_mean, excerpt, quoted_list};
use crate::{Diagnostic, Fix, Location};

/// A node, and the key that messages call it by.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub node: Node<'a>,
    pub key: Option<Node<'a>>,
    /// Whether the node is an item of the key's list, rather than its value.
    pub is_item: bool,
}

#[derive(Clone)]
pub(super) struct Problem<'a> {
    pub site: Site<'a>,
    pub fault: Fault<'a>,
}

#[derive(Clone)]
pub(super) enum Fault<'a> {
    Forbidden,
    WrongType(Vec<Type>),
    NotAllowed(Vec<&'a Json>),
    Notation(&'static str, f64),
    OutOfRange(Bound, f64),
    TooShort(usize),
    /// The most that there may be, and of what.
    TooLong(usize, &'static str),
    UnknownField {
        meant: Option<&'a str>,
        /// Whether the key can be renamed without asking.
        is_certain: bool,
        accepted: Vec<&'a str>,
    },
    MissingField(&'a str),
}

impl Site<'_> {
    fn name(self) -> String {
        match (self.key.map(|key| excerpt(key.text())), self.is_item) {
            (Some(key), false) => format!("`{key}`"),
            (Some(key), true) => format!("an item of `{key}`"),
            (None, true) => "an item".to_owned(),
            (None, false) => "this value".to_owned(),
        }
    }

    /// The key of a collection or omitted value says more than its first line does.
    fn location(self) -> Location {
        let is_spelt_out = !self.node.text().is_empty() || self.node.as_str().is_some();
        self.key.filter(|_| !self.is_item && !is_spelt_out).unwrap_or(self.node).location()
    }
}

impl Problem<'_> {
    pub(super) fn diagnostic(&self) -> Diagnostic {
        let Self { site, fault } = self;
        let (name, text) = (site.name(), excerpt(site.node.text()));
        let invalid = |message: String| Diagnostic::error("invalid-value", site.location(), message);
        match fault {
            Fault::Forbidden => invalid(format!("{name} is not allowed here")).with_help("delete it"),
            Fault::WrongType(types) => wrong_type(*site, types),
            Fault::NotAllowed(allowed) => site.node.stray_character().unwrap_or_else(|| not_allowed(*site, allowed)),
            Fault::Notation(notation, number) => {
                invalid(format!("YAML reads `{text}` as {notation}, which makes it {number}"))
                    .with_help("write a decimal number with no leading zero, or put text in quotes")
            }
            Fault::OutOfRange(bound, limit) => {
                let relation = match bound {
                    Bound::AtLeast => "at least",
                    Bound::Above => "above",
                    Bound::AtMost => "at most",
                    Bound::Below => "below",
                };
                invalid(format!("{name} is {text}, which is out of range"))
                    .with_help(format!("write a number that is {relation} {limit}"))
            }
            Fault::TooShort(1) => {
                invalid(format!("{name} is empty")).with_help("fill it in, or delete it if it is optional")
            }
            Fault::TooShort(least) => invalid(format!("{name} must have a length of at least {least}")),
            Fault::TooLong(most, unit) => invalid(format!("{name} may have at most {}", counted(*most, unit))),
            Fault::UnknownField { meant, is_certain, accepted } => {
                let key = site.key.unwrap_or(site.node);
                let rename = |meant| Fix::new(format!("rename it to `{meant}`"), key.location(), meant);
                unknown_field(key, *meant, accepted).with_fix(meant.filter(|_| *is_certain).map(rename))
            }
            Fault::MissingField(field) => {
                let owner = site.key.map(|_| format!(" in {name}")).unwrap_or_default();
                Diagnostic::error("missing-field", site.location(), format!("missing field `{field}`{owner}"))
                    .with_help(format!("add `{field}:`"))
            }
        }
    }
}

fn unknown_field(key: Node<'_>, meant: Option<&str>, accepted: &[&str]) -> Diagnostic {
    key.stray_character().unwrap_or_else(|| {
        let help = match (meant, key.text().split_once([':', '='])) {
            (Some(meant), Some((_, value))) => {
                format!("write `{meant}: {}`, with a space after the colon", excerpt(value))
            }
            (Some(meant), None) => format!("did you mean `{meant}`?"),
            (None, _) => format!("the fields here are {}", quoted_list(accepted)),
        };
        let message = format!("unknown field `{}`", excerpt(key.text()));
        Diagnostic::error("unknown-field", key.location(), message).with_help(help)
    })
}

fn not_allowed(site: Site<'_>, allowed: &[&Json]) -> Diagnostic {
    let spelt = allowed.iter().filter(|value| !value.is_null());
    let names: Vec<String> =
        spelt.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect();
    let choices = if names.len() == 1 { quoted_list(&names) } else { format!("one of {}", quoted_list(&names)) };
    let text = site.node.text();
    let help = match did_you_mean(text, names.iter().map(String::as_str)) {
        _ if names.iter().any(|name| name == text) => {
            Some(if site.node.is_plain() { in_quotes(text) } else { NO_QUOTES.to_owned() })
        }
        suggestion => suggestion.or_else(|| Some(format!("write {choices}"))),
    };
    let message = format!("{} must be {choices}, but is {}", site.name(), described(site.node));
    Diagnostic::error("invalid-value", site.location(), message).with_optional_help(help)
}

fn wrong_type(site: Site<'_>, types: &[Type]) -> Diagnostic {
    let is_text_for_list = types.contains(&Type::Array) && site.node.text().contains(char::is_alphabetic);
    if let Some(stray) = site.node.stray_character().filter(|_| !is_text_for_list) {
        return stray;
    }
    let mut wanted = Vec::new();
    for name in types.iter().filter_map(type_name) {
        if !wanted.contains(&name) {
            wanted.push(name);
        }
    }
    let message = format!("{} must be {}, but is {}", site.name(), wanted.join(" or "), described(site.node));
    Diagnostic::error("wrong-type", site.location(), message)
        .with_optional_help(advice(site.node, types))
        .with_fix(unquoted(site.node, types))
}

/// The fix for a number or boolean in quotes, if without them it has one of the `types` and means what it shows.
fn unquoted(node: Node<'_>, types: &[Type]) -> Option<Fix> {
    let (place, text) = (node.location(), node.text().trim());
    let value = scalar::resolve(text);
    let is_sound = matches!(value, Value::Int(_) | Value::Float(_) | Value::Bool(_))
        && types.iter().any(|kind| kind.admits(value))
        && scalar::surprising_notation(text).is_none();
    (is_sound && place.text().starts_with(['"', '\''])).then(|| Fix::new(NO_QUOTES, place.clone(), text))
}

const NO_QUOTES: &str = "remove the quotes";

fn in_quotes(text: &str) -> String {
    format!("put it in quotes: `\"{}\"`", excerpt(text))
}

/// What to type so that `node` has one of the `types`.
fn advice(node: Node<'_>, types: &[Type]) -> Option<String> {
    let wants = |wanted| types.contains(&wanted);
    let wants_number = wants(Type::Integer) || wants(Type::Number);
    let text = node.text();
    Some(match (node.value(), scalar::resolve(text.trim())) {
        (Value::Null, _) => "give it a value, or delete it if it is optional".to_owned(),
        (Value::Str(_), Value::Int(_) | Value::Float(_)) if wants_number => NO_QUOTES.to_owned(),
        (Value::Str(_), Value::Bool(_)) if wants(Type::Boolean) => NO_QUOTES.to_owned(),
        (Value::Bool(_) | Value::Int(_) | Value::Float(_), _) if wants(Type::String) => in_quotes(text),
        (Value::Float(number), _) if wants(Type::Integer) && number.fract() == 0.0 && number.abs() < 1e15 => {
            format!("write `{number}`")
        }
        (Value::Int(number @ (0 | 1)), _) if wants(Type::Boolean) => format!("write `{}`", number == 1),
        _ if wants(Type::Boolean) => "write `true` or `false`".to_owned(),
        (Value::Map, _) if wants(Type::String) && node.entries().len() == 1 => {
            "a `: ` in unquoted text starts a mapping: put the whole text in quotes".to_owned()
        }
        (Value::Map, _) if wants(Type::Array) => "start each item with `- `".to_owned(),
        (Value::List, _) if wants(Type::Object) => "remove the `- ` before its fields".to_owned(),
        (Value::List, _) => "write one value, with no brackets or `- `".to_owned(),
        _ if wants(Type::Array) => format!("write it as a list: `[{}]`", excerpt(text)),
        _ if wants(Type::Object) => "write its fields as `name: value`".to_owned(),
        _ if wants_number && text.contains(' ') && text.split(' ').all(|word| word.parse::<u64>().is_ok()) => {
            "in a list, put a comma between numbers; inside a number, put no space".to_owned()
        }
        _ if wants(Type::Integer) => "write a whole number in plain digits".to_owned(),
        _ if wants_number => "write a number in plain digits, such as `0.5`".to_owned(),
        _ => return None,
    })
}

fn type_name(kind: &Type) -> Option<&'static str> {
    match kind {
        Type::Null => None,
        Type::Boolean => Some("a boolean"),
        Type::Integer => Some("a whole number"),
        Type::Number => Some("a number"),
        Type::String => Some("a string"),
        Type::Array => Some("a list"),
        Type::Object => Some("a mapping"),
    }
}

fn described(node: Node<'_>) -> String {
    let text = excerpt(node.text());
    match node.value() {
        Value::Null => "empty".to_owned(),
        Value::Bool(_) => format!("the boolean `{text}`"),
        Value::Int(_) | Value::Float(_) => format!("the number `{text}`"),
        Value::Str(_) => format!("the string `{text}`"),
        Value::List => "a list".to_owned(),
        Value::Map => "a mapping".to_owned(),
    }
}
