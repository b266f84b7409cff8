//! What every subcommand starts from: the repository, its settings and its changelog.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use infx_changelog::git::{Revisions, main_ref};
use infx_changelog::{Change, Configs, Links, Planner, SweepOptions};
use infx_config::{Edition, LoadOptions, Repository, Settings, Survey};
use infx_source::{Files, Findings, Git, Severity, WorkTree, write_atomically};
use infx_tools::root::{RootArgs, path_in};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Repository")]
pub(crate) struct WorkspaceArgs {
    #[command(flatten)]
    root: RootArgs,
    /// The changelog [default: from infx.yaml, else perf-changelog.yaml]
    #[arg(long, value_name = "FILE", global = true)]
    changelog_file: Option<PathBuf>,
    /// The repository that links point to [default: from infx.yaml, else SemiAnalysisAI/InferenceX]
    #[arg(long, value_name = "OWNER/NAME", global = true, value_parser = repository_name)]
    repo: Option<String>,
    /// 2026-08 or 2026-09 [default: from infx.yaml, else detected]
    #[arg(long, global = true)]
    edition: Option<Edition>,
}

fn repository_name(typed: &str) -> anyhow::Result<String> {
    let is_name = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    ensure!(typed.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)), "write `owner/name`");
    Ok(typed.to_owned())
}

impl WorkspaceArgs {
    pub(crate) fn open(&self) -> anyhow::Result<Workspace> {
        let tree = self.root.work_tree()?;
        let mut settings = Settings::load(&tree)?;
        settings.repository = self.repo.clone().unwrap_or(settings.repository);
        let typed = self.changelog_file.as_ref().map(|typed| path_in(&tree, typed));
        Ok(Workspace {
            git: Git::new(tree.root()),
            path: typed.unwrap_or_else(|| settings.paths.changelog.clone()),
            options: LoadOptions::in_edition(self.edition),
            settings,
            tree,
        })
    }
}

pub(crate) struct Workspace {
    pub tree: WorkTree,
    pub git: Git,
    pub settings: Settings,
    pub options: LoadOptions,
    /// The changelog, from the root.
    pub path: String,
}

impl Workspace {
    pub(crate) fn links(&self) -> Links {
        Links::new(&self.settings.repository)
    }

    /// Gives the changelog this text, and says whether it had another.
    pub(crate) fn write(&self, text: &str) -> anyhow::Result<bool> {
        let differs = self.tree.read(&self.path)?.as_deref() != Some(text.as_bytes());
        if differs {
            write_atomically(self.tree.root().join(&self.path), text)?;
        }
        Ok(differs)
    }

    /// Reads the configs that a change needs.
    pub(crate) fn configs(&self, revisions: &Revisions, change: &Change) -> Result<Loaded, infx_source::Error> {
        let survey = |files: Box<dyn Files>| Repository::survey(&*files, &self.options).map(|survey| (survey, files));
        let head = survey(revisions.head_files()?)?;
        let base = change.is_append_only().then(|| survey(revisions.base_files()?)).transpose()?;
        Ok(Loaded { head, base })
    }
}

/// The configs of the head, and those of the base if they are needed.
pub(crate) struct Loaded {
    head: (Survey, Box<dyn Files>),
    base: Option<(Survey, Box<dyn Files>)>,
}

impl Loaded {
    pub(crate) fn planner(&self, options: SweepOptions) -> Planner<'_> {
        let planner = Planner::new(Configs::surveyed(&self.head.0, &*self.head.1)).with_options(options);
        self.base
            .iter()
            .fold(planner, |planner, (survey, files)| planner.with_base(Configs::surveyed(survey, &**files)))
    }

    /// The errors in the head's configs.
    pub(crate) fn errors(&self) -> Findings {
        self.head.0.findings.iter().filter(|found| found.severity == Severity::Error).cloned().collect()
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct BaseArgs {
    /// Compare with the merge base of this ref [default: origin/HEAD, else main or master]
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
}

impl BaseArgs {
    pub(crate) fn name(&self, workspace: &Workspace) -> anyhow::Result<&str> {
        match &self.base_ref {
            Some(typed) => Ok(typed),
            None => main_ref(&workspace.git)?.context("there is no branch `main` or `master`: give --base-ref"),
        }
    }

    pub(crate) fn revisions(&self, workspace: &Workspace, head_ref: Option<&str>) -> anyhow::Result<Revisions> {
        let Workspace { path, tree, .. } = workspace;
        ensure!(Path::new(path).is_relative(), "{path} is outside the repository at {}", tree.root().display());
        Ok(Revisions::resolve(&workspace.git, self.name(workspace)?, head_ref)?)
    }
}

/// The flags that `plan` and `validate` share.
#[derive(Debug, clap::Args)]
pub(crate) struct SweepArgs {
    #[command(flatten)]
    pub base: BaseArgs,
    /// The revision with the new entries [default: the work tree]
    #[arg(long, value_name = "REF")]
    pub head_ref: Option<String>,
    /// Run evals on every eligible row
    #[arg(long)]
    all_evals: bool,
    /// Run the evals, and no throughput jobs
    #[arg(long)]
    evals_only: bool,
}

impl SweepArgs {
    pub(crate) fn revisions(&self, workspace: &Workspace) -> anyhow::Result<Revisions> {
        self.base.revisions(workspace, self.head_ref.as_deref())
    }

    pub(crate) fn options(&self) -> SweepOptions {
        let mut options = SweepOptions::default();
        options.all_evals = self.all_evals;
        options.evals_only = self.evals_only;
        options
    }
}
