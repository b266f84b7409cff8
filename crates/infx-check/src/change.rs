//! Two states of a repository, and what differs between them.

use std::collections::BTreeSet;

use infx_changelog::{Added, Configs, Planner, SweepOptions};
use infx_config::{Entry, ScenarioKind};
use infx_matrix::Error;
use infx_matrix::diff::{Diff, Points};
use infx_source::{Findings, Location, Source, set_aside};

use crate::graph::Graph;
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
    /// The changelog at the base and at the head.
    texts: [Source; 2],
    /// Why it cannot be read.
    pub obstacles: Findings,
}

impl<'a> Change<'a> {
    pub(crate) fn between(base: &'a Snapshot<'a>, head: &'a Snapshot<'a>, sweep: SweepOptions) -> Result<Self, Error> {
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
        let planner = Planner::new(configs(head)).with_base(configs(base)).with_options(sweep);
        Ok(Self { base, head, diff, graph: Graph::of(head), planner, changelog, texts, obstacles })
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
        new > old + sound && self.changelog.as_ref().is_none_or(has_damage)
    }

    /// The head's entries whose image is not the one they had, each with its earlier self.
    pub(crate) fn new_images(&self) -> impl Iterator<Item = (Option<&'a Entry>, &'a Entry)> {
        let entries = self.head.repository().entries().iter().filter(|entry| !self.base.may_hide(&entry.key));
        let pairs = entries.map(|entry| (self.base.repository().entry(&entry.key), entry));
        pairs.filter(|(old, new)| old.is_none_or(|old| old.image != new.image))
    }

    /// The scripts and recipes of an arm that do something that none of its key's did at the base.
    pub(crate) fn changed_files_of(&self, it: LinkedArm<'a>) -> Vec<Location> {
        let before = || self.base.arms_of(&it.entry.key);
        let scripts = it.scripts().filter(|new| !before().flat_map(LinkedArm::scripts).any(|old| old.acts_like(new)));
        let mut changed: Vec<_> = scripts.map(|script| script.source().line(1)).collect();
        for (link, recipe) in it.recipes() {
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

    /// The changed files that jobs use indirectly: what scripts name, launchers and profiles.
    pub(crate) fn changed_shared_files(&self) -> BTreeSet<&'a str> {
        let named = self.head.store.uses().map(|(_, used)| used);
        let shared: BTreeSet<&str> =
            named.chain(self.head.fleets.launchers()).chain(self.head.fleets.profiles()).collect();
        shared.into_iter().filter(|path| self.differs(path)).collect()
    }

    fn differs(&self, path: &str) -> bool {
        let [old, new] = [self.base, self.head].map(|side| side.files.read(path).ok().flatten());
        let script = |bytes: Option<Vec<u8>>| Source::decode(path, bytes?).ok().map(Script::parse);
        old != new
            && !(shell::is_script(path) && script(old).zip(script(new)).is_some_and(|(old, new)| old.acts_like(&new)))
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
    let findings = changelog.check(&infx_changelog::Links::new(""), infx_changelog::Strictness::Lenient);
    findings.iter().any(|found| found.severity == infx_source::Severity::Error && found.rule != "pr-link")
}
