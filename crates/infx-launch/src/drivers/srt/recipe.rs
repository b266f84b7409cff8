//! Changing an srt-slurm recipe by its structure, so that no edit depends on its layout or misses in silence.

use std::fmt;

use indexmap::IndexMap;
use infx_source::yaml::{self, Document, Node, Plain, Value};
use infx_source::{Findings, Source};
use serde::{Serialize, Serializer};

/// A route's step that stands for every key of a mapping.
const ANY_KEY: &str = "*";

/// Scalars and keys keep their spelling: srtctl reads recipes with both a YAML 1.1 and a YAML 1.2 parser.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Tree {
    Scalar { text: String, is_plain: bool },
    List(Vec<Tree>),
    Map(IndexMap<String, Entry>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    is_key_plain: bool,
    value: Tree,
}

impl Tree {
    /// A repeated key keeps its last value, as in srtctl.
    pub(super) fn parse(source: Source) -> Result<Self, Findings> {
        let (document, findings) = Document::parse_leniently(source);
        if document.is_complete() { Ok(Self::of(document.root())) } else { Err(findings) }
    }

    pub(super) fn string(text: impl Into<String>) -> Self {
        Self::Scalar { text: text.into(), is_plain: false }
    }

    /// A number or a boolean.
    pub(super) fn plain(value: impl ToString) -> Self {
        Self::Scalar { text: value.to_string(), is_plain: true }
    }

    pub(super) fn map(entries: impl IntoIterator<Item = (String, Self)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key, Entry { is_key_plain: false, value })).collect())
    }

    fn of(node: Node<'_>) -> Self {
        let entry = |(key, value): (Node<'_>, Node<'_>)| {
            (key.text().to_owned(), Entry { is_key_plain: key.is_plain(), value: Self::of(value) })
        };
        match node.value() {
            Value::List => Self::List(node.items().map(Self::of).collect()),
            Value::Map => Self::Map(node.entries().map(entry).collect()),
            Value::Null => Self::plain("null"),
            _ => Self::Scalar { text: node.text().to_owned(), is_plain: node.is_plain() },
        }
    }

    /// The recipe itself, or the `base` of a file that has variants.
    pub(super) fn base(&mut self) -> &mut Self {
        if self.find("base").is_none() {
            return self;
        }
        match self {
            Self::Map(entries) => &mut entries["base"].value,
            other => other,
        }
    }

    /// The value at a route of keys joined with dots.
    pub(super) fn find(&self, route: &str) -> Option<&Self> {
        route.split('.').try_fold(self, |tree, key| match tree {
            Self::Map(entries) => entries.get(key).map(|entry| &entry.value),
            _ => None,
        })
    }

    /// The text of the scalar at a route, unless it is null.
    pub(super) fn text(&self, route: &str) -> Option<&str> {
        match self.find(route)? {
            tree @ Self::Scalar { text, .. } if !tree.is_null() => Some(text),
            _ => None,
        }
    }

    /// Sets the value at a route, making mappings on the way, and says whether it found any place to.
    pub(super) fn set(&mut self, route: &str, value: &Self) -> bool {
        // Only what is already there can match a wildcard, so nothing is made before one.
        let may_create = !route.split('.').any(|key| key == ANY_KEY);
        if self.is_null() && may_create {
            *self = Self::map([]);
        }
        let Self::Map(entries) = self else { return false };
        let (key, rest) = route.split_once('.').map_or((route, None), |(key, rest)| (key, Some(rest)));
        if may_create {
            entries.entry(key.to_owned()).or_insert(Entry { is_key_plain: false, value: Self::plain("null") });
        }
        let mut found = false;
        for (_, entry) in entries.iter_mut().filter(|(name, _)| key == ANY_KEY || *name == key) {
            found |= match rest {
                Some(rest) => (key != ANY_KEY || !entry.value.is_null()) && entry.value.set(rest, value),
                None => {
                    entry.value = value.clone();
                    true
                }
            };
        }
        found
    }

    /// Replaces the value at a route, or removes it. Nothing happens if there is none.
    pub(super) fn replace(&mut self, route: &str, value: Option<Self>) {
        match value.filter(|_| self.find(route).is_some()) {
            Some(value) => drop(self.set(route, &value)),
            None => self.remove(route),
        }
    }

    /// Removes whatever is at a route, from a recipe or from each part of a file that has variants.
    pub(super) fn remove_from_every_variant(&mut self, route: &str) {
        let prefix = if self.find("base").is_some() { "*." } else { "" };
        self.remove(&format!("{prefix}{route}"));
    }

    fn remove(&mut self, route: &str) {
        let Self::Map(entries) = self else { return };
        let matches = |key: &str, name: &str| key == ANY_KEY || key == name;
        match route.split_once('.') {
            None => entries.retain(|name, _| !matches(route, name)),
            Some((key, rest)) => {
                entries.iter_mut().filter(|(name, _)| matches(key, name)).for_each(|(_, it)| it.value.remove(rest));
            }
        }
    }

    fn is_null(&self) -> bool {
        matches!(self, Self::Scalar { text, is_plain: true } if text == "null")
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Scalar { text, is_plain: true } => Plain(text).serialize(serializer),
            Self::Scalar { text, .. } => text.serialize(serializer),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(key, Entry { is_key_plain, value })| {
                (Self::Scalar { text: key.clone(), is_plain: *is_key_plain }, value)
            })),
        }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&yaml::to_string(self).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> Tree {
        Tree::parse(Source::new("recipe.yaml", text)).unwrap()
    }

    #[test]
    fn values_keep_their_spelling() {
        let recipe = parse("a: &a {1: 1e-5, '2': '4:00:00', z: on}\nb:\n  <<: *a\n  z: [[], ~]\nc: |\n  x\n  y\nc2:\n");
        let shared = "  1: 1e-5\n  \"2\": \"4:00:00\"\n";
        let expected = format!("a:\n{shared}  z: on\nb:\n{shared}  z:\n  - []\n  - null\nc: |\n  x\n  y\nc2: null\n");
        assert_eq!(recipe.to_string(), expected);
    }

    #[test]
    fn a_wildcard_reaches_only_what_is_there() {
        let mut recipe = parse("base: {roles: {prefill: {tp: 8}, decode: {tp: 4}, agg: null, kind: x}}");
        let base = recipe.base();
        assert!(base.set("roles.*.timeout", &Tree::plain(1800)));
        assert!(base.set("health_check.max_attempts", &Tree::plain(720)));
        assert!(!base.set("stages.*.timeout", &Tree::plain(1)));
        assert!(!base.set("roles.kind.timeout", &Tree::plain(1)));
        recipe.remove_from_every_variant("roles.*.tp");
        let roles = "{prefill: {timeout: 1800}, decode: {timeout: 1800}, agg: null, kind: x}";
        let expected = parse(&format!("base: {{roles: {roles}, health_check: {{max_attempts: 720}}}}"));
        assert_eq!(recipe.to_string(), expected.to_string());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_string_survives_writing(key in "[ -~]{0,8}", value in "(\\PC|[\n\t:#'\" ]){0,12}") {
            let text = Tree::map([(key.clone(), Tree::List(vec![Tree::string(&value)]))]).to_string();
            let document = Document::parse(Source::new("written.yaml", text)).unwrap();
            let (read_key, items) = document.root().entries().next().unwrap();
            prop_assert_eq!(read_key.as_str(), Some(&*key));
            prop_assert_eq!(items.items().next().unwrap().as_str(), Some(&*value));
        }
    }
}
