//! An endless text of code, logs, diffs and talk about them, in pieces that each begin with a space.
//!
//! In a snippet, `$a`, `$b` and `$c` are nouns (`$A`, `$B` and `$C` in capitals), `$v` is a verb, and `$1` and `$2`
//! are numbers. A piece has one of them at most, so there are only a few thousand different pieces to tokenize.

use crate::replay::random::SplitMix;

const SNIPPETS: &str = include_str!("snippets.txt");
const NOUNS: [&str; CHOICES] = [
    "account", "batch", "bucket", "buffer", "cache", "channel", "client", "column", "cursor", "device", "entry",
    "event", "filter", "frame", "header", "index", "invoice", "job", "layer", "lease", "node", "order", "packet",
    "policy", "queue", "record", "route", "schema", "shard", "socket", "ticket", "window",
];
const VERBS: [&str; CHOICES] = [
    "apply", "build", "check", "close", "collect", "compare", "convert", "copy", "count", "decode", "drain", "encode",
    "fetch", "find", "flush", "format", "insert", "load", "merge", "move", "parse", "refresh", "remove", "render",
    "reset", "resolve", "retry", "save", "scan", "split", "update", "validate",
];
const CHOICES: usize = 32;
const SLOTS: [&str; 6] = ["aA", "bB", "cC", "v", "1", "2"];

/// A piece of a snippet, and one choice for its slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct PieceId {
    form: usize,
    choice: usize,
}

impl PieceId {
    /// Below [`Pieces::count`].
    pub(super) fn index(self) -> usize {
        self.form * CHOICES + self.choice
    }
}

struct Form {
    text: &'static str,
    /// Where its `$` is, and which of [`SLOTS`] that names.
    slot: Option<(usize, usize)>,
}

pub(super) struct Pieces {
    forms: Vec<Form>,
    snippets: Vec<Vec<usize>>,
    random: SplitMix,
    /// The current snippet, the place in it, and the choice for each slot.
    snippet: usize,
    place: usize,
    choices: [usize; SLOTS.len()],
}

impl Pieces {
    pub(super) fn new() -> Self {
        let mut forms = Vec::<Form>::new();
        let mut form_of = |text| {
            forms.iter().position(|form| form.text == text).unwrap_or_else(|| {
                forms.push(Form::new(text));
                forms.len() - 1
            })
        };
        let snippets = SNIPPETS.trim_end().split("\n====\n").map(|snippet| cut(snippet).map(&mut form_of).collect());
        let snippets = snippets.collect();
        Self { forms, snippets, random: SplitMix(0), snippet: 0, place: usize::MAX, choices: Default::default() }
    }

    pub(super) fn count(&self) -> usize {
        self.forms.len() * CHOICES
    }

    pub(super) fn next(&mut self) -> PieceId {
        if self.place >= self.snippets[self.snippet].len() {
            (self.snippet, self.place) = (self.random.below(self.snippets.len()), 0);
            self.choices = std::array::from_fn(|_| self.random.below(CHOICES));
        }
        let form = self.snippets[self.snippet][self.place];
        self.place += 1;
        PieceId { form, choice: self.forms[form].slot.map_or(0, |(_, slot)| self.choices[slot]) }
    }

    pub(super) fn text(&self, PieceId { form, choice }: PieceId) -> String {
        let Form { text, slot } = self.forms[form];
        let Some((at, _)) = slot else { return text.to_owned() };
        let word = match text.as_bytes()[at + 1] {
            b'a'..=b'c' => NOUNS[choice].to_owned(),
            b'A'..=b'C' => NOUNS[choice][..1].to_uppercase() + &NOUNS[choice][1..],
            b'v' => VERBS[choice].to_owned(),
            _ => (choice * choice / 2 + choice + 2).to_string(),
        };
        [&text[..at], &word, &text[at + 2..]].concat()
    }
}

impl Form {
    fn new(text: &'static str) -> Self {
        let slot =
            |(at, _)| Some((at, SLOTS.iter().position(|names| text[at + 1..].starts_with(|c| names.contains(c)))?));
        Self { text, slot: text.match_indices('$').find_map(slot) }
    }
}

/// Cuts before each space that follows something visible. No common tokenizer has a token that spans such a place.
fn cut(snippet: &str) -> impl Iterator<Item = &str> {
    let bytes = snippet.as_bytes();
    let ends = (1..bytes.len()).filter(|&at| bytes[at] == b' ' && bytes[at - 1].is_ascii_graphic());
    let mut start = 0;
    ends.chain([bytes.len()]).map(move |end| &snippet[std::mem::replace(&mut start, end)..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_piece_begins_with_a_space_ends_visibly_and_has_no_slot_left() {
        let pieces = Pieces::new();
        for form in 0..pieces.forms.len() {
            let text = pieces.text(PieceId { form, choice: 0 });
            assert!(text.is_ascii() && text.starts_with(' ') && text.trim_end() == text, "{text:?}");
            assert!(Form::new(text.clone().leak()).slot.is_none(), "{text:?}");
        }
    }
}
