//! Typed, validated master configs, runners and settings of a benchmark repository.
//!
//! Nothing here touches the disk: a [`Repository`] is read from the [`Files`](infx_source::Files)
//! that you pass, which may be a work tree, a git revision or memory.
//!
//! ```
//! use infx_config::{LoadOptions, Repository, Topology};
//! use infx_source::MemoryFiles;
//!
//! let master = "
//! otter-fp8-x900-vllm:
//!   image: example/engine:v1.2.0
//!   model: example/Otter-70B
//!   model-prefix: otter
//!   precision: fp8
//!   framework: vllm
//!   runner: x900
//!   multinode: false
//!   scenarios:
//!     fixed-seq-len:
//!     - {isl: 1024, osl: 1024, search-space: [{tp: 8, conc-start: 4, conc-end: 64}]}
//! ";
//! let files = MemoryFiles::new().with("configs/runners.yaml", "labels: {x900: [x900-heron_0]}");
//!
//! let sound = files.clone().with("configs/lab-master.yaml", master);
//! let repository = Repository::load(&sound, &LoadOptions::default())?;
//! let arm = &repository.entries()[0].scenarios[0].arms[0];
//! assert!(matches!(arm.topology, Topology::SingleNode(gpus) if gpus.tp == 8));
//!
//! let broken = files.with("configs/lab-master.yaml", master.replace("tp: 8", "tp: 8, dcp-size: 3"));
//! let survey = Repository::survey(&broken, &LoadOptions::default())?;
//! assert_eq!(survey.findings[0].location.to_string(), "configs/lab-master.yaml:12:63");
//! # Ok::<(), infx_source::Error>(())
//! ```

mod edition;
mod extra;
pub mod image;
pub mod init;
mod known_failing;
mod master;
mod names;
mod other_layouts;
pub mod project;
pub mod recipe;
mod recipe_schema;
mod repository;
mod rule_names;
mod runners;
pub mod schema;
mod server;
pub mod settings;
mod user_schema;
mod validate;

pub use edition::{Edition, UnknownEdition};
pub use extra::{Extra, ExtraValue};
pub use known_failing::KnownFailing;
pub use master::model::{Arm, Concurrency, Entry, Scenario, ScenarioKind, Topology, Video, Workload};
pub use repository::{LoadOptions, Repository, Survey};
pub use rule_names::RULES;
pub use runners::{Hardware, Label, Runners, cluster};
pub use server::{KvOffloadBackend, Lengths, Parallelism, Router, SpecDecoding, Worker, Written};
pub use settings::Settings;
pub use validate::{Validation, validate};
