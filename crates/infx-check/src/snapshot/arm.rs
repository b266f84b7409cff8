//! An arm as the rules see it.

use infx_config::recipe::{Recipe, Role, Variant, Whereabouts};
use infx_config::{Arm, Concurrency, Entry, Parallelism, Scenario, ScenarioKind, SpecDecoding, Topology};
use infx_source::Location;
use infx_source::yaml::{Node, Place};

use super::{Job, Links, RecipeLink, Snapshot, jobs};
use crate::shell::Script;

/// An arm, with all that it belongs and leads to.
#[derive(Clone, Copy)]
pub(crate) struct LinkedArm<'a> {
    pub entry: &'a Entry,
    pub scenario: &'a Scenario,
    pub arm: &'a Arm,
    pub links: &'a Links,
    pub snapshot: &'a Snapshot<'a>,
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
        self.links.script_paths().filter_map(move |path| self.snapshot.store.script(path))
    }

    /// Those scripts, and all that they source or run.
    pub(crate) fn all_scripts(self) -> impl Iterator<Item = &'a Script> {
        self.links.script_paths().flat_map(move |path| self.snapshot.store.scripts_from(path))
    }

    /// The recipes that can be read here.
    pub(crate) fn recipes(self) -> impl Iterator<Item = (&'a RecipeLink, &'a Recipe)> {
        self.links.recipes.iter().filter_map(move |link| match &link.whereabouts {
            Whereabouts::Here(path) => Some((link, self.snapshot.store.recipe(path)?)),
            _ => None,
        })
    }

    /// The jobs that those recipes submit.
    pub(crate) fn variants(self) -> impl Iterator<Item = (&'a RecipeLink, Variant<'a>)> {
        self.recipes().flat_map(|(link, recipe)| {
            let selected = recipe.select(link.reference().selector());
            selected.unwrap_or_default().into_iter().map(move |variant| (link, variant))
        })
    }

    /// What its benchmark jobs serve.
    pub(crate) fn jobs(self) -> impl Iterator<Item = &'a Job> + Clone {
        self.jobs_and_evals().iter().filter(|job| !job.is_for_evals)
    }

    /// The same, with the recipes that only evals run. They are read when first asked for.
    pub(crate) fn jobs_and_evals(self) -> &'a [Job] {
        self.links.jobs.get_or_init(|| jobs::of_arm(self))
    }

    pub(crate) fn locate_concurrency(self) -> Location {
        self.locate(&[if matches!(self.arm.concurrency, Concurrency::List(_)) { "conc-list" } else { "conc-start" }])
    }

    /// The GPUs that the arm declares.
    pub(crate) fn gpus(self) -> u64 {
        let roles = [Role::Prefill, Role::Decode].into_iter().filter_map(|role| self.declared(role));
        roles.fold(0, |sum, declared| sum.saturating_add(declared.gpus))
    }

    /// What the arm says of the servers that have a role. Edition 2026-08 writes aggregated ones under `prefill`.
    pub(crate) fn declared(self, role: Role) -> Option<Declared<'a>> {
        let place = &self.arm.place;
        if let Topology::SingleNode(parallelism) = self.arm.topology {
            let gpus = self.arm.gpus_per_worker.map_or(parallelism.gpus(), u64::from);
            let declared = Declared { field: None, workers: 1, parallelism, gpus, place };
            return (role != Role::Decode).then_some(declared);
        }
        let (field, worker) = *self.arm.topology.workers().get(usize::from(role == Role::Decode))?;
        Some(Declared {
            field: Some(field),
            workers: worker.count,
            parallelism: worker.parallelism,
            gpus: worker.gpus(),
            place,
        })
    }
}

/// An arm's labels for one group of servers.
#[derive(Clone, Copy)]
pub(crate) struct Declared<'a> {
    /// The arm's field that holds them, on a multi-node arm.
    pub field: Option<&'static str>,
    pub workers: u32,
    pub parallelism: Parallelism,
    /// The GPUs of all the workers.
    pub gpus: u64,
    place: &'a Place,
}

impl Declared<'_> {
    pub(crate) fn locate(&self, label: &str) -> Location {
        self.place.location_of(&Vec::from_iter(self.field.into_iter().chain([label])))
    }
}
