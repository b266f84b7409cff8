//! What binding needs to know of a row.

use crate::recipe::store::Shared;
use crate::{KvOffloadBackend, Lengths, Parallelism, Router, SpecDecoding, Worker};

/// What binding needs to know of a row: all but its concurrency. Each field is the row's of the same name.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Point<'a> {
    pub image: &'a str,
    pub model: &'a str,
    pub model_prefix: &'a str,
    pub precision: &'a str,
    pub framework: &'a str,
    pub spec_decoding: SpecDecoding,
    pub router: Option<&'a Router>,
    pub kv_offload: Option<&'a KvOffloadBackend>,
    /// `None` on an agentic row.
    pub lengths: Option<Lengths>,
    pub power: bool,
    pub require_power: bool,
    pub servers: Servers<'a>,
}

/// The servers that a row starts.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Servers<'a> {
    /// One server on one node, and its `gpus-per-worker`.
    Single(Parallelism, u32),
    /// Workers that each do both prefill and decode.
    Aggregated(&'a Worker),
    /// The prefill workers, and the decode workers.
    Disaggregated(&'a Worker, &'a Worker),
}

impl<'a> Point<'a> {
    /// A point with these servers, whose other fields are still to be set.
    pub fn new(servers: Servers<'a>) -> Self {
        Self {
            image: "",
            model: "",
            model_prefix: "",
            precision: "",
            framework: "",
            spec_decoding: SpecDecoding::None,
            router: None,
            kv_offload: None,
            lengths: None,
            power: false,
            require_power: false,
            servers,
        }
    }

    pub(super) fn class(&self) -> Class {
        let is_single_node = matches!(self.servers, Servers::Single(..));
        Class { is_single_node, is_agentic: self.lengths.is_none(), power: self.power }
    }
}

/// The little of a point that decides which blocks a recipe starts from, and which keys it may not set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Class {
    pub is_single_node: bool,
    pub is_agentic: bool,
    pub power: bool,
}

impl Class {
    /// The shared blocks, the lowest first.
    pub(super) fn blocks(self) -> impl Iterator<Item = Shared> {
        let benchmark = match (self.is_agentic, self.is_single_node) {
            (true, _) => Shared::Agentic,
            (false, true) => Shared::FixedSingle,
            (false, false) => Shared::FixedMulti,
        };
        let telemetry = self.is_single_node.then_some(Shared::NativeTelemetry);
        [benchmark].into_iter().chain(telemetry.or(self.power.then_some(Shared::DcgmTelemetry)))
    }
}
