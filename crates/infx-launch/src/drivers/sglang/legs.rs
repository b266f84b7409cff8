//! `nightly-configs.yaml`, expanded to one job for each recipe.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::path::Path;

use indexmap::IndexMap;
use infx_config::KnownFailing;
use infx_source::yaml::{Document, Node};
use infx_source::{Diagnostic, Findings, Location, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The file also serves srt-slurm's nightlies, so keys that do not bear on a leg are let through.
#[derive(Deserialize, JsonSchema)]
struct Experiment {
    runner: String,
    model: String,
    #[serde(rename = "model-prefix")]
    model_prefix: String,
    precision: String,
    model_path: Option<String>,
    #[serde(rename = "seq-len-configs")]
    lengths: Vec<Lengths>,
}

#[derive(Deserialize, JsonSchema)]
struct Lengths {
    isl: NonZeroU32,
    osl: NonZeroU32,
    #[serde(rename = "search-space")]
    search_space: Vec<Arm>,
}

#[derive(Deserialize, JsonSchema)]
struct Arm {
    #[schemars(length(min = 1))]
    config_file: String,
    known_failing: Option<Mark>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a reason, or a `reason`, a `link` and an `until` such as 2027-01-31")]
enum Mark {
    Reason(#[schemars(length(min = 1))] String),
    Whole(KnownFailing),
}

/// One job of a nightly. It serializes as an entry of the workflow's matrix, in which every value is a string.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Leg {
    /// `{prefix}-{precision}-{isl}{osl}-{recipe}`, which becomes `MATRIX_CONFIG_NAME`.
    pub name: String,
    /// The experiment's key.
    pub exp_name: String,
    /// The label of the runners that serve it.
    pub runner: String,
    /// The model's hub id.
    pub model: String,
    /// The model's short name.
    pub model_prefix: String,
    /// The weights on the cluster, or empty.
    pub model_path: String,
    /// The weights' precision.
    pub precision: String,
    /// The input length.
    pub isl: String,
    /// The output length.
    pub osl: String,
    /// The recipe.
    pub config_file: String,
    /// Why the leg is expected to fail. It is empty if the leg has no mark, or that has expired.
    pub known_failing: String,
    /// Where the fix is tracked, if the mark says.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub known_failing_link: String,
    /// The mark's last day, if it has one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub known_failing_until: String,
}

/// The legs of a `nightly-configs.yaml`, in its order.
///
/// Two legs of one runner may not share a name, since they would overwrite each other's results.
pub fn legs(configs: Source) -> Result<Vec<Leg>, Findings> {
    let document = Document::parse(configs)?;
    let experiments: IndexMap<String, Experiment> = document.root().read()?;
    let mut legs = Vec::new();
    for (key, experiment) in &experiments {
        for lengths in &experiment.lengths {
            legs.extend(lengths.search_space.iter().map(|arm| leg(key, experiment, lengths, arm)));
        }
    }
    repeated_names(&legs, document.root()).or_value(legs)
}

fn leg(key: &str, experiment: &Experiment, lengths: &Lengths, arm: &Arm) -> Leg {
    let short = |length: NonZeroU32| match length.get() {
        length if length.is_multiple_of(1024) => format!("{}k", length / 1024),
        length => length.to_string(),
    };
    let Experiment { model_prefix, precision, .. } = experiment;
    let recipe = Path::new(&arm.config_file).file_stem().unwrap_or_default().to_string_lossy();
    let mark = match &arm.known_failing {
        Some(Mark::Whole(mark)) => mark.clone(),
        Some(Mark::Reason(reason)) => KnownFailing::open_ended(reason),
        None => KnownFailing::open_ended(""),
    };
    Leg {
        name: format!("{model_prefix}-{precision}-{}{}-{recipe}", short(lengths.isl), short(lengths.osl)),
        exp_name: key.to_owned(),
        runner: experiment.runner.clone(),
        model: experiment.model.clone(),
        model_prefix: model_prefix.clone(),
        model_path: experiment.model_path.clone().unwrap_or_default(),
        precision: precision.clone(),
        isl: lengths.isl.to_string(),
        osl: lengths.osl.to_string(),
        config_file: arm.config_file.clone(),
        known_failing: if mark.holds() { mark.reason } else { String::new() },
        known_failing_link: mark.link,
        known_failing_until: mark.until.map(|day| day.to_string()).unwrap_or_default(),
    }
}

fn repeated_names(legs: &[Leg], root: Node<'_>) -> Findings {
    fn items<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
        node.get(key).into_iter().flat_map(Node::items)
    }
    let arms = root.entries().flat_map(|(_, it)| items(it, "seq-len-configs")).flat_map(|it| items(it, "search-space"));
    let mut first: HashMap<(&str, &str), Location> = HashMap::new();
    let mut findings = Findings::new();
    for (leg, arm) in legs.iter().zip(arms) {
        let place = arm.get("config_file").unwrap_or(arm).location();
        if let Some(earlier) = first.insert((&leg.runner, &leg.name), place.clone()) {
            let finding = Diagnostic::error("duplicate-leg", place, format!("two legs are named `{}`", leg.name));
            findings.push(finding.with_related(earlier, "the other").with_help("rename one of the recipe files"));
        }
    }
    findings
}
