//! The changelog entry of a bump.

use indexmap::{IndexMap, IndexSet};
use infx_changelog::Entry;
use infx_source::yaml::{Document, Value};
use infx_source::{Diagnostic, Findings, Source};

use super::slots::Slot;

/// One entry for all the keys, with a line for each move from one image to another.
pub(super) fn draft(changing: &[Slot<'_>], more: &[String]) -> Entry {
    // A key's own image comes first among its slots, so the line is about its recipes only if that image stays.
    let mut keys = IndexMap::new();
    for slot in changing {
        keys.entry(slot.entry.key.as_str()).or_insert(slot);
    }
    let mut moves = IndexMap::<String, IndexSet<&str>>::new();
    for (key, slot) in &keys {
        let line = match slot.arm {
            None => format!("Update image from {} to {}", slot.node.text(), slot.wanted),
            Some(_) => format!("Update the recipes' container to {}", slot.wanted),
        };
        moves.entry(line).or_default().insert(key);
    }
    let is_one_move = moves.len() == 1;
    let lines = moves.into_iter().map(|(line, keys)| match is_one_move {
        true => line,
        false => format!("{line} for {}", Vec::from_iter(keys).join(", ")),
    });
    Entry::new(keys.into_keys(), lines.chain(more.iter().cloned()))
}

/// The changelog's text with the entry at its end. A file that could not be read back is refused.
pub(super) fn appended(entry: &Entry, changelog: &Source) -> Result<String, Findings> {
    let text = entry.appended_to(changelog.text());
    let (after, _) = Document::parse_leniently(Source::new(changelog.path(), &text));
    if after.is_complete() && after.root().value() == Value::List {
        return Ok(text);
    }
    Document::parse(changelog.clone())?;
    let message = "an entry cannot be appended: the file is not a list of entries that begin with `- config-keys:`";
    Err(Diagnostic::error("changelog-layout", changelog.line(1), message).with_help("run `infx-changelog fix`").into())
}
