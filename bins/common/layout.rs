//! Text within a terminal's width. A name is never broken, so that it can be copied.

use infx_source::escape::plain;

/// The columns of a terminal.
const WIDTH: usize = 100;
const GAP: usize = 2;

/// `start` and then `words`. Those that do not fit continue below, after `indent` spaces.
pub fn hang(start: &str, words: &str, indent: usize) -> String {
    let (mut text, mut used) = (start.to_owned(), width(start));
    for (at, word) in words.split(' ').enumerate() {
        let space = usize::from(at > 0);
        if used > indent && used + space + width(word) > WIDTH {
            // A CI log acts on what begins a line.
            text = format!("{}\n{:indent$}{}", text.trim_end(), "", plain(word));
            used = indent + width(word);
        } else {
            text = format!("{text}{:space$}{word}", "");
            used += space + width(word);
        }
    }
    text
}

/// The text of each row, in columns that fit. A cell that is too long for its column pushes the rest of its row to the
/// next line, and the last cell continues below itself.
pub fn columns<const N: usize>(rows: &[[impl AsRef<str>; N]]) -> Vec<String> {
    let mut widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| width(row[at].as_ref()).min(WIDTH)).max().unwrap_or(0));
    while widths.iter().map(|width| width + GAP).sum::<usize>() > WIDTH + GAP {
        let Some(widest) = widths.iter_mut().max() else { break };
        *widest -= 1;
    }
    let lay_out = |row: &[_; N]| {
        let (mut above, mut line, mut start) = (String::new(), String::new(), 0);
        for (cell, room) in row.iter().map(AsRef::<str>::as_ref).zip(widths) {
            if !cell.is_empty() {
                if start > 0 && width(&line) + GAP > start {
                    above += &(std::mem::take(&mut line) + "\n");
                }
                let text = hang(&format!("{line:start$}"), cell, start);
                let last = text.rfind('\n').map_or(0, |end| end + 1);
                above += &text[..last];
                text[last..].clone_into(&mut line);
            }
            start += room + GAP;
        }
        above + &line
    };
    rows.iter().map(lay_out).collect()
}

/// Whether no line of `text` is too wide.
pub fn fits(text: &str) -> bool {
    text.lines().all(|line| width(line) <= WIDTH)
}

fn width(text: &str) -> usize {
    text.chars().count()
}
