//! The table of past runs that [`triage`](crate::triage) judges: one row for each number that a run measured.
//!
//! ```
//! use infx_results::history::{self, History, Record};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("history.jsonl");
//! let mut record = Record::new("owl 8k1k conc 64", "tput_per_gpu", 1027.8);
//! record.machines = vec!["heron-03".into()];
//! history::append(&path, &[record.clone()])?;
//!
//! assert_eq!(History::read(&path, None)?.records, [record]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod columns;
mod read;
mod row;

use std::fs::OpenOptions;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use infx_source::Findings;
use schemars::JsonSchema;
use serde::Serialize;

use crate::gate::{Limits, Target, Thresholds};
use crate::measurement::Metric;
use crate::point::Point;
use crate::{Error, Results, input};

/// The history in the folder of a sweep or a bisection.
pub const FILE_NAME: &str = "history.jsonl";
/// The version of the rows that this release writes, and the newest that it reads.
const VERSION: u32 = 1;
/// A metric with one of these in its name is better when lower.
const COSTS: [&str; 12] =
    ["ttft", "tpot", "itl", "e2el", "latency", "_ms", "duration", "time", "joules", "power", "energy", "error"];
/// Unless it also has one of these.
const RATES: [&str; 4] = ["intvty", "tput", "throughput", "per_s"];

/// One number that one run measured. Text that is not known is empty.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Record {
    /// The version of this format.
    #[schemars(range(min = 1, max = 1))]
    version: u32,
    /// When it ran, in ISO 8601. Without times, the table's order counts.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub time: String,
    /// A name to find the run by.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub run: String,
    /// What was run. Rows that agree in point, metric and hardware form a series.
    pub point: String,
    /// What was measured.
    pub metric: String,
    /// The number.
    pub value: f64,
    /// The GPU type or runner label.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub hardware: String,
    /// The nodes that it ran on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<String>,
    /// The commit of the code under test.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub commit: String,
    /// When that commit was made, in ISO 8601. Without it, commits are ordered by their first run.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub commit_time: String,
    /// The container image.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image: String,
    /// The least value that passed at the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// The greatest value that passed at the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// The hardware on which the bound was tuned.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub bound_hardware: String,
}

/// A history, as read from a file.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct History {
    /// The rows, oldest first.
    pub records: Vec<Record>,
    /// Warnings about rows and columns that were passed over.
    pub findings: Findings,
}

impl Record {
    /// A record that says nothing yet of when, where or on what it ran.
    pub fn new(point: impl Into<String>, metric: impl Into<String>, value: f64) -> Self {
        let unknown = String::new;
        Self {
            version: VERSION,
            time: unknown(),
            run: unknown(),
            point: point.into(),
            metric: metric.into(),
            value,
            hardware: unknown(),
            machines: Vec::new(),
            commit: unknown(),
            commit_time: unknown(),
            image: unknown(),
            min: None,
            max: None,
            bound_hardware: unknown(),
        }
    }

    /// A record for each [`Metric`] and eval score in `results`, with its bounds. A run that failed has none.
    ///
    /// The caller adds what only it knows: the time, the run, the machines, the commit, and an eval's image.
    pub fn all_of(results: &Results, thresholds: &Thresholds) -> Vec<Self> {
        let metrics = results.usable().flat_map(|run| {
            Metric::ALL.into_iter().filter_map(move |metric| {
                let limits = thresholds.limits(Target::Metric(metric.key()), &run.point);
                Some(Self {
                    image: run.image.clone(),
                    ..Self::at(&run.point, metric.key(), run.value(metric)?, limits)
                })
            })
        });
        let scores = results.usable_evals().map(|eval| {
            let limits = thresholds.limits(Target::Task(&eval.task), &eval.point);
            Self::at(&eval.point, &format!("{} {}", eval.task, eval.metric), eval.score, limits)
        });
        metrics.chain(scores).collect()
    }

    /// The JSON Schema of one line.
    pub fn json_schema() -> String {
        format!("{:#}\n", infx_source::yaml::schema::<Self>())
    }

    fn at(point: &Point, metric: &str, value: f64, limits: Limits) -> Self {
        Self {
            hardware: point.curve.hardware.clone(),
            min: limits.min.map(|limit| limit.value),
            max: limits.max.map(|limit| limit.value),
            ..Self::new(format!("{} conc {}", point.curve.name_on_any_hardware(), point.conc), metric, value)
        }
    }
}

impl History {
    /// Reads CSV, JSON Lines or a JSON array; or the [history](FILE_NAME) in a sweep's or a bisection's folder.
    ///
    /// A table with no `value` column has its numbers in the column `metric` names, or in its only column of numbers.
    pub fn read(path: &Path, metric: Option<&str>) -> Result<Self, Error> {
        if path.is_dir() { read::history(&path.join(FILE_NAME), metric) } else { read::history(path, metric) }
    }

    /// Keeps the rows of `metric` whose point has `point` in its name. It is an error if none is left.
    pub fn narrow(&mut self, metric: Option<&str>, point: Option<&str>) -> Result<(), Error> {
        self.records.retain(|record| {
            metric.is_none_or(|metric| record.metric.eq_ignore_ascii_case(metric))
                && point.is_none_or(|point| record.point.contains(point))
        });
        if self.records.is_empty() { Err(Error::NoRows) } else { Ok(()) }
    }

    /// Whether one bound cannot be meant for every row.
    pub fn has_several_metrics(&self) -> bool {
        self.records.iter().any(|record| record.metric != self.records[0].metric)
    }
}

/// Adds rows to a JSON Lines history, creating it if need be. Several processes may do so at once.
pub fn append(path: &Path, records: &[Record]) -> Result<(), Error> {
    let write = || {
        if input::has_extension(path, "csv") {
            return Err(io::Error::other("a history is written as JSON Lines: name it *.jsonl"));
        }
        let mut file = OpenOptions::new().create(true).read(true).append(true).open(path)?;
        file.lock()?;
        let mut lines = Vec::new();
        // A writer that was killed may have left half a line, which must not swallow the next.
        if file.metadata()?.len() > 0 {
            let mut last = [0];
            file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last))?;
            lines.extend((last != *b"\n").then_some(b'\n'));
        }
        for record in records {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        file.write_all(&lines).and_then(|()| file.sync_data())
    };
    write().map_err(|source| infx_source::Error::Write { path: path.to_owned(), source }.into())
}

/// Whether a metric's name says that it is a cost, such as a latency. A bare percentile is taken for a latency.
pub(crate) fn lower_is_better(metric: &str) -> bool {
    let name = metric.to_lowercase().replace("output", "");
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    (has(&COSTS) || has(&["p90", "p95", "p99"])) && !has(&RATES)
}
