//! The rules that every command applies: the head can be read, and old entries still say the same.

use infx_source::suggest::{excerpt, quoted_list};
use infx_source::{Diagnostic, Findings};

use super::Change;
use super::align::Altered;
use crate::blocks::{is_filler, lines_with_offsets, same_lines};
use crate::item::{Item, not_a_list};
use crate::rule;

const APPEND_INSTEAD: &str =
    "history is append-only: restore the entry, and describe the change in a new one at the end";

impl Change {
    /// Everything that stops the head from being read as the base's entries and some new items.
    pub(crate) fn damage(&self) -> Findings {
        let conflicts: Findings = self.conflicts().take(Findings::LIMIT).collect();
        if !conflicts.is_empty() {
            return conflicts;
        }
        if let Some(stray) = self.broken_list() {
            return stray.into();
        }
        let alignment = &self.alignment;
        let unreadable = alignment.unreadable.iter().flat_map(|(_, findings)| findings.iter().cloned());
        let edited = alignment.edited.iter().map(edited);
        let removed = alignment.removed.iter().take(Findings::LIMIT).filter_map(|&index| self.removed(index));
        unreadable.chain(edited).chain(removed).take(Findings::LIMIT).collect()
    }

    /// The error for old entries that changed places.
    pub(crate) fn moved(&self) -> Option<Diagnostic> {
        let place = self.head.first_line(self.alignment.first_moved()?);
        let message = "old entries changed places: this one stood before the one above it";
        Some(Diagnostic::error(rule::HISTORY_EDITED, place, message).with_help(super::RUN_FIX))
    }

    /// The error for each corrected link, in a change that also adds entries.
    pub(crate) fn mixed(&self) -> impl Iterator<Item = Diagnostic> {
        self.alignment.relinked.iter().filter(|_| !self.alignment.added.is_empty()).map(|Altered { old, new }| {
            let message = "an old entry's link changed in a change that also adds entries";
            let help = format!("restore `{}`, and correct it in a pull request of its own", excerpt(old.link()));
            Diagnostic::error(rule::MIXED_CHANGE, new.link_place(), message).with_help(help)
        })
    }

    pub(crate) fn conflicts(&self) -> impl Iterator<Item = Diagnostic> {
        let text = self.head.text();
        let is_new = |&at: &usize| at >= self.base.text().len() || !text.starts_with(self.base.text());
        let markers = memchr::memmem::find_iter(text.as_bytes(), "<<<<<<<");
        markers.filter(|&at| at == 0 || text[..at].ends_with('\n')).filter(is_new).map(|at| {
            Diagnostic::error("conflict-marker", self.head.line_at(at), "unresolved merge conflict")
                .with_help("run `infx-changelog resolve-conflict` while the merge is in progress")
        })
    }

    /// The error for a file whose items, each sound alone, do not make one list.
    fn broken_list(&self) -> Option<Diagnostic> {
        let (header, added) = (self.head.header(), &self.alignment.added);
        if added.is_empty() && same_lines(header, self.base.header()) {
            return None;
        }
        let data = lines_with_offsets(header).find(|(_, line)| !is_filler(line)).map(|(at, _)| self.head.line_at(at));
        let indent = |index| self.head.item(index).find('-');
        let shifted = || added.iter().find(|(index, _)| indent(*index) != indent(0));
        let marker = || self.head.document_marker().filter(|_| !added.is_empty());
        data.or_else(|| shifted().map(|(index, _)| self.head.first_line(*index))).or_else(marker).map(not_a_list)
    }

    /// The error for an old entry that is gone, unless it is part of an item that cannot be read.
    fn removed(&self, index: usize) -> Option<Diagnostic> {
        let old = Item::parse(&self.base, index).ok();
        let link = old.as_ref().map_or("", Item::link);
        if self.alignment.unreadable.iter().any(|(new, _)| self.head.item(*new).contains(link)) {
            return None;
        }
        let key = old.as_ref().and_then(|old| old.node().get("config-keys")?.items().next());
        let name = key.map_or_else(String::new, |key| format!(" for `{}` ({})", excerpt(key.text()), excerpt(link)));
        let line = self.base.first_line(index).line();
        let next = self.alignment.pairs.iter().find(|&&(old, _)| old > index);
        let place = self.head.first_line(next.map_or(self.head.blocks.len(), |&(_, new)| new));
        let message = format!("the old entry{name}, at line {line} of the base, was removed");
        Some(Diagnostic::error(rule::HISTORY_EDITED, place, message).with_help(APPEND_INSTEAD))
    }
}

fn edited(Altered { old, new }: &Altered) -> Diagnostic {
    let mut fields: Vec<&str> = Vec::new();
    for (key, _) in new.node().entries().chain(old.node().entries()).take(Findings::LIMIT) {
        if !fields.contains(&key.text()) && old.meaning_of(key.text()) != new.meaning_of(key.text()) {
            fields.push(key.text());
        }
    }
    let first = fields.first().copied().unwrap_or_default();
    let was = |index| old.node().get(first)?.items().nth(index);
    let items = new.node().get(first).into_iter().flat_map(|list| list.items().enumerate());
    let changed_item = items.into_iter().find(|&(index, item)| was(index) != Some(item));
    let place = changed_item.map_or_else(|| new.field_place(first), |(_, item)| new.place(item));
    let message = format!("an old entry was edited: {} changed", quoted_list(fields.into_iter().map(excerpt)));
    Diagnostic::error(rule::HISTORY_EDITED, place, message).with_help(APPEND_INSTEAD)
}
