//! The byte rule: a change is an exact append, or it touches only link lines.

use infx_source::{Diagnostic, Edit, Findings, Location, Severity, Source};

use super::{Change, RUN_FIX};
use crate::blocks::{self, ENTRY_START, Log, same_lines, separator_after};
use crate::rule;

const BOM: char = '\u{feff}';

/// A breach of the byte rule, whose severity the caller chooses.
struct Breach(&'static str, Location, &'static str);

impl Change {
    /// The breaches of the byte rule. The head must be free of [damage](Self::damage).
    pub(crate) fn byte_breaches(&self, severity: Severity) -> Findings {
        let breaches = match self.carriage_return() {
            Some(_) if blocks::ends_in_crlf(self.base.text()) && self.head.text().starts_with(self.base.text()) => {
                // History has CRLF, so new entries may. Lines and columns are the same with LF.
                let with_lf = |log: &Log| Source::new(log.source.path(), log.text().replace("\r\n", "\n"));
                let change = Self::between(with_lf(&self.base), with_lf(&self.head));
                change.carriage_return().map_or_else(|| change.layout(), |breach| vec![breach])
            }
            // It is on every line, and would set off every other check.
            Some(breach) => vec![breach],
            None => self.layout(),
        };
        let found = |Breach(rule, place, message)| Diagnostic::new(severity, rule, place, message).with_help(RUN_FIX);
        breaches.into_iter().take(Findings::LIMIT).map(found).collect()
    }

    /// The one breach that is always an error.
    pub(crate) fn missing_final_newline(&self) -> Option<Diagnostic> {
        let text = self.head.text();
        (!text.is_empty() && !text.ends_with('\n')).then(|| {
            let place = self.head.source.at(text.len()..text.len());
            Diagnostic::error(rule::FINAL_NEWLINE, place, "the file does not end with a newline").with_help(RUN_FIX)
        })
    }

    /// The base with the link fields of corrected entries as the head spells them.
    pub(crate) fn corrected_base(&self) -> String {
        let edits = self.alignment.relinked.iter().filter_map(|altered| {
            let replacement = altered.new.link_field()?.text().to_owned();
            Some(Edit { span: altered.old.link_field()?.span(), replacement })
        });
        Edit::apply_all(self.base.text(), edits)
    }

    fn carriage_return(&self) -> Option<Breach> {
        let (head, history) = (self.head.text(), self.corrected_base());
        let same = common_prefix(head, &history);
        let at = same + head[same..].find('\r')?;
        let message = "lines end in CRLF, as an editor on Windows or git's `core.autocrlf` writes them, not in LF";
        Some(Breach(rule::FORBIDDEN_CHARACTER, self.head.line_at(at), message))
    }

    fn layout(&self) -> Vec<Breach> {
        let added = || self.alignment.added.iter().map(|(index, _)| *index);
        let last_old = self.alignment.pairs.last().map(|&(_, new)| new);
        let mut breaches: Vec<Breach> =
            added().filter(|&index| Some(index) < last_old).map(|index| self.misplaced(index)).collect();
        if !breaches.is_empty() {
            breaches.extend(self.changed_old_item());
        } else if self.alignment.first_moved().is_none() {
            breaches.extend(self.changed_history());
        }
        let appended = added().filter(|&index| Some(index) > last_old);
        breaches.extend(appended.skip(1).filter_map(|index| self.separator(index)));
        breaches.extend(added().flat_map(|index| [self.start(index), self.character(index)]).flatten());
        if added().next().is_some() && self.head.text().ends_with("\n\n") {
            let place = self.head.line_at(self.head.text().len() - 1);
            breaches.push(Breach(rule::FINAL_NEWLINE, place, "the file ends in an empty line"));
        }
        breaches
    }

    fn misplaced(&self, index: usize) -> Breach {
        let message = if self.alignment.pairs.first().is_some_and(|&(_, first_old)| index < first_old) {
            "this new entry is at the top of the file, but new entries go at the end"
        } else {
            "this new entry stands among old ones, as a merge can leave it, but new entries go at the end"
        };
        Breach(rule::ENTRY_MISPLACED, self.head.first_line(index), message)
    }

    /// The first difference between the base and the head up to its first new entry.
    fn changed_history(&self) -> Option<Breach> {
        let history = self.corrected_base();
        let first_added = self.alignment.added.first().map(|(index, _)| *index);
        let Some(index) = first_added else { return self.difference(&history, 0, self.head.text()) };
        let block = &self.head.blocks[index];
        let before = &self.head.text()[..block.span.start];
        match before.strip_prefix(&history) {
            Some(gap) if gap == separator_after(&history) => None,
            Some(_) => Some(self.bad_separator(index)),
            None => self.difference(&history, 0, &before[..block.lead]),
        }
    }

    fn changed_old_item(&self) -> Option<Breach> {
        let mut pairs = self.alignment.pairs.iter().filter(|_| self.alignment.relinked.is_empty());
        pairs.find_map(|&(old, new)| {
            self.difference(self.base.item(old), self.head.blocks[new].span.start, self.head.item(new))
        })
    }

    /// How `new`, which stands at `offset` in the head, departs from `old`.
    fn difference(&self, old: &str, offset: usize, new: &str) -> Option<Breach> {
        if old == new {
            return None;
        }
        let same = common_prefix(old, new);
        let was = &old[blocks::line_around(old, same)];
        let is = &new[blocks::line_around(new, same)];
        let message = if old.starts_with(BOM) != new.starts_with(BOM) {
            "a byte-order mark was added or removed at the start of the file, as some editors do on saving"
        } else if !same_lines(old, new) {
            "history was reformatted: its quotes, indentation or comments differ from here on"
        } else if was.len() > was.trim_end().len() && was.trim_end().starts_with(is) {
            "whitespace was trimmed from history, as an editor or a hook does on saving"
        } else {
            "blank lines or spaces were added to history, or removed from it"
        };
        Some(Breach(rule::HISTORY_BYTES, self.head.line_at(offset + same), message))
    }

    fn separator(&self, index: usize) -> Option<Breach> {
        let before = &self.head.text()[..self.head.blocks[index].span.start];
        (!before.ends_with("\n\n") || before.ends_with("\n\n\n")).then(|| self.bad_separator(index))
    }

    fn bad_separator(&self, index: usize) -> Breach {
        let before = &self.head.text()[..self.head.blocks[index].span.start];
        let gap = &before[before.trim_ascii_end().len()..];
        let message = match before.lines().next_back().unwrap_or_default() {
            line if line.starts_with('#') => "a comment stands above this new entry, where an empty line must",
            line if !line.trim().is_empty() => "no empty line comes before this new entry",
            line if !line.is_empty() => "the line before this new entry holds spaces, but must be empty",
            _ if gap.matches('\n').count() > 2 => "more than one blank line comes before this new entry",
            _ => "text stands between history and the empty line before this new entry",
        };
        Breach(rule::ENTRY_SEPARATOR, self.head.first_line(index), message)
    }

    fn start(&self, index: usize) -> Option<Breach> {
        let message = "a new entry must begin with `- config-keys:`";
        let is_wrong = !self.head.item(index).starts_with(ENTRY_START);
        is_wrong.then(|| Breach(rule::ENTRY_START, self.head.first_line(index), message))
    }

    fn character(&self, index: usize) -> Option<Breach> {
        let start = self.head.blocks[index].span.start;
        let end = self.head.blocks.get(index + 1).map_or(self.head.text().len(), |next| next.span.start);
        let at = start + self.head.text()[start..end].find(['\t', '\0'])?;
        let is_tab = self.head.text()[at..].starts_with('\t');
        let message = if is_tab { "a new entry has a tab" } else { "a new entry has a NUL character" };
        Some(Breach(rule::FORBIDDEN_CHARACTER, self.head.source.at(at..at + 1), message))
    }
}

/// The length of the longest text that both begin with.
fn common_prefix(left: &str, right: &str) -> usize {
    if left.starts_with(right) {
        return right.len();
    }
    left.floor_char_boundary(left.bytes().zip(right.bytes()).take_while(|(a, b)| a == b).count())
}
