//! Finding a job's results, and putting them to the one judgement of `infx-results`.

use std::fs;
use std::path::{Path, PathBuf};

use infx_results::validity::{Asked, Assessment, Reason};

use crate::job::Expected;
use crate::plan::JobPlan;

const AIPERF_FOLDER: &str = "results/aiperf_artifacts";
const AIPERF_SUMMARY: &str = "profile_export_aiperf.json";

/// Why the files that a job left do not count as its results.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum ResultError {
    /// No file matches the `pattern`.
    #[error("the job left no {pattern}")]
    #[non_exhaustive]
    Missing { pattern: String },
    /// The `name` of a multi-node result does not say how many GPUs gave it.
    #[error("{name} has no _gpus_N in its name, so result processing would skip it")]
    #[non_exhaustive]
    NoGpuCount { name: String },
    /// More results were `found` than the job has `concurrencies`.
    #[error("{found} results for {concurrencies} concurrencies")]
    #[non_exhaustive]
    TooMany { found: usize, concurrencies: usize },
    /// The results did not measure what was asked, or contradict themselves.
    #[error("the job {}", faults(.0))]
    Unusable(Assessment),
}

fn faults(assessment: &Assessment) -> Assessment {
    assessment.reasons().iter().filter(|reason| !reason.is_usable()).cloned().collect()
}

impl ResultError {
    /// Whether an eval score is all that the results lack.
    pub fn is_lack_of_an_eval(&self) -> bool {
        match self {
            Self::Missing { pattern } => *pattern == Expected::Eval.pattern(),
            Self::Unusable(found) => faults(found).reasons().iter().all(|it| matches!(it, Reason::MissingEval(_))),
            Self::NoGpuCount { .. } | Self::TooMany { .. } => false,
        }
    }

    /// Whether a shared file system may yet show what is lacking.
    pub(super) fn may_be_late(&self) -> bool {
        let is_lack = |reason: &Reason| {
            matches!(reason, Reason::Unreadable(_) | Reason::MissingConcurrency(_) | Reason::MissingEval(_))
        };
        match self {
            Self::Missing { .. } => true,
            Self::Unusable(assessment) => faults(assessment).reasons().iter().all(is_lack),
            Self::NoGpuCount { .. } | Self::TooMany { .. } => false,
        }
    }
}

/// Every file in `folder` that could be taken for a result of this job.
pub(super) fn present(plan: &JobPlan, folder: &Path) -> Vec<PathBuf> {
    let is_result = |name| plan.expected.includes(name) || (plan.targets.has_eval && Expected::Eval.includes(name));
    let all = entries(folder);
    let mut files = Vec::from_iter(all.iter().filter(|path| is_result(name_of(path)) && path.is_file()).cloned());
    if matches!(plan.expected, Expected::SingleAgentic { .. }) {
        // AIPerf writes its summary in the artifact folder, or one level below.
        let artifacts = folder.join(AIPERF_FOLDER);
        let folders = std::iter::once(artifacts.clone()).chain(entries(&artifacts));
        files.extend(folders.map(|folder| folder.join(AIPERF_SUMMARY)).filter(|file| file.is_file()));
    }
    files
}

/// Judges the results in `folder`. What is returned holds the doubts that do not fail the job.
pub(crate) fn check(plan: &JobPlan, folder: &Path) -> Result<Assessment, ResultError> {
    let (files, targets) = (present(plan, folder), &plan.targets);
    let names = Vec::from_iter(files.iter().map(|file| name_of(file)).filter(|name| plan.expected.includes(name)));
    let mut asked = Asked::default();
    asked.concs = match &plan.expected {
        Expected::Nothing => return Ok(Assessment::default()),
        _ if names.is_empty() => return Err(ResultError::Missing { pattern: plan.expected.pattern() }),
        Expected::Eval => Vec::new(),
        Expected::SingleAgentic { .. } if !files.iter().any(|file| name_of(file) == AIPERF_SUMMARY) => {
            return Err(ResultError::Missing { pattern: format!("{AIPERF_FOLDER}/{AIPERF_SUMMARY}") });
        }
        Expected::Single { .. } | Expected::SingleAgentic { .. } => targets.concurrencies.clone(),
        Expected::Sweep { concurrencies, .. } => match names.iter().find(|name| !states_its_gpus(name)) {
            Some(&name) => return Err(ResultError::NoGpuCount { name: name.to_owned() }),
            None => concurrencies.clone(),
        },
        Expected::AgenticSweep { concurrencies, .. } if names.len() > concurrencies.len() => {
            return Err(ResultError::TooMany { found: names.len(), concurrencies: concurrencies.len() });
        }
        Expected::AgenticSweep { concurrencies, .. } => concurrencies.clone(),
    };
    (asked.lengths, asked.max_failure_rate) = (targets.lengths, targets.failed_request_limit);
    (asked.eval, asked.eval_limit) = (targets.has_eval, targets.eval_limit);
    asked.eval_concs.clone_from(&targets.eval_concurrencies);
    let assessment = asked.assess_files(&files);
    if assessment.is_usable() { Ok(assessment) } else { Err(ResultError::Unusable(assessment)) }
}

fn states_its_gpus(name: &str) -> bool {
    name.split("_gpus_").skip(1).any(|rest| rest.split(['_', '.']).next().is_some_and(|it| it.parse::<u32>().is_ok()))
}

/// Listing a folder, unlike probing a name, also makes NFS drop a cached "no such file".
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
