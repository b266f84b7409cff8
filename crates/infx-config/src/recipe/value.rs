//! A recipe's values once several files have been laid over each other, each with where it came from.

use std::fmt;
use std::sync::Arc;

use infx_source::Location;
use infx_source::yaml::{self, Node, Place};
use serde::{Serialize, Serializer};

/// A value of a composed recipe. Clones share their content. Values are equal whatever their provenance.
#[derive(Clone, Debug)]
pub struct Value {
    kind: Kind,
    provenance: Provenance,
}

#[derive(Clone, Debug)]
enum Kind {
    Null,
    Bool(bool),
    Int(i64),
    /// Above `i64::MAX`, as "no limit" is sometimes written.
    Unsigned(u64),
    Float(f64),
    Text(Arc<str>),
    List(Arc<Vec<Value>>),
    Map(Arc<Entries>),
}

type Entries = Vec<(Arc<str>, Value)>;

/// What set a value. It displays as `file:line`, or as the rule's words.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Provenance {
    /// It is written in a recipe or a shared block.
    File(Place),
    /// Binding wrote it, from what these words name.
    Rule(&'static str),
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(place) => write!(f, "{}:{}", place.location().file(), place.location().line()),
            Self::Rule(words) => f.write_str(words),
        }
    }
}

/// What a null in the upper layer does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nulls {
    Replace,
    Remove,
}

impl Value {
    /// What set it.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// Where it is written, unless binding wrote it.
    pub fn location(&self) -> Option<Location> {
        if let Provenance::File(place) = &self.provenance { Some(place.location()) } else { None }
    }

    /// Whether it is null.
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// Whether it is a mapping.
    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    /// The value, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { None }
    }

    /// The value, if it is a whole number.
    pub fn as_int(&self) -> Option<i64> {
        if let Kind::Int(number) = self.kind { Some(number) } else { None }
    }

    /// The value, if it is a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        if let Kind::Bool(value) = self.kind { Some(value) } else { None }
    }

    /// A list's items. Anything else has none.
    pub fn items(&self) -> &[Self] {
        if let Kind::List(items) = &self.kind { items } else { &[] }
    }

    /// A mapping's keys and values, in order. Anything else has none.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&str, &Self)> + Clone {
        let entries = if let Kind::Map(entries) = &self.kind { &entries[..] } else { &[] };
        entries.iter().map(|(key, value)| (&**key, value))
    }

    /// The value at the end of a route of keys, unless it is absent or null.
    pub fn get(&self, route: &[&str]) -> Option<&Self> {
        route.iter().try_fold(self, |value, key| value.child(key)).filter(|value| !value.is_null())
    }

    /// Every scalar, empty mapping and list of scalars below this value, by a name such as `services[0].env.PORT`.
    pub fn leaves(&self) -> Vec<(String, &Self)> {
        fn collect<'a>(value: &'a Value, name: String, leaves: &mut Vec<(String, &'a Value)>) {
            let dot = if name.is_empty() { "" } else { "." };
            if value.entries().len() > 0 {
                value.entries().for_each(|(key, child)| collect(child, format!("{name}{dot}{key}"), leaves));
            } else if value.items().iter().any(Value::is_map) {
                value.items().iter().enumerate().for_each(|(at, item)| collect(item, format!("{name}[{at}]"), leaves));
            } else {
                leaves.push((name, value));
            }
        }
        let mut leaves = Vec::new();
        collect(self, String::new(), &mut leaves);
        leaves
    }

    /// A view that serializes with the keys of every mapping in order, for hashing.
    pub fn sorted(&self) -> impl Serialize + '_ {
        Sorted(self)
    }

    fn child(&self, key: &str) -> Option<&Self> {
        self.entries().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    fn made(kind: Kind) -> Self {
        Self { kind, provenance: Provenance::Rule("") }
    }

    pub(super) fn empty_map() -> Self {
        Self::made(Kind::Map(Arc::default()))
    }

    pub(super) fn read(node: Node<'_>) -> Self {
        Self::read_slice(node, None)
    }

    /// With an index, each outermost list stands for its item there, or for its only item.
    pub(super) fn read_slice(node: Node<'_>, index: Option<usize>) -> Self {
        let kind = match node.value() {
            yaml::Value::Null => Kind::Null,
            yaml::Value::Bool(value) => Kind::Bool(value),
            yaml::Value::Int(number) => Kind::Int(number),
            yaml::Value::Float(number) => match node.text().parse() {
                Ok(whole) if whole > i64::MAX as u64 => Kind::Unsigned(whole),
                _ => Kind::Float(number),
            },
            yaml::Value::Str(text) => Kind::Text(text.into()),
            yaml::Value::List => match index.and_then(|index| node.items().nth(index).or(node.items().next())) {
                Some(item) => return Self::read(item),
                None => Kind::List(Arc::new(node.items().map(Self::read).collect())),
            },
            yaml::Value::Map => {
                let entries = node.entries().map(|(key, value)| (key.text().into(), Self::read_slice(value, index)));
                Kind::Map(Arc::new(entries.collect()))
            }
        };
        Self { kind, provenance: Provenance::File(node.place()) }
    }

    /// Lays `upper` over this value: mappings combine, and anything else replaces.
    pub(super) fn overlay(&mut self, upper: &Self, nulls: Nulls) {
        let (Kind::Map(ours), Kind::Map(theirs)) = (&mut self.kind, &upper.kind) else {
            return self.clone_from(upper);
        };
        let ours = Arc::make_mut(ours);
        for (key, value) in theirs.iter() {
            match (ours.iter().position(|(name, _)| name == key), value.is_null() && nulls == Nulls::Remove) {
                (Some(at), true) => drop(ours.remove(at)),
                (Some(at), false) => ours[at].1.overlay(value, nulls),
                (None, true) => {}
                (None, false) => ours.push((Arc::clone(key), value.clone())),
            }
        }
        self.provenance.clone_from(&upper.provenance);
    }

    /// Drops every key whose value is null, except inside lists.
    pub(super) fn drop_nulls(&mut self) {
        fn has_null(value: &Value) -> bool {
            value.entries().any(|(_, child)| child.is_null() || has_null(child))
        }
        if has_null(self)
            && let Kind::Map(entries) = &mut self.kind
        {
            Arc::make_mut(entries).retain_mut(|(_, child)| {
                child.drop_nulls();
                !child.is_null()
            });
        }
    }

    /// The value at the end of a route, with mappings made where it is absent or null.
    ///
    /// `Err` is the value on the way that is not a mapping.
    pub(super) fn slot(&mut self, route: &[&str]) -> Result<&mut Self, Self> {
        let Some((key, rest)) = route.split_first() else { return Ok(self) };
        if self.is_null() {
            *self = Self::empty_map();
        }
        if !self.is_map() {
            return Err(self.clone());
        }
        let Kind::Map(entries) = &mut self.kind else { unreachable!("checked just above") };
        let entries = Arc::make_mut(entries);
        let at = entries.iter().position(|(name, _)| **name == **key).unwrap_or_else(|| {
            entries.push(((*key).into(), Self::made(Kind::Null)));
            entries.len() - 1
        });
        entries[at].1.slot(rest)
    }

    pub(super) fn set_by(self, rule: &'static str) -> Self {
        Self { provenance: Provenance::Rule(rule), ..self }
    }

    pub(super) fn set(&mut self, route: &[&str], value: impl Into<Self>, rule: &'static str) -> Result<(), Self> {
        *self.slot(route)? = value.into().set_by(rule);
        Ok(())
    }

    pub(super) fn remove(&mut self, route: &[&str]) {
        let Some((last, above)) = route.split_last() else { return };
        if self.get(above).and_then(|parent| parent.child(last)).is_some()
            && let Ok(Self { kind: Kind::Map(entries), .. }) = self.slot(above)
        {
            Arc::make_mut(entries).retain(|(key, _)| **key != **last);
        }
    }

    /// The values of a mapping or the items of a list.
    pub(super) fn children(&self) -> impl Iterator<Item = &Self> {
        self.entries().map(|(_, value)| value).chain(self.items())
    }

    pub(super) fn children_mut(&mut self) -> Vec<&mut Self> {
        match &mut self.kind {
            Kind::Map(entries) => Arc::make_mut(entries).iter_mut().map(|(_, value)| value).collect(),
            Kind::List(items) => Arc::make_mut(items).iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::made(Kind::Text(text.into()))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::from(text.as_str())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::made(Kind::Bool(value))
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self::made(Kind::Int(number.into()))
    }
}

impl From<&[u32]> for Value {
    fn from(numbers: &[u32]) -> Self {
        Self::made(Kind::List(Arc::new(numbers.iter().copied().map(Self::from).collect())))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Null, Kind::Null) => true,
            (Kind::Bool(ours), Kind::Bool(theirs)) => ours == theirs,
            (Kind::Int(ours), Kind::Int(theirs)) => ours == theirs,
            (Kind::Unsigned(ours), Kind::Unsigned(theirs)) => ours == theirs,
            (Kind::Float(ours), Kind::Float(theirs)) => ours.to_bits() == theirs.to_bits(),
            (Kind::Text(ours), Kind::Text(theirs)) => ours == theirs,
            (Kind::List(ours), Kind::List(theirs)) => ours == theirs,
            (Kind::Map(ours), Kind::Map(theirs)) => {
                ours.len() == theirs.len() && ours.iter().all(|(key, value)| other.child(key) == Some(value))
            }
            _ => false,
        }
    }
}

impl Eq for Value {}

/// Text as it is, and anything else as JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => f.pad(text),
            None => f.pad(&crate::user_schema::json(&self.sorted()).to_string()),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.kind {
            Kind::Null => serializer.serialize_unit(),
            Kind::Bool(value) => serializer.serialize_bool(*value),
            Kind::Int(number) => serializer.serialize_i64(*number),
            Kind::Unsigned(number) => serializer.serialize_u64(*number),
            Kind::Float(number) => serializer.serialize_f64(*number),
            Kind::Text(text) => serializer.serialize_str(text),
            Kind::List(items) => serializer.collect_seq(items.iter()),
            Kind::Map(_) => serializer.collect_map(self.entries()),
        }
    }
}

struct Sorted<'a>(&'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0.kind {
            Kind::List(items) => serializer.collect_seq(items.iter().map(Sorted)),
            Kind::Map(_) => {
                let mut entries = Vec::from_iter(self.0.entries().map(|(key, value)| (key, Sorted(value))));
                entries.sort_unstable_by_key(|(key, _)| *key);
                serializer.collect_map(entries)
            }
            // JSON would write these as null, and then a change to one would not change the hash.
            Kind::Float(number) if !number.is_finite() => serializer.collect_str(number),
            _ => self.0.serialize(serializer),
        }
    }
}
