//! Recipe edits in an `append-only` change. Old points do not run again, so their curve would mix two recipes.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use infx_config::ScenarioKind;
use infx_config::recipe::Provenance;
use infx_matrix::diff::Diff;
use infx_matrix::{Evals, Row};
use infx_source::suggest::counted;
use infx_source::{Diagnostic, Findings, Location};

use super::{Configs, Group};
use crate::{Added, rule};

/// An error for each edited value. Every key counts, listed or not, because keys share recipes and blocks.
pub(super) fn between(added: &Added, base: Configs<'_>, head: Configs<'_>) -> Findings {
    let mut edits = IndexMap::<String, (Location, IndexSet<&str>)>::new();
    for key in head.repository.keys() {
        let group = Group { keys: vec![key], scenarios: ScenarioKind::all().collect() };
        // A key that does not expand has an error of its own.
        let (Ok(old), Ok(new)) = (base.rows(&group, Evals::None), head.rows(&group, Evals::None)) else { continue };
        for (old, new) in rebound(&old, &new) {
            let diff = Diff::between(std::slice::from_ref(old), std::slice::from_ref(new));
            let changes = diff.keys.iter().flat_map(|key| key.field_changes());
            let mut changes = Vec::from_iter(changes.map(|change| (change.to_string(), change.field.as_str())));
            // The fingerprint also covers what binding writes, which a diff leaves out.
            changes.extend(changes.is_empty().then(|| ("a value that binding writes".to_owned(), "")));
            for (change, field) in changes {
                let place = || written_at(new, field).unwrap_or_else(|| added.field_location("append-only"));
                edits.entry(change).or_insert_with(|| (place(), IndexSet::new())).1.insert(key);
            }
        }
    }
    let findings = edits.into_iter().take(Findings::LIMIT).map(|(change, (place, keys))| {
        let more =
            if keys.len() > 1 { format!(" and {}", counted(keys.len() - 1, "other key")) } else { String::new() };
        let message =
            format!("old points of `{}`{more} will not run again, but their recipe changes: {change}", keys[0]);
        Diagnostic::error(rule::APPEND_ONLY_RECIPE, place, message)
            .with_related(added.field_location("append-only"), "set here")
            .with_help("give the new points a variant of their own, or delete `append-only` to run the configs in full")
    });
    findings.collect()
}

/// The rows of the base whose point the head binds to another recipe, each with the head's row.
fn rebound<'a>(base: &'a [Row], head: &'a [Row]) -> impl Iterator<Item = (&'a Row, &'a Row)> {
    let points = |row: &'a Row| row.conc.iter().map(move |&conc| ((&row.deployment, conc), row));
    let now: HashMap<_, _> = head.iter().flat_map(points).collect();
    let pairs = base.iter().filter_map(move |old| Some((old, *points(old).find_map(|(point, _)| now.get(&point))?)));
    pairs.filter(|(old, new)| old.recipe_fingerprint.is_some() && old.recipe_fingerprint != new.recipe_fingerprint)
}

/// Where the value of a diff's `field` is written. One that was deleted is placed at the arm's `srt-recipe`.
fn written_at(row: &Row, field: &str) -> Option<Location> {
    let in_recipe = || {
        let (recipe, name) = (row.recipe()?.ok()?, field.strip_prefix("recipe.")?);
        match recipe.value().leaves().into_iter().find(|(leaf, _)| leaf == name)?.1.provenance() {
            Provenance::File(place) => Some(place.location()),
            _ => None,
        }
    };
    in_recipe().or_else(|| Some(row.origin.as_ref()?.arm.location_of(&["srt-recipe"])))
}
