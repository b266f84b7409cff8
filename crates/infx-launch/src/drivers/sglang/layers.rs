//! Reading a recipe together with those that it `extends`.

use std::path::Path;

use indexmap::IndexSet;
use infx_source::yaml::{Document, Node, Value};
use infx_source::{Diagnostic, Error, Files, Findings, Location};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// Far above real use. Without it, recipes that each name a parent twice would be read 2^n times.
const MAX_LAYERS: usize = 64;
const MISSING_FIELD: &str = "missing-field";

/// A recipe after its ancestors, in the order in which they apply.
#[derive(Debug, Default)]
pub(super) struct Layers(Vec<Document>);

impl Layers {
    pub(super) fn load(files: &dyn Files, path: &str) -> Result<Self, Error> {
        let mut layers = Self::default();
        layers.add(files, path, &mut Vec::new())?;
        Ok(layers)
    }

    fn add(&mut self, files: &dyn Files, path: &str, descendants: &mut Vec<String>) -> Result<(), Error> {
        let document = Document::parse(files.source(path)?)?;
        // A recipe that is a link extends from the folder of its target.
        let real_path = files.real_path(path);
        descendants.push(real_path.clone());
        for parent in parents(document.root())? {
            let refuse = |rule, message: String| Findings::from(Diagnostic::error(rule, parent.location(), message));
            let path = files.real_path(&Path::new(&real_path).with_file_name(parent.text()).to_string_lossy());
            if !files.exists(&path) {
                return Err(refuse("extends-missing", format!("cannot read {path}: there is no such file")).into());
            }
            if descendants.contains(&path) {
                return Err(refuse("extends-cycle", format!("`extends` forms a cycle at {}", parent.text())).into());
            }
            if self.0.len() + descendants.len() >= MAX_LAYERS {
                return Err(refuse("limit-exceeded", format!("a recipe may have {MAX_LAYERS} layers at most")).into());
            }
            self.add(files, &path, descendants)?;
        }
        descendants.pop();
        self.0.push(document);
        Ok(())
    }

    /// The merged recipe: maps merge, and anything else replaces. A finding points into the layer at fault.
    pub(super) fn read<T: DeserializeOwned + JsonSchema + 'static>(&self) -> Result<T, Findings> {
        if let [only] = self.0.as_slice() {
            return only.root().read();
        }
        let roots = Vec::from_iter(self.0.iter().filter(|layer| !layer.is_empty()).map(Document::root));
        let mut replaced = Vec::new();
        let merged = merge(&roots, &mut replaced);
        // A layer may leave fields to the others, and a value that is replaced does no harm.
        let counts = |finding: &Diagnostic| {
            finding.rule != MISSING_FIELD && !replaced.iter().any(|value| contains(value, &finding.location))
        };
        roots.iter().flat_map(|root| root.verify::<T>()).filter(counts).collect::<Findings>().or_value(())?;
        serde_json::from_value(merged).map_err(|error| {
            let message = error.to_string();
            let rule = if message.starts_with("missing field") { MISSING_FIELD } else { "invalid-value" };
            Diagnostic::error(rule, self.locate(&[]), message).into()
        })
    }

    /// Where the value at `route` is set, or else the start of the recipe.
    pub(super) fn locate(&self, route: &[&str]) -> Location {
        let set = self.0.iter().rev().find_map(|layer| layer.root().find(route)).filter(|_| !route.is_empty());
        let start = || Location::file_start(self.0.last().map_or("", |recipe| recipe.source().path()));
        set.map_or_else(start, Node::location)
    }
}

fn parents(recipe: Node<'_>) -> Result<Vec<Node<'_>>, Findings> {
    match recipe.get("extends").filter(|extends| !extends.is_null()) {
        None => Ok(Vec::new()),
        Some(one) if one.as_str().is_some() => Ok(vec![one]),
        Some(many) => many.read::<Vec<String>>().map(|_| many.items().collect()),
    }
}

/// Merges what the layers have at one place, earliest first, and adds the values that lose to `replaced`.
fn merge(values: &[Node<'_>], replaced: &mut Vec<Location>) -> Json {
    let maps = values.iter().rev().take_while(|value| value.value() == Value::Map).count();
    let (lost, kept) = values.split_at(values.len().saturating_sub(maps.max(1)));
    replaced.extend(lost.iter().map(|value| value.location()));
    if maps == 0 {
        return kept.first().and_then(|value| serde_json::to_value(value).ok()).unwrap_or_default();
    }
    let keys: IndexSet<_> = kept.iter().flat_map(|map| map.entries()).map(|(key, _)| key.text()).collect();
    let at = |key| Vec::from_iter(kept.iter().filter_map(|map| map.get(key)));
    keys.into_iter().map(|key| (key, merge(&at(key), replaced))).collect()
}

fn contains(outer: &Location, inner: &Location) -> bool {
    outer.file() == inner.file() && (outer.span().start..=outer.span().end).contains(&inner.span().start)
}
