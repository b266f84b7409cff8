//! `profile_export.jsonl`: a row for each request.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use infx_source::{Findings, suggest};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::{Number, Value};

use super::result::RequestAccounting;
use crate::Error;
use crate::input::scalar::{Loose, Scalar};
use crate::input::{DAMAGED, Locator, json, lines};

/// More damaged rows than this are counted, but not shown.
const DAMAGED_ROWS_SHOWN: usize = 5;
const LONGEST_CATEGORY: usize = 120;

/// The rows of one replay.
#[derive(Debug, Default)]
pub(crate) struct Rows {
    /// The measured requests that succeeded.
    pub(super) kept: Vec<Request>,
    pub(super) accounting: RequestAccounting,
    /// How many lines could not be read.
    pub damaged: usize,
}

/// One request. Its start and end are nanoseconds since the epoch, and its latencies milliseconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Request {
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub ttft: Option<f64>,
    pub e2el: Option<f64>,
    pub itl: Option<f64>,
    pub full_response_itl: Option<f64>,
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub expected_output: Option<f64>,
    pub call: Option<Call>,
}

/// A call's place in its corpus.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub trace: String,
    pub outer: usize,
    /// Within a subagent.
    pub inner: Option<usize>,
}

impl Rows {
    pub(super) fn read(path: &Path, findings: &mut Findings) -> Result<Self, Error> {
        let (mut rows, mut locator) = (Self::default(), Locator::default());
        lines::for_each(path, |line, text| {
            // Serde would also take an array for a row.
            let row =
                if text.starts_with('{') { serde_json::from_str(text) } else { Err(de::Error::custom("no object")) };
            let Err(error) = row.map(|row| rows.add(row)) else { return };
            rows.damaged += 1;
            if rows.damaged <= DAMAGED_ROWS_SHOWN {
                let message = format!("this row is left out: {}", json::describe(&error));
                findings.push(locator.error(DAMAGED, path, json::place_of(&error, (line, 1)), &message));
            }
        })?;
        if rows.damaged > DAMAGED_ROWS_SHOWN {
            let message = format!("{} cannot be read in all", suggest::counted(rows.damaged, "row"));
            findings.push(locator.error(DAMAGED, path, (1, 1), &message));
        }
        Ok(rows)
    }

    /// How many requests were measured and succeeded.
    pub(crate) fn successes(&self) -> u64 {
        self.accounting.records_profiled
    }

    /// The tokens in and out, if every such request has both counts.
    pub(crate) fn complete_token_counts(&self) -> Option<(u64, u64)> {
        let sum = |tokens: fn(&Request) -> Option<f64>| {
            let counts = self.kept.iter().map(|request| tokens(request).filter(|&count| count >= 0.0));
            counts.sum::<Option<f64>>().filter(|&sum| sum > 0.0).map(|sum| sum as u64)
        };
        sum(|request| request.input).zip(sum(|request| request.output))
    }

    fn add(&mut self, Row { metadata, metrics, error }: Row<'_>) {
        let is_warmup = metadata.benchmark_phase.is_some_and(|phase| phase != "profiling");
        let (category, counts) = (category(&error), &mut self.accounting);
        counts.records_total += 1;
        counts.records_warmup_dropped += u64::from(is_warmup);
        counts.records_error_dropped += u64::from(category.is_some());
        if is_warmup || category.is_some() {
            counts.records_dropped_total += 1;
            category.into_iter().for_each(|category| *counts.error_categories.entry(category).or_default() += 1);
            return;
        }
        counts.records_profiled += 1;
        let nanoseconds = |time: Option<Number>| {
            time.and_then(|time| time.as_u64().or(time.as_f64().map(|time| time as u64))).filter(|&time| time > 0)
        };
        let call = metadata.source_trace_id.zip(metadata.source_outer_idx);
        self.kept.push(Request {
            start: nanoseconds(metadata.request_start_ns),
            end: nanoseconds(metadata.request_end_ns),
            ttft: metrics.time_to_first_token.0,
            e2el: metrics.request_latency.0,
            itl: metrics.inter_token_latency.0,
            full_response_itl: metrics.full_response_inter_token_latency.0,
            input: metrics.input_sequence_length.0.map(f64::trunc),
            output: metrics.output_sequence_length.0.map(f64::trunc),
            expected_output: metadata.expected_output_tokens,
            call: call.map(|(trace, outer)| Call { trace, outer, inner: metadata.source_inner_idx }),
        });
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Row<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    metrics: Metrics,
    /// Whatever the driver or the server said.
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Metadata<'a> {
    #[serde(borrow)]
    benchmark_phase: Option<Cow<'a, str>>,
    request_start_ns: Option<Number>,
    request_end_ns: Option<Number>,
    source_trace_id: Option<String>,
    source_outer_idx: Option<usize>,
    source_inner_idx: Option<usize>,
    /// Only `infx-bench` writes this.
    expected_output_tokens: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Metrics {
    time_to_first_token: Figure,
    request_latency: Figure,
    inter_token_latency: Figure,
    full_response_inter_token_latency: Figure,
    input_sequence_length: Figure,
    output_sequence_length: Figure,
}

/// `{"value": 1.5, "unit": "ms"}`, or the bare number.
#[derive(Default)]
struct Figure(Option<f64>);

impl<'de> Deserialize<'de> for Figure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(None))
    }
}

impl<'de> Visitor<'de> for Figure {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or an object with a `value`")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self, E> {
        Ok(Self(Some(value)))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self, E> {
        Ok(Self(Some(value as f64)))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self, E> {
        Ok(Self(Some(value as f64)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(f64::from_text(text)))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct WithUnit {
            #[serde(default)]
            value: Loose<f64>,
        }
        Ok(Self(WithUnit::deserialize(de::value::MapAccessDeserializer::new(map))?.value.0))
    }
}

/// What kind of error a row has, if it has one.
fn category(error: &Value) -> Option<String> {
    let text = |value: &Value| match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    };
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| text(error.get(key)?));
    let message = match error {
        Value::Bool(false) => return None,
        Value::Object(fields) if fields.is_empty() => return None,
        Value::Object(_) => match first_of(&["type", "error_type", "code", "class", "status"]) {
            Some(kind) => return Some(kind),
            None => first_of(&["message", "error"]).unwrap_or_default(),
        },
        other => text(other)?,
    };
    let start = message.trim().split([':', '\n', '\r']).next().filter(|start| !start.is_empty());
    Some(start.unwrap_or("unknown").chars().take(LONGEST_CATEGORY).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_is_named_by_its_kind_or_else_by_its_message() {
        let long = "é".repeat(200);
        let errors = [
            (json!({"code": 503, "type": "", "message": "x"}), "503"),
            (json!({"status": 1, "error_type": "Reset"}), "Reset"),
            (json!({"message": " Timeout: no reply"}), "Timeout"),
            (json!("closed\nearly: yes"), "closed"),
            (json!({"message": ": what"}), "unknown"),
            (json!({"detail": 1}), "unknown"),
            (json!(long), &long[..240]),
        ];
        for (error, expected) in errors {
            assert_eq!(category(&error).as_deref(), Some(expected), "{error}");
        }
        assert_eq!([json!(null), json!(""), json!({})].map(|error| category(&error)), [None, None, None]);
    }
}
