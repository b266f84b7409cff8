//! Shell scripts as lists of simple commands.
//!
//! Nothing is run, and control flow is not followed: the rules only ask what a script could do. Any text can be read.

mod lexer;
mod paths;
#[cfg(test)]
mod tests;

use std::ops::Range;

use infx_source::{Location, Source};

pub(crate) use self::paths::{files_named_by, is_script};

/// Words that may stand before a command's name.
const PREFIXES: [&str; 16] = [
    "!", "{", "command", "do", "elif", "else", "env", "exec", "if", "nohup", "setsid", "sudo", "then", "time", "until",
    "while",
];

/// A script that has been read.
#[derive(Debug)]
pub(crate) struct Script {
    source: Source,
    commands: Vec<Command>,
    comments: Vec<Range<usize>>,
    broken_continuations: Vec<Range<usize>>,
}

/// A simple command. The items of an array are words of the command that assigns it.
#[derive(Debug, Default)]
pub(crate) struct Command {
    pub words: Vec<Word>,
    /// The targets of its redirections.
    pub redirects: Vec<Word>,
    /// The text of its here-documents.
    pub input: String,
    /// Whether `)` or `|` follows, as after a pattern of `case`.
    pub may_be_pattern: bool,
}

/// One word, without its quotes and escapes. Expansions stay as they are written.
#[derive(Debug)]
pub(crate) struct Word {
    pub text: String,
    pub span: Range<usize>,
    /// Where in `text` the last expansion ends; 0 if it has none.
    pub literal_from: usize,
}

impl Script {
    pub(crate) fn parse(source: Source) -> Self {
        let start = source.text().len() - source.body().len();
        let lexer::Reading { commands, comments, broken_continuations } = lexer::read(source.text(), start);
        Self { source, commands, comments, broken_continuations }
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn path(&self) -> &str {
        self.source.path()
    }

    /// Every command, those in `$(…)` too.
    pub(crate) fn commands(&self) -> &[Command] {
        &self.commands
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &Word> {
        self.commands.iter().flat_map(|command| &command.words)
    }

    /// Every `\` that was meant to continue a line, and escapes a space instead.
    pub(crate) fn broken_continuations(&self) -> impl Iterator<Item = Location> {
        self.broken_continuations.iter().map(|span| self.source.at(span.clone()))
    }

    /// Whether there is nothing but comments to judge.
    pub(crate) fn is_blank(&self) -> bool {
        self.commands.is_empty()
    }

    pub(crate) fn locate(&self, word: &Word) -> Location {
        self.source.at(word.span.clone())
    }

    /// Whether `needle` stands in a word or a here-document, outside comments and messages.
    pub(crate) fn mentions(&self, needle: &str) -> bool {
        let has_it = |it: &Command| it.words.iter().any(|word| word.text.contains(needle)) || it.input.contains(needle);
        self.commands.iter().any(|command| has_it(command) && !command.is_message())
    }

    /// The word, with each variable replaced by the first value that the script assigns to it, if there is one.
    pub(crate) fn expand(&self, word: &Word) -> String {
        let mut parts = word.text.split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let braced = part.strip_prefix('{').and_then(|part| part.split_once('}'));
            let (name, rest) =
                braced.unwrap_or_else(|| part.split_at(part.find(|it| !is_in_name(it)).unwrap_or(part.len())));
            match self.words().filter_map(Word::assignment).find(|(assigned, _)| *assigned == name) {
                Some((_, value)) => text.extend([value, rest]),
                None => text.extend(["$", part]),
            }
        }
        text
    }

    /// Whether this is where the benchmark client is wrapped, so that it names flags without passing them.
    pub(crate) fn is_library(&self) -> bool {
        self.commands.iter().any(|command| command.may_be_pattern && command.program() == "--use-chat-template")
    }

    /// Whether the two differ in nothing but comments and layout. If comments are all they have, those count.
    pub(crate) fn acts_like(&self, other: &Self) -> bool {
        self.source.text() == other.source.text() || (!self.is_blank() && self.essence() == other.essence())
    }

    /// The lines without comments and indentation.
    fn essence(&self) -> Vec<&str> {
        let text = self.source.text();
        let starts =
            std::iter::once(text.len() - self.source.body().len()).chain(self.comments.iter().map(|it| it.end));
        let ends = self.comments.iter().map(|it| it.start).chain([text.len()]);
        let code = starts.zip(ends).flat_map(|(start, end)| text[start..end].lines());
        code.map(str::trim).filter(|line| !line.is_empty()).collect()
    }
}

impl Command {
    /// The name and arguments, without the keywords and assignments before them.
    pub(crate) fn invocation(&self) -> &[Word] {
        let is_prefix = |word: &Word| PREFIXES.contains(&word.text.as_str()) || word.assignment().is_some();
        let start = self.words.iter().position(|word| !is_prefix(word)).unwrap_or(self.words.len());
        let assigns_array = self.words[..start].iter().any(|word| word.text.ends_with("=("));
        if assigns_array { &[] } else { &self.words[start..] }
    }

    /// The file name of what is run; empty for an assignment.
    pub(crate) fn program(&self) -> &str {
        self.invocation().first().map_or("", Word::file_name)
    }

    pub(crate) fn arguments(&self) -> &[Word] {
        self.invocation().get(1..).unwrap_or_default()
    }

    /// The benchmark client's name and arguments, if this command starts it.
    pub(crate) fn benchmark_client(&self) -> Option<&[Word]> {
        let words = self.invocation();
        match self.program() {
            "run_benchmark_serving" if words.len() > 1 => Some(words),
            program if program.starts_with("python") => {
                words.iter().position(|word| word.file_name() == "benchmark_serving.py").map(|start| &words[start..])
            }
            _ => None,
        }
    }

    /// Whether it only prints its words for a person to read.
    pub(crate) fn is_message(&self) -> bool {
        self.program() == "echo" && self.redirects.iter().all(|target| matches!(target.text.as_str(), "1" | "2"))
    }
}

impl Word {
    pub(crate) fn is_literal(&self) -> bool {
        self.literal_from == 0
    }

    /// What follows the last expansion.
    pub(crate) fn literal_tail(&self) -> &str {
        &self.text[self.literal_from..]
    }

    pub(crate) fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// The name and value of `NAME=value` or `NAME+=value`.
    pub(crate) fn assignment(&self) -> Option<(&str, &str)> {
        let (name, value) = self.text.split_once('=')?;
        let name = name.strip_suffix('+').unwrap_or(name);
        let is_name = !name.is_empty() && name.chars().all(is_in_name);
        is_name.then_some((name, value))
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
