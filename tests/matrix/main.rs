//! `infx-matrix full-sweep`, `test-config`, `recipe` and `prioritize`, through the binary.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod binding;
mod filters;
mod november;
mod prioritize;
mod rows;
mod september;

use serde_json::Value;
use support::Sandbox;

/// A repository of our own, with one entry of each kind.
fn lab() -> Sandbox {
    Sandbox::copy_of("tests/matrix/lab")
}

/// The project folder of the invented repository of edition 2026-11.
fn november() -> Sandbox {
    Sandbox::copy_of("fixtures/november/inferencex-e2e")
}

/// One field of every row that a command prints.
fn column(sandbox: &Sandbox, args: &str, field: &str) -> Value {
    let rows = sandbox.run(&format!("infx-matrix {args}")).exits(0).json();
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
