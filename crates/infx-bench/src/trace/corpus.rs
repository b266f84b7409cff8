//! Reading traces from a folder, a file or a data set, on several cores.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use serde::Serialize;

use super::error::TraceError;
use super::format::Trace;
use super::{CorpusError, PublicCorpus, Session};
use crate::hub::Hub;
use crate::parallel::try_map_on;

const DATASET_FILE: &str = "traces.jsonl";
const MAX_TRACE_BYTES: u64 = 1 << 30;
/// Each holds a trace's text, which may have a hundred megabytes.
const MOST_THREADS: usize = 4;

/// Which of a corpus's traces to keep. By default, all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// Drops each trace that has a call whose prompt and output together are longer.
    pub max_context_length: Option<NonZeroUsize>,
    /// Keeps only the first so many of the rest.
    pub max_traces: Option<NonZeroUsize>,
}

/// A trace that is too long for the selection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Dropped {
    /// Its id.
    pub id: String,
    /// The prompt and output of its longest call, in tokens.
    pub context_length: usize,
}

/// The selected traces of a corpus, ready to be replayed.
#[derive(Debug, Default)]
pub struct Corpus {
    pub(crate) sessions: Vec<Session>,
    pub(crate) public: Option<PublicCorpus>,
    pub(crate) selection: Selection,
    pub(crate) dropped: Vec<Dropped>,
    /// Traces after the last one that was wanted.
    pub(super) unread: usize,
}

impl Corpus {
    /// Reads a folder's `*.json` in the order of their names, one such file, or a `.jsonl` with a trace on each line.
    pub fn open(path: &Path, selection: Selection) -> Result<Self, CorpusError> {
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            return Self::from_json_lines(path, File::open(path).map_err(unreadable(path))?, selection);
        }
        let files = if path.is_dir() { json_files(path).map_err(unreadable(path))? } else { vec![path.to_owned()] };
        Self::read(path, files.iter().map(|file| Ok(Text { file, line: 1, bytes: None })), selection)
    }

    /// Reads a data set from the hub's cache, into which it is downloaded if need be.
    pub fn fetch(public: &PublicCorpus, hub: &Hub, selection: Selection) -> Result<Self, CorpusError> {
        let (path, file) = hub.dataset_file(public.dataset(), DATASET_FILE).map_err(|reason| {
            CorpusError::Unavailable { name: public.dataset().to_owned(), reason: reason.to_string() }
        })?;
        Ok(Self { public: Some(public.clone()), ..Self::from_json_lines(path, file, selection)? })
    }

    /// Reads a trace from each line. Errors name `file` as the place.
    pub fn from_json_lines(
        file: impl AsRef<Path>,
        reader: impl Read + Send,
        selection: Selection,
    ) -> Result<Self, CorpusError> {
        let (file, mut reader) = (file.as_ref(), BufReader::with_capacity(1 << 18, reader));
        let mut has_failed = false;
        let lines = (1..).map_while(|line| {
            let mut bytes = Vec::new();
            let read =
                (!has_failed).then(|| reader.by_ref().take(MAX_TRACE_BYTES + 1).read_until(b'\n', &mut bytes))?;
            has_failed = read.is_err();
            match read {
                Ok(0) => None,
                Ok(_) if without_mark(&bytes).trim_ascii().is_empty() => Some(None),
                Ok(_) => Some(Some(Ok(Text { file, line, bytes: Some(bytes) }))),
                Err(error) => Some(Some(Err(unreadable(file)(error)))),
            }
        });
        Self::read(file, lines.flatten(), selection)
    }

    fn read<'a>(
        path: &Path,
        mut texts: impl Iterator<Item = Result<Text<'a>, CorpusError>> + Send,
        selection: Selection,
    ) -> Result<Self, CorpusError> {
        let wanted = selection.max_traces.map_or(usize::MAX, usize::from);
        let (kept, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let needed =
            std::iter::from_fn(|| (kept.load(Relaxed) < wanted && !has_failed.load(Relaxed)).then(|| texts.next())?);
        // A thread may read past the last trace that is wanted, and what it finds there must not count.
        let Ok(outcomes) = try_map_on(MOST_THREADS, needed, |text| {
            let outcome = text.and_then(|text| text.prepare(selection));
            match &outcome {
                Ok(prepared) => _ = kept.fetch_add(prepared.session.is_some().into(), Relaxed),
                Err(_) => has_failed.store(true, Relaxed),
            }
            Ok::<_, Infallible>(outcome)
        });
        if outcomes.is_empty() {
            return Err(CorpusError::Empty { path: path.to_owned() });
        }
        let (mut corpus, mut outcomes) = (Self { selection, ..Self::default() }, outcomes.into_iter());
        let mut places = HashMap::new();
        while corpus.sessions.len() < wanted
            && let Some(outcome) = outcomes.next()
        {
            let Prepared { file, line, id, context_length, session } = outcome?;
            if let Some((first, first_line)) = places.insert(id.clone(), (file, line)) {
                return Err(invalid(
                    file,
                    line,
                    &id,
                    &TraceError::RepeatedId { file: first.to_owned(), line: first_line },
                ));
            }
            match session {
                Some(session) => corpus.sessions.push(session),
                None => corpus.dropped.push(Dropped { id, context_length }),
            }
        }
        corpus.unread = outcomes.len() + texts.count();
        Ok(corpus)
    }
}

/// Editors and archives leave hidden files, such as `._trace.json`, beside the real ones.
fn json_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().as_encoded_bytes();
        name.ends_with(b".json") && !name.starts_with(b".")
    });
    files.sort();
    Ok(files)
}

/// Where a trace begins. It is all of the file unless there are `bytes`.
struct Text<'a> {
    file: &'a Path,
    line: usize,
    bytes: Option<Vec<u8>>,
}

struct Prepared<'a> {
    file: &'a Path,
    line: usize,
    id: String,
    context_length: usize,
    /// `None` if the trace is dropped.
    session: Option<Session>,
}

impl<'a> Text<'a> {
    fn prepare(self, selection: Selection) -> Result<Prepared<'a>, CorpusError> {
        let Self { file, line, .. } = self;
        let trace = self.parse()?;
        let context_length = trace.context_length();
        let fits = selection.max_context_length.is_none_or(|limit| context_length <= limit.get());
        let session = fits.then(|| Session::new(&trace)).transpose();
        let session = session.map_err(|error| invalid(file, line, &trace.id, &error))?;
        Ok(Prepared { file, line, id: trace.id, context_length, session })
    }

    fn parse(self) -> Result<Trace, CorpusError> {
        let Self { file, line, bytes } = self;
        let malformed = |lines_on: usize, column: usize, reason: &str| CorpusError::Malformed {
            file: file.to_owned(),
            line: line + lines_on,
            column: column.max(1),
            reason: reason.to_owned(),
        };
        let bytes = match bytes {
            Some(bytes) => Some(bytes).filter(|bytes| bytes.len() as u64 <= MAX_TRACE_BYTES),
            None => read_within_limit(file).map_err(unreadable(file))?,
        };
        let bytes = bytes.ok_or_else(|| malformed(0, 1, "the trace is larger than the limit of 1 GiB"))?;
        serde_json::from_slice(without_mark(&bytes).trim_ascii_end()).map_err(|error| {
            let message = error.to_string().replace("expected f64", "expected a number");
            let reason = match message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason) {
                _ if bytes.starts_with(b"version https://git-lfs") => "this is a Git LFS pointer; run `git lfs pull`",
                _ if bytes.iter().take(4).any(|&byte| byte == 0) => "this is not UTF-8 text; save it as UTF-8",
                _ if error.is_eof() => "the trace is empty or cut short",
                "trailing characters" => "more follows the trace; a file with a trace on each line must end in .jsonl",
                reason => reason,
            };
            malformed(error.line().saturating_sub(1), error.column(), reason)
        })
    }
}

fn read_within_limit(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_TRACE_BYTES {
        return Ok(None);
    }
    // A pipe or a device has no size.
    let mut bytes = Vec::with_capacity(size as usize + 1);
    Ok((file.take(MAX_TRACE_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_TRACE_BYTES).then_some(bytes))
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> CorpusError {
    move |source| CorpusError::Unreadable { path: path.to_owned(), source }
}

fn invalid(file: &Path, line: usize, id: &str, error: &TraceError) -> CorpusError {
    CorpusError::Malformed { file: file.to_owned(), line, column: 1, reason: format!("trace {id:?}: {error}") }
}
