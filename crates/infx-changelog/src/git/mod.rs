//! Where the versions of a changelog come from in a git repository.

mod driver;
mod install;
mod revisions;
mod sides;

use infx_config::project;
use infx_source::{Error, Git, Objects, Source};

use crate::Links;

pub use driver::{Fallback, MergeDriver, Merged};
pub use install::install_merge_driver;
pub use revisions::{Head, Revisions};
pub use sides::{Order, conflict_sides};

/// The usual names of the main branch, the remote's first.
const MAIN_REFS: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

/// The first of `origin/HEAD`, `origin/main`, `origin/master`, `main` and `master` that exists.
pub fn main_ref(git: &Git) -> Result<Option<&'static str>, Error> {
    Ok(MAIN_REFS.into_iter().zip(git.find_commits(MAIN_REFS)?).find_map(|(name, found)| found.map(|_| name)))
}

/// The file at `path` on the main branch, which is `name` or has one of the [usual names](main_ref).
pub fn file_on_main(git: &Git, name: Option<&str>, path: &str) -> Result<Option<Source>, Error> {
    let Some(name) = name.map_or_else(|| main_ref(git), |name| Ok(Some(name)))? else { return Ok(None) };
    file_at(&objects(git), git.commit(name)?.as_str(), path)
}

/// The file at `path` in the latest commit that `HEAD` shares with a main branch, of this clone or of any remote.
///
/// It is `None` where history cannot be told from a branch's own work: outside git, with no main branch, or in a merge.
pub fn file_before_branch(git: &Git, path: &str) -> Result<Option<Source>, Error> {
    let list = ["for-each-ref", "--format=%(HEAD)%(objectname)"];
    let names =
        ["refs/heads/main", "refs/heads/master", "refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master"];
    let Ok(Some(listed)) = git.ask(&[&list[..], &names].concat()) else { return Ok(None) };
    let [Some(head), None] = git.find_commits(["HEAD", "MERGE_HEAD"])? else { return Ok(None) };
    // A `*` marks the branch that is checked out. Its commits are history only if there is no other main branch.
    let others = Vec::from_iter(listed.lines().filter_map(|line| line.strip_prefix(' ')));
    let base = match others[..] {
        [] if listed.is_empty() => None,
        [] => Some(head.to_string()),
        _ => git.ask(&[&["merge-base", head.as_str()], &others[..]].concat())?,
    };
    let file = |base: String| Ok(file_at(&objects(git), &base, path)?.unwrap_or_else(|| Source::new(path, "")));
    base.map(file).transpose()
}

/// The `owner/name` of the remote `origin`, if that is on GitHub.
pub(crate) fn origin(git: &Git) -> Option<String> {
    // `git remote get-url` would apply `insteadOf`, and so give a mirror's address.
    github_repository(&git.ask(&["config", "--get", "remote.origin.url"]).ok()??).map(str::to_owned)
}

/// Reads `scheme://[user@]host[:port]/owner/name[.git]` and `[user@]host:owner/name[.git]`.
fn github_repository(url: &str) -> Option<&str> {
    let (authority, path) =
        url.split_once("://").map_or_else(|| url.split_once(':'), |(_, rest)| rest.split_once('/'))?;
    let host = authority.rsplit('@').next()?.split(':').next()?.to_ascii_lowercase();
    let path = path.trim_matches('/');
    let name = path.strip_suffix(".git").unwrap_or(path);
    let is_github = matches!(&*host, "github.com" | "www.github.com" | "ssh.github.com");
    (is_github && Links::is_repository(name)).then_some(name)
}

/// A reader for [`file_at`]. It runs at the top of the checkout, since the project may be elsewhere in other commits.
fn objects(git: &Git) -> Objects {
    Objects::new(&Git::new(project::checkout(git.folder())))
}

/// The project's file at `path` in a commit or an index stage.
fn file_at(objects: &Objects, place: &str, path: &str) -> Result<Option<Source>, Error> {
    let [nested, plain] = spellings(path);
    // Making sure that a file is absent costs a git process. An index has no folders to rule it out by.
    let may_be_nested = place.starts_with(':') || objects.has_folder(place, project::FOLDER);
    let nested = may_be_nested.then(|| objects.file(place, &nested)).transpose()?.flatten();
    let bytes = nested.map_or_else(|| objects.file(place, &plain), |bytes| Ok(Some(bytes)))?;
    Ok(bytes.map(|bytes| Source::decode(path, bytes)).transpose()?)
}

/// Where a checkout has a project's file: since InferenceX moved its project into a folder, and before that.
pub(crate) fn spellings(path: &str) -> [String; 2] {
    let folder = format!("{}/", project::FOLDER);
    let plain = path.strip_prefix(&folder).unwrap_or(path);
    [folder + plain, plain.to_owned()]
}
