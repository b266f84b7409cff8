//! A repository on disk, with one call for each thing that `infx-changelog` does to it.

use std::collections::BTreeSet;

use infx_config::{Edition, LoadOptions, Repository, Settings, Survey};
use infx_matrix::priority::Policy;
use infx_matrix::{Error, Plan};
use infx_source::{Changes, Checkout, Files, Findings, Git, Severity, Source, WorkTree, set_aside};

use crate::git::{self, Revisions, conflict_sides};
use crate::trigger::{self, Event, Facts, Report};
use crate::{Change, Configs, Entry, Links, Planner, Strictness, SweepOptions, link};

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
/// workspace.add(&[Entry::new(["otter-*"], ["Raise the batch size"])], &workspace.links(), None)?.write(&lock)?;
///
/// let revisions = workspace.revisions("origin/main", None)?;
/// let jobs = workspace.plan(&revisions, SweepOptions::default())?.plan.rows().count();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Workspace {
    files: Checkout,
    git: Git,
    settings: Settings,
    options: LoadOptions,
    /// The GitHub repository, if the caller or the settings name it.
    repository: Option<String>,
}

/// What [`Workspace::plan`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Planned {
    /// The sweep.
    pub plan: Plan,
    /// What InferenceX's planner lets pass, and [`Workspace::validate`] does not: recipe edits under `append-only`.
    pub warnings: Findings,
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
        let settings = Settings::load(&files)?;
        let repository = settings.names_repository().then(|| settings.repository.clone());
        Ok(Self { settings, options: LoadOptions::default(), git, files, repository })
    }

    /// Uses another changelog than the settings name, if one is given. `path` is from the root.
    #[must_use]
    pub fn with_changelog(mut self, path: Option<String>) -> Self {
        self.settings.paths.changelog = path.unwrap_or(self.settings.paths.changelog);
        self
    }

    /// Expects links to another GitHub repository than the settings name, if an `owner/name` is given.
    #[must_use]
    pub fn with_repository(self, name: Option<String>) -> Self {
        Self { repository: name.or(self.repository), ..self }
    }

    /// Gives the repository that CI runs for, as `GITHUB_REPOSITORY` does. It counts if nothing else names one.
    #[must_use]
    pub fn with_ci_repository(self, name: Option<String>) -> Self {
        Self { repository: self.repository.or(name.filter(|name| Links::is_repository(name))), ..self }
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
    ///
    /// If no repository is named, it is that of the remote `origin`, or else InferenceX. A contributor's `origin` is
    /// often a fork, so a changelog whose history begins with InferenceX's links still accepts those.
    pub fn links(&self) -> Links {
        let default = &self.settings.repository;
        if let Some(named) = &self.repository {
            return Links::new(named);
        }
        let Some(origin) = git::origin(&self.git).filter(|origin| !origin.eq_ignore_ascii_case(default)) else {
            return Links::new(default);
        };
        let is_fork = self.changelog().is_ok_and(|file| {
            let first = file.text().find("pr-link: https://").map(|at| &file.text()[at + "pr-link: ".len()..]);
            first.is_some_and(|link| link.starts_with(&link::prefix(default)))
        });
        if is_fork { Links::new(&origin).or_upstream(default) } else { Links::new(&origin) }
    }

    /// [`Revisions::resolve`] for this repository.
    pub fn revisions(&self, base_ref: &str, head_ref: Option<&str>) -> Result<Revisions, Error> {
        Ok(Revisions::with_work_tree(&self.git, self.files.clone(), base_ref, head_ref)?)
    }

    /// The sweep for the entries that the head adds. See [`Planner::plan`].
    pub fn plan(&self, revisions: &Revisions, options: SweepOptions) -> Result<Planned, Error> {
        let change = revisions.change(self.path())?;
        let (base_ref, head_ref) = revisions.names();
        let configs = self.configs(revisions, &change)?;
        let planner = configs.planner(options);
        let plan = planner.plan(&change, base_ref, head_ref)?;
        let warnings = planner.edited_recipes(&change).into_iter().map(|mut found| {
            found.severity = Severity::Warning;
            found
        });
        Ok(Planned { plan, warnings: warnings.collect() })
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
    ///
    /// The keys of a `retired` entry are checked only if there are `revisions`, against their base.
    pub fn add(&self, entries: &[Entry], links: &Links, revisions: Option<&Revisions>) -> Result<Changes, Error> {
        let before = self.changelog()?;
        // The file counts as history below, where nothing is judged.
        let whole = Change::between(Source::new(self.path(), ""), before.clone());
        whole.conflicts().take(Findings::LIMIT).collect::<Findings>().or_value(())?;

        let text = entries.iter().fold(before.text().to_owned(), |text, entry| entry.appended_to(&text));
        let change = Change::between(before.clone(), Source::new(self.path(), &*text));
        let base = revisions.filter(|_| entries.iter().any(|entry| entry.retired));
        let configs = BothConfigs {
            head: self.survey(Box::new(self.files.clone()))?,
            base: base.map(|revisions| self.survey(revisions.base_files()?)).transpose()?,
        };
        let mut findings = change.check(links, Strictness::Lenient);
        findings.extend(configs.planner(SweepOptions::default()).check_entries(change.added()));
        Ok(findings.or_value(rewritten(&before, text))?)
    }

    /// Whether `event` starts a sweep, and the facts that this was decided on. See [`trigger::decide`].
    pub fn trigger(&self, event: &Event) -> Result<(Report, Facts), Error> {
        let facts = Facts::gather(&self.git, event, self.path());
        let policy = self.files.optional_source(&self.settings.paths.priority)?.map(Policy::parse).transpose()?;
        let decision = trigger::decide(event, &facts, &Vec::from_iter(policy.iter().flat_map(Policy::labels)));
        Ok((Report::new(event, &decision), facts))
    }

    /// The changelog in the work tree. One that does not exist yet is empty.
    fn changelog(&self) -> Result<Source, Error> {
        Ok(self.files.optional_source(self.path())?.unwrap_or_else(|| Source::new(self.path(), "")))
    }

    fn configs(&self, revisions: &Revisions, change: &Change) -> Result<BothConfigs, infx_source::Error> {
        let head = self.survey(revisions.head_files()?)?;
        let base = change.needs_base().then(|| self.survey(revisions.base_files()?)).transpose()?;
        Ok(BothConfigs { head, base })
    }

    fn survey(&self, files: Box<dyn Files>) -> Result<(Survey, Box<dyn Files>), infx_source::Error> {
        Ok((Repository::survey(&*files, &self.options)?, files))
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
