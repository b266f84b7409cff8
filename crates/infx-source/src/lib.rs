//! Files from a work tree or git, YAML with positions, and located diagnostics.
//!
//! Models stay plain structs. [`yaml::Node::read`] checks a document against the model's JSON
//! Schema, so that one run reports every mistake at its line and column.
//!
//! ```
//! use infx_source::{Source, yaml::Document};
//!
//! #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
//! #[serde(deny_unknown_fields)]
//! struct Arm {
//!     tp: u32,
//!     precision: String,
//! }
//!
//! let document = Document::parse(Source::new("arm.yaml", "tp: \"8\"\nprecison: fp8\n"))?;
//! let findings = document.root().read::<Arm>().unwrap_err();
//!
//! assert_eq!(findings.len(), 2);
//! assert_eq!(findings[1].location.to_string(), "arm.yaml:2:1");
//! assert_eq!(findings[1].help.as_deref(), Some("did you mean `precision`?"));
//! # Ok::<(), infx_source::Findings>(())
//! ```

mod changes;
mod diagnostic;
mod error;
pub mod escape;
mod files;
mod fix;
mod git;
pub mod json;
mod objects;
mod render;
mod rules;
mod source;
mod stray;
pub mod suggest;
pub mod wildcard;
mod write;
pub mod yaml;

pub use changes::{Changes, EditLock};
pub use diagnostic::{Diagnostic, Findings, Related, Severity};
pub use error::{Error, set_aside};
pub use files::{Checkout, Files, GitTree, MemoryFiles, Overlay, WorkTree, read_source};
pub use fix::Fix;
pub use git::{CommitId, Git};
pub use objects::Objects;
pub use render::{Format, RuleHelp, sarif};
pub use rules::RULES;
pub use source::{Location, MAX_FILE_BYTES, Source};
pub use write::{Edit, write_atomically, write_atomically_with, write_together};
