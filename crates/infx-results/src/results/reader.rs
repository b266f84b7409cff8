//! Sorts the records of files into results, scores and damage.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use infx_source::{Diagnostic, Findings};

use super::failed_job::FailedJob;
use super::lm_eval::{self, EVAL_METADATA, is_named_like_an_eval};
use super::record::{ClientRun, Content, Malformed, Record};
use super::unprocessed::Labels;
use super::{Results, export};
use crate::Error;
use crate::evidence::Label;
use crate::input::json::{self, Item, Place};
use crate::input::{self, DAMAGED, Locator, SWEEP_RESULTS};
use crate::measurement::Origin;

/// An object with one of these keys is meant to be a result, whatever else is wrong with it.
const RESULT_KEYS: [&str; 4] = ["hw", "tput_per_gpu", "request_metrics", "spec_method"];

/// What a file must hold. Anything else in it is damage.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Expect {
    /// It was only found in a folder.
    Anything,
    /// Processed results or evals.
    Results,
    /// Those, or a load generator's own output.
    JobOutput,
}

#[derive(Default)]
pub(crate) struct Reader {
    pub results: Results,
    /// Load generators' own files.
    pub unprocessed: Vec<(Origin, ClientRun)>,
    /// Lines of the dashboard's server logs, by the id of their row.
    log_excerpts: HashMap<String, Vec<String>>,
    /// A frozen baseline may rightly hold nothing.
    is_baseline: bool,
    locator: Locator,
}

impl Reader {
    pub(crate) fn file(&mut self, path: &Path, expect: Expect) -> Result<(), Error> {
        let shared: Arc<Path> = path.into();
        if !input::has_extension(path, "csv") {
            return json::for_each(path, |item| self.item(&shared, item, expect));
        }
        let (records, findings) = export::read(&input::table::read_source(path)?);
        self.results.damage.extend(findings);
        for (line, record) in records {
            self.item(&shared, Item { place: (line, 1), in_array: true, value: Ok(record) }, expect);
        }
        Ok(())
    }

    /// Takes the load generators' own files as the results, unless there are processed ones: those are made from them.
    pub(super) fn adopt_unprocessed(&mut self, labels: &Labels) {
        if !self.results.measurements.is_empty() {
            return;
        }
        let runs = Vec::from_iter(self.unprocessed.extract_if(.., |(_, run)| !run.is_summary));
        for ((origin, run), result) in runs.iter().zip(labels.apply(&runs)) {
            self.results.provenance.dates.extend(run.date.clone());
            match result {
                Ok(result) => self.results.measurements.push(result),
                Err(malformed) => self.damaged(&origin.path, (origin.line, origin.column), &malformed.to_string()),
            }
        }
    }

    /// Calls the load generators' own files damage, from the `first` on.
    pub(super) fn refuse_unprocessed(&mut self, first: usize) {
        for (origin, _) in self.unprocessed.split_off(first) {
            self.damaged(&origin.path, (origin.line, origin.column), &Malformed::Unprocessed.to_string());
        }
    }

    pub(super) fn finish(mut self) -> Results {
        self.results.join_published(&self.log_excerpts);
        self.results
    }

    /// Reads every JSON file among `files`, which lie below `folder`.
    pub(super) fn folder(&mut self, folder: &Path, files: &[PathBuf], labels: Option<&Labels>) {
        let is_read = |file: &&PathBuf| input::has_extension(file, "json") && input::file_name(file) != EVAL_METADATA;
        for file in files.iter().filter(is_read) {
            let expect = if input::file_name(file).starts_with("agg_") { Expect::Results } else { Expect::Anything };
            let before = self.unprocessed.len();
            if let Err(error) = self.file(file, expect) {
                self.results.damage.extend(error.into_findings(file));
            }
            if expect == Expect::Results {
                self.refuse_unprocessed(before);
            }
        }
        labels.inspect(|labels| self.adopt_unprocessed(labels));
        self.failed_jobs_of_sweeps(folder, files);
        self.failed_jobs_never_processed();
        if self.results.is_empty() && self.results.damage.is_empty() && !self.is_baseline {
            self.results.damage.push(match self.unprocessed.last() {
                Some((Origin { path, .. }, _)) => {
                    Diagnostic::error(DAMAGED, input::file_start(path), Malformed::Unprocessed.to_string())
                }
                None => Diagnostic::error("no-results", input::file_start(folder), "there is no result in this folder"),
            });
        }
    }

    /// `folder` may be a sweep's folder, the `results` in one, or lie above several.
    fn failed_jobs_of_sweeps(&mut self, folder: &Path, files: &[PathBuf]) {
        let below = files.iter().flat_map(|file| file.ancestors().take_while(|above| above.starts_with(folder)));
        let counted = below.chain([folder]).filter(|path| input::file_name(path) == SWEEP_RESULTS);
        let sweeps: std::collections::BTreeSet<&Path> = counted.filter_map(Path::parent).chain([folder]).collect();
        for sweep in sweeps {
            match FailedJob::read_all(sweep) {
                Ok(jobs) => self.results.failed_jobs.extend(jobs),
                Err(error) => self.results.damage.extend(error.into_findings(sweep)),
            }
        }
    }

    /// Processing refuses some failed runs, and then the client's own file is all that shows them.
    fn failed_jobs_never_processed(&mut self) {
        for (Origin { path, .. }, run) in self.unprocessed.iter().filter(|(_, run)| !run.is_summary) {
            let faults = run.assess(Label::default()).faults();
            if !faults.is_usable() && !path.with_file_name(format!("agg_{}", input::file_name(path))).exists() {
                self.results.failed_jobs.push(FailedJob::new(path.to_string_lossy(), format!("the run {faults}")));
            }
        }
    }

    pub(super) fn item(&mut self, path: &Arc<Path>, item: Item<Record>, expect: Expect) {
        let origin = Origin { path: path.clone(), line: item.place.0, column: item.place.1, in_array: item.in_array };
        match item.value {
            Ok(record) => {
                if let Err(malformed) = self.record(record, origin, expect) {
                    self.damaged(path, item.place, &malformed.to_string());
                }
            }
            Err(wrong)
                if expect != Expect::Anything || RESULT_KEYS.iter().any(|key| wrong.found.get(key).is_some()) =>
            {
                self.damaged(path, wrong.place, &wrong.message);
            }
            Err(_) => {}
        }
    }

    fn record(&mut self, record: Record, origin: Origin, expect: Expect) -> Result<(), Malformed> {
        match (record.content(&origin)?, expect) {
            (Content::Benchmark(run), _) => self.results.measurements.push(*run),
            (Content::Scores(scores), _) => self.results.evals.extend(scores),
            (Content::LmEval, Expect::Anything) if !is_named_like_an_eval(&origin.path) => {}
            (Content::LmEval, _) => match lm_eval::scores(&origin) {
                Ok((scores, _)) if scores.is_empty() => return Err(Malformed::NoScore),
                Ok((scores, lacking)) => {
                    self.results.evals.extend(scores);
                    self.results.damage.extend(lacking);
                }
                Err(error) => self.results.damage.extend(error.into_findings(&origin.path)),
            },
            (Content::Client(run), _) => self.unprocessed.push((origin, *run)),
            (Content::LogExcerpts(id, lines), _) => self.log_excerpts.entry(id).or_default().extend(lines),
            (Content::BaselineHeader, _) => self.is_baseline = true,
            (Content::Other, Expect::Anything) => {}
            (Content::Other, Expect::Results) => return Err(Malformed::NotAResult),
            (Content::Other, Expect::JobOutput) => return Err(Malformed::NoThroughput("output_throughput")),
        }
        Ok(())
    }

    fn damaged(&mut self, path: &Path, place: Place, message: &str) {
        if self.results.damage.len() < Findings::LIMIT {
            self.results.damage.push(self.locator.error(DAMAGED, path, place, message));
        }
    }
}
