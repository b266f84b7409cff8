//! Image tags from a registry that speaks the OCI distribution API.
//!
//! The client handles token and basic authentication, paging and rate limits. It only reads. What it finds is a
//! [`TagList`], which knows the newest tag of a line and the tags between two; a [`TagFile`] gives the same list
//! with no network.
//!
//! ```
//! use infx_registry::{Client, Error, Reference, Settings, TagList};
//!
//! fn newest(image: &Reference, tags: &TagList) -> Option<Reference> {
//!     Some(image.with_tag(tags.newest(image.tag()?).ok()?))
//! }
//!
//! fn newest_in_registry(image: &Reference) -> Result<Option<Reference>, Error> {
//!     Ok(newest(image, &Client::new(Settings::default())?.tags(image)?))
//! }
//!
//! let known = TagList::from_names(["v0.5.9-cu130", "v0.5.12-cu130", "v0.6.0-rocm700"]);
//! let image = newest(&"acme/engine:v0.5.9-cu130".parse()?, &known);
//! assert_eq!(image, Some("acme/engine:v0.5.12-cu130".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod challenge;
mod client;
mod credentials;
mod error;
mod reply;
mod session;
mod settings;

pub use client::{Client, Manifest};
pub use error::Error;
pub use infx_config::image::{OrderError, Reference, Tag, TagFile, TagList};
pub use settings::Settings;
