//! The load generator's result file.

use std::path::Path;

use infx_source::{Diagnostic, Findings};
use serde::Serialize;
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
    pub counts: Counts,
}

/// `infx.counts`: the run's totals, by which its result is judged.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Counts {
    requested: Option<u64>,
    completed: Option<u64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Counts {
    fn of(keys: &Map<String, Value>) -> Self {
        let [stated, completed, failed, input_tokens, output_tokens] =
            ["num_prompts", "completed", "failed", "total_input_tokens", "total_output_tokens"]
                .map(|key| count(keys.get(key)));
        // vLLM's client counts failures, and may not say how many requests it was to send.
        let failed = failed.filter(|&failed| failed > 0);
        let completed = completed.or(stated.zip(failed).map(|(all, bad)| all.saturating_sub(bad)));
        let sent = completed.zip(failed).map(|(good, bad)| good.saturating_add(bad));
        Self { requested: stated.max(sent), completed, input_tokens, output_tokens }
    }
}

impl Benchmark {
    /// `model` stands in if the file names none, as that of SGLang's client does not.
    pub(super) fn read(path: &Path, model: Option<String>) -> Result<Self, Error> {
        let mut keys = with_usual_names(json::read_one(path)?);
        keys.extend(model.filter(|_| !keys.contains_key("model_id")).map(|model| ("model_id".into(), model.into())));
        let mut problems = Problems { path, keys: &keys, findings: Findings::new() };
        if keys.contains_key("request_metrics") || keys.contains_key("tput_per_gpu") {
            return Err(problems.at("hw", "this result is already per GPU, and needs no processing".into()).into());
        }
        let conc = problems.required("max_concurrency", "the run needs --max-concurrency");
        let model = problems.required("model_id", "it names the model; MODEL or MODEL_PREFIX may do so instead");
        let [total_throughput, output_throughput] = ["total_token_throughput", "output_throughput"]
            .map(|key| problems.required(key, "it is in tokens per second"));
        problems.check_tokens(total_throughput, output_throughput);
        let counts = Counts::of(&keys);
        problems.check_outcome(counts);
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
            counts,
            carried: CARRIED
                .iter()
                .filter_map(|key| keys.remove_entry(*key))
                .filter(|(_, value)| value.is_object())
                .collect(),
        })
    }
}

/// SGLang's client has another name for end-to-end latency, and no total of this name.
fn with_usual_names(keys: Map<String, Value>) -> Map<String, Value> {
    let mut keys = Map::from_iter(keys.into_iter().map(|(key, value)| (key.replace("_e2e_latency_", "_e2el_"), value)));
    let [input, output] = ["input_throughput", "output_throughput"].map(|key| scalar::<f64>(keys.get(key)?));
    if let Some((input, output)) = input.zip(output) {
        keys.entry("total_token_throughput").or_insert((input + output).into());
    }
    keys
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

    /// A client's verdict on its run is copied only if it is of the requests that the file counts.
    fn check_outcome(&mut self, counts: Counts) {
        let Some(outcome) = self.keys.get("benchmark_outcome") else { return };
        for (key, counted) in [("requested", counts.requested), ("completed", counts.completed)] {
            if let Some((stated, counted)) = count(outcome.get(key)).zip(counted).filter(|(one, other)| one != other) {
                let message = format!("`benchmark_outcome` has {stated} requests {key}, and the result {counted}");
                self.findings.push(self.at("benchmark_outcome", message));
            }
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

fn count(value: Option<&Value>) -> Option<u64> {
    scalar::<f64>(value?).filter(|&count| count >= 0.0).map(|count| count.round() as u64)
}

fn latencies(keys: &Map<String, Value>) -> (Vec<(String, f64)>, Vec<String>) {
    let (mut published, mut left_out) = (Vec::new(), Vec::new());
    for (key, value) in keys {
        let (name, milliseconds) = (key.replace("_ms", ""), scalar::<f64>(value));
        let seconds = key.ends_with("ms").then(|| (name.clone(), milliseconds.map(|value| value / 1000.0)));
        let rate = milliseconds.filter(|&value| value > 0.0).map(|value| 1000.0 / value);
        // 1000 over a spread is no spread. It is kept only where InferenceX's own tools would write it.
        let has_rate = key.contains("tpot") && !(key.starts_with("std_") && keys.contains_key("infx"));
        let speed = has_rate.then(|| (name.replace("tpot", "intvty"), rate));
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
