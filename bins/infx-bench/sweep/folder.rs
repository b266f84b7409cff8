//! A sweep's folder: `summary.json`, `report.html`, and a folder under `results` for each run.

use std::fs::{self, File, TryLockError};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use infx_bench::sweep::{Target, Trial};
use infx_results::compare::Comparison;
use infx_results::report::Report;
use infx_results::{GpuHourPrice, Labels, Results, process};
use infx_source::write_atomically;
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::SweepArgs;
use super::runner::{self, Run, Runner};
use super::summary::{NumberedTrial, PricedPoint, State, Summary, VERSION};

const SUMMARY: &str = "summary.json";
const REPORT: &str = "report.html";
const RESULTS: &str = "results";

pub(super) struct Folder<'a> {
    args: &'a SweepArgs,
    path: PathBuf,
    settings: Map<String, Value>,
    gpus: Option<NonZeroU32>,
    runs_begun: u32,
    /// The number of each trial's run, in their order.
    numbers: Vec<u32>,
    _lock: File,
    /// Runs are judged by their files, so a sweep that keeps none still writes them.
    _scratch: Option<TempDir>,
}

impl<'a> Folder<'a> {
    /// Also returns the trials to resume from. Runs that failed, or lack a target's statistic, are made again.
    pub(super) fn open(args: &'a SweepArgs, runner: &Runner<'_>) -> anyhow::Result<(Self, Vec<Trial>)> {
        let (path, scratch) = match &args.out {
            Some(out) => (out.clone(), None),
            None => TempDir::new().map(|scratch| (scratch.path().to_owned(), Some(scratch)))?,
        };
        let (settings, refusal) = (runner.settings()?, || format!("cannot use {} for this sweep", path.display()));
        let lock = lock(&path).with_context(refusal)?;
        let mut state = resume(&path, &settings).with_context(refusal)?;
        state.runs.retain(|NumberedTrial { trial, .. }| {
            trial.failure.is_none() && args.slo.iter().all(|target| trial.latencies.contains_key(&target.key()))
        });
        let (numbers, trials) = state.runs.into_iter().map(|run| (run.number, run.trial)).unzip();
        let (gpus, runs_begun) = (args.gpus.or(state.gpus), state.runs_begun);
        Ok((Self { args, path, settings, gpus, runs_begun, numbers, _lock: lock, _scratch: scratch }, trials))
    }

    /// Saves the sweep so far, so that not even a killed one loses a run or sends a run's prompts again.
    pub(super) fn begin(&mut self, conc: u32, trials: &[Trial]) -> anyhow::Result<Run> {
        self.runs_begun += 1;
        self.save(trials)?;
        let run = Run { conc, number: self.runs_begun, folder: self.of_run(conc, self.runs_begun) };
        fs::create_dir_all(&run.folder).with_context(|| format!("cannot create {}", run.folder.display()))?;
        Ok(run)
    }

    /// The next trial is that of `run`.
    pub(super) fn keep(&mut self, run: Run) {
        self.numbers.push(run.number);
    }

    pub(super) fn finish(&self, trials: &[Trial]) -> anyhow::Result<()> {
        self.save(trials)?;
        if self.args.out.is_none() || trials.is_empty() {
            return Ok(());
        }
        for (trial, &number) in trials.iter().zip(&self.numbers) {
            // Processing refuses some failed runs, and their own files then show them.
            self.process(trial.conc, number).or_else(|error| trial.failure.as_ref().map(drop).ok_or(error))?;
        }
        let results = Results::read_labelling(&self.path.join(RESULTS), &Labels::default())?;
        let comparison = Comparison::alone(&results).with_prices(self.price());
        let title = format!("{} by concurrency", self.args.server.model);
        Ok(write_atomically(self.path.join(REPORT), Report::new(&comparison).to_html(&title))?)
    }

    pub(super) fn summary(&self, trials: &[Trial]) -> Summary {
        let (conclusion, price) = (self.args.search().conclude(trials), self.price());
        let priced = |point| PricedPoint::new(point, self.gpus, price.as_ref());
        let runs =
            self.numbers.iter().zip(trials).map(|(&number, trial)| NumberedTrial { number, trial: trial.clone() });
        Summary {
            version: VERSION,
            model: self.args.server.model.clone(),
            simulated: trials.iter().any(|trial| trial.simulated),
            targets: self.args.slo.iter().map(Target::to_string).collect(),
            gpu_hour_price: self.args.gpu_hour_price,
            limit: conclusion.limit,
            best: conclusion.best.map(priced),
            points: conclusion.points.into_iter().map(priced).collect(),
            state: State {
                gpus: self.gpus,
                settings: self.settings.clone(),
                runs_begun: self.runs_begun,
                runs: runs.collect(),
            },
        }
    }

    /// Writes the summary, and removes the files of runs that it does not count: `infx-results` would count them.
    fn save(&self, trials: &[Trial]) -> anyhow::Result<()> {
        write_atomically(self.path.join(SUMMARY), serde_json::to_string_pretty(&self.summary(trials))? + "\n")?;
        for entry in fs::read_dir(self.path.join(RESULTS)).into_iter().flatten() {
            let path = entry?.path();
            if number_of(&runner::name(&path)).is_some_and(|number| !self.numbers.contains(&number)) {
                fs::remove_dir_all(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// Makes a result per GPU. Without a number of GPUs, a client's own file serves better: it claims none.
    fn process(&self, conc: u32, number: u32) -> Result<(), infx_results::Error> {
        let SweepArgs { server, prompts, corpus, .. } = self.args;
        if self.gpus.is_none() && !corpus.is_given() {
            return Ok(());
        }
        let folder = self.of_run(conc, number);
        let variable = |name: &str| {
            Some(match name {
                "RESULT_FILENAME" => runner::name(&folder),
                "MODEL" | "MODEL_PREFIX" => server.model.clone(),
                "CONC" => conc.to_string(),
                "TP" => self.gpus.map_or(1, NonZeroU32::get).to_string(),
                "ISL" => (prompts.random_input_len + prompts.random_prefix_len).to_string(),
                "OSL" => prompts.random_output_len.to_string(),
                "IS_AGENTIC" => u8::from(corpus.is_given()).to_string(),
                "RESULT_DIR" => ".".to_owned(),
                "EP_SIZE" => "1".to_owned(),
                "KV_OFFLOADING" | "SPEC_DECODING" => "none".to_owned(),
                "DISAGG" | "DP_ATTENTION" | "ENABLE_AGENTX_POWER" => "false".to_owned(),
                "RUNNER_TYPE" | "FRAMEWORK" | "PRECISION" | "IMAGE" => String::new(),
                _ => return None,
            })
        };
        process::one(&folder, &variable).map(drop)
    }

    fn price(&self) -> Option<GpuHourPrice> {
        GpuHourPrice::new(self.args.gpu_hour_price?).ok()
    }

    fn of_run(&self, conc: u32, number: u32) -> PathBuf {
        self.path.join(RESULTS).join(format!("conc{conc}-run{number}"))
    }
}

/// The number of a run, from the name of its folder.
fn number_of(name: &str) -> Option<u32> {
    let (conc, number) = name.strip_prefix("conc")?.split_once("-run")?;
    conc.parse::<u32>().and(number.parse()).ok()
}

fn lock(path: &Path) -> anyhow::Result<File> {
    fs::create_dir_all(path)?;
    let folder = File::open(path)?;
    // Some network file systems cannot lock a folder, and that is no reason not to measure.
    ensure!(!matches!(folder.try_lock(), Err(TryLockError::WouldBlock)), "another sweep is running there");
    Ok(folder)
}

fn resume(path: &Path, settings: &Map<String, Value>) -> anyhow::Result<State> {
    let file = path.join(SUMMARY);
    if !file.exists() {
        if let Some(name) = [RESULTS, REPORT].into_iter().find(|name| path.join(name).exists()) {
            bail!("it has a `{name}` that is no sweep's; name another folder with --out");
        }
        return Ok(State::default());
    }
    let damaged = || format!("its {SUMMARY} is not a sweep's, or is damaged");
    let summary: Value =
        serde_json::from_str(fs::read_to_string(&file)?.trim_start_matches('\u{feff}')).with_context(damaged)?;
    let version = summary["version"].as_u64().with_context(damaged)?;
    ensure!(
        version <= VERSION.into(),
        "its {SUMMARY} is of version {version}, and this release reads {VERSION}: upgrade infx"
    );
    let state: State = serde_json::from_value(summary).with_context(damaged)?;

    let has_results = state.runs.iter().any(|run| run.trial.failure.is_none());
    let differs =
        |key: &&String| state.settings.get(*key).unwrap_or(&Value::Null) != settings.get(*key).unwrap_or(&Value::Null);
    if let Some(key) = settings.keys().chain(state.settings.keys()).find(differs).filter(|_| has_results) {
        let what = if key == "corpus" { key.clone() } else { format!("--{}", key.replace('_', "-")) };
        bail!("it holds a sweep with another {what}, whose points would not compare; name another folder with --out");
    }
    Ok(state)
}
