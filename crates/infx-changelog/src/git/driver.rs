//! The merge driver: git hands over three files, and takes the result from ours.

use std::fmt;
use std::path::Path;

use infx_source::{Error, Git, Source, read_source, write_atomically};

use super::{Order, file_on_main};
use crate::{Ancestry, Sides};

/// One run of git's merge driver for a changelog.
#[derive(Clone, Copy, Debug)]
pub struct MergeDriver<'a> {
    git: &'a Git,
    name: &'a str,
    marker_size: u16,
    main_ref: Option<&'a str>,
    merged_commit: Option<&'a str>,
}

/// How a merge ended. Either way, both sides have reached the file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Merged {
    /// Why git's line merge was used, if it was.
    pub fallback: Option<Fallback>,
    /// Whether the line merge left conflict markers.
    pub has_conflicts: bool,
}

/// Why a merge was left to git's line merge.
#[derive(Debug)]
#[non_exhaustive]
pub enum Fallback {
    /// A side changed an old entry, which a person must judge.
    HistoryEdited,
    /// The sides could not be read, or merged as lists of entries.
    Failed(Error),
}

impl fmt::Display for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HistoryEdited => f.write_str("an old entry was edited, removed or moved"),
            Self::Failed(Error::Invalid(findings)) => {
                findings.iter().take(1).try_for_each(|it| write!(f, "{} (line {})", it.message, it.location.line()))
            }
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl<'a> MergeDriver<'a> {
    /// A merge of the file `name` (git's `%P`), with conflict markers of `marker_size` (`%L`).
    pub fn new(git: &'a Git, name: &'a str, marker_size: u16) -> Self {
        Self { git, name, marker_size, main_ref: None, merged_commit: None }
    }

    /// Names the main branch, if it has none of the [usual names](super::main_ref).
    #[must_use]
    pub fn with_main_ref(self, main_ref: Option<&'a str>) -> Self {
        Self { main_ref, ..self }
    }

    /// Names the other commit of a `git merge`, which sets a variable `GITHEAD_ID` for it.
    ///
    /// Without one, this is a rebase or a cherry-pick, which adds to our side.
    #[must_use]
    pub fn with_merged_commit(self, merged_commit: Option<&'a str>) -> Self {
        Self { merged_commit, ..self }
    }

    /// Merges the files `%O`, `%A` and `%B` into `ours`.
    ///
    /// Whatever goes wrong, it falls back on a line merge: git would otherwise keep our side alone, with no markers.
    pub fn merge(&self, base: &Path, ours: &Path, theirs: &Path) -> Result<Merged, Error> {
        let by_entries = self.sides([base, ours, theirs]).and_then(|(sides, ancestry)| {
            // If the main branch's file cannot be had, every entry of the base counts as history.
            let published = file_on_main(self.git, self.main_ref, self.name).ok().flatten();
            match sides.disputed_base(published.as_ref(), ancestry) {
                Some(disputed) => temporary(&disputed).map(Some),
                None => write_atomically(ours, sides.merge()?).map(|()| None),
            }
        });
        let (base, fallback) = match by_entries {
            Ok(None) => return Ok(Merged { fallback: None, has_conflicts: false }),
            Ok(Some(ref disputed)) => (disputed.path(), Fallback::HistoryEdited),
            Err(error) => (base, Fallback::Failed(error)),
        };
        Ok(Merged { has_conflicts: self.merge_lines([ours, base, theirs])?, fallback: Some(fallback) })
    }

    fn sides(&self, files: [&Path; 3]) -> Result<(Sides, Ancestry), Error> {
        let [base, ours, theirs] = files.map(|file| read_source(file).map(|read| Source::new(self.name, read.text())));
        let (order, ancestry) = match self.merged_commit.map(|id| self.git.find_commit(id)).transpose()?.flatten() {
            Some(theirs) => (Order::of_merge(self.git, &theirs, self.main_ref)?, Ancestry::Common),
            None => (Order::OursFirst, Ancestry::BranchOnly),
        };
        Ok((order.sides(base?, ours?, theirs?), ancestry))
    }

    /// Git's ordinary merge. Returns whether it left a conflict.
    fn merge_lines(&self, files: [&Path; 3]) -> Result<bool, Error> {
        let markers = format!("--marker-size={}", self.marker_size);
        let [ours, base, theirs] = files.map(Path::to_string_lossy);
        let args = ["merge-file", &markers, "-L", "ours", "-L", "base", "-L", "theirs", "--", &ours, &base, &theirs];
        match self.git.run(&args) {
            // A conflict is the one failure that git does not explain.
            Err(Error::Git { message, .. }) if message.is_empty() => Ok(true),
            merged => merged.map(|_| false),
        }
    }
}

fn temporary(text: &str) -> Result<tempfile::NamedTempFile, Error> {
    let file = tempfile::NamedTempFile::new().and_then(|file| std::fs::write(&file, text).map(|()| file));
    file.map_err(|source| Error::Write { path: "a temporary file".into(), source })
}
