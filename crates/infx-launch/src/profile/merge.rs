//! Layers of settings, merged so that each value remembers where it was written.

use std::fmt;

use indexmap::IndexMap;
use infx_source::Location;
use infx_source::yaml::{Node, Value};
use serde::Serialize;
use serde_json::Value as Json;

/// Keys of a file that are not settings.
const HEADER: [&str; 5] = ["schema", "fleet", "aliases", "extends", "rules"];
/// Below these keys, `off` and `0.10` stay as they are written.
const AS_WRITTEN: [&str; 6] = ["env", "vars", "args", "step_args", "run", "command"];

/// What set a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub(crate) enum Origin {
    /// The row, or the ready-made environment.
    Job,
    Launcher,
    /// The record in the runners file.
    Cluster,
    Profile {
        file: String,
        line: usize,
    },
    Rule {
        rule: usize,
        file: String,
        line: usize,
    },
    CommandLine,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job => f.write_str("job"),
            Self::Cluster => f.write_str("cluster record"),
            Self::Launcher => f.write_str("launcher"),
            Self::Profile { file, line } => write!(f, "{file}:{line}"),
            Self::Rule { rule, file, line } => write!(f, "rule {rule}, {file}:{line}"),
            Self::CommandLine => f.write_str("command line"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layer {
    Cluster,
    File,
    /// A rule, counted from 1 in its file.
    Rule(usize),
    CommandLine,
}

/// A node, and the layer that it belongs to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Written<'a> {
    node: Node<'a>,
    layer: Layer,
}

impl Written<'_> {
    pub(crate) fn location(self) -> Location {
        self.node.location()
    }

    pub(crate) fn origin(self) -> Origin {
        let location = self.location();
        let (file, line) = (location.file().to_owned(), location.line());
        match self.layer {
            Layer::Cluster => Origin::Cluster,
            Layer::File => Origin::Profile { file, line },
            Layer::Rule(rule) => Origin::Rule { rule, file, line },
            Layer::CommandLine => Origin::CommandLine,
        }
    }

    pub(crate) fn shares_a_layer_with(self, other: Self) -> bool {
        self.layer == other.layer && self.location().file() == other.location().file()
    }
}

#[derive(Debug)]
enum Content<'a> {
    Value(Written<'a>),
    Map(Merged<'a>),
    Appended(Vec<Written<'a>>),
}

/// A mapping, each of whose entries has its latest key and its merged content.
#[derive(Debug, Default)]
pub(crate) struct Merged<'a>(IndexMap<&'a str, (Written<'a>, Content<'a>)>);

impl<'a> Merged<'a> {
    /// Maps merge, other values replace, and `null` deletes. But `exclude` grows, and a new `kind` starts afresh.
    pub(super) fn apply(&mut self, settings: Node<'a>, layer: Layer) {
        for (key, value) in settings.entries().filter(|(key, _)| !HEADER.contains(&key.text())) {
            let name = key.text();
            let old_kind = self.value(&[name, "kind"]).map(|kind| kind.node);
            let is_new_kind = old_kind.zip(value.get("kind")).is_some_and(|(old, new)| old != new);
            if is_new_kind && ["scheduler", "container", "driver"].contains(&name) {
                self.0.shift_remove(name);
            }
            if name == "exclude" && !value.is_null() {
                let mut all = self.exclusions().to_vec();
                all.extend(value.items().map(|node| Written { node, layer }));
                self.0.insert(name, (Written { node: key, layer }, Content::Appended(all)));
            } else {
                self.set(key, value, layer);
            }
        }
    }

    fn set(&mut self, key: Node<'a>, value: Node<'a>, layer: Layer) {
        let content = match (value.value(), self.0.get_mut(key.text())) {
            (Value::Null, _) => return drop(self.0.shift_remove(key.text())),
            (Value::Map, old) => {
                let mut map = match old {
                    Some((_, Content::Map(map))) => std::mem::take(map),
                    _ => Self::default(),
                };
                value.entries().for_each(|(key, value)| map.set(key, value, layer));
                Content::Map(map)
            }
            _ => Content::Value(Written { node: value, layer }),
        };
        self.0.insert(key.text(), (Written { node: key, layer }, content));
    }

    fn entry(&self, route: &[&str]) -> Option<&(Written<'a>, Content<'a>)> {
        match (route, self.0.get(*route.first()?)?) {
            ([_], entry) => Some(entry),
            ([_, rest @ ..], (_, Content::Map(map))) => map.entry(rest),
            _ => None,
        }
    }

    fn value(&self, route: &[&str]) -> Option<Written<'a>> {
        if let (_, Content::Value(value)) = self.entry(route)? { Some(*value) } else { None }
    }

    /// The key at the end of a route, as last written.
    pub(crate) fn key(&self, route: &[&str]) -> Option<Written<'a>> {
        self.entry(route).map(|(key, _)| *key)
    }

    /// Where the key with this route is written, or else the nearest section above it.
    pub(crate) fn nearest(&self, route: &[&str]) -> Option<Location> {
        (1..=route.len()).rev().find_map(|length| self.key(&route[..length])).map(Written::location)
    }

    pub(crate) fn keys_of(&self, section: &str) -> Vec<(&'a str, Written<'a>)> {
        match self.entry(&[section]) {
            Some((_, Content::Map(map))) => map.0.iter().map(|(name, (key, _))| (*name, *key)).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn exclusions(&self) -> &[Written<'a>] {
        if let Some((_, Content::Appended(all))) = self.entry(&["exclude"]) { all } else { &[] }
    }

    /// Where a key or a scalar with this text is written.
    pub(crate) fn locate(&self, text: &str) -> Option<Location> {
        fn search<'a>(node: Node<'a>, text: &str) -> Option<Node<'a>> {
            let mut inner = node.items().chain(node.entries().map(|(_, value)| value));
            if node.text() == text { Some(node) } else { inner.find_map(|node| search(node, text)) }
        }
        self.0.iter().find_map(|(name, (key, content))| match content {
            _ if *name == text => Some(key.location()),
            Content::Value(value) => search(value.node, text).map(Node::location),
            Content::Map(map) => map.locate(text),
            Content::Appended(_) => None,
        })
    }

    /// Every value of a section, under its dotted route.
    pub(crate) fn values_of(&self, section: &str) -> Vec<(String, Json, Origin)> {
        match self.0.get(section) {
            Some((_, Content::Map(map))) => {
                let values = map.0.keys().flat_map(|key| map.values_of(key));
                values.map(|(route, value, origin)| (format!("{section}.{route}"), value, origin)).collect()
            }
            Some((key, Content::Value(value))) => vec![(section.to_owned(), json(value.node, false), key.origin())],
            _ => Vec::new(),
        }
    }

    pub(super) fn to_json(&self, as_written: bool) -> Json {
        let convert = |name: &str, content: &Content<'_>| {
            let as_written = as_written || AS_WRITTEN.contains(&name);
            match content {
                Content::Value(value) => json(value.node, as_written),
                Content::Map(map) => map.to_json(as_written),
                Content::Appended(all) => all.iter().map(|item| json(item.node, false)).collect(),
            }
        };
        self.0.iter().map(|(name, (_, content))| (*name, convert(name, content))).collect()
    }
}

fn json(node: Node<'_>, as_written: bool) -> Json {
    match node.value() {
        Value::Null => Json::Null,
        Value::List => node.items().map(|item| json(item, as_written)).collect(),
        Value::Map => {
            let entry = |key, value| (key, json(value, as_written || AS_WRITTEN.contains(&key)));
            node.entries().map(|(key, value)| entry(key.text(), value)).collect()
        }
        Value::Bool(value) if !as_written => value.into(),
        Value::Int(number) if !as_written => number.into(),
        Value::Float(number) if !as_written => number.into(),
        _ => node.text().into(),
    }
}
