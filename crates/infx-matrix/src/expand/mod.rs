//! From entries to rows: file, key, scenario, arm, concurrency, runner.

mod binding;
mod concurrency;
mod deployment;
mod dram;
mod exp_name;
mod node_count;

use std::sync::Arc;

use indexmap::IndexSet;
use infx_config::recipe::Binder;
use infx_config::{Arm, Entry, Lengths, Repository, Scenario, ScenarioKind, Topology, Workload};
use infx_source::yaml::Node;
use infx_source::{Diagnostic, Files, Findings, Severity};

use self::binding::Offer;
use self::node_count::NodeCounter;
use crate::row::Verbatim;
use crate::selection::keeps;
use crate::{Concurrencies, Deployment, Error, Eval, Evals, Filter, Origin, Row, Selection, evals};

/// The most rows that one expansion makes. InferenceX's full sweep has under 2,000.
pub const MAX_ROWS: usize = 500_000;

/// The most text that the rows may hold, since each repeats its entry's names and its arm's settings.
const MAX_TEXT_BYTES: usize = 256 << 20;

/// The rows that a selection gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Matrix {
    /// The rows, in order.
    pub rows: Vec<Row>,
    /// If there are none, the filter that dropped the last of them.
    pub emptied_by: Option<Filter>,
}

impl Matrix {
    /// A warning for each arm with rows that no recipe fits. Upstream prints such rows too, without a fingerprint.
    pub fn warnings(&self) -> Findings {
        let lowered = |mut found: Diagnostic| {
            found.severity = Severity::Warning;
            found
        };
        crate::row::unbound(&self.rows).into_iter().map(lowered).collect()
    }
}

/// Expands the selected entries. `files` is read only to count nodes from recipes (edition 2026-09).
///
/// Every selected arm that cannot be expanded, for want of hardware facts say, is a located finding.
pub fn expand(repository: &Repository, files: &dyn Files, selection: &Selection) -> Result<Matrix, Error> {
    selection.check(repository)?;
    let lengths = selection.lengths(repository)?;
    let mut expansion = Expansion {
        repository,
        counter: NodeCounter::new(repository, files),
        binder: Binder::new(repository.recipes(), &repository.settings().recipes),
        selection,
        lengths,
        rows: Vec::new(),
        text_bytes: 0,
        findings: Findings::new(),
        last_filter: None,
    };
    for entry in selection.entries(repository)? {
        expansion.entry(entry)?;
    }
    let Expansion { rows, findings, last_filter, .. } = expansion;
    let rows = findings.or_value(rows)?;
    let is_absent = |conc: &&u32| !rows.iter().any(|row| row.conc.contains(conc));
    if let Some(conc) = selection.concs.iter().find(is_absent).filter(|_| repository.edition().has_strict_filters()) {
        return Err(Error::unknown("no selected row has the concurrency", &conc.to_string(), std::iter::empty()));
    }
    let rows = named(rows, &selection.exp_names)?;
    let eval_filter = if selection.evals == Evals::All { Filter::AllEvals } else { Filter::EvalsOnly };
    let last_filter = if rows.is_empty() { last_filter } else { Some(eval_filter) };
    let rows = evals::apply(rows, selection, repository);
    Ok(Matrix { emptied_by: last_filter.filter(|_| rows.is_empty()), rows })
}

struct Expansion<'a> {
    repository: &'a Repository,
    counter: NodeCounter<'a>,
    binder: Binder<'a>,
    selection: &'a Selection,
    lengths: Vec<Lengths>,
    rows: Vec<Row>,
    text_bytes: usize,
    findings: Findings,
    /// The latest filter, in their order, that dropped anything.
    last_filter: Option<Filter>,
}

/// An arm, and what it belongs to.
#[derive(Clone, Copy)]
struct Site<'a> {
    entry: &'a Entry,
    scenario: &'a Scenario,
    arm: &'a Arm,
    /// The arm's position among its entry's.
    index: usize,
}

impl Site<'_> {
    fn error(self, rule: &'static str, message: impl Into<String>, help: impl Into<String>) -> Findings {
        Diagnostic::error(rule, self.arm.place.location(), message).with_subject(&self.entry.key).with_help(help).into()
    }

    /// The bytes of free text that each of the arm's rows repeats.
    fn text_bytes(self) -> usize {
        let Entry { key, image, model, model_prefix, precision, framework, runner, .. } = self.entry;
        let names = [key, image, model, model_prefix, precision, framework, runner].map(String::len);
        let declared = self.arm.extra.iter().map(|(_, value)| value.to_string().len());
        names.into_iter().chain(declared).sum::<usize>() + text_below(self.arm.place.node())
    }

    /// Says which arm led to a finding in another file.
    fn claim(self, found: Diagnostic) -> Diagnostic {
        match found.subject {
            Some(_) => found,
            None => found.with_subject(&self.entry.key).with_related(self.arm.place.location(), "used by this arm"),
        }
    }

    fn is_fixed_length(self) -> bool {
        self.scenario.workload.kind() == ScenarioKind::FixedSeqLen
    }

    fn is_agentic(self) -> bool {
        self.scenario.workload.kind() == ScenarioKind::AgenticCoding
    }
}

fn text_below(node: Node<'_>) -> usize {
    let children = node.items().chain(node.entries().map(|(_, value)| value));
    node.as_str().map_or(0, str::len) + children.map(text_below).sum::<usize>()
}

impl<'a> Expansion<'a> {
    fn dropped_by(&mut self, filter: Filter) {
        self.last_filter = self.last_filter.max(Some(filter));
    }

    fn entry(&mut self, entry: &'a Entry) -> Result<(), Error> {
        let runners = self.runners(entry);
        if let Some(filter) = self
            .selection
            .rejects(entry, self.repository.edition())
            .or(runners.is_empty().then_some(Filter::RunnerNode))
        {
            self.dropped_by(filter);
            return Ok(());
        }
        for (index, (scenario, arm)) in entry.arms().enumerate() {
            let site = Site { entry, scenario, arm, index };
            match self.concurrencies(site) {
                Ok(conc) => self.arm(site, &conc, &runners)?,
                Err(filter) => self.dropped_by(filter),
            }
        }
        Ok(())
    }

    fn runners(&self, entry: &'a Entry) -> Vec<&'a str> {
        let Some(text) = self.selection.runner_node_filter.as_deref().filter(|text| !text.is_empty()) else {
            return vec![&entry.runner];
        };
        let names = self.repository.runners().names(&entry.runner).iter().map(String::as_str);
        let matches = |name: &&str| name.contains(text);
        match self.selection.keys {
            None => names.filter(matches).collect(),
            // With named keys the label itself is a candidate too.
            Some(_) => Vec::from_iter(
                [entry.runner.as_str()].into_iter().chain(names).filter(matches).collect::<IndexSet<_>>(),
            ),
        }
    }

    fn concurrencies(&self, site: Site<'_>) -> Result<Concurrencies, Filter> {
        if !self.selection.keeps_scenario(site.scenario.workload.kind()) {
            return Err(Filter::Scenario);
        }
        if let Workload::Fixed { lengths, .. } = site.scenario.workload {
            if !keeps(&self.lengths, &lengths) {
                return Err(Filter::SeqLen);
            }
            if matches!(site.arm.topology, Topology::SingleNode(gpus) if self.selection.max_tp.is_some_and(|max| gpus.tp > max))
            {
                return Err(Filter::MaxTp);
            }
        }
        concurrency::selected(site, self.selection)
    }

    /// Refuses an arm whose `count` rows would take the matrix past a limit.
    fn reserve(&mut self, site: Site<'_>, count: usize) -> Result<(), Findings> {
        self.text_bytes = self.text_bytes.saturating_add(site.text_bytes().saturating_mul(count));
        let limit = if self.rows.len().saturating_add(count) > MAX_ROWS {
            format!("{MAX_ROWS} rows")
        } else if self.text_bytes > MAX_TEXT_BYTES {
            format!("{} MiB of text", MAX_TEXT_BYTES >> 20)
        } else {
            return Ok(());
        };
        let message = format!("with this arm, the matrix exceeds the limit of {limit}");
        Err(site.error("limit-exceeded", message, "select fewer configs"))
    }

    /// The arm's deployment on each runner, and what its recipes offer.
    fn prepare(
        &mut self,
        site: Site<'a>,
        runners: &[&str],
    ) -> Result<(Vec<Arc<Deployment>>, Offer<'a>), infx_source::Error> {
        let mut deployment = deployment::of(site, self.repository, &mut self.counter, self.selection)?;
        let offer = Offer::of(site, &mut deployment, &mut self.binder)?;
        runners.iter().try_for_each(|runner| offer.check_fabric(runner, self.repository.runners()))?;
        Ok((on_runners(deployment, runners), offer))
    }

    /// Keeps what is not known yet, since the arms of an entry often fail for one cause.
    fn report(&mut self, site: Site<'_>, found: Findings) {
        for found in found.into_iter().map(|found| site.claim(found)) {
            let mut of_entry = self.findings.iter().rev().take_while(|known| known.subject == found.subject);
            let is_known = |known: &Diagnostic| known.location == found.location && known.message == found.message;
            if self.findings.len() < Findings::LIMIT && !of_entry.any(is_known) {
                self.findings.push(found);
            }
        }
    }

    fn arm(&mut self, site: Site<'a>, conc: &Concurrencies, runners: &[&str]) -> Result<(), Error> {
        let is_batched = (site.entry.multinode && site.is_fixed_length()) || site.scenario.video.is_some();
        self.reserve(site, conc.len().saturating_mul(runners.len()))?;
        let (deployments, offer) = match self.prepare(site, runners) {
            Err(infx_source::Error::Invalid(found)) => {
                self.report(site, found);
                return Ok(());
            }
            other => other?,
        };
        let first = self.rows.len();
        let origin = Arc::new(Origin { key: site.entry.key.clone(), arm: site.arm.place.clone(), index: site.index });
        let settings = self.repository.settings();
        let row = |deployment: &Arc<Deployment>, conc: Concurrencies| Row {
            exp_name: exp_name::of(deployment, conc.highest(), settings),
            deployment: Arc::clone(deployment),
            conc,
            eval: Eval { run: (!site.is_agentic()).then_some(false), ..Eval::default() },
            recipe_fingerprint: None,
            priority: None,
            origin: Some(Arc::clone(&origin)),
            binding: None,
            verbatim: Verbatim::default(),
        };
        if is_batched {
            self.rows.extend(deployments.iter().map(|deployment| row(deployment, conc.clone())));
        } else if site.entry.multinode {
            self.rows
                .extend(deployments.iter().flat_map(|deployment| conc.iter().map(|&one| row(deployment, one.into()))));
        } else {
            self.rows.extend(
                conc.iter().flat_map(|&one| deployments.iter().map(move |deployment| row(deployment, one.into()))),
            );
        }
        offer.bind(&mut self.rows[first..]);
        Ok(())
    }
}

fn on_runners(deployment: Deployment, runners: &[&str]) -> Vec<Arc<Deployment>> {
    if runners == [&deployment.runner] {
        return vec![Arc::new(deployment)];
    }
    runners.iter().map(|&runner| Arc::new(Deployment { runner: runner.to_owned(), ..deployment.clone() })).collect()
}

fn named(mut rows: Vec<Row>, names: &[String]) -> Result<Vec<Row>, Error> {
    for name in names {
        match rows.iter().filter(|row| row.exp_name == *name).count() {
            1 => {}
            0 => {
                let known: IndexSet<&str> = rows.iter().map(|row| row.exp_name.as_str()).collect();
                return Err(Error::unknown("no selected row has the exp-name", name, known.iter().copied()));
            }
            count => {
                return Err(Error::Inconsistent(format!(
                    "the exp-name `{name}` matches {count} rows, and must match one"
                )));
            }
        }
    }
    rows.retain(|row| keeps(names, &row.exp_name));
    Ok(rows)
}
