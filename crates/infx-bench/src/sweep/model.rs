//! Asking a server which model it serves.

use std::time::Duration;

use serde::Deserialize;

use crate::protocol::SIMULATOR_NAME;
use crate::server;
use crate::tokenizer::BUILTIN;
use crate::transport::{Control, Dialer, Endpoint, TransportError};

const TIMEOUT: Duration = Duration::from_secs(30);
const SHOWN_NAMES: usize = 8;

/// The model that a server lists at `/v1/models`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServedModel {
    /// Its name in requests.
    pub name: String,
    /// The likeliest name of its tokenizer: where the server loaded it from, if it says.
    pub tokenizer: String,
}

/// Why the server's model is not known.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// Nothing could be sent.
    #[error(transparent)]
    Transport(#[from] TransportError),
    /// The server gave no list, for this reason.
    #[error("cannot ask the server for its model: {0}")]
    NoList(String),
    /// The server lists these models, and not exactly one.
    #[error("the server lists {} models: {:?}", .0.len(), Vec::from_iter(.0.iter().take(SHOWN_NAMES)))]
    NotOne(Vec<String>),
}

#[derive(Deserialize)]
struct List {
    data: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: String,
    root: Option<String>,
    /// The base model of a LoRA adapter.
    parent: Option<String>,
    owned_by: Option<String>,
}

impl ServedModel {
    /// Asks the server, after waiting at most `wait_ready` for it to be healthy, or until its process is gone.
    pub fn find(endpoint: Endpoint, wait_ready: Option<Duration>, server_pid: Option<u32>) -> Result<Self, ModelError> {
        let (dialer, control) = (Dialer::new(endpoint)?, Control::default());
        if let Some(timeout) = wait_ready {
            server::wait_until_ready(&dialer, None, timeout, server_pid, &control);
        }
        if let Some(reason) = control.stopped() {
            return Err(ModelError::NoList(reason.to_string()));
        }
        let reply = dialer.fetch(&dialer.endpoint.beside_api("/v1/models"), None, TIMEOUT, || false);
        let body = reply.map_err(|error| ModelError::NoList(error.to_string()))?;
        let List { mut data } = serde_json::from_slice(&body)
            .map_err(|error| ModelError::NoList(format!("/v1/models is not a list of models: {error}")))?;
        data.retain(|entry| entry.parent.is_none());
        let [Entry { id, root, owned_by, .. }] = <[Entry; 1]>::try_from(data)
            .map_err(|entries| ModelError::NotOne(entries.into_iter().map(|entry| entry.id).collect()))?;
        let is_simulated = owned_by.as_deref() == Some(SIMULATOR_NAME);
        let tokenizer = if is_simulated { BUILTIN.to_owned() } else { root.unwrap_or_else(|| id.clone()) };
        Ok(Self { name: id, tokenizer })
    }
}
