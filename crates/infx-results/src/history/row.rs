//! One row of a history, from text cells to a record.

use infx_source::suggest::excerpt;
use jiff::tz::TimeZone;

use super::columns::{Columns, Field};
use super::{Record, VERSION, lower_is_better};
use crate::input::number::{Notation, Readings, Unreadable};
use crate::input::time;
use crate::point::words;

pub(super) const NUMBERS: [Field; 4] = [Field::Value, Field::Min, Field::Max, Field::Bound];

/// A value this far below its bound was more likely written with a point between its thousands.
const FAR_BELOW_BOUND: f64 = 100.0;

/// Why a row cannot be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum RowError {
    #[error("this row has {cells} cells and the header {columns}: quote a cell that has a comma")]
    TooManyCells { cells: usize, columns: usize },
    #[error("`{0}` has a byte that is not UTF-8: save the file as UTF-8")]
    Encoding(String),
    #[error("`{0}` is no version of this format: if it is the software's, name the column `image` or `commit`")]
    NotAVersion(String),
    #[error("this row is of version `{0}`, and this release reads version {VERSION}: upgrade infx")]
    NewerVersion(u32),
    #[error(transparent)]
    Number(#[from] Unreadable),
    #[error("`{0}` is not a time: write it year first, as in 2026-06-23 or 2026-06-23T08:00:00Z")]
    Time(String),
    #[error("`{0}` is a range: name each node, as `scontrol show hostnames` does")]
    HostRange(String),
}

pub(super) struct Cells<'a> {
    pub cells: &'a [String],
    pub columns: &'a Columns,
    /// False for JSON, whose numbers have one reading.
    pub is_table: bool,
}

impl<'a> Cells<'a> {
    pub(super) fn text(&self, field: Field) -> &'a str {
        self.columns.of(field).and_then(|column| self.cells.get(column)).map_or("", String::as_str)
    }

    /// The row and its time, unless it has no value.
    pub(super) fn record(
        &self,
        header: &[String],
        notation: &Notation,
    ) -> Result<Option<(Record, Option<f64>)>, RowError> {
        self.check_shape(header)?;
        let [value, min, max, bound] = NUMBERS.map(|field| self.number(field, notation));
        let Some(value) = value? else { return Ok(None) };
        let (min, max, bound) = (min?, max?, bound?);
        self.time(Field::CommitTime)?;
        let value_column = self.columns.of(Field::Value).map_or("", |column| header[column].as_str());
        let metric = Some(self.text(Field::Metric)).filter(|metric| !metric.is_empty()).unwrap_or(value_column);
        let (below, above) = if lower_is_better(metric) { (None, bound) } else { (bound, None) };
        self.check_scale(value, min.or(below))?;
        let record = Record {
            time: self.text(Field::Time).to_owned(),
            run: self.text(Field::Run).to_owned(),
            hardware: self.text(Field::Hardware).to_owned(),
            machines: machines(self.text(Field::Machines))?,
            commit: self.text(Field::Commit).to_owned(),
            commit_time: self.text(Field::CommitTime).to_owned(),
            image: self.text(Field::Image).to_owned(),
            min: min.or(below),
            max: max.or(above),
            bound_hardware: self.text(Field::BoundHardware).to_owned(),
            ..Record::new(self.point(), metric, value)
        };
        Ok(Some((record, self.time(Field::Time)?)))
    }

    fn point(&self) -> String {
        let qualifiers = self.columns.qualifiers.iter().filter_map(|&(word, column)| {
            Some([word, self.cells.get(column).filter(|cell| !cell.is_empty())?.as_str()])
        });
        words([self.text(Field::Point)].into_iter().chain(qualifiers.flatten()))
    }

    fn check_shape(&self, header: &[String]) -> Result<(), RowError> {
        if self.cells.len() > header.len() {
            return Err(RowError::TooManyCells { cells: self.cells.len(), columns: header.len() });
        }
        let mut read = self.cells.iter().enumerate().filter(|(column, _)| self.columns.is_read(*column));
        if let Some((_, cell)) = read.find(|(_, cell)| cell.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(RowError::Encoding(excerpt(cell)));
        }
        match self.text(Field::Version) {
            version if version.is_empty() || version.parse() == Ok(f64::from(VERSION)) => Ok(()),
            other => Err(other.parse().map_or_else(|_| RowError::NotAVersion(excerpt(other)), RowError::NewerVersion)),
        }
    }

    /// Doubts a `9.989` that must be at least 6700, whatever the rest of the file says.
    fn check_scale(&self, value: f64, min: Option<f64>) -> Result<(), Unreadable> {
        let cell = self.text(Field::Value);
        match (Readings::of(cell), min) {
            (Readings { point: Some(point), comma: Some(comma) }, Some(min))
                if self.is_table && value < point.max(comma) && value * FAR_BELOW_BOUND < min =>
            {
                Err(Unreadable::Ambiguous { cell: excerpt(cell), point, comma, beside: None })
            }
            _ => Ok(()),
        }
    }

    fn number(&self, field: Field, notation: &Notation) -> Result<Option<f64>, Unreadable> {
        let text = self.text(field);
        if is_blank(text) { Ok(None) } else { notation.read(text).map(Some) }
    }

    fn time(&self, field: Field) -> Result<Option<f64>, RowError> {
        let text = self.text(field);
        let unreadable = || RowError::Time(excerpt(text));
        if text.is_empty() { Ok(None) } else { time::parse(text, &TimeZone::UTC).map(Some).ok_or_else(unreadable) }
    }
}

/// Whether a cell says that nothing was measured.
pub(super) fn is_blank(cell: &str) -> bool {
    ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"].iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// Taken for one machine, a range would have its healthy nodes excluded with the slow one.
fn machines(list: &str) -> Result<Vec<String>, RowError> {
    if list.contains('[') {
        return Err(RowError::HostRange(excerpt(list)));
    }
    Ok(list.split([',', ';', ' ']).filter(|name| !name.is_empty()).map(str::to_owned).collect())
}
