//! Waiting for a server to load, and noticing when its process is gone.

use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::Deserialize;
use serde_json::json;

use crate::protocol::{Api, SIMULATOR_NAME};
use crate::transport::{Control, Dialer, FetchError, Stop};

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Owners of a model in an engine's own list. Such a list is final, so waiting would not add a name to it.
const ENGINES: [&str; 4] = ["vllm", "sglang", "llamacpp", SIMULATOR_NAME];
/// What sglang-router calls a model whose name it has not learnt.
const ANY_MODEL: &str = "unknown";

/// Polls until the server can serve `model`, or else any. If it cannot, stops `control` and says why.
pub(crate) fn wait_until_ready(
    dialer: &Dialer,
    model: Option<&str>,
    timeout: Duration,
    pid: Option<u32>,
    control: &Control,
) {
    let started = Instant::now();
    let has_ended = || {
        stop_if_exited(pid, control);
        control.stopped().is_some()
    };
    let mut pause = SHORTEST_PAUSE;
    while !has_ended() {
        let patience = timeout.saturating_sub(started.elapsed()).clamp(LONGEST_PAUSE, ATTEMPT_TIMEOUT);
        let Err(reason) = check(dialer, model, patience, has_ended) else { return };
        if started.elapsed() >= timeout {
            return control.stop(Stop::NotReady(timeout, reason.to_string()));
        }
        thread::sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

#[derive(Debug, thiserror::Error)]
enum NotReady {
    #[error(transparent)]
    Answer(#[from] FetchError),
    #[error("/v1/models lists no model")]
    NoModel,
    #[error("/v1/models lists only other models than `{0}`, and {1}")]
    OtherModels(String, FetchError),
}

#[derive(Deserialize)]
struct ModelList {
    data: Vec<ListedModel>,
}

#[derive(Deserialize)]
struct ListedModel {
    id: String,
    owned_by: Option<String>,
}

impl ListedModel {
    fn ends_the_wait_for(&self, model: &str) -> bool {
        [model, ANY_MODEL].contains(&&*self.id) || self.owned_by.as_deref().is_some_and(|it| ENGINES.contains(&it))
    }
}

/// Whether the server can serve now. The launcher's `wait-ready.sh` applies the same rule, for any model.
///
/// No route tells by itself: `/health` passes on a router without workers and on Dynamo without a model, and gateways
/// have only `/v1/models`.
fn check(dialer: &Dialer, model: Option<&str>, patience: Duration, give_up: impl Fn() -> bool) -> Result<(), NotReady> {
    let get = |route| dialer.fetch(&dialer.endpoint.beside_api(route), None, patience, &give_up);
    let mut has_passed = false;
    for route in ["/readiness", "/health"] {
        match get(route) {
            Ok(_) => has_passed = true,
            Err(FetchError::Status { status: ..500, .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let list = match get("/v1/models") {
        Err(FetchError::Status { status: ..500, .. }) if has_passed => return Ok(()),
        answer => answer?,
    };
    match (serde_json::from_slice::<ModelList>(&list), model) {
        (Ok(list), _) if list.data.is_empty() => Err(NotReady::NoModel),
        (Ok(list), Some(model)) if !list.data.iter().any(|listed| listed.ends_the_wait_for(model)) => {
            ask_for_a_token(dialer, model, patience, give_up)
        }
        _ => Ok(()),
    }
}

/// A front end may still be waiting for this model's workers, or may take any name. Only a request tells which.
fn ask_for_a_token(
    dialer: &Dialer,
    model: &str,
    patience: Duration,
    give_up: impl Fn() -> bool,
) -> Result<(), NotReady> {
    let body = match dialer.endpoint.api() {
        Api::Completions => json!({"model": model, "max_tokens": 1, "prompt": "Hi"}),
        Api::Chat => json!({"model": model, "max_tokens": 1, "messages": [{"role": "user", "content": "Hi"}]}),
    };
    match dialer.fetch(dialer.endpoint.target(), Some(body.to_string().as_bytes()), patience, give_up) {
        Err(error @ (FetchError::NoAnswer(_) | FetchError::Status { status: 404 | 503, .. })) => {
            Err(NotReady::OtherModels(model.to_owned(), error))
        }
        _ => Ok(()),
    }
}

pub(crate) fn stop_if_exited(pid: Option<u32>, control: &Control) {
    if let Some(pid) = pid.filter(|&pid| has_exited(pid)) {
        control.stop(Stop::ServerExited(pid));
    }
}

/// A process that its parent has not waited for yet has exited too.
fn has_exited(pid: u32) -> bool {
    let Some(id) = i32::try_from(pid).ok().and_then(Pid::from_raw) else { return true };
    let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    let is_zombie = memchr::memrchr(b')', &stat).is_some_and(|name_end| stat[name_end..].starts_with(b") Z"));
    is_zombie || test_kill_process(id) == Err(Errno::SRCH)
}
