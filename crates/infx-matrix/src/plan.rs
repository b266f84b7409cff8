//! A sweep plan: rows sorted into the buckets that InferenceX's workflow dispatches.

use std::sync::Arc;

use indexmap::IndexMap;
use infx_config::{Repository, ScenarioKind, Settings, Written};
use infx_source::suggest::quoted_list;
use infx_source::{Diagnostic, Findings, Source, json};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Load, Nodes, Row, evals, unbound};

/// The jobs that a change to the changelog asks for. It has the JSON of InferenceX's plans.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "a sweep plan")]
#[non_exhaustive]
pub struct Plan {
    /// Single-node throughput rows, by the name of their lengths or under `agentic` or `video`.
    pub single_node: IndexMap<String, Vec<Row>>,
    /// Multi-node throughput rows, likewise.
    #[serde(default)]
    pub multi_node: IndexMap<String, Vec<Row>>,
    /// Single-node fixed-length evals.
    #[serde(default)]
    pub evals: Vec<Row>,
    /// Single-node agentic evals.
    #[serde(default)]
    pub agentic_evals: Vec<Row>,
    /// Multi-node fixed-length evals.
    #[serde(default)]
    pub multinode_evals: Vec<Row>,
    /// Multi-node agentic evals.
    #[serde(default)]
    pub multinode_agentic_evals: Vec<Row>,
    /// What the plan was made from.
    #[serde(default)]
    pub changelog_metadata: ChangelogMetadata,
}

/// What a plan was made from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ChangelogMetadata {
    /// The base, as typed.
    pub base_ref: String,
    /// The head, as typed.
    pub head_ref: String,
    /// The added entries.
    pub entries: Vec<PlanEntry>,
}

impl ChangelogMetadata {
    /// The entries that `head_ref` adds to `base_ref`.
    pub fn new(base_ref: impl Into<String>, head_ref: impl Into<String>, entries: Vec<PlanEntry>) -> Self {
        Self { base_ref: base_ref.into(), head_ref: head_ref.into(), entries }
    }
}

/// A changelog entry, as a plan records it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct PlanEntry {
    /// The config keys and patterns.
    pub config_keys: Vec<String>,
    /// What changed.
    pub description: Vec<String>,
    /// The pull request, or a placeholder.
    pub pr_link: String,
    /// Run evals and no benchmark.
    pub evals_only: bool,
    /// Run every eval and no benchmark.
    pub all_evals: bool,
    /// Run only the new points.
    pub append_only: bool,
    /// Run no evals. Edition 2026-08 does not have the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_evals: Option<bool>,
    /// The keys are gone, and nothing runs. Only edition 2026-11 has the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retired: Option<bool>,
    /// Drop multi-node evals with a lower prefill `ep`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eval_min_prefill_ep: Option<u32>,
    /// Run only these kinds of scenario.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario_type: Option<Vec<ScenarioKind>>,
}

impl Plan {
    /// Like [`new`](Self::new), with the rules of the repository's edition.
    ///
    /// In edition 2026-11 no eval runs twice, and a throughput row must be bound and have lengths with a name.
    pub fn assemble(
        throughput: Vec<Row>,
        evals: Vec<Row>,
        changelog_metadata: ChangelogMetadata,
        repository: &Repository,
    ) -> Result<Self, Findings> {
        let (edition, settings) = (repository.edition(), repository.settings());
        if edition.binds_recipes() {
            let unnamed = throughput.iter().filter_map(|row| without_bucket(row, settings));
            unbound(&throughput).into_iter().chain(unnamed).collect::<Findings>().or_value(())?;
        }
        let evals = if edition.has_unique_evals() { evals::drop_repeats(evals) } else { evals };
        Ok(Self::new(throughput, evals, changelog_metadata, settings))
    }

    /// Sorts rows into buckets. Throughput rows get their fingerprint, and then all get their defaults.
    pub fn new(
        throughput: Vec<Row>,
        evals: Vec<Row>,
        changelog_metadata: ChangelogMetadata,
        settings: &Settings,
    ) -> Self {
        let mut plan = Self { changelog_metadata, ..Self::default() };
        for mut row in throughput {
            if row.deployment.srt_recipe.is_none() {
                row.recipe_fingerprint = Some(row.fingerprint());
            }
            let bucket = row.deployment.bucket(settings);
            let buckets =
                if row.deployment.multi_node().is_some() { &mut plan.multi_node } else { &mut plan.single_node };
            buckets.entry(bucket).or_default().push(with_defaults(row));
        }
        for mut row in evals {
            row.recipe_fingerprint.take_if(|_| row.deployment.srt_recipe.is_some());
            let bucket = match (&row.deployment.nodes, &row.deployment.load) {
                (Nodes::Single(_), Load::Fixed { .. }) => &mut plan.evals,
                (Nodes::Single(_), _) => &mut plan.agentic_evals,
                (Nodes::Multi(_), Load::Fixed { .. }) => &mut plan.multinode_evals,
                (Nodes::Multi(_), _) => &mut plan.multinode_agentic_evals,
            };
            bucket.push(with_defaults(row));
        }
        plan
    }

    /// The throughput rows, single-node first.
    pub fn throughput_rows(&self) -> impl Iterator<Item = &Row> {
        self.single_node.values().chain(self.multi_node.values()).flatten()
    }

    /// The eval-only rows.
    pub fn eval_rows(&self) -> impl Iterator<Item = &Row> {
        [&self.evals, &self.agentic_evals, &self.multinode_evals, &self.multinode_agentic_evals].into_iter().flatten()
    }

    /// The throughput rows, then the eval-only rows.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.throughput_rows().chain(self.eval_rows())
    }
}

fn without_bucket(row: &Row, settings: &Settings) -> Option<Diagnostic> {
    let lengths =
        row.deployment.lengths().filter(|lengths| settings.seq_lens.values().all(|named| named != lengths))?;
    let origin = row.origin.as_ref()?;
    let message = format!("a plan has no bucket for isl {} and osl {}", lengths.isl, lengths.osl);
    let help = format!(
        "use the lengths of {}, or name these under `seq-lens` in infx.yaml",
        quoted_list(settings.seq_lens.keys())
    );
    Some(Diagnostic::error("plan-bucket", origin.arm.location(), message).with_subject(&origin.key).with_help(help))
}

/// The rows in a JSON file that holds one row, a matrix or a plan, prioritized or not.
///
/// A list is a matrix. An object is a plan if it has `single_node` or `multi_node`, and otherwise a row.
pub fn read_rows(source: &Source) -> Result<Vec<Row>, Findings> {
    if source.body().trim_start().starts_with('[') {
        return json::read(source);
    }
    let keys = json::read::<IndexMap<String, IgnoredAny>>(source);
    if keys.is_ok_and(|keys| !keys.contains_key("single_node") && !keys.contains_key("multi_node")) {
        return Ok(vec![json::read(source)?]);
    }
    Ok(json::read::<Plan>(source)?.rows().cloned().collect())
}

/// The position of the row to try first: the single-node fixed-length throughput row with the lowest
/// concurrency, among those that run no eval.
pub fn canary<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Option<usize> {
    let is_candidate =
        |row: &Row| row.deployment.multi_node().is_none() && row.deployment.lengths().is_some() && !row.runs_eval();
    let candidates = rows.into_iter().enumerate().filter(|(_, row)| is_candidate(row));
    candidates.min_by_key(|(_, row)| (row.conc.lowest(), row.deployment.lengths())).map(|(index, _)| index)
}

/// Writes out the keys that the workflow reads unconditionally, and drops nulls.
fn with_defaults(mut row: Row) -> Row {
    let deployment = Arc::make_mut(&mut row.deployment);
    let has_recipe = deployment.srt_recipe.is_some();
    if has_recipe {
        let (is_multi_node, kind) = (deployment.multi_node().is_some(), deployment.scenario());
        let (is_fixed, is_agentic) = (kind == ScenarioKind::FixedSeqLen, kind == ScenarioKind::AgenticCoding);
        row.verbatim.power_keys = [is_multi_node, is_multi_node || is_fixed, is_multi_node || is_agentic];
    }
    match &mut deployment.load {
        Load::Video(_) => {}
        Load::Fixed { .. } => {
            row.eval.only.get_or_insert(false);
            if let Nodes::Multi(_) = deployment.nodes {
                row.eval.all_concs.get_or_insert(false);
            }
        }
        Load::Agentic { kv_offload, .. } => kv_offload.iter_mut().for_each(|backend| drop_null(&mut backend.version)),
    }
    if let Nodes::Multi(multi) = &mut deployment.nodes {
        for worker in [&mut multi.prefill, &mut multi.decode] {
            if worker.additional_settings.is_absent() {
                worker.additional_settings = Written::Given(Vec::new());
            }
            worker.dwdp_size = worker.dwdp_size.or(has_recipe.then_some(1));
            drop_null(&mut worker.additional_settings);
            drop_null(&mut worker.hardware);
        }
    }
    row
}

fn drop_null<T>(field: &mut Written<T>) {
    if field.given().is_none() {
        *field = Written::Absent;
    }
}
