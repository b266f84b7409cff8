//! What the server says of itself at `/metrics`, and whether it is ready and alive.

mod health;
mod observations;
mod reading;
mod sampler;

pub(crate) use health::{stop_if_exited, wait_until_ready};
pub use observations::{Level, Observations};
pub(crate) use reading::CacheUse;
pub use reading::{Engine, Reading};
pub(crate) use sampler::{NO_METRICS, Sampler, scrape};
