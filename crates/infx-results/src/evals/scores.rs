//! The columns of a row that come from lm-eval's file.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::is_meant_as_an_eval;
use crate::Error;
use crate::evidence::{Assessment, Samples};
use crate::input::json;
use crate::input::scalar::IfValid;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct LmEval {
    model_name: Option<String>,
    /// By task, then by `metric,filter`.
    results: IndexMap<String, HashMap<String, IfValid<Figure>>>,
    configs: HashMap<String, TaskConfig>,
    #[serde(rename = "n-samples")]
    samples: HashMap<String, TaskSize>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct TaskConfig {
    metric_list: Option<Vec<MetricConfig>>,
    filter_list: Option<Vec<FilterConfig>>,
    metadata: IfValid<TaskMetadata>,
}

#[derive(Deserialize)]
struct MetricConfig {
    metric: String,
}

#[derive(Deserialize)]
struct FilterConfig {
    name: String,
}

#[derive(Deserialize)]
struct TaskMetadata {
    model: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct TaskSize {
    original: Option<u64>,
    effective: Option<u64>,
}

/// lm-eval writes `"N/A"` for an error that it did not compute.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Figure {
    Number(f64),
    Text(String),
}

impl Figure {
    pub(super) fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

/// One task's scores, each with its standard error.
#[derive(Debug, Serialize)]
pub(super) struct Scores {
    pub task: String,
    pub em_strict: Option<f64>,
    pub em_strict_se: Option<Figure>,
    pub em_flexible: Option<f64>,
    pub em_flexible_se: Option<Figure>,
    pub n_eff: Option<u64>,
    pub score: Option<f64>,
    score_name: Option<&'static str>,
    pub score_se: Option<Figure>,
    #[serde(skip)]
    pub assessment: Assessment,
}

impl LmEval {
    /// `None` for a file of another tool.
    pub(super) fn read(path: &Path) -> Result<Option<Self>, Error> {
        #[derive(Deserialize)]
        struct Marker {
            lm_eval_version: Option<IgnoredAny>,
        }
        let text = json::read_text(path)?;
        let mut is_eval = false;
        let ended = json::for_each_in(path, &text, |item: json::Item<Marker>| {
            is_eval |= !item.in_array && item.value.is_ok_and(|marker| marker.lm_eval_version.is_some());
        });
        match ended {
            Err(error) if is_meant_as_an_eval(path, &text) => Err(error),
            _ => is_eval.then(|| json::one_in(path, &text)).transpose(),
        }
    }

    /// Each task's scores, and its model if the file names one.
    pub(super) fn tasks(&self) -> impl Iterator<Item = (Scores, Option<String>)> {
        self.results.keys().map(|task| {
            let own = self.configs.get(task).and_then(|config| Some(&config.metadata.0.as_ref()?.model));
            let model = self.model_name.iter().chain(own).find(|name| !name.is_empty());
            (self.scores(task), model.cloned())
        })
    }

    fn scores(&self, task: &str) -> Scores {
        let (values, config) = (&self.results[task], self.configs.get(task));
        let metric =
            config.and_then(|config| config.metric_list.as_ref()?.first()).map_or("exact_match", |it| &it.metric);
        let filters = config.and_then(|config| config.filter_list.as_deref()).unwrap_or_default();
        let read = |metric: &str, filter: &str| {
            let [score, error] = ["", "_stderr"].map(|kind| values.get(&format!("{metric}{kind}{filter}"))?.0.clone());
            (score.as_ref().and_then(Figure::number), error)
        };

        let [mut strict, mut flexible, mut accuracy] = [const { (None, None) }; 3];
        match filters {
            [] if values.contains_key("acc") => accuracy = read("acc", ""),
            [] => strict = read(metric, ""),
            _ => {}
        }
        for FilterConfig { name } in filters {
            if name.contains("strict") || name.contains("resolved") {
                strict = read(metric, &format!(",{name}"));
            } else if name.contains("flex") || name.contains("extract") {
                flexible = read(metric, &format!(",{name}"));
            }
        }
        let preferred = [("em_strict", &strict), ("accuracy", &accuracy), ("em_flexible", &flexible)];
        let main = preferred.into_iter().find(|(_, (score, _))| score.is_some());
        let (score_name, (score, score_se)) =
            (main.map(|(name, _)| name), main.map(|(_, it)| it.clone()).unwrap_or_default());

        let size = self.samples.get(task).copied().unwrap_or_default();
        let samples = Samples { scored: size.effective, total: size.original, limit: None };
        Scores {
            task: task.to_owned(),
            em_strict: strict.0,
            em_strict_se: strict.1,
            em_flexible: flexible.0,
            em_flexible_se: flexible.1,
            n_eff: size.effective,
            score,
            score_name,
            score_se,
            assessment: samples.assess(score.filter(|_| ["exact_match", "acc"].contains(&metric))),
        }
    }
}
