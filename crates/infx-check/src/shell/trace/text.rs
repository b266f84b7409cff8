//! Text that a script has put together, with its gaps and the place of each piece.

use std::ops::Range;

use infx_source::Location;

// The gaps are private-use characters, so that text with gaps can still be split, or parsed as YAML.

/// Stands for text that comes from outside the script.
const UNKNOWN: char = '\u{e000}';
/// The same, where the shell splits it into any number of words.
const UNKNOWN_WORDS: char = '\u{e001}';
/// Stands before a word that is there on only some of the branches that the script may take.
const MAYBE: char = '\u{e002}';

/// Longer text becomes unknown, so that no script can fill the memory by doubling a variable.
const MAX_BYTES: usize = 1 << 16;

/// Whether `text` has no gap.
pub(crate) fn is_known(text: &str) -> bool {
    text.is_ascii() || !text.contains([UNKNOWN, UNKNOWN_WORDS, MAYBE])
}

/// Whether `word` may be absent, and the word itself.
pub(crate) fn split_maybe(word: &str) -> (bool, &str) {
    (word.starts_with(MAYBE), word.trim_start_matches(MAYBE))
}

/// Whether `text` starts with something from outside the script.
pub(crate) fn starts_unknown(text: &str) -> bool {
    split_maybe(text).1.starts_with([UNKNOWN, UNKNOWN_WORDS])
}

/// What follows the last gap.
pub(crate) fn known_tail(text: &str) -> &str {
    text.rsplit([UNKNOWN, UNKNOWN_WORDS, MAYBE]).next().unwrap_or_default()
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    string: String,
    /// Where each piece starts in `string`, and where it was written.
    origins: Vec<(usize, Location)>,
}

impl Text {
    /// Text that no script wrote, such as a job's variable.
    pub(crate) fn new(string: impl Into<String>) -> Self {
        Self { string: string.into(), origins: Vec::new() }
    }

    pub(crate) fn written_at(place: Location) -> Self {
        Self { string: place.text().to_owned(), origins: vec![(0, place)] }
    }

    pub(super) fn unknown() -> Self {
        Self::new(UNKNOWN)
    }

    pub(super) fn unknown_words() -> Self {
        Self::new(UNKNOWN_WORDS)
    }

    /// Unknown text that equals only itself, such as the name of a temporary file.
    pub(super) fn unknown_named(name: impl std::fmt::Display) -> Self {
        Self::new(format!("{UNKNOWN}{name}{UNKNOWN}"))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.string
    }

    /// The text, if it has no gap.
    pub(crate) fn known(&self) -> Option<&str> {
        Some(self.as_str()).filter(|text| is_known(text))
    }

    /// Whether this stands for any number of words.
    pub(crate) fn may_split(&self) -> bool {
        self.string.contains(UNKNOWN_WORDS)
    }

    /// Where the text at `range` was written.
    pub(crate) fn locate(&self, range: Range<usize>) -> Option<Location> {
        let (start, place) = self.origins.iter().rfind(|(start, _)| *start <= range.start).or(self.origins.first())?;
        let is_verbatim = range.start >= *start && self.string[*start..].starts_with(place.text());
        let shifted = |offset: usize| (place.span().start + offset - start).min(place.span().end);
        Some(if is_verbatim { place.source().at(shifted(range.start)..shifted(range.end)) } else { place.clone() })
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        let first = self.locate(range.clone()).map(|place| (0, place));
        let rest = self.origins.iter().filter(|(start, _)| range.start < *start && *start < range.end);
        let origins = first.into_iter().chain(rest.map(|(start, place)| (start - range.start, place.clone())));
        Self { origins: origins.collect(), string: self.string[range].to_owned() }
    }

    pub(super) fn push(&mut self, other: &Self) {
        if !other.string.is_empty() && self.has_room_for(&other.string) {
            self.origins.extend(other.origins.iter().map(|(start, place)| (self.string.len() + start, place.clone())));
            self.string.push_str(&other.string);
        }
    }

    /// Adds `other`. If no script wrote it, it counts as written at `place`.
    pub(super) fn push_at(&mut self, other: &Self, place: impl FnOnce() -> Location) {
        if other.origins.is_empty() { self.push_written(&other.string, place()) } else { self.push(other) }
    }

    pub(super) fn push_written(&mut self, text: &str, place: Location) {
        if !text.is_empty() && self.has_room_for(text) {
            self.origins.push((self.string.len(), place));
            self.string.push_str(text);
        }
    }

    fn has_room_for(&mut self, text: &str) -> bool {
        let has_room = self.string.len() + text.len() <= MAX_BYTES;
        if !has_room {
            *self = Self::unknown();
        }
        has_room
    }

    pub(super) fn join(items: &[Self], separator: &str) -> Self {
        let mut joined = items.first().cloned().unwrap_or_default();
        items.iter().skip(1).flat_map(|item| [Self::new(separator), item.clone()]).for_each(|it| joined.push(&it));
        joined
    }

    /// The words that the shell makes of this when it is not in quotes.
    pub(super) fn split(&self) -> impl Iterator<Item = Self> {
        self.string.split_ascii_whitespace().map(|word| {
            let start = word.as_ptr().addr() - self.string.as_ptr().addr();
            let mut text = self.slice(start..start + word.len());
            if !is_known(word) {
                text.string = word.replace(UNKNOWN, UNKNOWN_WORDS.encode_utf8(&mut [0; 4]));
            }
            text
        })
    }

    /// The text as a file's name, which is the same in quotes and out of them.
    pub(super) fn as_path(&self) -> String {
        self.string.trim_start_matches("./").replace(UNKNOWN_WORDS, UNKNOWN.encode_utf8(&mut [0; 4]))
    }

    /// This word, marked as one that may be absent.
    pub(super) fn maybe(&self) -> Self {
        let mut marked = Self::new(if self.string.starts_with(MAYBE) { String::new() } else { MAYBE.into() });
        marked.push(self);
        marked
    }

    /// One text for both: the words that they start with alike, then all their other words, each marked.
    pub(super) fn either(&self, other: &Self) -> Self {
        if self.string == other.string {
            return self.clone();
        }
        let (a, b) = (self.string.as_bytes(), other.string.as_bytes());
        let alike = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let ends_word = |text: &[u8]| text.get(alike).is_none_or(u8::is_ascii_whitespace);
        let last_blank = || a[..alike].iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1);
        let shared = if ends_word(a) && ends_word(b) { alike } else { last_blank() };
        let mut both = self.slice(0..shared);
        for rest in [&self.string[shared..], "\n", &other.string[shared..], "\n"] {
            for word in rest.split_inclusive(|it: char| it.is_ascii_whitespace()) {
                both.push(&if word.trim().is_empty() { Self::new(word) } else { Self::new(word).maybe() });
            }
        }
        both.push(&Self::new(MAYBE));
        both
    }
}
