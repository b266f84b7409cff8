//! What an engine is started with: flags, a config file or a recipe's section, and its environment.
//!
//! Names have `-` for `_` and no leading dashes. A field of a mapping or of JSON is `outer.inner`.

use std::str::FromStr;

use infx_config::recipe::{self, Provenance};
use infx_source::yaml::{Document, Node, Value};
use infx_source::{Location, Source};

use super::{Fact, Known};
use crate::shell::trace::text::{self, Text};

pub(super) struct Arguments<'a> {
    /// The command or the section, which is where a default counts as set.
    place: Location,
    /// The arguments whose text may be JSON that the engine's reader looks into.
    structured: &'static [&'static str],
    entries: Vec<Entry>,
    /// Keys of a config file that are there on only some of a script's branches.
    doubtful_keys: Vec<String>,
    /// Whether unknown text may hold any further argument.
    pub is_open: bool,
    /// The GPUs that a recipe gives each worker.
    pub allotted_gpus: Known<u32>,
    environment: &'a dyn Fn(&str) -> Setting,
}

struct Entry {
    name: String,
    value: Known<String>,
    is_from_file: bool,
}

/// What is known of one argument or variable.
#[derive(Clone, Debug)]
pub(super) enum Setting {
    Absent,
    Unknown,
    Given(Fact<String>),
}

impl Setting {
    pub(super) fn given(self) -> Known<String> {
        if let Self::Given(fact) = self { Some(fact) } else { None }
    }

    /// The value, if it is given and is a `T`.
    pub(super) fn number<T: FromStr>(self) -> Known<T> {
        self.given().and_then(|fact| Some(fact.with(fact.value.parse().ok()?)))
    }

    /// `text` as a value, if it has no gap.
    pub(super) fn of_text(text: &Text, fallback: &Location) -> Self {
        let place = || text.locate(0..text.as_str().len()).unwrap_or_else(|| fallback.clone());
        text.known().map_or(Self::Unknown, |value| Self::Given(Fact::stated(value.to_owned(), place())))
    }
}

impl<'a> Arguments<'a> {
    pub(super) fn new(
        place: Location,
        structured: &'static [&'static str],
        environment: &'a dyn Fn(&str) -> Setting,
    ) -> Self {
        let (entries, doubtful_keys) = (Vec::new(), Vec::new());
        Self { place, structured, entries, doubtful_keys, is_open: false, allotted_gpus: None, environment }
    }

    /// The last argument that has one of these names. Python's `argparse` also takes the start of a name.
    pub(super) fn get(&self, names: &[&str]) -> Setting {
        let is_doubtful = |name: &&str| name.split('.').any(|key| self.doubtful_keys.iter().any(|it| it == key));
        let holds = |entry: &Entry, name: &&str| match name.strip_prefix(&entry.name) {
            Some(rest) if rest.starts_with('.') => entry.value.is_none(),
            Some(rest) => rest.is_empty() || (entry.name.contains('-') && !name.contains('.')),
            None => false,
        };
        let found = self.entries.iter().filter(|entry| names.iter().any(|name| holds(entry, name)));
        let Some(last) = found.clone().next_back().filter(|_| !names.iter().any(is_doubtful)) else {
            return if self.is_open || names.iter().any(is_doubtful) { Setting::Unknown } else { Setting::Absent };
        };
        // Whether a flag or the config file wins depends on the engine's release.
        let text = |entry: &Entry| entry.value.as_ref().map(|fact| fact.value.clone());
        let is_disputed = found.into_iter().any(|it| it.is_from_file != last.is_from_file && text(it) != text(last));
        last.value.clone().filter(|_| !is_disputed).map_or(Setting::Unknown, Setting::Given)
    }

    /// Every value of a field, at any depth below `outer`.
    pub(super) fn all_below(&self, outer: &str, field: &str) -> impl Iterator<Item = &Known<String>> {
        let is_it = move |entry: &&Entry| entry.name.starts_with(outer) && entry.name.rsplit('.').next() == Some(field);
        self.entries.iter().filter(is_it).map(|entry| &entry.value)
    }

    pub(super) fn variable(&self, name: &str) -> Setting {
        (self.environment)(name)
    }

    /// The engine's own choice, for what is left out.
    pub(super) fn default<T>(&self, value: T) -> Known<T> {
        Some(Fact { value, location: self.place.clone(), is_default: true })
    }

    /// `setting` as `read` takes it, or `default` if it is absent.
    pub(super) fn or<T>(&self, setting: Setting, default: T, read: impl Fn(&str) -> Option<T>) -> Known<T> {
        match setting {
            Setting::Absent => self.default(default),
            Setting::Unknown => None,
            Setting::Given(fact) => Some(fact.with(read(&fact.value)?)),
        }
    }

    /// A number of ranks, which is 1 unless it is given.
    pub(super) fn size(&self, names: &[&str]) -> Known<u32> {
        self.or(self.get(names), 1, |text| text.parse().ok().filter(|size| *size > 0))
    }

    /// A limit, which may be written as `32k` or `32K`. Engines take 0 and -1 for "choose one".
    pub(super) fn limit(&self, names: &[&str]) -> Known<u32> {
        let fact = self.get(names).given()?;
        let units = [("k", 1000), ("K", 1 << 10), ("m", 1_000_000), ("M", 1 << 20), ("", 1)];
        let in_unit = |(suffix, unit)| fact.value.strip_suffix(suffix)?.parse::<u32>().ok()?.checked_mul(unit);
        Some(fact.with(units.into_iter().find_map(in_unit).filter(|limit| *limit > 0)?))
    }

    pub(super) fn switch(&self, names: &[&str]) -> Known<bool> {
        self.or(self.get(names), false, |text| Some(!text.eq_ignore_ascii_case("false")))
    }

    pub(super) fn text(&self, names: &[&str]) -> Known<Option<String>> {
        self.or(self.get(names), None, |text| Some(Some(text.to_owned())))
    }

    /// The name of a switch, if it is on.
    pub(super) fn name_if_on(&self, name: &str) -> Known<Option<String>> {
        self.switch(&[name]).map(|fact| fact.with(fact.value.then(|| name.to_owned())))
    }

    /// The name of a size, if it is above 0.
    pub(super) fn name_if_positive(&self, name: &str) -> Known<Option<String>> {
        self.or(self.get(&[name]), None, |text| Some((text.parse::<f64>().ok()? > 0.0).then(|| name.to_owned())))
    }

    /// Adds a flag of a command. Its value is `None` if the flag may be absent.
    pub(super) fn add_flag(&mut self, name: &str, value: Option<&Text>, place: &Location) {
        let name = normal(name);
        match value {
            Some(json) if self.structured.contains(&name.as_str()) => self.add_json(name, json, place, false),
            _ => {
                let value = value.and_then(|text| Setting::of_text(text, place).given());
                self.entries.push(Entry { name, value, is_from_file: false });
            }
        }
    }

    /// Adds the flag that names the weights. Of a path that starts in an unknown place, the end still tells which.
    pub(super) fn add_weights(&mut self, name: &str, path: &Text, place: &Location) {
        let tail = Some(text::known_tail(path.as_str())).filter(|tail| tail.starts_with('/'));
        match tail.filter(|_| text::starts_unknown(path.as_str()) && !text::split_maybe(path.as_str()).0) {
            Some(tail) => self.add_flag(name, Some(&Text::new(format!("…{tail}"))), place),
            None => self.add_flag(name, Some(path), place),
        }
    }

    /// Adds a key of a recipe's section. A mapping may be merged from several files, and anything else stands in one.
    pub(super) fn add_value(&mut self, key: &str, value: &recipe::Value) {
        let Provenance::File(place) = value.provenance() else { return };
        if value.is_map() {
            let stated = Fact::stated(String::new(), place.location());
            self.entries.push(Entry { name: normal(key), value: Some(stated), is_from_file: false });
            value.entries().for_each(|(inner, value)| self.add_value(&format!("{key}.{inner}"), value));
        } else {
            self.add_tree(normal(key), place.node(), &|node| node.location(), false);
        }
    }

    /// Adds the keys of a config file.
    pub(super) fn add_file(&mut self, content: &Text) {
        let mut yaml = String::new();
        for line in content.as_str().split_inclusive('\n') {
            let (is_doubtful, rest) = text::split_maybe(line.trim_start());
            self.is_open |= text::starts_unknown(rest) && !is_doubtful;
            let keys = line.split_whitespace().map(text::split_maybe).filter(|(is_doubtful, _)| *is_doubtful);
            self.doubtful_keys
                .extend(keys.filter_map(|(_, word)| Some(normal(word.strip_suffix(':')?.trim_matches(['{', '"'])))));
            // A line that is left out keeps its length, so that later lines keep their places.
            match is_doubtful || text::starts_unknown(rest) {
                true => yaml.extend(std::iter::repeat_n(' ', line.len() - 1).chain(['\n'])),
                false => yaml.push_str(line),
            }
        }
        let (document, _) = Document::parse_leniently(Source::new("", yaml));
        self.is_open |= !document.is_empty() && (!document.is_complete() || document.root().value() != Value::Map);
        let place = self.place.clone();
        let locate = |node: Node<'_>| content.locate(node.location().span()).unwrap_or_else(|| place.clone());
        document.root().entries().for_each(|(key, value)| self.add_tree(normal(key.text()), value, &locate, true));
    }

    /// JSON is read as YAML, which keeps places and takes a gap for a plain value.
    fn add_json(&mut self, name: String, json: &Text, place: &Location, is_from_file: bool) {
        let (document, _) = Document::parse_leniently(Source::new("", json.as_str()));
        let root = document.root();
        if document.is_complete()
            && root.value() == Value::Map
            && root.entries().all(|(key, _)| text::is_known(key.text()))
        {
            let locate = |node: Node<'_>| json.locate(node.location().span()).unwrap_or_else(|| place.clone());
            self.add_tree(name, root, &locate, is_from_file);
        } else {
            // Its fields are unknown, but it is given.
            self.entries.push(Entry { name: name.clone(), value: None, is_from_file });
            let value = Some(Fact::stated(String::new(), place.clone())).filter(|_| !json.as_str().is_empty());
            self.entries.push(Entry { name, value, is_from_file });
        }
    }

    fn add_tree(&mut self, name: String, node: Node<'_>, locate: &dyn Fn(Node<'_>) -> Location, is_from_file: bool) {
        let value = match node.value() {
            Value::Null => return,
            Value::List => {
                return node.items().for_each(|item| self.add_tree(name.clone(), item, locate, is_from_file));
            }
            Value::Str(json) if self.structured.contains(&name.as_str()) => {
                return self.add_json(name, &Text::new(json), &locate(node), is_from_file);
            }
            Value::Bool(value) => value.to_string(),
            Value::Int(number) => number.to_string(),
            _ => node.text().to_owned(),
        };
        let value = text::is_known(&value).then(|| Fact::stated(value, locate(node)));
        self.entries.push(Entry { name: name.clone(), value, is_from_file });
        for (key, value) in node.entries() {
            self.add_tree(format!("{name}.{}", normal(key.text())), value, locate, is_from_file);
        }
    }
}

pub(super) fn normal(name: &str) -> String {
    name.trim_start_matches('-').replace('_', "-")
}

/// The first of several settings that is on. They are off only if each is known to be.
pub(super) fn any_of(settings: impl IntoIterator<Item = Known<Option<String>>>) -> Known<Option<String>> {
    let mut settings: Vec<_> = settings.into_iter().collect();
    let rank = |setting: &Known<Option<String>>| match setting {
        Some(Fact { value: Some(_), .. }) => 0,
        None => 1,
        Some(fact) => 2 + u8::from(fact.is_default),
    };
    settings.sort_by_key(rank);
    settings.into_iter().next().flatten()
}
