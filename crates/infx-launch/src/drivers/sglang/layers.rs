//! Reading a recipe together with those that it `extends`.

use std::fs;
use std::path::{Path, PathBuf};

use infx_source::yaml::{self, Document, Node};
use infx_source::{Diagnostic, Error, Findings, Location, Source, read_source};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// Far above real use. Without it, recipes that each name a parent twice would be read 2^n times.
const MAX_LAYERS: usize = 64;

/// A recipe after its ancestors, in the order in which they apply.
#[derive(Debug, Default)]
pub(super) struct Layers(Vec<Document>);

impl Layers {
    /// Reads `file`, which is relative to `root`.
    pub(super) fn load(root: &Path, file: &Path) -> Result<Self, Error> {
        let mut layers = Self::default();
        layers.add(root, file, &mut Vec::new())?;
        Ok(layers)
    }

    fn add(&mut self, root: &Path, file: &Path, descendants: &mut Vec<PathBuf>) -> Result<(), Error> {
        let path = root.join(file);
        let document = Document::parse(Source::new(file.to_string_lossy(), read_source(&path)?.text()))?;
        let identity = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        let folder = if path.is_symlink() { identity.parent() } else { file.parent() }.unwrap_or(file).to_owned();
        descendants.push(identity);
        for parent in parents(document.root())? {
            let refuse = |rule, message: String| Findings::from(Diagnostic::error(rule, parent.location(), message));
            let file = folder.join(parent.text());
            let identity = fs::canonicalize(root.join(&file))
                .map_err(|error| refuse("invalid-value", format!("cannot read {}: {error}", file.display())))?;
            if descendants.contains(&identity) {
                return Err(refuse("extends-cycle", format!("`extends` forms a cycle at {}", parent.text())).into());
            }
            if self.0.len() + descendants.len() >= MAX_LAYERS {
                return Err(refuse("limit-exceeded", format!("a recipe may have {MAX_LAYERS} layers at most")).into());
            }
            self.add(root, &file, descendants)?;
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
        let place = self.locate(&[]);
        let unwritable =
            |error: serde_json::Error| Diagnostic::error("invalid-value", place.clone(), error.to_string());
        let mut merged = Json::Null;
        for layer in self.0.iter().filter(|layer| !layer.is_empty()) {
            merge(&mut merged, serde_json::to_value(layer.root()).map_err(unwritable)?);
        }
        yaml::read(Source::new(place.file(), yaml::to_string(&merged).map_err(unwritable)?)).map_err(|of_merged| {
            let is_gap = |finding: &Diagnostic| finding.rule == "missing-field";
            let mut findings = Findings::new();
            findings.extend(self.0.iter().flat_map(|layer| layer.root().verify::<T>()).filter(|it| !is_gap(it)));
            let has_mistakes = !findings.is_empty();
            for mut finding in of_merged.into_iter().filter(|finding| is_gap(finding) || !has_mistakes) {
                finding.location = place.clone();
                findings.push(finding);
            }
            findings.sorted()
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

fn merge(base: &mut Json, over: Json) {
    match (base, over) {
        (Json::Object(base), Json::Object(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Json::Null), value));
        }
        (base, over) => *base = over,
    }
}
