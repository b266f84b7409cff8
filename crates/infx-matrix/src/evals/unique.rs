//! Edition 2026-11: no eval runs twice.

use std::collections::HashSet;

use infx_config::settings::EvalHarness;
use infx_config::{Lengths, Parallelism, SpecDecoding};

use crate::{Concurrencies, Eval, Nodes, Row};

/// What makes two evals at one concurrency the same. The image and the recipe do not count.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity<'a> {
    /// The model, its prefix, the runner, the framework and the precision.
    names: [&'a str; 5],
    spec_decoding: SpecDecoding,
    is_disagg: bool,
    harness: Option<&'a EvalHarness>,
    lengths: Option<Lengths>,
    /// The workers, `tp`, `ep` and `dp-attn` of the one server, or of prefill and decode.
    servers: [Option<(u32, u32, u32, bool)>; 2],
}

impl<'a> Identity<'a> {
    fn of(row: &'a Row) -> Self {
        let it = &*row.deployment;
        let split = |count, gpus: Parallelism| Some((count, gpus.tp, gpus.ep, gpus.dp_attn));
        Self {
            names: [&it.model, &it.model_prefix, &it.runner, &it.framework, &it.precision].map(String::as_str),
            spec_decoding: it.spec_decoding,
            is_disagg: it.is_disagg(),
            harness: row.eval.harness.as_ref(),
            lengths: it.lengths(),
            servers: match &it.nodes {
                Nodes::Single(gpus) => [split(1, *gpus), None],
                Nodes::Multi(multi) => [&multi.prefill, &multi.decode].map(|role| split(role.count, role.parallelism)),
            },
        }
    }
}

/// Gives each eval to one row: first to those that do not offload, and otherwise to the first.
///
/// A row that is left with no eval loses its marks, or is removed if it is eval-only.
pub(crate) fn drop_repeats(mut rows: Vec<Row>) -> Vec<Row> {
    let mut marked = Vec::from_iter(rows.iter().enumerate().filter(|(_, row)| row.runs_eval()));
    marked.sort_by_key(|(_, row)| row.deployment.kv_offload().is_some());
    let mut claimed = HashSet::new();
    let claim = |(index, row): (usize, &'_ Row)| (index, row.eval_concurrencies().to_vec());
    let mut kept = Vec::from_iter(marked.into_iter().map(claim));
    for (index, concs) in &mut kept {
        let identity = Identity::of(&rows[*index]);
        concs.retain(|&conc| claimed.insert((identity, conc)));
    }
    for (index, concs) in kept {
        let row = &mut rows[index];
        match Concurrencies::new(concs) {
            Some(concs) if row.eval.all_concs == Some(true) => row.conc = concs,
            Some(_) => {}
            None => row.eval = Eval { run: Some(false), only: row.eval.only, ..Eval::default() },
        }
    }
    rows.retain(|row| row.runs_eval() || !row.is_eval_only());
    rows
}
