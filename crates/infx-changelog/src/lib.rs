//! Rules, merging and sweep planning for the append-only perf changelog.
//!
//! A [`Change`] is the file's text at a base and at a head. Its rules are pure, and judge only what
//! the head adds or alters. A [`Planner`] adds the configs, and [`git`] finds the texts.
//! A [`Workspace`] puts these together for a repository on disk.
//!
//! ```
//! use infx_changelog::{Change, Entry, Links, Strictness};
//! use infx_source::Source;
//!
//! let base = Entry::new(["tiny-fp8-h100-vllm"], ["Add the config"]).appended_to("");
//! let head = format!("{base}- config-keys: [tiny-*]\n  description: [Bump the image]\n  pr-link: TBD\n");
//! let file = |text: &str| Source::new("perf-changelog.yaml", text);
//! let change = Change::between(file(&base), file(&head));
//! let links = Links::new("lab/bench");
//!
//! let findings = change.check(&links, Strictness::Strict);
//! let found: Vec<_> = findings.iter().map(|found| (found.rule, found.location.line())).collect();
//! assert_eq!(found, [("entry-separator", 6), ("pr-link", 8)]);
//!
//! let fixed = change.fix(&links)?;
//! assert!(fixed.starts_with(&base) && fixed.ends_with("  pr-link: XXX\n"));
//! # Ok::<(), infx_source::Findings>(())
//! ```

mod blocks;
mod change;
mod dispute;
mod draft;
mod entry;
mod fused;
pub mod git;
mod item;
mod link;
mod merge;
mod plan;
mod rule;
pub mod trigger;
mod workspace;

pub use change::{Added, Change, Strictness};
pub use dispute::Ancestry;
pub use draft::Draft;
pub use entry::{Entry, schema};
pub use link::Links;
pub use merge::{Sides, merge_bytes};
pub use plan::{Configs, Planner, SweepOptions};
pub use rule::RULES;
pub use workspace::{Planned, Repair, Validation, Workspace};
