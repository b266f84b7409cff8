//! One job of a recipe: `base` seen through an override, with every value still at its place.

use infx_source::Location;
use infx_source::yaml::{Node, Value};

use super::value::{self, Nulls};

/// A value that a recipe states or implies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fact<T> {
    /// The value.
    pub value: T,
    /// Where it is stated; for a default, the section that leaves it out.
    pub location: Location,
}

impl<T> Fact<T> {
    pub(super) fn at(node: Node<'_>, value: T) -> Self {
        Self { value, location: node.location() }
    }
}

/// One job that a recipe describes.
#[derive(Clone, Copy, Debug)]
pub struct Variant<'a> {
    /// The whole file.
    root: Node<'a>,
    base: Node<'a>,
    /// The override's name and content.
    section: Option<(&'a str, Node<'a>)>,
    zip_index: Option<usize>,
}

/// What an override says about a route.
enum Override<'a> {
    Absent,
    Deleted,
    Set(Node<'a>),
}

impl<'a> Variant<'a> {
    /// The whole of a file without `base`, or `base` alone.
    pub(super) fn plain(root: Node<'a>, base: Node<'a>) -> Self {
        Self { root, base, section: None, zip_index: None }
    }

    pub(super) fn overridden(self, section: (&'a str, Node<'a>), zip_index: Option<usize>) -> Self {
        Self { section: Some(section), zip_index, ..self }
    }

    /// The selector that names exactly this variant, unless the file has no `base`.
    pub fn selector(&self) -> Option<String> {
        match (self.section, self.zip_index) {
            (Some((name, _)), Some(index)) => Some(format!("{name}[{index}]")),
            (Some((name, _)), None) => Some(name.to_owned()),
            (None, _) => self.root.get(super::select::BASE).map(|_| super::select::BASE.to_owned()),
        }
    }

    /// The variant's own `schema`, else the file's.
    pub(super) fn schema(&self) -> Option<Node<'a>> {
        self.get(&["schema"]).or_else(|| self.root.get("schema"))
    }

    /// The override, or else `base`.
    pub(super) fn top(&self) -> Node<'a> {
        self.section.map_or(self.base, |(_, section)| section)
    }

    /// The whole variant, with its override laid over `base`.
    pub fn value(&self) -> value::Value {
        self.laid_over(&value::Value::read(self.base))
    }

    /// The whole variant, given its file's `base` with anything that lies below that.
    pub(super) fn laid_over(&self, base: &value::Value) -> value::Value {
        let mut merged = base.clone();
        if let Some((_, section)) = self.section.filter(|(_, section)| !section.is_null()) {
            merged.overlay(&value::Value::read_slice(section, self.zip_index), Nulls::Remove);
        }
        if self.zip_index.is_some() {
            merged.drop_nulls();
        }
        if let Some(schema) = self.root.get("schema").filter(|_| merged.get(&["schema"]).is_none())
            && let Ok(slot) = merged.slot(&["schema"])
        {
            *slot = value::Value::read(schema);
        }
        merged
    }

    /// The value at the end of a route of keys. A mapping is the override's part alone, if that has one.
    pub fn get(&self, route: &[&str]) -> Option<Node<'a>> {
        match self.overriding(route) {
            Override::Absent => self.base.find(route).filter(|node| !node.is_null()),
            Override::Deleted => None,
            Override::Set(node) => Some(node),
        }
    }

    /// The keys and values of the merged mapping at the end of a route.
    pub fn entries(&self, route: &[&str]) -> Vec<(Node<'a>, Node<'a>)> {
        if let Override::Absent = self.overriding(route) {
            let entries = self.base.find(route).into_iter().flat_map(Node::entries);
            return entries.filter(|(_, value)| !value.is_null()).collect();
        }
        let mut keys: Vec<Node<'a>> = Vec::new();
        for (key, _) in [self.get(route), self.base.find(route)].into_iter().flatten().flat_map(Node::entries) {
            if !keys.iter().any(|seen| seen.text() == key.text()) {
                keys.push(key);
            }
        }
        keys.into_iter().filter_map(|key| Some((key, self.get(&[route, &[key.text()]].concat())?))).collect()
    }

    /// `model.container`: an image, or an alias that the launcher maps to the entry's image.
    pub fn container(&self) -> Option<Node<'a>> {
        self.get(&["model", "container"])
    }

    /// `identity.container.image`: the image that srt-slurm records as having run.
    pub fn identity_image(&self) -> Option<Node<'a>> {
        self.get(&["identity", "container", "image"])
    }

    /// The benchmark's input length.
    pub fn isl(&self) -> Option<Fact<u32>> {
        count(self.get(&["benchmark", "isl"])?)
    }

    /// The benchmark's output length.
    pub fn osl(&self) -> Option<Fact<u32>> {
        count(self.get(&["benchmark", "osl"])?)
    }

    /// The benchmark's concurrencies, written as a list, as one number or as `4x8x16`.
    pub fn concurrencies(&self) -> Option<Fact<Vec<u32>>> {
        let node = self.get(&["benchmark", "concurrencies"])?;
        let values: Option<Vec<u32>> = match node.value() {
            Value::List => node.items().map(|item| Some(count(item)?.value)).collect(),
            Value::Int(_) => count(node).map(|only| vec![only.value]),
            _ => node.text().split('x').map(|part| part.trim().parse().ok()).collect(),
        };
        Some(Fact::at(node, values?))
    }

    fn agrees_below(&self, other: &Self, route: &[&str]) -> bool {
        let entries = self.entries(route);
        let agrees = |(key, value): &(Node<'a>, Node<'a>)| {
            let route = [route, &[key.text()]].concat();
            match other.get(&route) {
                Some(theirs) if (value.value(), theirs.value()) == (Value::Map, Value::Map) => {
                    self.agrees_below(other, &route)
                }
                theirs => theirs == Some(*value),
            }
        };
        entries.len() == other.entries(route).len() && entries.iter().all(agrees)
    }

    fn overriding(&self, route: &[&str]) -> Override<'a> {
        let Some((_, mut node)) = self.section else { return Override::Absent };
        let mut zip_index = self.zip_index;
        for (depth, key) in route.iter().enumerate() {
            let Some(child) = node.get(key) else { return Override::Absent };
            // Only the outermost list is zipped; a list of one value serves every variant.
            let index = zip_index.take_if(|_| child.value() == Value::List);
            node = index.and_then(|index| child.items().nth(index).or(child.items().next())).unwrap_or(child);
            if node.is_null() || (node.value() != Value::Map && depth + 1 < route.len()) {
                return Override::Deleted;
            }
        }
        Override::Set(node)
    }
}

/// Variants are equal when their merged values are, whatever their files look like.
impl PartialEq for Variant<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.agrees_below(other, &[])
    }
}

/// A whole number, quoted or not: engines get their arguments as text.
pub(super) fn count(node: Node<'_>) -> Option<Fact<u32>> {
    let value = node.as_int().map_or_else(|| node.text().parse().ok(), |number| number.try_into().ok())?;
    Some(Fact::at(node, value))
}
