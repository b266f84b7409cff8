//! Numbers in a table, where `1,234` and `1.234` each mean one thing in English and another in German.
//!
//! A cell that can be read only one way is read so. Any other is read only if the table proves which way is meant.

use infx_source::suggest::excerpt;

/// Marks that only ever part thousands.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// A cell that gives no number.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("`{0}` is not a number: write it with no unit")]
    NotANumber(String),
    #[error(
        "`{cell}` is ambiguous: it is {point} with a decimal point, and {comma} with a decimal comma{}",
        .beside.as_ref().map(|other| format!(", as in `{other}`")).unwrap_or_default()
    )]
    Ambiguous { cell: String, point: f64, comma: f64, beside: Option<String> },
}

/// What a cell is with a decimal point, and with a decimal comma.
#[derive(Clone, Copy)]
pub(crate) struct Readings {
    pub point: Option<f64>,
    pub comma: Option<f64>,
}

impl Readings {
    pub(crate) fn of(cell: &str) -> Self {
        Self { point: parse(cell, '.', ','), comma: parse(cell, ',', '.') }
    }

    pub(crate) fn is_a_number(self) -> bool {
        self.point.or(self.comma).is_some()
    }
}

/// What a table's cells prove about its marks.
#[derive(Debug, Default)]
pub(crate) struct Notation {
    /// The marks in cells that read only with a decimal point, such as `0.9` or `1,234.5`.
    point_marks: String,
    /// Likewise with a decimal comma, and the first such cell.
    comma_marks: String,
    comma_example: Option<String>,
}

impl Notation {
    /// With `implies_point`, the file's format counts as one cell with a decimal point.
    pub(crate) fn of(cells: impl IntoIterator<Item = impl AsRef<str>>, implies_point: bool) -> Self {
        let mut notation = Self::default();
        for cell in cells {
            let (cell, readings) = (cell.as_ref(), Readings::of(cell.as_ref()));
            let marks = match (readings.point, readings.comma) {
                (Some(_), None) => &mut notation.point_marks,
                (None, Some(_)) => {
                    notation.comma_example.get_or_insert_with(|| excerpt(cell));
                    &mut notation.comma_marks
                }
                _ => continue,
            };
            for mark in ['.', ','] {
                marks.extend((cell.contains(mark) && !marks.contains(mark)).then_some(mark));
            }
        }
        if implies_point && notation.comma_marks.is_empty() {
            notation.point_marks.push('.');
        }
        notation
    }

    /// The number in `cell`. A `1,24` says what a comma means, but not that the point in `1.234` parts thousands.
    pub(crate) fn read(&self, cell: &str) -> Result<f64, Unreadable> {
        let proves = |marks: &str, others: &str| others.is_empty() && cell.contains(|mark| marks.contains(mark));
        match Readings::of(cell) {
            Readings { point: Some(point), comma: Some(comma) } if point != comma => {
                if proves(&self.point_marks, &self.comma_marks) {
                    Ok(point)
                } else if proves(&self.comma_marks, &self.point_marks) {
                    Ok(comma)
                } else {
                    Err(Unreadable::Ambiguous { cell: excerpt(cell), point, comma, beside: self.comma_example.clone() })
                }
            }
            Readings { point, comma } => point.or(comma).ok_or_else(|| Unreadable::NotANumber(excerpt(cell))),
        }
    }
}

/// The finite number in `cell`, if `decimal` and `thousands` are its marks.
fn parse(cell: &str, decimal: char, thousands: char) -> Option<f64> {
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    let whole = whole.replace('\u{2212}', "-");
    let groups: Vec<&str> = whole.split(|mark| mark == thousands || SPACERS.contains(&mark)).collect();
    let first = groups[0].trim_start_matches(['-', '+']);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    let point = if fraction.is_empty() { "" } else { "." };
    let number: f64 = [&groups.concat(), point, fraction].concat().parse().ok()?;
    (number.is_finite() && (groups.len() == 1 || is_grouped)).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(cells: &[&str], implies_point: bool) -> Option<f64> {
        Notation::of(cells, implies_point).read(cells[0]).ok()
    }

    #[test]
    fn a_cell_with_one_reading_needs_no_other() {
        let cells = [("0,887", 0.887), ("1.234,5", 1234.5), ("1,234,567", 1_234_567.0), ("8 819", 8819.0)];
        for (cell, number) in cells.into_iter().chain([("\u{2212}1.5e3", -1500.0), ("1234.567", 1234.567)]) {
            assert_eq!(first(&[cell, "0.5", "0,5"], false), Some(number), "{cell}");
        }
        for cell in ["", "1,23,4", "12 W", "inf", "1.2.3", "1 2"] {
            assert_eq!(first(&[cell], true), None, "{cell}");
        }
    }

    #[test]
    fn only_the_same_mark_settles_a_cell_with_two() {
        assert_eq!(first(&["4,365", "0,887"], true), Some(4.365));
        assert_eq!(first(&["4,365", "10,440.5"], true), Some(4365.0));
        assert_eq!(first(&["9.989", "10.440,5"], false), Some(9989.0));
        assert_eq!(first(&["9.989", "0.9"], false), Some(9.989));
        assert_eq!(first(&["9.989"], true), Some(9.989));
        for cells in [["4,365", "90.5"], ["1.234", "1,24"], ["4,365", "12"]] {
            assert_eq!(first(&cells, true), None, "{cells:?}");
        }
        assert_eq!(first(&["9.989", "6700"], false), None);
        assert_eq!(first(&["4,365", "0,887", "0.9"], false), None);
    }
}
