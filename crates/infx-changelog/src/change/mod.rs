//! What one version of the changelog adds to another, and the rules on that.

mod align;
mod bytes;
mod fix;
mod history;

use std::collections::HashSet;

use infx_source::{Diagnostic, Edit, Findings, Fix, Location, Severity, Source};

use self::align::Alignment;
pub(crate) use self::align::Altered;
pub(crate) use self::fix::new_comment;
use crate::blocks::{self, Log};
use crate::item::Item;
use crate::link::is_number;
use crate::{Entry, Links, rule};

const RUN_FIX: &str = "run `infx-changelog fix`";

/// The changelog at a base and at a head. Only what the head adds or alters is parsed and judged.
#[derive(Clone, Debug)]
pub struct Change {
    pub(crate) base: Log,
    pub(crate) head: Log,
    pub(crate) alignment: Alignment,
    added: Vec<Added>,
    /// Why the other new items are not entries.
    malformed: Findings,
}

/// A new entry, with its places in the head.
#[derive(Clone, Debug)]
pub struct Added {
    entry: Entry,
    pub(crate) item: Item,
}

/// Whether a breach of the byte rule fails a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// It is a warning.
    Lenient,
    /// It is an error, as it is for [`Change::canonicalize`].
    Strict,
}

impl Change {
    /// Compares two versions of the file. A base that lacks the file is an empty text.
    pub fn between(base: Source, head: Source) -> Self {
        let [base, head] = [base, head].map(|source| match blocks::without_empty_list(source.text()) {
            text if text.len() < source.text().len() => Log::new(Source::new(source.path(), text)),
            _ => Log::new(source),
        });
        let alignment = Alignment::of(&base, &head);
        let (mut added, mut malformed) = (Vec::new(), Findings::new());
        for (_, item) in &alignment.added {
            match item.entry() {
                Ok(entry) => added.push(Added { entry, item: item.clone() }),
                Err(findings) if malformed.len() < Findings::LIMIT => malformed.extend(findings),
                Err(_) => {}
            }
        }
        Self { base, head, alignment, added, malformed }
    }

    /// The well-formed entries of the head that the base lacks, wherever they stand, in file order.
    pub fn added(&self) -> &[Added] {
        &self.added
    }

    /// The new entries that are surely the head's own, and not other pull requests' that a stale base lacks.
    ///
    /// Entries of one pull request share a link. So if there are several links, only entries without one count.
    pub fn own_entries(&self) -> impl Iterator<Item = &Added> {
        let is_linked = |added: &&Added| added.entry.pr_link.rsplit_once("/pull/").is_some_and(|(_, it)| is_number(it));
        let links = HashSet::<_>::from_iter(self.added.iter().filter(is_linked).map(|added| &added.entry.pr_link));
        self.added.iter().filter(move |added| links.len() == 1 || !is_linked(added))
    }

    /// Whether the head has the base's very bytes.
    pub fn is_unchanged(&self) -> bool {
        self.base.text() == self.head.text()
    }

    /// Whether a new entry has `append-only`.
    pub fn is_append_only(&self) -> bool {
        self.added.iter().any(|added| added.entry.append_only)
    }

    /// Whether planning needs the base's configs: a new entry has `append-only` or `retired`.
    pub fn needs_base(&self) -> bool {
        self.added.iter().any(|added| added.entry.append_only || added.entry.retired)
    }

    /// How many old entries have another link.
    pub fn corrected_links(&self) -> usize {
        self.alignment.relinked.len()
    }

    /// Applies every rule that needs no configs: history, the shape of new entries, links and bytes.
    ///
    /// [`Planner::validate`](crate::Planner::validate) adds the rules that need them.
    pub fn check(&self, links: &Links, strictness: Strictness) -> Findings {
        if self.is_unchanged() {
            return Findings::new();
        }
        let mut findings = self.damage();
        if findings.is_empty() {
            let severity = if strictness == Strictness::Strict { Severity::Error } else { Severity::Warning };
            findings.extend(self.byte_breaches(severity));
            // A checkout that converts line ends has changed nothing.
            if self.alignment.relinked.is_empty() && self.head.text().replace("\r\n", "\n") != self.base.text() {
                findings.extend(self.nothing_added());
            }
        }
        findings.extend(self.moved().into_iter().chain(self.mixed()).chain(self.missing_final_newline()));
        findings.extend(self.malformed.iter().cloned());
        for (_, item) in self.alignment.added.iter().take(Findings::LIMIT) {
            let is_text = item.node().get(crate::item::LINK_FIELD).is_some_and(|link| link.as_str().is_some());
            let bad_link = links.judge_added(item.link(), item.link_place()).filter(|_| is_text);
            findings.extend(bad_link.map(|found| found.with_fix(self.link_fix(item, links))));
            findings.extend(item.cut_off_text());
        }
        if self.alignment.added.is_empty() {
            let corrected = self.alignment.relinked.iter().map(|altered| &altered.new);
            findings.extend(corrected.filter_map(|new| links.judge_correction(new.link(), new.link_place())));
        }
        findings.sorted()
    }

    /// The head with the placeholders of its new entries set to the [pull request's link](Links::own).
    ///
    /// It succeeds exactly when a strict [`check`](Self::check) finds no error.
    pub fn canonicalize(&self, links: &Links) -> Result<String, Findings> {
        self.check(links, Strictness::Strict).or_value(())?;
        let open = self.added.iter().filter(|added| links.is_placeholder(&added.entry.pr_link));
        let edits = open.filter_map(|added| added.item.link_edit(&links.like(&added.entry.pr_link).own()?));
        Ok(Edit::apply_all(self.head.text(), edits))
    }

    /// The fix for a near miss such as `TBD`, if what it stands for would be accepted.
    fn link_fix(&self, item: &Item, links: &Links) -> Option<Fix> {
        let link = links.repair(item.link()).filter(|link| links.judge_added(link, item.link_place()).is_none())?;
        let Edit { span, replacement } = item.link_edit(&link)?;
        Some(Fix::new(format!("write `{link}`"), self.head.source.at(span), replacement))
    }

    /// The errors that rule out a sweep, whatever the configs say.
    pub(crate) fn obstacles(&self) -> Findings {
        let mut findings = self.damage();
        if findings.is_empty() {
            findings.extend(self.nothing_added());
        }
        findings.extend(self.moved().into_iter().chain(self.mixed()).chain(self.malformed.iter().cloned()));
        findings
    }

    pub(crate) fn nothing_added(&self) -> Option<Diagnostic> {
        self.alignment.added.is_empty().then(|| {
            let (message, help) = if self.is_unchanged() || self.corrected_links() > 0 {
                ("no entry was added since the base", "append one with `infx-changelog add`")
            } else {
                ("the file changed, but no entry was added", "append one, or undo this with `infx-changelog fix`")
            };
            Diagnostic::error(rule::NO_ENTRIES, self.head.first_line(self.head.blocks.len()), message).with_help(help)
        })
    }
}

impl Added {
    /// The entry's fields.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Where the name of a field stands, such as `config-keys`. Without that field, the entry's first line.
    pub fn field_location(&self, field: &str) -> Location {
        self.item.field_place(field)
    }

    /// Each key or pattern of `config-keys`, and where it stands.
    pub fn patterns(&self) -> impl Iterator<Item = (&str, Location)> {
        self.items_of("config-keys")
    }

    /// Each line of `description`, and where it stands.
    pub fn descriptions(&self) -> impl Iterator<Item = (&str, Location)> {
        self.items_of("description")
    }

    /// The edit of the head that puts `entry` in this one's place; `None` if that would lose a comment.
    pub fn replaced_by(&self, entry: &Entry) -> Option<Edit> {
        let line_end = if blocks::ends_in_crlf(self.item.text()) { "\r\n" } else { "\n" };
        self.without_comments(Edit { span: self.item.span(), replacement: entry.to_string().replace('\n', line_end) })
    }

    /// The edit of the head that removes this entry and the empty line above it; `None` if that would lose a comment.
    pub fn removed(&self) -> Option<Edit> {
        let (place, span) = (self.field_location("config-keys"), self.item.span());
        let above = &place.source().text()[..span.start];
        let empty_line = ["\n\n", "\n\r\n"].into_iter().find(|end| above.ends_with(end)).map_or(0, |end| end.len() - 1);
        self.without_comments(Edit { span: span.start - empty_line..span.end, replacement: String::new() })
    }

    fn without_comments(&self, edit: Edit) -> Option<Edit> {
        new_comment(&self.entry.to_string(), self.item.text()).is_none().then_some(edit)
    }

    fn items_of(&self, field: &str) -> impl Iterator<Item = (&str, Location)> + use<'_> {
        let items = self.item.node().get(field).into_iter().flat_map(|list| list.items());
        items.map(|node| (node.text(), self.item.place(node)))
    }
}
