//! One row of a history, from text cells to a record.

use infx_source::suggest::excerpt;
use jiff::tz::TimeZone;

use super::columns::{Columns, Field};
use super::{Record, VERSION};
use crate::input::table::Comma;
use crate::input::time;
use crate::point::words;
use crate::triage;

pub(super) const NUMBERS: [Field; 4] = [Field::Value, Field::Min, Field::Max, Field::Bound];

pub(super) struct Cells<'a> {
    pub cells: &'a [String],
    pub columns: &'a Columns,
}

impl<'a> Cells<'a> {
    pub(super) fn text(&self, field: Field) -> &'a str {
        self.columns.of(field).and_then(|column| self.cells.get(column)).map_or("", String::as_str)
    }

    /// The row and its time, unless it has no value.
    pub(super) fn record(&self, header: &[String], comma: Comma) -> Result<Option<(Record, Option<f64>)>, String> {
        self.check_shape(header)?;
        let [value, min, max, bound] = NUMBERS.map(|field| self.number(field, comma));
        let Some(value) = value? else { return Ok(None) };
        self.time(Field::CommitTime)?;
        let value_column = self.columns.of(Field::Value).map_or("", |column| header[column].as_str());
        let metric = Some(self.text(Field::Metric)).filter(|metric| !metric.is_empty()).unwrap_or(value_column);
        let (below, above) = if triage::lower_is_better(metric) { (None, bound?) } else { (bound?, None) };
        let record = Record {
            time: self.text(Field::Time).to_owned(),
            run: self.text(Field::Run).to_owned(),
            hardware: self.text(Field::Hardware).to_owned(),
            machines: machines(self.text(Field::Machines))?,
            commit: self.text(Field::Commit).to_owned(),
            commit_time: self.text(Field::CommitTime).to_owned(),
            image: self.text(Field::Image).to_owned(),
            min: min?.or(below),
            max: max?.or(above),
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

    fn check_shape(&self, header: &[String]) -> Result<(), String> {
        if self.cells.len() > header.len() {
            return Err(format!(
                "this row has {} cells and the header {}: quote a cell that has a comma",
                self.cells.len(),
                header.len()
            ));
        }
        match self.text(Field::Version) {
            version if version.is_empty() || version.parse() == Ok(f64::from(VERSION)) => Ok(()),
            other if other.parse::<u32>().is_err() => Err(format!(
                "`{}` is no version of this format: if it is the software's, name the column `image` or `commit`",
                excerpt(other)
            )),
            other => Err(format!(
                "this row is of version `{}`, and this release reads version {VERSION}: upgrade infx",
                excerpt(other)
            )),
        }
    }

    fn number(&self, field: Field, comma: Comma) -> Result<Option<f64>, String> {
        let text = self.text(field);
        if is_blank(text) {
            return Ok(None);
        }
        comma.parse(text).map(Some).ok_or_else(|| match Comma::Decimal.parse(text).or(Comma::Thousands.parse(text)) {
            Some(_) => format!(
                "`{}` is ambiguous: write numbers with a decimal point and no thousands separator",
                excerpt(text)
            ),
            None => format!("`{}` is not a number: write it with no unit", excerpt(text)),
        })
    }

    fn time(&self, field: Field) -> Result<Option<f64>, String> {
        let text = self.text(field);
        let unreadable = || {
            format!("`{}` is not a time: write it year first, as in 2026-06-23 or 2026-06-23T08:00:00Z", excerpt(text))
        };
        if text.is_empty() { Ok(None) } else { time::parse(text, &TimeZone::UTC).map(Some).ok_or_else(unreadable) }
    }
}

/// Whether a cell says that nothing was measured.
pub(super) fn is_blank(cell: &str) -> bool {
    ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"].iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// Taken for one machine, a range would have its healthy nodes excluded with the slow one.
fn machines(list: &str) -> Result<Vec<String>, String> {
    if list.contains('[') {
        return Err(format!("`{}` is a range: name each node, as `scontrol show hostnames` does", excerpt(list)));
    }
    Ok(list.split([',', ';', ' ']).filter(|name| !name.is_empty()).map(str::to_owned).collect())
}
