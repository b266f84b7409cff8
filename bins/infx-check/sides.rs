//! Which files are read: the work tree, the index or a revision, and the base to hold them against.

use anyhow::Context;
use infx_config::Edition;
use infx_source::{Files, Git, GitTree, WorkTree};

#[derive(clap::Args)]
pub(crate) struct SideArgs {
    /// Judge the change since the merge base with REF [default REF: the main branch]
    #[arg(long, value_name = "REF", visible_alias = "base-ref", overrides_with = "base")]
    base: Option<Option<String>>,
    /// Read this revision, not the work tree
    #[arg(long, value_name = "REF", visible_alias = "head-ref")]
    head: Option<String>,
    /// Read the index, not the work tree
    #[arg(long, alias = "index", conflicts_with = "head")]
    staged: bool,
    /// 2026-08 or 2026-09 [default: from infx.yaml, else detected]
    #[arg(long)]
    pub edition: Option<Edition>,
}

pub(crate) struct Sides {
    pub head: Box<dyn Files>,
    pub base: Option<GitTree>,
}

impl SideArgs {
    pub(crate) fn names_revision(&self) -> bool {
        self.base.is_some() || self.head.is_some() || self.staged
    }

    pub(crate) fn open(&self, tree: WorkTree) -> anyhow::Result<Sides> {
        let git = Git::new(tree.root());
        let revision = self.head.as_deref().map(|name| git.commit(name)).transpose()?;
        let base = match &self.base {
            None => None,
            Some(name) => {
                let name = name.as_deref().map_or_else(|| main_branch(&git), Ok)?;
                let heads = revision.clone().map_or_else(|| git.work_tree_parents(), |head| Ok(vec![head]))?;
                Some(GitTree::revision(&git, &git.merge_base(&git.commit(name)?, &heads)?)?)
            }
        };
        let head: Box<dyn Files> = match revision {
            Some(revision) => Box::new(GitTree::revision(&git, &revision)?),
            None if self.staged => Box::new(GitTree::index(&git)?),
            None => Box::new(tree),
        };
        Ok(Sides { head, base })
    }
}

fn main_branch(git: &Git) -> anyhow::Result<&'static str> {
    infx_changelog::git::main_ref(git)?
        .context("there is no branch `main` or `master`: name the base, as in --base REF")
}
