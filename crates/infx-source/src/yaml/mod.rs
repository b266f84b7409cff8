//! YAML as PyYAML reads it, with the position of every value.
//!
//! `yes` and `off` are booleans, `2_063_837` is a number, and `y` and `1e3` are strings. Anchors
//! and merge keys are resolved. Dates stay strings. A repeated key is an error.

mod build;
mod deserialize;
mod document;
mod node;
mod problem;
mod recover;
mod scalar;
mod shape;
mod syntax;
mod verify;
mod write;

pub use document::{Document, RepeatedKey};
pub use node::{Node, Place};
pub use recover::top_level_key_at;
pub use scalar::Value;
pub use write::{Plain, quote, to_string};

use crate::{Findings, Source};

/// The deepest nesting that a document may have, aliases expanded.
pub const MAX_DEPTH: usize = 64;

/// The most values that a document may have, aliases expanded.
pub const MAX_NODES: usize = 2_000_000;

/// Parses a whole file as a `T`, or reports everything that is wrong with it.
///
/// The checks come from `T`'s schema: see [`Node::read`].
pub fn read<T: serde::de::DeserializeOwned + schemars::JsonSchema + 'static>(source: Source) -> Result<T, Findings> {
    let (document, mut findings) = Document::parse_leniently(source);
    if !document.is_complete() {
        return Err(findings.sorted());
    }
    match document.root().read() {
        Ok(value) => findings.or_value(value),
        Err(more) => {
            findings.extend(more);
            Err(findings.sorted())
        }
    }
}

/// The JSON Schema of `T`, in draft 7, which editors support best.
pub fn schema<T: schemars::JsonSchema>() -> serde_json::Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}
