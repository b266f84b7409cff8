//! lm-eval's result files, and the `meta_env.json` that says which deployment they evaluated.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::record::Record;
use crate::Error;
use crate::input::scalar::Scalar;
use crate::input::{self, json};
use crate::measurement::{EvalScore, Origin};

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
    /// By task, then by metric. Besides numbers there are names, and `"N/A"`.
    results: IndexMap<String, IndexMap<String, Value>>,
    #[serde(rename = "n-samples")]
    samples: Value,
}

/// One entry of a task, other than a standard error.
pub(crate) struct Entry<'a> {
    pub task: &'a str,
    pub metric: &'a str,
    pub score: Score,
}

#[derive(Clone, Copy)]
pub(crate) enum Score {
    Number(f64),
    /// Null, or not finite: the eval ran and measured nothing.
    Missing,
    NotANumber,
}

impl LmEval {
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.results.iter().flat_map(|(task, metrics)| {
            metrics.iter().filter(|(metric, _)| !metric.contains("stderr")).map(move |(metric, value)| {
                let other = if value.is_null() { Score::Missing } else { Score::NotANumber };
                let number = value.as_f64().or_else(|| f64::from_text(value.as_str()?));
                Entry { task, metric, score: number.map_or(other, Score::Number) }
            })
        })
    }

    fn standard_error(&self, entry: &Entry<'_>, score: f64) -> Option<f64> {
        let key = match entry.metric.split_once(',') {
            Some((metric, filter)) => format!("{metric}_stderr,{filter}"),
            None => format!("{}_stderr", entry.metric),
        };
        let reported = self.results[entry.task].get(&key).and_then(Value::as_f64);
        reported.or(binomial_error(score, self.samples[entry.task]["effective"].as_f64()))
    }
}

/// The scores in an lm-eval file, at the point that the metadata beside it names.
pub(super) fn scores(origin: &Origin) -> Result<Vec<EvalScore>, Error> {
    let path = &*origin.path;
    let meta_path = path.with_file_name(EVAL_METADATA);
    let meta: Record = if meta_path.is_file() { json::read_one(&meta_path)? } else { Record::default() };
    let mut point = meta.loose_point().into_evaluated();
    point.conc = conc_suffix(path).unwrap_or(point.conc);
    let file: LmEval = json::read_one(path)?;
    let score = |entry: Entry<'_>| {
        let Score::Number(score) = entry.score else { return None };
        Some(EvalScore {
            point: point.clone(),
            task: entry.task.to_owned(),
            metric: short_name(entry.metric)?.to_owned(),
            score,
            standard_error: file.standard_error(&entry, score),
            origin: origin.clone(),
        })
    };
    Ok(file.entries().filter_map(score).collect())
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

/// The standard error of a share of `samples`.
pub(super) fn binomial_error(score: f64, samples: Option<f64>) -> Option<f64> {
    Some((score * (1.0 - score) / samples?).sqrt()).filter(|error| error.is_finite())
}

/// The N of a name that ends in `_conc<N>.json`, or in `_conc<N>_<attempt>.json`.
pub(crate) fn conc_suffix(path: &Path) -> Option<u32> {
    let (_, suffix) = input::file_name(path).strip_suffix(".json")?.rsplit_once("_conc")?;
    let (conc, attempt) = suffix.split_once('_').unwrap_or((suffix, "0"));
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    conc.parse().ok().filter(|_| is_number(conc) && is_number(attempt))
}
