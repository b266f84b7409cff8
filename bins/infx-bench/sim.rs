//! `infx-bench sim`: the simulated server.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Context;
use infx_bench::sim::{Exit, Fault, Settings, Simulator};
use infx_tools::{Outcome, output};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::run::load_tokenizer;
use crate::values::{milliseconds, number_in};

/// Serve the OpenAI APIs on a known schedule, with no model.
///
/// The first line on stdout is `listening on URL`. Results measured against it are marked as simulated.
#[derive(Debug, clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Example:\n  infx-bench sim --port 8000 --ttft-ms 100 --step-ms 20 --max-running 64 --fault truncate:50"
)]
pub(crate) struct SimArgs {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 8000)]
    port: u16,
    /// Write the port to this file once listening
    #[arg(long, value_name = "FILE")]
    port_file: Option<PathBuf>,
    /// The name at /v1/models; requests may name any
    #[arg(long, default_value = "sim")]
    model: String,
    /// The tokenizer that counts prompt tokens: builtin, a folder or a hub id
    #[arg(long, value_name = "NAME", default_value = infx_bench::tokenizer::BUILTIN)]
    tokenizer: String,
    /// Refuse requests that do not carry this key
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// From a request's admission to its first token
    #[arg(long, value_name = "MS", default_value = "20", value_parser = milliseconds, help_heading = "Schedule")]
    ttft_ms: Duration,
    /// Added to --ttft-ms for each 1,000 prompt tokens that are not in the prefix cache
    #[arg(long, value_name = "MS", default_value = "0", value_parser = milliseconds, help_heading = "Schedule")]
    prefill_ms_per_1k: Duration,
    /// Keep this many tokens of earlier prompts in a prefix cache [default: no cache]
    #[arg(long, value_name = "N", help_heading = "Schedule")]
    prefix_cache_tokens: Option<NonZeroUsize>,
    /// Between a stream's events; 0 is as fast as the client reads
    #[arg(long, value_name = "MS", default_value = "5", value_parser = milliseconds, help_heading = "Schedule")]
    step_ms: Duration,
    /// Added to --step-ms for each running request
    #[arg(long, value_name = "MS", default_value = "0", value_parser = milliseconds, help_heading = "Schedule")]
    step_ms_per_request: Duration,
    /// The most requests running; others queue [default: no limit]
    #[arg(long, value_name = "N", help_heading = "Schedule")]
    max_running: Option<NonZeroUsize>,
    /// Mean tokens in each event after the first; above 1 it is speculation
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = tokens_per_event, help_heading = "Schedule")]
    tokens_per_event: f64,
    /// The role behind a prefill/decode router; a prefill worker stops after the first token
    #[arg(long, value_name = "ROLE", value_parser = ["prefill", "decode"], help_heading = "Schedule")]
    disaggregation_mode: Option<String>,
    /// Answer 503 for this long after starting
    #[arg(long, value_name = "MS", default_value = "0", value_parser = milliseconds, help_heading = "Schedule")]
    startup_ms: Duration,

    /// Spoil every request, or each EVERYth: http-error, stream-error, truncate, empty, disconnect,
    /// stall, no-usage or short-output. May be repeated
    #[arg(long = "fault", value_name = "KIND[:EVERY]", help_heading = "Faults")]
    faults: Vec<Fault>,
    /// Exit with 1 when a request arrives after the first N
    #[arg(long, value_name = "N", help_heading = "Faults")]
    exit_after: Option<usize>,
}

fn tokens_per_event(text: &str) -> Result<f64, String> {
    number_in(text, 1.0, 1e6)
}

pub(crate) fn run(args: SimArgs) -> anyhow::Result<Outcome> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop)).context("cannot watch for signals")?;
    }
    let bound = Simulator::bind((args.host.as_str(), args.port), args.settings()?);
    let mut simulator = bound.with_context(|| format!("cannot listen on {}:{}", args.host, args.port))?;
    if let (Some(certificate), Some(key)) = (&args.tls_cert, &args.tls_key) {
        simulator =
            simulator.with_tls(&read(certificate)?, &read(key)?).context("cannot use --tls-cert and --tls-key")?;
    }
    if let Some(file) = &args.port_file {
        infx_source::write_atomically(file, format!("{}\n", simulator.address().port()))?;
    }
    output::print_line(format_args!("listening on {}", simulator.url()))?;
    if let Some(tokens) = args.prefix_cache_tokens {
        // In vLLM's words, which `infx-results process` looks for in a server's log.
        output::status(format_args!("GPU KV cache size: {tokens} tokens"));
    }
    let crashed = simulator.run(&stop).context("the server failed")? == Exit::Crashed;
    if crashed {
        output::error("exiting, as --exit-after asks");
    }
    Ok(Outcome::failed_if(crashed))
}

impl SimArgs {
    fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = Settings::default();
        settings.model.clone_from(&self.model);
        settings.tokenizer = Some(Arc::new(load_tokenizer(&self.tokenizer)?));
        settings.api_key.clone_from(&self.api_key);
        settings.ttft = self.ttft_ms;
        settings.prefill_per_1k_tokens = self.prefill_ms_per_1k;
        settings.prefix_cache_tokens = self.prefix_cache_tokens;
        settings.step = self.step_ms;
        settings.step_per_request = self.step_ms_per_request;
        settings.max_running = self.max_running;
        settings.tokens_per_event = self.tokens_per_event;
        settings.prefill_only = self.disaggregation_mode.as_deref() == Some("prefill");
        settings.startup = self.startup_ms;
        settings.faults.clone_from(&self.faults);
        settings.exit_after = self.exit_after;
        Ok(settings)
    }
}

fn read(file: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}
