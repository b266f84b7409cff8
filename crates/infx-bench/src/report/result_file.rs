//! The result file, with the keys of InferenceX's client in its order.

use std::time::SystemTime;

use serde::Serialize;

use super::{Report, Row};
use crate::json::{List, like_python};
use crate::stats::Metric;

/// What a result file says of its run, besides what was measured. The defaults are those of the flags.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Labels {
    /// The local time, as `YYYYMMDD-HHMMSS`.
    pub date: String,
    /// The name of the backend.
    pub backend: String,
    /// The model.
    pub model_id: String,
    /// The tokenizer.
    pub tokenizer_id: String,
    /// As sent in the requests.
    pub best_of: u32,
    /// More keys. They replace those above, but never a measured one.
    pub metadata: Vec<(String, String)>,
    /// Requests per second, or infinity.
    pub request_rate: f64,
    /// The gamma shape of the gaps between requests.
    pub burstiness: f64,
    /// The cap, as it was given.
    pub max_concurrency: Option<usize>,
    /// The latencies to write.
    pub metrics: Vec<Metric>,
    /// Whether to write each request's times, text and error.
    pub detailed: bool,
}

impl Default for Labels {
    fn default() -> Self {
        Self {
            date: String::new(),
            backend: "vllm".to_owned(),
            model_id: String::new(),
            tokenizer_id: String::new(),
            best_of: 1,
            metadata: Vec::new(),
            request_rate: f64::INFINITY,
            burstiness: 1.0,
            max_concurrency: None,
            metrics: Metric::ALL.to_vec(),
            detailed: false,
        }
    }
}

impl Labels {
    /// The name of the file, if none is chosen.
    pub fn default_file_name(&self) -> String {
        let cap = self.max_concurrency.map(|cap| format!("-concurrency{cap}")).unwrap_or_default();
        let model = self.model_id.rsplit('/').next().unwrap_or_default();
        format!("{}-{:?}qps{cap}-{model}-{}.json", self.backend, self.request_rate, self.date)
    }
}

impl Report {
    /// The result file: one line of JSON.
    ///
    /// InferenceX publishes every top-level key that ends in `ms` or holds `tpot`, so all that is
    /// new stands under `infx`.
    pub fn result_file(&self, labels: &Labels) -> Vec<u8> {
        let mut object = Object::default();
        self.put_labels(labels, &mut object);
        self.put_totals(&mut object);
        if labels.detailed {
            self.put_requests(&mut object);
        }
        for metric in Metric::ALL.iter().copied().filter(|metric| labels.metrics.contains(metric)) {
            let (name, summary) = (metric.name(), self.statistics.summary(metric));
            for (statistic, value) in [("mean", summary.mean), ("median", summary.median), ("std", summary.std)] {
                object.put(&format!("{statistic}_{name}_ms"), value);
            }
            for (percent, value) in &summary.percentiles {
                object.put(&format!("p{percent}_{name}_ms"), value);
            }
        }
        object.put("benchmark_outcome", self.outcome);
        object.put("infx", &self.details);
        object.into_json()
    }

    fn put_labels(&self, labels: &Labels, object: &mut Object) {
        object.put("date", &labels.date);
        object.put("backend", &labels.backend);
        object.put("model_id", &labels.model_id);
        object.put("tokenizer_id", &labels.tokenizer_id);
        object.put("best_of", labels.best_of);
        object.put("num_prompts", self.rows.len());
        labels.metadata.iter().for_each(|(key, value)| object.put(key, value));
        if labels.request_rate.is_finite() {
            object.put("request_rate", labels.request_rate);
        } else {
            object.put("request_rate", "inf");
        }
        object.put("burstiness", labels.burstiness);
        object.put("max_concurrency", labels.max_concurrency);
    }

    fn put_totals(&self, object: &mut Object) {
        let statistics = &self.statistics;
        let start = self.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        object.put("duration", self.duration.as_secs_f64());
        object.put("benchmark_start_time_unix", start.as_secs_f64());
        object.put("benchmark_end_time_unix", (start + self.duration).as_secs_f64());
        object.put("completed", statistics.completed);
        object.put("total_input_tokens", statistics.total_input_tokens);
        object.put("total_output_tokens", statistics.total_output_tokens);
        object.put("request_throughput", statistics.request_throughput);
        // The colon is a slip in InferenceX's client, and its readers know the key by it.
        object.put("request_goodput:", statistics.request_goodput);
        object.put("output_throughput", statistics.output_throughput);
        object.put("total_token_throughput", statistics.total_token_throughput);
        object.put("input_lens", self.each(|row| row.asked.input_tokens));
        object.put("output_lens", self.each(|row| row.output_tokens));
    }

    fn put_requests(&self, object: &mut Object) {
        let seconds = |micros: &u32| f64::from(*micros) / 1e6;
        object.put("ttfts", self.each(|row| row.record.reply.first_token.unwrap_or_default().as_secs_f64()));
        object.put("itls", self.each(|row| List(row.record.reply.gaps_micros.iter().map(seconds))));
        object.put("generated_texts", self.each(|row| &row.record.reply.text));
        object.put("errors", self.each(|row| row.record.reply.failure.as_ref().map_or("", |failure| &failure.message)));
    }

    fn each<'a, T: Serialize>(&'a self, value: impl Fn(&'a Row) -> T + Clone) -> impl Serialize {
        List(self.rows.iter().map(value))
    }
}

/// Keys and their JSON. As in a Python dictionary, a key that is put again keeps its place.
#[derive(Default)]
struct Object(Vec<(String, Vec<u8>)>);

impl Object {
    fn put(&mut self, key: &str, value: impl Serialize) {
        match self.0.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => entry.1 = like_python(value),
            None => self.0.push((key.to_owned(), like_python(value))),
        }
    }

    fn into_json(self) -> Vec<u8> {
        let mut json = Vec::new();
        for (key, value) in self.0 {
            json.extend_from_slice(if json.is_empty() { b"{" } else { b", " });
            json.extend(like_python(key));
            json.extend_from_slice(b": ");
            json.extend(value);
        }
        json.push(b'}');
        json
    }
}
