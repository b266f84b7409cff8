//! Which rows also, or only, run an accuracy eval, and trimming, which must keep those choices.

mod picks;
mod trim;
mod unique;

use std::collections::HashMap;
use std::sync::Arc;

use infx_config::settings::EvalHarness;
use infx_config::{Edition, Lengths, Repository, ScenarioKind};

pub use self::trim::trim;
pub(crate) use self::unique::drop_repeats;
use crate::{Deployment, Evals, Row, Selection};

pub(crate) fn apply(rows: Vec<Row>, selection: &Selection, repository: &Repository) -> Vec<Row> {
    let policy = Policy { repository, edition: repository.edition() };
    let trimmed = |rows| if selection.trim { trim(rows, policy.edition) } else { rows };
    let has_evals = repository.settings().evals;
    match selection.evals {
        Evals::None => trimmed(rows),
        Evals::Marked if !has_evals => trimmed(rows),
        Evals::Smoke if !has_evals => trim(rows, policy.edition),
        Evals::Only | Evals::All if !has_evals => Vec::new(),
        Evals::Marked => trimmed(policy.mark_chosen(rows, false)),
        Evals::Only => marked_only(trimmed(policy.mark_chosen(rows, true))),
        Evals::All => marked_only(trimmed(policy.mark_all(rows))),
        Evals::Smoke => policy.smoke(policy.mark_chosen(rows, true)),
    }
}

fn marked_only(rows: Vec<Row>) -> Vec<Row> {
    rows.into_iter().filter(Row::runs_eval).map(eval_only).collect()
}

/// A job that runs no benchmark measures no power.
fn eval_only(mut row: Row) -> Row {
    row.eval.only = Some(true);
    if row.deployment.requires_power() {
        Arc::make_mut(&mut row.deployment).waive_power();
    }
    row
}

struct Policy<'a> {
    repository: &'a Repository,
    edition: Edition,
}

impl Policy<'_> {
    /// The eval that a model's agentic rows run at every concurrency.
    fn vendor_eval(&self, deployment: &Deployment) -> Option<&EvalHarness> {
        let applies = self.edition.names_evals() && deployment.scenario() == ScenarioKind::AgenticCoding;
        applies.then(|| self.repository.settings().vendor_evals.get(&deployment.model_prefix))?
    }

    /// Marks a row for a vendor's eval, or else for the usual one.
    fn mark(&self, row: &mut Row, vendor: Option<&EvalHarness>) {
        row.eval.run = Some(true);
        row.eval.conc = row.deployment.multi_node().map(|_| row.conc.highest());
        let usual = || self.edition.names_evals().then(|| EvalHarness::new("lm-eval", ""));
        row.eval.harness = vendor.cloned().or_else(usual);
    }

    fn eval_only_copy(&self, row: &Row, vendor: Option<&EvalHarness>) -> Row {
        let mut copy = eval_only(row.clone());
        self.mark(&mut copy, vendor);
        copy
    }

    fn without_repeats(&self, rows: Vec<Row>) -> Vec<Row> {
        if self.edition.has_unique_evals() { drop_repeats(rows) } else { rows }
    }

    /// Marks the vendors' rows and the picks. Until edition 2026-09, agentic rows are picked only on request.
    fn mark_chosen(&self, mut rows: Vec<Row>, with_agentic: bool) -> Vec<Row> {
        let mut chosen = picks::fixed_length(&rows);
        if self.edition.has_unique_evals() {
            chosen.extend(picks::agentic_by_environment(&rows));
        } else if with_agentic {
            chosen.extend(picks::agentic_by_engine(&rows));
        }
        for row in &mut rows {
            match self.vendor_eval(&row.deployment) {
                None => row.eval.run = Some(false),
                vendor => self.mark(row, vendor),
            }
        }
        for index in chosen {
            if !rows[index].runs_eval() {
                self.mark(&mut rows[index], None);
            } else if self.edition.has_unique_evals() {
                // The row is taken by its vendor's eval, so the usual one gets a job of its own.
                rows.push(self.eval_only_copy(&rows[index], None));
            }
        }
        self.without_repeats(rows)
    }

    /// Keeps and marks the rows that can run an eval, with each multi-node deployment as one row.
    fn mark_all(&self, rows: Vec<Row>) -> Vec<Row> {
        let can_run =
            |it: &Deployment| it.lengths() == Some(Lengths::EVAL) || it.scenario() == ScenarioKind::AgenticCoding;
        let mut merged: Vec<(Row, Vec<u32>)> = Vec::new();
        let mut first_rows = HashMap::new();
        for row in rows.into_iter().filter(|row| can_run(&row.deployment)) {
            if let vendor @ Some(_) = self.vendor_eval(&row.deployment) {
                merged.push((self.eval_only_copy(&row, vendor), Vec::new()));
                if !self.edition.has_unique_evals() {
                    continue;
                }
            }
            let first = row
                .deployment
                .multi_node()
                .map(|_| *first_rows.entry(Arc::clone(&row.deployment)).or_insert(merged.len()));
            match first.and_then(|first| merged.get_mut(first)) {
                Some((_, more)) => more.extend_from_slice(&row.conc),
                None => merged.push((row, Vec::new())),
            }
        }
        let finish = |(mut row, more): (Row, Vec<u32>)| {
            if !row.is_eval_only() {
                row.conc.unite(more);
                self.mark(&mut row, None);
            }
            if row.deployment.multi_node().is_some() && row.deployment.lengths().is_some() {
                (row.eval.conc, row.eval.all_concs) = (None, Some(true));
            }
            row
        };
        self.without_repeats(merged.into_iter().map(finish).collect())
    }

    /// The throughput rows without their evals, then the evals alone, each at its lowest concurrency.
    fn smoke(&self, mut rows: Vec<Row>) -> Vec<Row> {
        let mut evals = marked_only(rows.clone());
        for row in &mut evals {
            if let Some(conc) = row.eval.conc {
                (row.conc, row.eval.all_concs) = (conc.into(), (!self.edition.has_unique_evals()).then_some(false));
            }
        }
        rows.retain(|row| !row.is_eval_only());
        rows.iter_mut().for_each(|row| row.eval.run = Some(false));
        [trim::lowest_rows(rows, self.edition), trim::lowest_rows(evals, self.edition)].concat()
    }
}
