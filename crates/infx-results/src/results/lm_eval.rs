//! lm-eval's result files, and the `meta_env.json` that says which deployment they evaluated.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use infx_source::Findings;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::record::Record;
use crate::Error;
use crate::evidence::Samples;
use crate::input::scalar::Loose;
use crate::input::{self, DAMAGED, json};
use crate::measurement::{EvalScore, Origin};
use crate::point::Point;
use crate::stats::binomial_error;

/// The usual name of an eval job's metadata.
pub const EVAL_METADATA: &str = "meta_env.json";

/// Whether a JSON file in a folder may be lm-eval's.
pub(crate) fn is_named_like_an_eval(file: &Path) -> bool {
    input::file_name(file).starts_with("results")
}

/// The scores in one of lm-eval's files.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct LmEval {
    /// By task, then by metric.
    results: IndexMap<String, IndexMap<String, OrOther<Loose<f64>>>>,
    #[serde(rename = "n-samples")]
    samples: OrOther<HashMap<String, OrOther<TaskSize>>>,
    /// By task, then by metric without its filter.
    higher_is_better: OrOther<HashMap<String, HashMap<String, Option<bool>>>>,
    config: OrOther<Config>,
}

/// lm-eval puts names and `"N/A"` among its numbers, and its other sections vary between releases.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(super) enum OrOther<T> {
    Expected(T),
    Other(IgnoredAny),
}

impl<T> OrOther<T> {
    pub(super) fn get(&self) -> Option<&T> {
        if let Self::Expected(value) = self { Some(value) } else { None }
    }
}

impl<T> Default for OrOther<T> {
    fn default() -> Self {
        Self::Other(IgnoredAny)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct TaskSize {
    original: Loose<u32>,
    effective: Loose<u32>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Config {
    /// A number of samples, or a share of them if it is below 1.
    limit: Loose<f64>,
}

/// One score of a task.
pub(crate) struct Entry<'a> {
    pub task: &'a str,
    /// With its filter, such as `exact_match,strict-match`.
    pub metric: &'a str,
    /// `None` if it is not a finite number: the eval ran and measured nothing.
    pub score: Option<f64>,
    pub samples: Samples,
}

impl Entry<'_> {
    /// Whether the score is a share of right answers.
    pub(crate) fn is_share(&self) -> bool {
        short_name(self.metric).is_some_and(|name| name != self.metric)
    }
}

impl LmEval {
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.results.iter().flat_map(|(task, metrics)| {
            let samples = self.samples(task);
            metrics.iter().filter(|(metric, _)| !metric.contains("stderr")).filter_map(move |(metric, value)| {
                let score = value.get().and_then(|number| number.0);
                // A task's `alias` stands among its scores.
                (score.is_some() || short_name(metric).is_some()).then_some(Entry { task, metric, score, samples })
            })
        })
    }

    fn samples(&self, task: &str) -> Samples {
        let size = self.samples.get().and_then(|tasks| tasks.get(task)?.get());
        let limit = self.config.get().and_then(|config| config.limit.0).filter(|&limit| limit >= 1.0);
        Samples {
            scored: size.and_then(|size| size.effective.0).map(u64::from),
            total: size.and_then(|size| size.original.0).map(u64::from),
            limit: limit.map(|limit| limit as u64),
        }
    }

    fn score(&self, entry: &Entry<'_>, point: &Point, origin: &Origin) -> Option<EvalScore> {
        let (score, name) = (entry.score?, entry.metric.split(',').next()?);
        let error_key = entry.metric.replacen(name, &format!("{name}_stderr"), 1);
        let reported = self.results[entry.task].get(&error_key).and_then(|error| error.get()?.0);
        let higher_is_better = self.higher_is_better.get().and_then(|tasks| *tasks.get(entry.task)?.get(name)?);
        Some(EvalScore {
            point: point.clone(),
            task: entry.task.to_owned(),
            metric: short_name(entry.metric)?.to_owned(),
            score,
            standard_error: reported.or(binomial_error(score, entry.samples.scored)),
            origin: origin.clone(),
            samples: entry.samples,
            lower_is_better: higher_is_better == Some(false),
            is_collected: false,
            published: None,
        })
    }
}

/// The scores in an lm-eval file, at the point that the metadata beside it names, and those that it lacks.
pub(super) fn scores(origin: &Origin) -> Result<(Vec<EvalScore>, Findings), Error> {
    let path = &*origin.path;
    let meta_path = path.with_file_name(EVAL_METADATA);
    let meta: Record = if meta_path.is_file() { json::read_one(&meta_path)? } else { Record::default() };
    let mut point = meta.labels.loose_point().into_evaluated();
    point.conc = conc_suffix(path).unwrap_or(point.conc);
    let file: LmEval = json::read_one(path)?;
    let lacking = file.entries().filter(|entry| entry.score.is_none() && entry.is_share()).map(|entry| {
        let message = format!("this eval has no score for {} {}", entry.task, entry.metric);
        infx_source::Diagnostic::error(DAMAGED, input::file_start(path), message)
    });
    Ok((file.entries().filter_map(|entry| file.score(&entry, &point, origin)).collect(), lacking.collect()))
}

/// The name that InferenceX's collected rows have for a metric, so that both forms compare.
fn short_name(metric: &str) -> Option<&str> {
    match metric.split_once(',').unwrap_or((metric, "")) {
        ("exact_match", "" | "strict-match" | "resolved") => Some("strict"),
        ("exact_match", filter) if filter.contains("flex") || filter.contains("extract") => Some("flexible"),
        ("acc", "" | "none") => Some("accuracy"),
        (_, "") => None,
        _ => Some(metric),
    }
}

/// lm-eval's usual name for a metric of a collected row.
pub(crate) fn long_name(metric: &str) -> &str {
    match metric {
        "strict" => "exact_match,strict-match",
        "flexible" => "exact_match,flexible-extract",
        "accuracy" => "acc,none",
        other => other,
    }
}

/// The N of a name that ends in `_conc<N>.json`, or in `_conc<N>_<attempt>.json`.
pub(crate) fn conc_suffix(path: &Path) -> Option<u32> {
    let (_, suffix) = input::file_name(path).strip_suffix(".json")?.rsplit_once("_conc")?;
    let (conc, attempt) = suffix.split_once('_').unwrap_or((suffix, "0"));
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    conc.parse().ok().filter(|_| is_number(conc) && is_number(attempt))
}
