//! Text in which some values are known only while a job runs.

use std::fmt;
use std::path::Path;

use serde::{Serialize, Serializer};

/// A value that is known only while the job runs. A plan shows it as `{name}`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Deferred {
    JobId,
    RunId,
    Port,
    ModelPath,
    /// The nodes to avoid that Slurm knows, joined with commas.
    ExcludedNodes,
    /// A node of the allocation, counted from 0.
    Node(usize),
    /// The name of a collected file.
    File,
    /// The name of the folder that holds a collected file.
    Folder,
    /// A value that a driver binds itself.
    Driver(String),
}

impl fmt::Display for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::JobId => "job_id",
            Self::RunId => "run_id",
            Self::Port => "port",
            Self::ModelPath => "model_path",
            Self::ExcludedNodes => "excluded_nodes",
            Self::Node(index) => return write!(f, "node_{index}"),
            Self::File => "file",
            Self::Folder => "folder",
            Self::Driver(name) => name,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Literal(String),
    Deferred(Deferred),
}

/// Literal text and [`Deferred`] values. The two are kept apart, so braces in a job's own values mean nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Text(Vec<Part>);

/// Joins anything that converts to [`Text`] into one.
macro_rules! text {
    ($($part:expr),+ $(,)?) => { $crate::text::Text::default()$(.then($part))+ };
}

/// An argument list, from anything that converts to [`Text`].
macro_rules! argv {
    ($($word:expr),* $(,)?) => { vec![$($crate::text::Text::from($word)),*] };
}

pub(crate) use {argv, text};

impl Text {
    pub(crate) fn then(mut self, next: impl Into<Self>) -> Self {
        for part in next.into().0 {
            match (self.0.last_mut(), part) {
                (Some(Part::Literal(last)), Part::Literal(more)) => last.push_str(&more),
                (_, part) => self.0.push(part),
            }
        }
        self
    }

    pub(crate) fn join(texts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        texts.into_iter().reduce(|joined, next| joined.then(separator).then(next)).unwrap_or_default()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text, if all of it is known already.
    pub(crate) fn as_literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    pub(crate) fn mentions(&self, wanted: &Deferred) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Deferred(deferred) if deferred == wanted))
    }

    /// The text with every deferred value filled in, or the first that `value` does not know.
    pub(crate) fn fill<S: AsRef<str>>(&self, value: impl Fn(&Deferred) -> Option<S>) -> Result<String, &Deferred> {
        let mut filled = String::new();
        for part in &self.0 {
            match part {
                Part::Literal(text) => filled.push_str(text),
                Part::Deferred(deferred) => filled.push_str(value(deferred).ok_or(deferred)?.as_ref()),
            }
        }
        Ok(filled)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(if text.is_empty() { Vec::new() } else { vec![Part::Literal(text)] })
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Text {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Path> for Text {
    fn from(path: &Path) -> Self {
        path.to_string_lossy().into_owned().into()
    }
}

impl From<Deferred> for Text {
    fn from(deferred: Deferred) -> Self {
        Self(vec![Part::Deferred(deferred)])
    }
}

impl From<&Self> for Text {
    fn from(text: &Self) -> Self {
        text.clone()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Literal(text) => f.write_str(text),
            Part::Deferred(deferred) => write!(f, "{{{deferred}}}"),
        })
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// An argument list as one would type it. It is only ever shown, never run.
pub(crate) fn command_line<W: ToString>(words: &[W]) -> String {
    words.iter().map(|word| quoted(&word.to_string())).collect::<Vec<_>>().join(" ")
}

/// A word as one would type it. `--flag=value` and `{placeholder}` stay bare, so that a plan is easy to read.
pub(crate) fn quoted(word: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_./:=,+@%#{}".contains(character);
    if !word.is_empty() && !word.starts_with('#') && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_a_value_are_not_filled() {
        let text = text!["{job_id}", "-", Deferred::JobId];
        assert_eq!(text.fill(|_| Some("7")).unwrap(), "{job_id}-7");
        assert_eq!(text.fill(|_| None::<&str>), Err(&Deferred::JobId));
        assert_eq!(text!["a", "", "b"].as_literal(), Some("ab"));
    }
}
