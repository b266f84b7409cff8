//! The load generator: its options, its threads and what it returns.

use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{io, panic, thread};

use serde::{Deserialize, Serialize};

use super::shared::{Counters, Shared};
use super::worker::Worker;
use super::{Control, Counts, Dialer, Effort, Endpoint, Load, Queue, Source, Stop, TransportError};
use crate::net::{Clock, limits};
use crate::protocol::{Failure, FailureKind, Reply};

/// Fewer streams than this are not worth another thread.
const STREAMS_PER_THREAD: usize = 32;
/// Files that are not streams: standard streams, results, and the requests beside the load.
const SPARE_FILES: usize = 32;
/// Linux allows no more by default, and a run without a cap asks for all that it can get.
const MOST_FILES: usize = 1_000_000;
const REPORT_EVERY: Duration = Duration::from_millis(100);

/// How requests get their connections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ConnectionMode {
    /// Opened before the clock starts, and kept for the next request.
    #[default]
    Reused,
    /// A new one for each request, with connecting counted in its latency.
    PerRequest,
}

/// How to send.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The most requests in flight. Others wait their turn, first in, first out.
    pub max_concurrency: Option<NonZeroUsize>,
    /// How requests get their connections.
    pub connections: ConnectionMode,
    /// The number of event loops. By default, one for each core, or each 32 streams if that is fewer.
    pub threads: Option<NonZeroUsize>,
    /// How long a stream may go without a token. 30 minutes by default: a first request may compile kernels.
    pub idle_timeout: Duration,
    /// Whether to keep the generated text.
    pub keep_text: bool,
}

impl Default for Options {
    fn default() -> Self {
        let (connections, idle_timeout) = (ConnectionMode::Reused, Duration::from_secs(1800));
        Self { max_concurrency: None, connections, threads: None, idle_timeout, keep_text: false }
    }
}

/// A request ready for the wire, and when to send it. Clones share the bytes.
#[derive(Clone)]
pub struct Job {
    pub(super) bytes: Arc<Vec<u8>>,
    pub(super) due: Duration,
    pub(super) max_tokens: Option<usize>,
}

impl Job {
    /// Says how many tokens the body asks for, so that the reply can be held to that.
    pub(crate) fn asking_for(self, max_tokens: usize) -> Self {
        Self { max_tokens: Some(max_tokens), ..self }
    }
}

impl std::fmt::Debug for Job {
    // The bytes hold the API key.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Job").field("due", &self.due).finish_non_exhaustive()
    }
}

/// What became of one job. Times count from the start of the run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// When it was due.
    pub due: Duration,
    /// When it was sent, if it was.
    pub sent: Option<Duration>,
    /// The reply, whose times count from `sent`.
    pub reply: Reply,
    /// When the reply ended, or was given up.
    pub(crate) ended: Duration,
}

impl Record {
    pub(crate) fn unsent(due: Duration) -> Self {
        let reply = Reply::failed(Failure::new(FailureKind::NotSent, "not sent before the run ended"));
        Self { due, sent: None, reply, ended: Duration::ZERO }
    }
}

/// The raw outcome of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// One record for each job, in their order.
    pub records: Vec<Record>,
    /// When the clock started.
    pub started: SystemTime,
    /// From then until the last reply ended.
    pub duration: Duration,
    /// The client's account of itself.
    pub effort: Effort,
    pub(crate) origin: Instant,
}

impl Measurement {
    /// A run in which nothing has been sent.
    pub(crate) fn empty(clock: Clock) -> Self {
        let (origin, started) = clock.started();
        Self { records: Vec::new(), started, origin, duration: Duration::ZERO, effort: Effort::default() }
    }
}

/// Sends jobs to one endpoint. Connections outlive a run, so warm-ups leave them open for the next.
#[derive(Debug)]
pub struct Client {
    dialer: Arc<Dialer>,
    options: Options,
    workers: Vec<Worker>,
}

impl Client {
    /// A client that has not connected yet.
    pub fn new(endpoint: Endpoint, options: Options) -> Result<Self, TransportError> {
        Ok(Self { dialer: Arc::new(Dialer::new(endpoint)?), options, workers: Vec::new() })
    }

    /// A request with this JSON body, due this long after the start of its run.
    pub fn job(&self, json: &[u8], due: Duration) -> Job {
        job(&self.dialer.endpoint, &self.options, json, due)
    }

    /// Raises the limit on open files as far as `load` may need, or says why it cannot be sent.
    /// [`drive`](Self::drive) does this too; call it first to find out before a long wait.
    pub(crate) fn reserve(&self, load: Load) -> Result<(), TransportError> {
        let files = |streams: usize| streams.saturating_add(self.threads(streams) + SPARE_FILES) as u64;
        let streams = load.streams_at_start;
        let (needed, limit) = (files(streams), limits::raise_open_files(files(load.capacity.min(MOST_FILES))));
        let streams = streams as u64;
        match limits::local_ports() {
            Some(ports) if streams > ports => Err(TransportError::Ports { streams, ports }),
            _ if needed > limit => Err(TransportError::OpenFiles { streams, needed, limit }),
            _ => Ok(()),
        }
    }

    /// Opens the connections, starts the clock, and sends `jobs` in order, each when it is due.
    /// `progress` is called on this thread, about ten times a second.
    pub fn run(
        &mut self,
        jobs: &[Job],
        control: &Control,
        progress: impl FnMut(Counts),
    ) -> Result<Measurement, TransportError> {
        let queue = Queue::of(jobs.iter().cloned());
        let measurement = self.drive(&queue, queue.load(jobs.len(), &self.options), control, progress)?;
        Ok(Measurement { records: queue.into_records(), ..measurement })
    }

    /// Opens the connections, starts the clock, and sends what `source` hands out. The records go to it.
    pub(crate) fn drive(
        &mut self,
        source: &dyn Source,
        load: Load,
        control: &Control,
        mut progress: impl FnMut(Counts),
    ) -> Result<Measurement, TransportError> {
        self.reserve(load)?;
        let (at_start, threads) = (load.streams_at_start, self.threads(load.streams));
        self.workers.truncate(threads);
        while self.workers.len() < threads {
            self.workers.push(Worker::new().map_err(TransportError::EventLoop)?);
        }
        let (dialer, options) = (&*self.dialer, &self.options);
        let shared = Shared { source, load, dialer, options, control, counters: Counters::default() };
        let share = |total: usize, index: usize| total / threads + usize::from(index < total % threads);
        let mut report = || progress(shared.counts());

        if self.options.connections == ConnectionMode::Reused {
            let connect = |index, worker: &mut Worker| worker.connect(share(at_start, index), &shared);
            let refusals = on_every_worker(&mut self.workers, control, connect, &mut report)?;
            let all_refused = refusals.iter().take(at_start).all(Option::is_some);
            if let Some(failure) = refusals.into_iter().flatten().next().filter(|_| all_refused) {
                control.stop(Stop::Unreachable(failure.message));
            }
        }
        let clock = Clock::start();
        let mut measurement = Measurement::empty(clock);
        let run = |index, worker: &mut Worker| worker.run(share(load.capacity, index), &shared, clock);
        for result in on_every_worker(&mut self.workers, control, run, &mut report)? {
            measurement.duration = measurement.duration.max(result.finished_at);
            measurement.effort.merge(&result.effort);
        }
        report();
        Ok(measurement)
    }

    pub(crate) fn dialer(&self) -> Arc<Dialer> {
        Arc::clone(&self.dialer)
    }

    fn threads(&self, streams: usize) -> usize {
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let wanted =
            self.options.threads.map_or_else(|| cores().min(streams.div_ceil(STREAMS_PER_THREAD)), usize::from);
        wanted.min(streams).max(1)
    }
}

/// [`Client::job`], for a thread that makes jobs while the client is busy.
pub(crate) fn job(endpoint: &Endpoint, options: &Options, json: &[u8], due: Duration) -> Job {
    let close = options.connections == ConnectionMode::PerRequest;
    Job { bytes: Arc::new(endpoint.encode(endpoint.target(), Some(json), close)), due, max_tokens: None }
}

/// Runs `work` on a thread for each worker, and `meanwhile` on this one until all are done.
fn on_every_worker<T: Send>(
    workers: &mut [Worker],
    control: &Control,
    work: impl Fn(usize, &mut Worker) -> io::Result<T> + Sync,
    meanwhile: &mut impl FnMut(),
) -> Result<Vec<T>, TransportError> {
    let stop_the_others = |_: &io::Error| control.stop(Stop::Interrupted);
    let results: io::Result<Vec<T>> = thread::scope(|scope| {
        let (alive, all_done) = mpsc::channel::<()>();
        let mut threads = Vec::new();
        for (index, worker) in workers.iter_mut().enumerate() {
            let (alive, work) = (alive.clone(), &work);
            let body = move || {
                let _alive = alive;
                work(index, worker).inspect_err(stop_the_others)
            };
            let builder = thread::Builder::new().name(format!("load-{index}"));
            threads.push(builder.spawn_scoped(scope, body).inspect_err(stop_the_others)?);
        }
        drop(alive);
        while all_done.recv_timeout(REPORT_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
            meanwhile();
        }
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
    });
    results.map_err(TransportError::EventLoop)
}
