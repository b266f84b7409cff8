//! The job's environment, the srtctl and SGLang drivers, and InferenceX's fleets, through `infx-launch`.
#![cfg(all(feature = "launch", feature = "bench"))]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/launching.rs"]
mod launching;
#[path = "../support/mod.rs"]
mod support;

mod clusters;
mod env;
mod fleets;
mod image;
mod launcher;
mod legs;
mod nightly_plans;
mod nightly_runs;
mod rows;
mod srt_plans;
mod srt_runs;
