//! What a sweep is asked for.

use std::num::NonZeroU32;
use std::path::PathBuf;

use infx_bench::sweep::Search;
use serde_json::{Map, Value};

/// What a [`Sweep`](super::Sweep) looks for, and where it keeps it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    pub(super) model: String,
    pub(super) search: Search,
    pub(super) lengths: Option<(usize, usize)>,
    /// The server's address, for the report.
    pub server: String,
    /// All that runs must share to be points of one curve. It is stored, so it must hold no secret.
    pub settings: Map<String, Value>,
    /// The folder for `summary.json`, `report.html` and the results. Without one, nothing is kept.
    pub out: Option<PathBuf>,
    /// Decides the prompts of every run. Without one, they are new each time.
    pub seed: Option<u32>,
    /// How many GPUs serve the model. By default, as many as the folder's sweep had.
    pub gpus: Option<NonZeroU32>,
    /// The price of one GPU for an hour. Only a price above 0 gives costs.
    pub gpu_hour_price: Option<f64>,
}

impl Plan {
    /// `lengths` are the input and output tokens of random prompts. A sweep of replays has none.
    pub fn new(model: impl Into<String>, search: Search, lengths: Option<(usize, usize)>) -> Self {
        let (model, server, settings) = (model.into(), String::new(), Map::new());
        Self { model, search, lengths, server, settings, out: None, seed: None, gpus: None, gpu_hour_price: None }
    }
}
