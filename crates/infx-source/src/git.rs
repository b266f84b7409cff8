//! Questions to the `git` program.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::Error;

/// A ref is a path. Longer names could fill both pipes to git.
const MAX_NAME_BYTES: usize = 4096;

/// The full id of a commit that exists. Unlike a ref that a user typed, it is safe as an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CommitId(pub(crate) String);

impl CommitId {
    /// The id in hexadecimal.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id's first digits, for messages.
    pub fn short(&self) -> &str {
        self.0.get(..9).unwrap_or(&self.0)
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A folder in a git work tree. Paths are relative to it, also when it is not the top level.
#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
}

impl Git {
    /// Git as run in `folder`. Nothing is checked until the first question.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The folder that git runs in.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Runs git and returns what it printed. Pass user text only after `--` or `--end-of-options`.
    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>, Error> {
        let output = self.output(args)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(args, &output)) }
    }

    /// Runs a git command that exits 1 for "no", and returns its trimmed output for "yes".
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>, Error> {
        let output = self.output(args)?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(failure(args, &output)),
        }
    }

    /// The commit that `name` refers to, if any.
    pub fn find_commit(&self, name: &str) -> Result<Option<CommitId>, Error> {
        self.find_commits([name]).map(|[found]| found)
    }

    /// The commit that each of a few names refers to, if any. They cost one git process together.
    pub fn find_commits<const N: usize>(&self, names: [&str; N]) -> Result<[Option<CommitId>; N], Error> {
        let args = ["cat-file", "--batch-check=%(objectname)"];
        let mut command = self.command(&args);
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(Error::GitMissing)?;
        let is_name = |name: &str| name.len() <= MAX_NAME_BYTES && !name.contains(['\n', '\r', '\0']);
        let questions = names.map(|name| if is_name(name) { format!("{name}^{{commit}}\n") } else { "\n".to_owned() });
        tracing::debug!("git is asked for {names:?}");
        // If git has gone already, its exit status says why.
        child.stdin.iter_mut().for_each(|stdin| drop(stdin.write_all(questions.concat().as_bytes())));
        let output = child.wait_with_output().map_err(Error::GitMissing)?;
        if !output.status.success() {
            return Err(failure(&args, &output));
        }
        // Each answer is an id, or the name and why it has none.
        let answers = String::from_utf8_lossy(&output.stdout);
        let mut answers = answers.lines().map(|line| (!line.contains(' ')).then(|| CommitId(line.to_owned())));
        Ok(names.map(|_| answers.next().flatten()))
    }

    /// The commit that `name` refers to, or an error that tells a wrong name from a shallow clone.
    pub fn commit(&self, name: &str) -> Result<CommitId, Error> {
        match self.find_commit(name)? {
            Some(id) => Ok(id),
            None if self.is_shallow()? => Err(Error::Shallow { wanted: format!("`{name}`, if that ref exists") }),
            None => Err(Error::UnknownRef { name: name.to_owned() }),
        }
    }

    /// The commits that the work tree descends from: `HEAD`, and during a merge also `MERGE_HEAD`.
    pub fn work_tree_parents(&self) -> Result<Vec<CommitId>, Error> {
        let [head, merged] = self.find_commits(["HEAD", "MERGE_HEAD"])?;
        Ok([head.map_or_else(|| self.commit("HEAD"), Ok)?].into_iter().chain(merged).collect())
    }

    /// The best common ancestor of `base` and a merge of all `heads`.
    pub fn merge_base(&self, base: &CommitId, heads: &[CommitId]) -> Result<CommitId, Error> {
        if heads.contains(base) {
            return Ok(base.clone());
        }
        let mut args = vec!["merge-base", base.as_str()];
        args.extend(heads.iter().map(CommitId::as_str));
        if let Some(id) = self.ask(&args)? {
            return Ok(CommitId(id));
        }
        let left = base.short().to_owned();
        let right = heads.iter().map(CommitId::short).collect::<Vec<_>>().join(" + ");
        if self.is_shallow()? {
            return Err(Error::Shallow { wanted: format!("the merge base of {left} and {right}") });
        }
        Err(Error::Unrelated { left, right })
    }

    /// Whether `descendant` is `ancestor` or comes after it.
    pub fn is_ancestor(&self, ancestor: &CommitId, descendant: &CommitId) -> Result<bool, Error> {
        Ok(ancestor == descendant
            || self.ask(&["merge-base", "--is-ancestor", ancestor.as_str(), descendant.as_str()])?.is_some())
    }

    fn is_shallow(&self) -> Result<bool, Error> {
        Ok(self.run(&["rev-parse", "--is-shallow-repository"])?.starts_with(b"true"))
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        tracing::debug!(folder = %self.folder.display(), "git {}", args.join(" "));
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.folder).args(args);
        command
    }

    fn output(&self, args: &[&str]) -> Result<Output, Error> {
        self.command(args).stdin(Stdio::null()).output().map_err(Error::GitMissing)
    }
}

fn failure(args: &[&str], output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let message = said.trim().trim_start_matches("fatal: ").to_owned();
    Error::Git { command: args.first().copied().unwrap_or_default().to_owned(), message }
}
