//! Why a corpus cannot be used.

use std::io;
use std::path::PathBuf;

use super::format::{MAX_CALLS, MAX_TOKENS};

/// Why a corpus cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CorpusError {
    /// A file or a folder cannot be read.
    #[error("cannot read {}", path.display())]
    Unreadable {
        /// Which.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The name is not that of a public corpus, nor could it be a data set's.
    #[error("`{name}` is neither a known corpus nor a data set such as semianalysisai/cc-traces-weka-062126")]
    UnknownName {
        /// The name that was given.
        name: String,
    },
    /// The data set is not in the cache, and the hub did not supply it.
    #[error("cannot get the data set `{name}`, which is not in the cache: {reason}")]
    Unavailable {
        /// The data set.
        name: String,
        /// What the hub answered, or why it was not asked.
        reason: String,
    },
    /// A trace is wrong.
    #[error("{}:{line}:{column}: {reason}", file.display())]
    Malformed {
        /// The file that holds it.
        file: PathBuf,
        /// The line of the mistake, or else the one on which the trace begins.
        line: usize,
        /// The byte in that line, from 1.
        column: usize,
        /// What is wrong.
        reason: String,
    },
    /// There are no traces.
    #[error("{} holds no traces: a corpus is a folder of *.json files, one such file, or a .jsonl file", path.display())]
    Empty {
        /// The file or folder.
        path: PathBuf,
    },
}

/// What is wrong with a trace that is valid JSON.
#[derive(Debug, thiserror::Error)]
pub(super) enum TraceError {
    #[error("it has no call outside a subagent")]
    NoCalls,
    #[error("it has {0} calls, and the limit is {MAX_CALLS}")]
    TooManyCalls(usize),
    #[error("requests[{position}] repeats the `agent_id` {id:?}")]
    RepeatedAgent { position: usize, id: String },
    #[error(
        "{} has {ids} `hash_ids`, but `tool_tokens` and `system_tokens` fill {needed} blocks",
        place(*.outer_index, *.inner_index)
    )]
    ShortSystem { outer_index: usize, inner_index: Option<usize>, needed: usize, ids: usize },
    #[error("{} makes a prompt of {tokens} tokens, and the limit is {MAX_TOKENS}", place(*.outer_index, *.inner_index))]
    LongPrompt { outer_index: usize, inner_index: Option<usize>, tokens: usize },
    #[error("its `id` is also that of the trace at {}:{line}", file.display())]
    RepeatedId { file: PathBuf, line: usize },
}

fn place(outer_index: usize, inner_index: Option<usize>) -> String {
    format!("requests[{outer_index}]{}", inner_index.map(|index| format!(".requests[{index}]")).unwrap_or_default())
}
