//! `infx-bench replay`: from flags to a replay, and from its report to an exit code.

use std::time::{Duration, Instant};

use infx_bench::Progress;
use infx_bench::protocol::Api;
use infx_bench::replay::{Artifacts, Replay, ReplayError, Scenario, Settings};
use infx_bench::trace::{Corpus, CorpusError, PublicCorpus, Selection};
use infx_tools::{Outcome, output};

use crate::replay_args::{CorpusArgs, Format, ReplayArgs};
use crate::session::{self, Signal};
use crate::{progress, run};

pub(crate) fn run(args: &ReplayArgs) -> Outcome {
    let outcome = if args.dry_run { describe(args) } else { replay(args) };
    outcome.unwrap_or_else(|error| {
        session::report_error(&error);
        let is_finding = matches!(error.downcast_ref(), Some(CorpusError::Malformed { .. }))
            || matches!(error.downcast_ref(), Some(ReplayError::AllDropped { .. }));
        if is_finding { Outcome::Failed } else { Outcome::Code(2) }
    })
}

fn describe(args: &ReplayArgs) -> anyhow::Result<Outcome> {
    let corpus = corpus(&args.corpus)?;
    match args.format {
        Format::Human => output::print(corpus.describe())?,
        Format::Json => output::print_line(serde_json::to_string_pretty(&corpus.describe())?)?,
    }
    corpus.check_selection()?;
    Ok(Outcome::Passed)
}

fn replay(args @ ReplayArgs { server, results, .. }: &ReplayArgs) -> anyhow::Result<Outcome> {
    let (started, model) = (Instant::now(), server.model.as_deref().unwrap_or_default());
    let url = if server.url.contains("://") { server.url.clone() } else { format!("http://{}", server.url) };
    let endpoint = session::endpoint(url.trim_end_matches('/'), &server.endpoint, Api::Chat)?;
    let replay = Replay::new(endpoint, model, settings(args))?;
    let corpus = corpus(&args.corpus)?;
    replay.check(&corpus)?;
    let tokenizer = run::load_tokenizer(server.tokenizer.as_deref().unwrap_or(model))?;
    let artifacts = Artifacts::create(&results.output_artifact_dir)?;
    let description = corpus.describe();
    output::status(format_args!(
        "Read {} session(s) with {} call(s) in {:.1?}; {} dropped as too long",
        description.sessions,
        description.calls,
        started.elapsed(),
        description.dropped.len()
    ));

    let (control, signal) = Signal::watch()?;
    let mut display = Display { args, began: Instant::now(), shown_at: Duration::ZERO, total: None };
    let report = replay.run(&corpus, &tokenizer, &control, |progress| display.show(progress))?;

    // The files come first: they are what a closed terminal must not lose.
    let saved = artifacts.write(&report);
    output::print(&report)?;
    let details = &report.details;
    if report.succeeded > 0 {
        progress::summarise_client(&details.client);
    }
    progress::summarise_doubts(details.simulated, &details.errors, &details.warnings);
    saved?;
    output::status(format_args!("Wrote {}", results.output_artifact_dir.display()));
    details.stopped.iter().for_each(|reason| output::status(format_args!("FAIL: {reason}")));
    Ok(if report.passed() { Outcome::Passed } else { signal.failure() })
}

pub(crate) fn corpus(args: &CorpusArgs) -> Result<Corpus, CorpusError> {
    let mut selection = Selection::default();
    (selection.max_context_length, selection.max_traces) = (args.max_context_length, args.num_dataset_entries);
    match (&args.public_dataset, &args.input_file) {
        (Some(name), _) => Corpus::fetch(&PublicCorpus::named(name)?, &session::hub(), selection),
        (None, path) => Corpus::open(&path.clone().unwrap_or_default(), selection),
    }
}

fn settings(ReplayArgs { server, load, results, .. }: &ReplayArgs) -> Settings {
    let mut settings = Settings::default();
    settings.lanes = load.concurrency;
    settings.duration = load.benchmark_duration;
    settings.grace_period = load.benchmark_grace_period;
    settings.seed = load.random_seed;
    settings.start_ratios = (load.trajectory_start_min_ratio, load.trajectory_start_max_ratio);
    settings.warm_ups_per_lane = load.warmup_requests_per_lane as usize;
    settings.warm_up_grace_period = load.warmup_grace_period;
    settings.idle_cap = Some(load.trace_idle_gap_cap_seconds);
    settings.failure_threshold = load.failed_request_threshold;
    settings.scenario = match (&load.scenario, load.unsafe_override) {
        (None, _) => Scenario::None,
        (Some(_), false) => Scenario::Enforced,
        (Some(_), true) => Scenario::Overridden,
    };
    settings.extra_body = server.extra_inputs.iter().flat_map(Clone::clone).collect();
    settings.affinity.dynamo_header = server.dynamo_session_header;
    settings.affinity.smg_header = server.smg_routing_header;
    settings.affinity.session_header = server.session_header;
    settings.affinity.dynamo_session_timeout =
        server.use_dynamo_conv_aware_routing.then_some(server.dynamo_session_timeout_seconds);
    settings.wait_ready = server.wait_ready;
    settings.server_pid = server.server_pid;
    settings.metrics_urls.clone_from(&results.server_metrics);
    settings.metrics_interval = results.server_metrics_interval;
    settings.slice = results.slice_duration;
    settings
}

/// Lines rather than a bar: a replay takes an hour, and is mostly read in a job's log.
struct Display<'a> {
    args: &'a ReplayArgs,
    began: Instant,
    shown_at: Duration,
    total: Option<usize>,
}

impl Display<'_> {
    fn show(&mut self, progress: Progress) {
        let ReplayArgs { load, results, .. } = self.args;
        match progress {
            Progress::Waiting => output::status("Waiting for the server to be ready"),
            Progress::WarmingUp(total) => self.begin(Some(total), &format!("Warming up with {total} requests")),
            Progress::Measuring(_) => {
                self.begin(None, &format!("Measuring {} lane(s) for {:?}", load.concurrency, load.benchmark_duration));
            }
            Progress::Counts(counts) => {
                let (elapsed, interval) = (self.began.elapsed(), results.stats_interval);
                if !interval.is_zero() && elapsed >= self.shown_at + interval {
                    self.shown_at += interval;
                    let total = self.total.map(|total| format!(" of {total}")).unwrap_or_default();
                    let (seconds, ended, failed) = (elapsed.as_secs(), counts.finished, counts.failed);
                    output::status(format_args!(
                        "{seconds:>5} s: {ended}{total} requests ended, {failed} of them refused or failed"
                    ));
                }
            }
            _ => {}
        }
    }

    fn begin(&mut self, total: Option<usize>, heading: &str) {
        (self.began, self.shown_at, self.total) = (Instant::now(), Duration::ZERO, total);
        output::status(heading);
    }
}
