//! Reads a history. CSV and JSON both become rows of text cells, so that one set of rules judges them.

use std::ops::Range;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use infx_source::suggest::{excerpt, quoted_list};
use infx_source::{Diagnostic, Findings, Location, Source};
use serde_json::Value;

use super::History;
use super::columns::{Columns, Field, fold};
use super::row::{Cells, NUMBERS, RowError, is_blank};
use crate::Error;
use crate::input::json::{self, Item};
use crate::input::number::{Notation, Readings, Unreadable};
use crate::input::table::{self, Table};

const RULE: &str = "history";

/// The text of a table, and where each row stands in its file.
struct Sheet {
    header: Vec<String>,
    header_start: usize,
    rows: Vec<(Range<usize>, Vec<String>)>,
    is_table: bool,
    implies_decimal_point: bool,
}

type Object = (Range<usize>, IndexMap<String, Value>);

pub(super) fn history(path: &Path, metric: Option<&str>) -> Result<History, Error> {
    let source = table::read_source(path)?;
    let mut findings = Findings::new();
    let sheet = match source.text().trim_start().as_bytes() {
        [b'{', ..] => Sheet::of_objects(json_lines(&source, &mut findings)),
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'{' | b']', ..]) => {
            Sheet::of_objects(json_array(path, &source, &mut findings)?)
        }
        _ => Sheet::of_csv(source.text(), metric),
    };
    let columns = sheet.columns(metric);
    findings.extend(sheet.check_header(&source, &columns));
    let mut findings = findings.clone().or_value(findings)?;

    let cells_of = |cells| Cells { cells, columns: &columns, is_table: sheet.is_table };
    let numbers = sheet.rows.iter().flat_map(|(_, cells)| NUMBERS.map(|field| cells_of(cells).text(field)));
    let notation = Notation::of(numbers, sheet.implies_decimal_point);
    let (mut timed, mut last_time) = (Vec::new(), f64::MIN);
    for (span, cells) in &sheet.rows {
        let row = || source.at(span.clone());
        match cells_of(cells).record(&sheet.header, &notation) {
            Ok(Some((record, time))) => {
                last_time = time.unwrap_or(last_time);
                timed.push((last_time, record));
            }
            Ok(None) => findings.push(Diagnostic::warning(RULE, row(), "this row has no value, and is left out")),
            // The cause is the whole file's, so once is enough.
            Err(RowError::Number(error @ Unreadable::Ambiguous { .. })) => {
                findings.push(sheet.ambiguity(&source, row(), &error));
                break;
            }
            Err(error) => findings.push(Diagnostic::error(RULE, row(), error.to_string())),
        }
        if findings.len() >= Findings::LIMIT && findings.has_errors() {
            break;
        }
    }
    timed.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let findings = findings.clone().or_value(findings)?;
    Ok(History { records: timed.into_iter().map(|(_, record)| record).collect(), findings })
}

/// Each line stands alone, because a writer that was killed may have left half of one.
fn json_lines(source: &Source, findings: &mut Findings) -> Vec<Object> {
    let (mut objects, mut end) = (Vec::new(), 0);
    for line in source.text().split_inclusive('\n') {
        let span = end..end + line.trim_end().len();
        end += line.len();
        let (text, place) = (line.trim_start_matches('\u{feff}').trim(), || source.at(span.clone()));
        match json::parse_json(text) {
            Ok(object) => objects.push((span, object)),
            Err(_) if text.is_empty() => {}
            Err(error) if error.is_eof() => {
                findings.push(Diagnostic::warning(RULE, place(), "this line is cut short, and is left out"))
            }
            Err(_) if findings.len() >= Findings::LIMIT && findings.has_errors() => break,
            Err(error) => {
                let message = format!("expected a JSON object on each line: {}", json::describe(&error));
                findings.push(Diagnostic::error(RULE, place(), message));
            }
        }
    }
    objects
}

fn json_array(path: &Path, source: &Source, findings: &mut Findings) -> Result<Vec<Object>, Error> {
    let mut objects = Vec::new();
    json::for_each_in(path, source.text(), |item: Item<_>| match item.value {
        Ok(object) => objects.push((source.line(item.place.0).span(), object)),
        Err(wrong) => findings.push(Diagnostic::error(RULE, source.line(wrong.place.0), wrong.message)),
    })?;
    Ok(objects)
}

impl Sheet {
    fn of_csv(text: &str, metric: Option<&str>) -> Self {
        let table = Table::new(text, |header| Columns::find(header, metric).count());
        let rows = table.rows().map(|row| (row.span.clone(), row.cells().map(tidy).collect())).collect();
        let implies_decimal_point = table.implies_decimal_point();
        Self { rows, header_start: table.start, header: table.header, is_table: true, implies_decimal_point }
    }

    fn of_objects(objects: Vec<Object>) -> Self {
        let mut header = IndexSet::new();
        let mut row = |(span, object): Object| {
            let mut cells = Vec::new();
            for (key, value) in object {
                let column = header.insert_full(key).0;
                cells.resize(cells.len().max(column + 1), String::new());
                cells[column] = cell(value);
            }
            (span, cells)
        };
        let rows = objects.into_iter().map(&mut row).collect();
        Self {
            header: header.into_iter().collect(),
            header_start: 0,
            rows,
            is_table: false,
            implies_decimal_point: true,
        }
    }

    fn columns(&self, metric: Option<&str>) -> Columns {
        let named = Columns::find(&self.header, metric);
        if named.of(Field::Value).is_some() {
            return named;
        }
        let holds_numbers = |column: usize| {
            let cells = || self.rows.iter().filter_map(|(_, cells)| cells.get(column)).filter(|cell| !is_blank(cell));
            // A column with no name is a row number.
            !self.header[column].is_empty()
                && cells().next().is_some()
                && cells().all(|cell| Readings::of(cell).is_a_number())
        };
        let mut candidates = (0..self.header.len()).filter(|&column| !named.is_read(column) && holds_numbers(column));
        match (candidates.next(), candidates.next()) {
            (Some(only), None) => Columns::find(&self.header, Some(&self.header[only])),
            _ => named,
        }
    }

    fn check_header(&self, source: &Source, columns: &Columns) -> Option<Diagnostic> {
        let place = source.line(source.at(self.header_start..self.header_start).line());
        let mut seen = IndexSet::new();
        if let Some(repeated) = self.header.iter().find(|name| !name.is_empty() && !seen.insert(fold(name))) {
            return Some(Diagnostic::error(RULE, place, format!("two columns are named `{}`", excerpt(repeated))));
        }
        if self.rows.is_empty() {
            return Some(Diagnostic::error(RULE, place, "the history has no rows"));
        }
        let unread =
            (0..self.header.len()).filter(|&column| !columns.is_read(column) && !self.header[column].is_empty());
        let unread = quoted_list(unread.map(|column| excerpt(&self.header[column])));
        match columns.of(Field::Value) {
            None => {
                let help = format!("name the column of numbers with --metric; the others are {unread}");
                Some(Diagnostic::error(RULE, place, "the history has no `value` column").with_help(help))
            }
            Some(_) => (!unread.is_empty())
                .then(|| Diagnostic::note(RULE, place, format!("these columns are not used: {unread}"))),
        }
    }

    /// Points at the row with an ambiguous cell, and at the cell that put it in doubt.
    fn ambiguity(&self, source: &Source, row: Location, error: &Unreadable) -> Diagnostic {
        let finding = Diagnostic::error(RULE, row, error.to_string()).with_help(
            "write every number with the same decimal mark and no thousands separator, or save as CSV with commas",
        );
        let Unreadable::Ambiguous { beside: Some(other), .. } = error else { return finding };
        match self.rows.iter().find(|(_, cells)| cells.contains(other)) {
            Some((span, _)) => finding.with_related(source.at(span.clone()), format!("`{other}` has a decimal comma")),
            None => finding,
        }
    }
}

/// A name pasted with a no-break or invisible space must not start a series of its own.
fn tidy(text: &str) -> String {
    let visible = text.replace(['\0', '\u{200b}', '\u{2060}', '\u{feff}'], "");
    visible.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => tidy(&text),
        Value::Array(items) => items.into_iter().map(cell).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
