//! Scraping `/metrics` beside a run.

use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use super::{CacheUse, Observations, Reading};
use crate::transport::{Control, Dialer, FetchError};

pub(crate) const NO_METRICS: &str =
    "the server gave no known metrics at /metrics or /engine_metrics, so its queue and its speculation were not seen";
const ROUTERS_PAGE: &str = "/engine_metrics";
const TIMEOUT: Duration = Duration::from_secs(3);
/// The pause doubles from this to the caller's interval, so that a short run has samples too.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// A scrape takes time from the process that streams the tokens, so it gets at most this share.
const PAUSE_PER_SCRAPE_TIME: u32 = 50;

#[derive(Debug)]
pub(crate) struct Sampler<'a> {
    dialer: &'a Dialer,
    control: &'a Control,
    target: String,
    before: Reading,
    interval: Duration,
}

impl<'a> Sampler<'a> {
    /// Takes the first reading. `None` if `interval` is zero, or the server has no metrics that we know.
    pub(crate) fn start(dialer: &'a Dialer, control: &'a Control, interval: Duration) -> Option<Self> {
        if interval.is_zero() {
            return None;
        }
        let mut target = dialer.endpoint.beside_api("/metrics");
        let before = Reading::parse(&scrape(dialer, &mut target, TIMEOUT, || control.stopped().is_some())?)?;
        Some(Self { dialer, control, target, before, interval })
    }

    /// Samples on another thread while `run` runs on this one.
    pub(crate) fn watch<T>(&self, run: impl FnOnce() -> T) -> (T, Observations, Option<CacheUse>) {
        let (outcome, during) = thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let sampling = scope.spawn(move || self.sample_until(&ended));
            let outcome = run();
            drop(running);
            (outcome, sampling.join().unwrap_or_default())
        });
        let after = self.read(|| self.control.stopped().is_some());
        let cache_use = after.as_ref().or(during.last()).and_then(|last| last.cache_use_since(&self.before));
        (outcome, Observations::new(&self.before, &during, after.as_ref()), cache_use)
    }

    fn sample_until(&self, ended: &mpsc::Receiver<()>) -> Vec<Reading> {
        let mut readings = Vec::new();
        let mut pause = FIRST_PAUSE.min(self.interval);
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let began = Instant::now();
            readings.extend(self.read(|| ended.try_recv() == Err(TryRecvError::Disconnected)));
            let longest = self.interval.max(began.elapsed() * PAUSE_PER_SCRAPE_TIME);
            pause = pause.saturating_mul(2).min(longest);
        }
        readings
    }

    fn read(&self, give_up: impl Fn() -> bool) -> Option<Reading> {
        Reading::parse(&scrape(self.dialer, &mut self.target.clone(), TIMEOUT, give_up)?)
    }
}

/// The text at `target`, which becomes the place where the metrics were found.
///
/// SGLang redirects `/metrics` to `/metrics/`. Its routers have no such page, and merge their workers' in another.
pub(crate) fn scrape(
    dialer: &Dialer,
    target: &mut String,
    timeout: Duration,
    give_up: impl Fn() -> bool,
) -> Option<String> {
    let get = |target: &str| dialer.fetch(target, None, timeout, &give_up);
    let body = match (get(target), target.strip_suffix("/metrics")) {
        (Err(FetchError::Status { status: status @ (300..400 | 404), .. }), Some(base)) => {
            let other = [base, if status == 404 { ROUTERS_PAGE } else { "/metrics/" }].concat();
            let body = get(&other).ok()?;
            *target = other;
            body
        }
        (body, _) => body.ok()?,
    };
    let text = String::from_utf8_lossy(&body).into_owned();
    Some(if target.ends_with(ROUTERS_PAGE) { with_colons(text) } else { text })
}

/// sglang-router writes `vllm_…` for `vllm:…`, and whatever reads a replay's export knows the engines' own names.
fn with_colons(text: String) -> String {
    let starts = ["\nvllm", "\nsglang", "# TYPE vllm", "# TYPE sglang"];
    starts.iter().fold(text, |text, start| text.replace(&format!("{start}_"), &format!("{start}:")))
}
