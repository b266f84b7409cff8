//! What `run`, `replay` and `sweep` take from their process: the environment and signals. And their errors.

use std::sync::{Arc, OnceLock};
use std::thread;

use anyhow::Context;
use infx_bench::BenchmarkError;
use infx_bench::protocol::Api;
use infx_bench::replay::ReplayError;
use infx_bench::tokenizer::{Hub, TokenizerError};
use infx_bench::transport::{Control, Endpoint, Stop, TransportError};
use infx_bench::workload::WorkloadError;
use infx_tools::{Outcome, output};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub(crate) fn hub() -> Hub {
    Hub::from_lookup(|variable| std::env::var(variable).ok())
}

pub(crate) fn endpoint(base_url: &str, path: &str, api: Api) -> anyhow::Result<Endpoint> {
    // OpenAI's clients take a base URL that ends in /v1, so that is what people have at hand.
    let root = base_url.trim_end_matches('/');
    let root = root.strip_suffix("/v1").filter(|rest| !rest.ends_with('/')).unwrap_or(root);
    let endpoint = Endpoint::new(if path.starts_with("/v1/") { root } else { base_url }, path, api)?;
    match std::env::var("OPENAI_API_KEY") {
        Ok(key) => endpoint.with_api_key(&key).context("cannot use OPENAI_API_KEY"),
        Err(_) => Ok(endpoint),
    }
}

/// The first SIGINT or SIGTERM, if one has come.
pub(crate) struct Signal(Arc<OnceLock<i32>>);

impl Signal {
    /// From now on, a signal stops the run through the returned control.
    pub(crate) fn watch() -> anyhow::Result<(Arc<Control>, Self)> {
        let mut signals = Signals::new([SIGINT, SIGTERM]).context("cannot watch for signals")?;
        let (control, received) = (Arc::new(Control::default()), Arc::new(OnceLock::new()));
        let shared = (Arc::clone(&control), Self(Arc::clone(&received)));
        thread::spawn(move || {
            for signal in &mut signals {
                received.get_or_init(|| signal);
                control.stop(Stop::Interrupted);
            }
        });
        Ok(shared)
    }

    /// How a run that has failed exits.
    pub(crate) fn failure(&self) -> Outcome {
        self.0.get().and_then(|signal| u8::try_from(128 + signal).ok()).map_or(Outcome::Failed, Outcome::Code)
    }
}

/// Prints an error with the flag that mends it, which the library does not know.
pub(crate) fn report_error(error: &anyhow::Error) {
    let advice = match error.downcast_ref() {
        Some(BenchmarkError::TooLarge { .. }) => Some("lower --max-concurrency"),
        Some(BenchmarkError::Transport(error)) => for_transport(error),
        Some(BenchmarkError::Workload(WorkloadError::Tokenizer(error))) => for_tokenizer(error),
        _ => (error.downcast_ref().and_then(for_transport))
            .or_else(|| for_tokenizer(error.downcast_ref()?))
            .or_else(|| for_replay(error.downcast_ref()?)),
    };
    output::error(format_args!("{error:#}{}", advice.map(|advice| format!("; {advice}")).unwrap_or_default()));
}

fn for_replay(error: &ReplayError) -> Option<&'static str> {
    match error {
        ReplayError::TooShort { .. } | ReplayError::LocalCorpus => {
            Some("to run it all the same, add --unsafe-override")
        }
        ReplayError::AllDropped { .. } => Some("raise --max-context-length"),
        ReplayError::FixedKey { .. } => Some("take it out of --extra-inputs"),
        ReplayError::StartRatios { .. } => {
            Some("set both --trajectory-start-min-ratio and --trajectory-start-max-ratio")
        }
        ReplayError::Transport(TransportError::OpenFiles { .. } | TransportError::Ports { .. }) => {
            Some("lower --concurrency")
        }
        _ => None,
    }
}

fn for_transport(error: &TransportError) -> Option<&'static str> {
    match error {
        TransportError::OpenFiles { .. } | TransportError::Ports { .. } => Some("lower --max-concurrency"),
        TransportError::WrongPath { api: Api::Chat, .. } => Some("chat needs --endpoint /v1/chat/completions"),
        TransportError::WrongPath { .. } => Some("use --endpoint /v1/completions, or --backend openai-chat for chat"),
        _ => None,
    }
}

fn for_tokenizer(error: &TokenizerError) -> Option<&'static str> {
    match error {
        TokenizerError::NoVocabulary { .. } | TokenizerError::Unavailable { .. } => {
            Some("name another with --tokenizer")
        }
        TokenizerError::NoChatTemplate { .. } => Some("leave out --use-chat-template, or add --dsv4 for DeepSeek-V4"),
        _ => None,
    }
}
