//! Which side of a merge is the main branch.

use std::path::PathBuf;

use infx_source::{CommitId, Error, Git, Source};

use super::{MAIN_REFS, file_at, objects};
use crate::Sides;

/// Whose entries come first in a merge, in git's words for the two sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// A rebase, a cherry-pick, or a merge of a branch into the main branch.
    OursFirst,
    /// A merge of the main branch into a branch.
    TheirsFirst,
}

impl Order {
    /// The order for a merge of `theirs` into `HEAD`: the side that the main branch already holds comes first.
    ///
    /// `main_ref` names the main branch, if it has none of the [usual names](super::main_ref).
    pub fn of_merge(git: &Git, theirs: &CommitId, main_ref: Option<&str>) -> Result<Self, Error> {
        let ours = git.commit("HEAD")?;
        for name in main_ref.into_iter().chain(MAIN_REFS) {
            let Some(main) = git.find_commit(name)? else { continue };
            match (git.is_ancestor(&ours, &main)?, git.is_ancestor(theirs, &main)?) {
                (true, false) => return Ok(Self::OursFirst),
                (false, true) => break,
                _ => {}
            }
        }
        Ok(Self::TheirsFirst)
    }

    /// The order for the operation that stopped at a conflict.
    fn in_progress(git: &Git, main_ref: Option<&str>) -> Result<Self, Error> {
        if let Some(theirs) = git.find_commit("MERGE_HEAD")? {
            return Self::of_merge(git, &theirs, main_ref);
        }
        for state in ["rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD"] {
            if git_path(git, state)?.exists() {
                return Ok(Self::OursFirst);
            }
        }
        Ok(Self::TheirsFirst)
    }

    /// Git's three versions, as main and branch.
    pub fn sides(self, base: Source, ours: Source, theirs: Source) -> Sides {
        match self {
            Self::OursFirst => Sides { base, main: ours, branch: theirs },
            Self::TheirsFirst => Sides { base, main: theirs, branch: ours },
        }
    }
}

/// The three versions of a conflicted file in the index, or `None` unless both sides of a conflict have it.
pub fn conflict_sides(git: &Git, path: &str, main_ref: Option<&str>) -> Result<Option<Sides>, Error> {
    let objects = objects(git);
    let stage = |stage| file_at(&objects, stage, path);
    let (Some(ours), Some(theirs)) = (stage(":2")?, stage(":3")?) else { return Ok(None) };
    let base = stage(":1")?.unwrap_or_else(|| Source::new(path, ""));
    Ok(Some(Order::in_progress(git, main_ref)?.sides(base, ours, theirs)))
}

/// Where git keeps one of its own files. A linked work tree has some, and shares others.
pub(super) fn git_path(git: &Git, name: &str) -> Result<PathBuf, Error> {
    let printed = git.run(&["rev-parse", "--git-path", name])?;
    Ok(git.folder().join(String::from_utf8_lossy(&printed).trim_end_matches('\n')))
}
