//! The few rows that stand for their kind in evals.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::Hash;

use indexmap::IndexMap;
use infx_config::recipe::Value;
use infx_config::{Lengths, ScenarioKind};
use serde::Serialize;

use crate::{Deployment, Nodes, Row, canonical};

/// Below this, an eval takes too long.
const LOWEST_CONC: u32 = 16;

/// A row, and its position in the matrix.
type Placed<'a> = (usize, &'a Row);

/// The 8k1k picks: a single-node group's highest and median concurrency, and a multi-node deployment's highest row.
pub(super) fn fixed_length(rows: &[Row]) -> Vec<usize> {
    let eligible =
        || rows.iter().enumerate().filter(|(_, row)| row.deployment.lengths() == Some(Lengths::EVAL) && is_high(row));
    let single_node = grouped(eligible(), |it| Some((engine(it), it.deployment.spec_decoding, dp_attn(it)?)));
    let mut picks = Vec::new();
    for members in single_node.into_values() {
        let distinct = Vec::from_iter(members.iter().map(|(_, row)| row.conc.highest()).collect::<BTreeSet<_>>());
        let targets = [distinct[distinct.len() - 1], distinct[distinct.len() / 2]];
        picks.extend(members.iter().filter(|(_, row)| targets.contains(&row.conc.highest())).map(|(index, _)| index));
    }
    picks.extend(highest(eligible(), multi_node_deployment));
    picks
}

/// The agentic picks until edition 2026-09: the highest row of each single-node engine and multi-node deployment.
pub(super) fn agentic_by_engine(rows: &[Row]) -> Vec<usize> {
    let mut picks = highest(agentic(rows), |row| dp_attn(row).map(|_| engine(row)));
    picks.extend(highest(agentic(rows).filter(|(_, row)| is_high(row)), multi_node_deployment));
    picks
}

/// The agentic picks of edition 2026-11, in order. Each server environment gets one, since it can change accuracy.
pub(super) fn agentic_by_environment(rows: &[Row]) -> Vec<usize> {
    let mut picks = highest(agentic(rows), |row| {
        let Deployment { spec_decoding, image, .. } = &*row.deployment;
        Some((dp_attn(row)?, engine(row), spec_decoding, image, environment(row)))
    });
    let by_deployment = highest(agentic(rows).filter(|(_, row)| is_high(row)), multi_node_deployment);
    let covered =
        HashSet::<_>::from_iter(by_deployment.iter().map(|&index| (engine(&rows[index]), environment(&rows[index]))));
    picks.extend(by_deployment);
    picks.extend(highest(agentic(rows), |row| {
        row.deployment.multi_node().map(|_| (engine(row), environment(row))).filter(|family| !covered.contains(family))
    }));
    picks
}

fn agentic(rows: &[Row]) -> impl Iterator<Item = Placed<'_>> {
    rows.iter().enumerate().filter(|(_, row)| row.deployment.scenario() == ScenarioKind::AgenticCoding)
}

fn is_high(row: &Row) -> bool {
    row.conc.highest() >= LOWEST_CONC
}

fn engine(row: &Row) -> [&str; 4] {
    let it = &*row.deployment;
    [&it.model, &it.runner, &it.framework, &it.precision].map(String::as_str)
}

/// `None` on a multi-node row.
fn dp_attn(row: &Row) -> Option<bool> {
    if let Nodes::Single(gpus) = row.deployment.nodes { Some(gpus.dp_attn) } else { None }
}

fn multi_node_deployment(row: &Row) -> Option<&Deployment> {
    row.deployment.multi_node().map(|_| &*row.deployment)
}

/// A digest of the recipe's `environment` and each role's `env`. All unbound rows share `None`.
fn environment(row: &Row) -> Option<String> {
    fn variables(mapping: Option<&Value>) -> Option<impl Serialize> {
        mapping.filter(|it| it.entries().len() > 0).map(Value::sorted)
    }
    let recipe = row.shared_recipe()?.ok()?;
    let roles = recipe.get(&["roles"]).into_iter().flat_map(Value::entries);
    let roles = BTreeMap::from_iter(roles.map(|(name, role)| (name, variables(role.get(&["env"])))));
    Some(canonical::digest_in_order("", &(variables(recipe.get(&["environment"])), roles)))
}

/// The rows that have a key, by key, in the order in which the keys first appear.
fn grouped<'a, K: Hash + Eq>(
    rows: impl Iterator<Item = Placed<'a>>,
    key: impl Fn(&'a Row) -> Option<K>,
) -> IndexMap<K, Vec<Placed<'a>>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (key, placed) in rows.filter_map(|placed| Some((key(placed.1)?, placed))) {
        groups.entry(key).or_default().push(placed);
    }
    groups
}

/// The position of each group's highest row. Ties go to the first.
fn highest<'a, K: Hash + Eq>(rows: impl Iterator<Item = Placed<'a>>, key: impl Fn(&'a Row) -> Option<K>) -> Vec<usize> {
    let top = |members: Vec<Placed<'a>>| members.into_iter().rev().max_by_key(|(_, row)| row.conc.highest());
    grouped(rows, key).into_values().filter_map(top).map(|(index, _)| index).collect()
}
