//! `infx-config init`, `validate` and `schema`, through the binary.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod diagnostics;
mod files;
mod forks;
mod formats;
mod init;
mod limits;
mod november;
mod saved_forms;
mod schema_agreement;
mod schemas;
