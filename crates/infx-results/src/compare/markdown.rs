//! A comparison as a pull request comment.

use super::table::{Cell, Section, Table};
use super::{Comparison, Verdict};
use crate::text::{append, markdown};

/// GitHub refuses a comment of more than 65,536 characters.
pub(crate) const LONGEST_COMMENT: usize = 60_000;
/// Tables up to this size are shown unfolded.
const LONGEST_UNFOLDED: usize = 6_000;
const CUT: &str = "\nThe other rows do not fit in a comment. The comparison as CSV and the report have them all.\n";
const FOLD: [&str; 2] = ["\n<details><summary>Tables</summary>\n", "\n</details>\n"];

impl Comparison<'_> {
    /// The verdict and the summary, then as many rows as a GitHub comment has room for, regressions first.
    pub fn to_markdown(&self) -> String {
        let mut out = format!("### {}\n\n", markdown(&self.headline()));
        self.conclusion().inspect(|conclusion| append!(&mut out, "**{}**\n\n", markdown(conclusion)));
        out.push_str(&bullets(self.remarks(), LONGEST_COMMENT / 2));
        out.push_str(&tables(self.sections(), LONGEST_COMMENT.saturating_sub(out.len())));
        out
    }
}

/// A list of as many `lines` as fit in about `room` bytes.
pub(crate) fn bullets(lines: impl IntoIterator<Item = String>, room: usize) -> String {
    let (list, is_whole) = fitting(lines.into_iter().map(|line| format!("- {}\n", markdown(&line))), room);
    if is_whole { list } else { list + "- The rest does not fit in a comment.\n" }
}

/// As many rows as fit in `room` bytes, folded if they are many.
pub(crate) fn tables(sections: impl Iterator<Item = Section>, room: usize) -> String {
    let pieces = sections.flat_map(|section| {
        [format!("\n#### {}\n", markdown(&section.title))].into_iter().chain(section.tables.into_iter().flat_map(rows))
    });
    let (tables, is_whole) = fitting(pieces, room.saturating_sub(CUT.len() + FOLD.concat().len()));
    let shown = if tables.len() <= LONGEST_UNFOLDED { tables } else { FOLD.join(&tables) };
    if is_whole { shown } else { shown + CUT }
}

/// The first `pieces` that fit in `room` bytes, and whether those are all.
pub(crate) fn fitting(pieces: impl Iterator<Item = impl AsRef<str>>, room: usize) -> (String, bool) {
    let mut out = String::new();
    for piece in pieces {
        if out.len() + piece.as_ref().len() > room {
            return (out, false);
        }
        out.push_str(piece.as_ref());
    }
    (out, true)
}

/// A table's heading, then each of its rows.
fn rows(table: Table) -> Vec<String> {
    let names = table.columns.iter().map(|column| match column.detail.as_str() {
        "" => markdown(&column.name),
        detail => markdown(&format!("{} ({detail})", column.name)),
    });
    let rules = table.columns.iter().map(|column| if column.is_text { "---" } else { "---:" }.to_owned());
    let heading = format!("\n{}{}", line(names), line(rules));
    [heading].into_iter().chain(table.rows().map(|row| line(row.map(|(_, it)| cell(it))))).collect()
}

fn cell(cell: &Cell) -> String {
    let text = markdown(&cell.text);
    if matches!(cell.verdict, Some(Verdict::Improved | Verdict::Regressed)) { format!("**{text}**") } else { text }
}

fn line(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
}
