//! A multi-node job, which leaves a file for each of its concurrencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use infx_source::{Findings, Severity};
use serde::Serialize;

use super::benchmark::Benchmark;
use super::deployment::Layout;
use super::document::{about, to_json};
use super::fixed::{GpusFrom, Job};
use super::names::Suffix;
use super::variables::{Reader, Variables};
use super::{Processed, Written};
use crate::{Error, input, text};

/// How the name of a job's [`Account`] begins.
pub(crate) const ACCOUNT_PREFIX: &str = "result_processing_";
const NAME_RULE: &str = "result-name";

/// What became of each of a job's files.
#[derive(Serialize)]
struct Account {
    schema_version: u32,
    passed: bool,
    requested_concurrencies: BTreeSet<u32>,
    missing_concurrencies: Vec<u32>,
    points: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    source: String,
    concurrency: Option<u32>,
    result: Option<String>,
    errors: Vec<String>,
}

pub(super) fn process(folder: &Path, variables: Variables<'_>) -> Result<Processed, Error> {
    let job = Job::read(variables, GpusFrom::FileNames)?;
    let requested = requested_concs(variables)?;
    let stem = folder.join(&job.result_name);
    let (mut processed, mut points) = (Processed::default(), Vec::<Point>::new());
    for (raw, suffix) in files_of(&stem)? {
        let mut conc = suffix.conc();
        let (written, mut findings) = match write_one(&job, folder, &raw, &suffix, &mut conc) {
            Ok((written, findings)) => (Some(written), findings),
            Err(error) => (None, error.into_findings(&raw)),
        };
        if let Some(conc) = conc.filter(|_| !requested.is_empty()) {
            let error = |rule, message| about(&raw, Severity::Error, rule, message);
            if !requested.contains(&conc) {
                findings.push(error("unexpected-point", format!("CONC_LIST has no concurrency {conc}")));
            } else if let Some(first) = points.iter().find(|point| point.concurrency == Some(conc)) {
                findings.push(error("repeated-point", format!("{} is also of concurrency {conc}", first.source)));
            }
        }
        let errors = findings.iter().filter(|found| found.severity == Severity::Error);
        points.push(Point {
            source: input::file_name(&raw).to_owned(),
            concurrency: conc,
            result: written.as_ref().map(|written| input::file_name(&written.path).to_owned()),
            errors: errors.map(|found| found.message.clone()).collect(),
        });
        processed.results.extend(written);
        processed.findings.extend(findings);
    }

    let is_missing = |conc: &u32| points.iter().all(|point| point.concurrency != Some(*conc));
    let missing: Vec<u32> = requested.iter().copied().filter(is_missing).collect();
    let pattern = PathBuf::from(format!("{}_*.json", stem.display()));
    if points.is_empty() {
        processed.findings.push(about(&pattern, Severity::Error, "no-results", "the job left no file of this name"));
    } else if !missing.is_empty() {
        let message = format!("CONC_LIST has {}, for which there is no result", text::list(&missing));
        processed.findings.push(about(&pattern, Severity::Error, "missing-point", message));
    }
    let account = Account {
        schema_version: 1,
        passed: processed.passed(),
        requested_concurrencies: requested,
        missing_concurrencies: missing,
        points,
    };
    let path = stem.with_file_name(format!("{ACCOUNT_PREFIX}{}.json", input::file_name(&stem)));
    infx_source::write_atomically(path, to_json(&account))?;
    Ok(processed)
}

/// `conc` comes in as what the name says, and is filled in from the file if that was nothing.
fn write_one(
    job: &Job,
    folder: &Path,
    raw: &Path,
    suffix: &Suffix,
    conc: &mut Option<u32>,
) -> Result<(Written, Findings), Error> {
    let benchmark = Benchmark::read(raw, job.model.clone())?;
    let named = *conc.get_or_insert(benchmark.conc);
    if named != benchmark.conc {
        let message = format!("the name says concurrency {named}, but it ran at {}", benchmark.conc);
        return Err(about(raw, Severity::Error, NAME_RULE, message).into());
    }
    let mut job = job.clone();
    if let Layout::MultiNode { decode, gpus, .. } = &mut job.layout {
        *gpus = suffix.gpus(job.labels.disagg && decode.num_workers > 0).map_err(|fault| {
            about(raw, Severity::Error, NAME_RULE, fault.to_string())
                .with_help("end it in `_gpus_<N>[_ctx_<P>_gen_<D>].json`")
        })?;
    }
    job.write(folder, raw, &benchmark)
}

fn requested_concs(variables: Variables<'_>) -> Result<BTreeSet<u32>, Error> {
    let mut read = Reader::new(variables);
    let concs: Option<_> = read.text_or("CONC_LIST", "").split_whitespace().map(|conc| conc.parse().ok()).collect();
    read.require(concs.is_some(), "CONC_LIST must be whole numbers with spaces between them");
    read.finish(concs.unwrap_or_default())
}

/// The files named `<stem>_*.json`, but for PyTorch's profiles, in order of concurrency.
fn files_of(stem: &Path) -> Result<Vec<(PathBuf, Suffix)>, Error> {
    let folder = stem.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let is_result = |rest: &&str| rest.starts_with('_') && rest.ends_with(".json") && !rest.ends_with(".pytorch.json");
    let named = |path: PathBuf| {
        let name = path.file_name()?;
        let suffix = name.to_string_lossy().strip_prefix(input::file_name(stem)).filter(is_result)?.to_owned();
        Some((stem.with_file_name(name), Suffix(suffix)))
    };
    let mut files: Vec<_> = input::entries(folder)?.into_iter().filter_map(named).collect();
    files.sort_by_cached_key(|(_, suffix)| suffix.conc());
    Ok(files)
}
