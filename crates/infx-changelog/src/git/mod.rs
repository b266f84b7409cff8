//! Where the versions of a changelog come from in a git repository.

mod driver;
mod install;
mod revisions;
mod sides;

use infx_source::{Error, Git, Objects, Source};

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
    file_at(&Objects::new(git), git.commit(name)?.as_str(), path)
}

/// The file at `path` in a commit or an index stage.
fn file_at(objects: &Objects, place: &str, path: &str) -> Result<Option<Source>, Error> {
    Ok(objects.file(place, path)?.map(|bytes| Source::decode(path, bytes)).transpose()?)
}
