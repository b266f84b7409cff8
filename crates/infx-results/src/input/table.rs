//! The one reader of tables: CSV as tools and spreadsheets save it, with title rows, blank rows and padded cells.

use std::ops::Range;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};
use infx_source::Source;

use crate::Error;

const MOST_MEGABYTES: u64 = 500;
/// How far down a header is looked for.
const TITLE_ROWS: usize = 20;
/// Of two that a header has equally often, the later parts its cells.
const DELIMITERS: [u8; 4] = *b",|;\t";

/// The text of a table.
pub(crate) fn read_source(path: &Path) -> Result<Source, Error> {
    Ok(Source::new(path.to_string_lossy(), super::read_text(path, MOST_MEGABYTES)?))
}

/// A table's header, and the text to read its rows from.
pub(crate) struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    /// Where the header begins.
    pub start: usize,
    pub header: Vec<String>,
}

/// One row that is not blank.
pub(crate) struct Row {
    /// Its bytes in the text, without line ends.
    pub span: Range<usize>,
    cells: StringRecord,
}

impl<'a> Table<'a> {
    /// The header is the first line with the most `known` columns, and its delimiter is the table's.
    pub(crate) fn new(text: &'a str, known: impl Fn(&[String]) -> usize) -> Self {
        let lines = text.split_inclusive(['\n', '\r']).scan(0, |end, line| {
            *end += line.len();
            Some((*end - line.len(), line))
        });
        let tables = lines.filter(|(_, line)| !line.trim().is_empty()).take(TITLE_ROWS).map(|(start, line)| {
            let count = |delimiter: &u8| memchr::memchr_iter(*delimiter, line.as_bytes()).count();
            let delimiter = DELIMITERS.into_iter().filter(|it| count(it) > 0).max_by_key(count).unwrap_or(b',');
            let mut table = Self { text, delimiter, start, header: Vec::new() };
            table.header = table.all_rows().next().map_or_else(Vec::new, |row| row.cells().map(String::from).collect());
            table
        });
        let best = tables.min_by_key(|table| std::cmp::Reverse(known(&table.header)));
        best.unwrap_or(Self { text, delimiter: b',', start: 0, header: Vec::new() })
    }

    /// The rows below the header. Files that were joined repeat it, and those repeats are left out.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
        self.all_rows().filter(|row| row.cells().ne(&self.header))
    }

    /// Spreadsheets that write decimal commas save with semicolons or tabs.
    pub(crate) fn implies_decimal_point(&self) -> bool {
        !matches!(self.delimiter, b';' | b'\t')
    }

    fn all_rows(&self) -> impl Iterator<Item = Row> + use<'a> {
        let (start, text) = (self.start, &self.text[self.start..]);
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).trim(Trim::All).delimiter(self.delimiter);
        let mut reader = builder.from_reader(text.as_bytes());
        let rows = std::iter::from_fn(move || {
            let (from, mut cells) = (reader.position().byte() as usize, StringRecord::new());
            // Valid text read flexibly from memory gives the reader nothing to fail on.
            reader.read_record(&mut cells).ok().filter(|&has_more| has_more)?;
            let to = reader.position().byte() as usize;
            let row = text[from..to].trim_start_matches(['\r', '\n']);
            let from = start + to - row.len();
            Some(Row { span: from..from + row.trim_end_matches(['\r', '\n']).len(), cells })
        });
        rows.filter(|row| row.len() > 0)
    }
}

impl Row {
    /// A cell without padding. A short row's missing cells are empty.
    pub(crate) fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default().trim_start_matches('\u{feff}');
        // A quote after padding, as in `a, "b"`, is left in the cell by the reader.
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    /// The number of cells, not counting empty ones at the end.
    pub(crate) fn len(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_gives_the_delimiter_and_rows_know_their_place() {
        let text = "Runs, by day, of owl\r\n\r\nday;\"tok/s,\nmean\"\r\n;;\r\n1; 2,5 \r\n\r\nday;\"tok/s,\nmean\"\r2;3";
        let table = Table::new(text, |header| header.iter().filter(|name| *name == "day").count());
        assert_eq!(table.header, ["day", "tok/s,\nmean"]);
        let rows: Vec<_> = table.rows().map(|row| (row.cell(1).to_owned(), &text[row.span])).collect();
        assert_eq!(rows, [("2,5".to_owned(), "1; 2,5 "), ("3".to_owned(), "2;3")]);
    }
}
