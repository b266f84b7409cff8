//! The reply to one request for tokens, written a step at a time.

use std::rc::Rc;

use serde_json::{Value, json};

use super::FaultKind;
use super::http::{Framing, Response};
use super::prompt::Prompt;
use crate::protocol::SIMULATOR_NAME;

/// Each is one token, to the built-in tokenizer and to most others.
const WORDS: [&str; 9] = [" the", " quick", " brown", " fox", " jumps", " over", " the", " lazy", " dog"];
pub(super) const INJECTED: &str = "an injected fault";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    Completions,
    Chat,
    /// SGLang's own `/generate`.
    Generate,
}

/// What a client asked for.
pub(super) struct Params {
    pub(super) api: Api,
    pub(super) model: Option<String>,
    pub(super) prompt: Rc<Prompt>,
    pub(super) tokens: usize,
    pub(super) streamed: bool,
    pub(super) with_usage: bool,
}

/// What follows a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Next {
    AnotherStep,
    Finished,
    Silence,
    HangUp,
}

pub(super) struct Generation {
    pub(super) params: Params,
    fault: Option<FaultKind>,
    framing: Framing,
    /// The JSON that every event begins with, up to its choices.
    opening: String,
    steps: usize,
    pub(super) generated: usize,
}

impl Generation {
    /// Writes the head of a stream at once, before the request is admitted, as real servers do.
    pub(super) fn begin(
        params: Params,
        number: usize,
        fault: Option<FaultKind>,
        framing: Framing,
        out: &mut Vec<u8>,
    ) -> Self {
        let object = match (params.api, params.streamed) {
            (Api::Chat, true) => "chat.completion.chunk",
            (Api::Chat, false) => "chat.completion",
            _ => "text_completion",
        };
        let model = Value::from(params.model.as_deref().unwrap_or_default());
        let created = jiff::Timestamp::now().as_second();
        let opening = format!(
            r#"{{"id":"cmpl-{number:032x}","object":"{object}","created":{created},"model":{model},"system_fingerprint":"{SIMULATOR_NAME}","choices":["#
        );
        if params.streamed {
            framing.begin_stream(out);
        }
        Self { params, fault, framing, opening, steps: 0, generated: 0 }
    }

    /// Generates the tokens of one step. `text` is scratch space.
    pub(super) fn step(&mut self, tokens_per_event: f64, text: &mut String, out: &mut Vec<u8>) -> Next {
        let (before, limit) = (self.generated, self.limit());
        self.generated = ((self.steps as f64 * tokens_per_event.max(1.0)) as usize).saturating_add(1).min(limit);
        self.steps += 1;
        if self.params.streamed && self.generated > before {
            text.clear();
            text.extend(words(before..self.generated));
            self.write_tokens(text, before == 0, self.finish_reason().filter(|_| self.generated == limit), out);
        }
        match self.fault {
            _ if self.generated < limit => return Next::AnotherStep,
            Some(FaultKind::Stall) => return Next::Silence,
            Some(FaultKind::Disconnect) => return Next::HangUp,
            _ if self.params.streamed => self.end_stream(out),
            _ => self.whole_response().write(self.framing, out),
        }
        Next::Finished
    }

    fn limit(&self) -> usize {
        match self.fault {
            None | Some(FaultKind::NoUsage) => self.params.tokens,
            Some(FaultKind::Empty) => 0,
            Some(_) => self.params.tokens.div_ceil(2),
        }
    }

    /// As JSON, if the reply ends properly.
    fn finish_reason(&self) -> Option<&'static str> {
        match self.fault {
            None | Some(FaultKind::NoUsage) => Some(r#""length""#),
            Some(FaultKind::ShortOutput) => Some(r#""stop""#),
            Some(_) => None,
        }
    }

    fn write_tokens(&self, text: &str, is_first: bool, finish_reason: Option<&str>, out: &mut Vec<u8>) {
        let (before, after) = match self.params.api {
            Api::Chat => (r#"{"index":0,"delta":{"content":""#, r#""},"logprobs":null,"finish_reason":"#),
            _ => (r#"{"index":0,"text":""#, r#"","logprobs":null,"finish_reason":"#),
        };
        if is_first && self.params.api == Api::Chat {
            let role = r#"{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}]}"#;
            self.framing.write_event(&[&self.opening, role], out);
        }
        self.framing.write_event(&[&self.opening, before, text, after, finish_reason.unwrap_or("null"), "}]}"], out);
    }

    fn end_stream(&self, out: &mut Vec<u8>) {
        if self.fault == Some(FaultKind::StreamError) {
            self.framing.write_event(&[&json!({"error": {"message": INJECTED, "code": 500}}).to_string()], out);
        }
        if let Some(usage) = self.usage().filter(|_| self.params.with_usage && self.finish_reason().is_some()) {
            self.framing.write_event(&[&self.opening, r#"],"usage":"#, &usage.to_string(), "}"], out);
        }
        if !matches!(self.fault, Some(FaultKind::Truncate | FaultKind::Empty)) {
            self.framing.write_event(&["[DONE]"], out);
        }
        self.framing.end_stream(out);
    }

    fn whole_response(&self) -> Response {
        let Some(finish_reason) = self.finish_reason().map(|json| json.trim_matches('"')) else {
            return Response::error("500 Internal Server Error", INJECTED);
        };
        let text: String = words(0..self.generated).collect();
        let mut choice = match self.params.api {
            Api::Generate => return Response::json(&json!({"text": text, "meta_info": self.usage()})),
            Api::Completions => json!({"index": 0, "text": text}),
            Api::Chat => json!({"index": 0, "message": {"role": "assistant", "content": text}}),
        };
        choice["finish_reason"] = finish_reason.into();
        Response::json(&format!(r#"{}{choice}],"usage":{}}}"#, self.opening, Value::from(self.usage())))
    }

    fn usage(&self) -> Option<Value> {
        let (prompt, completion) = (self.params.prompt.tokens(), self.generated);
        let mut usage =
            json!({"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion});
        if let Some(cached) = self.params.prompt.cached_tokens.get() {
            usage["prompt_tokens_details"] = json!({"cached_tokens": cached});
        }
        (self.fault != Some(FaultKind::NoUsage)).then_some(usage)
    }
}

fn words(positions: std::ops::Range<usize>) -> impl Iterator<Item = &'static str> {
    positions.map(|position| WORDS[position % WORDS.len()])
}
