//! From a sweep's flags to its plan and to the client of each run, and a run's progress.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use infx_bench::Progress;
use infx_bench::protocol::Api;
use infx_bench::replay::Settings;
use infx_bench::sweep::Trial;
use infx_bench::trace::Corpus;
use infx_bench::workload::RandomWorkload;
use infx_sweep::load::{Plan, Run};
use infx_tools::output;
use serde_json::{Map, Value, json};

use super::{SweepArgs, explain, table};
use crate::{replay, run, save, session};

const REPLAY_DURATION: Duration = Duration::from_secs(300);

enum Workload {
    Random(RandomWorkload),
    Traces(Corpus),
}

pub(super) struct Runner<'a> {
    args: &'a SweepArgs,
    workload: Workload,
}

impl<'a> Runner<'a> {
    pub(super) fn new(args: &'a SweepArgs) -> anyhow::Result<Self> {
        let workload = if args.corpus.is_given() {
            let corpus = replay::corpus(&args.corpus)?;
            corpus.check_selection()?;
            Workload::Traces(corpus)
        } else {
            run::endpoint(&args.server)?;
            Workload::Random(run::workload(&args.prompts, &args.load)?)
        };
        Ok(Self { args, workload })
    }

    pub(super) fn plan(&self) -> anyhow::Result<Plan> {
        let args @ SweepArgs { server, prompts, corpus, .. } = self.args;
        let lengths = || (prompts.random_input_len + prompts.random_prefix_len, prompts.random_output_len);
        let mut plan = Plan::new(&server.model, args.search(), (!corpus.is_given()).then(lengths));
        plan.server = run::base_url(server);
        plan.settings = self.settings()?;
        plan.out.clone_from(&args.out);
        plan.seed = Some(prompts.seed).filter(|&seed| seed != 0);
        (plan.gpus, plan.gpu_hour_price) = (args.gpus, args.gpu_hour_price);
        Ok(plan)
    }

    /// All that runs must share to be points of one curve, by the name of its flag.
    fn settings(&self) -> anyhow::Result<Map<String, Value>> {
        let SweepArgs { server, prompts, load, .. } = self.args;
        let mut settings = vec![
            json!(prompts),
            json!({
                "base_url": run::base_url(server),
                // A query may hold a secret.
                "endpoint": server.endpoint.as_deref().and_then(|path| path.split('?').next()),
                "backend": server.backend,
                "model": server.model,
                "served_model_name": server.served_model_name,
                "profile": server.profile,
                "num_prompts": prompts.num_prompts,
                "num_warmups": load.num_warmups,
                "duration": load.duration.map(|time| time.as_secs_f64()),
                "connection_per_request": load.connection_per_request,
            }),
        ];
        if let Workload::Traces(corpus) = &self.workload {
            let warm_ups = self.args.warmup_requests_per_lane;
            settings.push(json!({"corpus": corpus.describe(), "warmup_requests_per_lane": warm_ups}));
        }
        let objects = settings.into_iter().map(serde_json::from_value::<Map<String, Value>>);
        Ok(objects.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    pub(super) fn measure(&self, run: &Run<'_>) -> anyhow::Result<Trial> {
        output::status(format_args!("Concurrency {}", run.conc()));
        let style = ProgressStyle::with_template("  {prefix}{msg} [{elapsed}]")?;
        let bar = ProgressBar::no_length().with_style(style).with_prefix("making prompts");
        bar.enable_steady_tick(Duration::from_secs(1));
        let measured = match &self.workload {
            Workload::Random(workload) => self.send_prompts(workload, run, &bar),
            Workload::Traces(corpus) => self.replay(corpus, run, &bar),
        };
        bar.finish_and_clear();
        measured.inspect(|trial| output::status(table::progress(trial, &self.args.slo)))
    }

    fn send_prompts(&self, workload: &RandomWorkload, run: &Run<'_>, bar: &ProgressBar) -> anyhow::Result<Trial> {
        let SweepArgs { server, prompts, load, .. } = self.args;
        let benchmark = run::benchmark(server, prompts, load, run::options(load, Some(run.conc() as usize)))?;
        let labels = || save::labels(server, prompts, load);
        run.send(benchmark, workload, prompts.num_prompts, labels, |progress| show(bar, progress)).map_err(explain)
    }

    fn replay(&self, corpus: &Corpus, run: &Run<'_>, bar: &ProgressBar) -> anyhow::Result<Trial> {
        let SweepArgs { server, load, .. } = self.args;
        let mut settings = Settings::default();
        settings.duration = load.duration.unwrap_or(REPLAY_DURATION);
        settings.warm_ups_per_lane = self.args.warmup_requests_per_lane as usize;
        (settings.wait_ready, settings.server_pid) = (server.wait_ready, server.server_pid);
        settings.metrics_interval = server.server_metrics_interval;
        let path = server.endpoint.as_deref().unwrap_or("/v1/chat/completions");
        let endpoint = session::endpoint(&run::base_url(server), path, Api::Chat)?;
        run.replay(endpoint, server.name_in_requests(), settings, corpus, |progress| show(bar, progress))
            .map_err(explain)
    }
}

fn show(bar: &ProgressBar, progress: Progress) {
    let begin = |phase: &'static str, total: usize| {
        bar.set_length(total as u64);
        bar.set_message("");
        bar.set_prefix(phase);
    };
    match progress {
        Progress::Waiting => begin("waiting for the server", 0),
        Progress::WarmingUp(total) => begin("warming up", total),
        Progress::Measuring(total) => begin("measuring", total),
        Progress::Counts(counts) => {
            // A run by time has no total.
            let total = bar.length().filter(|&total| 0 < total && total < usize::MAX as u64);
            let of = total.map(|total| format!(" of {total}")).unwrap_or_default();
            let failed = if counts.failed > 0 { format!(", {} failed", counts.failed) } else { String::new() };
            bar.set_message(format!(": {}{of} requests{failed}", counts.finished));
        }
        _ => {}
    }
}
