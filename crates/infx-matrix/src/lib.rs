//! Expands benchmark configs into the matrix of GPU jobs.
//!
//! A [`Selection`] over a [`Repository`](infx_config::Repository) gives typed [`Row`]s, which
//! serialize to the JSON that InferenceX's workflows read. Each knows the arm that it came from.
//!
//! ```
//! use infx_config::{LoadOptions, Repository};
//! use infx_matrix::{Selection, expand};
//! use infx_source::MemoryFiles;
//!
//! let master = "
//! otter-fp8-x900-vllm:
//!   {image: example/engine:v1.2.0, model: example/Otter-70B, model-prefix: otter, precision: fp8,
//!    framework: vllm, runner: x900, multinode: false,
//!    scenarios: {fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [
//!      {tp: 8, conc-start: 4, conc-end: 48}]}]}}
//! ";
//! let files = MemoryFiles::new()
//!     .with("configs/lab-master.yaml", master)
//!     .with("configs/runners.yaml", "labels: {x900: [x900-heron_0]}");
//! let repository = Repository::load(&files, &LoadOptions::default())?;
//!
//! let rows = expand(&repository, &files, &Selection::keys(["otter-*"]))?.rows;
//!
//! let concurrencies: Vec<u32> = rows.iter().map(|row| row.conc.highest()).collect();
//! assert_eq!(concurrencies, [4, 8, 16, 32, 48]);
//! assert!(rows[4].runs_eval());
//! let origin = rows[0].origin.as_ref().unwrap();
//! assert_eq!((origin.key.as_str(), origin.arm.location().line()), ("otter-fp8-x900-vllm", 6));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod canonical;
mod decimal;
pub mod diff;
mod error;
mod evals;
mod expand;
mod plan;
pub mod priority;
mod recipes;
mod row;
mod rule_names;
mod score;
mod selection;
mod usage;

pub use error::Error;
pub use evals::trim;
pub use expand::{MAX_ROWS, Matrix, expand};
pub use plan::{ChangelogMetadata, Plan, PlanEntry, canary, read_rows};
pub use recipes::{JobRecipe, JobRecipes, bind, job_recipes};
pub use row::{Concurrencies, Deployment, Eval, Load, MultiNode, Nodes, Origin, Row, unbound};
pub use rule_names::RULES;
pub use selection::{Evals, Filter, Selection};
pub use usage::{Usage, usage_by_runner};
