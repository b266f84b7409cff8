//! Recorded coding sessions, and the requests that replay them.
//!
//! A trace has no text. For each call it gives the time, the lengths, and an id for each block of the prompt.
//! Equal ids at the start of two prompts mean a shared prefix, and the conversations are worked out from that.
//!
//! ```
//! use infx_bench::trace::{Corpus, Selection};
//!
//! let trace = r#"{"id": "fix-a-typo", "models": ["m"], "block_size": 64, "hash_id_scope": "local", "requests": [
//!     {"type": "n", "t": 0, "model": "m", "in": 128, "out": 20, "hash_ids": [1, 2]},
//!     {"type": "n", "t": 5, "model": "m", "in": 384, "out": 30, "hash_ids": [1, 2, 3, 4, 5, 6]}]}"#;
//! let corpus = Corpus::from_json_lines("example", trace.replace('\n', "").as_bytes(), Selection::default())?;
//! let description = corpus.describe();
//! assert_eq!((description.sessions, description.calls, description.ideal_cache_hit_rate), (1, 2, Some(0.25)));
//! # Ok::<(), infx_bench::trace::CorpusError>(())
//! ```

mod chains;
mod corpus;
mod dependencies;
mod description;
mod error;
mod format;
mod ids;
mod prompts;
mod public;
mod session;
#[cfg(test)]
pub(crate) mod tests;

pub use corpus::{Corpus, Dropped, Selection};
pub use description::{Description, Distribution};
pub use error::CorpusError;
pub(crate) use prompts::{Content, Role};
pub use public::PublicCorpus;
pub(crate) use session::{Session, Spawn, Turn, TurnId};

/// Recorded times that are closer than this many seconds are the same.
const TOLERANCE: f64 = 1e-6;
