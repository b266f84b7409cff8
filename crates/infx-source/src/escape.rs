//! A user's text, kept as text where it is shown.

use std::borrow::Cow;

/// `text` on one line, with nothing that a terminal or a CI log would act on.
pub fn plain(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let runs_a_command = text.trim_start().starts_with("::") || text.contains("##[");
    if !text.contains(acts) && !runs_a_command {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    if text.trim_start().starts_with("::") {
        safe.push('\\');
    }
    for c in text.replace("##[", "##\\[").chars() {
        if acts(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    Cow::Owned(safe)
}

/// `text` for GitHub's Markdown, in a paragraph or a table cell.
pub fn markdown(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    // GitHub links addresses, mentions and issue numbers even when escaped. An empty comment parts them.
    let text = plain(text);
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        match c {
            '&' => safe.push_str("&amp;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => safe.extend(['\\', c]),
            '@' | '#' => safe.extend([if c == '#' { "\\#" } else { "@" }, "<!---->"]),
            ':' if after.starts_with("//") => safe.push_str(":<!---->"),
            '.' if before.ends_with("www") => safe.push_str("<!---->."),
            _ => safe.push(c),
        }
    }
    safe
}

/// `text` as a code span of GitHub's Markdown, which is safe in a table's cell.
pub fn code(text: &str) -> String {
    if text.is_empty() || text.contains(['`', '\\']) {
        return format!("<code>{}</code>", markdown(text));
    }
    format!("`{}`", plain(text).replace('|', "\\|"))
}
