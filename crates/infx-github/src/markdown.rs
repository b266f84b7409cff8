//! Reading people's Markdown, and keeping their text as text in ours.

use std::ops::Range;

use infx_source::escape;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// The lines of some Markdown that are not in fenced code.
pub(crate) fn prose_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_fence = |event: &Event<'_>| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))));
    let fences: Vec<Range<usize>> =
        Parser::new(text).into_offset_iter().filter(|it| is_fence(&it.0)).map(|it| it.1).collect();
    let starts = text.split('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len() + 1), line)));
    starts.filter(move |(start, _)| !fences.iter().any(|fence| fence.contains(start))).map(|(_, line)| line)
}

/// Some Markdown without its `<!-- comments -->`, which no reader sees.
pub(crate) fn without_comments(text: &str) -> String {
    let mut parts = text.split("<!--");
    let first = parts.next();
    first.into_iter().chain(parts.filter_map(|part| Some(part.split_once("-->")?.1))).collect()
}

/// A message for a page. What it has in backticks stays code, and nothing else in it is markup.
pub(crate) fn message(text: &str) -> String {
    let text = escape::plain(text);
    let parts = Vec::from_iter(text.split('`'));
    // An odd backtick, or two together, is part of someone's text.
    let is_paired = parts.len() % 2 == 1 && !text.contains("``");
    if !is_paired {
        return escape::markdown(&text);
    }
    let write =
        |(index, part): (usize, &&str)| if index % 2 == 1 { format!("`{part}`") } else { escape::markdown(part) };
    parts.iter().enumerate().map(write).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::Options;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_message_holds_only_text_and_code(text in r"([`*_\\ \n#@a]|<b>|\[a\]\(b\)|~~){0,12}") {
            let page = format!("So {}.", message(&text));
            for event in Parser::new_ext(&page, Options::ENABLE_STRIKETHROUGH) {
                let is_inert = match &event {
                    Event::Text(_) | Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(_) => true,
                    Event::InlineHtml(html) => &**html == "<!---->",
                    _ => false,
                };
                prop_assert!(is_inert, "{event:?} in {page}");
            }
        }
    }
}
