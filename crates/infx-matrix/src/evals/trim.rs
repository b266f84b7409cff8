//! Cutting a matrix down to one cheap point for each deployment.

use std::collections::HashMap;

use infx_config::Edition;

use super::unique::drop_repeats;
use crate::Row;

/// Keeps each deployment's lowest concurrency, in that row's place. It inherits any eval of the others.
///
/// In edition 2026-08, each multi-node row stays, with the lowest of its own list. In edition 2026-11, eval-only rows
/// are trimmed apart for each eval, and an eval that trimming repeats is dropped.
pub fn trim(rows: Vec<Row>, edition: Edition) -> Vec<Row> {
    let rows = lowest_rows(rows, edition);
    if edition.has_unique_evals() { drop_repeats(rows) } else { rows }
}

pub(super) fn lowest_rows(rows: Vec<Row>, edition: Edition) -> Vec<Row> {
    let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, row) in rows.iter().enumerate() {
        let stands_alone = row.deployment.multi_node().is_some() && !edition.trims_across_multi_node_rows();
        let own_eval = (row.is_eval_only() && edition.has_unique_evals()).then_some(&row.eval.harness);
        groups.entry((&row.deployment, stands_alone.then_some(index), own_eval)).or_default().push(index);
    }
    let survivor = |members: Vec<usize>| {
        let index = *members.iter().min_by_key(|&&index| rows[index].conc.lowest())?;
        let mut row = rows[index].clone();
        let lowest = row.conc.lowest();
        row.conc = lowest.into();
        let marks = || members.iter().map(|&index| &rows[index].eval);
        match marks().find(|eval| eval.run == Some(true)) {
            Some(first) if edition.has_unique_evals() => {
                row.eval.run = Some(true);
                row.eval.harness = row.eval.harness.or_else(|| first.harness.clone());
                row.eval.all_concs = marks().find_map(|eval| eval.all_concs.filter(|all| *all)).or(row.eval.all_concs);
            }
            Some(first) => row.eval = first.clone(),
            None => {}
        }
        if row.eval.conc.is_some() || (row.runs_eval() && row.deployment.multi_node().is_some()) {
            row.eval.conc = Some(lowest);
        }
        Some((index, row))
    };
    let mut survivors: Vec<_> = groups.into_values().filter_map(survivor).collect();
    survivors.sort_unstable_by_key(|(index, _)| *index);
    survivors.into_iter().map(|(_, row)| row).collect()
}
