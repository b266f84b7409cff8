//! Reading what SGLang's programs print: the probe's reply, the accuracy, and a point of the sweep.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::client::Level;
use super::recipe::Method;
use crate::run::Fault;

/// Whether a reply from `/generate` holds any text.
pub(super) fn generated_text(reply: &str) -> bool {
    #[derive(Deserialize)]
    struct Reply {
        text: String,
    }
    serde_json::from_str::<Reply>(reply).is_ok_and(|reply| !reply.text.trim().is_empty())
}

/// The last score in the output of an accuracy harness.
pub(super) fn accuracy(log: &str, method: Method) -> Option<f64> {
    let label = match method {
        Method::FewShot => "Accuracy: ",
        Method::RunEval => "Score: ",
    };
    let scores = log.split(label).skip(1).filter_map(|rest| {
        let end = rest.find(|character: char| !character.is_ascii_digit() && character != '.').unwrap_or(rest.len());
        rest[..end].trim_end_matches('.').parse().ok()
    });
    scores.last()
}

/// One point of the sweep. It is read under `bench_serving`'s names, and written under those of result processing.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Point {
    max_concurrency: Option<u32>,
    #[serde(skip_deserializing)]
    model_id: String,
    #[serde(rename(deserialize = "total_throughput"))]
    total_token_throughput: f64,
    output_throughput: f64,
    median_ttft_ms: f64,
    median_tpot_ms: f64,
    #[serde(rename(deserialize = "median_e2e_latency_ms"))]
    median_e2el_ms: f64,
    // The judgement of a result needs both counts, and `bench_serving` does not say how many requests it sent.
    #[serde(skip_deserializing)]
    num_prompts: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    completed: Option<u64>,
}

impl Point {
    /// Reads the last line of the load generator's output file, to which it appends.
    pub(super) fn read(raw: &str, level: &Level, model_id: &str) -> serde_json::Result<Self> {
        let line = raw.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        let point: Self = infx_results::parse_json(line)?;
        let max_concurrency = point.max_concurrency.or(Some(level.concurrency));
        Ok(Self { max_concurrency, model_id: model_id.to_owned(), num_prompts: level.prompts, ..point })
    }

    pub(super) fn write(&self, file: &Path) -> Result<(), Fault> {
        let json = serde_json::to_string_pretty(self).map_err(|error| Fault::benchmark(error.to_string()))?;
        infx_source::write_atomically(file, json + "\n").map_err(Fault::of_file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::step::{Place, Step};

    #[test]
    fn blank_text_fails_the_probe() {
        assert!(generated_text(r#"{"text": " Paris"}"#));
        assert!(![r#"{"text": " \n"}"#, r#"{"error": "x"}"#, "[]", ""].into_iter().any(generated_text));
    }

    #[test]
    fn the_last_score_counts() {
        assert_eq!(
            accuracy("Accuracy: 0.950\n100%|##|\rAccuracy: 0.903\nAccuracy: pending", Method::FewShot),
            Some(0.903)
        );
        assert_eq!(accuracy("Score: 0.875\nAccuracy: 1", Method::RunEval), Some(0.875));
        assert_eq!(accuracy("Invalid: 0.000", Method::FewShot), None);
    }

    #[test]
    fn a_point_comes_from_the_last_line() {
        let line = r#"{"request_rate": Infinity, "max_concurrency": null, "completed": 4, "total_throughput": 9.5,
            "output_throughput": 4, "median_ttft_ms": 3, "median_tpot_ms": 2, "median_e2e_latency_ms": 7}"#
            .replace('\n', "");
        let step = Step::new("concurrency 8", Place::Login, Vec::new());
        let level = Level { concurrency: 8, prompts: 16, step, raw_file: "raw.json".into() };
        let point = Point::read(&format!("{{\"older\": 1}}\n{line}\n\n"), &level, "/otter").unwrap();
        assert_eq!((point.max_concurrency, point.total_token_throughput, point.median_e2el_ms), (Some(8), 9.5, 7.0));
        assert_eq!((point.completed, point.num_prompts), (Some(4), 16));
        assert!(Point::read(&line[..40], &level, "").is_err());
    }
}
