//! The load generator's result file.

use std::path::Path;

use infx_source::{Diagnostic, Findings};
use serde_json::{Map, Value};

use crate::Error;
use crate::input::scalar::Scalar;
use crate::input::{self, DAMAGED, json};
use crate::power::Window;

/// Objects that `infx-bench` adds, and that comparisons need.
const CARRIED: [&str; 2] = ["benchmark_outcome", "infx"];

/// What a benchmark measured, for the whole deployment.
pub(super) struct Benchmark {
    pub conc: u32,
    pub model: String,
    pub total_throughput: f64,
    pub output_throughput: f64,
    pub window: Option<Window>,
    /// Latencies in seconds and interactivities in tokens per second, under their published names.
    pub latencies: Vec<(String, f64)>,
    /// Published names that have no finite value.
    pub left_out: Vec<String>,
    pub carried: Map<String, Value>,
}

impl Benchmark {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let mut keys: Map<String, Value> = json::read_one(path)?;
        let mut problems = Problems { path, keys: &keys, findings: Findings::new() };
        if keys.contains_key("request_metrics") || keys.contains_key("tput_per_gpu") {
            return Err(problems.at("hw", "this result is already per GPU, and needs no processing".into()).into());
        }
        let conc = problems.required("max_concurrency", "the run needs --max-concurrency");
        let model = problems.required("model_id", "it names the model");
        let [total_throughput, output_throughput] = ["total_token_throughput", "output_throughput"]
            .map(|key| problems.required(key, "it is in tokens per second"));
        problems.check_tokens(total_throughput, output_throughput);
        problems.findings.or_value(())?;

        let (latencies, left_out) = latencies(&keys);
        Ok(Self {
            conc: conc.unwrap_or_default(),
            model: model.unwrap_or_default(),
            total_throughput: total_throughput.unwrap_or_default(),
            output_throughput: output_throughput.unwrap_or_default(),
            window: window(&keys),
            latencies,
            left_out,
            carried: CARRIED
                .iter()
                .filter_map(|key| keys.remove_entry(*key))
                .filter(|(_, value)| value.is_object())
                .collect(),
        })
    }
}

struct Problems<'a> {
    path: &'a Path,
    keys: &'a Map<String, Value>,
    findings: Findings,
}

impl Problems<'_> {
    fn required<T: Scalar>(&mut self, key: &str, help: &str) -> Option<T> {
        let value = self.keys.get(key).and_then(scalar);
        if value.is_none() {
            let message = match self.keys.get(key) {
                Some(Value::Null) => format!("`{key}` must be {}, and is null or not finite", T::EXPECTED),
                Some(_) => format!("`{key}` must be {}", T::EXPECTED),
                None => format!("this result has no `{key}`"),
            };
            self.findings.push(self.at(key, message).with_help(help));
        }
        value
    }

    fn check_tokens(&mut self, total: Option<f64>, output: Option<f64>) {
        let Some((total, output)) = total.zip(output) else { return };
        if output <= 0.0 {
            let problem = self
                .at("output_throughput", "the benchmark generated zero tokens, so there is nothing to publish".into());
            self.findings
                .push(problem.with_help("see why its requests failed in the client's output and the server's log"));
        } else if total <= 0.0 {
            self.findings.push(self.at("total_token_throughput", "`total_token_throughput` must be positive".into()));
        }
    }

    /// An error at a key, or at the start of the file.
    fn at(&self, key: &str, message: String) -> Diagnostic {
        let quoted = format!("\"{key}\"");
        let source = infx_source::read_source(self.path).ok();
        let found =
            source.and_then(|source| source.text().find(&quoted).map(|start| source.at(start..start + quoted.len())));
        Diagnostic::error(DAMAGED, found.unwrap_or_else(|| input::file_start(self.path)), message)
    }
}

fn scalar<T: Scalar>(value: &Value) -> Option<T> {
    value.as_f64().map_or_else(|| T::from_text(value.as_str()?), T::from_number)
}

fn latencies(keys: &Map<String, Value>) -> (Vec<(String, f64)>, Vec<String>) {
    let (mut published, mut left_out) = (Vec::new(), Vec::new());
    for (key, value) in keys {
        let (name, milliseconds) = (key.replace("_ms", ""), scalar::<f64>(value));
        let seconds = key.ends_with("ms").then(|| (name.clone(), milliseconds.map(|value| value / 1000.0)));
        let speed =
            key.contains("tpot").then(|| (name.replace("tpot", "intvty"), milliseconds.map(|value| 1000.0 / value)));
        for (name, value) in seconds.into_iter().chain(speed) {
            match value.filter(|value| value.is_finite()) {
                Some(value) => published.push((name, value)),
                None => left_out.push(name),
            }
        }
    }
    (published, left_out)
}

fn window(keys: &Map<String, Value>) -> Option<Window> {
    let seconds = |key| keys.get(key).and_then(Value::as_f64);
    let count = |key| keys.get(key).and_then(Value::as_u64).unwrap_or_default();
    let (start, end) = (seconds("benchmark_start_time_unix")?, seconds("benchmark_end_time_unix")?);
    let duration = seconds("duration")?;
    (end > start && (end - start).is_finite() && duration > 0.0).then(|| Window {
        start_time_unix: start,
        end_time_unix: end,
        reported_duration_s: duration,
        integration_duration_s: end - start,
        completed: count("completed"),
        total_input_tokens: count("total_input_tokens"),
        total_output_tokens: count("total_output_tokens"),
    })
}
