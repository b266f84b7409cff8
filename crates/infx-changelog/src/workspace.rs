//! A repository on disk, with one call for each thing that `infx-changelog` does to it.

use std::collections::BTreeSet;

use infx_config::{Edition, LoadOptions, Repository, Settings, Survey};
use infx_matrix::{Error, Plan};
use infx_source::{Changes, Checkout, Files, Findings, Git, Severity, Source, WorkTree, set_aside};

use crate::git::{Revisions, conflict_sides};
use crate::{Change, Configs, Entry, Links, Planner, Strictness, SweepOptions};

/// A benchmark repository and its changelog.
///
/// Nothing here writes. Take an [`EditLock`](infx_source::EditLock), ask for the [`Changes`], and write those.
///
/// ```no_run
/// use infx_changelog::{Entry, SweepOptions, Workspace};
/// use infx_source::{EditLock, WorkTree};
///
/// let workspace = Workspace::open(WorkTree::new("."))?;
/// let lock = EditLock::acquire(".", || {})?;
/// workspace.add(&[Entry::new(["otter-*"], ["Raise the batch size"])], &workspace.links())?.write(&lock)?;
///
/// let revisions = workspace.revisions("origin/main", None)?;
/// let jobs = workspace.plan(&revisions, SweepOptions::default())?.rows().count();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Workspace {
    files: Checkout,
    git: Git,
    settings: Settings,
    options: LoadOptions,
}

/// What [`Workspace::validate`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Validation {
    /// The change passes if none of these is an error.
    pub findings: Findings,
    /// The change, unless a side of it is not text.
    pub change: Option<Change>,
}

/// What [`Workspace::fix`] would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repair {
    /// The changelog's new text, if it needs one.
    pub changes: Changes,
    /// The rules that the file no longer breaks.
    pub repaired: BTreeSet<&'static str>,
    /// The warnings that remain.
    pub warnings: Findings,
}

impl Workspace {
    /// Reads the settings of the repository in `tree`.
    pub fn open(tree: WorkTree) -> Result<Self, Error> {
        let (git, files) = (Git::new(tree.root()), Checkout::new(tree));
        Ok(Self { settings: Settings::load(&files)?, options: LoadOptions::default(), git, files })
    }

    /// Uses another changelog than the settings name, if one is given. `path` is from the root.
    #[must_use]
    pub fn with_changelog(mut self, path: Option<String>) -> Self {
        self.settings.paths.changelog = path.unwrap_or(self.settings.paths.changelog);
        self
    }

    /// Expects links to another GitHub repository than the settings name, if an `owner/name` is given.
    #[must_use]
    pub fn with_repository(mut self, name: Option<String>) -> Self {
        self.settings.repository = name.unwrap_or(self.settings.repository);
        self
    }

    /// Reads the configs in this edition, if one is given.
    #[must_use]
    pub fn with_edition(self, edition: Option<Edition>) -> Self {
        Self { options: LoadOptions::in_edition(edition), ..self }
    }

    /// The changelog's path, from the root.
    pub fn path(&self) -> &str {
        &self.settings.paths.changelog
    }

    /// Git, as run in the root.
    pub fn git(&self) -> &Git {
        &self.git
    }

    /// The work tree's files.
    pub fn files(&self) -> &dyn Files {
        &self.files
    }

    /// The repository's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// How configs are read.
    pub fn load_options(&self) -> &LoadOptions {
        &self.options
    }

    /// The links that the repository accepts from any pull request.
    pub fn links(&self) -> Links {
        Links::new(&self.settings.repository)
    }

    /// [`Revisions::resolve`] for this repository.
    pub fn revisions(&self, base_ref: &str, head_ref: Option<&str>) -> Result<Revisions, Error> {
        Ok(Revisions::with_work_tree(&self.git, self.files.clone(), base_ref, head_ref)?)
    }

    /// The sweep for the entries that the head adds. See [`Planner::plan`].
    pub fn plan(&self, revisions: &Revisions, options: SweepOptions) -> Result<Plan, Error> {
        let change = revisions.change(self.path())?;
        let (base_ref, head_ref) = revisions.names();
        self.configs(revisions, &change)?.planner(options).plan(&change, base_ref, head_ref)
    }

    /// The gate: [`Planner::validate`] and, if the head adds an entry, the errors in its configs.
    pub fn validate(
        &self,
        revisions: &Revisions,
        links: &Links,
        strictness: Strictness,
        options: SweepOptions,
    ) -> Result<Validation, Error> {
        let mut findings = Findings::new();
        let change = set_aside(revisions.change(self.path()), &mut findings)?;
        findings.extend(match &change {
            None => Findings::new(),
            Some(change) if change.added().is_empty() => change.check(links, strictness),
            Some(change) => self.configs(revisions, change)?.validate(change, links, strictness, options)?,
        });
        Ok(Validation { findings, change })
    }

    /// Every repair that has one right answer. It fails unless the result passes a strict [`validate`](Self::validate).
    pub fn fix(&self, revisions: &Revisions, links: &Links) -> Result<Repair, Error> {
        let (before, change) = (self.changelog()?, revisions.change(self.path())?);
        let text = change.fix(links)?;
        let fixed = change.with_head(&*text);
        let warnings = match self.configs(revisions, &fixed) {
            // A changelog can be repaired where there are no configs to check it against.
            Err(infx_source::Error::NotFound { .. }) => fixed.check(links, Strictness::Strict),
            configs => {
                let configs = configs?;
                // Asked of the file as it is, so that the author gets its line numbers.
                configs.planner(SweepOptions::default()).check_entries(change.added()).or_value(())?;
                configs.validate(&fixed, links, Strictness::Strict, SweepOptions::default())?
            }
        };
        warnings.clone().or_value(())?;
        let broken = change.check(links, Strictness::Strict).into_iter().map(|found| found.rule);
        let repaired = broken.filter(|&rule| warnings.iter().all(|found| found.rule != rule)).collect();
        let changes = if change.is_unchanged() { Changes::new() } else { rewritten(&before, text) };
        Ok(Repair { changes, repaired, warnings })
    }

    /// Sets the placeholders of new entries to the pull request's link. See [`Change::canonicalize`].
    pub fn canonicalize(&self, revisions: &Revisions, links: &Links) -> Result<Changes, Error> {
        let (before, change) = (self.changelog()?, revisions.change(self.path())?);
        let text = change.canonicalize(links)?;
        Ok(if change.is_unchanged() { Changes::new() } else { rewritten(&before, text) })
    }

    /// Resolves the conflict that git stopped at; `None` if there is none. See [`Sides::resolve`](crate::Sides::resolve).
    pub fn resolve_conflict(&self, main_ref: Option<&str>, links: &Links) -> Result<Option<Changes>, Error> {
        let Some(sides) = conflict_sides(&self.git, self.path(), main_ref)? else { return Ok(None) };
        Ok(Some(rewritten(&self.changelog()?, sides.resolve(links)?)))
    }

    /// Appends entries. It fails if one is not valid or names no config, or if the file has a merge conflict.
    pub fn add(&self, entries: &[Entry], links: &Links) -> Result<Changes, Error> {
        let before = self.changelog()?;
        // The file counts as history below, where nothing is judged.
        let whole = Change::between(Source::new(self.path(), ""), before.clone());
        whole.conflicts().take(Findings::LIMIT).collect::<Findings>().or_value(())?;

        let text = entries.iter().fold(before.text().to_owned(), |text, entry| entry.appended_to(&text));
        let change = Change::between(before.clone(), Source::new(self.path(), &*text));
        let survey = Repository::survey(&self.files, &self.options)?;
        let mut findings = change.check(links, Strictness::Lenient);
        findings.extend(Planner::new(Configs::surveyed(&survey, &self.files)).check_entries(change.added()));
        Ok(findings.or_value(rewritten(&before, text))?)
    }

    /// The changelog in the work tree. One that does not exist yet is empty.
    fn changelog(&self) -> Result<Source, Error> {
        Ok(self.files.optional_source(self.path())?.unwrap_or_else(|| Source::new(self.path(), "")))
    }

    fn configs(&self, revisions: &Revisions, change: &Change) -> Result<BothConfigs, infx_source::Error> {
        let survey = |files: Box<dyn Files>| Repository::survey(&*files, &self.options).map(|survey| (survey, files));
        let head = survey(revisions.head_files()?)?;
        let base = change.is_append_only().then(|| survey(revisions.base_files()?)).transpose()?;
        Ok(BothConfigs { head, base })
    }
}

fn rewritten(before: &Source, text: String) -> Changes {
    let mut changes = Changes::new();
    changes.replace(before, text);
    changes
}

/// The configs of the head, and those of the base if the change needs them.
struct BothConfigs {
    head: (Survey, Box<dyn Files>),
    base: Option<(Survey, Box<dyn Files>)>,
}

impl BothConfigs {
    fn planner(&self, options: SweepOptions) -> Planner<'_> {
        let planner = Planner::new(Configs::surveyed(&self.head.0, &*self.head.1)).with_options(options);
        match &self.base {
            Some((survey, files)) => planner.with_base(Configs::surveyed(survey, &**files)),
            None => planner,
        }
    }

    fn validate(
        &self,
        change: &Change,
        links: &Links,
        strictness: Strictness,
        options: SweepOptions,
    ) -> Result<Findings, Error> {
        let mut findings = self.planner(options).validate(change, links, strictness)?;
        if !change.added().is_empty() {
            findings.extend(self.head.0.findings.iter().filter(|found| found.severity == Severity::Error).cloned());
        }
        Ok(findings)
    }
}
