//! A blocking HTTP client that waits out rate limits and passing failures.
//!
//! It is for look-ups, such as a registry's tags or a model's files, and never for the requests of a benchmark. It
//! reads no environment variable and installs no process-wide TLS provider. No error or log line holds a header, a
//! query or a password.
//!
//! ```
//! use infx_http::{Client, Error, Method, Request, Settings, Url};
//!
//! fn size(client: &Client, url: Url) -> Result<Option<usize>, Error> {
//!     let (head, body) = client.send(&Request::new(Method::GET, url), 1 << 20)?;
//!     Ok(head.status().is_success().then_some(body.len()))
//! }
//!
//! let refused = Client::new(Settings::new("example/1.0").with_proxy(Some("http://[".into()), None));
//! assert!(matches!(refused, Err(Error::Proxy)));
//! ```

mod client;
mod error;
mod head;
mod request;
mod settings;

pub use client::{Body, Client};
pub use error::Error;
pub use head::{Head, split_list};
pub use request::{Authorization, Request, host};
pub use reqwest::{Method, StatusCode, Url};
pub use settings::Settings;
