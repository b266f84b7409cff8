//! `infx-launch plan`, `run`, `cleanup`, `doctor` and `schema`, through the binary.
//!
//! The ignored tests need a lab, which `.ci/lab/run` starts.
#![cfg(all(feature = "launch", feature = "bench"))]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/launching.rs"]
mod launching;
#[path = "../support/mod.rs"]
mod support;

mod batch;
mod containers;
mod faults;
mod fleet;
mod lab;
mod local;
mod plans;
mod profiles;
mod records;
mod slurm;
