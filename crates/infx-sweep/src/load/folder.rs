//! A sweep's folder: `summary.json`, `report.html`, and a folder under `results` for each run.

use std::fs::{self, File, TryLockError};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use infx_bench::sweep::Trial;
use infx_results::compare::{Comparison, SideFiles, Sides};
use infx_results::report::Report;
use infx_results::{GpuHourPrice, process};
use infx_source::{write_atomically, write_atomically_with};
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::summary::{NumberedTrial, PricedPoint, SUMMARY, State, Summary, VERSION};
use super::{Error, Plan, Refusal, run};

const REPORT: &str = "report.html";
const RESULTS: &str = "results";

#[derive(Debug)]
pub(super) struct Folder {
    pub plan: Plan,
    path: PathBuf,
    gpus: Option<NonZeroU32>,
    runs_begun: u32,
    /// The number of each trial's run, in their order.
    numbers: Vec<u32>,
    _lock: File,
    /// Runs are judged by their files, so a sweep that keeps none still writes them.
    _scratch: Option<TempDir>,
}

impl Folder {
    /// Also returns the trials to resume from.
    pub(super) fn open(plan: Plan) -> Result<(Self, Vec<Trial>), Error> {
        let (path, scratch) = match &plan.out {
            Some(out) => (out.clone(), None),
            None => TempDir::new().map(|scratch| (scratch.path().to_owned(), Some(scratch)))?,
        };
        let refused = |source| Error::Folder { path: path.clone(), source };
        let lock = lock(&path).map_err(refused)?;
        let mut state = resume(&path, &plan.settings).map_err(refused)?;
        state.runs.retain(|NumberedTrial { trial, .. }| {
            trial.failure.is_none()
                && plan.search.targets.iter().all(|target| trial.latencies.contains_key(&target.key()))
        });
        let (numbers, trials) = state.runs.into_iter().map(|run| (run.number, run.trial)).unzip();
        let (gpus, runs_begun) = (plan.gpus.or(state.gpus), state.runs_begun);
        Ok((Self { plan, path, gpus, runs_begun, numbers, _lock: lock, _scratch: scratch }, trials))
    }

    /// Saves the sweep so far, so that not even a killed one loses a run or sends a run's prompts again.
    /// Returns the number and the folder of the next run.
    pub(super) fn begin(&mut self, conc: u32, trials: &[Trial]) -> Result<(u32, PathBuf), Error> {
        self.runs_begun += 1;
        self.save(trials)?;
        let path = self.of_run(conc, self.runs_begun);
        fs::create_dir_all(&path).map_err(|source| Error::RunFolder {
            action: "create",
            path: path.clone(),
            source,
        })?;
        Ok((self.runs_begun, path))
    }

    /// The next trial is that of the run with this number.
    pub(super) fn keep(&mut self, number: u32) {
        self.numbers.push(number);
    }

    pub(super) fn finish(&self, trials: &[Trial]) -> Result<(), Error> {
        self.save(trials)?;
        if self.plan.out.is_none() || trials.is_empty() {
            return Ok(());
        }
        for (trial, &number) in trials.iter().zip(&self.numbers) {
            // Processing refuses some failed runs, and their own files then show them.
            self.process(trial.conc, number).or_else(|error| trial.failure.as_ref().map(drop).ok_or(error))?;
        }
        let sides = Sides::read(None, &SideFiles::new(self.path.join(RESULTS), None))?;
        let comparison = Comparison::alone(&sides.new).with_prices(self.price());
        let report = Report::new(&comparison)
            .with_answer(self.plan.search.conclude(trials).passed(), self.summary(trials).answer())
            .with_server(&self.plan.server);
        let title = format!("{} by concurrency", self.plan.model);
        Ok(write_atomically(self.path.join(REPORT), report.to_html(&title))?)
    }

    pub(super) fn summary(&self, trials: &[Trial]) -> Summary {
        let (conclusion, price) = (self.plan.search.conclude(trials), self.price());
        let priced = |point| PricedPoint::new(point, self.gpus, price.as_ref());
        let runs =
            self.numbers.iter().zip(trials).map(|(&number, trial)| NumberedTrial { number, trial: trial.clone() });
        Summary {
            version: VERSION,
            model: self.plan.model.clone(),
            simulated: trials.iter().any(|trial| trial.simulated),
            targets: self.plan.search.targets.clone(),
            gpu_hour_price: self.plan.gpu_hour_price,
            limit: conclusion.limit,
            best: conclusion.best.map(priced),
            points: conclusion.points.into_iter().map(priced).collect(),
            state: State {
                gpus: self.gpus,
                settings: self.plan.settings.clone(),
                runs_begun: self.runs_begun,
                runs: runs.collect(),
            },
        }
    }

    /// Writes the summary, and removes the files of runs that it does not count: `infx-results` would count them.
    fn save(&self, trials: &[Trial]) -> Result<(), Error> {
        write_atomically_with(self.path.join(SUMMARY), |file| {
            serde_json::to_writer_pretty(&mut *file, &self.summary(trials))?;
            writeln!(file)
        })?;
        for entry in fs::read_dir(self.path.join(RESULTS)).into_iter().flatten() {
            let path = entry?.path();
            if number_of(&run::name(&path)).is_some_and(|number| !self.numbers.contains(&number)) {
                fs::remove_dir_all(&path).map_err(|source| Error::RunFolder { action: "remove", path, source })?;
            }
        }
        Ok(())
    }

    /// Makes a result per GPU. Without a number of GPUs, a client's own file serves better: it claims none.
    fn process(&self, conc: u32, number: u32) -> Result<(), infx_results::Error> {
        let Plan { model, lengths, .. } = &self.plan;
        if self.gpus.is_none() && lengths.is_some() {
            return Ok(());
        }
        let folder = self.of_run(conc, number);
        let variable = |name: &str| {
            Some(match name {
                "RESULT_FILENAME" => run::name(&folder),
                "MODEL" | "MODEL_PREFIX" => model.clone(),
                "CONC" => conc.to_string(),
                "TP" => self.gpus.map_or(1, NonZeroU32::get).to_string(),
                "ISL" => lengths.as_ref()?.0.to_string(),
                "OSL" => lengths.as_ref()?.1.to_string(),
                "IS_AGENTIC" => u8::from(lengths.is_none()).to_string(),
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
        GpuHourPrice::new(self.plan.gpu_hour_price?).ok()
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

fn lock(path: &Path) -> Result<File, Refusal> {
    fs::create_dir_all(path)?;
    let folder = File::open(path)?;
    // Some network file systems cannot lock a folder, and that is no reason not to measure.
    if matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) { Err(Refusal::Locked) } else { Ok(folder) }
}

fn resume(path: &Path, settings: &Map<String, Value>) -> Result<State, Refusal> {
    let file = path.join(SUMMARY);
    if !file.exists() {
        if let Some(name) = [RESULTS, REPORT].into_iter().find(|name| path.join(name).exists()) {
            return Err(Refusal::Foreign(name));
        }
        return Ok(State::default());
    }
    let damaged = |cause: serde_json::Error| Refusal::Damaged(Some(cause));
    let summary: Value =
        serde_json::from_str(fs::read_to_string(&file)?.trim_start_matches('\u{feff}')).map_err(damaged)?;
    let version = summary["version"].as_u64().ok_or(Refusal::Damaged(None))?;
    if version > u64::from(VERSION) {
        return Err(Refusal::Newer(version));
    }
    let state: State = serde_json::from_value(summary).map_err(damaged)?;

    let has_results = state.runs.iter().any(|run| run.trial.failure.is_none());
    let differs =
        |key: &&String| state.settings.get(*key).unwrap_or(&Value::Null) != settings.get(*key).unwrap_or(&Value::Null);
    if let Some(key) = settings.keys().chain(state.settings.keys()).find(differs).filter(|_| has_results) {
        return Err(Refusal::OtherSetting(key.clone()));
    }
    Ok(state)
}
