//! What the infx binaries share: the entry point, exit codes and output.
//!
//! This is not an API. Link the `infx-*` crates instead.
#![doc(hidden)]
#![allow(clippy::disallowed_methods)]

pub mod diff;
pub mod edit;
mod entry;
pub mod findings;
pub mod input;
pub mod layout;
mod logging;
pub mod output;
pub mod root;
pub mod rows;
pub mod tags;
#[cfg(feature = "results")]
pub mod thresholds;
pub mod values;

pub use entry::{Outcome, run};
