//! Which files are read: the work tree, the index or a revision, and the base to hold them against.

use anyhow::Context;
use infx_changelog::git::Head;
use infx_config::Edition;
use infx_source::{Files, Git, WorkTree};

#[derive(clap::Args)]
pub(crate) struct SideArgs {
    /// Judge the change since the merge base with REF [default REF: the main branch]
    #[arg(long, value_name = "REF", visible_alias = "base-ref", overrides_with = "base")]
    base: Option<Option<String>>,
    #[command(flatten)]
    pub head: HeadArgs,
}

#[derive(clap::Args)]
pub(crate) struct HeadArgs {
    /// Read this revision, not the work tree
    #[arg(long, value_name = "REF", visible_alias = "head-ref")]
    head: Option<String>,
    /// Read the index, not the work tree
    #[arg(long, alias = "index", conflicts_with = "head")]
    staged: bool,
    /// The edition of the configs, such as 2026-08 [default: from infx.yaml, else detected]
    #[arg(long)]
    pub edition: Option<Edition>,
}

pub(crate) struct Sides {
    pub head: Box<dyn Files>,
    pub base: Option<Box<dyn Files>>,
}

impl SideArgs {
    pub(crate) fn names_revision(&self) -> bool {
        self.base.is_some() || self.head.head.is_some() || self.head.staged
    }

    pub(crate) fn open(&self, tree: &WorkTree) -> anyhow::Result<Sides> {
        let git = Git::new(tree.root());
        let base = self.base.as_ref().map(|name| name.as_deref().map_or_else(|| main_branch(&git), Ok)).transpose()?;
        let base = base.map(|name| self.head.state().base_files(&git, name)).transpose()?;
        Ok(Sides { head: self.head.open(tree)?, base })
    }
}

impl HeadArgs {
    fn state(&self) -> Head<'_> {
        self.head.as_deref().map_or(if self.staged { Head::Index } else { Head::WorkTree }, Head::Revision)
    }

    pub(crate) fn open(&self, tree: &WorkTree) -> anyhow::Result<Box<dyn Files>> {
        Ok(self.state().files(&Git::new(tree.root()))?)
    }
}

fn main_branch(git: &Git) -> anyhow::Result<&'static str> {
    infx_changelog::git::main_ref(git)?
        .context("there is no branch `main` or `master`: name the base, as in --base REF")
}
