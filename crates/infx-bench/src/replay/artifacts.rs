//! The files of a replay, with AIPerf's names and keys.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::identity::Uuid;
use super::metrics::{self, Export};
use super::report::{METRICS, Period, Run, input_tokens};
use super::row::{Error, Outcome, Row};
use super::schedule::Phase;
use super::{Report, SCENARIO, Scenario};
use crate::json::{Object, epoch_nanos};
use crate::stats::Summary;

const ROWS_FILE: &str = "profile_export.jsonl";
const SUMMARY_FILE: &str = "profile_export_aiperf.json";
const METRICS_FILE: &str = "server_metrics_export.json";
const METRICS_TABLE_FILE: &str = "server_metrics_export.csv";
/// A submission may have this share of overflows.
const MOST_OVERFLOWS: f64 = 0.01;

/// A file or folder that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}", path.display())]
#[non_exhaustive]
pub struct ArtifactError {
    /// Which.
    pub path: PathBuf,
    /// What the system said.
    pub source: io::Error,
}

/// The folder that a replay's files go to.
#[derive(Debug)]
pub struct Artifacts {
    folder: PathBuf,
}

impl Artifacts {
    /// Creates the folder, and finds out now whether it can be written. An earlier replay's files are removed,
    /// so that they cannot be taken for this one's.
    pub fn create(folder: impl Into<PathBuf>) -> Result<Self, ArtifactError> {
        let folder = folder.into();
        crate::file::temporary_in(&folder).map_err(failed_at(&folder))?;
        for path in [SUMMARY_FILE, ROWS_FILE, METRICS_FILE, METRICS_TABLE_FILE].map(|name| folder.join(name)) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed_at(&path)(error)),
                _ => {}
            }
        }
        Ok(Self { folder })
    }

    /// Writes each file whole or not at all. One that fails does not keep the others from being written.
    pub fn write(&self, report: &Report<'_>) -> Result<(), ArtifactError> {
        let Run { warm_up, measured, .. } = &report.run;
        let rows = self.write_file(ROWS_FILE, |out| write_rows(&report.run, out));
        let summary = self.write_file(SUMMARY_FILE, |out| Ok(serde_json::to_writer_pretty(out, &summary(report))?));
        if let Some(export) = Export::new(&warm_up.scraped, &measured.scraped) {
            self.write_file(METRICS_FILE, |out| Ok(serde_json::to_writer(out, &export)?))?;
            self.write_file(METRICS_TABLE_FILE, |out| metrics::write_table(&measured.scraped, out))?;
        }
        rows.and(summary)
    }

    fn write_file(
        &self,
        name: &str,
        fill: impl FnOnce(&mut BufWriter<&fs::File>) -> io::Result<()>,
    ) -> Result<(), ArtifactError> {
        let path = self.folder.join(name);
        crate::file::replace(&path, fill).map_err(failed_at(&path))
    }
}

fn failed_at(path: &Path) -> impl Fn(io::Error) -> ArtifactError {
    move |source| ArtifactError { path: path.to_owned(), source }
}

#[derive(Serialize)]
struct Line<'a, M> {
    metadata: Metadata<'a>,
    metrics: M,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    benchmark_phase: &'static str,
    x_request_id: Uuid,
    x_correlation_id: Uuid,
    conversation_id: &'a str,
    turn_index: usize,
    source_trace_id: &'a str,
    source_outer_idx: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_inner_idx: Option<usize>,
    /// When it was due.
    credit_issued_ns: u64,
    request_start_ns: u64,
    request_end_ns: u64,
    lane: usize,
    expected_input_tokens: usize,
    expected_output_tokens: usize,
}

#[derive(Serialize)]
struct Figure {
    #[serde(serialize_with = "crate::json::whole_if_possible")]
    value: f64,
    unit: &'static str,
}

fn write_rows(run: &Run<'_>, out: &mut impl Write) -> io::Result<()> {
    for period in [&run.warm_up, &run.measured] {
        for row in &period.rows {
            let error = match &row.outcome {
                Outcome::Succeeded(_) => None,
                Outcome::Failed(error) => Some(describe(error)),
                Outcome::Overflowed | Outcome::Unfinished => continue,
            };
            let metrics = METRICS.iter().filter_map(|metric| {
                Some((metric.key, Figure { value: (metric.value)(row.success()?, run.turn(row))?, unit: metric.unit }))
            });
            serde_json::to_writer(
                &mut *out,
                &Line { metadata: metadata(run, period, row), metrics: Object(metrics), error },
            )?;
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}

fn metadata<'a>(run: &Run<'a>, period: &Period, row: &Row) -> Metadata<'a> {
    let (ticket, turn) = (&row.ticket, run.turn(row));
    let session = &run.corpus.sessions[ticket.session];
    let nanos = |time: Duration| epoch_nanos(period.measurement.started + time);
    Metadata {
        benchmark_phase: if ticket.phase == Phase::Measuring { "profiling" } else { "warmup" },
        x_request_id: run.identity.request(ticket.number),
        x_correlation_id: run.identity.stream(ticket.play, ticket.turn.stream),
        conversation_id: &session.streams[ticket.turn.stream].name,
        turn_index: ticket.turn.turn,
        source_trace_id: session.id(),
        source_outer_idx: turn.outer_index,
        source_inner_idx: turn.inner_index,
        credit_issued_ns: nanos(ticket.due),
        request_start_ns: nanos(row.sent),
        request_end_ns: nanos(row.ended),
        lane: ticket.lane,
        expected_input_tokens: turn.prompt.tokens,
        expected_output_tokens: turn.output_tokens,
    }
}

fn describe(Error { failure, refusal }: &Error) -> Value {
    match refusal {
        Some(refusal) => json!({"code": refusal.status, "type": refusal.reason, "message": refusal.body}),
        None => json!({"type": failure.kind, "message": failure.message}),
    }
}

fn summary(report: &Report<'_>) -> Map<String, Value> {
    let Report { succeeded, failed, details, run } = report;
    let measurement = &run.measured.measurement;
    let mut summary = Map::new();
    let mut put = |key: &str, value: Value| summary.insert(key.to_owned(), value);
    let single = |unit: &str, value: f64| json!({"unit": unit, "avg": value});
    let time = |after: Duration| json!(jiff::Timestamp::try_from(measurement.started + after).ok());

    put("start_time", time(Duration::ZERO));
    put("end_time", time(measurement.duration));
    put("was_cancelled", details.interrupted.into());
    put("benchmark_duration", single("sec", measurement.duration.as_secs_f64()));
    put("request_count", single("requests", *succeeded as f64));
    if *failed > 0 {
        put("error_request_count", single("requests", *failed as f64));
        put("completed_request_count", single("requests", (succeeded + failed) as f64));
    }
    put("context_overflow_count", single("requests", details.overflows as f64));
    let [input, output] = [run.total(input_tokens), run.total(|reply, _| reply.output_tokens)];
    put("request_throughput", single("requests/sec", run.per_second(*succeeded)));
    put("input_token_throughput", single("tokens/sec", run.per_second(input)));
    put("output_token_throughput", single("tokens/sec", run.per_second(output)));
    put("total_token_throughput", single("tokens/sec", run.per_second(input + output)));
    for metric in &METRICS {
        let Some(Summary { mean, median, std, percentiles }) = run.summarise(metric) else { continue };
        let mut statistics = json!({"unit": metric.unit, "avg": mean, "std": std, "p50": median});
        for (percent, value) in percentiles {
            let key = match percent {
                0.0 => "min".to_owned(),
                100.0 => "max".to_owned(),
                _ => format!("p{percent}"),
            };
            statistics[key] = value.into();
        }
        put(metric.key, statistics);
    }
    if let count @ 1.. = run.total(|_, turn| turn.blocks) {
        let sum = run.total(|_, turn| turn.cached_blocks);
        let hits = json!({"unit": "%", "avg": 100.0 * sum as f64 / count as f64, "sum": sum, "count": count});
        put("theoretical_prefix_cache_hit", hits);
    }
    put("metadata", submission(report));
    put("infx", json!(details));
    summary
}

fn submission(Report { succeeded, failed, details, run }: &Report<'_>) -> Value {
    let responses = succeeded + failed + details.overflows;
    let faults = [
        ("no_scenario", run.settings.scenario == Scenario::None),
        ("unsafe_override", run.settings.scenario == Scenario::Overridden),
        ("run_cancelled", details.stopped.is_some()),
        ("context_overflow_rate_exceeded", details.overflows as f64 > MOST_OVERFLOWS * responses as f64),
    ];
    let reasons: Vec<_> = faults.into_iter().filter_map(|(reason, holds)| holds.then_some(reason)).collect();
    let mut metadata = json!({
        "scenario": (run.settings.scenario != Scenario::None).then_some(SCENARIO),
        "submission_valid": reasons.is_empty(),
        "submission_invalid_reasons": reasons,
    });
    if let Some(public) = &run.corpus.public {
        metadata["dataset"] = json!({
            "source_type": "public_dataset",
            "loader": public.loader(),
            "hf_dataset_name": public.dataset(),
            "hf_split": "train",
            "num_dataset_entries": run.corpus.selection.max_traces,
        });
    }
    metadata
}
