//! Shell scripts, read with the tree-sitter-bash grammar and never run.
//!
//! A [`Script`] lists its commands, for rules that ask what a script could do. [`trace`] follows one with a job's
//! variables, for rules that ask what it does do. Any text can be read.

mod parse;
mod paths;
mod syntax;
#[cfg(test)]
mod tests;
pub(crate) mod trace;
mod words;

use std::collections::HashMap;

use infx_source::{Location, Source};

pub(crate) use self::parse::{SyntaxError, SyntaxErrorKind};
pub(crate) use self::paths::{files_named_by, is_script};
pub(crate) use self::syntax::{Command, Word, assignment_in};

/// A script that has been read.
#[derive(Debug)]
pub(crate) struct Script {
    source: Source,
    parsed: parse::Parsed,
    /// The first value that each variable is given, as it is written.
    assigned: HashMap<String, String>,
}

impl Script {
    pub(crate) fn parse(source: Source) -> Self {
        let parsed = parse::parse(source.text());
        let assignments = parsed.commands.iter().flat_map(|command| &command.assignments).rev();
        let value = |it: &syntax::Assignment| it.values.first().map(|word| word.text.clone()).unwrap_or_default();
        let assigned = assignments.map(|it| (it.name.clone(), value(it))).collect();
        Self { source, parsed, assigned }
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn path(&self) -> &str {
        self.source.path()
    }

    /// Every command, those in `$(…)` too.
    pub(crate) fn commands(&self) -> &[Command] {
        &self.parsed.commands
    }

    pub(crate) fn syntax_error(&self) -> Option<&SyntaxError> {
        self.parsed.error.as_ref()
    }

    /// Every `\` that was meant to continue a line, and escapes a blank instead.
    pub(crate) fn broken_continuations(&self) -> impl Iterator<Item = Location> {
        let text = self.source.text();
        let is_broken = move |&at: &usize| {
            let (after, rest) = (&text[at + 1..], text[at + 1..].trim_start_matches([' ', '\t']));
            let ends_line = rest.starts_with(['\n', '\r']) || (rest.starts_with('#') && after.len() > rest.len());
            let is_escaped = || text[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
            after.len() > rest.len() && ends_line && !is_escaped()
        };
        let is_code = |at: &usize| !self.parsed.comments.iter().chain(&self.parsed.quoted).any(|it| it.contains(at));
        let candidates =
            memchr::memchr_iter(b'\\', text.as_bytes()).filter(is_broken).take(infx_source::Findings::LIMIT);
        candidates.filter(is_code).map(|at| self.source.at(at..at + 2))
    }

    /// Whether there is nothing but comments to judge.
    pub(crate) fn is_blank(&self) -> bool {
        self.commands().is_empty()
    }

    pub(crate) fn locate(&self, word: &Word) -> Location {
        self.source.at(word.span.clone())
    }

    /// Whether `needle` stands in a word or a here-document, outside comments and messages.
    pub(crate) fn mentions(&self, needle: &str) -> bool {
        let has_it = |it: &Command| it.words().any(|word| word.text.contains(needle)) || it.input().contains(needle);
        self.commands().iter().any(|command| has_it(command) && !command.is_message())
    }

    /// Whether any command, on whichever branch, gives this variable a value.
    pub(crate) fn assigns(&self, name: &str) -> bool {
        self.assigned.contains_key(name)
    }

    /// The word, with each variable replaced by the first value that the script assigns to it, if there is one.
    pub(crate) fn expand(&self, word: &Word) -> String {
        let of_part = |part: &syntax::Part| match &part.kind {
            syntax::PartKind::Parameter(it) if it.operator.is_empty() && self.assigns(&it.name) => {
                self.assigned[&it.name].as_str()
            }
            _ => &self.source.text()[part.span.clone()],
        };
        word.parts.iter().map(of_part).collect()
    }

    /// Whether this is where the benchmark client is wrapped, so that it names flags without passing them.
    pub(crate) fn is_library(&self) -> bool {
        self.parsed.patterns.iter().any(|pattern| pattern == "--use-chat-template")
    }

    /// Whether the two differ only in comments, layout and the nodes that they avoid. If comments are all they have,
    /// those count.
    pub(crate) fn acts_like(&self, other: &Self) -> bool {
        self.source.text() == other.source.text() || (!self.is_blank() && self.code_lines() == other.code_lines())
    }

    /// The lines without comments, indentation and exclusions of nodes.
    fn code_lines(&self) -> Vec<String> {
        let text = self.source.text();
        let exclusions = self.commands().iter().flat_map(Command::node_exclusions).map(|span| {
            let before = text[..span.start].trim_end_matches([' ', '\t']);
            before.strip_suffix("\\\n").unwrap_or(before).trim_end_matches([' ', '\t']).len()..span.end
        });
        let mut left_out: Vec<_> = exclusions.chain(self.parsed.comments.iter().cloned()).collect();
        left_out.sort_by_key(|span| span.start);
        let starts = std::iter::once(text.len() - self.source.body().len()).chain(left_out.iter().map(|it| it.end));
        let ends = left_out.iter().map(|it| it.start).chain([text.len()]);
        let code: String = starts.zip(ends).filter_map(|(start, end)| text.get(start..end)).collect();
        code.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }
}
