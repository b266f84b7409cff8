//! The flags of `infx-bench replay`: those that InferenceX passes to `aiperf profile`, and a few more.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::FalseyValueParser;
use clap::{Args, ValueEnum, value_parser};
use infx_bench::replay::SCENARIO;
use serde_json::{Map, Value};

use crate::values::{number_in, positive_seconds, seconds};

/// Replay recorded coding sessions against a chat server, or describe them.
///
/// It takes the flags that InferenceX passes to `aiperf profile`, and writes the same files. The API key
/// is read from OPENAI_API_KEY.
#[derive(Debug, Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:\n  infx-bench replay --input-file traces --dry-run\n  \
                  infx-bench replay --input-file traces --url http://127.0.0.1:8000 --model Qwen/Qwen3-8B \\\n    \
                  --concurrency 16 --benchmark-duration 1200"
)]
pub(crate) struct ReplayArgs {
    #[command(flatten)]
    pub corpus: CorpusArgs,
    /// Describe the corpus, and send nothing
    #[arg(long, help_heading = "Corpus")]
    pub dry_run: bool,
    /// How to print the description
    #[arg(long, value_enum, default_value_t = Format::Human, requires = "dry_run", help_heading = "Corpus")]
    pub format: Format,
    #[command(flatten)]
    pub server: ServerArgs,
    #[command(flatten)]
    pub load: LoadArgs,
    #[command(flatten)]
    pub results: ResultArgs,
    #[command(flatten)]
    _without_effect: WithoutEffect,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Corpus")]
pub(crate) struct CorpusArgs {
    /// A folder of *.json traces, one such file, or a .jsonl file
    #[arg(long, value_name = "PATH", required_unless_present = "public_dataset", conflicts_with = "public_dataset")]
    pub input_file: Option<PathBuf>,
    /// A corpus on the hub: a name such as semianalysis_cc_traces_weka_062126, or OWNER/NAME
    #[arg(long, value_name = "NAME")]
    pub public_dataset: Option<String>,
    /// Drop each trace that has a call with more tokens, in and out together
    #[arg(long, value_name = "N")]
    pub max_context_length: Option<NonZeroUsize>,
    /// Keep only the first so many of the other traces
    #[arg(long, value_name = "N")]
    pub num_dataset_entries: Option<NonZeroUsize>,
}

impl CorpusArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.input_file.is_some() || self.public_dataset.is_some()
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Format {
    Human,
    Json,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Server")]
pub(crate) struct ServerArgs {
    /// The server's URL
    #[arg(long, default_value = "http://localhost:8000")]
    pub url: String,
    /// Appended to the URL
    #[arg(long, value_name = "PATH", default_value = "/v1/chat/completions")]
    pub endpoint: String,
    /// The model's name in requests, and the default tokenizer
    #[arg(long, required_unless_present = "dry_run")]
    pub model: Option<String>,
    /// A folder, a hub id, or builtin [default: the model]
    #[arg(long, value_name = "NAME")]
    pub tokenizer: Option<String>,
    /// More keys for each request's body; a value that is JSON, such as true or 0.6, keeps its type
    #[arg(long, value_name = "KEY:VALUE", num_args = 1.., value_parser = extra_input)]
    pub extra_inputs: Vec<Map<String, Value>>,
    /// Bind each conversation to a Dynamo worker, through nvext.session_control
    #[arg(long)]
    pub use_dynamo_conv_aware_routing: bool,
    /// How long such a binding lasts
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = positive_seconds)]
    pub dynamo_session_timeout_seconds: Duration,
    /// Name each conversation in X-Dynamo-Session-ID
    #[arg(long, env = "AIPERF_HTTP_X_DYNAMO_SESSION_ID_FROM_CORRELATION_ID", value_parser = FalseyValueParser::new())]
    pub dynamo_session_header: bool,
    /// Name each conversation in X-SMG-Routing-Key
    #[arg(long, env = "AIPERF_HTTP_X_SMG_ROUTING_KEY_FROM_CORRELATION_ID", value_parser = FalseyValueParser::new())]
    pub smg_routing_header: bool,
    /// Name each conversation in X-Session-ID
    #[arg(long, env = "AIPERF_HTTP_X_SESSION_ID_FROM_CORRELATION_ID", value_parser = FalseyValueParser::new())]
    pub session_header: bool,
    /// Wait until the server can serve the model, for at most this long [default: 7200]
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "7200", value_parser = seconds)]
    pub wait_ready: Option<Duration>,
    /// Stop as soon as this process is gone
    #[arg(long, value_name = "PID", value_parser = value_parser!(u32).range(1..))]
    pub server_pid: Option<u32>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Load")]
pub(crate) struct LoadArgs {
    /// Lanes: how many sessions are played at once
    #[arg(long, value_name = "N", default_value = "1")]
    pub concurrency: NonZeroUsize,
    /// How long measured requests are sent for
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = positive_seconds)]
    pub benchmark_duration: Duration,
    /// How long those in flight then have to finish
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub benchmark_grace_period: Duration,
    /// Decides where lanes start
    #[arg(long, value_name = "N", default_value_t = 42)]
    pub random_seed: u64,
    /// A lane starts at least this far through its first session's time
    #[arg(long, value_name = "X", default_value_t = 0.25, value_parser = share)]
    pub trajectory_start_min_ratio: f64,
    /// And at most this far
    #[arg(long, value_name = "X", default_value_t = 0.75, value_parser = share)]
    pub trajectory_start_max_ratio: f64,
    /// Turns that each lane sends, without pauses, before the measurement
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub warmup_requests_per_lane: u32,
    /// How long the last of those have to finish
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = seconds)]
    pub warmup_grace_period: Duration,
    /// The longest that a session stays idle
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds)]
    pub trace_idle_gap_cap_seconds: Duration,
    /// End the run when more than this share of its requests has failed
    #[arg(long, value_name = "X", default_value_t = 0.1, value_parser = share)]
    pub failed_request_threshold: f64,
    /// Refuse a local corpus, or a run under 900 seconds
    #[arg(long, value_name = "NAME", value_parser = [SCENARIO])]
    pub scenario: Option<String>,
    /// Run whatever the scenario says, and mark the result as no valid submission
    #[arg(long)]
    pub unsafe_override: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct ResultArgs {
    /// The folder for the files; an earlier replay's there are replaced
    #[arg(long, value_name = "DIR", default_value = "results/aiperf_artifacts", alias = "artifact-dir")]
    pub output_artifact_dir: PathBuf,
    /// Scrape these too, besides the server's own /metrics
    #[arg(long, value_name = "URL", num_args = 1.., value_delimiter = ',')]
    pub server_metrics: Vec<String>,
    /// How often to scrape; 0 never does
    #[arg(long, value_name = "SECONDS", default_value = "0.333", value_parser = seconds)]
    #[arg(env = "AIPERF_SERVER_METRICS_COLLECTION_INTERVAL")]
    pub server_metrics_interval: Duration,
    /// The length of a time slice of the scraped metrics
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = positive_seconds)]
    pub slice_duration: Duration,
    /// Between progress lines; 0 prints none
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub stats_interval: Duration,
}

/// AIPerf's flags that ask for what a replay always does, or for what it has no use for.
#[derive(Debug, Args)]
struct WithoutEffect {
    #[arg(long, hide = true, value_parser = ["chat"])]
    endpoint_type: Option<String>,
    #[arg(long, hide = true, value_parser = ["weka_trace"])]
    custom_dataset_type: Option<String>,
    #[arg(long, hide = true)]
    streaming: bool,
    #[arg(long, hide = true)]
    use_server_token_count: bool,
    #[arg(long, hide = true)]
    no_gpu_telemetry: bool,
    #[arg(long, hide = true)]
    apply_chat_template: bool,
    #[arg(long, hide = true)]
    tokenizer_trust_remote_code: bool,
}

fn share(text: &str) -> Result<f64, String> {
    number_in(text, 0.0, 1.0)
}

/// `KEY:VALUE`, or a JSON object.
fn extra_input(text: &str) -> Result<Map<String, Value>, String> {
    if text.starts_with('{') {
        return serde_json::from_str(text).map_err(|error| error.to_string());
    }
    let (key, value) = text.split_once(':').filter(|(key, _)| !key.is_empty()).ok_or("it must be KEY:VALUE")?;
    Ok(Map::from_iter([(key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into()))]))
}
