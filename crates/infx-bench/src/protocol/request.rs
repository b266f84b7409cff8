//! Request bodies, as InferenceX's client writes them.

use serde::Serialize;

use crate::json::like_python;

/// Which of OpenAI's two streaming APIs to speak.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// `/v1/completions`.
    #[default]
    Completions,
    /// `/v1/chat/completions`.
    Chat,
}

/// What the bodies of a run's requests have in common.
#[derive(Clone, Debug)]
pub struct BodyTemplate {
    api: Api,
    /// The model's name on the wire.
    pub model: String,
    /// Sent to the completions API only, and not if it is 1: SGLang's gateway refuses the key beside a stream.
    pub best_of: u32,
    /// Sent to the completions API only.
    pub logprobs: Option<u32>,
    /// Asks the server to generate the full length.
    pub ignore_eos: bool,
}

impl BodyTemplate {
    /// Bodies for this API and model, with nothing optional.
    pub fn new(api: Api, model: impl Into<String>) -> Self {
        Self { api, model: model.into(), best_of: 1, logprobs: None, ignore_eos: false }
    }

    /// The JSON of one request. `adapter`, the name of a LoRA module, takes the model's place.
    pub fn body(&self, prompt: &str, max_tokens: usize, adapter: Option<&str>) -> Vec<u8> {
        like_python(self.fields(prompt, max_tokens, adapter))
    }

    /// The JSON that starts a server's profiler: an ordinary request, and SGLang's options.
    pub(crate) fn profiler_body(&self, prompt: &str, max_tokens: usize) -> Vec<u8> {
        let request = self.fields(prompt, max_tokens, None);
        like_python(ProfilerBody { request, num_steps: 1, merge_profiles: true, profile_by_stage: true })
    }

    fn fields<'a>(&'a self, prompt: &'a str, max_tokens: usize, adapter: Option<&'a str>) -> Body<'a> {
        let Self { best_of, logprobs, ignore_eos, .. } = *self;
        let best_of = Some(best_of).filter(|&count| count != 1);
        let prompt = match self.api {
            Api::Completions => Prompt::Completions { prompt, temperature: 0.0, best_of, max_tokens, logprobs },
            Api::Chat => Prompt::Chat {
                messages: [Message { role: "user", content: prompt }],
                temperature: 0.0,
                max_completion_tokens: max_tokens,
            },
        };
        let stream_options = StreamOptions { include_usage: true };
        Body { model: adapter.unwrap_or(&self.model), prompt, stream: true, stream_options, ignore_eos }
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(flatten)]
    prompt: Prompt<'a>,
    stream: bool,
    stream_options: StreamOptions,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ignore_eos: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Prompt<'a> {
    Completions {
        prompt: &'a str,
        temperature: f64,
        #[serde(skip_serializing_if = "Option::is_none")]
        best_of: Option<u32>,
        max_tokens: usize,
        logprobs: Option<u32>,
    },
    Chat {
        messages: [Message<'a>; 1],
        temperature: f64,
        max_completion_tokens: usize,
    },
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'a str,
    content: &'a str,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
struct ProfilerBody<'a> {
    #[serde(flatten)]
    request: Body<'a>,
    num_steps: u32,
    merge_profiles: bool,
    profile_by_stage: bool,
}
