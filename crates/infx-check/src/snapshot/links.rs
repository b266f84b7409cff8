//! From an arm to the files that run it.

use std::collections::HashMap;
use std::sync::Arc;

use infx_config::recipe::{RecipeRef, Whereabouts};
use infx_config::{Arm, Entry, Repository, Scenario, ScenarioKind};
use infx_launch::job::ScriptName;
use infx_matrix::Row;
use infx_source::yaml::{Node, Place};
use infx_source::{Files, Location};

use super::Fleets;

/// The scripts and recipes of one arm.
#[derive(Debug)]
pub(crate) struct Links {
    pub scripts: Vec<ScriptLink>,
    pub recipes: Vec<RecipeLink>,
    /// The arm's jobs.
    pub rows: Vec<Row>,
}

/// The search for an arm's script on the fleets that try the same paths.
#[derive(Debug)]
pub(crate) struct ScriptLink {
    pub fleets: Vec<String>,
    pub tried: Vec<String>,
    pub found: Option<String>,
}

/// One `CONFIG_FILE` setting.
#[derive(Debug)]
pub(crate) struct RecipeLink {
    setting: Place,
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
    pub(crate) fn reference(&self) -> Option<RecipeRef<'_>> {
        RecipeRef::from_setting(self.setting.node().text())
    }

    pub(crate) fn is_for_evals(&self) -> bool {
        self.reference().is_some_and(|reference| reference.is_for_evals())
    }

    pub(crate) fn location(&self) -> Location {
        self.setting.location()
    }
}

pub(super) struct Linker<'a> {
    pub repository: &'a Repository,
    pub fleets: &'a Fleets,
    pub files: &'a dyn Files,
}

impl Linker<'_> {
    /// The links of every entry's arms. `rows` has all of an entry's rows, in order, or none.
    pub(super) fn link(&self, rows: &[Row]) -> HashMap<String, Vec<Links>> {
        let by_key = rows.chunk_by(|a, b| a.key() == b.key()).filter_map(|rows| Some((rows[0].key()?, rows)));
        let by_key: HashMap<&str, &[Row]> = by_key.collect();
        let of_entry = |entry: &Entry| {
            let rows = by_key.get(entry.key.as_str()).copied().unwrap_or_default();
            let mut by_arm = rows.chunk_by(|a, b| Arc::ptr_eq(&a.deployment, &b.deployment));
            let of_arm = |(scenario, arm)| self.arm(entry, scenario, arm, by_arm.next().unwrap_or_default());
            (entry.key.clone(), entry.arms().map(of_arm).collect())
        };
        self.repository.entries().iter().map(of_entry).collect()
    }

    fn arm(&self, entry: &Entry, scenario: &Scenario, arm: &Arm, rows: &[Row]) -> Links {
        let mut scripts: Vec<ScriptLink> = Vec::new();
        for fleet in self.fleets.behind(&entry.runner) {
            let by_profile = rows.first().and_then(|row| fleet.scripts_for(row, self.files));
            let tried = by_profile.unwrap_or_else(|| candidates(entry, scenario, arm, &fleet.hardware));
            if let Some(known) = scripts.iter_mut().find(|known| known.tried == tried) {
                known.fleets.push(fleet.name.clone());
            } else if !tried.is_empty() {
                let found = tried.iter().find(|path| self.files.exists(path)).cloned();
                scripts.push(ScriptLink { fleets: vec![fleet.name.clone()], tried, found });
            }
        }
        Links { scripts, recipes: self.recipes(arm), rows: rows.to_vec() }
    }

    fn recipes(&self, arm: &Arm) -> Vec<RecipeLink> {
        let link = |setting: Node<'_>| {
            let whereabouts =
                RecipeRef::from_setting(setting.text())?.locate(self.files, &self.repository.settings().paths);
            Some(RecipeLink { setting: setting.place(), whereabouts })
        };
        settings_of(arm).filter_map(link).collect()
    }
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
