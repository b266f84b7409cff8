//! Why a sweep may not be used.

use std::fmt;

use infx_source::escape::plain;
use infx_source::suggest::quoted_list;

use crate::change::MAX_FILES;

/// How many runs, or files, a message names.
const SHOWN: usize = 10;

/// Why a command on a pull request is turned down. It displays as one line.
#[derive(Debug, thiserror::Error)]
#[error("{}", plain(&.0.to_string()))]
pub struct Refusal(Cause);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("a push to a pull request cannot be judged without that pull request's number")]
    NoNumber,
    #[error("the commit belongs to several pull requests ({}), and #{asking} asks for reuse", numbers(all))]
    SeveralPulls { all: Vec<u64>, asking: u64 },
    #[error("pull request #{0} has {1}")]
    Labels(u64, WrongLabels),
    #[error("pull request #{0} is not merged")]
    NotMerged(u64),
    #[error("pull request #{0} pins run {1}, which was not found")]
    NoSuchRun(u64, String),
    #[error("pull request #{0} has no completed run of {1}")]
    NoRuns(u64, String),
    #[error("no sweep of pull request #{} counts: {}", .0, each_run(.1))]
    Flawed(u64, Vec<(u64, Flaw)>),
    #[error("the comment must be only `/stage-results`, or `/stage-results RUN_ID`")]
    Usage,
    #[error("`/stage-results` needs write access to this repository")]
    NoWriteAccess,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum WrongLabels {
    #[error("the label {}, whose sweeps cannot be reused", quoted_list(.0))]
    Incompatible(Vec<String>),
    #[error("none of the full-sweep labels {}", quoted_list(.0))]
    NotFull(Vec<String>),
}

/// Why one run does not count. Those that come nearest to counting are first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("predates a change to {}, so sweep again", some_of(.0.iter().map(|name| format!("`{name}`")), ", "))]
    Stale(Vec<String>),
    #[error("may predate a change: GitHub cuts off the list at {MAX_FILES} changed files, so sweep again")]
    CutOff,
    #[error("began while the pull request had {0}")]
    Labels(WrongLabels),
    #[error("concluded `{0}`, so it counts only if the command names its id")]
    NotPinned(String),
    #[error("has no unexpired {0} artifact")]
    NoArtifact(&'static str),
    #[error("ran on commit {0}, which is not in the pull request")]
    OtherCommit(String),
    #[error("concluded `{0}`")]
    Conclusion(String),
    #[error("is not completed, but `{0}`")]
    Unfinished(String),
    #[error("is of {found}, not of {wanted}")]
    OtherWorkflow { found: String, wanted: String },
    #[error("is a `{0}` run, not a `pull_request` one")]
    OtherEvent(String),
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self(cause)
    }
}

fn numbers(pulls: &[u64]) -> String {
    some_of(pulls.iter().map(|number| format!("#{number}")), ", ")
}

fn each_run(flaws: &[(u64, Flaw)]) -> String {
    some_of(flaws.iter().map(|(id, flaw)| format!("run {id} {flaw}")), "; ")
}

fn some_of(items: impl ExactSizeIterator<Item = impl fmt::Display>, separator: &str) -> String {
    let more = (items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN));
    Vec::from_iter(items.take(SHOWN).map(|item| item.to_string()).chain(more)).join(separator)
}
