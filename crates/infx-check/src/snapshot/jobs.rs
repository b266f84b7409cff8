//! What each of an arm's jobs serves.

use std::collections::BTreeSet;

use infx_config::recipe::{Bound, Variant};
use infx_config::{Concurrency, ScenarioKind};
use infx_launch::job::{Dispatch, Job as Variables};
use infx_matrix::Row;
use infx_source::Source;

use super::{Fleet, LinkedArm, RecipeLink, Snapshot, settings_of};
use crate::serving::{self, Fact, Group};
use crate::shell::Script;
use crate::shell::trace::{Outside, Surroundings, text};

/// A script is followed at no more of an arm's concurrencies than this: half the lowest, and half the highest.
const MAX_FOLLOWED: usize = 64;

/// One script or recipe as it runs for an arm.
#[derive(Debug)]
pub(crate) struct Job {
    /// The script or recipe.
    pub path: String,
    /// The concurrencies that it runs in this way, from the lowest. Never empty.
    pub conc: Vec<u32>,
    /// Whether only evals run it.
    pub is_for_evals: bool,
    /// Empty if no server can be found in it.
    pub groups: Vec<Group>,
}

impl Job {
    /// The servers that generate the replies.
    pub(crate) fn decoders(&self) -> Option<&Group> {
        self.groups.iter().find(|group| group.decodes())
    }

    pub(crate) fn highest_conc(&self) -> u32 {
        self.conc.last().copied().unwrap_or_default()
    }
}

pub(super) fn of_arm(it: LinkedArm<'_>) -> Vec<Job> {
    if it.snapshot.binds_recipes() {
        return it
            .links
            .bound
            .iter()
            .filter(|_| it.kind() != ScenarioKind::VideoGeneration)
            .map(|bound| of_bound(it, bound))
            .collect();
    }
    let mut jobs: Vec<Job> = it.variants().map(|(link, variant)| of_variant(it, link, &variant)).collect();
    if !it.entry.multinode && it.snapshot.follows_scripts_of(&it.entry.key) {
        let mut rows: Vec<&Row> = it.links.rows.iter().collect();
        rows.sort_by_key(|row| row.conc.lowest());
        if rows.len() > MAX_FOLLOWED {
            rows.drain(MAX_FOLLOWED / 2..rows.len() - MAX_FOLLOWED / 2);
        }
        it.scripts().filter(|script| !script.is_blank()).for_each(|script| jobs.extend(of_script(it, script, &rows)));
    }
    jobs
}

fn of_bound(it: LinkedArm<'_>, (recipe, conc): &(Bound, BTreeSet<u32>)) -> Job {
    let mut groups = serving::of_recipe(recipe.value(), &it.node().location());
    // A bound recipe is not the launcher's last word. What it leaves out, or the launcher replaces, is unknown.
    for server in groups.iter_mut().map(|group| &mut group.server) {
        if it.entry.multinode && server.gpus().is_none_or(|gpus| gpus.is_default) {
            (server.tp, server.replicas, server.ep, server.dp_attn) = (None, None, None, None);
        }
        server.offload.take_if(|offload| offload.is_default);
        server.acceptance.take_if(|_| it.kind() == ScenarioKind::AgenticCoding);
    }
    let path = Vec::from_iter([recipe.path()].into_iter().chain(recipe.selector())).join(":");
    Job { path, conc: conc.iter().copied().collect(), is_for_evals: false, groups }
}

fn of_variant(it: LinkedArm<'_>, link: &RecipeLink, variant: &Variant<'_>) -> Job {
    let is_for_evals = link.is_for_evals();
    let mut groups = serving::of_recipe(&variant.value(), &it.node().location());
    let setting = |name: &str| {
        let last = settings_of(it.arm)
            .filter_map(|node| Some((node, node.text().strip_prefix(name)?.strip_prefix('=')?)))
            .last();
        last.map(|(node, value)| Fact::stated(value, node.location()))
    };
    // The launcher writes this pin into the recipe. Without a length, it looks one up itself.
    if setting("SYNTHETIC_ACCEPTANCE").is_some_and(|it| it.value.eq_ignore_ascii_case("true")) && !is_for_evals {
        let pin = setting("SYNTHETIC_ACCEPTANCE_LENGTH").and_then(|it| Some(it.with(Some(it.value.parse().ok()?))));
        groups.iter_mut().for_each(|group| group.server.acceptance.clone_from(&pin));
    }
    let own = variant.concurrencies().map(|fact| fact.value).filter(|conc| !conc.is_empty());
    let conc = BTreeSet::from_iter(own.unwrap_or_else(|| it.arm.concurrency.values(Concurrency::DEFAULT_STEP)));
    Job { path: link.reference().to_string(), conc: conc.into_iter().collect(), is_for_evals, groups }
}

fn of_script(it: LinkedArm<'_>, script: &Script, rows: &[&Row]) -> Vec<Job> {
    let snapshot = it.snapshot;
    let fleets: Vec<&Fleet> = snapshot.fleets.behind(&it.entry.runner).collect();
    let named: Vec<&str> = snapshot.store.files_from(script.path()).into_iter().collect();
    let mut starters: Vec<&Script> = snapshot.store.scripts_from(script.path()).collect();
    starters.retain(|script| serving::names_engine(script));
    let runner = format!("{}_0", fleets.first().map_or("", |fleet| &fleet.name));
    let of_row = |row: &&Row| {
        let variables = Variables::from_row(row, &runner, &Dispatch::default()).ok()?;
        let place = Place { snapshot, variables, fleets: &fleets, named: &named, starters: &starters };
        let groups = Vec::from_iter(serving::of_script(script, &place));
        Some(Job { path: script.path().to_owned(), conc: vec![row.conc.lowest()], is_for_evals: false, groups })
    };
    rows.iter().filter_map(of_row).collect()
}

/// Where a script runs for one job.
struct Place<'a> {
    snapshot: &'a Snapshot<'a>,
    variables: Variables,
    /// The fleets that may run the job, and set further variables.
    fleets: &'a [&'a Fleet],
    /// The repository's files that the script leads to.
    named: &'a [&'a str],
    /// The scripts among those that name an engine.
    starters: &'a [&'a Script],
}

impl Place<'_> {
    /// The named file whose path ends as `path` does.
    fn find(&self, path: &str) -> Option<&str> {
        let tail =
            text::known_tail(path).rsplit("./").next()?.trim_start_matches("/workspace/").trim_start_matches('/');
        let is_it =
            |named: &&str| named.strip_suffix(tail).is_some_and(|start| start.is_empty() || start.ends_with('/'));
        self.named.iter().copied().find(is_it)
    }
}

impl Surroundings for Place<'_> {
    fn variable(&self, name: &str) -> Outside<'_> {
        match self.variables.get(name) {
            // Each runner has its own name.
            Some(value) if !matches!(name, "RUNNER_NAME" | "RESULT_FILENAME") => Outside::Set(value),
            None if !self.fleets.iter().any(|fleet| fleet.may_set(name, self.snapshot.files)) => Outside::Unset,
            _ => Outside::Unknown,
        }
    }

    fn script(&self, path: &str) -> Option<&Script> {
        self.snapshot.store.script(self.find(path)?)
    }

    fn may_start(&self, script: &Script) -> bool {
        self.starters.iter().any(|starter| std::ptr::eq(*starter, script))
    }
}

impl serving::Repository for Place<'_> {
    fn file(&self, path: &str) -> Option<Source> {
        self.snapshot.files.source(self.find(path)?).ok()
    }
}
