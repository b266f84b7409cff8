//! The flags of `infx-bench run`: those of InferenceX's `benchmark_serving.py`, and a few more.
//!
//! The aliases are prefixes that are unique there, and that a flag of ours would make ambiguous.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, value_parser};
use infx_bench::workload::RandomWorkload;
use serde::Serialize;

use crate::values::{positive_seconds, seconds};

const BACKENDS: [&str; 6] = ["vllm", "openai", "sglang", "lmdeploy", "scalellm", "openai-chat"];
const REFUSED_BACKENDS: [&str; 3] = ["tgi", "tensorrt-llm", "deepspeed-mii"];

/// Send random prompts to a server, and report its throughput and latency.
///
/// It takes the flags of InferenceX's benchmark_serving.py, with hyphens or underscores, and writes
/// the same result file. The API key is read from OPENAI_API_KEY.
#[derive(Debug, Args, Serialize)]
#[command(
    args_override_self = true,
    infer_long_args = true,
    allow_negative_numbers = true,
    mut_args = with_underscores,
    after_help = "Example:\n  infx-bench run --model Qwen/Qwen3-8B --base-url http://127.0.0.1:8000 --ignore-eos \\\n    \
                  --random-input-len 8192 --random-output-len 1024 --random-range-ratio 0.8 \\\n    \
                  --num-prompts 640 --max-concurrency 64 --num-warmups 128 --save-result"
)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    #[serde(flatten)]
    pub server: Server,
    #[command(flatten)]
    #[serde(flatten)]
    pub prompts: Prompts,
    /// The most requests in flight [default: no limit]
    #[arg(long, value_name = "N", value_parser = one_concurrency, help_heading = "Load")]
    pub max_concurrency: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    pub load: Load,
    #[command(flatten)]
    #[serde(flatten)]
    pub results: Results,
    #[command(flatten)]
    #[serde(skip)]
    _without_effect: WithoutEffect,
}

#[derive(Debug, Args, Serialize)]
#[command(next_help_heading = "Server")]
pub(crate) struct Server {
    /// The model: its name in requests and in the result, and the default tokenizer
    #[arg(long)]
    pub model: String,
    /// The model's name in requests only
    #[arg(long, value_name = "NAME", aliases = ["ser", "serv", "serve"])]
    pub served_model_name: Option<String>,
    /// openai-chat speaks the chat API, and the others the completions API
    #[arg(long, default_value = "vllm", value_parser = backend())]
    pub backend: String,
    /// The server's URL, in place of --host and --port
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The server's host
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
    /// The server's port
    #[arg(long, default_value_t = 8000)]
    pub port: u16,
    /// Appended to the URL [default: /v1/completions, or /v1/chat/completions for openai-chat]
    #[arg(long, value_name = "PATH")]
    pub endpoint: Option<String>,
    /// Wait until the server can serve the model, for at most this long [default: 7200]
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "7200", value_parser = seconds)]
    #[serde(skip)]
    pub wait_ready: Option<Duration>,
    /// Stop as soon as this process is gone
    #[arg(long, value_name = "PID", value_parser = value_parser!(u32).range(1..))]
    #[serde(skip)]
    pub server_pid: Option<u32>,
    /// How often to sample the server's /metrics; 0 never does
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    #[serde(skip)]
    pub server_metrics_interval: Duration,
    /// Call /start_profile and /stop_profile around the measurement
    #[arg(long)]
    pub profile: bool,
}

impl Server {
    pub(crate) fn name_in_requests(&self) -> &str {
        self.served_model_name.as_ref().filter(|name| !name.is_empty()).unwrap_or(&self.model)
    }
}

#[derive(Debug, Args, Serialize)]
#[command(next_help_heading = "Prompts")]
pub(crate) struct Prompts {
    /// The kind of prompts
    #[arg(long, value_name = "NAME", default_value = "random", value_parser = ["random"])]
    pub dataset_name: String,
    /// How many requests to measure [default: 1000, or no limit with --duration]
    #[arg(long, value_name = "N")]
    #[serde(serialize_with = "or_default_prompts")]
    pub num_prompts: Option<usize>,
    /// The most tokens in a prompt
    #[arg(long, value_name = "N", default_value_t = 1024)]
    pub random_input_len: usize,
    /// The most tokens to ask for
    #[arg(long, value_name = "N", default_value_t = 128)]
    pub random_output_len: usize,
    /// The shortest length over the longest: 1 fixes the lengths
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    pub random_range_ratio: f64,
    /// Tokens that all prompts begin with, on top of the input length
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub random_prefix_len: usize,
    /// Make the prompts that benchmark_serving.py makes with this many workers; 0 means 8
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub random_num_workers: isize,
    /// Decides prompts, arrival times and LoRA choices
    #[arg(long, default_value_t = 0)]
    pub seed: u32,
    /// A folder, a hub id, or builtin [default: the model]
    #[arg(long, value_name = "NAME")]
    pub tokenizer: Option<String>,
    /// Accepted for compatibility: the tokenizer's own files always decide
    #[arg(long, value_name = "MODE", default_value = "auto", value_parser = ["auto", "slow", "mistral", "custom", "deepseek_v4"])]
    pub tokenizer_mode: String,
    /// Accepted for compatibility: a model's code is never run
    #[arg(long)]
    pub trust_remote_code: bool,
    /// Wrap each prompt in the tokenizer's chat template
    #[arg(long)]
    pub use_chat_template: bool,
    /// Use DeepSeek-V4's framing as the chat template
    #[arg(long, requires = "use_chat_template")]
    pub dsv4: bool,
    /// Ask the server to generate the full length
    #[arg(long, alias = "i")]
    pub ignore_eos: bool,
    /// Sent to the completions API
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub best_of: u32,
    /// Ask the completions API for this many log probabilities per token
    #[arg(long, value_name = "N")]
    pub logprobs: Option<u32>,
    /// Each measured request names one of these, at random, as its model
    #[arg(long, value_name = "NAME", num_args = 1.., action = clap::ArgAction::Set)]
    pub lora_modules: Vec<String>,
}

#[derive(Debug, Args, Serialize)]
#[command(next_help_heading = "Load")]
pub(crate) struct Load {
    /// Mean requests per second; inf sends each as soon as the cap allows
    #[arg(long, value_name = "X", default_value_t = f64::INFINITY)]
    pub request_rate: f64,
    /// The gamma shape of the gaps between requests: 1 is Poisson, less is burstier
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    pub burstiness: f64,
    /// Stop sending after this long, and let the requests in flight finish
    #[arg(long, value_name = "SECONDS", value_parser = positive_seconds)]
    #[serde(skip)]
    pub duration: Option<Duration>,
    /// Copies of the first request to send, and discard, before measuring
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=10_000_000))]
    pub num_warmups: u32,
    /// Open a connection for each request, and count that in its latency
    #[arg(long)]
    pub connection_per_request: bool,
    /// Fail a stream that has had no token for this long
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = positive_seconds)]
    #[serde(skip)]
    pub idle_timeout: Duration,
    /// Event loops [default: one a core, or one for each 32 streams if that is fewer]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Debug, Args, Serialize)]
#[command(next_help_heading = "Results")]
pub(crate) struct Results {
    /// The latencies to report
    #[arg(long, value_name = "LIST", default_value = "ttft,tpot,itl,e2el")]
    pub percentile_metrics: String,
    /// The percentiles to report
    #[arg(long, value_name = "LIST", default_value = "90,99,99.9")]
    pub metric_percentiles: String,
    /// Also report the rate of requests within these limits on ttft, tpot or e2el
    #[arg(long, value_name = "METRIC:MS", num_args = 1.., action = clap::ArgAction::Set)]
    pub goodput: Vec<String>,
    /// Write the result file
    #[arg(long, aliases = ["save-r", "save-re", "save_r", "save_re"])]
    pub save_result: bool,
    /// Put each request's times, text and error in the result file
    #[arg(long)]
    pub save_detailed: bool,
    /// The folder of the result file, which must exist
    #[arg(long, value_name = "DIR")]
    pub result_dir: Option<String>,
    /// The result file [default: BACKEND-RATEqps-concurrencyN-MODEL-DATE.json]
    #[arg(long, value_name = "FILE")]
    pub result_filename: Option<String>,
    /// More keys for the result file
    #[arg(long, value_name = "KEY=VALUE", num_args = 0.., action = clap::ArgAction::Set)]
    pub metadata: Vec<String>,
    /// Write a line of JSON for each request to this file
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub save_requests: Option<PathBuf>,
    /// Show no progress bar
    #[arg(long)]
    pub disable_tqdm: bool,
}

/// Flags that benchmark_serving.py takes and ignores.
#[derive(Debug, Args)]
struct WithoutEffect {
    #[arg(long, hide = true)]
    use_beam_search: bool,
    #[arg(long, hide = true)]
    dataset_path: Option<String>,
    #[arg(long, hide = true)]
    sonnet_input_len: Option<i64>,
    #[arg(long, hide = true)]
    sonnet_output_len: Option<i64>,
    #[arg(long, hide = true)]
    sonnet_prefix_len: Option<i64>,
    #[arg(long, hide = true)]
    sharegpt_output_len: Option<i64>,
    #[arg(long, hide = true)]
    hf_subset: Option<String>,
    #[arg(long, hide = true)]
    hf_split: Option<String>,
    #[arg(long, hide = true)]
    hf_output_len: Option<i64>,
}

fn one_concurrency(text: &str) -> Result<usize, String> {
    if text.contains(',') {
        return Err(
            "a run has one concurrency; `infx-bench sweep` takes this list, and the same workload flags".to_owned()
        );
    }
    text.parse().map_err(|error: std::num::ParseIntError| error.to_string())
}

fn or_default_prompts<S: serde::Serializer>(count: &Option<usize>, serializer: S) -> Result<S::Ok, S::Error> {
    count.unwrap_or(RandomWorkload::default().num_prompts).serialize(serializer)
}

/// vLLM's argument parser takes an underscore for any hyphen in a flag's name, and scripts rely on it.
pub(crate) fn with_underscores(arg: Arg) -> Arg {
    let long = arg.get_long().unwrap_or_default().to_owned();
    let mut words = long.split('-');
    let mut spellings = Vec::from_iter(words.next().map(str::to_owned));
    for word in words {
        spellings = spellings.iter().flat_map(|start| ['-', '_'].map(|mark| format!("{start}{mark}{word}"))).collect();
    }
    // The definition of the flags lives as long as the program.
    arg.aliases(spellings.into_iter().skip(1).map(|spelling| &*spelling.leak()))
}

fn backend() -> impl TypedValueParser<Value = String> {
    let refused = REFUSED_BACKENDS.map(|name| PossibleValue::new(name).hide(true));
    PossibleValuesParser::new(BACKENDS.map(PossibleValue::new).into_iter().chain(refused)).try_map(|name| {
        if REFUSED_BACKENDS.contains(&name.as_str()) {
            return Err(format!("{name}'s own API is not supported; use its OpenAI API, with --backend openai"));
        }
        Ok(name)
    })
}
