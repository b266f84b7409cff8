//! Entries that ran together.
//!
//! When two branches append, git leaves their common line `- config-keys:` outside the conflict.
//! Accepting both sides then gives the second entry no first line.

use infx_source::{Diagnostic, Location};

use crate::blocks::{ENTRY_START, lines_with_offsets};
use crate::rule;

const KEYS_WITHOUT_DASH: &str = "  config-keys:";

/// The offsets of the lines in an item where another entry seems to begin.
pub(crate) fn lost_starts(item: &str) -> impl Iterator<Item = usize> {
    let mut lines = lines_with_offsets(item).filter(|(_, line)| !line.trim().is_empty());
    let mut has_link = false;
    let mut has_description = false;
    let mut is_after_scalar = false;
    std::iter::from_fn(move || {
        lines.find_map(|(at, line)| {
            let is_stray_item = is_after_scalar && line.trim_start().starts_with("- ");
            let starts_over =
                line.starts_with(KEYS_WITHOUT_DASH) || (has_description && line.starts_with("  description:"));
            let is_start = has_link && (is_stray_item || starts_over);
            has_link = (has_link && !is_start) || line.starts_with("  pr-link:");
            has_description = (has_description && !is_start) || line.starts_with("  description:");
            is_after_scalar = is_scalar_field(line);
            is_start.then_some(at)
        })
    })
}

/// The item with a first line put back wherever one was lost.
pub(crate) fn split(item: &str) -> String {
    let mut text = String::new();
    let mut done = 0;
    for start in lost_starts(item) {
        text.extend([&item[done..start], "\n", ENTRY_START]);
        done = start;
        if item[start..].starts_with(KEYS_WITHOUT_DASH) {
            done += KEYS_WITHOUT_DASH.len();
        } else {
            text.push('\n');
        }
    }
    text + &item[done..]
}

pub(crate) fn diagnostic(place: Location) -> Diagnostic {
    let message = "two entries are fused: another starts here without its `- config-keys:` line";
    Diagnostic::error(rule::ENTRIES_FUSED, place, message).with_help(
        "\"accept both\" on a conflict does this: put back the missing lines, or run `infx-changelog fix`; \
         `infx-changelog merge-driver --install` ends such conflicts",
    )
}

fn is_scalar_field(line: &str) -> bool {
    let field = line.strip_prefix("  ").filter(|field| field.starts_with(char::is_alphabetic));
    field.and_then(|field| field.split_once(": ")).is_some_and(|(_, value)| {
        let value = value.trim();
        !value.is_empty() && !value.starts_with('#')
    })
}
