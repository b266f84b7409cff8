//! A trace as it is written. Keys that a replay does not need are ignored.

use serde::Deserialize;

use super::TOLERANCE;
use super::ids::Ids;

/// Far above any model's context, and low enough for a request to stay under 4 GiB.
pub(super) const MAX_TOKENS: usize = 20_000_000;
/// Finding the conversations takes time that grows with the square of this.
pub(super) const MAX_CALLS: usize = 50_000;
const MAX_SECONDS: f64 = 1e10;

#[derive(Debug, Deserialize)]
#[serde(expecting = "a trace: an object with `id`, `block_size` and `requests`")]
pub(super) struct Trace {
    pub(super) id: String,
    pub(super) block_size: BlockSize,
    #[serde(rename = "hash_id_scope")]
    _scope: Scope,
    tool_tokens: Option<Tokens>,
    system_tokens: Option<Tokens>,
    pub(super) requests: Vec<Entry>,
}

/// Ids mean nothing outside their trace.
#[derive(Debug, Deserialize)]
enum Scope {
    #[serde(rename = "local")]
    Local,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Fields")]
pub(super) enum Entry {
    Call(Call),
    Subagent(Subagent),
}

#[derive(Debug)]
pub(super) struct Call {
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) model: String,
    pub(super) input_tokens: usize,
    pub(super) output_tokens: usize,
    pub(super) ids: Ids,
}

#[derive(Debug)]
pub(super) struct Subagent {
    pub(super) id: String,
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) system_tokens: usize,
    pub(super) calls: Vec<Call>,
}

impl Call {
    pub(super) fn has_ended_by(&self, time: f64) -> bool {
        self.end <= time + TOLERANCE
    }
}

impl Trace {
    /// The tokens of the system message, tool definitions included.
    pub(super) fn system_tokens(&self) -> usize {
        sum(self.tool_tokens, self.system_tokens)
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.requests.iter().flat_map(|entry| match entry {
            Entry::Call(call) => std::slice::from_ref(call),
            Entry::Subagent(subagent) => &subagent.calls,
        })
    }

    /// The context that its longest call needs.
    pub(super) fn context_length(&self) -> usize {
        self.calls().map(|call| call.input_tokens + call.output_tokens.max(1)).max().unwrap_or(0)
    }
}

fn sum(tools: Option<Tokens>, system: Option<Tokens>) -> usize {
    tools.into_iter().chain(system).map(|tokens| tokens.0).sum()
}

/// The keys of both kinds of entry. A tagged enum would make serde copy every id before reading it.
#[derive(Deserialize)]
#[serde(expecting = "a call or a subagent: an object with `type` and `t`")]
struct Fields {
    #[serde(rename = "type")]
    kind: Kind,
    t: Time,
    model: Option<String>,
    #[serde(rename = "in")]
    input: Option<Tokens>,
    out: Option<Tokens>,
    hash_ids: Option<Ids>,
    api_time: Option<f64>,
    agent_id: Option<String>,
    duration_ms: Option<f64>,
    tool_tokens: Option<Tokens>,
    system_tokens: Option<Tokens>,
    requests: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
enum Kind {
    #[serde(rename = "n")]
    Plain,
    #[serde(rename = "s")]
    Streamed,
    #[serde(rename = "subagent")]
    Subagent,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum FieldError {
    #[error("the {entry} that ends here has no `{key}`")]
    Missing { entry: &'static str, key: &'static str },
    #[error("the subagent that ends here holds another subagent")]
    Nested,
    #[error("a time must be from 0 to {MAX_SECONDS:e} seconds, not {0}")]
    Time(f64),
    #[error("a number of tokens must be a whole number from 0 to {MAX_TOKENS}, not {0}")]
    Tokens(f64),
    #[error("`block_size` must be above 0")]
    BlockSize,
}

impl TryFrom<Fields> for Entry {
    type Error = FieldError;

    fn try_from(fields: Fields) -> Result<Self, FieldError> {
        let start = fields.t.0;
        let after = |seconds: f64| start + seconds.clamp(0.0, MAX_SECONDS);
        if !matches!(fields.kind, Kind::Subagent) {
            let missing = |key| FieldError::Missing { entry: "call", key };
            return Ok(Self::Call(Call {
                start,
                end: after(fields.api_time.unwrap_or(0.0)),
                model: fields.model.ok_or(missing("model"))?,
                input_tokens: fields.input.ok_or(missing("in"))?.0,
                output_tokens: fields.out.ok_or(missing("out"))?.0,
                ids: fields.hash_ids.unwrap_or_default(),
            }));
        }
        let missing = |key| FieldError::Missing { entry: "subagent", key };
        let inner_call = |entry| match entry {
            // Some recorders count from the subagent's start.
            Self::Call(call) if call.start + TOLERANCE < start => {
                Ok(Call { start: start + call.start, end: start + call.end, ..call })
            }
            Self::Call(call) => Ok(call),
            Self::Subagent(_) => Err(FieldError::Nested),
        };
        let calls = fields.requests.ok_or(missing("requests"))?.into_iter().map(inner_call);
        let calls = calls.collect::<Result<Vec<_>, _>>()?;
        let last_end = calls.iter().map(|call| call.end).fold(start, f64::max);
        Ok(Self::Subagent(Subagent {
            id: fields.agent_id.ok_or(missing("agent_id"))?,
            start,
            end: fields.duration_ms.map_or(last_end, |milliseconds| after(milliseconds / 1000.0)),
            system_tokens: sum(fields.tool_tokens, fields.system_tokens),
            calls,
        }))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Time(f64);

impl TryFrom<f64> for Time {
    type Error = FieldError;

    fn try_from(seconds: f64) -> Result<Self, FieldError> {
        // `abs` makes -0.0 sort with 0.0.
        (0.0..=MAX_SECONDS).contains(&seconds).then_some(Self(seconds.abs())).ok_or(FieldError::Time(seconds))
    }
}

/// Read as a float, since data frames write 64 as `64.0`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Tokens(usize);

impl TryFrom<f64> for Tokens {
    type Error = FieldError;

    fn try_from(count: f64) -> Result<Self, FieldError> {
        let is_valid = count.fract() == 0.0 && (0.0..=MAX_TOKENS as f64).contains(&count);
        is_valid.then_some(Self(count as usize)).ok_or(FieldError::Tokens(count))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct BlockSize(pub(super) usize);

impl TryFrom<f64> for BlockSize {
    type Error = FieldError;

    fn try_from(count: f64) -> Result<Self, FieldError> {
        Some(Self(Tokens::try_from(count)?.0)).filter(|size| size.0 > 0).ok_or(FieldError::BlockSize)
    }
}
