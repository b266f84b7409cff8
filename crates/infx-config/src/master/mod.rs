//! Master files: a mapping from config key to entry.

mod convert;
pub(crate) mod declared;
pub(crate) mod fields;
pub(crate) mod layout;
pub(crate) mod model;
mod rules;

use std::cell::LazyCell;
use std::collections::HashSet;

use infx_source::suggest::excerpt;
use infx_source::yaml::{Document, Node, Value, top_level_key_at};
use infx_source::{Diagnostic, Findings, Severity, Source};

use self::declared::Declared;
use self::fields::EntryFields;
use self::model::Entry;
use crate::{Edition, names};

/// A master file, parsed as far as it can be.
pub(crate) struct MasterFile {
    pub document: Document,
    syntax: Findings,
}

/// What a master file holds.
#[derive(Default)]
pub(crate) struct Contents {
    /// The entries with no error.
    pub entries: Vec<Entry>,
    pub findings: Findings,
}

impl MasterFile {
    pub(crate) fn parse(source: Source) -> Self {
        let (document, found) = Document::parse_leniently(source.clone());
        let start = |key: &Node<'_>| key.location().span().start;
        let keys = LazyCell::new(|| {
            let mut keys = Vec::from_iter(written_entries(&document).map(|(key, _)| key));
            keys.sort_by_cached_key(start);
            keys
        });
        let with_key = |found: Diagnostic| {
            let offset = found.location.span().start;
            // An entry with a syntax error is not in the tree, so only its lines can name it.
            let key = match found.rule {
                "duplicate-key" => {
                    keys[..keys.partition_point(|key| start(key) <= offset)].last().map(|key| key.text())
                }
                _ => top_level_key_at(&source, offset),
            };
            match key {
                Some(key) => found.with_subject(excerpt(key)),
                None => found,
            }
        };
        let syntax = found.into_iter().map(with_key).collect();
        drop(keys);
        Self { document, syntax }
    }

    pub(crate) fn read(&self, edition: Edition, declared: &Declared<'_>) -> Contents {
        let root = self.document.root();
        let mut contents = Contents { entries: Vec::new(), findings: self.syntax.clone() };
        if root.value() != Value::Map && self.document.is_complete() {
            let message = if root.is_null() { "the file has no entries" } else { "the file is not a mapping" };
            let found = Diagnostic::error("wrong-type", root.location(), message);
            contents.findings.push(found.with_help("a master file maps each config key to its entry"));
        }
        let mut errors = contents.findings.len();
        for (key, node) in written_entries(&self.document) {
            if errors >= Findings::LIMIT {
                let message = format!("stopped here after {errors} errors");
                contents.findings.push(Diagnostic::error("limit-exceeded", key.location(), message));
                break;
            }
            let mut findings = check(key, node, edition, declared);
            [key, node].into_iter().for_each(|part| names::report_strays(part, &mut findings));
            let has_repeats = self.syntax.iter().any(|found| found.subject.as_deref() == Some(key.text()));
            if !findings.has_errors() && !has_repeats {
                match node.deserialize() {
                    Ok(fields) => contents.entries.extend(convert::entry(key, node, fields, declared)),
                    Err(refused) => findings.extend(refused),
                }
            }
            if contents.findings.len() - errors >= Findings::LIMIT {
                findings.retain(|found| found.severity == Severity::Error);
            }
            errors += findings.count(Severity::Error);
            contents.findings.extend(findings.into_iter().map(|found| found.with_subject(excerpt(key.text()))));
        }
        contents
    }
}

/// Every entry as written: also one that a later entry with the same key overwrites.
fn written_entries(document: &Document) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
    let root = document.root();
    let kept: LazyCell<HashSet<usize>, _> =
        LazyCell::new(move || root.entries().map(|(key, _)| key.location().span().start).collect());
    let starts_line = |key: Node<'_>| {
        let place = key.location();
        place.source().line(place.line()).span().start == place.span().start
    };
    let overwritten = document
        .repeated_keys()
        .filter(move |repeat| starts_line(repeat.first_key) || kept.contains(&repeat.key.location().span().start));
    root.entries().chain(overwritten.map(|repeat| (repeat.first_key, repeat.first_value)))
}

fn check(key: Node<'_>, node: Node<'_>, edition: Edition, declared: &Declared<'_>) -> Findings {
    // What is wrong with an entry as a whole is shown at its key, not at its first field.
    let at_key = |mut found: Diagnostic| {
        if found.location == node.location() {
            found.location = key.location();
        }
        found
    };
    let mut findings = declared.check(node, node.verify::<EntryFields>());
    rules::check(key, node, edition, &mut findings);
    findings.into_iter().map(at_key).collect()
}
