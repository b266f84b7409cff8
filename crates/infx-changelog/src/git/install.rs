//! Installing the merge driver in a clone.

use std::fs;
use std::io::ErrorKind;

use infx_config::project;
use infx_source::{Error, Git, write_atomically};

use super::sides::git_path;
use super::spellings;

const NAME: &str = "infx-changelog";

/// Has git merge the changelog at `path` by running `command`, a full path and arguments, followed by `%O %A %B %L %P`.
///
/// Only the clone's own config and `info/attributes` change, so it holds on every branch and in every
/// linked work tree. Installing again replaces the command. If the program is gone, git merges by lines.
pub fn install_merge_driver(git: &Git, path: &str, command: &[&str]) -> Result<(), Error> {
    let quoted = command.iter().map(|word| shlex::try_quote(word).map(|word| word.replace('%', "%%")));
    let words: Vec<String> = quoted
        .collect::<Result<_, _>>()
        .map_err(|error| Error::Git { command: "config".to_owned(), message: error.to_string() })?;
    // A driver that cannot start leaves our side with no conflict markers, and adding that would lose theirs.
    let driver = format!(
        "test -x {} && exec {} %O %A %B %L %P; git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B",
        words.first().map_or("", String::as_str),
        words.join(" ")
    );
    git.run(&["config", "--local", &format!("merge.{NAME}.name"), "append-only perf changelog"])?;
    git.run(&["config", "--local", &format!("merge.{NAME}.driver"), &driver])?;

    let prefix = Git::new(project::checkout(git.folder())).run(&["rev-parse", "--show-prefix"])?;
    let prefix = String::from_utf8_lossy(&prefix);
    // A merge across the commit that moved the project has the file under its other name.
    let lines = spellings(path.trim_start_matches("./"))
        .map(|path| format!("{} merge={NAME}", pattern(&format!("{}{path}", prefix.trim_end()))));
    let file = git_path(git, "info/attributes")?;
    let mut attributes = match fs::read(&file) {
        Err(source) if source.kind() != ErrorKind::NotFound => return Err(Error::Read { path: file, source }),
        read => read.unwrap_or_default(),
    };
    let present = String::from_utf8_lossy(&attributes);
    let missing = Vec::from_iter(lines.into_iter().filter(|line| present.lines().all(|other| other != line)));
    if missing.is_empty() {
        return Ok(());
    }
    if attributes.last().is_some_and(|&last| last != b'\n') {
        attributes.push(b'\n');
    }
    attributes.extend(format!("{}\n", missing.join("\n")).bytes());
    let folder = file.parent().unwrap_or(git.folder());
    fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
    write_atomically(file, attributes)
}

/// The attribute pattern that matches exactly one path below the top level.
fn pattern(path: &str) -> String {
    let mut glob = String::from("/");
    for character in path.chars() {
        glob.extend(matches!(character, '*' | '?' | '[' | '\\').then_some('\\'));
        glob.push(character);
    }
    if !glob.contains(|character: char| character.is_ascii_whitespace() || character == '"') {
        return glob;
    }
    format!("\"{}\"", glob.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
