//! Two states of a repository, and what differs between them.

use std::collections::{BTreeSet, HashSet};

use infx_changelog::{Added, Configs, Links, Planner};
use infx_config::{Entry, ScenarioKind};
use infx_matrix::Error;
use infx_matrix::diff::{Diff, Points};
use infx_source::yaml::{Document, Node, Value};
use infx_source::{Findings, Location, Source, set_aside};

use crate::graph::{Graph, Item};
use crate::options::Options;
use crate::shell::{self, Script};
use crate::snapshot::{LinkedArm, Snapshot};

pub(crate) struct Change<'a> {
    pub base: &'a Snapshot<'a>,
    pub head: &'a Snapshot<'a>,
    /// The points that differ, for keys that are sound on both sides.
    pub diff: Diff,
    pub graph: Graph<'a>,
    pub planner: Planner<'a>,
    /// `None` if the head's changelog cannot be read.
    pub changelog: Option<infx_changelog::Change>,
    /// Why it cannot be read.
    pub obstacles: Findings,
    /// The changelog at the base and at the head.
    pub texts: [Source; 2],
    /// The changed files that jobs use indirectly: what scripts name, launchers and profiles.
    pub shared_files: BTreeSet<&'a str>,
    /// What the links of new entries may be.
    pub links: Links,
}

impl<'a> Change<'a> {
    pub(crate) fn between(base: &'a Snapshot<'a>, head: &'a Snapshot<'a>, options: &Options) -> Result<Self, Error> {
        let mut diff = Diff::between(&base.rows, &head.rows);
        if base.repository().edition() != head.repository().edition() {
            diff.keys.iter_mut().for_each(|changed| changed.points.retain(|points| !is_respelled(points)));
        }
        diff.keys.retain(|it| !it.points.is_empty() && !base.may_hide(&it.key) && !head.may_hide(&it.key));

        let path = &head.repository().settings().paths.changelog;
        let mut obstacles = Findings::new();
        let old = set_aside(base.files.optional_source(path), &mut Findings::new())?;
        let new = set_aside(head.files.optional_source(path), &mut obstacles)?;
        let texts = [old, new].map(|text| text.flatten().unwrap_or_else(|| Source::new(path, "")));
        let changelog =
            obstacles.is_empty().then(|| infx_changelog::Change::between(texts[0].clone(), texts[1].clone()));

        let configs = |snapshot: &'a Snapshot<'a>| Configs::surveyed(&snapshot.survey, snapshot.files);
        let planner = Planner::new(configs(head)).with_base(configs(base)).with_options(options.sweep);
        let settings = head.repository().settings();
        let found = options.links.clone().filter(|_| options.repository.is_none() && !settings.names_repository());
        let links = found.unwrap_or_else(|| Links::new(options.repository.as_ref().unwrap_or(&settings.repository)));
        let links = links.with_pr_number(options.pr_number).merged(options.merged);

        let named = head.store.uses().map(|(_, used)| used);
        let mut shared_files: BTreeSet<&str> =
            named.chain(head.fleets.launchers()).chain(head.fleets.profiles()).collect();
        shared_files.retain(|path| differs(path, base, head));
        Ok(Self { base, head, diff, graph: Graph::of(head), planner, changelog, obstacles, texts, shared_files, links })
    }

    /// The changelog's new entries.
    pub(crate) fn added(&self) -> &[Added] {
        self.changelog.as_ref().map_or(&[], infx_changelog::Change::added)
    }

    /// Every key and scenario that a new entry selects.
    pub(crate) fn listed(&self) -> BTreeSet<(&str, ScenarioKind)> {
        let mut listed = BTreeSet::new();
        for entry in self.added().iter().map(Added::entry) {
            let kinds = || ScenarioKind::all().filter(|&kind| entry.selects(kind));
            for config in entry.configs(self.head.repository()) {
                listed.extend(kinds().map(|kind| (config.key.as_str(), kind)));
            }
        }
        listed
    }

    /// Whether new text that is no sound entry names a key. The changelog's own rules report that text.
    pub(crate) fn is_named_by_broken_entry(&self, key: &str) -> bool {
        let [old, new] = self.texts.each_ref().map(|source| source.text().matches(key).count());
        let sound = self.added().iter().map(|added| added.entry().to_string().matches(key).count()).sum::<usize>();
        new > old + sound && !self.is_changelog_sound()
    }

    /// Whether the changelog has no error but in its links.
    pub(crate) fn is_changelog_sound(&self) -> bool {
        self.changelog.as_ref().is_some_and(|changelog| !has_damage(changelog))
    }

    /// The head's entries whose image is not the one they had, each with its earlier self.
    pub(crate) fn new_images(&self) -> impl Iterator<Item = (Option<&'a Entry>, &'a Entry)> {
        let entries = self.head.repository().entries().iter().filter(|entry| !self.base.may_hide(&entry.key));
        let pairs = entries.map(|entry| (self.base.repository().entry(&entry.key), entry));
        pairs.filter(|(old, new)| old.is_none_or(|old| old.image != new.image))
    }

    /// Whether the change adds a key, gives it new points, or alters what its scripts or recipes do.
    pub(crate) fn submits(&self, key: &str) -> bool {
        self.diff.key(key).is_some_and(|changed| !changed.scenarios_to_run().is_empty())
            || self.head.arms_of(key).any(|it| !self.base.may_hide(key) && !self.changed_files_of(it).is_empty())
    }

    /// The scripts and recipes of an arm that do something that none of its key's did at the base.
    pub(crate) fn changed_files_of(&self, it: LinkedArm<'a>) -> Vec<Location> {
        let before = || self.base.arms_of(&it.entry.key);
        let scripts = it.scripts().filter(|new| !before().flat_map(LinkedArm::scripts).any(|old| old.acts_like(new)));
        let mut changed: Vec<_> = scripts.map(|script| script.source().line(1)).collect();
        // A bound recipe is part of its points, so `diff` has its changes.
        for (link, recipe) in it.recipes().filter(|(link, _)| link.is_for_evals() || !self.head.binds_recipes()) {
            let source = recipe.document().source();
            let is_untouched = self.base.store.recipe(source.path()).is_some_and(|old| std::ptr::eq(old, recipe));
            let variants = it.variants().filter(|(of, _)| !is_untouched && std::ptr::eq(*of, link));
            let mut variants = variants.map(|(_, variant)| variant);
            if variants.any(|new| !before().flat_map(LinkedArm::variants).any(|(_, old)| old == new)) {
                changed.push(source.line(1));
            }
        }
        changed
    }

    /// Whether a cluster behind this label has another record than at the base. The nodes that jobs avoid do not count.
    pub(crate) fn alters_cluster_behind(&self, label: &str) -> bool {
        let (before, after) = (self.base.repository().runners(), self.head.repository().runners());
        after.clusters_behind(label).into_iter().any(|(id, new)| {
            let Some(mut old) = before.cluster(id).cloned() else { return false };
            old.slurm.exclude.clone_from(&new.slurm.exclude);
            old != *new
        })
    }

    /// The keys whose jobs may serve something else than at the base, or be judged otherwise.
    pub(crate) fn touched_keys(&self) -> HashSet<String> {
        let (old, new) = (self.base.repository(), self.head.repository());
        let are_rules_alike =
            old.settings().checks == new.settings().checks && self.base.curves.has_same_values(&self.head.curves);
        let is_touched = |key: &&str| {
            !are_rules_alike
                || self.base.may_hide(key)
                || self.head.may_hide(key)
                || self.diff.key(key).is_some()
                || self.submits(key)
        };
        let by_files = self.shared_files.iter().flat_map(|path| self.graph.arms_from(&Item::File(path)));
        let by_files = by_files.map(|index| self.graph.arms[index].entry.key.as_str());
        new.keys().filter(is_touched).chain(by_files).map(str::to_owned).collect()
    }
}

/// Whether a file differs in a way that can change a result. Comments cannot, nor can the nodes that jobs avoid.
fn differs(path: &str, base: &Snapshot<'_>, head: &Snapshot<'_>) -> bool {
    if let Some((old, new)) = base.store.script(path).zip(head.store.script(path)) {
        return !old.acts_like(new);
    }
    let [old, new] = [base, head].map(|side| side.files.read(path).ok().flatten());
    if old == new {
        return false;
    }
    match [old, new].map(|bytes| Source::decode(path, bytes?).ok()) {
        [Some(old), Some(new)] if shell::is_script(path) => !Script::parse(old).acts_like(&Script::parse(new)),
        [Some(old), Some(new)] if head.fleets.profiles().any(|profile| profile == path) => {
            let [old, new] = [old, new].map(|source| Some(without_exclusions(Document::parse(source).ok()?.root())));
            old != new
        }
        _ => true,
    }
}

/// A profile's values, without `exclude` and without the rules that set nothing else.
fn without_exclusions(node: Node<'_>) -> serde_json::Value {
    let only_excludes = |rule: Node<'_>| {
        rule.entries().len() == 2
            && rule.get("set").is_some_and(|set| set.entries().all(|(key, _)| key.text() == "exclude"))
    };
    let is_idle = |key: Node<'_>, value: Node<'_>| {
        key.text() == "exclude" || (key.text() == "rules" && value.items().all(only_excludes))
    };
    match node.value() {
        Value::Map => {
            let kept = node.entries().filter(|(key, value)| !is_idle(*key, *value));
            kept.map(|(key, value)| (key.text(), without_exclusions(value))).collect()
        }
        Value::List => node.items().filter(|item| !only_excludes(*item)).map(without_exclusions).collect(),
        _ => node.text().into(),
    }
}

/// Whether the points differ only as a move between editions makes them: in their node count, or in idle workers.
fn is_respelled(points: &Points) -> bool {
    let is_decode_idle = points.deployment.multi_node().is_some_and(|multi| multi.decode.count == 0);
    let is_idle_field = |name: &str| is_decode_idle && name.starts_with("decode.") && name != "decode.num-worker";
    let fields = points.change.fields();
    !fields.is_empty() && fields.iter().all(|it| it.field == "node-count" || is_idle_field(&it.field))
}

fn has_damage(changelog: &infx_changelog::Change) -> bool {
    let findings = changelog.check(&Links::new(""), infx_changelog::Strictness::Lenient);
    findings.iter().any(|found| found.severity == infx_source::Severity::Error && found.rule != "pr-link")
}
