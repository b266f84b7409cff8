//! Plans and runs one benchmark job on a fleet, from a declarative profile.
//!
//! A [`job::Job`] and a [`Profile`] make a [`Plan`], which shows every command and changes nothing.
//! [`Plan::run`] executes it, and returns a [`Record`] with the [`Verdict`].
//!
//! ```
//! use infx_launch::job::Job;
//! use infx_launch::{Cancel, Host, Profile, Record, Request};
//! use infx_source::MemoryFiles;
//!
//! let variables = [
//!     ("RUNNER_NAME", "desk_0"),
//!     ("EXP_NAME", "otter_1k1k"),
//!     ("IMAGE", "example/engine:v1.2.0"),
//!     ("MODEL", "example/Otter-7B"),
//!     ("FRAMEWORK", "vllm"),
//!     ("PRECISION", "fp8"),
//!     ("RESULT_FILENAME", "otter"),
//! ];
//! let job = Job::from_environment(variables.map(|(name, value)| (name.to_owned(), value.to_owned())))?;
//! let yaml = r#"
//! schema: 1
//! fleet: desk
//! env: {RESULT: '{"max_concurrency": 4, "output_throughput": 450}'}
//! driver: {command: [sh, -c, 'echo "$RESULT" > "$RESULT_FILENAME.json"']}
//! "#;
//! let profile = Profile::load(&MemoryFiles::new().with("desk.yaml", yaml), "desk.yaml")?;
//! let (host, workspace) = (Host::new(std::env::vars_os()), tempfile::tempdir()?);
//!
//! let plan = Request::new(&job, &profile, &host, workspace.path()).plan()?;
//! assert_eq!(plan.commands()[0].argv()[..2], ["sh", "-c"]);
//! let record = plan.run(&host, &workspace.path().join(Record::FILE_NAME), &Cancel::new(), &mut |_| {})?;
//!
//! assert!(record.passed());
//! assert_eq!(record.results, ["otter.json"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Without `run`, much of what a plan holds is never read.
#![cfg_attr(not(feature = "run"), allow(dead_code))]

// Each module imports only those above it in this list.
mod text;

pub mod job;

mod host;

mod process;

mod slurm;

mod profile;

mod plan;

#[cfg(feature = "run")]
mod run;

mod drivers;

mod doctor;
#[cfg(feature = "run")]
mod execute;
mod fleets;
mod launch;
mod plan_all;
mod rule_names;

pub use drivers::sglang;
pub use fleets::{FleetError, Fleets};
pub use host::Host;
pub use launch::Plan;
pub use plan::{Command, ImageChoice, PlanError, Request};
pub use plan_all::{PlanSummary, RowPlan};
pub use profile::Profile;
pub use rule_names::RULES;
#[cfg(feature = "run")]
pub use run::{
    Attempt, Cancel, Cleaned, CleanupSummary, Event, Phase, Record, RecordError, ResultError, Stream, Verdict, cleanup,
    cleanup_all, state_folders,
};
