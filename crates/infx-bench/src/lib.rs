//! An accurate load generator and a simulated server for OpenAI-compatible LLM APIs.
//!
//! A [`Benchmark`] joins the parts below into what `infx-bench run` does. Each is usable alone.
//!
//! | Module | Its job |
//! |---|---|
//! | [`tokenizer`], [`workload`] | What to send, and when |
//! | [`trace`], [`replay`] | Recorded coding sessions, and what `infx-bench replay` does with them |
//! | [`protocol`] | Request bodies, replies and failures |
//! | [`transport`] | Sending requests and timing their tokens |
//! | [`stats`] | Throughput, latencies and percentiles |
//! | [`report`] | The table, the result file and the per-request records |
//! | [`sweep`] | The search for the most load that a server can take |
//! | [`sim`] | A server that runs no model and keeps a known schedule |
//!
//! ```
//! use infx_bench::Benchmark;
//! use infx_bench::protocol::Api;
//! use infx_bench::sim::{Settings, Simulator};
//! use infx_bench::tokenizer::Tokenizer;
//! use infx_bench::transport::{Control, Endpoint, Options};
//! use infx_bench::workload::RandomWorkload;
//!
//! let server = Simulator::bind("127.0.0.1:0", Settings::default())?.spawn()?;
//! let tokenizer = Tokenizer::builtin();
//! let mut workload = RandomWorkload::default();
//! (workload.num_prompts, workload.input_len, workload.output_len) = (8, 64, 4);
//!
//! let endpoint = Endpoint::new(&server.url(), "/v1/completions", Api::Completions)?;
//! let benchmark = Benchmark::new(endpoint, "sim", Options::default())?;
//! let report = benchmark.run(workload.generate(&tokenizer)?, &tokenizer, &Control::default(), |_| {})?;
//!
//! assert_eq!(report.statistics.total_output_tokens, 32);
//! assert!(report.statistics.ttft.mean >= 20.0);
//! assert!(report.details.simulated);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod benchmark;
mod file;
mod hub;
mod json;
mod net;
mod parallel;
pub mod protocol;
pub mod replay;
pub mod report;
mod server;
pub mod sim;
pub mod stats;
pub mod sweep;
pub mod tokenizer;
pub mod trace;
pub mod transport;
pub mod workload;

pub use benchmark::{Benchmark, BenchmarkError, Progress};

/// The parsers, for this workspace's tests and fuzzer. They are not part of the API, and may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::protocol::parser::ReplyParser;
    pub use crate::protocol::prometheus::{Sample, samples};
    pub use crate::protocol::sse::{SseItem, SseParser};
    pub use crate::server::Reading;
}
