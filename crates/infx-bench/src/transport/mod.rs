//! Sends requests on a schedule and times the replies.
//!
//! Each thread runs one event loop over its share of the connections. Replies are parsed where
//! they were read, and on Linux a token's time is when
//! the kernel received it, so a busy client does not make the server look slow.
//!
//! ```
//! use std::time::Duration;
//! use infx_bench::protocol::{Api, BodyTemplate};
//! use infx_bench::sim::{Simulator, Settings};
//! use infx_bench::transport::{Client, Control, Endpoint, Options};
//!
//! let server = Simulator::bind("127.0.0.1:0", Settings::default())?.spawn()?;
//! let endpoint = Endpoint::new(&server.url(), "/v1/completions", Api::Completions)?;
//! let mut client = Client::new(endpoint, Options::default())?;
//! let job = client.job(&BodyTemplate::new(Api::Completions, "sim").body("Hello", 3, None), Duration::ZERO);
//!
//! let measurement = client.run(&[job], &Control::default(), |_| {})?;
//! assert_eq!(measurement.records[0].reply.output_tokens, Some(3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod client;
mod control;
mod dialer;
mod endpoint;
mod fetch;
mod lag;
mod queue;
mod shared;
mod slot;
mod source;
mod wire;
mod worker;

pub(crate) use client::job;
pub use client::{Client, ConnectionMode, Job, Measurement, Options, Record};
pub use control::{Control, Counts, Stop};
pub(crate) use dialer::Dialer;
pub use endpoint::Endpoint;
pub(crate) use fetch::FetchError;
pub use lag::{Effort, Tally};
pub(crate) use queue::{Backlog, Queue};
pub(crate) use source::{Load, Next, Outgoing, Source, Supply};
pub(crate) use wire::Wire;

use crate::protocol::Api;

/// Why load cannot be sent at all. A request that fails is a [`Record`], not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TransportError {
    /// The URL cannot be used.
    #[error("{0}")]
    Url(String),
    /// The URL's path is not that of the API.
    #[error("cannot use {url}: its path is not that of the {} API", if *.api == Api::Chat { "chat" } else { "completions" })]
    WrongPath {
        /// The URL, without its query.
        url: String,
        /// The API that was to be spoken there.
        api: Api,
    },
    /// The API key cannot stand in a header.
    #[error("the API key holds a line break or another character that a header cannot carry")]
    ApiKey,
    /// TLS could not be set up.
    #[error("cannot set up TLS: {0}")]
    Tls(String),
    /// The process may not open enough files.
    #[error(
        "{streams} streams need {needed} open files, but the hard limit is {limit}; \
         raise it (`ulimit -Hn`, or `--ulimit nofile=` for a container)"
    )]
    OpenFiles {
        /// How many connections would be open at once.
        streams: u64,
        /// How many files that takes.
        needed: u64,
        /// The highest limit that could be set.
        limit: u64,
    },
    /// The system has too few local ports.
    #[error(
        "{streams} streams need as many local ports, but there are {ports}; \
         widen net.ipv4.ip_local_port_range"
    )]
    Ports {
        /// How many connections would be open at once.
        streams: u64,
        /// The size of the range of local ports.
        ports: u64,
    },
    /// A thread or an event loop failed.
    #[error("cannot run the event loop: {0}")]
    EventLoop(std::io::Error),
}
