//! Reading what SGLang's programs print: the probe's reply, the accuracy, and a point of the sweep.

use std::path::Path;

use serde::{Deserialize, Serialize};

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

/// One point of the sweep, under the names that result processing reads.
#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Point<'a> {
    max_concurrency: u32,
    model_id: &'a str,
    total_token_throughput: f64,
    output_throughput: f64,
    median_ttft_ms: f64,
    median_tpot_ms: f64,
    median_e2el_ms: f64,
}

#[derive(Deserialize)]
struct RawPoint {
    max_concurrency: Option<u32>,
    completed: Option<u64>,
    total_throughput: f64,
    output_throughput: f64,
    median_ttft_ms: f64,
    median_tpot_ms: f64,
    median_e2e_latency_ms: f64,
}

impl<'a> Point<'a> {
    /// Reads the last line of the load generator's output file, to which it appends.
    pub(super) fn read(raw: &str, concurrency: u32, model_id: &'a str) -> Result<Self, String> {
        let line = raw.lines().rfind(|line| !line.trim().is_empty()).ok_or("it is empty")?;
        let raw: RawPoint = crate::job::from_python_json(line).map_err(|error| error.to_string())?;
        if raw.completed == Some(0) {
            return Err("no request completed".into());
        }
        Ok(Self {
            max_concurrency: raw.max_concurrency.unwrap_or(concurrency),
            model_id,
            total_token_throughput: raw.total_throughput,
            output_throughput: raw.output_throughput,
            median_ttft_ms: raw.median_ttft_ms,
            median_tpot_ms: raw.median_tpot_ms,
            median_e2el_ms: raw.median_e2e_latency_ms,
        })
    }

    pub(super) fn write(&self, file: &Path) -> Result<(), Fault> {
        let json = serde_json::to_string_pretty(self).map_err(|error| Fault::benchmark(error.to_string()))?;
        infx_source::write_atomically(file, json + "\n").map_err(Fault::of_file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let point = Point::read(&format!("{{\"older\": 1}}\n{line}\n\n"), 8, "/otter").unwrap();
        assert_eq!((point.max_concurrency, point.total_token_throughput, point.median_e2el_ms), (8, 9.5, 7.0));
        assert_eq!(Point::read(&line.replace("ted\": 4", "ted\": 0"), 8, "").unwrap_err(), "no request completed");
        assert!(Point::read(&line[..40], 8, "").is_err());
    }
}
