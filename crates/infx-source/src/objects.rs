//! Files in git, read through one running git process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::error::too_large;
use crate::{CommitId, Error, Git, MAX_FILE_BYTES};

/// Reads many files with one git process.
///
/// Git reads the index only once, so keep this no longer than the repository stays as it is.
#[derive(Debug)]
pub struct Objects {
    git: Git,
    reader: Mutex<Option<Reader>>,
}

impl Objects {
    /// The objects of a repository. Nothing is started until the first question.
    pub fn new(git: &Git) -> Self {
        Self { git: git.clone(), reader: Mutex::new(None) }
    }

    /// As [`Git::find_commit`].
    #[deprecated = "use `Git::find_commit`"]
    pub fn find_commit(&self, name: &str) -> Result<Option<CommitId>, Error> {
        self.git.find_commit(name)
    }

    /// As [`Git::commit`].
    #[deprecated = "use `Git::commit`"]
    pub fn commit(&self, name: &str) -> Result<CommitId, Error> {
        self.git.commit(name)
    }

    /// As [`Git::work_tree_parents`].
    #[deprecated = "use `Git::work_tree_parents`"]
    pub fn work_tree_parents(&self) -> Result<Vec<CommitId>, Error> {
        self.git.work_tree_parents()
    }

    /// As [`Git::merge_base`].
    #[deprecated = "use `Git::merge_base`"]
    pub fn merge_base(&self, base: &CommitId, heads: &[CommitId]) -> Result<CommitId, Error> {
        self.git.merge_base(base, heads)
    }

    /// The bytes of the file at `path` in a commit, or in an index stage such as `:2`. Links are not followed.
    pub fn file(&self, place: &str, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let name = format!("{place}:./{path}");
        // A partial clone may list a file and lack its content. That is an error, not a missing file.
        match self.read(&name) {
            Ok(Some(Object { is_blob: true, content, .. })) => content.map(Some).ok_or_else(|| too_large(path)),
            _ if self.git.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name])?.is_none() => Ok(None),
            _ => Err(unreadable(path, "it is not a file, or this clone lacks its content")),
        }
    }

    /// Whether a commit has a folder at `path`.
    pub fn has_folder(&self, commit: &str, path: &str) -> bool {
        self.read(&format!("{commit}:./{path}")).is_ok_and(|found| found.is_some_and(|object| !object.is_blob))
    }

    /// The bytes of the blob `id`, which errors call `path`.
    pub(crate) fn blob(&self, id: &str, path: &str) -> Result<Vec<u8>, Error> {
        let found = self.read(id)?.ok_or_else(|| unreadable(path, "the object is missing from this clone"))?;
        found.content.ok_or_else(|| too_large(path))
    }

    fn read(&self, name: &str) -> Result<Option<Object>, Error> {
        if name.contains(['\n', '\r', '\0']) {
            return Ok(None);
        }
        let mut slot = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        // After an error or an oversized object, unread bytes may be left in the pipe, so that reader is dropped.
        let mut reader = slot.take().map_or_else(|| Reader::start(&self.git), Ok).map_err(Error::GitMissing)?;
        let found = reader.read(name).map_err(|error| unreadable(name, &error.to_string()))?;
        *slot = found.as_ref().is_none_or(|object| object.content.is_some()).then_some(reader);
        Ok(found)
    }
}

fn unreadable(name: &str, cause: &str) -> Error {
    Error::Git { command: "cat-file".to_owned(), message: format!("{name}: {cause}") }
}

struct Object {
    is_blob: bool,
    /// `None` if it is too large.
    content: Option<Vec<u8>>,
}

/// A running `git cat-file --batch`.
#[derive(Debug)]
struct Reader {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Reader {
    fn start(git: &Git) -> io::Result<Self> {
        let mut command = git.command(&["cat-file", "--batch"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, requests, replies: BufReader::new(replies) })
    }

    fn read(&mut self, name: &str) -> io::Result<Option<Object>> {
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        if self.replies.read_line(&mut header)? == 0 {
            return Err(io::Error::other("git stopped without an answer"));
        }
        // The answer is `ID KIND SIZE`, or the name and why there is no such object.
        let [_, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else { return Ok(None) };
        let Ok(size) = size.parse::<usize>() else { return Ok(None) };
        let content = (size <= MAX_FILE_BYTES).then(|| self.content(size)).transpose()?;
        Ok(Some(Object { is_blob: kind == "blob", content }))
    }

    fn content(&mut self, size: usize) -> io::Result<Vec<u8>> {
        let mut content = vec![0; size + 1];
        self.replies.read_exact(&mut content)?;
        content.pop();
        Ok(content)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // It only reads, so nothing is lost by ending it in mid-reply.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
