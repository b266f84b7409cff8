//! How much load a server can take: which concurrencies to measure, and what the runs amount to.
//!
//! A [`Search`] sends nothing itself. It asks for one run at a time, and decides from the [`Trial`]s so far, so
//! a search that is given those of an interrupted one goes on where that stopped. To measure a real server,
//! run a [`fresh`] workload with a [`Benchmark`](crate::Benchmark), and return [`Trial::of_run`].
//!
//! ```
//! use infx_bench::sweep::{Limit, Search, Trial};
//!
//! let mut search = Search::default();
//! search.targets = vec!["p99_ttft=200ms".parse()?];
//!
//! // A server on which requests wait once 37 are running.
//! let conclusion = search.run(&mut Vec::new(), |conc, _earlier| {
//!     let mut trial = Trial::new(conc, 50.0 * f64::from(conc.min(37)));
//!     trial.latencies.insert("p99_ttft_ms".to_owned(), if conc <= 37 { 40.0 } else { 900.0 });
//!     Ok::<_, std::io::Error>(trial)
//! })?;
//! assert_eq!(conclusion.best.map(|point| point.conc), Some(37));
//! assert_eq!((conclusion.points.len(), conclusion.limit), (10, Limit::Target));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod model;
mod point;
mod search;
mod target;

pub use self::model::{ModelError, ServedModel};
pub use self::point::{Point, Trial};
pub use self::search::{Conclusion, Limit, Search};
pub use self::target::{InvalidTarget, Target};
use crate::workload::RandomWorkload;

/// Enough that two seeds do not draw the same ones, even from a small vocabulary.
const OPENING_TOKENS: usize = 4;

/// `workload` with prompts that the server has not cached from a run with another seed. Their lengths stay.
///
/// A new seed is not enough: a prompt is a run of consecutive ids, and two runs may start one at the same id.
/// So each prompt also opens with a few tokens that only this seed draws.
pub fn fresh(workload: &RandomWorkload, seed: u32) -> RandomWorkload {
    let moved = OPENING_TOKENS.saturating_sub(workload.prefix_len).min(workload.input_len / 2);
    RandomWorkload {
        seed,
        prefix_len: workload.prefix_len + moved,
        input_len: workload.input_len - moved,
        ..workload.clone()
    }
}
