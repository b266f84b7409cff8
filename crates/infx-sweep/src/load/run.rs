//! One run of a sweep: sending it, writing its files, and having them judged.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use infx_bench::replay::{Artifacts, Replay, Settings};
use infx_bench::report::Labels;
use infx_bench::sweep::{Trial, fresh};
use infx_bench::tokenizer::Tokenizer;
use infx_bench::trace::Corpus;
use infx_bench::transport::{Control, Endpoint};
use infx_bench::workload::RandomWorkload;
use infx_bench::{Benchmark, Progress};
use infx_results::validity::Asked;

use super::Error;

/// As in InferenceX.
const PROMPTS_PER_STREAM: usize = 10;

/// A run that is to be made, by [`send`](Self::send) or [`replay`](Self::replay).
///
/// Either writes the run's files, and fails its trial if they hold no usable result.
#[derive(Debug)]
pub struct Run<'a> {
    pub(super) conc: u32,
    /// No other run of the sweep has had it, even one that was cut short.
    pub(super) seed: u32,
    pub(super) folder: PathBuf,
    pub(super) percentiles: Vec<f64>,
    pub(super) tokenizer: &'a Tokenizer,
    pub(super) control: &'a Control,
}

impl Run<'_> {
    /// The requests to keep in flight, or the lanes of a replay.
    pub fn conc(&self) -> u32 {
        self.conc
    }

    /// Sends prompts that no other run has sent, with a `benchmark` that is limited to [`conc`](Self::conc).
    ///
    /// There are `num_prompts`, or ten for each stream, and never fewer than streams. `labels` is called at the end.
    pub fn send(
        &self,
        mut benchmark: Benchmark,
        workload: &RandomWorkload,
        num_prompts: Option<usize>,
        labels: impl FnOnce() -> Labels,
        progress: impl FnMut(Progress),
    ) -> Result<Trial, Error> {
        let (mut workload, conc) = (fresh(workload, self.seed), self.conc as usize);
        workload.num_prompts = num_prompts.unwrap_or(PROMPTS_PER_STREAM * conc).max(conc);
        benchmark.percentiles.clone_from(&self.percentiles);
        let report = benchmark.run_workload(&workload, self.tokenizer, self.control, progress)?;

        let mut labels = labels();
        labels.max_concurrency = Some(conc);
        labels.metadata.push(("seed".to_owned(), workload.seed.to_string()));
        let file = self.folder.join(format!("{}.json", name(&self.folder)));
        infx_source::write_atomically(&file, report.result_file(&labels))?;
        self.judge(Trial::of_run(self.conc, &report), file)
    }

    /// Replays `corpus`, with the lanes and the failure threshold of `settings` replaced.
    ///
    /// A replay marks its prompts itself, so that it finds no other's in the cache.
    pub fn replay(
        &self,
        endpoint: Endpoint,
        model: &str,
        mut settings: Settings,
        corpus: &Corpus,
        progress: impl FnMut(Progress),
    ) -> Result<Trial, Error> {
        settings.lanes = NonZeroUsize::new(self.conc as usize).ok_or(Error::NoLane)?;
        // Too many failures fail this point when it is judged, and do not end the sweep.
        settings.failure_threshold = 1.0;
        let replay = Replay::new(endpoint, model, settings)?;

        let folder = self.folder.join("aiperf_artifacts");
        let artifacts = Artifacts::create(&folder)?;
        let report = replay.run(corpus, self.tokenizer, self.control, progress)?;
        artifacts.write(&report)?;
        self.judge(Trial::of_replay(self.conc, &report, &self.percentiles), folder.join("profile_export_aiperf.json"))
    }

    fn judge(&self, mut trial: Trial, file: PathBuf) -> Result<Trial, Error> {
        if let Some(reason) = self.control.stopped() {
            return Err(Error::Stopped { conc: self.conc, reason: reason.clone() });
        }
        let assessment = Asked::default().assess_files(&[file]);
        if let Some(fault) = assessment.reasons().iter().find(|reason| !reason.is_usable()) {
            trial.failure = Some(fault.to_string());
        }
        Ok(trial)
    }
}

/// A run's result is named after its folder.
pub(super) fn name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
