//! Proves that a tokenizer lets text be cut at its cut points.
//!
//! A *cut point* is the place before a space that follows *ink*: any character but white space and controls.
//! Most tokenizers never put both sides of a cut point into one word, so the ids of a text are the ids of its
//! parts. That is worked out from the split patterns themselves, so it needs no list of models.

use regex_syntax::hir::{Class, Hir, HirKind};
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{AddedToken, NormalizerWrapper, PreTokenizerWrapper, SplitDelimiterBehavior};

/// How the patterns of GPT-2 and its heirs end. It matches wherever there is a space, and looks ahead only
/// from behind white space, which is never at a cut point.
const WHITESPACE_RULE: &str = r"|\s+(?!\S)|\s+";

/// What one step of pre-tokenizing does with a cut point.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// It always ends a word there.
    Splits,
    /// It does the same to both sides, whether they are cut apart or not.
    Ignores,
    Unknown,
}

/// Whether the space at byte `at` is a cut point.
pub(super) fn follows_ink(text: &str, at: usize) -> bool {
    text[..at].chars().next_back().is_some_and(is_ink)
}

fn is_ink(character: char) -> bool {
    !character.is_whitespace() && !character.is_control()
}

fn has_cut_point(text: &str) -> bool {
    text.match_indices(' ').any(|(at, _)| follows_ink(text, at))
}

/// Whether cutting a text at cut points is sure to leave its ids unchanged.
pub(super) fn are_safe(tokenizer: &tokenizers::Tokenizer) -> bool {
    let steps = steps(tokenizer);
    steps.iter().map(|step| effect(step)).find(|&effect| effect != Effect::Ignores) == Some(Effect::Splits)
        // Metaspace treats the first word of a text differently.
        && !steps.iter().any(|step| matches!(step, PreTokenizerWrapper::Metaspace(_)))
        && tokenizer.get_normalizer().is_none_or(keeps_cut_points)
        && !tokenizer.get_added_vocabulary().get_added_tokens_decoder().values().any(spans_a_cut_point)
}

/// The steps of pre-tokenizing, in order.
pub(super) fn steps(tokenizer: &tokenizers::Tokenizer) -> Vec<&PreTokenizerWrapper> {
    let mut steps = Vec::new();
    if let Some(pre_tokenizer) = tokenizer.get_pre_tokenizer() {
        flatten(pre_tokenizer, &mut steps);
    }
    steps
}

fn flatten<'a>(step: &'a PreTokenizerWrapper, steps: &mut Vec<&'a PreTokenizerWrapper>) {
    match step {
        PreTokenizerWrapper::Sequence(inner) => inner.as_ref().iter().for_each(|step| flatten(step, steps)),
        _ => steps.push(step),
    }
}

fn keeps_cut_points(normalizer: &NormalizerWrapper) -> bool {
    match normalizer {
        NormalizerWrapper::NFC(_) => true,
        NormalizerWrapper::Sequence(inner) => inner.as_ref().iter().all(keeps_cut_points),
        _ => false,
    }
}

fn spans_a_cut_point(token: &AddedToken) -> bool {
    token.rstrip || token.single_word || has_cut_point(&token.content)
}

/// The step, if it makes a word of each match of a pattern, and keeps or drops what lies between.
pub(super) fn word_splitter(step: &PreTokenizerWrapper) -> Option<&Split> {
    let PreTokenizerWrapper::Split(split) = step else { return None };
    let keeps_matches = split.behavior == SplitDelimiterBehavior::Removed && split.invert;
    (keeps_matches || split.behavior == SplitDelimiterBehavior::Isolated).then_some(split)
}

fn effect(step: &PreTokenizerWrapper) -> Effect {
    match (step, word_splitter(step)) {
        (PreTokenizerWrapper::ByteLevel(byte_level), _) if byte_level.use_regex => Effect::Splits,
        (PreTokenizerWrapper::Digits(_), _) => Effect::Ignores,
        (_, Some(Split { pattern: SplitPattern::Regex(pattern), .. })) => pattern_effect(pattern),
        _ => Effect::Unknown,
    }
}

fn pattern_effect(pattern: &str) -> Effect {
    let (rest, effect) = match pattern.strip_suffix(WHITESPACE_RULE) {
        Some(rest) => (rest, Effect::Splits),
        None => (pattern, Effect::Ignores),
    };
    match regex_syntax::parse(rest).ok().and_then(|hir| Ends::of(&hir)) {
        Some(ends) if !ends.empty => effect,
        _ => Effect::Unknown,
    }
}

/// What the matches of a pattern may be like at their ends.
#[derive(Debug, Clone, Copy)]
struct Ends {
    empty: bool,
    starts_with_space: bool,
    ends_with_ink: bool,
}

impl Ends {
    const EMPTY: Self = Self { empty: true, starts_with_space: false, ends_with_ink: false };
    const NOTHING: Self = Self { empty: false, ..Self::EMPTY };

    /// `None` if a match may hold a cut point, or depends on the text around it.
    fn of(hir: &Hir) -> Option<Self> {
        match hir.kind() {
            HirKind::Empty => Some(Self::EMPTY),
            HirKind::Literal(literal) => {
                let mut characters = str::from_utf8(&literal.0).ok()?.chars();
                characters.try_fold(Self::EMPTY, |ends, character| ends.then(Self::of_range(character, character)))
            }
            HirKind::Class(Class::Unicode(class)) => {
                Some(class.iter().map(|range| Self::of_range(range.start(), range.end())).fold(Self::NOTHING, Self::or))
            }
            HirKind::Class(Class::Bytes(_)) | HirKind::Look(_) => None,
            HirKind::Repetition(repetition) => {
                let once = Self::of(&repetition.sub)?;
                let repeated = if repetition.max == Some(1) { once } else { once.then(once)? };
                Some(if repetition.min == 0 { repeated.or(Self::EMPTY) } else { repeated })
            }
            HirKind::Capture(capture) => Self::of(&capture.sub),
            HirKind::Concat(parts) => parts.iter().try_fold(Self::EMPTY, |ends, part| ends.then(Self::of(part)?)),
            HirKind::Alternation(parts) => {
                parts.iter().try_fold(Self::NOTHING, |ends, part| Some(ends.or(Self::of(part)?)))
            }
        }
    }

    fn of_range(first: char, last: char) -> Self {
        Self {
            empty: false,
            starts_with_space: (first..=last).contains(&' '),
            ends_with_ink: (first..=last).any(is_ink),
        }
    }

    fn then(self, next: Self) -> Option<Self> {
        (!(self.ends_with_ink && next.starts_with_space)).then_some(Self {
            empty: self.empty && next.empty,
            starts_with_space: self.starts_with_space || (self.empty && next.starts_with_space),
            ends_with_ink: next.ends_with_ink || (next.empty && self.ends_with_ink),
        })
    }

    fn or(self, other: Self) -> Self {
        Self {
            empty: self.empty || other.empty,
            starts_with_space: self.starts_with_space || other.starts_with_space,
            ends_with_ink: self.ends_with_ink || other.ends_with_ink,
        }
    }
}
