//! The `srt` driver: srt-slurm's `srtctl` submits and runs its own recipe, and we prepare, follow and collect.

mod bound;
#[cfg(feature = "run")]
mod clone;
mod cluster;
#[cfg(feature = "run")]
mod collect;
mod limits;
mod plan;
mod recipe;
mod record;
#[cfg(feature = "run")]
mod run;
mod setting;
mod source;

pub(crate) use plan::plan;
