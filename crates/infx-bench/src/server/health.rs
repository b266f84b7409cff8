//! Waiting for a server to load, and noticing when its process is gone.

use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::transport::{Control, Dialer, FetchError, Stop};

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Polls until the server is ready. If it cannot be, stops `control` and says why.
pub(crate) fn wait_until_ready(dialer: &Dialer, timeout: Duration, pid: Option<u32>, control: &Control) {
    let started = Instant::now();
    let has_ended = || {
        stop_if_exited(pid, control);
        control.stopped().is_some()
    };
    let mut pause = SHORTEST_PAUSE;
    while !has_ended() {
        let patience = timeout.saturating_sub(started.elapsed()).clamp(LONGEST_PAUSE, ATTEMPT_TIMEOUT);
        let Err(reason) = check(dialer, patience, has_ended) else { return };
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
}

/// Whether the server can serve now. The launcher's `wait-ready.sh` applies the same rule.
///
/// No route tells by itself: `/health` passes on a router without workers and on Dynamo without a model, and gateways
/// have only `/v1/models`. The names in that list are not compared, since a router may call any model `unknown`.
fn check(dialer: &Dialer, patience: Duration, give_up: impl Fn() -> bool) -> Result<(), NotReady> {
    let get = |route| dialer.fetch(&dialer.endpoint.beside_api(route), None, patience, &give_up);
    let mut has_passed = false;
    for route in ["/readiness", "/health"] {
        match get(route) {
            Ok(_) => has_passed = true,
            Err(FetchError::Status { status: ..500, .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    match get("/v1/models") {
        Ok(list) if lists_nothing(&list) => Err(NotReady::NoModel),
        Err(FetchError::Status { status: ..500, .. }) if has_passed => Ok(()),
        answer => Ok(answer.map(drop)?),
    }
}

fn lists_nothing(list: &[u8]) -> bool {
    serde_json::from_slice::<serde_json::Value>(list)
        .is_ok_and(|list| list["data"].as_array().is_some_and(Vec::is_empty))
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
