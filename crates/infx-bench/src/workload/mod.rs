//! What to send and when: random prompts, output lengths, arrival gaps and LoRA names.
//!
//! For the same settings and tokenizer, all of them equal those of InferenceX's `benchmark_serving.py`,
//! on any number of cores.
//!
//! ```
//! use infx_bench::tokenizer::Tokenizer;
//! use infx_bench::workload::RandomWorkload;
//!
//! let mut workload = RandomWorkload::default();
//! workload.num_prompts = 4;
//! workload.input_len = 64;
//! let requests = workload.generate(&Tokenizer::builtin())?;
//! assert!(requests.iter().all(|request| request.input_len == 64));
//! # Ok::<(), infx_bench::workload::WorkloadError>(())
//! ```

mod gamma;
mod plan;
mod prompt;
mod requests;
mod twister;

use std::time::Duration;

use self::requests::Requests;
use crate::tokenizer::{Tokenizer, TokenizerError};

const MAX_PROMPTS: usize = 10_000_000;
const MAX_TOKENS: usize = 100_000_000;
const MIN_RATE: f64 = 1e-6;

/// The settings of the `random` dataset. The defaults are those of the flags.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RandomWorkload {
    /// How many requests to make (`--num-prompts`).
    pub num_prompts: usize,
    /// The most tokens in a prompt, with its framing but without the prefix (`--random-input-len`).
    pub input_len: usize,
    /// The most tokens to ask for (`--random-output-len`).
    pub output_len: usize,
    /// The shortest length as a fraction of the longest: 1 fixes the lengths (`--random-range-ratio`).
    pub range_ratio: f64,
    /// How many tokens all prompts begin with (`--random-prefix-len`).
    pub prefix_len: usize,
    /// How many generators pad short prompts, or 0 for 8 (`--random-num-workers`).
    /// This changes the prompts, and not how many cores make them.
    pub padding_streams: usize,
    /// What is put around each prompt.
    pub framing: Framing,
    /// Decides every random choice (`--seed`).
    pub seed: u32,
    /// Mean requests per second; infinity leaves no gaps (`--request-rate`).
    pub request_rate: f64,
    /// The gamma shape of the gaps: 1 is a Poisson process, and less is burstier (`--burstiness`).
    pub burstiness: f64,
    /// Model names, of which each request gets one at random (`--lora-modules`).
    pub lora_modules: Vec<String>,
    /// Whether a benchmark with a duration goes on past `num_prompts`, in further rounds with other seeds.
    pub endless: bool,
}

/// What is put around a prompt's text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Framing {
    /// Nothing.
    #[default]
    Plain,
    /// The tokenizer's chat template, for one user message (`--use-chat-template`).
    ChatTemplate,
    /// A DeepSeek-V4 user turn in thinking mode, for which the model ships no template (`--dsv4`).
    DeepSeekV4,
}

/// One request of a workload. For prompts of your own, start from `default()`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The text to send, framing included.
    pub prompt: String,
    /// How many tokens `prompt` has, without any that the tokenizer would add by itself.
    pub input_len: usize,
    /// How many tokens to ask for.
    pub output_len: usize,
    /// How long after this request the next one is due.
    pub gap: Duration,
    /// The model to name in place of the run's own.
    pub lora: Option<String>,
}

/// Why a workload could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorkloadError {
    /// A setting is out of range.
    #[error("{flag} must be {expected}, not {found}")]
    Setting {
        /// The flag that holds the setting.
        flag: &'static str,
        /// The values it may have.
        expected: String,
        /// The value it has.
        found: String,
    },
    /// The tokenizer or its chat template failed.
    #[error(transparent)]
    Tokenizer(#[from] TokenizerError),
}

impl Default for RandomWorkload {
    fn default() -> Self {
        Self {
            num_prompts: 1000,
            input_len: 1024,
            output_len: 128,
            range_ratio: 1.0,
            prefix_len: 0,
            padding_streams: 0,
            framing: Framing::Plain,
            seed: 0,
            request_rate: f64::INFINITY,
            burstiness: 1.0,
            lora_modules: Vec::new(),
            endless: false,
        }
    }
}

impl RandomWorkload {
    /// Checks what can be checked without a tokenizer. [`generate`](Self::generate) does so too.
    pub fn validate(&self) -> Result<(), WorkloadError> {
        let Self { num_prompts, range_ratio, request_rate, burstiness, .. } = *self;
        require((1..=MAX_PROMPTS).contains(&num_prompts), "--num-prompts", format!("1 to {MAX_PROMPTS}"), num_prompts)?;
        for (flag, len) in [
            ("--random-input-len", self.input_len),
            ("--random-output-len", self.output_len),
            ("--random-prefix-len", self.prefix_len),
        ] {
            require(len <= MAX_TOKENS, flag, format!("at most {MAX_TOKENS}"), len)?;
        }
        let ratios = "0 to 1 (the shortest length over the longest)";
        require((0.0..=1.0).contains(&range_ratio), "--random-range-ratio", ratios, range_ratio)?;
        require(request_rate >= MIN_RATE, "--request-rate", format!("at least {MIN_RATE}, or inf"), request_rate)?;
        require(burstiness > 0.0 && burstiness.is_finite(), "--burstiness", "a finite number above 0", burstiness)
    }

    /// Makes `num_prompts` requests, in the order they are to be sent, on all cores.
    pub fn generate(&self, tokenizer: &Tokenizer) -> Result<Vec<Request>, WorkloadError> {
        self.requests(tokenizer)?.take(self.num_prompts).collect()
    }

    /// The same requests, made a batch at a time.
    pub(crate) fn requests<'a>(&self, tokenizer: &'a Tokenizer) -> Result<Requests<'a>, WorkloadError> {
        self.validate()?;
        Ok(Requests::new(self.clone(), tokenizer, self.text_len(tokenizer)?))
    }

    /// How much of the input length the framing leaves for text.
    fn text_len(&self, tokenizer: &Tokenizer) -> Result<usize, WorkloadError> {
        let overhead = match self.framing {
            Framing::Plain => 0,
            framing => tokenizer.count(&framing.apply(tokenizer, "a".to_owned())?)?.saturating_sub(1),
        };
        let expected = format!("at least the {overhead} tokens that the chat template takes");
        require(self.input_len >= overhead, "--random-input-len", expected, self.input_len)?;
        Ok(self.input_len - overhead)
    }
}

impl Framing {
    fn apply(self, tokenizer: &Tokenizer, text: String) -> Result<String, TokenizerError> {
        match self {
            Self::Plain => Ok(text),
            Self::ChatTemplate => tokenizer.apply_chat_template(&text),
            Self::DeepSeekV4 => Ok(["<｜begin▁of▁sentence｜><｜User｜>", &text, "<｜Assistant｜><think>"].concat()),
        }
    }
}

fn require(
    holds: bool,
    flag: &'static str,
    expected: impl Into<String>,
    found: impl ToString,
) -> Result<(), WorkloadError> {
    if holds {
        Ok(())
    } else {
        Err(WorkloadError::Setting { flag, expected: expected.into(), found: found.to_string() })
    }
}
