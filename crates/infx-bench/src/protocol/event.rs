//! The JSON of one streamed event.

use std::borrow::Cow;
use std::fmt;

use serde::de::{IgnoredAny, Visitor};
use serde::{Deserialize, Deserializer as _};
use serde_json::value::RawValue;

/// An event of either API. Text stays as it was written, so that it is unescaped only if needed.
#[derive(Debug, Deserialize)]
pub(super) struct Event<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    pub(super) usage: Option<Usage>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    object: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    system_fingerprint: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Usage {
    pub(super) prompt_tokens: Option<u32>,
    pub(super) completion_tokens: Option<u32>,
    pub(super) prompt_tokens_details: Option<PromptDetails>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct PromptDetails {
    pub(super) cached_tokens: Option<u32>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Choice<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    delta: Option<Delta<'a>>,
    finish_reason: Option<&'a RawValue>,
}

#[derive(Debug, Deserialize)]
struct Delta<'a> {
    role: Option<IgnoredAny>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    reasoning: Option<&'a RawValue>,
    reasoning_content: Option<&'a RawValue>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
}

#[derive(Debug, Deserialize)]
struct ToolCall<'a> {
    #[serde(borrow)]
    function: Option<Function<'a>>,
}

#[derive(Debug, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
}

impl<'a> Event<'a> {
    pub(super) fn first_choice(&self) -> Option<&Choice<'a>> {
        self.choices.as_ref()?.first()
    }

    /// The message of `{"error": …}`, or of the older `{"object": "error", "message": …}`.
    pub(super) fn error(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Described {
            message: String,
        }
        let flat = || self.message.or(self.object).filter(|_| string(self.object) == Some("error"));
        let json = self.error.or_else(flat)?.get();
        let described = serde_json::from_str(json).map(|Described { message }| message);
        Some(described.or_else(|_| serde_json::from_str(json)).unwrap_or_else(|_| json.to_owned()))
    }

    pub(super) fn is_simulated(&self) -> bool {
        string(self.system_fingerprint) == Some(super::SIMULATOR_NAME)
    }
}

impl<'a> Choice<'a> {
    /// The generated text, still escaped: reasoning, then content, then tool calls. Pieces may be empty.
    pub(super) fn texts(&self) -> impl Iterator<Item = &'a str> {
        let delta = self.delta.as_ref();
        // Some servers send the same reasoning under both names.
        let reasoning = delta.and_then(|delta| {
            string(delta.reasoning).filter(|text| !text.is_empty()).or(string(delta.reasoning_content))
        });
        let functions = self.tool_calls().iter().filter_map(|call| call.function.as_ref());
        let calls = functions.flat_map(|function| [string(function.name), string(function.arguments)]);
        [string(self.text), reasoning, delta.and_then(|delta| string(delta.content))].into_iter().chain(calls).flatten()
    }

    pub(super) fn calls_a_tool(&self) -> bool {
        !self.tool_calls().is_empty()
    }

    pub(super) fn announces_role(&self) -> bool {
        self.delta.as_ref().is_some_and(|delta| delta.role.is_some())
    }

    pub(super) fn finish_reason(&self) -> Option<&'a str> {
        string(self.finish_reason).filter(|reason| !reason.is_empty())
    }

    fn tool_calls(&self) -> &[ToolCall<'a>] {
        self.delta.as_ref().and_then(|delta| delta.tool_calls.as_deref()).unwrap_or_default()
    }
}

/// What stands between the quotes, if the value is a string.
fn string(value: Option<&RawValue>) -> Option<&str> {
    value?.get().strip_prefix('"')?.strip_suffix('"')
}

/// The text of a JSON string's inside. Half a surrogate pair becomes replacement characters.
pub(super) fn unescape(escaped: Vec<u8>) -> String {
    struct Lossy;
    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    let quoted = [b"\"", &escaped[..], b"\""].concat();
    let text = serde_json::Deserializer::from_slice(&quoted).deserialize_bytes(Lossy);
    text.unwrap_or_else(|_| String::from_utf8_lossy(&escaped).into_owned())
}

/// `bytes` as text. The SSE standard replaces what is not UTF-8.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The bytes around the text of a token event.
///
/// A stream's token events differ only in their text. An event that has the same bytes around a
/// valid string means the same as the one parsed before, so two comparisons replace parsing it.
#[derive(Debug, Default)]
pub(super) struct Pattern {
    around: Vec<u8>,
    text_at: usize,
}

impl Pattern {
    /// Remembers `event`, of which `text` is a slice.
    pub(super) fn learn(&mut self, event: &str, text: &str) {
        self.text_at = text.as_ptr().addr() - event.as_ptr().addr();
        self.around.clear();
        self.around.reserve_exact(event.len() - text.len());
        self.around.extend_from_slice(&event.as_bytes()[..self.text_at]);
        self.around.extend_from_slice(&event.as_bytes()[self.text_at + text.len()..]);
    }

    /// The escaped text of `event`, if it differs from the remembered one in nothing else.
    #[inline]
    pub(super) fn text_of<'a>(&self, event: &'a [u8]) -> Option<&'a [u8]> {
        let (before, after) = self.around.split_at(self.text_at);
        let text = event.strip_prefix(before)?.strip_suffix(after)?;
        (!before.is_empty() && !text.is_empty() && is_string_inside(text)).then_some(text)
    }
}

#[inline]
fn is_string_inside(text: &[u8]) -> bool {
    let mut rest = text;
    loop {
        rest = match rest {
            [] => return text.is_ascii() || str::from_utf8(text).is_ok(),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
            [b'\\', b'u', a, b, c, d, rest @ ..] if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()) => rest,
            [b'\\' | b'"' | 0..0x20, ..] => return false,
            [_, rest @ ..] => rest,
        };
    }
}
