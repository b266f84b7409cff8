//! Reuse, staging and sign-off of a benchmark pull request, through GitHub's REST API.
//!
//! | Module | Question |
//! |---|---|
//! | [`reuse`] | May a pull request's sweep stand in for a new one? |
//! | [`stage`] | Which run does a `/stage-results` comment send to the staging dashboard? |
//! | [`signoff`] | Does a pull request meet the mechanical checks of the review? |
//! | [`comment`] | Which comment is ours to update? |
//!
//! A refusal is a value. `Err` means that GitHub, the clone or a file could not be read.
//!
//! ```
//! use infx_github::reuse::{self, Event};
//! use infx_github::{Client, Policy, Settings};
//!
//! let client = Client::new("lab/bench", Settings::new("an-invented-token"))?;
//! let mut event = Event::default();
//! event.name = "workflow_dispatch".into();
//!
//! // Only a push can reuse a sweep, so this needs no request.
//! let decision = reuse::decide(&client, &Policy::default(), &event)?.unwrap();
//! assert_eq!(decision.outputs()[0], ("reuse-enabled", "false".to_owned()));
//! # Ok::<(), infx_github::Error>(())
//! ```

mod change;
mod client;
mod command;
pub mod comment;
mod error;
mod markdown;
mod model;
mod policy;
mod refusal;
pub mod reuse;
mod settings;
pub mod signoff;
pub mod stage;
mod sweeps;

pub use client::Client;
pub use error::Error;
pub use policy::Policy;
pub use refusal::Refusal;
pub use settings::Settings;
