//! One run of a sweep: sending it, writing its files, and having them judged.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressStyle};
use infx_bench::Progress;
use infx_bench::protocol::Api;
use infx_bench::replay::{Artifacts, Replay, Settings};
use infx_bench::report::Labels;
use infx_bench::sweep::{Trial, fresh};
use infx_bench::tokenizer::Tokenizer;
use infx_bench::trace::Corpus;
use infx_bench::transport::Control;
use infx_bench::workload::RandomWorkload;
use infx_results::validity::Asked;
use infx_tools::output;
use serde_json::{Map, Value, json};

use super::SweepArgs;
use crate::{replay, run, save, session};

/// As in InferenceX.
const PROMPTS_PER_STREAM: usize = 10;
const REPLAY_DURATION: Duration = Duration::from_secs(300);

/// A run that is to be made.
pub(super) struct Run {
    pub conc: u32,
    /// No other run of the sweep has had it, even one that was cut short.
    pub number: u32,
    /// Where its files go.
    pub folder: PathBuf,
}

enum Workload {
    Random(RandomWorkload),
    Traces(Corpus),
}

pub(super) struct Runner<'a> {
    args: &'a SweepArgs,
    tokenizer: Tokenizer,
    workload: Workload,
    percentiles: Vec<f64>,
    seed: u32,
}

impl<'a> Runner<'a> {
    pub(super) fn new(args: &'a SweepArgs, tokenizer: Tokenizer) -> anyhow::Result<Self> {
        let workload = if args.corpus.is_given() {
            let corpus = replay::corpus(&args.corpus)?;
            corpus.check_selection()?;
            Workload::Traces(corpus)
        } else {
            run::endpoint(&args.server)?;
            Workload::Random(run::workload(&args.prompts, &args.load)?)
        };
        // With a fixed default, a second sweep of one server would find the first one's prompts in its cache.
        let seed = if args.prompts.seed == 0 { RandomState::new().hash_one(()) as u32 } else { args.prompts.seed };
        Ok(Self { args, tokenizer, workload, percentiles: args.search().percentiles(), seed })
    }

    /// All that runs must share to be points of one curve, by the name of its flag.
    pub(super) fn settings(&self) -> anyhow::Result<Map<String, Value>> {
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

    /// A run that was cut short says nothing of its concurrency, and is an error.
    pub(super) fn measure(&self, run: &Run, control: &Control) -> anyhow::Result<Trial> {
        output::status(format_args!("Concurrency {}", run.conc));
        let style = ProgressStyle::with_template("  {prefix}: {pos} requests{msg} [{elapsed}]")?;
        let bar = ProgressBar::no_length().with_style(style);
        let measured = match &self.workload {
            Workload::Random(workload) => self.send_prompts(workload, run, control, &bar),
            Workload::Traces(corpus) => self.replay(corpus, run, control, &bar),
        };
        bar.finish_and_clear();
        let (mut trial, file) = measured?;
        if let Some(reason) = control.stopped() {
            bail!("at concurrency {}: {reason}", run.conc);
        }
        let assessment = Asked::default().assess_files(&[file]);
        if let Some(fault) = assessment.reasons().iter().find(|reason| !reason.is_usable()) {
            trial.failure = Some(fault.to_string());
        }
        Ok(trial)
    }

    fn send_prompts(
        &self,
        workload: &RandomWorkload,
        run: &Run,
        control: &Control,
        bar: &ProgressBar,
    ) -> anyhow::Result<(Trial, PathBuf)> {
        let (SweepArgs { server, prompts, load, .. }, conc) = (self.args, run.conc as usize);
        let mut workload = fresh(workload, self.seed.wrapping_add(run.number));
        workload.num_prompts = prompts.num_prompts.unwrap_or(PROMPTS_PER_STREAM * conc).max(conc);
        let mut benchmark = run::benchmark(server, prompts, load, run::options(load, Some(conc)))?;
        benchmark.percentiles.clone_from(&self.percentiles);
        let report = benchmark.run_workload(&workload, &self.tokenizer, control, |progress| show(bar, progress))?;

        let mut labels: Labels = save::labels(server, prompts, load);
        labels.max_concurrency = Some(conc);
        labels.metadata = vec![("seed".to_owned(), workload.seed.to_string())];
        let file = run.folder.join(format!("{}.json", name(&run.folder)));
        infx_source::write_atomically(&file, report.result_file(&labels))?;
        Ok((Trial::of_run(run.conc, &report), file))
    }

    /// A replay marks its prompts itself, so that it finds no other's in the cache.
    fn replay(
        &self,
        corpus: &Corpus,
        run: &Run,
        control: &Control,
        bar: &ProgressBar,
    ) -> anyhow::Result<(Trial, PathBuf)> {
        let SweepArgs { server, load, .. } = self.args;
        let mut settings = Settings::default();
        settings.lanes = NonZeroUsize::new(run.conc as usize).context("a replay needs a lane")?;
        settings.duration = load.duration.unwrap_or(REPLAY_DURATION);
        settings.warm_ups_per_lane = self.args.warmup_requests_per_lane as usize;
        // Too many failures fail this point when it is judged, and do not end the sweep.
        settings.failure_threshold = 1.0;
        (settings.wait_ready, settings.server_pid) = (server.wait_ready, server.server_pid);
        settings.metrics_interval = server.server_metrics_interval;
        let path = server.endpoint.as_deref().unwrap_or("/v1/chat/completions");
        let endpoint = session::endpoint(&run::base_url(server), path, Api::Chat)?;
        let replay = Replay::new(endpoint, server.name_in_requests(), settings)?;

        let folder = run.folder.join("aiperf_artifacts");
        let artifacts = Artifacts::create(&folder)?;
        let report = replay.run(corpus, &self.tokenizer, control, |progress| show(bar, progress))?;
        artifacts.write(&report)?;
        Ok((Trial::of_replay(run.conc, &report, &self.percentiles), folder.join("profile_export_aiperf.json")))
    }
}

/// A run's result is named after its folder.
pub(super) fn name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn show(bar: &ProgressBar, progress: Progress) {
    match progress {
        Progress::Waiting => bar.set_prefix("waiting for the server"),
        Progress::WarmingUp(_) => bar.set_prefix("warming up"),
        Progress::Measuring(usize::MAX) => bar.set_prefix("measuring"),
        Progress::Measuring(total) => bar.set_prefix(format!("measuring {total}")),
        Progress::Counts(counts) => {
            bar.set_position(counts.finished as u64);
            bar.set_message(if counts.failed > 0 {
                format!(" done, {} failed", counts.failed)
            } else {
                " done".into()
            });
        }
        _ => {}
    }
}
