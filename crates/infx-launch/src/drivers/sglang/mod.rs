//! SGLang's prefill/decode nightly: its configs, its image rule, and the `sglang-pd` driver.
//!
//! ```
//! use infx_source::Source;
//!
//! let configs = "
//! otter:
//!   runner: r77
//!   model: example/Otter-70B
//!   model-prefix: otter
//!   precision: fp8
//!   seq-len-configs: [{isl: 8192, osl: 500, search-space: [{config_file: recipes/1p1d.yaml}]}]
//! ";
//! let legs = infx_launch::sglang::legs(Source::new("nightly-configs.yaml", configs))?;
//! assert_eq!(legs[0].name, "otter-fp8-8k500-1p1d");
//! # Ok::<(), infx_source::Findings>(())
//! ```

mod checkout;
mod client;
mod engine;
mod image;
mod layers;
mod legs;
mod model_path;
#[cfg(feature = "run")]
mod network;
mod outline;
#[cfg(feature = "run")]
mod output;
mod plan;
mod recipe;
mod rows;
#[cfg(feature = "run")]
mod run;
#[cfg(feature = "run")]
mod servers;
mod spelling;

pub use image::{ImageRequest, NightlyImage};
pub use legs::{Leg, legs};
pub(crate) use plan::plan;
pub use rows::read_rows;
