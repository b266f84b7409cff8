//! Processes, gates, compares and reports benchmark results. All but fetching a baseline works offline.
//!
//! | Module | Question |
//! |---|---|
//! | [`process`] | What did a job measure per GPU, and at what power? |
//! | [`collect`], [`evals`] | What did a whole sweep measure? |
//! | [`validity`] | Did this run measure what was asked? |
//! | [`gate`] | Do the scores and metrics meet their bounds? |
//! | [`verify`] | Do these results cover this plan? |
//! | [`baseline`] | What has InferenceX published for these configs? |
//! | [`compare`] | What changed, and is it more than noise? |
//! | [`history`], [`triage`] | Is a bad number the machine, the image, the code or the bound? |
//! | [`report`] | What does it look like? |
//! | [`summary`] | What should the pull request say? |
//!
//! ```
//! use infx_results::compare::{Comparison, Noise};
//! use infx_results::{Curve, Measurement, Results, Workload};
//!
//! let curve = Curve::new("owl", "mi325x", Workload::fixed(8192, 1024));
//! let old = Results::from_iter([Measurement::new(curve.at(4), 224.8)]);
//! let new = Results::from_iter([Measurement::new(curve.at(4), 392.2)]);
//!
//! let comparison = Comparison::new(&old, &new, Noise::default());
//! assert_eq!(comparison.headline(), "1 point compared: 1 improved.");
//! assert_eq!(comparison.remarks(), ["Throughput per GPU: +74.5%."]);
//! assert!(comparison.passed());
//!
//! let cut_short = Results::from_iter([Measurement::new(curve.at(4), 392.2).with_requests(8, 80)]);
//! assert!(!Comparison::new(&old, &cut_short, Noise::default()).passed());
//! ```

mod agentic;
pub mod baseline;
pub mod collect;
pub mod compare;
mod dashboard;
mod error;
pub mod evals;
mod evidence;
pub mod gate;
pub mod history;
mod input;
mod measurement;
mod metric;
mod planned;
mod point;
mod power;
mod price;
pub mod process;
pub mod report;
mod results;
mod server_log;
mod stats;
pub mod summary;
mod text;
pub mod triage;
pub mod validity;
pub mod verify;

pub use error::Error;
pub use input::json::parse_json;
pub use input::{SWEEP_MANIFEST, SWEEP_RESULTS};
pub use measurement::{CacheHits, EvalScore, Measurement, Metric, Origin};
pub use point::{Curve, Parallelism, Point, Topology, Workers, Workload};
pub use price::{GpuHourPrice, InvalidPrice};
pub use results::{FailedJob, Labels, Results};

/// The name and summary of each rule that this crate's findings have.
pub const RULES: &[(&str, &str)] = &[
    ("damaged-result", "A result file cannot be read, or lacks what a result must have"),
    ("doubtful-result", "A run failed, contradicts itself, or is not what its label says"),
    ("eval-batch", "An eval did not run at the concurrencies that it was asked to"),
    ("failed-job", "A job of the sweep failed or did not run"),
    ("history", "A row or a column of a history cannot be used"),
    ("missing-eval", "A planned eval has no score"),
    ("missing-point", "A planned point has no result"),
    ("no-results", "There is nothing to judge"),
    ("not-finite", "A figure is left out, since it is not a finite number"),
    ("power", "A run's power could not be measured"),
    ("repeated-point", "A point has more results than the plan has rows for it"),
    ("result-name", "A result's file name lacks its GPU count, or contradicts the result"),
    ("server-metrics", "A replay has no metrics of its servers, or not those that its job requires"),
    ("thresholds", "An entry of the thresholds file is incomplete or contradicts itself"),
    ("unexpected-eval", "The plan has no such eval"),
    ("unexpected-point", "The plan has no such point"),
    ("unused-bound", "A bound applies to none of the results"),
    ("version", "The thresholds file is newer than this release"),
    ("wrong-fingerprint", "A result is of another recipe than the plan's"),
    ("wrong-image", "A result is of another image than the plan's"),
];
