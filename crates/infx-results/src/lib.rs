//! Processes, gates, compares and reports benchmark results. Everything works offline, on files.
//!
//! | Module | Question |
//! |---|---|
//! | [`process`] | What did a job measure per GPU, and at what power? |
//! | [`collect`] | What did a whole sweep measure? |
//! | [`gate`] | Do the scores and metrics meet their bounds? |
//! | [`verify`] | Do these results cover this plan? |
//! | [`compare`] | What changed, and is it more than noise? |
//! | [`history`], [`triage`] | Is a bad number the machine, the image, the code or the bound? |
//! | [`report`] | What does it look like? |
//!
//! ```
//! use infx_results::Results;
//! use infx_results::compare::{Comparison, Noise};
//!
//! let folder = tempfile::tempdir()?;
//! let (old, new) = (folder.path().join("old.json"), folder.path().join("new.json"));
//! std::fs::write(&old, r#"{"hw": "mi325x", "model": "owl", "tp": 8, "conc": 4, "tput_per_gpu": 224.8}"#)?;
//! std::fs::write(&new, r#"{"hw": "mi325x", "model": "owl", "tp": 8, "conc": 4, "tput_per_gpu": 392.2}"#)?;
//!
//! let (old, new) = (Results::read(&old)?, Results::read(&new)?);
//! let comparison = Comparison::new(&old, &new, Noise::default());
//! assert_eq!(comparison.headline(), "1 point compared: 1 improved.");
//! assert_eq!(comparison.remarks(), ["Throughput per GPU: +74.5%."]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agentic;
pub mod collect;
pub mod compare;
mod error;
pub mod gate;
pub mod history;
mod input;
mod measurement;
mod point;
mod power;
pub mod process;
pub mod report;
mod results;
mod server_log;
mod stats;
mod text;
pub mod triage;
pub mod verify;

pub use error::Error;
pub use input::json::parse_json;
pub use input::{SWEEP_MANIFEST, SWEEP_RESULTS};
pub use measurement::{EvalScore, Measurement, Metric, Origin};
pub use point::{Curve, Parallelism, Point, Topology, Workers, Workload};
pub use results::Results;
