//! Holding recipes to the JSON Schema that `infx.yaml` names.

use std::collections::{HashMap, HashSet};

use infx_source::yaml::Document;
use infx_source::{Diagnostic, Error, Files, Findings, set_aside};

use crate::recipe::{Binder, Point, Recipe, Recipes, Servers};
use crate::user_schema::UserSchema;
use crate::{Arm, Concurrency, Entry, Scenario, Settings, Topology, Workload};

/// Checks what each arm would run: its bound recipes, or before edition 2026-11 the variants that it selects.
///
/// Recipes that are missing, broken or unbound are left to the rules about those.
pub(crate) fn check(
    entries: &[Entry],
    recipes: &Recipes,
    files: &dyn Files,
    settings: &Settings,
) -> Result<Findings, Error> {
    let Some(path) = &settings.recipes.schema else { return Ok(Findings::new()) };
    let mut findings = Findings::new();
    let compiled = files.source(path).and_then(|source| Ok(UserSchema::compile(Document::parse(source)?.root())?));
    let Some(schema) = set_aside(compiled, &mut findings)? else { return Ok(findings) };

    let mut binder = Binder::new(recipes, &settings.recipes);
    let mut older = HashMap::new();
    let mut reported = HashSet::new();
    for (entry, scenario, arm) in entries.iter().flat_map(|entry| entry.arms().map(move |(it, arm)| (entry, it, arm))) {
        for named in &arm.recipes {
            let reference = named.reference();
            let values = if recipes.get(reference.file()).is_some() {
                let Some(point) = point_of(entry, scenario, arm) else { continue };
                let Ok(choices) = binder.choices(reference, &point) else { continue };
                let bound = |conc| Some(choices.choose(conc).ok()?.1.clone().at(&[conc]).value().clone());
                arm.concurrency.values(Concurrency::DEFAULT_STEP).into_iter().filter_map(bound).collect()
            } else {
                let Some(path) = reference.local_path(&settings.paths) else { continue };
                let read = |path: &String| Recipe::parse(files.source(path).ok()?).ok();
                let Some(recipe) = older.entry(path).or_insert_with_key(read) else { continue };
                recipe.merged_variants(reference.selector())
            };
            for value in &values {
                for departure in schema.departures(value) {
                    let steps = departure.route.iter().scan(value, |value, step| {
                        *value = value.get(&[step]).or_else(|| value.items().get(step.parse::<usize>().ok()?))?;
                        Some(*value)
                    });
                    let written = steps.last().unwrap_or(value).location();
                    let place = written.unwrap_or_else(|| named.place().location());
                    let at = if departure.route.is_empty() {
                        "the recipe".to_owned()
                    } else {
                        format!("`{}`", departure.route.join("."))
                    };
                    let message = format!("{at} does not fit {path}: {}", departure.message);
                    if reported.len() < Findings::LIMIT && reported.insert((place.to_string(), message.clone())) {
                        findings.push(Diagnostic::error("recipe-schema", place, message).with_subject(&entry.key));
                    }
                }
            }
        }
    }
    Ok(findings)
}

/// The point of an arm as it is written. A video arm has none.
fn point_of<'a>(entry: &'a Entry, scenario: &Scenario, arm: &'a Arm) -> Option<Point<'a>> {
    let (lengths, require_power) = match scenario.workload {
        Workload::Fixed { lengths, require_power } => (Some(lengths), require_power),
        Workload::Agentic { .. } => (None, arm.require_power),
        Workload::Video => return None,
    };
    let servers = match &arm.topology {
        Topology::SingleNode(parallelism) => Servers::Single(*parallelism, arm.gpus_per_worker?),
        Topology::Aggregated { worker, .. } => Servers::Aggregated(worker),
        Topology::PrefillDecode { prefill, decode } => Servers::Disaggregated(prefill, decode),
    };
    Some(Point {
        image: &entry.image,
        model: &entry.model,
        model_prefix: &entry.model_prefix,
        precision: &entry.precision,
        framework: &entry.framework,
        spec_decoding: arm.spec_decoding,
        router: arm.router.as_ref(),
        kv_offload: arm.kv_offload.as_ref(),
        lengths,
        power: arm.power,
        require_power,
        servers,
    })
}
