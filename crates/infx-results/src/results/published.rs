//! Joins the dashboard's replies: a row with its log, and an eval with the benchmarks of its run.

use std::collections::{HashMap, HashSet};

use super::Results;
use crate::measurement::EvalScore;
use crate::server_log::{LogFacts, ServerLog};

impl Results {
    /// `logs` are by the id of their row.
    pub(super) fn join_published(&mut self, logs: &HashMap<String, Vec<String>>) {
        self.join_logs(logs);
        self.join_evals();
    }

    /// The dashboard lacks many logs. A row without one speculated as the others of its curve and run did, if they agree.
    fn join_logs(&mut self, logs: &HashMap<String, Vec<String>>) {
        let mut by_run: HashMap<_, Vec<&mut LogFacts>> = HashMap::new();
        for run in &mut self.measurements {
            let Some(published) = &run.published else { continue };
            if let Some(excerpts) = logs.get(&published.id) {
                run.evidence.log = ServerLog::of_lines(excerpts).facts_at(run.point.conc);
            }
            by_run.entry((&run.point.curve, &run.image, published.run())).or_default().push(&mut run.evidence.log);
        }
        for rows in by_run.into_values() {
            let answers: HashSet<bool> = rows.iter().filter_map(|facts| facts.speculated).collect();
            if answers.len() == 1 {
                rows.into_iter().for_each(|facts| facts.speculated = answers.iter().next().copied());
            }
        }
    }

    /// The dashboard lists every eval that ever ran, with no image. Only those of the benchmarks' own runs are kept, or
    /// the newest if their deployment has no benchmark here.
    fn join_evals(&mut self) {
        let mut runs: HashMap<_, HashSet<&str>> = HashMap::new();
        for run in &self.measurements {
            let Some(published) = &run.published else { continue };
            runs.entry(run.point.curve.published_deployment()).or_default().insert(published.run());
        }
        let key = |eval: &EvalScore| (eval.point.clone(), eval.task.clone());
        let mut newest: HashMap<_, String> = HashMap::new();
        for eval in &self.evals {
            let Some(published) = &eval.published else { continue };
            let date = newest.entry(key(eval)).or_default();
            if published.date > *date {
                date.clone_from(&published.date);
            }
        }
        self.evals.retain(|eval| {
            eval.published.as_ref().is_none_or(|published| match runs.get(&eval.point.curve.published_deployment()) {
                Some(runs) => runs.contains(published.run()),
                None => newest[&key(eval)] == published.date,
            })
        });
    }
}
