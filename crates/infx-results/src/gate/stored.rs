//! Judges what lies in files and folders: benchmarks and evals alike.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use infx_source::{Diagnostic, Location};

use super::{EVAL_FILES, EVAL_METADATA, Gate, Judgement, find_files};
use crate::results::lm_eval::is_named_like_an_eval;
use crate::{Error, Results, input};

/// What [`Gate::judge`] judges. By default, the eval of the job that ran in the current folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inputs {
    /// Processed results and evals, as files or folders.
    pub results: Vec<PathBuf>,
    /// The pattern of a job's own lm-eval files. If there are `results`, it need match nothing.
    pub eval_files: String,
    /// That job's metadata.
    pub eval_metadata: PathBuf,
    /// The concurrencies that its eval must have run at.
    pub expected_concs: Option<Vec<u32>>,
}

impl Default for Inputs {
    fn default() -> Self {
        Self {
            results: Vec::new(),
            eval_files: EVAL_FILES.into(),
            eval_metadata: EVAL_METADATA.into(),
            expected_concs: None,
        }
    }
}

impl Gate {
    /// All that `infx-results gate` does. It also names the bounds that applied to nothing.
    pub fn judge(&self, inputs: &Inputs) -> Result<Judgement, Error> {
        let mut judgement = Judgement::default();
        let mut evals = find_files(Path::new(""), &inputs.eval_files)?;
        evals.retain(|file| !inputs.results.contains(file));
        if inputs.results.is_empty() || !evals.is_empty() || inputs.expected_concs.is_some() {
            judgement = self.evals(&evals, &inputs.eval_metadata, inputs.expected_concs.as_deref());
        }
        for path in &inputs.results {
            judgement.merge(self.stored(path)?);
        }
        if let Some(path) = inputs.results.first().filter(|_| judgement.checks.is_empty() && !judgement.has_failures())
        {
            let message = "no bound applies to these results, so nothing was checked";
            judgement.findings.push(Diagnostic::error(
                "no-results",
                Location::file_start(path.to_string_lossy()),
                message,
            ));
        }
        judgement.findings.extend(self.thresholds.unused(&judgement.usage));
        Ok(judgement)
    }

    /// Judges what [`Results::read`] finds at `path`. Each of lm-eval's files goes by the metadata beside it.
    pub fn stored(&self, path: &Path) -> Result<Judgement, Error> {
        let results = Results::read(path)?;
        let mut judgement = self.results(&results);
        let (collected, own): (Vec<_>, Vec<_>) = results.evals().iter().partition(|score| score.is_collected);
        collected.into_iter().for_each(|score| self.check_collected(score, &mut judgement));

        let mut files: BTreeSet<PathBuf> = own.iter().map(|score| score.origin.path.to_path_buf()).collect();
        let mut jobs: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        if path.is_dir() {
            // An eval that left no score, or no file but its metadata, must fail all the same.
            let below = input::files_below(path)?;
            let metadata = below.iter().filter(|file| input::file_name(file) == EVAL_METADATA);
            jobs.extend(metadata.map(|file| (file.clone(), Vec::new())));
            let is_of_a_job = |file: &PathBuf| jobs.contains_key(&file.with_file_name(EVAL_METADATA));
            files.extend(
                below.into_iter().filter(|file| {
                    is_named_like_an_eval(file) && input::has_extension(file, "json") && is_of_a_job(file)
                }),
            );
        }
        files.into_iter().for_each(|file| jobs.entry(file.with_file_name(EVAL_METADATA)).or_default().push(file));
        for (metadata, files) in jobs {
            let mut job = self.evals(&files, &metadata, None);
            if let Some(folder) = metadata.parent().filter(|folder| !folder.as_os_str().is_empty()) {
                job.checks.iter_mut().for_each(|check| check.name = format!("[{}] {}", folder.display(), check.name));
            }
            judgement.merge(job);
        }
        Ok(judgement)
    }
}
