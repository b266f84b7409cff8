//! `infx-github` and the example workflows, against a mock of GitHub on loopback.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod api;
mod comment;
mod expression;
mod http;
mod lab;
mod mock;
mod reuse;
mod runner;
mod signoff;
mod stage;
mod workflows;
