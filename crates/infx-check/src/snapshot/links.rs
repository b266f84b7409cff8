//! From an arm to the files that run it.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use indexmap::IndexMap;
use infx_config::recipe::{ArmRecipe, Bound, RecipeRef, Whereabouts};
use infx_config::{Arm, Entry, Repository, Scenario, ScenarioKind};
use infx_launch::job::ScriptName;
use infx_matrix::Row;
use infx_source::yaml::Node;
use infx_source::{Files, Location};

use super::{Fleets, Job};

/// The scripts and recipes of one arm.
#[derive(Debug)]
pub(crate) struct Links {
    pub scripts: Vec<ScriptLink>,
    pub recipes: Vec<RecipeLink>,
    /// The recipes that its rows are bound to, each with its concurrencies (edition 2026-11).
    pub bound: Vec<(Bound, BTreeSet<u32>)>,
    /// The arm's throughput rows.
    pub rows: Vec<Row>,
    pub(super) jobs: OnceLock<Vec<Job>>,
}

/// The search for an arm's script on the fleets that try the same paths.
#[derive(Debug)]
pub(crate) struct ScriptLink {
    pub fleets: Vec<String>,
    pub tried: Vec<String>,
    pub found: Option<String>,
}

/// A recipe that an arm names.
#[derive(Debug)]
pub(crate) struct RecipeLink {
    named: ArmRecipe,
    pub whereabouts: Whereabouts,
}

impl Links {
    pub(crate) fn script_paths(&self) -> impl Iterator<Item = &str> {
        self.scripts.iter().filter_map(|script| script.found.as_deref())
    }

    pub(crate) fn recipe_paths(&self) -> impl Iterator<Item = &str> {
        self.recipes.iter().filter_map(|recipe| match &recipe.whereabouts {
            Whereabouts::Here(path) => Some(path.as_str()),
            _ => None,
        })
    }
}

impl RecipeLink {
    pub(crate) fn reference(&self) -> RecipeRef<'_> {
        self.named.reference()
    }

    pub(crate) fn is_for_evals(&self) -> bool {
        self.reference().is_for_evals()
    }

    pub(crate) fn location(&self) -> Location {
        self.named.place().location()
    }
}

pub(super) struct Linker<'a> {
    pub repository: &'a Repository,
    pub fleets: &'a Fleets,
    pub files: &'a dyn Files,
}

impl Linker<'_> {
    /// The links of every entry's arms.
    pub(super) fn link(&self, rows: &[Row]) -> HashMap<String, Vec<Links>> {
        let mut by_arm: HashMap<(&str, usize), Vec<Row>> = HashMap::new();
        for (row, origin) in rows.iter().filter_map(|row| Some((row, row.origin.as_ref()?))) {
            by_arm.entry((&origin.key, origin.index)).or_default().push(row.clone());
        }
        let mut links = HashMap::new();
        for entry in self.repository.entries() {
            let of_arm = |(index, (scenario, arm))| {
                self.arm(entry, scenario, arm, by_arm.remove(&(&entry.key, index)).unwrap_or_default())
            };
            links.insert(entry.key.clone(), entry.arms().enumerate().map(of_arm).collect());
        }
        links
    }

    fn arm(&self, entry: &Entry, scenario: &Scenario, arm: &Arm, rows: Vec<Row>) -> Links {
        let mut scripts: Vec<ScriptLink> = Vec::new();
        for fleet in self.fleets.behind(&entry.runner).filter(|_| !self.repository.edition().binds_recipes()) {
            let by_profile = rows.first().and_then(|row| fleet.scripts_for(row, self.files));
            let tried = by_profile.unwrap_or_else(|| candidates(entry, scenario, arm, &fleet.hardware));
            if let Some(known) = scripts.iter_mut().find(|known| known.tried == tried) {
                known.fleets.push(fleet.name.clone());
            } else if !tried.is_empty() {
                let found = tried.iter().find(|path| self.files.exists(path)).cloned();
                scripts.push(ScriptLink { fleets: vec![fleet.name.clone()], tried, found });
            }
        }
        let link = |named: &ArmRecipe| {
            let whereabouts = named.reference().locate(self.files, &self.repository.settings().paths);
            RecipeLink { named: named.clone(), whereabouts }
        };
        Links {
            scripts,
            recipes: arm.recipes.iter().map(link).collect(),
            bound: bound(&rows),
            rows,
            jobs: OnceLock::new(),
        }
    }
}

/// Rows that share a fingerprint share a recipe.
fn bound(rows: &[Row]) -> Vec<(Bound, BTreeSet<u32>)> {
    let mut by_fingerprint: IndexMap<&str, Vec<&Row>> = IndexMap::new();
    for (row, fingerprint) in rows.iter().filter_map(|row| Some((row, row.recipe_fingerprint.as_ref()?))) {
        by_fingerprint.entry(fingerprint).or_default().push(row);
    }
    let of_rows = |rows: Vec<&Row>| {
        Some((rows[0].recipe()?.ok()?, rows.iter().flat_map(|row| row.conc.iter().copied()).collect()))
    };
    by_fingerprint.into_values().filter_map(of_rows).collect()
}

/// The `additional-settings` of all of an arm's workers, each at its place.
pub(crate) fn settings_of(arm: &Arm) -> impl Iterator<Item = Node<'_>> {
    let workers = arm.topology.workers().into_iter();
    workers.filter_map(|(field, _)| arm.place.node().find(&[field, "additional-settings"])).flat_map(Node::items)
}

fn candidates(entry: &Entry, scenario: &Scenario, arm: &Arm, hardware: &str) -> Vec<String> {
    let name = ScriptName::new(&entry.model_prefix, &entry.precision, hardware, &entry.framework)
        .agentic(scenario.workload.kind() == ScenarioKind::AgenticCoding)
        .spec_decoding(arm.spec_decoding.name());
    if entry.multinode { name.wrapper().into_iter().collect() } else { name.candidates() }
}
