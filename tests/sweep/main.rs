//! `infx-launch sweep` and `bisect`, through the binary.
#![cfg(all(feature = "launch", feature = "bench"))]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/launching.rs"]
mod launching;
#[path = "../support/mod.rs"]
mod support;

mod bisect;
mod cleanup;
mod commits;
mod demo;
mod desk;
mod judging;
mod known_failing;
mod legs;
mod order;
mod real;
mod resume;
mod verdicts;
