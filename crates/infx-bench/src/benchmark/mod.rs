//! A whole run, in order: make the prompts, wait for the server, warm it up, measure, report.

mod encoder;

use std::thread;
use std::time::Duration;

use self::encoder::{Encoder, Rest};
use crate::net::{Clock, limits};
use crate::protocol::BodyTemplate;
use crate::report::{Asked, Report, Run, Warning};
use crate::server::{self, NO_METRICS, Sampler};
use crate::stats::Goodput;
use crate::tokenizer::Tokenizer;
use crate::transport::{
    Backlog, Client, Control, Counts, Endpoint, Load, Measurement, Options, Queue, Record, Stop, TransportError,
};
use crate::workload::{RandomWorkload, Request, WorkloadError};

/// A profiler writes its trace before it answers.
const PROFILER_TIMEOUT: Duration = Duration::from_secs(6 * 3600);
const CHECK_EVERY: Duration = Duration::from_millis(20);
/// Prompts that wait to be sent take at most this much, and at most a quarter of the memory.
const MOST_BACKLOG_BYTES: u64 = 4 << 30;
/// A workload without end keeps this many prompts ready, or four for each stream.
const ENDLESS_BACKLOG_JOBS: usize = 1000;
/// What a token of a random prompt takes in a request, roughly.
const BYTES_PER_TOKEN: u64 = 6;

/// What a run is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// It waits for the server to be ready.
    Waiting,
    /// It starts to send this many warm-up requests.
    WarmingUp(usize),
    /// It starts to send this many measured requests, or fewer if time runs out.
    Measuring(usize),
    /// How far the warm-up or the measurement has come.
    Counts(Counts),
    /// It has made the prompts that it starts with.
    Prepared {
        /// How many.
        prompts: usize,
        /// Their tokens, together.
        tokens: usize,
        /// Whether more will be made during the run.
        more_to_come: bool,
    },
}

/// Why a workload could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BenchmarkError {
    /// The prompts could not be made.
    #[error(transparent)]
    Workload(#[from] WorkloadError),
    /// Nothing could be sent.
    #[error(transparent)]
    Transport(#[from] TransportError),
    /// The requests that are in flight together would not fit in memory.
    #[error(
        "{streams} prompts in flight at once need about {} MB, and the limit is {} MB, half of the memory",
        needed_bytes / 1_000_000, limit_bytes / 1_000_000
    )]
    TooLarge {
        /// How many requests would be in flight.
        streams: usize,
        /// What they would take.
        needed_bytes: u64,
        /// What they may take.
        limit_bytes: u64,
    },
}

/// The settings of a run. The defaults are those of the flags.
#[derive(Debug)]
pub struct Benchmark {
    /// What the request bodies have in common.
    pub body: BodyTemplate,
    /// How many copies of the first request to send, and discard, before measuring.
    pub warm_ups: usize,
    /// Whether to run the server's profiler around the measurement.
    pub profile: bool,
    /// How long to wait for the server to be healthy, if at all.
    pub wait_ready: Option<Duration>,
    /// A process whose exit ends the run.
    pub server_pid: Option<u32>,
    /// How often to sample `/metrics`. Zero never does.
    pub metrics_interval: Duration,
    /// The percentiles to report, from 0 to 100.
    pub percentiles: Vec<f64>,
    /// The limits for goodput.
    pub goodput: Goodput,
    /// When to stop sending. Requests in flight then finish, and those never sent are no part of the run.
    pub duration: Option<Duration>,
    options: Options,
    client: Client,
}

impl Benchmark {
    /// A run against `model` at `endpoint`. Nothing is sent yet.
    pub fn new(endpoint: Endpoint, model: &str, options: Options) -> Result<Self, TransportError> {
        Ok(Self {
            body: BodyTemplate::new(endpoint.api(), model),
            warm_ups: 0,
            profile: false,
            wait_ready: None,
            server_pid: None,
            metrics_interval: Duration::from_secs(1),
            percentiles: vec![90.0, 99.0, 99.9],
            goodput: Goodput::default(),
            duration: None,
            client: Client::new(endpoint, options.clone())?,
            options,
        })
    }

    /// Runs the benchmark. A run that fails or is stopped through `control` has a report too.
    ///
    /// `tokenizer` counts the output of a server that does not.
    pub fn run(
        self,
        requests: Vec<Request>,
        tokenizer: &Tokenizer,
        control: &Control,
        progress: impl FnMut(Progress),
    ) -> Result<Report, TransportError> {
        let (mut encoder, queue) = (self.encoder(), Queue::new(self.duration));
        let total = requests.len();
        requests.into_iter().for_each(|request| queue.push(encoder.encode(request)));
        let prepared = Prepared { encoder, queue, total, rest: None, warnings: Vec::new() };
        self.run_prepared(prepared, tokenizer, control, progress)
    }

    /// As [`run`](Self::run), but in bounded memory: prompts that do not fit are made during the run.
    pub fn run_workload(
        self,
        workload: &RandomWorkload,
        tokenizer: &Tokenizer,
        control: &Control,
        mut progress: impl FnMut(Progress),
    ) -> Result<Report, BenchmarkError> {
        workload.validate()?;
        let total = if workload.endless { usize::MAX } else { workload.num_prompts };
        let backlog = self.backlog(workload, total)?;
        let mut requests = workload.requests(tokenizer)?;
        let (mut encoder, queue) = (self.encoder(), Queue::new(self.duration));
        while queue.has_room(backlog) && control.stopped().is_none() {
            let Some(request) = requests.next() else { break };
            queue.push(encoder.encode(request?));
        }
        let (prompts, tokens) = (encoder.asked.len(), encoder.asked.iter().map(|asked| asked.input_tokens).sum());
        progress(Progress::Prepared { prompts, tokens, more_to_come: prompts < total });
        let rest = (prompts < total).then_some((&mut requests as _, backlog));
        let warnings = Warning::all([("lengths-below-label", lengths_below_label(workload))]);
        Ok(self.run_prepared(Prepared { encoder, queue, total, rest, warnings }, tokenizer, control, progress)?)
    }

    fn backlog(&self, workload: &RandomWorkload, total: usize) -> Result<Backlog, BenchmarkError> {
        let memory = limits::memory().unwrap_or(u64::MAX);
        let paced = workload.request_rate.is_finite();
        let streams = self.options.max_concurrency.map_or(if paced { 1 } else { total }, |cap| cap.get().min(total));
        let tokens = (workload.input_len + workload.prefix_len + 1) as u64;
        let needed_bytes = (streams as u64).saturating_mul(tokens * BYTES_PER_TOKEN);
        if needed_bytes > memory / 2 {
            return Err(BenchmarkError::TooLarge { streams, needed_bytes, limit_bytes: memory / 2 });
        }
        let jobs = if workload.endless { ENDLESS_BACKLOG_JOBS.max(streams.saturating_mul(4)) } else { usize::MAX };
        Ok(Backlog { jobs, bytes: usize::try_from(MOST_BACKLOG_BYTES.min(memory / 4)).unwrap_or(usize::MAX) })
    }

    fn encoder(&self) -> Encoder {
        Encoder::new(self.client.dialer(), self.options.clone(), self.body.clone())
    }

    fn run_prepared(
        mut self,
        Prepared { mut encoder, queue, total, rest, mut warnings }: Prepared<'_>,
        tokenizer: &Tokenizer,
        control: &Control,
        mut progress: impl FnMut(Progress),
    ) -> Result<Report, TransportError> {
        let warm_ups =
            Queue::of(encoder.warm_up.take().into_iter().flat_map(|job| std::iter::repeat_n(job, self.warm_ups)));
        let (load, dialer) = (queue.load(total, &self.options), self.client.dialer());
        self.client.reserve(load)?;
        self.client.reserve(warm_ups.load(self.warm_ups, &self.options))?;
        if let Some(timeout) = self.wait_ready {
            progress(Progress::Waiting);
            server::wait_until_ready(&dialer, Some(&self.body.model), timeout, self.server_pid, control);
        }
        if self.warm_ups > 0 && control.stopped().is_none() && total > 0 {
            encoder.asked[0].repeats = true;
            warnings.extend(self.warm_up(warm_ups, control, &mut progress)?);
        }
        let (mut measurement, observations, cache_use) = if control.stopped().is_some() {
            (Measurement::empty(Clock::start()), None, None)
        } else {
            let sampler = Sampler::start(&dialer, control, self.metrics_interval);
            let is_silent = sampler.is_none() && !self.metrics_interval.is_zero() && control.stopped().is_none();
            warnings.extend(Warning::all([("no-metrics", is_silent.then(|| NO_METRICS.to_owned()))]));
            let measure = || {
                warnings.extend(self.tell_profiler("/start_profile", &encoder, control));
                progress(Progress::Measuring(total));
                let measurement =
                    encoder.feed(&queue, rest, control, || self.send(&queue, load, control, &mut progress))?;
                Ok(self.finish(measurement, &encoder, control, &mut warnings))
            };
            match sampler {
                Some(sampler) => {
                    let (measurement, observations, cache_use) = sampler.watch(measure);
                    (measurement?, Some(observations), cache_use)
                }
                None => (measure()?, None, None),
            }
        };
        measurement.records = queue.into_records();
        if self.duration.is_none() && total != usize::MAX {
            measurement.records.resize(total, Record::unsent(encoder.due));
        }
        encoder.asked.resize(measurement.records.len(), Asked::default());
        let run = Run {
            measurement,
            asked: encoder.asked,
            observations,
            cache_use,
            common_tokens: encoder.repetition.common_tokens(tokenizer),
            stop: control.stopped().cloned(),
            warnings,
            options: self.options,
        };
        Ok(Report::new(run, tokenizer, &self.percentiles, &self.goodput))
    }

    fn warm_up(
        &mut self,
        queue: Queue,
        control: &Control,
        progress: &mut impl FnMut(Progress),
    ) -> Result<Option<Warning>, TransportError> {
        progress(Progress::WarmingUp(self.warm_ups));
        self.send(&queue, queue.load(self.warm_ups, &self.options), control, progress)?;
        let records = queue.into_records();
        let failures: Vec<_> = records.iter().filter_map(|record| record.reply.failure.as_ref()).collect();
        let Some(first) = failures.first().filter(|_| control.stopped().is_none()) else { return Ok(None) };
        if failures.len() == records.len() {
            control.stop(Stop::WarmUpsFailed(first.to_string()));
            return Ok(None);
        }
        let message = format!("{} of {} warm-up requests failed: {first}", failures.len(), records.len());
        Ok(Some(Warning::new("warm-ups-failed", message)))
    }

    /// As in InferenceX's client, the duration includes the gap after the last request, and stopping
    /// the profiler.
    fn finish(
        &self,
        mut measurement: Measurement,
        encoder: &Encoder,
        control: &Control,
        warnings: &mut Vec<Warning>,
    ) -> Measurement {
        let length = encoder.due.min(self.duration.unwrap_or(Duration::MAX));
        let elapsed = || measurement.origin.elapsed();
        while control.stopped().is_none() && elapsed() < length {
            thread::sleep(length.saturating_sub(elapsed()).min(CHECK_EVERY));
        }
        warnings.extend(self.tell_profiler("/stop_profile", encoder, control));
        let end = if self.profile { elapsed() } else { elapsed().min(length) };
        measurement.duration = measurement.duration.max(end);
        measurement
    }

    fn send(
        &mut self,
        queue: &Queue,
        load: Load,
        control: &Control,
        progress: &mut impl FnMut(Progress),
    ) -> Result<Measurement, TransportError> {
        let pid = self.server_pid;
        self.client.drive(queue, load, control, |counts| {
            server::stop_if_exited(pid, control);
            progress(Progress::Counts(counts));
        })
    }

    fn tell_profiler(&self, route: &str, encoder: &Encoder, control: &Control) -> Option<Warning> {
        let give_up = || control.stopped().is_some();
        if !self.profile || give_up() {
            return None;
        }
        let target = encoder.dialer.endpoint.beside_api(route);
        let error = encoder.dialer.fetch(&target, Some(&encoder.profiler_body), PROFILER_TIMEOUT, give_up).err()?;
        Some(Warning::new("profiler", format!("{route} failed: {error}")))
    }
}

/// vLLM's client reads a ratio of 0 as fixed lengths, so people pass it here by mistake.
fn lengths_below_label(workload: &RandomWorkload) -> Option<String> {
    let (ratio, mean) = (workload.range_ratio, 50.0 * (1.0 + workload.range_ratio));
    (mean < 80.0).then(|| {
        format!(
            "a range ratio of {ratio} makes the mean lengths {mean:.0}% of the {} in and {} out that this run is named for: \
             here the ratio is the shortest length over the longest, and 1 fixes the lengths",
            workload.input_len, workload.output_len
        )
    })
}

struct Prepared<'a> {
    encoder: Encoder,
    queue: Queue,
    total: usize,
    rest: Option<Rest<'a>>,
    warnings: Vec<Warning>,
}
