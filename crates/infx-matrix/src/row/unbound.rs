//! Reporting the rows that no recipe fits.

use indexmap::{IndexMap, IndexSet};
use infx_source::Findings;

use super::Row;

/// An error for each arm that has rows without a recipe. It says why the first of them has none.
pub fn unbound<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Findings {
    let mut by_arm = IndexMap::new();
    for row in rows {
        let (Some(Err(why)), Some(origin)) = (row.shared_recipe(), &row.origin) else { continue };
        let (.., concs) = by_arm.entry((&origin.key, origin.index)).or_insert((why, origin, IndexSet::new()));
        concs.extend(row.conc.iter().map(u32::to_string));
    }
    let findings = by_arm.into_values().take(Findings::LIMIT).map(|(why, origin, concs)| {
        let rows = format!("concurrency {}", Vec::from_iter(concs).join(", "));
        why.finding(origin.arm.location_of(&["srt-recipe"]), &rows).with_subject(&origin.key)
    });
    findings.collect()
}
