//! Which jobs leave the queue first.

mod annotate;
mod policy;

use std::collections::BTreeSet;

use infx_config::ScenarioKind;

pub use self::policy::Policy;
pub use crate::score::Score;
use crate::{Error, Row};

/// What is known about the run that the jobs belong to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Context {
    /// The GitHub event, such as `push`.
    pub event_name: String,
    /// The pull request's labels.
    pub labels: BTreeSet<String>,
    /// If given, a row's fact counts only when it is listed here.
    pub criteria: Option<BTreeSet<String>>,
    /// What makes queue tokens differ between runs.
    pub queue_namespace: String,
    /// The pull request, for `skip-queue-pr`.
    pub pr_number: Option<u64>,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            event_name: String::new(),
            labels: BTreeSet::new(),
            criteria: None,
            queue_namespace: "local".to_owned(),
            pr_number: None,
        }
    }
}

/// A policy applied to one run.
#[derive(Clone, Copy, Debug)]
pub struct Prioritizer<'a> {
    policy: &'a Policy,
    context: &'a Context,
}

/// What a policy looks at in a job.
struct Facts<'a> {
    is_multi_node: bool,
    is_agentic: bool,
    is_eval_only: bool,
    precision: &'a str,
    spec_decoding: &'a str,
    framework: &'a str,
    model_prefix: &'a str,
    node_count: u32,
}

impl<'a> Prioritizer<'a> {
    /// Fails if the context has a criterion that the policy does not know.
    pub fn new(policy: &'a Policy, context: &'a Context) -> Result<Self, Error> {
        match context.criteria.iter().flatten().find(|given| policy.criteria().all(|known| known != *given)) {
            Some(unknown) => Err(Error::unknown("unknown priority criterion", unknown, policy.criteria())),
            None => Ok(Self { policy, context }),
        }
    }

    /// A row's priority.
    pub fn score(&self, row: &Row) -> Score {
        let deployment = &row.deployment;
        let facts = Facts {
            is_multi_node: deployment.multi_node().is_some(),
            is_agentic: deployment.scenario() == ScenarioKind::AgenticCoding,
            is_eval_only: row.is_eval_only(),
            precision: &deployment.precision,
            spec_decoding: deployment.spec_decoding.name(),
            framework: &deployment.framework,
            model_prefix: &deployment.model_prefix,
            node_count: deployment.multi_node().and_then(|multi| multi.node_count).unwrap_or(1),
        };
        self.policy.score(&facts, self.context)
    }
}
