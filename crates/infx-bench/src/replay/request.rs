//! The bytes of a turn's request, put together just before it is sent.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::identity::Identity;
use super::schedule::Ticket;
use super::text::Pool;
use super::{Affinity, ReplayError};
use crate::trace::{Corpus, Role};
use crate::transport::{Endpoint, Wire};

const OUTPUT_KEY: &str = "max_completion_tokens";
/// What the trace decides.
const RESERVED_KEYS: [&str; 3] = ["messages", OUTPUT_KEY, "max_tokens"];

pub(super) struct Composer<'a> {
    pub(super) corpus: &'a Corpus,
    pub(super) endpoint: &'a Endpoint,
    pub(super) affinity: Affinity,
    pub(super) identity: Identity,
    pub(super) pool: Pool,
    pub(super) common_keys: Map<String, Value>,
}

/// The keys that every body has.
pub(super) fn common_keys(model: &str, extra: &Map<String, Value>) -> Result<Map<String, Value>, ReplayError> {
    let fixed = [
        ("model", model.into()),
        ("stream", true.into()),
        ("stream_options", json!({"include_usage": true})),
        ("ignore_eos", true.into()),
    ];
    let mut keys: Map<_, _> = fixed.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    for (key, value) in extra {
        let replaced = keys.insert(key.clone(), value.clone());
        if replaced.is_some_and(|fixed| fixed != *value) || RESERVED_KEYS.contains(&key.as_str()) {
            return Err(ReplayError::FixedKey { key: key.clone() });
        }
    }
    Ok(keys)
}

impl Composer<'_> {
    pub(super) fn compose(&self, ticket: &Ticket) -> Wire {
        let mut wire = self.pool.wire();
        wire.push(b"{\"messages\":[");
        self.push_messages(&mut wire, ticket);
        wire.push(b"\"}],");
        wire.push(&self.other_keys(ticket).as_bytes()[1..]);
        wire.prepend(self.endpoint.head(self.endpoint.target(), Some(wire.len()), &self.headers(ticket)).as_bytes());
        wire
    }

    /// Leaves the last message open.
    fn push_messages(&self, wire: &mut Wire, &Ticket { session: index, turn, play, .. }: &Ticket) {
        let session = &self.corpus.sessions[index];
        let mut marker = Some(self.identity.marker(play));
        for (number, part) in session.streams[turn.stream].parts(turn.turn).enumerate() {
            if part.begins_message {
                wire.push(if number == 0 { b"" } else { b"\"}," });
                wire.push(match part.role {
                    Role::System => br#"{"role":"system","content":""#,
                    Role::User => br#"{"role":"user","content":""#,
                    Role::Assistant => br#"{"role":"assistant","content":""#,
                });
            }
            if let Some(marker) = marker.take_if(|_| part.role == Role::User) {
                wire.push(format!("[rid:{marker:012x}]\\n\\n").as_bytes());
            }
            self.pool.push(wire, part.content, session.block_size, index, turn.stream);
        }
    }

    /// A JSON object.
    fn other_keys(&self, ticket: &Ticket) -> String {
        let mut keys = self.common_keys.clone();
        keys.insert(OUTPUT_KEY.to_owned(), ticket.max_tokens.into());
        if let Some(timeout) = self.affinity.dynamo_session_timeout {
            let (id, stream) = (ticket.turn, &self.corpus.sessions[ticket.session].streams[ticket.turn.stream]);
            let session_id = self.identity.stream(ticket.play, id.stream);
            let control = if id.turn + 1 == stream.turns.len() {
                json!({"session_id": session_id, "action": "close"})
            } else {
                json!({"session_id": session_id, "action": "bind", "timeout": timeout.as_secs()})
            };
            let mut extensions = keys.get("nvext").and_then(Value::as_object).cloned().unwrap_or_default();
            extensions.insert("session_control".to_owned(), control);
            keys.insert("nvext".to_owned(), extensions.into());
        }
        Value::Object(keys).to_string()
    }

    fn headers(&self, ticket: &Ticket) -> String {
        let Affinity { dynamo_header, smg_header, session_header, .. } = self.affinity;
        let [own, root] = [ticket.turn.stream, 0].map(|stream| self.identity.stream(ticket.play, stream));
        let headers = [
            ("X-Request-ID", true, self.identity.request(ticket.number)),
            ("X-Correlation-ID", true, own),
            ("X-Dynamo-Session-ID", dynamo_header, own),
            ("X-Dynamo-Parent-Session-ID", dynamo_header && ticket.turn.stream != 0, root),
            ("X-SMG-Routing-Key", smg_header, own),
            ("X-Session-ID", session_header, own),
        ];
        headers.into_iter().filter(|header| header.1).fold(String::new(), |mut lines, (name, _, value)| {
            let _ = write!(lines, "{name}: {value}\r\n");
            lines
        })
    }
}
