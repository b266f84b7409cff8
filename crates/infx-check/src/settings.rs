//! Places in `infx.yaml`.

use infx_config::settings::FILE_NAME;
use infx_source::yaml::{Document, Node};
use infx_source::{Files, Location};

/// Where a field of an item of a list under `checks` stands.
pub(crate) fn locate(files: &dyn Files, list: &str, index: usize, field: &str) -> Location {
    locate_with(files, |checks| checks.get(list)?.items().nth(index)?.get(field))
}

/// Where a rule is named under `checks.levels`.
pub(crate) fn locate_level(files: &dyn Files, rule: &str) -> Location {
    locate_with(files, |checks| Some(checks.get("levels")?.entry(rule)?.0))
}

fn locate_with(files: &dyn Files, find: impl Fn(Node<'_>) -> Option<Node<'_>>) -> Location {
    let document = files.source(FILE_NAME).ok().and_then(|source| Document::parse(source).ok());
    let found = document.as_ref().and_then(|document| find(document.root().get("checks")?));
    found.map_or_else(|| Location::file_start(FILE_NAME), Node::location)
}
