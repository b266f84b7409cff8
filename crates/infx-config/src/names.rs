//! What all config files share: names, paths, and the check for stray characters in them.

use infx_source::yaml::Node;
use infx_source::{Diagnostic, Findings};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Name(#[schemars(length(min = 1))] pub String);

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct NonEmpty<T>(#[schemars(length(min = 1))] pub Vec<T>);

/// Whether `path` is relative and has no `.`, `..` or empty part, so that it stays below its folder.
pub(crate) fn is_normal_path(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// Reports the full-width, curly and invisible characters in the strings below `node`.
///
/// `[a，b]` is valid YAML for one name, so only this check stands between it and a silent misread.
/// A quoted `KEY=VALUE` setting may hold any text.
pub(crate) fn report_strays(node: Node<'_>, findings: &mut Findings) {
    if node.location().text().is_ascii() {
        return;
    }
    let mut strays = Vec::new();
    collect(node, &mut strays);
    // Whatever else is wrong with such a value follows from the character.
    findings.retain(|found| strays.iter().all(|(value, _)| value.location() != found.location));
    findings.extend(strays.into_iter().map(|(_, stray)| stray));
}

fn collect<'a>(node: Node<'a>, strays: &mut Vec<(Node<'a>, Diagnostic)>) {
    if strays.len() >= Findings::LIMIT {
        return;
    }
    let is_free_text = !node.is_plain() && node.text().split_once('=').is_some_and(|(key, _)| key.is_ascii());
    strays.extend(node.stray_character().filter(|_| !is_free_text).map(|stray| (node, stray)));
    let children = node.items().chain(node.entries().flat_map(|(key, value)| [key, value]));
    children.for_each(|child| collect(child, strays));
}
