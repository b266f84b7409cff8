//! Numbers as people read them, and names kept as plain text in each output format.

use std::borrow::Cow;
use std::fmt::Write;

pub(crate) use infx_source::escape::{markdown, plain};

/// The columns of a terminal.
pub(crate) const WIDTH: usize = 100;

/// A signed percentage with one decimal, such as `+74.5%`.
pub(crate) fn percent(percent: f64) -> String {
    format!("{}%", signed(percent))
}

/// A signed number with one decimal. What rounds to zero is `+0.0`.
pub(crate) fn signed(value: f64) -> String {
    format!("{:+.1}", if value.abs() < 0.05 { 0.0 } else { value })
}

/// A number with about four significant digits, never in scientific notation.
pub(crate) fn number(value: f64) -> String {
    let whole_digits = if value == 0.0 { 4.0 } else { value.abs().log10().floor() + 1.0 };
    let text = format!("{value:.*}", (4.0 - whole_digits).clamp(0.0, 9.0) as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}

/// The first few items, and how many more there are.
pub(crate) fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `text` in lines of at most `width` characters. A line ends after a clause if it can, else after a word.
pub(crate) fn wrap(mut text: &str, width: usize) -> Vec<Cow<'_, str>> {
    let mut lines = Vec::new();
    while let Some((limit, next)) = text.char_indices().nth(width.max(1)) {
        let head = &text[..limit + next.len_utf8()];
        let clause = [", ", "; ", ": ", " ("].iter().filter_map(|mark| Some(head.rfind(mark)? + mark.find(' ')?)).max();
        let end = clause.filter(|&at| at > limit / 3).or(head.rfind(' ')).filter(|&at| at > 0).unwrap_or(limit);
        // A CI log acts on what begins a line.
        lines.push(plain(&text[..end]));
        text = text[end..].trim_start();
    }
    lines.push(plain(text));
    lines
}

/// `text` for HTML or SVG, in an element or a quoted attribute.
pub(crate) fn html(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in plain(text).chars() {
        match c {
            '&' | '<' | '>' | '"' | '\'' => push_entity(&mut safe, c),
            _ => safe.push(c),
        }
    }
    safe
}

/// `text` for a CSV cell: a spreadsheet must not run it as a formula.
pub(crate) fn spreadsheet(text: &str) -> String {
    let text = plain(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into_owned() }
}

fn push_entity(out: &mut String, c: char) {
    match c {
        '&' => out.push_str("&amp;"),
        '<' => out.push_str("&lt;"),
        '>' => out.push_str("&gt;"),
        '"' => out.push_str("&quot;"),
        _ => put(out, format_args!("&#{};", u32::from(c))),
    }
}

/// Appends to a string, which cannot fail.
pub(crate) fn put(out: &mut String, text: std::fmt::Arguments<'_>) {
    let _ = out.write_fmt(text);
}

/// `write!` for a `String`.
macro_rules! append {
    ($out:expr, $($argument:tt)*) => { $crate::text::put($out, format_args!($($argument)*)) };
}
pub(crate) use append;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_four_digits() {
        assert_eq!(
            [0.018534, 0.711, 90.22, 10938.4, 0.0, -1.5].map(number),
            ["0.01853", "0.711", "90.22", "10938", "0", "-1.5"]
        );
        assert_eq!([74.47, -45.17, -0.04].map(percent), ["+74.5%", "-45.2%", "+0.0%"]);
    }

    #[test]
    fn lines_end_after_a_clause_and_begin_no_command() {
        assert_eq!(wrap("it did not start, by its log", 20), ["it did not start,", "by its log"]);
        assert_eq!(wrap("ééééé ::error::x", 4), ["éééé", "é", "\\::er", "ror:", ":x"]);
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(plain("a\n\u{1b}[2J"), "a\\n\\u{1b}[2J");
        assert_eq!(plain("::error::x"), "\\::error::x");
        assert_eq!(html("<a b='c'>&\""), "&lt;a b=&#39;c&#39;&gt;&amp;&quot;");
        assert_eq!(markdown("a|[b](http://c) @d <e>"), "a\\|\\[b\\](http:<!---->//c) @<!---->d &lt;e&gt;");
        assert_eq!(spreadsheet(" =1+1"), "' =1+1");
    }
}
