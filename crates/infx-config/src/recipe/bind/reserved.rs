//! The first step of binding: a recipe may not set what the master config owns.

use infx_source::yaml::Node;

use super::misfit::{Misfit, Reason};
use super::point::Class;
use crate::recipe::select;
use crate::settings::{Installer, ReservedKeys};

/// Every reserved key that any block of the file sets.
pub(super) fn in_file(root: Node<'_>, class: Class, table: &ReservedKeys) -> Vec<Misfit> {
    let groups = [
        (&table.all, true),
        (&table.fixed_length, !class.is_agentic),
        (&table.agentic, class.is_agentic),
        (&table.multi_node_agentic, class.is_agentic && !class.is_single_node),
        (&table.single_node, class.is_single_node),
        (&table.multi_node, !class.is_single_node),
    ];
    let names = groups.into_iter().filter(|(_, applies)| *applies).flat_map(|(names, _)| names);
    let (keys, variables): (Vec<_>, Vec<_>) = names.map(String::as_str).partition(|name| name.contains('.'));

    let base = root.get(select::BASE);
    let overrides = select::sections(root).filter(|_| base.is_some()).map(|(_, block)| (block, true));
    let mut found = Vec::new();
    for (block, is_override) in [(base.unwrap_or(root), false)].into_iter().chain(overrides) {
        for key in &keys {
            each_at(block, key, &mut |name, _| found.push(((*key).to_owned(), name)));
        }
        // A single-node override names the concurrency that it is for.
        let is_reserved =
            |name: &str| variables.contains(&name) && !(name == "CONC" && is_override && class.is_single_node);
        each_at(block, "benchmark.env", &mut |_, env| {
            let names =
                mappings(env).flat_map(Node::entries).map(|(name, _)| name).filter(|name| is_reserved(name.text()));
            found.extend(names.map(|name| (format!("benchmark.env.{}", name.text()), name)));
        });
        versions(block, &mut found);
    }
    found.into_iter().map(|(key, at)| Reason::ReservedKey(key).at(Some(at.location()))).collect()
}

/// A mapping, or those of a zipped list.
fn mappings(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    [node].into_iter().chain(node.items())
}

/// Visits the key and the value at the end of a dotted route.
fn each_at<'a>(node: Node<'a>, route: &str, visit: &mut impl FnMut(Node<'a>, Node<'a>)) {
    let (step, rest) = route.split_once('.').map_or((route, None), |(step, rest)| (step, Some(rest)));
    for (key, value) in mappings(node).filter_map(|mapping| mapping.entry(step)) {
        match rest {
            Some(rest) => each_at(value, rest, visit),
            None => visit(key, value),
        }
    }
}

/// The installers' variables, in any `env` or `environment`.
fn versions<'a>(node: Node<'a>, found: &mut Vec<(String, Node<'a>)>) {
    for (key, value) in node.entries() {
        if matches!(key.text(), "env" | "environment") {
            let names = mappings(value).flat_map(Node::entries).map(|(name, _)| name);
            let reserved = names.filter(|name| Installer::VARIABLES.contains(&name.text()));
            found.extend(reserved.map(|name| (name.text().to_owned(), name)));
        }
        versions(value, found);
    }
    node.items().for_each(|item| versions(item, found));
}
