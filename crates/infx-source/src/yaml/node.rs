//! A value in a document: what it is, what it holds and where it stands.

use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::document::{Document, Kind, NodeData, NodeId};
use super::shape::Shape;
use super::{Value, scalar, verify, write};
use crate::stray::Stray;
use crate::{Diagnostic, Edit, Findings, Location};

/// A value in a [`Document`]. Through an alias, it is the anchor's value at the anchor's place.
///
/// Nodes are equal when their values are, whatever their spelling or order of keys.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    id: NodeId,
}

impl<'a> Node<'a> {
    pub(super) fn new(document: &'a Document, id: NodeId) -> Self {
        Self { document, id }
    }

    /// Where the value stands, quotes and brackets included.
    pub fn location(self) -> Location {
        self.document.source.at(self.data().span.range())
    }

    /// A handle on this node that keeps its document alive.
    pub fn place(self) -> Place {
        Place { document: self.document.clone(), id: self.id }
    }

    /// What the node holds.
    pub fn value(self) -> Value<'a> {
        match self.data().kind {
            Kind::Scalar { is_plain: true, .. } => scalar::resolve(self.text()),
            Kind::Scalar { .. } => Value::Str(self.text()),
            Kind::List => Value::List,
            Kind::Map => Value::Map,
        }
    }

    /// Any scalar's text without quotes or escapes, so `0.10` stays `0.10`. Empty for a collection.
    pub fn text(self) -> &'a str {
        self.document.tree.text(self.id, self.document.source.text())
    }

    /// Whether this is a scalar with no quotes or block indicator.
    pub fn is_plain(self) -> bool {
        matches!(self.data().kind, Kind::Scalar { is_plain: true, .. })
    }

    /// Whether the value is null or omitted.
    pub fn is_null(self) -> bool {
        self.value() == Value::Null
    }

    /// The value, if it is a string.
    pub fn as_str(self) -> Option<&'a str> {
        if let Value::Str(text) = self.value() { Some(text) } else { None }
    }

    /// The value, if it is a whole number.
    pub fn as_int(self) -> Option<i64> {
        if let Value::Int(number) = self.value() { Some(number) } else { None }
    }

    /// The value, if it is any number.
    pub fn as_number(self) -> Option<f64> {
        match self.value() {
            Value::Int(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The value, if it is a boolean.
    pub fn as_bool(self) -> Option<bool> {
        if let Value::Bool(value) = self.value() { Some(value) } else { None }
    }

    /// A list's items. Anything else has none.
    pub fn items(self) -> impl ExactSizeIterator<Item = Node<'a>> + DoubleEndedIterator + Clone + use<'a> {
        self.document.tree.children(self.id, Kind::List).iter().map(move |&id| Self { id, ..self })
    }

    /// A mapping's keys and values, merge keys applied. Anything else has none.
    pub fn entries(self) -> impl ExactSizeIterator<Item = (Node<'a>, Node<'a>)> + Clone + use<'a> {
        let (pairs, _) = self.document.tree.children(self.id, Kind::Map).as_chunks();
        pairs.iter().map(move |&[key, value]| (Self { id: key, ..self }, Self { id: value, ..self }))
    }

    /// The key and value of a mapping's entry.
    pub fn entry(self, key: &str) -> Option<(Node<'a>, Node<'a>)> {
        self.entries().find(|(candidate, _)| candidate.text() == key)
    }

    /// The value of a mapping's entry.
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.entry(key).map(|(_, value)| value)
    }

    /// The value at the end of a route of keys.
    pub fn find(self, route: &[&str]) -> Option<Node<'a>> {
        route.iter().try_fold(self, |node, key| node.get(key))
    }

    /// Reads the value as a `T`, or reports everything that departs from `T`'s JSON Schema.
    ///
    /// Types, `enum`, `const`, bounds, lengths, required and unknown fields, unions and
    /// `if`/`then`/`else` are checked, all in one pass. What the schema cannot say (`pattern` and
    /// `format` are not read) belongs in `Deserialize`, whose first error is reported at its node.
    pub fn read<T: DeserializeOwned + JsonSchema + 'static>(self) -> Result<T, Findings> {
        self.verify::<T>().or_value(())?;
        self.deserialize()
    }

    /// The first half of [`read`](Self::read): every departure from `T`'s schema.
    pub fn verify<T: JsonSchema + 'static>(self) -> Findings {
        verify::against(&Shape::of::<T>(), self)
    }

    /// The second half of [`read`](Self::read): serde alone, which stops at its first error.
    pub fn deserialize<T: serde::Deserialize<'a>>(self) -> Result<T, Findings> {
        super::deserialize::from_node(self)
    }

    /// The edit that gives a scalar a new string value, in the same style of quotes if they can hold it.
    pub fn replace_with(self, value: &str) -> Edit {
        let place = self.location();
        let (written, span) = (place.text(), place.span());
        // A quote that opens a block scalar's text is a part of it.
        let is_verbatim = written.split_whitespace().eq(self.text().split_whitespace());
        if self.is_plain() || (written.starts_with(['"', '\'']) && !is_verbatim) {
            return Edit { span, replacement: write::requote(written, value) };
        }
        // Below `>-` or `|`, text stands bare, and the line ends around it must stay.
        let start = span.end - written.trim_start().len();
        let margin = " ".repeat(place.source().at(start..start).column() - 1);
        Edit { span: start..start + written.trim().len(), replacement: value.replace('\n', &format!("\n{margin}")) }
    }

    /// An error for the first full-width, curly or invisible character in a scalar.
    ///
    /// Such characters are mistakes in a name, and fine in prose; the caller knows which this is.
    pub fn stray_character(self) -> Option<Diagnostic> {
        Stray::first_in(self.text())?;
        let place = self.location();
        let (offset, stray) = Stray::first_in(place.text())?;
        Some(stray.diagnostic(place.source(), place.span().start + offset))
    }

    fn data(self) -> &'a NodeData {
        &self.document.tree.nodes[self.id as usize]
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
            && self.items().eq(other.items())
            && self.entries().len() == other.entries().len()
            && self.entries().all(|(key, value)| other.get(key.text()) == Some(value))
    }
}

impl serde::Serialize for Node<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value() {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(value),
            Value::Int(number) => serializer.serialize_i64(number),
            Value::Float(number) => serializer.serialize_f64(number),
            Value::Str(text) => serializer.serialize_str(text),
            Value::List => serializer.collect_seq(self.items()),
            Value::Map => serializer.collect_map(self.entries().map(|(key, value)| (key.text(), value))),
        }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {}", self.value(), self.location())
    }
}

/// A [`Node`] that owns its document, so that a model can remember where it was written.
#[derive(Clone)]
pub struct Place {
    document: Document,
    id: NodeId,
}

impl Place {
    /// The node.
    pub fn node(&self) -> Node<'_> {
        Node::new(&self.document, self.id)
    }

    /// Where the node stands.
    pub fn location(&self) -> Location {
        self.node().location()
    }

    /// Where the value at the end of `route` stands, or as much of the route as is written.
    pub fn location_of(&self, route: &[&str]) -> Location {
        let steps = route.iter().scan(self.node(), |node, key| node.get(key).inspect(|next| *node = *next));
        steps.last().unwrap_or(self.node()).location()
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location().fmt(f)
    }
}
