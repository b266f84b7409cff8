//! A changelog cut into entries by its lines alone, so that history need not be parsed.

use std::ops::Range;

use infx_source::{Location, Source};

/// The text that every entry begins with.
pub(crate) const ENTRY_START: &str = "- config-keys:";

/// One top-level list item.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// Where the comments directly above the item begin, or `span.start` if there are none.
    pub lead: usize,
    /// From the item's line to the end of its last line that is not blank.
    pub span: Range<usize>,
}

/// A changelog's text and its top-level items.
#[derive(Clone, Debug)]
pub(crate) struct Log {
    pub source: Source,
    pub blocks: Vec<Block>,
}

impl Log {
    pub(crate) fn new(source: Source) -> Self {
        let text = source.text();
        let starts = item_starts(text, text.len() - source.body().len());
        let mut blocks = Vec::with_capacity(starts.len());
        let mut end = text.len();
        for (index, &start) in starts.iter().enumerate().rev() {
            // Comments above the first item are the file's header.
            let lead = if index == 0 { start } else { comments_above(text, start) };
            blocks.push(Block { lead, span: start..start + without_blank_tail(&text[start..end]).len() });
            end = lead;
        }
        blocks.reverse();
        Self { source, blocks }
    }

    pub(crate) fn text(&self) -> &str {
        self.source.text()
    }

    /// An item's own lines.
    pub(crate) fn item(&self, index: usize) -> &str {
        &self.text()[self.blocks[index].span.clone()]
    }

    /// The comments directly above an item.
    pub(crate) fn lead(&self, index: usize) -> &str {
        let block = &self.blocks[index];
        &self.text()[block.lead..block.span.start]
    }

    /// An item with the comments directly above it.
    pub(crate) fn item_with_lead(&self, index: usize) -> &str {
        let block = &self.blocks[index];
        &self.text()[block.lead..block.span.end]
    }

    /// Everything before the first item.
    pub(crate) fn header(&self) -> &str {
        &self.text()[..self.blocks.first().map_or(self.text().len(), |block| block.lead)]
    }

    /// The first `---` or `...` below an item. To YAML, entries after it are another document.
    pub(crate) fn document_marker(&self) -> Option<Location> {
        let start = self.blocks.first()?.span.start;
        let is_marker = |line: &str| {
            let rest = line.strip_prefix("---").or_else(|| line.strip_prefix("..."));
            rest.is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
        };
        let (at, _) = lines_with_offsets(&self.text()[start..]).find(|(_, line)| is_marker(line))?;
        Some(self.line_at(start + at))
    }

    /// The first line of an item, or the file's last line for the index after the last item.
    pub(crate) fn first_line(&self, index: usize) -> Location {
        self.line_at(self.blocks.get(index).map_or(self.text().trim_end().len(), |block| block.span.start))
    }

    /// The line that holds `offset`.
    pub(crate) fn line_at(&self, offset: usize) -> Location {
        let line = line_around(self.text(), self.text().floor_char_boundary(offset));
        self.source.at(line)
    }
}

/// What must come between `text` and a new entry: enough to make one empty line.
pub(crate) fn separator_after(text: &str) -> &'static str {
    match text.as_bytes() {
        [] | [.., b'\n', b'\n'] => "",
        [.., b'\n'] => "\n",
        _ => "\n\n",
    }
}

/// Whether the last line end of `text` is CRLF.
pub(crate) fn ends_in_crlf(text: &str) -> bool {
    text.rfind('\n').is_some_and(|newline| text[..newline].ends_with('\r'))
}

/// Appends an entry's lines, after an empty line and with a final newline. After CRLF, they end in CRLF.
pub(crate) fn push_entry(text: &mut String, entry: &str) {
    let end = if entry.ends_with('\n') { "" } else { "\n" };
    if ends_in_crlf(text) {
        let lines = [separator_after(&text.replace("\r\n", "\n")), entry, end].concat();
        text.push_str(&lines.replace("\r\n", "\n").replace('\n', "\r\n"));
    } else {
        text.extend([separator_after(text), entry, end]);
    }
}

/// `text` without the `[]` that stands for no entries, since nothing can be appended to that.
pub(crate) fn without_empty_list(text: &str) -> &str {
    let before = text.trim_end().strip_suffix("[]");
    before.filter(|before| before.lines().all(is_filler) && !before.ends_with(|last| last != '\n')).unwrap_or(text)
}

/// Whether a line holds no data: it is blank, a comment, a directive or the start of the document.
pub(crate) fn is_filler(line: &str) -> bool {
    let line = line.trim_start_matches('\u{feff}').trim();
    let is_aside = ["#", "%YAML ", "%TAG "].iter().any(|start| line.starts_with(start));
    line.is_empty() || is_aside || line.split(" #").next().map(str::trim_end) == Some("---")
}

/// Whether two texts differ at most in blank lines, line ends and spaces at the ends of lines.
pub(crate) fn same_lines(left: &str, right: &str) -> bool {
    left == right || filled_lines(left).eq(filled_lines(right))
}

/// The lines that are not blank, without trailing whitespace.
pub(crate) fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_ascii_end).filter(|line| !line.is_empty())
}

/// Each line, with its line end, and its offset.
pub(crate) fn lines_with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}

/// The line that holds `offset`, without its line end.
pub(crate) fn line_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    start..text[offset..].find(['\r', '\n']).map_or(text.len(), |length| offset + length)
}

/// The lines that hold a dash at the indentation of the first line with data.
fn item_starts(text: &str, body_start: usize) -> Vec<usize> {
    let Some((first, line)) = lines_with_offsets(&text[body_start..]).find(|(_, line)| !is_filler(line)) else {
        return Vec::new();
    };
    let indent = line.len() - line.trim_start_matches(' ').len();
    let is_item = |&start: &usize| {
        let line = &text.as_bytes()[start..];
        let depth = line.iter().take(indent + 1).take_while(|&&byte| byte == b' ').count();
        depth <= indent && matches!(line[depth..], [b'-'] | [b'-', b' ' | b'\t' | b'\r' | b'\n', ..])
    };
    let first = body_start + first;
    let later = memchr::memchr_iter(b'\n', &text.as_bytes()[first..]).map(|newline| first + newline + 1);
    std::iter::once(first).chain(later).filter(is_item).collect()
}

fn comments_above(text: &str, start: usize) -> usize {
    let comments = text[..start].split_inclusive('\n').rev().take_while(|line| line.starts_with('#'));
    start - comments.map(str::len).sum::<usize>()
}

fn without_blank_tail(text: &str) -> &str {
    let filled = text.trim_ascii_end().len();
    &text[..text[filled..].find('\n').map_or(text.len(), |newline| filled + newline + 1)]
}
