//! One state of a repository: its configs, and the fleets, scripts and recipes that each arm leads to.

mod arm;
mod curves;
mod fleets;
mod jobs;
mod links;
mod store;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use infx_config::{Edition, LoadOptions, Repository, ScenarioKind, Survey};
use infx_matrix::{Error, Evals, Row, Selection, expand};
use infx_source::{Diagnostic, Error as SourceError, Files, Findings, Severity};

pub(crate) use self::arm::{Declared, LinkedArm};
pub(crate) use self::curves::{Cell, Curves};
pub(crate) use self::fleets::{Fleet, Fleets};
pub(crate) use self::jobs::Job;
pub(crate) use self::links::{Links, RecipeLink, settings_of};
pub(crate) use self::store::Store;

/// Everything that the rules read.
pub(crate) struct Snapshot<'a> {
    pub files: &'a dyn Files,
    pub survey: Survey,
    /// The throughput rows of every entry that can be expanded.
    pub rows: Vec<Row>,
    pub fleets: Fleets,
    pub store: Store,
    pub curves: Curves,
    /// What kept a profile, script or recipe from being read, or an entry from being expanded.
    pub obstacles: Findings,
    /// By config key, the links of each arm.
    links: HashMap<String, Vec<Links>>,
    /// The only keys whose scripts are followed, if not all are.
    followed: OnceLock<HashSet<String>>,
}

impl<'a> Snapshot<'a> {
    pub(crate) fn load(files: &'a dyn Files, edition: Option<Edition>) -> Result<Self, Error> {
        Self::link(files, Repository::survey(files, &LoadOptions::in_edition(edition))?, None)
    }

    /// Loads the state before `head`, whose parsed files it shares. It may have no configs yet.
    pub(crate) fn load_base(
        files: &'a dyn Files,
        head: &Snapshot<'_>,
        edition: Option<Edition>,
    ) -> Result<Self, Error> {
        let survey = match Repository::survey(files, &LoadOptions::in_edition(edition)) {
            Err(SourceError::NotFound { .. }) => Survey::default(),
            other => other?,
        };
        Self::link(files, survey, Some(&head.store))
    }

    fn link(files: &'a dyn Files, survey: Survey, twin: Option<&Store>) -> Result<Self, Error> {
        let repository = &survey.repository;
        let mut obstacles = Findings::new();
        let rows = expand_what_can_be(&survey, files, &mut obstacles)?;
        let fleets = Fleets::load(files, repository, &mut obstacles)?;
        let links = links::Linker { repository, fleets: &fleets, files }.link(&rows);

        let mut loader = store::Loader::new(files, twin, &mut obstacles);
        for links in links.values().flatten() {
            links.script_paths().try_for_each(|path| loader.script(path))?;
            links.recipe_paths().try_for_each(|path| loader.recipe(path, repository.recipes().get(path)))?;
            links.bound.iter().try_for_each(|(recipe, _)| loader.clients_of_bound(recipe))?;
        }
        fleets.launchers().try_for_each(|path| loader.script(path))?;
        let store = loader.finish();
        let curves = Curves::load(files, &mut obstacles)?;
        Ok(Self { files, survey, rows, fleets, store, curves, obstacles, links, followed: OnceLock::new() })
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.survey.repository
    }

    /// Whether every job runs a recipe that is bound to its row, and no script.
    pub(crate) fn binds_recipes(&self) -> bool {
        self.repository().edition().binds_recipes()
    }

    /// `path`, if the configs were read from it.
    pub(crate) fn config_file(&self, path: &str) -> Option<&str> {
        self.survey.files.iter().map(String::as_str).find(|read| *read == path)
    }

    /// Every arm of every valid entry.
    pub(crate) fn arms(&self) -> impl Iterator<Item = LinkedArm<'_>> {
        self.repository().keys().flat_map(|key| self.arms_of(key))
    }

    /// The arms of one config key.
    pub(crate) fn arms_of<'s>(&'s self, key: &str) -> impl Iterator<Item = LinkedArm<'s>> + use<'s, 'a> {
        self.repository().entry(key).zip(self.links.get(key)).into_iter().flat_map(move |(entry, links)| {
            entry.arms().zip(links).map(move |((scenario, arm), links)| LinkedArm {
                entry,
                scenario,
                arm,
                links,
                snapshot: self,
            })
        })
    }

    /// Following a script for each of its jobs is most of a check's work. Call this before any rule runs.
    pub(crate) fn follow_only(&self, keys: HashSet<String>) {
        self.followed.get_or_init(|| keys);
    }

    fn follows_scripts_of(&self, key: &str) -> bool {
        self.followed.get().is_none_or(|keys| keys.contains(key))
    }

    pub(crate) fn knows_label(&self, label: &str) -> bool {
        !self.repository().runners().names(label).is_empty()
    }

    /// The GPUs of a node by the runners file, else of the smallest by the profiles.
    pub(crate) fn gpus_per_node(&self, label: &str) -> Option<u32> {
        let by_profiles = || self.fleets.behind(label).filter_map(|fleet| fleet.gpus_per_node).min();
        self.repository().runners().gpus_per_node(label).or_else(by_profiles)
    }

    /// True if a load error could explain why this key has no rows: an error in its entry, or in a whole config file.
    pub(crate) fn may_hide(&self, key: &str) -> bool {
        let is_about_key = |found: &Diagnostic| found.subject.as_deref() == Some(key);
        let mut errors = self.survey.findings.iter().filter(|found| found.severity == Severity::Error);
        self.obstacles.iter().any(is_about_key)
            || (self.repository().entry(key).is_none() && errors.any(|it| it.subject.is_none() || is_about_key(it)))
    }
}

fn expand_what_can_be(survey: &Survey, files: &dyn Files, obstacles: &mut Findings) -> Result<Vec<Row>, Error> {
    let repository = &survey.repository;
    let rows_of = |mut selection: Selection| {
        selection.scenarios = ScenarioKind::all().collect();
        expand(repository, files, &selection.with_evals(Evals::None))
    };
    let (mut rows, mut all) = (Vec::new(), rows_of(Selection::default()));
    if let Err(Error::Source(SourceError::Invalid(found))) = all {
        let is_sound = |key: &&str| found.iter().all(|it| it.subject.as_deref().is_some_and(|broken| broken != *key));
        let sound: Vec<&str> = repository.keys().filter(is_sound).collect();
        all = rows_of(Selection::keys(sound));
        obstacles.extend(found);
    }
    match all {
        Err(Error::Source(SourceError::Invalid(found))) => obstacles.extend(found),
        other => rows = other?.rows,
    }
    Ok(rows)
}
