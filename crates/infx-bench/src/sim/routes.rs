//! What each path does.

use std::rc::Rc;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::engine::Engine;
use super::generation::{Api, Params};
use super::http::{Request, Response};
use super::prompt::Prompt;
use crate::protocol::SIMULATOR_NAME;
use crate::tokenizer::Tokenizer;

const DEFAULT_TOKENS: usize = 16;
const MAX_TOKENS: usize = 1 << 24;

pub(super) enum Action {
    Respond(Response),
    Generate(Params),
}

pub(super) fn route(request: &Request, engine: &Engine, tokenizer: &Arc<Tokenizer>) -> Action {
    let settings = &engine.settings;
    let api = match (request.method.as_str(), request.path.as_str()) {
        ("POST", "/v1/completions") => Api::Completions,
        ("POST", "/v1/chat/completions") => Api::Chat,
        ("POST", "/generate") => Api::Generate,
        other => return Action::Respond(answer(other, engine)),
    };
    if settings.api_key.is_some() && request.bearer != settings.api_key {
        return Action::Respond(Response::error("401 Unauthorized", "the API key is missing or wrong"));
    }
    match params(api, &request.body, tokenizer) {
        Ok(params) if settings.prefill_only => Action::Generate(Params { tokens: 1, ..params }),
        Ok(params) => Action::Generate(params),
        Err(reason) => Action::Respond(Response::error("400 Bad Request", &reason)),
    }
}

fn answer((method, path): (&str, &str), engine: &Engine) -> Response {
    match (method, path) {
        ("GET" | "HEAD", "/health" | "/health_generate") | ("POST", "/start_profile" | "/stop_profile") => {
            Response::text(String::new())
        }
        ("GET" | "HEAD", "/metrics") => Response::text(engine.metrics()),
        ("GET" | "HEAD", "/v1/models") => {
            let model = json!({"id": engine.settings.model, "object": "model", "owned_by": SIMULATOR_NAME});
            Response::json(&json!({"object": "list", "data": [model]}))
        }
        _ => Response::error("404 Not Found", &format!("there is no {method} {path}")),
    }
}

/// The fields that matter, of all three APIs.
#[derive(Deserialize)]
struct Body {
    model: Option<String>,
    #[serde(alias = "messages", alias = "text", alias = "input_ids")]
    prompt: Value,
    max_tokens: Option<usize>,
    max_completion_tokens: Option<usize>,
    sampling_params: Option<SamplingParams>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
}

#[derive(Deserialize)]
struct SamplingParams {
    max_new_tokens: Option<usize>,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

fn params(api: Api, json: &[u8], tokenizer: &Arc<Tokenizer>) -> Result<Params, String> {
    let body: Body = serde_json::from_slice(json).map_err(|error| format!("cannot read the request: {error}"))?;
    let sampled = body.sampling_params.and_then(|sampling| sampling.max_new_tokens);
    let tokens = body.max_completion_tokens.or(body.max_tokens).or(sampled).unwrap_or(DEFAULT_TOKENS);
    if !(1..=MAX_TOKENS).contains(&tokens) {
        return Err(format!("max_tokens must be from 1 to {MAX_TOKENS}"));
    }
    Ok(Params {
        api,
        model: body.model,
        prompt: Rc::new(Prompt::new(body.prompt, Arc::clone(tokenizer))),
        tokens,
        streamed: body.stream == Some(true) && api != Api::Generate,
        with_usage: body.stream_options.and_then(|options| options.include_usage) == Some(true),
    })
}
