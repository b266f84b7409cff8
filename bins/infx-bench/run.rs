//! `infx-bench run`: from flags to a benchmark, and from its report to an exit code.

use std::num::NonZeroUsize;

use anyhow::{anyhow, bail, ensure};
use infx_bench::Benchmark;
use infx_bench::protocol::Api;
use infx_bench::report::{Report, Status};
use infx_bench::stats::{Goodput, Metric};
use infx_bench::tokenizer::{Tokenizer, TokenizerError};
use infx_bench::transport::{ConnectionMode, Endpoint, Options};
use infx_bench::workload::{Framing, RandomWorkload};
use infx_tools::{Outcome, output};

use crate::progress::{self, Display};
use crate::run_args::{Load, Prompts, RunArgs, Server};
use crate::save::Files;
use crate::session::{self, Signal};
use crate::values::number_in;

/// As with InferenceX's client, whatever goes wrong once the flags have parsed exits with 1.
pub(crate) fn run(args: &RunArgs) -> Outcome {
    try_run(args).unwrap_or_else(|error| {
        session::report_error(&error);
        Outcome::Failed
    })
}

fn try_run(args @ RunArgs { server, prompts, load, results, .. }: &RunArgs) -> anyhow::Result<Outcome> {
    let (workload, mut options) = (workload(prompts, load)?, options(load, args.max_concurrency));
    ensure!(
        !workload.endless || load.request_rate.is_finite() || options.max_concurrency.is_some(),
        "--duration needs --max-concurrency, --request-rate or --num-prompts, or it would send without limit"
    );
    options.keep_text = results.save_result && results.save_detailed;
    let mut benchmark = benchmark(server, prompts, load, options)?;
    benchmark.percentiles = percentiles(&results.metric_percentiles)?;
    benchmark.goodput = goodput(&results.goodput)?;
    let metrics = metrics(&results.percentile_metrics);
    let files = Files::check(args, &metrics)?;
    let tokenizer = load_tokenizer(args.prompts.tokenizer.as_ref().unwrap_or(&args.server.model))?;
    if !tokenizer.is_fast() {
        output::note("this tokenizer has no fast path, so the prompts take longer to make");
    }

    let (control, signal) = Signal::watch()?;
    let mut display = Display::new(args);
    let report = benchmark.run_workload(&workload, &tokenizer, &control, |progress| display.show(progress))?;
    drop(display);

    // The files come first: they are what a closed terminal must not lose.
    let saved = files.write(&report);
    if report.requests().any(|request| request.sent_ms.is_some()) {
        output::print(report.table(&metrics))?;
    }
    progress::summarise(&report.details);
    saved?;
    Ok(conclude(&report, &signal))
}

pub(crate) fn load_tokenizer(name: &str) -> Result<Tokenizer, TokenizerError> {
    Tokenizer::load(name, &session::hub())
}

pub(crate) fn workload(prompts: &Prompts, load: &Load) -> anyhow::Result<RandomWorkload> {
    let mut workload = RandomWorkload::default();
    workload.num_prompts = prompts.num_prompts.unwrap_or(workload.num_prompts);
    workload.endless = prompts.num_prompts.is_none() && load.duration.is_some();
    workload.input_len = prompts.random_input_len;
    workload.output_len = prompts.random_output_len;
    workload.range_ratio = prompts.random_range_ratio;
    workload.prefix_len = prompts.random_prefix_len;
    workload.padding_streams = prompts.random_num_workers.try_into().unwrap_or(0);
    workload.framing = match (prompts.dsv4, prompts.use_chat_template) {
        (true, _) => Framing::DeepSeekV4,
        (false, true) => Framing::ChatTemplate,
        (false, false) => Framing::Plain,
    };
    workload.seed = prompts.seed;
    workload.request_rate = load.request_rate;
    workload.burstiness = load.burstiness;
    workload.lora_modules.clone_from(&prompts.lora_modules);
    workload.validate()?;
    Ok(workload)
}

pub(crate) fn options(load: &Load, max_concurrency: Option<usize>) -> Options {
    let mut options = Options::default();
    options.max_concurrency = max_concurrency.and_then(NonZeroUsize::new);
    options.connections = if load.connection_per_request { ConnectionMode::PerRequest } else { ConnectionMode::Reused };
    options.threads = load.threads;
    options.idle_timeout = load.idle_timeout;
    options
}

pub(crate) fn benchmark(
    server: &Server,
    prompts: &Prompts,
    load: &Load,
    options: Options,
) -> anyhow::Result<Benchmark> {
    let mut benchmark = Benchmark::new(endpoint(server)?, server.name_in_requests(), options)?;
    benchmark.body.best_of = prompts.best_of;
    benchmark.body.logprobs = prompts.logprobs;
    benchmark.body.ignore_eos = prompts.ignore_eos;
    benchmark.warm_ups = load.num_warmups as usize;
    benchmark.duration = load.duration;
    benchmark.profile = server.profile;
    benchmark.wait_ready = server.wait_ready;
    benchmark.server_pid = server.server_pid;
    benchmark.metrics_interval = server.server_metrics_interval;
    Ok(benchmark)
}

pub(crate) fn endpoint(server: &Server) -> anyhow::Result<Endpoint> {
    let (api, usual_path) = match server.backend.as_str() {
        "openai-chat" => (Api::Chat, "/v1/chat/completions"),
        _ => (Api::Completions, "/v1/completions"),
    };
    session::endpoint(&base_url(server), server.endpoint.as_deref().unwrap_or(usual_path), api)
}

pub(crate) fn base_url(server: &Server) -> String {
    match (&server.base_url, server.host.parse::<std::net::Ipv6Addr>()) {
        (Some(url), _) => url.clone(),
        (None, Ok(address)) => format!("http://[{address}]:{}", server.port),
        (None, Err(_)) => format!("http://{}:{}", server.host, server.port),
    }
}

fn metrics(list: &str) -> Vec<Metric> {
    let find = |name: &str| {
        let metric = Metric::ALL.iter().copied().find(|metric| metric.name() == name);
        if metric.is_none() && !name.is_empty() {
            output::warning(format_args!(
                "--percentile-metrics: ignoring `{name}`; the metrics are ttft, tpot, itl and e2el"
            ));
        }
        metric
    };
    list.split(',').filter_map(find).collect()
}

fn percentiles(list: &str) -> anyhow::Result<Vec<f64>> {
    let parsed: Result<_, _> = list.split(',').map(|percent| number_in(percent, 0.0, 100.0)).collect();
    parsed.map_err(|reason| anyhow!("--metric-percentiles: {reason}"))
}

fn goodput(pairs: &[String]) -> anyhow::Result<Goodput> {
    let mut goodput = Goodput::default();
    for pair in pairs {
        let (name, limit) = pair.split_once(':').unwrap_or((pair, ""));
        let limit = limit.trim().parse().ok().filter(|&limit: &f64| limit >= 0.0);
        match name {
            "ttft" if limit.is_some() => goodput.ttft_ms = limit,
            "tpot" if limit.is_some() => goodput.tpot_ms = limit,
            "e2el" if limit.is_some() => goodput.e2el_ms = limit,
            _ => bail!("--goodput: `{pair}` is not ttft, tpot or e2el with a limit in milliseconds, such as ttft:500"),
        }
    }
    Ok(goodput)
}

fn conclude(report: &Report, signal: &Signal) -> Outcome {
    let outcome = report.outcome;
    let tally = format!("{}/{} completed", outcome.completed, outcome.requested);
    match (&report.details.stopped, outcome.status) {
        (_, Status::Passed) => return Outcome::Passed,
        (Some(reason), _) => output::status(format_args!("FAIL: {reason} ({tally})")),
        (None, Status::Failed) => output::status(format_args!(
            "FAIL: request failure rate {:.1}% exceeds {:.0}% threshold ({tally})",
            100.0 * outcome.failed as f64 / outcome.requested as f64,
            100.0 * outcome.max_failure_rate,
        )),
    }
    signal.failure()
}
