//! Runs many benchmark jobs: a whole [`Sweep`], or a [`Bisection`] over images or commits.
//!
//! Both keep all their state in one folder, as the run records of [`infx_launch`]. Killed at any
//! moment and started again, they repeat no finished job and lose none.
//!
//! ```
//! use infx_launch::{Cancel, Host, Profile};
//! use infx_source::{MemoryFiles, Source};
//! use infx_sweep::{Launcher, Order, Sweep, Task};
//!
//! let rows = infx_matrix::read_rows(&Source::new("rows.json", r#"[{
//!     "image": "example/engine:v1.2.0", "model": "example/Otter-7B", "model-prefix": "otter",
//!     "precision": "fp8", "framework": "vllm", "runner": "desk", "exp-name": "otter_1k1k",
//!     "isl": 1024, "osl": 1024, "tp": 2, "conc": 4}]"#))?;
//! let yaml = r#"
//! schema: 1
//! fleet: desk
//! env:
//!   RESULT: '{"model_id": "m", "max_concurrency": 4, "total_token_throughput": 900, "output_throughput": 450}'
//! driver: {command: [sh, -c, 'echo "$RESULT" > "$RESULT_FILENAME.json"']}
//! "#;
//! let profile = Profile::load(&MemoryFiles::new().with("desk.yaml", yaml), "desk.yaml")?;
//! let (workspace, out) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let launcher = Launcher::new(workspace.path(), Host::new(std::env::vars_os()));
//!
//! let tasks = rows.into_iter().map(|row| Task::new(row, &profile)).collect();
//! let sweep = Sweep::plan(&launcher, tasks, Order::default(), out.path())?;
//! let summary = sweep.run(&Cancel::new(), &mut |_| {})?;
//!
//! assert!(summary.passed());
//! assert_eq!(summary.results.measurements()[0].value(infx_results::Metric::Throughput), Some(450.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bisect;
mod error;
mod folder;
mod history;
mod launcher;
#[cfg(feature = "load")]
pub mod load;
mod placement;
mod run;
mod sweep;

pub use bisect::{Bisection, Blame, Candidate, Conclusion, Pair, Quality};
pub use error::Error;
pub use launcher::{Launcher, Task};
pub use placement::{Placement, fleets_for, is_for_fleet};
pub use run::Run;
pub use sweep::{Event, Job, Order, Progress, Standing, Summary, Sweep};
