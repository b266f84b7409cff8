//! `append-only: true`: the change only adds points to existing curves, and only those run.

use std::collections::{BTreeSet, HashMap, HashSet};

use infx_config::{Entry as Config, Lengths, Repository, ScenarioKind, SpecDecoding};
use infx_matrix::{Concurrencies, Deployment, Row};
use infx_source::suggest::quoted_list;
use infx_source::yaml::Node;
use infx_source::{Diagnostic, Findings, Location};

use crate::{Added, rule};

const FIELD: &str = "append-only";

/// The error for an `append-only` entry that selects video, whose jobs are not points of a curve.
pub(super) fn of_video(added: &Added) -> Option<Diagnostic> {
    (added.entry().append_only && added.entry().selects(ScenarioKind::VideoGeneration)).then(|| {
        Diagnostic::error(rule::APPEND_ONLY, added.field_location(FIELD), "`video-generation` cannot be `append-only`")
            .with_help("delete `append-only` to run the configs in full")
    })
}

/// The errors for what changed outside the keys and scenarios that the entries select.
pub(super) fn out_of_scope(added: &[Added], base: &Repository, head: &Repository) -> Findings {
    let Some(first) = added.first() else { return Findings::new() };
    let mut selected: HashMap<&str, BTreeSet<ScenarioKind>> = HashMap::new();
    for entry in added.iter().map(Added::entry) {
        for config in entry.configs(head) {
            let kinds = ScenarioKind::all().filter(|&kind| entry.selects(kind));
            selected.entry(&config.key).or_default().extend(kinds);
        }
    }
    let mut findings = Findings::new();
    for new in head.entries() {
        let cause = match (base.entry(&new.key), selected.get(new.key.as_str())) {
            (None, _) => Some("this key does not exist at the base".to_owned()),
            (Some(old), Some(kinds)) => unselected_change(old, new, kinds),
            (Some(old), None) => {
                (old.place.node() != new.place.node()).then(|| "this key changed, but no entry selects it".to_owned())
            }
        };
        findings.extend(cause.map(|cause| refusal(first, &new.key, Some(new.key_place.location()), &cause)));
    }
    let removed = base.keys().filter(|key| head.entry(key).is_none());
    findings.extend(removed.map(|key| refusal(first, key, None, "this key was removed")));
    findings
}

fn unselected_change(old: &Config, new: &Config, selected: &BTreeSet<ScenarioKind>) -> Option<String> {
    let (old, new) = (old.place.node(), new.place.node());
    let scenario = |kind: ScenarioKind| [old, new].map(|config| config.find(&["scenarios", kind.name()]));
    let mut has_unselected = false;
    for kind in ScenarioKind::all() {
        match scenario(kind) {
            [None, None] => {}
            [Some(_), Some(_)] if selected.contains(&kind) => {}
            [Some(was), Some(is)] if was == is => has_unselected = true,
            [Some(_), Some(_)] => return Some(format!("the scenario `{kind}` changed, but is not selected")),
            _ => return Some(format!("the scenario `{kind}` was added or removed")),
        }
    }
    let fields = old.entries().chain(new.entries()).map(|(key, _)| key).map(Node::text);
    let changed: BTreeSet<&str> =
        fields.filter(|&field| field != "scenarios" && old.get(field) != new.get(field)).collect();
    (has_unselected && !changed.is_empty())
        .then(|| format!("{} changed, which affects a scenario that is not selected", quoted_list(changed)))
}

/// The head's rows cut down to the points that the base lacks.
pub(super) fn new_points(
    added: &Added,
    base: &[Row],
    head: &[Row],
    configs: &Repository,
) -> Result<Vec<Row>, Findings> {
    lost_points(added, base, head, configs).or_value(())?;
    let mut seen: HashSet<_> = points(base).collect();
    let mut rows = Vec::new();
    for row in head {
        let fresh = row.conc.iter().copied().filter(|&conc| seen.insert((&row.deployment, conc)));
        rows.extend(Concurrencies::new(fresh.collect()).map(|conc| {
            let mut row = row.clone();
            row.conc = conc;
            row
        }));
    }
    if rows.is_empty() {
        let message = "this `append-only` entry adds no point to its configs";
        let found = Diagnostic::error(rule::APPEND_ONLY, added.field_location(FIELD), message);
        return Err(found
            .with_help("add a concurrency or an arm, or delete `append-only` to run them all again")
            .into());
    }
    off_curve(added, base, &rows).or_value(rows)
}

fn points(rows: &[Row]) -> impl Iterator<Item = (&Deployment, u32)> {
    rows.iter().flat_map(|row| row.conc.iter().map(|&conc| (&*row.deployment, conc)))
}

/// An error for each key that no longer has a point of the base.
fn lost_points(added: &Added, base: &[Row], head: &[Row], configs: &Repository) -> Findings {
    let kept: HashSet<_> = points(head).collect();
    let deployments: HashSet<_> = head.iter().map(|row| &row.deployment).collect();
    let mut reported = HashSet::new();
    let lost = base.iter().filter_map(|row| {
        let conc = row.conc.iter().find(|&&conc| !kept.contains(&(&row.deployment, conc)))?;
        let key = row.key().filter(|&key| reported.insert(key))?;
        let fate = if deployments.contains(&row.deployment) {
            format!("loses concurrency {conc}")
        } else {
            "was changed or removed".to_owned()
        };
        let place = configs.entry(key).map(|config| config.key_place.location());
        Some(refusal(added, key, place, &format!("the deployment `{}` {fate}", row.deployment.nodes)))
    });
    lost.collect()
}

/// An error for each arm whose new points would not join a curve of the base.
fn off_curve(added: &Added, base: &[Row], new: &[Row]) -> Findings {
    let mut images: HashMap<Curve<'_>, BTreeSet<&str>> = HashMap::new();
    for deployment in base.iter().map(|row| &row.deployment) {
        images.entry(Curve::of(deployment)).or_default().insert(&deployment.image);
    }
    let strays = new.iter().filter_map(|row| {
        let cause = match images.get(&Curve::of(&row.deployment)) {
            None => "these new points join no curve that exists at the base".to_owned(),
            Some(images) if images.iter().eq([&row.deployment.image]) => return None,
            Some(images) => format!("these new points join a curve with other images: {}", quoted_list(images)),
        };
        let origin = row.origin.as_ref()?;
        Some(refusal(added, &origin.key, Some(origin.arm.location()), &cause))
    });
    strays.collect()
}

/// The points that a chart draws as one line.
#[derive(PartialEq, Eq, Hash)]
struct Curve<'a> {
    /// The model, its prefix, the precision, the framework and the runner.
    names: [&'a str; 5],
    is_disagg: bool,
    /// Agentic curves have no lengths, and mix kinds of speculative decoding.
    fixed: Option<(Lengths, SpecDecoding)>,
    offloads_kv: bool,
    hardware: [Option<&'a String>; 2],
}

impl<'a> Curve<'a> {
    fn of(deployment: &'a Deployment) -> Self {
        let Deployment { model, model_prefix, precision, framework, runner, .. } = deployment;
        let workers = deployment.multi_node().map(|multi| [&multi.prefill, &multi.decode]);
        Self {
            names: [model, model_prefix, precision, framework, runner],
            is_disagg: deployment.is_disagg(),
            fixed: deployment.lengths().map(|lengths| (lengths, deployment.spec_decoding)),
            offloads_kv: deployment.kv_offload().is_some(),
            hardware: workers.map(|workers| workers.map(|worker| worker.hardware.given())).unwrap_or_default(),
        }
    }
}

/// An error at a config's place, or at the entry if the head has no such place.
fn refusal(added: &Added, key: &str, place: Option<Location>, cause: &str) -> Diagnostic {
    let field = added.field_location(FIELD);
    let message = format!("{cause}, which `append-only` does not allow");
    let found = match place {
        Some(place) => Diagnostic::error(rule::APPEND_ONLY, place, message).with_related(field, "set here"),
        None => Diagnostic::error(rule::APPEND_ONLY, field, message),
    };
    found.with_subject(key).with_help("undo that change, or delete `append-only` to run the configs in full")
}
