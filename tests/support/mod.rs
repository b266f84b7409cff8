//! What the front-door tests share: scratch folders, real git repositories and the binaries.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

/// The path of a file or folder in this checkout.
pub(crate) fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The folder that holds the built binaries.
pub(crate) fn bin_dir() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_infx-config")).parent().unwrap()
}

/// A command that sees the built binaries first on `PATH`, and nothing of the caller's environment.
pub(crate) fn isolated(program: &str) -> Command {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::iter::once(bin_dir().to_owned()).chain(std::env::split_paths(&inherited));
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("TZ", "UTC")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|name| (name, "test")))
        .envs(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"].map(|name| (name, "test@example.invalid")));
    command
}

/// A finished command.
#[derive(Debug)]
pub(crate) struct Ran {
    /// The exit code, or `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that the result, on stdout, contains `text`.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that the diagnostics, on stderr, contain `text`.
    #[track_caller]
    pub(crate) fn reports(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in stderr:\n{}\nstdout:\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// A temporary folder to run commands in.
#[derive(Debug)]
pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A copy of a folder of this checkout, such as `fixtures/demo`.
    pub(crate) fn copy_of(folder: &str) -> Self {
        let sandbox = Self::empty();
        copy_tree(&checkout(folder), sandbox.root());
        sandbox
    }

    /// Makes this a git repository whose `main` has one commit with every file.
    pub(crate) fn with_git(self) -> Self {
        self.git(&["init", "-q", "-b", "main"]);
        self.commit("Start");
        self
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.root().join(file)
    }

    #[track_caller]
    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap_or_else(|error| panic!("{file}: {error}"))
    }

    pub(crate) fn write(&self, file: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Replaces the first `from` in a file, which must have one.
    #[track_caller]
    pub(crate) fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(from), "no {from:?} in {file}");
        self.write(file, text.replacen(from, to, 1))
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = isolated(program);
        command.current_dir(self.root());
        command
    }

    /// Runs a command line whose words are separated by single spaces.
    pub(crate) fn run(&self, line: &str) -> Ran {
        let mut words = line.split(' ');
        Ran::of(self.command(words.next().unwrap()).args(words))
    }

    /// Runs git, which must succeed, and returns its trimmed output.
    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        Ran::of(self.command("git").args(args)).exits(0).stdout.trim().to_owned()
    }

    pub(crate) fn commit(&self, message: &str) -> &Self {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self
    }
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            copy_tree(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// Asserts that a generated file in this checkout has `content`. `INSTA_UPDATE=always` rewrites it.
#[track_caller]
pub(crate) fn assert_fresh(file: &str, content: &str) {
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(checkout(file), content).unwrap();
    }
    let committed = fs::read_to_string(checkout(file)).unwrap_or_default();
    assert!(committed == content, "{file} is stale: run this test again with INSTA_UPDATE=always");
}
