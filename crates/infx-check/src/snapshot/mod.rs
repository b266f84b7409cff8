//! One state of a repository: its configs, and the fleets, scripts and recipes that each arm leads to.

mod fleets;
mod links;
mod store;

use std::collections::HashMap;

use infx_config::recipe::{Recipe, Variant, Whereabouts};
use infx_config::{Arm, Edition, Entry, LoadOptions, Repository, Scenario, ScenarioKind, SpecDecoding, Survey};
use infx_matrix::{Error, Evals, Row, Selection, expand};
use infx_source::yaml::Node;
use infx_source::{Diagnostic, Error as SourceError, Files, Findings, Location, Severity};

pub(crate) use self::fleets::{Fleet, Fleets};
pub(crate) use self::links::{Links, RecipeLink, settings_of};
pub(crate) use self::store::Store;
use crate::shell::Script;

/// Everything that the rules read.
pub(crate) struct Snapshot<'a> {
    pub files: &'a dyn Files,
    pub survey: Survey,
    /// The throughput rows of every entry that can be expanded.
    pub rows: Vec<Row>,
    pub fleets: Fleets,
    pub store: Store,
    /// What kept a profile, script or recipe from being read, or an entry from being expanded.
    pub obstacles: Findings,
    /// By config key, the links of each arm.
    links: HashMap<String, Vec<Links>>,
}

/// An arm, with all that it belongs and leads to.
#[derive(Clone, Copy)]
pub(crate) struct LinkedArm<'a> {
    pub entry: &'a Entry,
    pub scenario: &'a Scenario,
    pub arm: &'a Arm,
    pub links: &'a Links,
    store: &'a Store,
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
            links.recipe_paths().try_for_each(|path| loader.recipe(path))?;
        }
        fleets.launchers().try_for_each(|path| loader.script(path))?;
        let store = loader.finish();
        Ok(Self { files, survey, rows, fleets, store, obstacles, links })
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.survey.repository
    }

    /// Every arm of every valid entry.
    pub(crate) fn arms(&self) -> impl Iterator<Item = LinkedArm<'_>> {
        self.repository().keys().flat_map(|key| self.arms_of(key))
    }

    /// The arms of one config key.
    pub(crate) fn arms_of<'s>(&'s self, key: &str) -> impl Iterator<Item = LinkedArm<'s>> + use<'s, 'a> {
        let store = &self.store;
        self.repository().entry(key).zip(self.links.get(key)).into_iter().flat_map(move |(entry, links)| {
            entry.arms().zip(links).map(move |((scenario, arm), links)| LinkedArm {
                entry,
                scenario,
                arm,
                links,
                store,
            })
        })
    }

    pub(crate) fn knows_label(&self, label: &str) -> bool {
        !self.repository().runners().names(label).is_empty()
    }

    /// The GPUs of a node by the runners file, else of the smallest by the profiles.
    pub(crate) fn gpus_per_node(&self, label: &str) -> Option<u32> {
        let by_profiles = || self.fleets.behind(label).filter_map(|fleet| fleet.gpus_per_node).min();
        self.repository().runners().gpus_per_node(label).or_else(by_profiles)
    }

    /// Whether a key may lack its rows only for an error: its own, or one of a whole config file.
    pub(crate) fn may_hide(&self, key: &str) -> bool {
        let is_about_key = |found: &Diagnostic| found.subject.as_deref() == Some(key);
        let mut errors = self.survey.findings.iter().filter(|found| found.severity == Severity::Error);
        self.obstacles.iter().any(is_about_key)
            || (self.repository().entry(key).is_none() && errors.any(|it| it.subject.is_none() || is_about_key(it)))
    }
}

fn expand_what_can_be(survey: &Survey, files: &dyn Files, obstacles: &mut Findings) -> Result<Vec<Row>, Error> {
    let repository = &survey.repository;
    let rows_of = |selection: Selection| expand(repository, files, &selection.with_evals(Evals::None));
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

impl<'a> LinkedArm<'a> {
    pub(crate) fn kind(self) -> ScenarioKind {
        self.scenario.workload.kind()
    }

    pub(crate) fn is_speculative(self) -> bool {
        self.arm.spec_decoding != SpecDecoding::None
    }

    pub(crate) fn node(self) -> Node<'a> {
        self.arm.place.node()
    }

    /// Where the value at `route` stands, or the nearest part of the arm that is written.
    pub(crate) fn locate(self, route: &[&str]) -> Location {
        self.arm.place.location_of(route)
    }

    /// The scripts that start the arm's jobs, one for each kind of hardware behind its label.
    pub(crate) fn scripts(self) -> impl Iterator<Item = &'a Script> {
        self.links.script_paths().filter_map(|path| self.store.script(path))
    }

    /// Those scripts, and all that they source or run.
    pub(crate) fn all_scripts(self) -> impl Iterator<Item = &'a Script> {
        self.links.script_paths().flat_map(|path| self.store.scripts_from(path))
    }

    /// The recipes that can be read here.
    pub(crate) fn recipes(self) -> impl Iterator<Item = (&'a RecipeLink, &'a Recipe)> {
        self.links.recipes.iter().filter_map(|link| match &link.whereabouts {
            Whereabouts::Here(path) => Some((link, self.store.recipe(path)?)),
            _ => None,
        })
    }

    /// The jobs that those recipes submit.
    pub(crate) fn variants(self) -> impl Iterator<Item = (&'a RecipeLink, Variant<'a>)> {
        self.recipes().flat_map(|(link, recipe)| {
            let selected = recipe.select(link.reference().and_then(|reference| reference.selector()));
            selected.unwrap_or_default().into_iter().map(move |variant| (link, variant))
        })
    }
}
