//! Which config keys and jobs a file, an image, a runner or a whole change affects.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use infx_config::image::Image;
use infx_config::recipe::Whereabouts;
use infx_config::{Edition, ScenarioKind};
use infx_matrix::diff::Status;
use infx_source::suggest::closest;
use infx_source::{Files, Severity, wildcard};
use serde::Serialize;

use crate::change::Change;
use crate::graph::{Graph, Item};
use crate::snapshot::{LinkedArm, Snapshot};
use crate::{Error, Options};

/// The config keys that something affects. It serializes to the JSON of `infx-check impact`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Impact {
    /// The affected keys, in the order of the master files.
    pub keys: Vec<KeyImpact>,
    /// The keys that the change removes.
    pub removed: Vec<String>,
    /// The targets that no job depends on.
    pub unused: Vec<Unused>,
}

/// The affected arms of one config key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KeyImpact {
    /// The config key.
    pub key: String,
    /// The targets or changes that lead to it.
    pub because: Vec<String>,
    /// The kinds of scenario that the arms belong to.
    pub scenarios: Vec<ScenarioKind>,
    /// The arms' throughput jobs.
    pub jobs: usize,
    /// The sum of those jobs' GPUs.
    pub gpus: u64,
    /// The image.
    pub image: String,
    /// The runner label.
    pub runner: String,
    /// The fleets behind the label.
    pub fleets: Vec<String>,
    /// The scripts that start the jobs.
    pub scripts: Vec<String>,
    /// The arms' recipes in this repository, each with its selector.
    pub recipes: Vec<String>,
    /// The arms' other recipes, as `CONFIG_FILE` names them.
    pub recipes_elsewhere: Vec<String>,
}

/// A target that affects nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unused {
    /// The target as it was given.
    pub target: String,
    /// Whether it is at least a file or folder of the repository.
    pub exists: bool,
    /// What it may be a slip for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest: Option<String>,
}

/// Why each arm is affected, by its position in the graph.
type Causes = BTreeMap<usize, IndexSet<String>>;

impl Impact {
    /// What depends on any of `targets`: paths from the root, config keys or patterns of them, images, labels, fleets
    /// and runners. The configs must be valid.
    pub fn of_targets(files: &dyn Files, targets: &[String], edition: Option<Edition>) -> Result<Self, Error> {
        let snapshot = valid(Snapshot::load(files, edition)?)?;
        let graph = Graph::of(&snapshot);
        let (mut causes, mut unused) = (Causes::new(), Vec::new());
        for target in targets {
            let image = target.parse().ok();
            let items = graph.items().filter(|item| is_named(item, target, image.as_ref()));
            let arms: Vec<usize> = items.flat_map(|item| graph.arms_from(item)).collect();
            if arms.is_empty() {
                let nearest = closest(target, graph.items().filter_map(name_of)).map(str::to_owned);
                unused.push(Unused { target: target.clone(), exists: files.exists(target), nearest });
            }
            blame(&mut causes, arms, target);
        }
        Ok(Self { keys: by_key(&snapshot, &graph, &causes), removed: Vec::new(), unused })
    }

    /// What the difference between two states affects. The head's configs must be valid.
    pub fn of_change(base: &dyn Files, head: &dyn Files, edition: Option<Edition>) -> Result<Self, Error> {
        let head = valid(Snapshot::load(head, edition)?)?;
        let base = Snapshot::load_base(base, &head, edition)?;
        let change = Change::between(&base, &head, &Options::default())?;
        let mut causes = Causes::new();
        for (index, &it) in change.graph.arms.iter().enumerate() {
            let points = change.diff.key(&it.entry.key).filter(|changed| has_new_points(it, changed));
            points.into_iter().for_each(|changed| blame(&mut causes, [index], &changed.summary()));
            if base.repository().entry(&it.entry.key).is_some() {
                change.changed_files_of(it).iter().for_each(|file| blame(&mut causes, [index], file.file()));
            }
            if base.may_hide(&it.entry.key) {
                blame(&mut causes, [index], "an error at the base hides what the key was");
            }
            if change.alters_cluster_behind(&it.entry.runner) {
                blame(&mut causes, [index], &head.repository().settings().paths.runners);
            }
        }
        for &path in &change.shared_files {
            blame(&mut causes, change.graph.arms_from(&Item::File(path)), path);
        }
        let removed = change.diff.keys.iter().filter(|changed| changed.status == Status::Removed);
        let removed = removed.map(|changed| changed.key.clone()).collect();
        Ok(Self { keys: by_key(&head, &change.graph, &causes), removed, unused: Vec::new() })
    }
}

/// With an entry left out for its errors, the answer would be quietly short.
fn valid(snapshot: Snapshot<'_>) -> Result<Snapshot<'_>, Error> {
    let mut errors = snapshot.survey.findings.clone();
    errors.retain(|found| found.severity == Severity::Error);
    Ok(errors.or_value(snapshot)?)
}

fn has_new_points(it: LinkedArm<'_>, changed: &infx_matrix::diff::KeyDiff) -> bool {
    let Some(first) = it.links.rows.first() else { return false };
    let own: BTreeSet<u32> = it.links.rows.iter().flat_map(|row| row.conc.iter().copied()).collect();
    let mut new = changed.points.iter().filter(|points| points.change != infx_matrix::diff::Change::Removed);
    new.any(|points| points.deployment == first.deployment && points.conc.iter().any(|conc| own.contains(conc)))
}

fn blame(causes: &mut Causes, arms: impl IntoIterator<Item = usize>, cause: &str) {
    for arm in arms {
        causes.entry(arm).or_default().insert(cause.to_owned());
    }
}

fn is_named(item: &Item<'_>, target: &str, as_image: Option<&Image>) -> bool {
    match item {
        Item::File(path) => {
            let folder = target.trim_start_matches("./").trim_end_matches('/');
            matches!(folder, "" | ".")
                || path.strip_prefix(folder).is_some_and(|it| it.is_empty() || it.starts_with('/'))
        }
        Item::Key(key) => wildcard::matches(target, key),
        Item::Image(image) => {
            let repository =
                as_image.and_then(Image::reference).filter(|it| it.tag().is_none() && it.digest().is_none());
            Some(&**image) == as_image || repository.zip(image.reference()).is_some_and(|(a, b)| a.same_repository(b))
        }
        _ => name_of(item) == Some(target),
    }
}

fn name_of<'a>(item: &'a Item<'_>) -> Option<&'a str> {
    match item {
        Item::File(name) | Item::Runner(name) | Item::Fleet(name) | Item::Label(name) | Item::Key(name) => Some(name),
        Item::Image(image) => Some(image.as_str()),
        Item::Arm(_) => None,
    }
}

fn by_key(snapshot: &Snapshot<'_>, graph: &Graph<'_>, causes: &Causes) -> Vec<KeyImpact> {
    let affected: Vec<_> = causes.iter().map(|(&index, because)| (graph.arms[index], because)).collect();
    affected.chunk_by(|(a, _), (b, _)| a.entry.key == b.entry.key).map(|arms| describe(snapshot, arms)).collect()
}

fn describe(snapshot: &Snapshot<'_>, affected: &[(LinkedArm<'_>, &IndexSet<String>)]) -> KeyImpact {
    let entry = affected[0].0.entry;
    let arms = || affected.iter().map(|(it, _)| *it);
    let usage = infx_matrix::Usage::of(arms().flat_map(|it| &it.links.rows));
    let (mut recipes, mut elsewhere) = (Vec::new(), Vec::new());
    for (link, reference) in arms().flat_map(|it| &it.links.recipes).map(|link| (link, link.reference())) {
        match (&link.whereabouts, reference.selector()) {
            (Whereabouts::Here(path), Some(selector)) => recipes.push(format!("{path}:{selector}")),
            (Whereabouts::Here(path), None) => recipes.push(path.clone()),
            _ => elsewhere.push(reference.to_string()),
        }
    }
    KeyImpact {
        key: entry.key.clone(),
        because: distinct(affected.iter().flat_map(|(_, because)| *because)),
        scenarios: arms().map(LinkedArm::kind).collect::<BTreeSet<_>>().into_iter().collect(),
        jobs: usage.jobs,
        gpus: usage.gpus,
        image: entry.image.clone(),
        runner: entry.runner.clone(),
        fleets: distinct(snapshot.fleets.behind(&entry.runner).map(|fleet| &fleet.name)),
        scripts: distinct(arms().flat_map(|it| it.links.script_paths())),
        recipes: distinct(recipes),
        recipes_elsewhere: distinct(elsewhere),
    }
}

fn distinct(texts: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    texts.into_iter().map(Into::into).collect::<IndexSet<_>>().into_iter().collect()
}
