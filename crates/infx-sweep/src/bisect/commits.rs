//! The commits between a good and a bad one, and a checkout of each in turn.

use std::fs;
use std::path::{Path, PathBuf};

use infx_source::Git;

use crate::Error;

/// The ids of `good`, of the later commits on the first-parent line of `bad`, and of `bad`, oldest first.
pub(super) fn between(repository: &Path, good: &str, bad: &str) -> Result<Vec<String>, Error> {
    let git = Git::new(repository);
    let (first, last) = (git.commit(good)?, git.commit(bad)?);
    if !git.is_ancestor(&first, &last)? {
        return Err(Error::NotAnAncestor { good: good.to_owned(), bad: bad.to_owned() });
    }
    let list = |option| git.ask(&["rev-list", "--reverse", option, &format!("{first}..{last}"), "--"]);
    let [line, descendants] = [list("--first-parent")?, list("--ancestry-path")?].map(Option::unwrap_or_default);
    let descendants: std::collections::HashSet<_> = descendants.lines().collect();
    let later = line.lines().filter(|id| descendants.contains(id));
    Ok([first.as_str()].into_iter().chain(later).map(str::to_owned).collect())
}

/// A commit's first line, or nothing.
pub(super) fn subject(repository: &Path, id: &str) -> String {
    let log = ["log", "-1", "--no-show-signature", "--format=%s", id, "--"];
    infx_source::escape::plain(&Git::new(repository).ask(&log).ok().flatten().unwrap_or_default()).to_string()
}

/// A clone of the repository, so that the user's own work tree is never touched. Dropping this removes it.
pub(super) struct Checkout {
    clone: PathBuf,
    /// The benchmark repository within the clone.
    pub workspace: PathBuf,
}

impl Checkout {
    pub(super) fn new(workspace: &Path, folder: &Path) -> Result<Self, Error> {
        let git = Git::new(workspace);
        let ask = |option| git.ask(&["rev-parse", option]).map(Option::unwrap_or_default);
        let (top, prefix, clone) = (ask("--show-toplevel")?, ask("--show-prefix")?, folder.join("checkout"));
        if clone.exists() {
            fs::remove_dir_all(&clone).map_err(Error::writing(&clone))?;
        }
        git.run(&["clone", "--quiet", "--no-checkout", "--", &top, &clone.to_string_lossy()])?;
        Ok(Self { workspace: clone.join(prefix).components().collect(), clone })
    }

    /// Leaves exactly the files of this commit.
    pub(super) fn switch(&self, id: &str) -> Result<(), Error> {
        // Named outright, so that git can never act on a repository around the clone.
        let own = ["--git-dir=.git", "--work-tree=.", "-c", "core.hooksPath=/dev/null"];
        let run = |args: &[&str]| Git::new(&self.clone).run(&[&own, args].concat());
        // The clone of a shallow repository has only what its branches reach.
        run(&["fetch", "--quiet", "--update-shallow", "origin", id])?;
        run(&["checkout", "--quiet", "--force", "--detach", id])?;
        run(&["clean", "--quiet", "-ffdx"])?;
        Ok(())
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.clone);
    }
}
