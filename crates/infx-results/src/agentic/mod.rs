//! Agentic results: the figures of a trace replay.
#![allow(dead_code, unused_imports, reason = "the aggregation that fills these in comes next")]

mod result;

pub(crate) use self::result::{RequestAccounting, RequestMetrics, ServerMetrics};
