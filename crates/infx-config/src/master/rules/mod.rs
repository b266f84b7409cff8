//! The rules that span fields.
//!
//! They read nodes rather than the model, so that they still run on an entry with a wrong type or
//! a missing field. A value of the wrong type is skipped: the schema has reported it.

mod arm;
mod entry;
mod recipe;
mod worker;

use std::collections::BTreeSet;

use infx_source::yaml::{Node, Value};
use infx_source::{Diagnostic, Findings, Location, Severity};

use crate::Edition;

pub(super) fn check(key: Node<'_>, node: Node<'_>, edition: Edition, findings: &mut Findings) {
    let is_about_key = |found: &&Diagnostic| matches!(found.rule, "unknown-field" | "stray-character");
    let unknown_keys = findings.iter().filter(is_about_key).map(|found| found.location.span().start).collect();
    let mut rules = Rules { edition, findings, unknown_keys, warnings: 0 };
    rules.config_key(key);
    if node.value() == Value::Map {
        rules.entry(node);
    }
}

struct Rules<'a> {
    edition: Edition,
    findings: &'a mut Findings,
    /// An offset within each key that the schema did not know.
    unknown_keys: BTreeSet<usize>,
    warnings: usize,
}

impl Rules<'_> {
    fn error(&mut self, rule: &'static str, location: Location, message: impl Into<String>, help: impl Into<String>) {
        self.report(Diagnostic::error(rule, location, message).with_help(help));
    }

    /// Reports that `owner`, which messages call `name`, lacks a field.
    fn require(&mut self, owner: Node<'_>, field: &str, name: &str) {
        if self.lacks(owner, field) {
            let message = format!("missing field `{field}` in {name}");
            self.error("missing-field", owner.location(), message, format!("add `{field}:`"));
        }
    }

    /// Reports a field that the edition in use does not have.
    fn other_edition(&mut self, key: Node<'_>) {
        let help = match key.text() {
            "num-nodes" if self.edition.binds_recipes() => "delete it: the recipe gives the node count",
            "dram-utilization" => "delete it: the cluster's record gives each job its memory",
            "worker" | "num-nodes" | "require-power" if !self.edition.has_aggregated_workers() => {
                "set `edition: 2026-09` in infx.yaml, or pass `--edition 2026-09`"
            }
            _ => "delete it: it belongs to edition 2026-11, in which every server has `gpus-per-worker`",
        };
        self.error("edition", key.location(), format!("`{}` is not in edition {}", key.text(), self.edition), help);
    }

    /// Warnings are counted apart, so that they never crowd out an error.
    fn report(&mut self, found: Diagnostic) {
        let is_warning = found.severity != Severity::Error;
        let alike = if is_warning { self.warnings } else { self.findings.len() - self.warnings };
        if alike < Findings::LIMIT {
            self.warnings += usize::from(is_warning);
            self.findings.push(found);
        }
    }

    /// Whether a field is absent, and not just misspelt: a typo is one error, not two.
    fn lacks(&self, mapping: Node<'_>, name: &str) -> bool {
        let is_typo = |key: Node<'_>| {
            let word = key.text().split([':', '：', '=']).next().unwrap_or_default();
            self.is_unknown(key) && infx_source::suggest::closest(word, [name]).is_some()
        };
        given(mapping, name).is_none()
            && (self.unknown_keys.is_empty() || !mapping.entries().any(|(key, _)| is_typo(key)))
    }

    fn is_unknown(&self, key: Node<'_>) -> bool {
        self.unknown_keys.range(key.location().span()).next().is_some()
    }
}

/// A field that has a value: a null counts as absent.
#[derive(Clone, Copy)]
struct Field<'a> {
    key: Node<'a>,
    value: Node<'a>,
}

fn given<'a>(mapping: Node<'a>, name: &str) -> Option<Field<'a>> {
    mapping.entry(name).filter(|(_, value)| !value.is_null()).map(|(key, value)| Field { key, value })
}

fn positive<'a>(mapping: Node<'a>, name: &str) -> Option<(Node<'a>, i64)> {
    let node = mapping.get(name)?;
    node.as_int().filter(|number| *number > 0).map(|number| (node, number))
}

/// Every arm of an entry, of whatever kind.
pub(super) fn arms_of(entry: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let lists = entry.get("scenarios").into_iter().flat_map(Node::entries);
    lists.flat_map(|(_, list)| mappings(Some(list))).flat_map(|scenario| mappings(scenario.get("search-space")))
}

fn is_true(mapping: Node<'_>, name: &str) -> bool {
    mapping.get(name).and_then(Node::as_bool) == Some(true)
}

fn mappings(list: Option<Node<'_>>) -> impl Iterator<Item = Node<'_>> {
    list.into_iter().flat_map(Node::items).filter(|item| item.value() == Value::Map)
}
