//! What each job of a config key serves, beside the labels that its results get.

use std::fmt::Display;

use infx_config::recipe::Role;
use infx_config::{Edition, Workload};
use infx_matrix::{Selection, expand};
use infx_source::Files;
use serde::Serialize;

use crate::Error;
use crate::serving::{Group, Known, product};
use crate::snapshot::{Job, LinkedArm, Snapshot};

/// One script or recipe, as it runs for an arm. It serializes to the JSON of `infx-check explain-job`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ServedJob {
    /// Where the arm stands, as `file:line:column`.
    pub arm: String,
    /// The script or recipe; `None` if the arm has none that can be read here.
    pub file: Option<String>,
    /// The concurrencies at which it serves these values.
    pub conc: Vec<u32>,
    /// The values, by role. Empty if no server of a known engine is found.
    pub values: Vec<ServedValue>,
}

/// One property of the servers that have one role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ServedValue {
    /// `prefill`, `decode` or `aggregated`.
    pub role: &'static str,
    /// The property, such as `gpus` or `draft-length`.
    pub name: &'static str,
    /// What the arm says or needs, if it has a say.
    pub label: Option<String>,
    /// What runs; `None` where the text does not settle it.
    pub value: Option<String>,
    /// Where that is set, as `file:line:column`; `None` for the engine's default.
    pub set_at: Option<String>,
}

/// What the jobs of the config key `key` serve, arm by arm. Concurrencies that are served alike are one item.
pub fn explain_job(files: &dyn Files, key: &str, edition: Option<Edition>) -> Result<Vec<ServedJob>, Error> {
    let snapshot = Snapshot::load(files, edition)?;
    if snapshot.repository().entry(key).is_none() && snapshot.may_hide(key) {
        return Err(snapshot.survey.findings.clone().into());
    }
    // This refuses an unknown key, and one that cannot be expanded.
    expand(snapshot.repository(), files, &Selection::keys([key]))?;
    Ok(snapshot.arms_of(key).flat_map(of_arm).collect())
}

fn of_arm(it: LinkedArm<'_>) -> Vec<ServedJob> {
    let arm = it.node().location().to_string();
    let mut served: Vec<ServedJob> = Vec::new();
    for Job { path, conc, groups, .. } in it.jobs() {
        let values = groups.iter().flat_map(|group| values_of(it, group)).collect();
        match served.last_mut().filter(|last| last.values == values && last.file.as_ref() == Some(path)) {
            Some(last) => last.conc.extend(conc),
            None => served.push(ServedJob { arm: arm.clone(), file: Some(path.clone()), conc: conc.clone(), values }),
        }
    }
    if served.is_empty() {
        let conc = it.links.rows.iter().flat_map(|row| row.conc.iter().copied()).collect();
        served.push(ServedJob { arm, file: None, conc, values: Vec::new() });
    }
    served
}

fn values_of(it: LinkedArm<'_>, group: &Group) -> Vec<ServedValue> {
    fn shown(known: &Known<impl Display>) -> Known<String> {
        known.as_ref().map(|fact| fact.with(fact.value.to_string()))
    }
    fn or(known: &Known<Option<impl Display>>, absent: &str) -> Known<String> {
        known.as_ref().map(|fact| fact.with(fact.value.as_ref().map_or(absent.to_owned(), ToString::to_string)))
    }
    let (server, declared) = (&group.server, it.declared(group.role));
    let shape = declared.map(|declared| declared.parallelism);
    let needed = match it.scenario.workload {
        Workload::Fixed { lengths, .. } if group.role == Role::Prefill => Some(lengths.isl),
        Workload::Fixed { lengths, .. } => Some(lengths.isl.saturating_add(lengths.osl)),
        _ => None,
    };
    let acceptance = server.acceptance.as_ref().map(|pin| pin.with(pin.value.map(|length| format!("{length:.2}"))));
    let offload = it.arm.kv_offload.as_ref().map_or("none", |backend| &backend.name);
    let lines = [
        ("gpus", declared.map(|it| it.gpus.to_string()), shown(&group.gpus())),
        ("workers", declared.map(|it| it.workers.to_string()), shown(&group.workers)),
        ("tp", shape.map(|it| it.tp.to_string()), shown(&server.tp)),
        ("replicas", None, shown(&server.replicas)),
        ("pp", shape.map(|it| it.pp.to_string()), shown(&server.pp)),
        ("pcp-size", shape.map(|it| it.pcp_size.to_string()), shown(&server.pcp)),
        ("ep", shape.map(|it| it.ep.to_string()), shown(&server.ep)),
        ("dp-attn", shape.map(|it| it.dp_attn.to_string()), shown(&server.dp_attn)),
        ("speculation", Some(it.arm.spec_decoding.to_string()), or(&server.speculation, "none")),
        ("draft-length", None, shown(&server.draft_length)),
        ("acceptance", None, or(&acceptance, "real")),
        ("kv-offload", Some(offload.to_owned()), or(&server.offload, "none")),
        ("weights", Some(it.entry.model.clone()), server.weights.clone()),
        ("max-running", None, shown(&product(&[&server.max_running, &group.workers]))),
        ("context-length", needed.map(|tokens| tokens.to_string()), shown(&server.context_length)),
    ];
    let is_plain = server.speculation.as_ref().is_some_and(|method| method.value.is_none());
    let lines = lines.into_iter().filter(|(name, ..)| !(is_plain && matches!(*name, "draft-length" | "acceptance")));
    let line = |name, label, value, set_at| ServedValue { role: group.role.name(), name, label, value, set_at };
    let engine = line("engine", Some(it.entry.framework.clone()), group.engine.map(str::to_owned), None);
    let values = lines.map(|(name, label, fact)| {
        let set_at = fact.as_ref().filter(|fact| !fact.is_default).map(|fact| fact.location.to_string());
        line(name, label, fact.map(|fact| fact.value), set_at)
    });
    std::iter::once(engine).chain(values).collect()
}
