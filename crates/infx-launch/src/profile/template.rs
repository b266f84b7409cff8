//! The syntax of templates: `{name}`, `{name:-default}`, and `{{name}}` for a literal `{name}`.
//!
//! Any other brace is plain text, so JSON needs no escapes.

use crate::job::is_name;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Piece<'a> {
    Literal(&'a str),
    Placeholder { name: &'a str, default: Option<&'a str> },
}

pub(crate) fn pieces(template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (open, _) in template.match_indices('{') {
        let Some((piece, close)) = placeholder(template, open) else { continue };
        let is_escaped = template[done..open].ends_with('{') && template[close..].starts_with('}');
        let margin = usize::from(is_escaped);
        pieces.push(Piece::Literal(&template[done..open - margin]));
        pieces.push(if is_escaped { Piece::Literal(&template[open..close]) } else { piece });
        done = close + margin;
    }
    pieces.push(Piece::Literal(&template[done..]));
    pieces
}

/// The template that stands for exactly this text.
pub(crate) fn escape(text: &str) -> String {
    let (mut template, mut done) = (String::new(), 0);
    for (open, _) in text.match_indices('{') {
        if let Some((_, close)) = placeholder(text, open) {
            template.extend([&text[done..open], "{", &text[open..close], "}"]);
            done = close;
        }
    }
    template + &text[done..]
}

/// The placeholder that opens at `open`, and where it ends.
fn placeholder(template: &str, open: usize) -> Option<(Piece<'_>, usize)> {
    let rest = &template[open + 1..];
    let length = rest.find(['{', '}']).filter(|&length| rest[length..].starts_with('}'))?;
    let inside = &rest[..length];
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
    is_name(name).then_some((Piece::Placeholder { name, default }, open + length + 2))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn render(template: &str) -> String {
        let show = |piece| match piece {
            Piece::Literal(text) => text.to_owned(),
            Piece::Placeholder { name, default } => format!("<{name}|{}>", default.unwrap_or("-")),
        };
        pieces(template).into_iter().map(show).collect()
    }

    #[test]
    fn only_names_in_braces_are_placeholders() {
        assert_eq!(render("gpu:{N}/{P:-a b}{Q:-}"), "gpu:<N|->/<P|a b><Q|>");
        assert_eq!(render(r#"{"a":{"b":{N}}} ${{HOME}} {} {1}"#), r#"{"a":{"b":<N|->}} ${HOME} {} {1}"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn escaped_text_comes_back_as_it_was(text in "[{}aé:-]{0,14}") {
            prop_assert_eq!(render(&escape(&text)), text);
        }

        #[test]
        fn nothing_but_braces_is_ever_dropped(template in "[{}aé:-]{0,14}") {
            let spell = |piece| match piece {
                Piece::Literal(text) => text.to_owned(),
                Piece::Placeholder { name, default } => default.map_or(name.to_owned(), |text| format!("{name}:-{text}")),
            };
            let spelled: String = pieces(&template).into_iter().map(spell).collect();
            prop_assert_eq!(spelled.replace(['{', '}'], ""), template.replace(['{', '}'], ""));
        }
    }
}
