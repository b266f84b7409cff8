//! Naming the cause of a syntax error, which is seldom what the parser tripped over.

use std::ops::Range;

use granit_parser::ErrorKind;

use super::build::{self, Cause, Failure};
use super::{MAX_DEPTH, MAX_NODES};
use crate::stray::Stray;
use crate::suggest::excerpt;
use crate::{Diagnostic, Location, MAX_FILE_BYTES, Source};

/// Testing a guess means parsing the block again.
const MAX_GUESSED_BYTES: usize = 1 << 20;

/// The error for a `failure` in `text[block]`. `text` is the source's, perhaps with parts blanked.
pub(super) fn explain(source: &Source, text: &str, block: Range<usize>, failure: &Failure) -> Diagnostic {
    // An error at the very end belongs to the last line that has anything on it.
    let last = block.start + text[block.clone()].trim_end().len().saturating_sub(1);
    let offset = failure.offset.min(last);
    let place = source.at(offset..offset + 1);
    let syntax = |message: String| Diagnostic::error("yaml-syntax", place.clone(), message);
    let limit = |message: String| Diagnostic::error("limit-exceeded", place.clone(), message);
    match &failure.cause {
        _ if source.line(place.line()).text().starts_with("```") => {
            syntax("this is a Markdown code fence".to_owned()).with_help("delete the line")
        }
        Cause::Syntax(kind) => look_alike(text, block.clone(), &place)
            .or_else(|| common_typo(kind, text, block, &place))
            .unwrap_or_else(|| syntax(kind.to_string()).with_optional_help(advice(kind).map(str::to_owned))),
        Cause::StrayInKey(stray) => stray.diagnostic(source, offset),
        Cause::SecondDocument => {
            let found = Diagnostic::error(
                "multiple-documents",
                source.line(place.line()),
                "a second YAML document starts here",
            );
            found.with_help("a file holds one document: delete the `---`, or split the file")
        }
        Cause::CollectionAsKey => syntax("a key must be a single value, not a list or mapping".to_owned())
            .with_help("if the brackets are part of the text, put it in quotes"),
        Cause::MergeOfNonMapping => {
            syntax("`<<` merges only a mapping or a list of mappings".to_owned()).with_help("write `<<: *anchor`")
        }
        Cause::RecursiveAlias => syntax("this alias is inside the value that it refers to".to_owned()),
        Cause::UnknownTag(tag) => syntax(format!("unknown tag `{}`", excerpt(tag)))
            .with_help("if the `!` is part of the text, put it in quotes"),
        Cause::TooDeep => limit(format!("nesting is deeper than the limit of {MAX_DEPTH} levels")),
        Cause::TooLarge => limit(format!(
            "with aliases expanded, the file exceeds the limit of {MAX_NODES} values or {} MiB of text",
            4 * (MAX_FILE_BYTES >> 20)
        )),
    }
}

/// A tab or look-alike character on the error's line or the one before.
fn look_alike(text: &str, block: Range<usize>, error: &Location) -> Option<Diagnostic> {
    let source = error.source();
    let lines = [error.line(), error.line() - 1, error.line() + 1].map(|number| source.line(number).span());
    let mut lines = lines.into_iter().filter(|line| block.start <= line.start && line.end <= block.end);
    lines.find_map(|line| {
        let written = &text[line.clone()];
        let indentation = &written[..written.len() - written.trim_start_matches([' ', '\t']).len()];
        if let Some(tab) = indentation.find('\t').filter(|_| indentation.len() < written.len()) {
            let place = source.at(line.start + tab..line.start + tab + 1);
            let found = Diagnostic::error("tab-indentation", place, "this line is indented with a tab");
            return Some(found.with_help("indent with spaces"));
        }
        let (at, stray) = Stray::first_in(written).filter(|_| block.len() <= MAX_GUESSED_BYTES)?;
        // Such characters are fine in prose, so one is blamed only if mending it gets the parser further.
        let mended = [&text[block.start..line.start], &Stray::mend(written), &text[line.end..block.end]].concat();
        let lines_read = |failure: Failure| mended[..mended.floor_char_boundary(failure.offset)].matches('\n').count();
        let lines_before = text[block.start..error.span().start.max(block.start)].matches('\n').count();
        let helps =
            build::build(&mended, 0..mended.len(), &|_| true).err().is_none_or(|next| lines_read(next) > lines_before);
        helps.then(|| stray.diagnostic(source, line.start + at))
    })
}

/// Typing errors for which the parser's own words, or its position, would mislead.
fn common_typo(kind: &ErrorKind, text: &str, block: Range<usize>, error: &Location) -> Option<Diagnostic> {
    let found = |place, message, help| Some(Diagnostic::error("yaml-syntax", place, message).with_help(help));
    let before = text.get(block.start..error.span().start)?;
    let above = before.rsplit('\n').skip(1).zip(1..).find(|(line, _)| has_content(line));
    let is_bare_word = |line: &str| {
        line.starts_with(char::is_alphanumeric)
            && line.trim_end().chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
    };
    match (kind, above) {
        _ if error.text() == "," && before.trim_end_matches(' ').ends_with(['}', ']']) && is_outside_brackets(kind) => {
            found(error.clone(), "a comma follows a value that is not inside brackets", "delete the comma")
        }
        (ErrorKind::MappingValueNotAllowed | ErrorKind::ExpectedDocumentStart, Some((line, distance)))
            if is_bare_word(line) =>
        {
            let key = error.source().line(error.line().saturating_sub(distance));
            found(key, "this key has no colon", "add `:` after it")
        }
        _ => None,
    }
}

fn has_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

fn is_outside_brackets(kind: &ErrorKind) -> bool {
    matches!(kind, ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry)
}

fn advice(kind: &ErrorKind) -> Option<&'static str> {
    use ErrorKind as K;
    Some(match kind {
        K::MappingValueNotAllowed | K::InvalidColonPlacement | K::MappingKeyNotAllowed => {
            "check this line's indentation; if `: ` is part of a value, put the value in quotes"
        }
        K::SimpleKeyExpected | K::InvalidSimpleKey => "write `key: value`, with a space after the colon",
        K::ExpectedBlockMappingKey
        | K::ExpectedBlockSequenceEntry
        | K::InvalidIndentation
        | K::BlockSequenceEntryNotAllowed => "indent this line like the others of its level",
        K::ExpectedFlowMappingSeparator | K::ExpectedFlowSequenceSeparator => {
            "add the missing comma or closing bracket"
        }
        K::UnclosedFlowCollection { .. } | K::MismatchedFlowCollectionEnd { .. } | K::BlockEntryInFlowCollection => {
            "close each `{` with `}` and each `[` with `]`"
        }
        K::UnclosedQuotedScalar | K::InvalidQuotedScalarIndent => "add the closing quote",
        K::InvalidTrailingDoubleQuotedScalar => "inside double quotes, write a quote as `\\\"`",
        K::InvalidTrailingSingleQuotedScalar => "inside single quotes, write a quote as `''`",
        K::UnknownQuotedScalarEscape => "inside double quotes, write a backslash as `\\\\`",
        K::UnknownAnchor => "define the anchor with `&name` first; if the `*` is part of the text, put it in quotes",
        K::UnexpectedCharacter { character } if character.is_control() => "delete this control character",
        K::UnexpectedCharacter { .. } | K::MissingAnchorOrAliasName => {
            "if this is part of a value, put the value in quotes"
        }
        _ => return None,
    })
}
