//! The commits that a change is read from.

use infx_config::project;
use infx_source::{Checkout, CommitId, Error, Files, Git, Objects, Source, WorkTree};

use super::{file_at, objects};
use crate::Change;

/// The state of a repository to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Head<'a> {
    /// The files on disk, as a [`Checkout`].
    WorkTree,
    /// The staged files.
    Index,
    /// The commit with this name.
    Revision(&'a str),
}

impl Head<'_> {
    /// Exactly this state's files.
    pub fn files(self, git: &Git) -> Result<Box<dyn Files>, Error> {
        Ok(match self {
            Self::WorkTree => Box::new(Checkout::new(WorkTree::new(git.folder()))),
            Self::Index => Box::new(project::staged(git)?),
            Self::Revision(name) => files_at(git, &git.commit(name)?)?,
        })
    }

    /// The files of this state's merge base with `base_ref`.
    pub fn base_files(self, git: &Git, base_ref: &str) -> Result<Box<dyn Files>, Error> {
        let head_ref = if let Self::Revision(name) = self { Some(name) } else { None };
        files_at(git, &Revisions::resolve(git, base_ref, head_ref)?.base)
    }
}

/// A base and a head, resolved. Without a head ref, the head is the work tree.
#[derive(Debug)]
pub struct Revisions {
    git: Git,
    objects: Objects,
    /// The base ref and the head ref, as they were given.
    names: [String; 2],
    /// What the base ref names, which may be ahead of `base`.
    base_tip: CommitId,
    base: CommitId,
    head: Option<CommitId>,
    /// `HEAD`, and during a merge also `MERGE_HEAD`.
    checked_out: Vec<CommitId>,
    work_tree: Checkout,
}

impl Revisions {
    /// Finds the merge base of `base_ref` and the head. During a merge, the work tree includes `MERGE_HEAD`.
    pub fn resolve(git: &Git, base_ref: &str, head_ref: Option<&str>) -> Result<Self, Error> {
        Self::with_work_tree(git, Checkout::new(WorkTree::new(git.folder())), base_ref, head_ref)
    }

    pub(crate) fn with_work_tree(
        git: &Git,
        work_tree: Checkout,
        base_ref: &str,
        head_ref: Option<&str>,
    ) -> Result<Self, Error> {
        let head_name = head_ref.unwrap_or("HEAD");
        let [base_tip, head, ours, merged] = git.find_commits([base_ref, head_name, "HEAD", "MERGE_HEAD"])?;
        // Asking again gives the error that says why a name is unknown.
        let base_tip = base_tip.map_or_else(|| git.commit(base_ref), Ok)?;
        let head = Some(head.map_or_else(|| git.commit(head_name), Ok)?).filter(|_| head_ref.is_some());
        let checked_out = Vec::from_iter(ours.into_iter().chain(merged));
        let base = git.merge_base(&base_tip, if head.is_some() { head.as_slice() } else { &checked_out })?;
        let (objects, names) = (objects(git), [base_ref, head_name].map(str::to_owned));
        Ok(Self { git: git.clone(), objects, names, base_tip, base, head, checked_out, work_tree })
    }

    /// The change to the changelog at `path`. The base may lack the file, but the head must have it.
    pub fn change(&self, path: &str) -> Result<Change, Error> {
        let head = match &self.head {
            None => self.work_tree.source(path)?,
            Some(head) => file_at(&self.objects, head.as_str(), path)?.ok_or_else(|| Error::NotFound {
                path: path.to_owned(),
                place: format!("revision {}", head.short()),
            })?,
        };
        let base = file_at(&self.objects, self.base.as_str(), path)?.unwrap_or_else(|| Source::new(path, ""));
        Ok(Change::between(base, head))
    }

    /// The files that hold the head's configs.
    ///
    /// They are the work tree's if `HEAD` is the head or descends from it, as a merge commit in CI does.
    pub fn head_files(&self) -> Result<Box<dyn Files>, Error> {
        match self.head_apart_from_work_tree()? {
            None => Ok(Box::new(self.work_tree.clone())),
            Some(head) => files_at(&self.git, head),
        }
    }

    /// The files that hold the base's configs: those of the merge base with whatever supplies the head's.
    pub fn base_files(&self) -> Result<Box<dyn Files>, Error> {
        if self.head.is_none() || self.head_apart_from_work_tree()?.is_some() {
            return files_at(&self.git, &self.base);
        }
        files_at(&self.git, &self.git.merge_base(&self.base_tip, &self.checked_out)?)
    }

    /// The base ref and the head ref as they were given. The work tree is `HEAD`.
    pub(crate) fn names(&self) -> (&str, &str) {
        (&self.names[0], &self.names[1])
    }

    fn head_apart_from_work_tree(&self) -> Result<Option<&CommitId>, Error> {
        let Some(head) = &self.head else { return Ok(None) };
        let is_checked_out = match self.checked_out.first() {
            Some(checked_out) => self.git.is_ancestor(head, checked_out)?,
            None => false,
        };
        Ok((!is_checked_out).then_some(head))
    }
}

fn files_at(git: &Git, commit: &CommitId) -> Result<Box<dyn Files>, Error> {
    Ok(Box::new(project::at_revision(git, commit)?))
}
