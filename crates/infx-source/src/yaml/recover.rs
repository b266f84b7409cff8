//! Carrying on after a syntax error, so that one broken entry hides no other.
//!
//! The text is cut at its top-level entries. Those that do not parse alone are reported and
//! overwritten with spaces, which keeps every offset, and the rest is parsed as a whole.

use std::collections::HashSet;
use std::ops::Range;

use granit_parser::ErrorKind;

use super::build::{self, Cause, Failure};
use super::document::Tree;
use super::syntax::explain;
use crate::{Diagnostic, Findings, MAX_FILE_BYTES, Source};

/// Recovery parses the text twice more, which is not worth the wait for a file far beyond real use.
const MAX_RECOVERED_BYTES: usize = MAX_FILE_BYTES / 4;

pub(super) fn parse(source: &Source) -> (Tree, Findings) {
    let whole = source.body_start()..source.text().len();
    let attempt = if whole.len() > MAX_FILE_BYTES {
        Err(Failure { offset: 0, cause: Cause::TooLarge })
    } else {
        build::build(source.text(), whole.clone(), &|_| false)
    };
    let failure = match attempt {
        Ok(tree) => return (tree, Findings::new()),
        Err(failure) => failure,
    };
    let first_error = || explain(source, source.text(), whole.clone(), &failure);
    if whole.len() > MAX_RECOVERED_BYTES || matches!(failure.cause, Cause::TooLarge) {
        return (build::empty(), first_error().into());
    }

    let mut text = source.text().to_owned();
    let mut findings = Findings::new();
    if matches!(failure.cause, Cause::SecondDocument) {
        findings.push(first_error());
        blank(&mut text, failure.offset..whole.end);
    }
    blank_conflicts(source, &mut text, &mut findings);
    let anchors = anchor_names(source.text());
    let is_anchored = |name: &str| anchors.contains(name);
    let blocks = blocks(&text, whole.start);
    let preamble = whole.start..blocks.first().map_or(whole.start, |first| first.start);
    if let Some(indented) = indented_line(source, &text, preamble.clone()) {
        findings.push(indented);
        blank(&mut text, preamble);
    }
    for block in blocks {
        if findings.len() >= Findings::LIMIT {
            return (build::empty(), findings);
        }
        match build::build(&text, block.clone(), &is_anchored) {
            Err(broken) => findings.push(explain(source, &text, block.clone(), &broken)),
            Ok(tree) if is_bare_scalar(&tree) => findings.push(explain(source, &text, block.clone(), &no_key(&block))),
            Ok(_) => continue,
        }
        blank(&mut text, block);
    }
    let rest = build::build(&text, whole.clone(), &is_anchored);
    if findings.is_empty() {
        findings.push(first_error());
    }
    (rest.unwrap_or_else(|_| build::empty()), findings)
}

/// The top-level key whose entry holds `offset`, judged from the lines alone: it need not parse.
pub fn top_level_key_at(source: &Source, offset: usize) -> Option<&str> {
    let line_end = source.line(source.at(offset..offset).line()).span().end;
    let before = &source.text()[source.body_start()..line_end];
    let line = before.rsplit(['\n', '\r']).find(|line| starts_block(line))?;
    let key = line.split_once(": ").map(|(key, _)| key).or_else(|| line.trim_end().strip_suffix(':'))?;
    Some(key.trim().trim_matches(['"', '\'']))
}

/// Every word after an `&`. A false match only hides an undefined-alias error until the next run.
fn anchor_names(text: &str) -> HashSet<&str> {
    text.split('&').skip(1).filter_map(|rest| rest.split([' ', '\t', '\r', '\n', ',', ']', '}']).next()).collect()
}

/// Content before the first top-level line. The parser takes it for the top level, and blames the real one.
fn indented_line(source: &Source, text: &str, preamble: Range<usize>) -> Option<Diagnostic> {
    let has_content = |line: &str| line.starts_with(' ') && line.trim_start().starts_with(|first| first != '#');
    let (offset, line) = lines(&text[..preamble.end], preamble.start).find(|(_, line)| has_content(line))?;
    let indentation = source.at(offset..offset + line.len() - line.trim_start().len());
    let found =
        Diagnostic::error("yaml-syntax", indentation, "the file's first entry is indented, and later ones are not");
    Some(found.with_help("start this line in the first column"))
}

fn is_bare_scalar(tree: &Tree) -> bool {
    let root = &tree.nodes[tree.root as usize];
    matches!(root.kind, super::document::Kind::Scalar { .. }) && !root.content.range().is_empty()
}

fn no_key(block: &Range<usize>) -> Failure {
    Failure { offset: block.start, cause: Cause::Syntax(ErrorKind::SimpleKeyExpected) }
}

/// Each line, with its line end, and its offset.
fn lines(text: &str, start: usize) -> impl Iterator<Item = (usize, &str)> {
    text[start..]
        .split_inclusive(['\n', '\r'])
        .scan(start, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}

fn starts_block(line: &str) -> bool {
    let is_marker =
        ["---", "...", "<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|mark| line.starts_with(mark));
    !is_marker && line.starts_with(|first: char| !first.is_whitespace() && !matches!(first, '#' | '%' | ']' | '}'))
}

fn blocks(text: &str, start: usize) -> Vec<Range<usize>> {
    let first_is_item = lines(text, start).find(|(_, line)| starts_block(line)).map(|(_, line)| line.starts_with('-'));
    // Below a key, a list's dashes may stand in the first column too.
    let is_start = |line: &str| starts_block(line) && Some(line.starts_with('-')) == first_is_item;
    let mut cuts: Vec<usize> = lines(text, start).filter(|(_, line)| is_start(line)).map(|(at, _)| at).collect();
    let is_flow = cuts.first().is_some_and(|&first| text[first..].starts_with(['{', '[']));
    if cuts.is_empty() || is_flow {
        cuts = vec![start];
    }
    cuts.push(text.len());
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// Reports each merge conflict once, and keeps only its first side.
fn blank_conflicts(source: &Source, text: &mut String, findings: &mut Findings) {
    let is_marker = |line: &str, mark: &str| {
        line.strip_prefix(mark).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\r', '\n']))
    };
    let (mut in_conflict, mut in_other_side) = (false, false);
    for (offset, line) in lines(source.text(), source.body_start()) {
        let (opens, closes) = (is_marker(line, "<<<<<<<"), is_marker(line, ">>>>>>>"));
        let divides = is_marker(line, "=======") || is_marker(line, "|||||||");
        if (opens || (!in_conflict && (closes || divides))) && findings.len() < Findings::LIMIT {
            let marker = source.at(offset..offset + line.trim_end().len());
            let found = Diagnostic::error("conflict-marker", marker, "unresolved merge conflict");
            findings.push(found.with_help("keep the lines you want, and delete the conflict markers"));
        }
        in_conflict = (in_conflict || opens) && !closes;
        in_other_side = in_conflict && (in_other_side || divides);
        if opens || closes || divides || in_other_side {
            blank(text, offset..offset + line.len());
        }
    }
}

fn blank(text: &mut String, range: Range<usize>) {
    let spaces: String = text[range.clone()]
        .bytes()
        .map(|byte| if matches!(byte, b'\n' | b'\r') { char::from(byte) } else { ' ' })
        .collect();
    text.replace_range(range, &spaces);
}
