//! Tables of text, which each format for people lays out in its own way. This file does so for a terminal.

use std::borrow::Cow;
use std::fmt::{self, Display};

use super::Verdict;
use crate::text::{WIDTH, plain, wrap};

const GAP: usize = 2;
/// A column of text is not wrapped to less than this.
const NARROWEST: usize = 14;

/// Tables that belong together. Their text has no control characters, and is otherwise unescaped.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub title: String,
    pub tables: Vec<Table>,
}

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub columns: Vec<Column>,
}

/// One column, from top to bottom.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    /// A unit or a noise band, or empty.
    pub detail: String,
    /// Text is aligned left and may wrap. Numbers are aligned right.
    pub is_text: bool,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub text: String,
    /// The verdict to highlight it with.
    pub verdict: Option<Verdict>,
}

impl Cell {
    pub(super) fn plain(text: impl Into<String>) -> Self {
        Self::judged(text, None)
    }

    pub(super) fn judged(text: impl Into<String>, verdict: impl Into<Option<Verdict>>) -> Self {
        let text = text.into();
        let text = if let Cow::Owned(escaped) = plain(&text) { escaped } else { text };
        Self { text, verdict: verdict.into() }
    }
}

impl Column {
    pub(super) fn numbers(
        name: impl Into<String>,
        detail: impl Into<String>,
        cells: impl Iterator<Item = Cell>,
    ) -> Self {
        Self { name: name.into(), detail: detail.into(), is_text: false, cells: cells.collect() }
    }

    pub(super) fn text(name: &str, cells: impl Iterator<Item = Cell>) -> Self {
        Self { is_text: true, ..Self::numbers(name, "", cells) }
    }

    fn width(&self) -> usize {
        let texts = self.cells.iter().map(|cell| &cell.text).chain([&self.name, &self.detail]);
        texts.map(|text| text.chars().count()).max().unwrap_or_default()
    }
}

impl Section {
    pub(super) fn new(title: impl ToString, tables: impl IntoIterator<Item = Table>) -> Self {
        Self { title: Cell::plain(title.to_string()).text, tables: tables.into_iter().collect() }
    }
}

impl Table {
    pub(crate) fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = (&Column, &Cell)>> {
        let count = self.columns.first().map_or(0, |column| column.cells.len());
        (0..count).map(|row| self.columns.iter().map(move |column| (column, &column.cells[row])))
    }

    /// Each column's width, with the widest columns of text narrowed until the table fits.
    fn widths(&self) -> Vec<usize> {
        let mut widths = Vec::from_iter(self.columns.iter().map(|column| column.width().min(WIDTH)));
        while widths.iter().map(|width| width + GAP).sum::<usize>() > WIDTH + GAP {
            let texts =
                widths.iter_mut().zip(&self.columns).filter(|(width, column)| column.is_text && **width > NARROWEST);
            let Some(widest) = texts.map(|(width, _)| width).max() else { break };
            *widest -= 1;
        }
        widths
    }

    fn write_row<'t>(
        &self,
        f: &mut fmt::Formatter<'_>,
        widths: &[usize],
        texts: impl Iterator<Item = &'t str>,
    ) -> fmt::Result {
        let cells = Vec::from_iter(texts.zip(widths).map(|(text, &width)| wrap(text, width)));
        for at in 0..cells.iter().map(Vec::len).max().unwrap_or_default() {
            let mut line = String::with_capacity(WIDTH);
            for ((lines, width), column) in cells.iter().zip(widths).zip(&self.columns) {
                let text = lines.get(at).map_or("", AsRef::as_ref);
                let padding = width.saturating_sub(text.chars().count());
                let before = if column.is_text { 0 } else { padding };
                line.extend(std::iter::repeat_n(' ', before));
                line.push_str(text);
                line.extend(std::iter::repeat_n(' ', padding - before + GAP));
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = self.widths();
        self.write_row(f, &widths, self.columns.iter().map(|column| &*column.name))?;
        if self.columns.iter().any(|column| !column.detail.is_empty()) {
            self.write_row(f, &widths, self.columns.iter().map(|column| &*column.detail))?;
        }
        self.rows().try_for_each(|row| self.write_row(f, &widths, row.map(|(_, cell)| &*cell.text)))
    }
}

impl Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        wrap(&self.title, WIDTH).iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.tables.iter().try_for_each(|table| writeln!(f, "{table}"))
    }
}
