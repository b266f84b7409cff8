//! The thresholds file: eval thresholds by model, bounds by hardware, and known-failing marks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use infx_config::KnownFailing;
use infx_matrix::Row;
use infx_source::suggest::counted;
use infx_source::yaml::{self, Document, Node};
use infx_source::{Diagnostic, Findings, Location, Source};
use schemars::JsonSchema;
use serde::Deserialize;

use super::selector::Selector;
use super::unit::{Amount, Unit};
use crate::Error;
use crate::point::Point;

const VERSION: i64 = 1;
const UNUSED: &str = "unused-bound";
const SECTIONS: [&str; 5] = ["version", "default", "models", "bounds", "known-failing"];

type ByTask = BTreeMap<String, f64>;

/// What a [`Gate`](super::Gate) requires of eval scores and benchmark results. By default, nothing.
#[derive(Clone, Debug, Default)]
pub struct Thresholds {
    sections: Sections,
    /// Where each bound is written.
    places: Vec<Location>,
    warnings: Findings,
}

/// Which bounds have applied to something.
#[derive(Debug, Default)]
pub(super) struct Usage {
    bounds: BTreeSet<usize>,
    saw_metrics: bool,
    saw_tasks: bool,
}

impl Usage {
    pub(super) fn merge(&mut self, other: Self) {
        self.bounds.extend(other.bounds);
        self.saw_metrics |= other.saw_metrics;
        self.saw_tasks |= other.saw_tasks;
    }
}

/// What `infx-results gate` requires of eval scores and benchmark results.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename = "Thresholds", rename_all = "kebab-case")]
struct Sections {
    /// The version of this format.
    #[schemars(range(min = 1, max = 1))]
    version: Option<u32>,
    /// The least score of each eval task.
    default: Option<ByTask>,
    /// The least scores for one model prefix. They override `default`.
    models: Option<BTreeMap<String, ByTask>>,
    /// Bounds on result metrics and eval tasks. Of those that apply, the most specific counts.
    bounds: Vec<Bound>,
    /// Failures that are understood, and do not fail the gate until their mark expires.
    known_failing: Vec<Mark>,
}

/// A limit on one metric of a result, or on the scores of one eval task.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Bound {
    /// A key of the result, such as `tput_per_gpu` or `p99_ttft`, or a dotted path into it.
    metric: Option<String>,
    /// An eval task, such as `gsm8k`.
    task: Option<String>,
    /// The least value that passes. Latencies are in seconds, unless written as `200ms`.
    min: Option<Amount>,
    /// The greatest value that passes, likewise.
    max: Option<Amount>,
    /// The points to which it applies. By default, all.
    #[serde(default)]
    when: Selector,
}

impl Bound {
    fn unit(&self) -> Option<Unit> {
        self.metric.as_deref().and_then(Unit::of)
    }

    /// In the metric's own unit.
    fn min(&self) -> Option<f64> {
        self.min.as_ref()?.in_unit(self.unit()).ok()
    }

    fn max(&self) -> Option<f64> {
        self.max.as_ref()?.in_unit(self.unit()).ok()
    }
}

/// A failure that is understood. With neither a `metric` nor a `task`, it is any failure of the job.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Mark {
    /// The metric that fails.
    metric: Option<String>,
    /// The eval task that fails.
    task: Option<String>,
    /// The points at which it fails. By default, all.
    #[serde(default)]
    when: Selector,
    #[serde(flatten)]
    pub mark: KnownFailing,
}

impl Mark {
    /// Whether it covers whatever goes wrong at its points, a crash included.
    pub(super) fn is_of_a_whole_job(&self) -> bool {
        self.metric.is_none() && self.task.is_none()
    }
}

/// What is bounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target<'a> {
    Metric(&'a str),
    Task(&'a str),
}

/// One side of a bound, and the entry that set it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limit {
    pub value: f64,
    pub source: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Limits {
    pub min: Option<Limit>,
    pub max: Option<Limit>,
}

impl Thresholds {
    /// Reads a YAML or JSON thresholds file. A flat mapping of tasks to scores is read as `default`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(infx_source::read_source(path)?)
    }

    /// Like [`read`](Self::read), for a file's text.
    pub fn parse(source: Source) -> Result<Self, Error> {
        let document = Document::parse(source)?;
        let root = document.root();
        if let Some(newer) = root.get("version").filter(|version| version.as_int() > Some(VERSION)) {
            let message = format!("this file is of version {}, and this release reads up to {VERSION}", newer.text());
            return Err(Diagnostic::error("version", newer.location(), message).with_help("upgrade infx").into());
        }
        let is_score =
            |(key, value): (Node<'_>, Node<'_>)| !SECTIONS.contains(&key.text()) && value.as_number().is_some();
        let sections = if root.entries().any(is_score) && SECTIONS.iter().all(|key| root.get(key).is_none()) {
            Sections { default: Some(root.read()?), ..Sections::default() }
        } else {
            root.read()?
        };
        let warnings = check_entries(root, &sections);
        let places = items(root, "bounds").map(Node::location).collect();
        Ok(warnings.clone().or_value(Self { sections, places, warnings })?)
    }

    /// The bounds and marks that can apply to nothing, whatever the results.
    pub fn warnings(&self) -> &Findings {
        &self.warnings
    }

    /// The file's JSON Schema.
    pub fn json_schema() -> String {
        format!("{:#}\n", yaml::schema::<Sections>())
    }

    /// Whether anything bounds a benchmark result, as opposed to an eval.
    pub fn has_metric_bounds(&self) -> bool {
        self.metrics().next().is_some()
    }

    /// Each bounded metric, once.
    pub(super) fn metrics(&self) -> impl Iterator<Item = &str> {
        self.sections
            .bounds
            .iter()
            .filter_map(|bound| bound.metric.as_deref())
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
    }

    /// On each side, the most specific bound that applies, and the strictest of equally specific ones.
    pub(crate) fn limits(&self, target: Target<'_>, point: &Point) -> Limits {
        let pick = |side: fn(&Bound) -> Option<f64>, sign: f64| {
            let on_target = self.sections.bounds.iter().filter(|bound| target.is(&bound.metric, &bound.task));
            let applying = on_target.filter_map(|bound| Some((bound.when.specificity(point)?, side(bound)?, bound)));
            let (_, value, bound) =
                applying.max_by(|a, b| a.0.cmp(&b.0).then((sign * a.1).total_cmp(&(sign * b.1))))?;
            Some(Limit { value, source: format!("bounds{}", bound.when) })
        };
        let threshold =
            || if let Target::Task(task) = target { self.threshold(task, &point.curve.model) } else { None };
        Limits { min: pick(Bound::min, 1.0).or_else(threshold), max: pick(Bound::max, -1.0) }
    }

    /// Notes each bound that applies, also one that a more specific bound overrides.
    pub(super) fn note_use(&self, target: Target<'_>, point: &Point, usage: &mut Usage) {
        *(if matches!(target, Target::Metric(_)) { &mut usage.saw_metrics } else { &mut usage.saw_tasks }) = true;
        for (index, bound) in self.sections.bounds.iter().enumerate() {
            if !usage.bounds.contains(&index)
                && target.is(&bound.metric, &bound.task)
                && bound.when.specificity(point).is_some()
            {
                usage.bounds.insert(index);
            }
        }
    }

    /// Names the bounds that applied to nothing. It is only a note, since one file serves many jobs.
    pub(super) fn unused(&self, usage: &Usage) -> Option<Diagnostic> {
        let (mut names, mut first) = (Vec::new(), None);
        for (index, (bound, place)) in self.sections.bounds.iter().zip(&self.places).enumerate() {
            let saw_its_kind = if bound.metric.is_some() { usage.saw_metrics } else { usage.saw_tasks };
            if saw_its_kind && !usage.bounds.contains(&index) && bound.when.impossible_fact().is_none() {
                names.push(format!("{}{}", bound.metric.as_ref().or(bound.task.as_ref())?, bound.when));
                first.get_or_insert(place);
            }
        }
        let message =
            format!("{} applied to none of these results: {}", counted(names.len(), "bound"), names.join("; "));
        Some(Diagnostic::note(UNUSED, first?.clone(), message))
    }

    /// The mark on the whole job of `row`, if it has one: the row's own, or else the longest here. It may have expired.
    pub fn known_failing(&self, row: &Row) -> Option<KnownFailing> {
        let points = Point::benchmarked_by(row).into_iter().chain(Point::evaluated_by(row));
        let here = points.filter_map(|point| self.job_mark(&point)).max_by_key(|mark| mark.until);
        row.deployment.extra.known_failing().or(here.cloned())
    }

    pub(super) fn job_mark(&self, point: &Point) -> Option<&KnownFailing> {
        self.longest_mark(point, Mark::is_of_a_whole_job).map(|entry| &entry.mark)
    }

    pub(super) fn mark(&self, target: Target<'_>, point: &Point) -> Option<&Mark> {
        self.longest_mark(point, |entry| target.is(&entry.metric, &entry.task) || entry.is_of_a_whole_job())
    }

    fn longest_mark(&self, point: &Point, is_of_the_kind: impl Fn(&Mark) -> bool) -> Option<&Mark> {
        let applies = |entry: &&Mark| is_of_the_kind(entry) && entry.when.specificity(point).is_some();
        self.sections.known_failing.iter().filter(applies).max_by_key(|entry| entry.mark.until)
    }

    fn threshold(&self, task: &str, model: &str) -> Option<Limit> {
        let for_model = || {
            Some(Limit {
                value: *self.sections.models.as_ref()?.get(model)?.get(task)?,
                source: format!("models.{model}"),
            })
        };
        for_model()
            .or_else(|| Some(Limit { value: *self.sections.default.as_ref()?.get(task)?, source: "default".into() }))
    }
}

impl Target<'_> {
    fn is(self, metric: &Option<String>, task: &Option<String>) -> bool {
        match self {
            Self::Metric(name) => metric.as_deref() == Some(name),
            Self::Task(name) => task.as_deref() == Some(name),
        }
    }
}

fn items<'a>(root: Node<'a>, section: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
    root.get(section).into_iter().flat_map(Node::items)
}

/// The rules that a schema cannot state.
fn check_entries(root: Node<'_>, sections: &Sections) -> Findings {
    let error = |node: Node<'_>, message: &str| Diagnostic::error("thresholds", node.location(), message);
    let bounds = || items(root, "bounds").zip(&sections.bounds);
    let marks = items(root, "known-failing").zip(&sections.known_failing);
    let mut findings = Findings::new();
    let entries = bounds().map(|(node, bound)| (node, &bound.metric, &bound.task, &bound.when, false));
    for (node, metric, task, when, is_of_a_job) in
        entries.chain(marks.map(|(node, mark)| (node, &mark.metric, &mark.task, &mark.when, mark.is_of_a_whole_job())))
    {
        if is_of_a_job && when.is_empty() {
            findings.push(error(node, "this would excuse every failure: give a `when`, a `metric` or a `task`"));
        } else if !is_of_a_job && metric.is_some() == task.is_some() {
            findings.push(error(node, "give either a `metric` or a `task`"));
        }
        if let Some((key, help)) = when.impossible_fact() {
            let name = metric.as_deref().or(task.as_deref()).unwrap_or("the mark");
            let place = node.get("when").and_then(|when| when.get(key)).unwrap_or(node).location();
            let message = format!("{name}{when} can never apply: no point has this {key}");
            findings.push(Diagnostic::warning(UNUSED, place, message).with_help(help));
        }
    }
    for (node, bound) in bounds() {
        for (side, amount) in [("min", &bound.min), ("max", &bound.max)] {
            let fault = amount.as_ref().and_then(|amount| amount.in_unit(bound.unit()).err());
            findings.extend(fault.map(|fault| error(node.get(side).unwrap_or(node), &fault.to_string())));
        }
        if bound.min.is_none() && bound.max.is_none() {
            findings.push(error(node, "give a `min`, a `max` or both"));
        }
        if bound.min().zip(bound.max()).is_some_and(|(min, max)| min > max) {
            findings.push(error(node, "`min` is above `max`, so nothing can pass"));
        }
    }
    findings
}
