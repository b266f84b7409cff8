//! Every metric of the servers, scraped beside a replay and kept in slices of time.

mod export;
mod series;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

pub(super) use self::export::{Export, write_table};
pub(super) use self::series::Scraped;
use super::Settings;
use crate::server;
use crate::transport::{Control, Dialer, Endpoint, TransportError};

const TIMEOUT: Duration = Duration::from_secs(10);
/// The scrape that closes a run which was stopped gets only this long.
const TIMEOUT_WHEN_STOPPED: Duration = Duration::from_secs(1);
/// An endpoint that has never answered is asked this many times less often.
const BACK_OFF: u32 = 15;

#[derive(Debug)]
pub(super) struct Scraper {
    /// Each with whether the caller named it. The server's own comes first.
    targets: Vec<(Dialer, bool)>,
    interval: Duration,
    slice: Duration,
}

impl Scraper {
    pub(super) fn new(server: &Endpoint, settings: &Settings) -> Result<Self, TransportError> {
        let mut targets = vec![(Dialer::new(server.metrics(None)?)?, false)];
        for url in &settings.metrics_urls {
            let endpoint = server.metrics(Some(url))?;
            // Scraping one endpoint twice would double its counters.
            match targets.iter_mut().find(|(known, _)| known.endpoint.is_same_as(&endpoint)) {
                Some((_, was_named)) => *was_named = true,
                None => targets.push((Dialer::new(endpoint)?, true)),
            }
        }
        targets.retain(|_| !settings.metrics_interval.is_zero());
        Ok(Self { targets, interval: settings.metrics_interval, slice: settings.slice })
    }

    /// Scrapes each endpoint on a thread of its own: just before `run`, during it, and just after it.
    pub(super) fn watch<T>(&self, control: &Control, run: impl FnOnce() -> T) -> (T, Vec<Scraped>) {
        thread::scope(|scope| {
            let (unready, all_ready) = mpsc::channel::<()>();
            let start = |(dialer, was_named): &'_ (Dialer, bool)| {
                let (running, ended) = mpsc::channel::<()>();
                (running, ended, unready.clone(), Scraped::new(dialer.endpoint.label(), *was_named, self.slice))
            };
            let (mut running, mut threads) = (Vec::new(), Vec::new());
            for target in &self.targets {
                let (sender, ended, unready, scraped) = start(target);
                running.push(sender);
                threads.push(scope.spawn(move || self.follow(&target.0, scraped, unready, &ended, control)));
            }
            drop(unready);
            let _ = all_ready.recv();
            let outcome = run();
            drop(running);
            let join = |thread: thread::ScopedJoinHandle<'_, _>| {
                thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
            };
            (outcome, threads.into_iter().map(join).collect())
        })
    }

    /// Drops `unready` after the first scrape, and makes the last when the sender of `ended` is dropped.
    fn follow(
        &self,
        dialer: &Dialer,
        mut scraped: Scraped,
        unready: mpsc::Sender<()>,
        ended: &mpsc::Receiver<()>,
        control: &Control,
    ) -> Scraped {
        let mut target = dialer.endpoint.target().to_owned();
        // Returns how long to wait for the next.
        let mut scrape = || {
            let began = Instant::now();
            let give_up = || control.stopped().is_some() && began.elapsed() > TIMEOUT_WHEN_STOPPED;
            if let Some(text) = server::scrape(dialer, &mut target, TIMEOUT, give_up) {
                scraped.add(&text, Instant::now());
            }
            let interval = if scraped.has_answered() { self.interval } else { self.interval.saturating_mul(BACK_OFF) };
            interval.saturating_sub(began.elapsed())
        };
        let mut pause = scrape();
        drop(unready);
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            pause = scrape();
        }
        scrape();
        scraped.close_slice();
        scraped
    }
}
