//! CSV as tools and spreadsheets save it: any common delimiter, title rows, blank rows, padded cells.

use csv::{ReaderBuilder, StringRecord, Trim};

/// How far down a header is looked for.
const TITLE_ROWS: usize = 20;
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// A table's header, and the text to read its rows from.
pub(crate) struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    /// The header's place among the rows that are not blank.
    header_row: usize,
    pub header: Vec<String>,
}

/// One row that is not blank.
pub(crate) struct Row {
    pub line: usize,
    cells: StringRecord,
}

impl<'a> Table<'a> {
    /// Finds the first row that `is_header` accepts. Failing that, the header is the first row.
    pub(crate) fn find(text: &'a str, is_header: impl Fn(&[String]) -> bool) -> Self {
        let candidates = |delimiter| {
            rows(text, delimiter).take(TITLE_ROWS).enumerate().map(move |(header_row, row)| {
                let header = (0..row.len()).map(|column| row.cell(column).to_owned()).collect();
                Self { text, delimiter, header_row, header }
            })
        };
        let widest_first_row = || {
            let first_rows = DELIMITERS.into_iter().rev().filter_map(|delimiter| candidates(delimiter).next());
            first_rows.max_by_key(|table| table.header.len())
        };
        let found = DELIMITERS.into_iter().flat_map(candidates).find(|table| is_header(&table.header));
        found.or_else(widest_first_row).unwrap_or(Self { text, delimiter: b',', header_row: 0, header: Vec::new() })
    }

    /// The rows below the header.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
        rows(self.text, self.delimiter).skip(self.header_row + 1)
    }
}

impl Row {
    /// A cell without padding. A short row's missing cells are empty.
    pub(crate) fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default();
        // A quote after padding, as in `a, "b"`, is left in the cell by the reader.
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
    }

    /// The number of cells, not counting empty ones at the end.
    pub(crate) fn len(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::All).delimiter(delimiter);
    // Valid text read flexibly from memory gives the reader nothing to fail on.
    let records = builder.from_reader(text.as_bytes()).into_records().flatten();
    let located = records.map(move |cells| {
        // A record's position is that of the line ends before it.
        let (line, at) = cells.position().map_or((1, 0), |start| (start.line() as usize, start.byte() as usize));
        let ends = text.bytes().skip(at).take_while(|byte| matches!(byte, b'\r' | b'\n'));
        Row { line: line + ends.filter(|&byte| byte == b'\n').count(), cells }
    });
    located.filter(|row| row.len() > 0)
}

/// What a comma means in one column of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comma {
    Decimal,
    Thousands,
    /// Nothing in the column tells: `4,365` could be either.
    Unknown,
}

impl Comma {
    /// Decides from the first cell that can only be read one way.
    pub(crate) fn in_column(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut saw_point = false;
        for cell in cells {
            let cell = cell.as_ref().trim_end_matches(|c: char| !c.is_ascii_digit());
            match (cell.rfind(','), cell.rfind('.')) {
                (Some(comma), Some(point)) => return if comma > point { Self::Decimal } else { Self::Thousands },
                (Some(_), None) if !is_grouped(cell, ',') => return Self::Decimal,
                (Some(_), None) if cell.matches(',').count() > 1 => return Self::Thousands,
                (None, Some(_)) => saw_point = true,
                _ => {}
            }
        }
        if saw_point { Self::Thousands } else { Self::Unknown }
    }

    /// The finite number in `cell`, unless it is unreadable or ambiguous.
    pub(crate) fn parse(self, cell: &str) -> Option<f64> {
        let (group, decimal) = match self {
            Self::Decimal => ('.', ','),
            Self::Thousands => (',', '.'),
            Self::Unknown => (' ', '.'),
        };
        let cell =
            cell.replace('\u{2212}', "-").replace([' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'], &group.to_string());
        let (whole, fraction) = cell.split_once(decimal).unwrap_or((&cell, ""));
        if whole.contains(group) && !is_grouped(whole, group) {
            return None;
        }
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{}{point}{fraction}", whole.replace(group, "")).parse().ok().filter(|number: &f64| number.is_finite())
    }
}

/// Whether `digits` is in groups of three, as in `12,345,678`.
fn is_grouped(digits: &str, separator: char) -> bool {
    let mut groups = digits.trim_start_matches(['-', '+']).split(separator);
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(|group| group.len() == 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str]) -> Vec<Option<f64>> {
        let comma = Comma::in_column(cells);
        cells.iter().map(|cell| comma.parse(cell)).collect()
    }

    #[test]
    fn a_column_settles_what_a_comma_means() {
        assert_eq!(read(&["4,365", "90.5"]), [Some(4365.0), Some(90.5)]);
        assert_eq!(read(&["4,365", "0,887", "1.234,5"]), [Some(4.365), Some(0.887), Some(1234.5)]);
        assert_eq!(read(&["4,365", "12", "8 819"]), [None, Some(12.0), Some(8819.0)]);
        assert_eq!(read(&["1e3", "nan", "1.2.3", ""]), [Some(1000.0), None, None, None]);
        assert_eq!(read(&["1,5", "2.5"]), [Some(1.5), None]);
    }

    #[test]
    fn the_header_is_found_below_a_title() {
        let table = Table::find("sep=;\r\nRuns, May\r\n\r\na; b\r\n;\r\n1; \"2\"\r\n", |header| header == ["a", "b"]);
        let rows: Vec<_> = table.rows().map(|row| (row.line, row.cell(1).to_owned())).collect();
        assert_eq!(rows, [(6, "2".to_owned())]);
    }
}
