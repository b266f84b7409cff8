//! Checks that span a benchmark repository's files, and what a change affects.
//!
//! The costly mistakes lie between a master config, the changelog, a script and a recipe. [`check`] reads all four from
//! any [`Files`](infx_source::Files), runs nothing, and returns located findings. [`Impact`] follows the same links
//! the other way, from a file or a change to the jobs that depend on it.
//!
//! ```
//! use infx_check::{Options, check};
//! use infx_source::MemoryFiles;
//!
//! let master = "
//! otter-fp8-x900-vllm:
//!   {image: vllm/engine:v1.2.0, model: example/Otter-70B, model-prefix: otter, precision: fp8,
//!    framework: vllm, runner: x900, multinode: false,
//!    scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 8, conc-list: [4, 8]}]}]}}
//! ";
//! let base = MemoryFiles::new()
//!     .with("configs/lab-master.yaml", master)
//!     .with("configs/runners.yaml", "labels: {x900: [x900-heron_0]}")
//!     .with("runners/launch_x900-heron.sh", "")
//!     .with("benchmarks/single_node/fixed_seq_len/otter_fp8_x900.sh", "vllm serve $MODEL --tensor-parallel-size $TP");
//! assert!(check(&base, None, &Options::default())?.findings.is_empty());
//!
//! let head = base.clone().with("configs/lab-master.yaml", master.replace("v1.2.0", "v1.1.0"));
//! let report = check(&head, Some(&base), &Options::default())?;
//! let rules: Vec<_> = report.findings.iter().map(|found| found.rule).collect();
//! assert_eq!(rules, ["change-not-listed", "image-downgrade"]);
//! # Ok::<(), infx_check::Error>(())
//! ```

pub mod bump;
mod change;
pub mod draft;
mod explain;
mod fix;
mod graph;
mod impact;
mod options;
mod rules;
mod run;
mod serving;
mod settings;
mod shell;
mod snapshot;
mod unchecked;

pub use explain::{ServedJob, ServedValue, explain_job};
pub use fix::{Fixed, fix};
pub use impact::{Impact, KeyImpact, Unused};
pub use infx_matrix::Error;
pub use options::Options;
pub use rules::registry::{Registry, RuleText, rules, rules_page};
pub use run::{Report, check};
