//! One top-level item, parsed alone. Its places are those of the whole file.

use std::fmt::Write;
use std::ops::Range;

use infx_source::suggest::excerpt;
use infx_source::yaml::{Document, Node, Value, quote};
use infx_source::{Diagnostic, Edit, Findings, Location, Source};

use crate::blocks::{Log, line_around, lines_with_offsets};
use crate::{Entry, fused, rule};

pub(crate) const LINK_FIELD: &str = "pr-link";

/// What an item says apart from its link, whatever its quotes, layout or order of fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Meaning(String);

/// An item that is well-formed YAML. It may not be a valid entry.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    document: Document,
    file: Source,
    offset: usize,
}

impl Item {
    pub(crate) fn parse(log: &Log, index: usize) -> Result<Self, Findings> {
        let (text, offset) = (log.item(index), log.blocks[index].span.start);
        let (document, findings) = Document::parse_leniently(Source::new(log.source.path(), text));
        let item = Self { document, file: log.source.clone(), offset };
        if findings.has_errors() {
            let lost_start = fused::lost_starts(text).next();
            return Err(lost_start
                .map_or_else(|| item.relocate(findings), |at| fused::diagnostic(log.line_at(offset + at)).into()));
        }
        let document_end = lines_with_offsets(text).find(|(_, line)| line.starts_with("..."));
        match document_end {
            Some((at, _)) => Err(not_a_list(log.line_at(offset + at)).into()),
            None if item.document.root().items().len() != 1 => Err(not_a_list(log.first_line(index)).into()),
            None => Ok(item),
        }
    }

    /// The item's own lines.
    pub(crate) fn text(&self) -> &str {
        self.document.source().text()
    }

    /// Where the item's own lines stand in the file.
    pub(crate) fn span(&self) -> Range<usize> {
        self.offset..self.offset + self.text().len()
    }

    pub(crate) fn node(&self) -> Node<'_> {
        self.document.root().items().next().unwrap_or(self.document.root())
    }

    /// Where a node of this item stands in the file.
    pub(crate) fn place(&self, node: Node<'_>) -> Location {
        self.in_file(&node.location())
    }

    /// Where a field's name stands, or the item's first line if it lacks the field.
    pub(crate) fn field_place(&self, field: &str) -> Location {
        let first_line = || self.file.at(line_around(self.file.text(), self.offset));
        self.node().entry(field).map_or_else(first_line, |(key, _)| self.place(key))
    }

    pub(crate) fn link(&self) -> &str {
        self.node().get(LINK_FIELD).filter(|link| !link.is_null()).map_or("", Node::text)
    }

    pub(crate) fn link_place(&self) -> Location {
        self.node().get(LINK_FIELD).map_or_else(|| self.field_place(LINK_FIELD), |link| self.place(link))
    }

    /// The link's field, from its name to the end of its value's line.
    pub(crate) fn link_field(&self) -> Option<Location> {
        let (key, value) = self.node().entry(LINK_FIELD)?;
        let (text, start) = (self.text(), key.location().span().start);
        let before = &text[line_around(text, start).start..start];
        let end = text[..value.location().span().end].trim_ascii_end().len().max(start);
        let rest =
            text[end.max(key.location().span().end)..line_around(text, end).end].trim_start_matches([':', ' ', '\t']);
        // In a flow mapping, the line holds other fields too.
        let has_own_line = before.trim_matches([' ', '-']).is_empty() && !rest.starts_with([',', '}']);
        let end = if has_own_line { line_around(text, end).end } else { end };
        Some(self.file.at(self.offset + start..self.offset + end))
    }

    /// The edit of the file that sets the link. A comment after it is kept.
    pub(crate) fn link_edit(&self, link: &str) -> Option<Edit> {
        let field = self.link_field()?;
        let value_end = self.link_place().span().end.clamp(field.span().start, field.span().end);
        let rest = self.file.text()[value_end..field.span().end].trim_start_matches(':');
        let comment = if rest.trim_start().starts_with('#') { rest } else { "" };
        Some(Edit { span: field.span(), replacement: format!("{LINK_FIELD}: {}{comment}", quote(link)) })
    }

    /// The item's lines with another link.
    pub(crate) fn with_link(&self, link: &str) -> String {
        let local = |edit: Edit| Edit { span: edit.span.start - self.offset..edit.span.end - self.offset, ..edit };
        Edit::apply_all(self.text(), self.link_edit(link).map(local))
    }

    pub(crate) fn meaning(&self) -> Meaning {
        let mut text = String::new();
        spell(self.node(), &mut text);
        Meaning(text)
    }

    pub(crate) fn meaning_of(&self, field: &str) -> Option<Meaning> {
        let mut text = String::new();
        spell(self.node().get(field)?, &mut text);
        Some(Meaning(text))
    }

    /// The entry, or every way in which the item is not one.
    pub(crate) fn entry(&self) -> Result<Entry, Findings> {
        let entry: Entry = self.node().read().map_err(|findings| {
            self.relocate(findings).into_iter().map(|found| self.reword(found)).collect::<Findings>()
        })?;
        let mut conflicts: Findings = entry
            .fields_against_evals()
            .flat_map(|against| entry.eval_fields().map(move |field| (against, field)))
            .map(|(against, field)| {
                let message = format!("`{field}` asks for evals, but `{against}` runs none");
                Diagnostic::error(rule::EVAL_CONFLICT, self.field_place(field), message)
                    .with_related(self.field_place(against), "set here")
                    .with_help("delete one of the two")
            })
            .collect();
        conflicts.extend(entry.job_fields().filter(|_| entry.retired).map(|field| {
            let message = format!("`{field}` says what to run, but a `retired` entry runs nothing");
            Diagnostic::error(rule::RETIRED_ENTRY, self.field_place(field), message)
                .with_related(self.field_place("retired"), "set here")
                .with_help("delete one of the two")
        }));
        conflicts.or_value(entry)
    }

    /// A warning for each unquoted description that a comment cuts short.
    pub(crate) fn cut_off_text(&self) -> impl Iterator<Item = Diagnostic> {
        self.descriptions().filter(|line| line.is_plain() && line.as_str().is_some()).filter_map(|line| {
            let whole = self.to_line_end(line);
            whole.text().get(line.location().text().len()..)?.trim_start().starts_with('#').then(|| {
                let message = format!("` #` starts a comment, so this description is only `{}`", excerpt(line.text()));
                Diagnostic::warning(rule::TEXT_CUT_OFF, whole.clone(), message).with_help(in_quotes(whole.text()))
            })
        })
    }

    fn descriptions(&self) -> impl Iterator<Item = Node<'_>> {
        self.node().get("description").into_iter().flat_map(Node::items)
    }

    /// Names the cause when prose or a link was read as something else.
    fn reword(&self, found: Diagnostic) -> Diagnostic {
        if self.node().get(LINK_FIELD).is_some() && found.rule == "wrong-type" && self.is_about_link(&found) {
            return found.with_help("write the pull request's link or `XXX`, or run `infx-changelog fix`");
        }
        let Some(line) = self.descriptions().find(|line| self.place(*line) == found.location) else { return found };
        let whole = if line.is_null() { self.after_dash(line) } else { self.to_line_end(line) };
        let message = match line.value() {
            Value::Map => "this description has `: ` outside quotes, so YAML reads it as a mapping",
            Value::Null if whole.text().starts_with('#') => "this description starts with `#`, so YAML reads a comment",
            _ => return found,
        };
        Diagnostic::error(rule::UNQUOTED_TEXT, whole.clone(), message).with_help(in_quotes(whole.text()))
    }

    fn is_about_link(&self, found: &Diagnostic) -> bool {
        found.location == self.link_place() || found.location == self.field_place(LINK_FIELD)
    }

    /// What follows the dash of an item that has no value. Such a node is placed on that line or before it.
    fn after_dash(&self, node: Node<'_>) -> Location {
        let from = line_around(self.text(), node.location().span().start).start;
        let dash = lines_with_offsets(&self.text()[from..]).find_map(|(at, line)| {
            let rest = line.trim_start().strip_prefix('-')?;
            rest.trim_start().chars().next().is_none_or(|first| first == '#').then(|| at + line.len() - rest.len())
        });
        let start = self.offset + from + dash.unwrap_or_default();
        self.widened(start..start)
    }

    fn to_line_end(&self, node: Node<'_>) -> Location {
        self.widened(self.place(node).span())
    }

    /// A range of the file and the rest of its last line, without the whitespace around.
    fn widened(&self, span: Range<usize>) -> Location {
        let text = &self.file.text()[span.start..line_around(self.file.text(), span.end).end];
        let start = span.start + text.len() - text.trim_start().len();
        self.file.at(start..start + text.trim().len())
    }

    fn in_file(&self, place: &Location) -> Location {
        self.file.at(self.offset + place.span().start..self.offset + place.span().end)
    }

    fn relocate(&self, findings: Findings) -> Findings {
        let relocated = findings.into_iter().map(|mut found| {
            found.location = self.in_file(&found.location);
            found.related.iter_mut().for_each(|related| related.location = self.in_file(&related.location));
            found.fix = found.fix.map(|fix| fix.relocated(|place| self.in_file(place)));
            found
        });
        relocated.collect()
    }
}

pub(crate) fn not_a_list(place: Location) -> Diagnostic {
    Diagnostic::error(rule::NOT_A_LIST, place, "a changelog holds only a list of entries, one below the other")
        .with_help("begin each entry with the line `- config-keys:`, and end lines with LF")
}

fn in_quotes(text: &str) -> String {
    format!("put it in quotes: `- {}`", excerpt(&quote(text)))
}

/// Writes a value so that equal values, links aside, give equal text.
fn spell(node: Node<'_>, text: &mut String) {
    let _ = write!(text, "{:?}(", node.value());
    node.items().for_each(|item| spell(item, text));
    let mut fields: Vec<_> = node.entries().filter(|(key, _)| key.text() != LINK_FIELD).collect();
    fields.sort_by_key(|(key, _)| key.text());
    for (key, value) in fields {
        spell(key, text);
        spell(value, text);
    }
    text.push(')');
}
