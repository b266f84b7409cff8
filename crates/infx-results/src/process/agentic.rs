//! An agentic job: what a trace replay wrote becomes one result.
//!
//! [`Job::read_replay`] reads the files, [`aggregate`] is pure, and [`process`](super::one) writes what it returns.
//!
//! ```
//! use infx_results::process::agentic::{Job, aggregate};
//!
//! let folder = tempfile::tempdir()?;
//! let artifacts = folder.path().join("results/aiperf_artifacts");
//! std::fs::create_dir_all(&artifacts)?;
//! let row = r#"{"metadata": {"request_start_ns": 1000000000, "request_end_ns": 3000000000},
//!               "metrics": {"input_sequence_length": 900, "output_sequence_length": 100}}"#;
//! std::fs::write(artifacts.join("profile_export.jsonl"), row.replace('\n', ""))?;
//! std::fs::write(artifacts.join("profile_export_aiperf.json"), r#"{"request_count": {"avg": 1}}"#)?;
//!
//! let variables = [("RESULT_FILENAME", "r"), ("KV_OFFLOADING", "none"), ("CONC", "1"), ("TP", "2")];
//! let job = Job::new(&|name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string()))?;
//! let aggregated = aggregate(&job, &job.read_replay(folder.path())?);
//! assert!(aggregated.passed() && aggregated.results[0].json.contains(r#""total_tput_tps": 250"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::path::{Path, PathBuf};

use infx_source::{Diagnostic, Findings, Severity, suggest};
use serde::Serialize;

use super::deployment::{Absent, Component, Labels, Layout};
use super::document::{self, Document, about};
use super::variables::{Reader, Variables};
use super::{Processed, SERVER_LOG, TELEMETRY, Written};
use crate::Error;
use crate::agentic::{Artifacts, ROWS, SCRAPE, SUMMARY, Summary};
use crate::evidence::{AGENTIC_FAILURE_RATE, DOUBTFUL};
use crate::input::DAMAGED;
use crate::input::scalar::Scalar;
use crate::power::Audit;
use crate::server_log::{LogFacts, ServerLog};

const SCENARIO: &str = "agentic-coding";
const POWER_AUDIT: &str = "power_validation.json";
const DECIMAL_PLACES: usize = 5;

/// An agentic job, as its environment variables describe it.
#[derive(Clone, Debug)]
pub struct Job {
    labels: Labels,
    layout: Layout,
    conc: u32,
    model: String,
    offloading: Offloading,
    results: PathBuf,
    output: PathBuf,
    hub_cache: Option<PathBuf>,
    measures_power: bool,
    requires_power: bool,
    max_failure_rate: f64,
    required_metric_prefix: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Offloading {
    kv_offloading: String,
    kv_offload_backend: Option<Component>,
    allocated_cpu_dram_gb: u32,
}

/// What a job's files say of its replay: its requests, its servers' metrics and logs, and its power.
#[derive(Debug)]
pub struct Replay {
    /// The job's paths are relative to this.
    folder: PathBuf,
    artifacts: Artifacts,
    log: LogFacts,
    power: Option<Audit>,
}

/// `benchmark_outcome`, by which every command judges the result as this job did.
#[derive(Serialize)]
struct Outcome {
    status: &'static str,
    requested: u64,
    completed: u64,
    failed: u64,
    max_failure_rate: f64,
}

impl Job {
    /// Reads the job's variables, and names every one that is missing or wrong.
    pub fn new(variables: Variables<'_>) -> Result<Self, Error> {
        let mut read = Reader::new(variables);
        let name = format!("{}.json", read.nonempty("RESULT_FILENAME"));
        let is_multinode = read.flag("IS_MULTINODE");
        let layout = match is_multinode {
            true => Layout::multi_node(&mut read, Absent::HasADefault, None),
            false => Layout::single_node(&mut read, Absent::HasADefault),
        };
        let max_failure_rate = read.parsed("AIPERF_FAILED_REQUEST_THRESHOLD").unwrap_or(AGENTIC_FAILURE_RATE);
        read.require((0.0..=1.0).contains(&max_failure_rate), "AIPERF_FAILED_REQUEST_THRESHOLD must be from 0 to 1");
        let caches = [
            ("HF_HUB_CACHE", ""),
            ("HUGGINGFACE_HUB_CACHE", ""),
            ("HF_HOME", "hub"),
            ("XDG_CACHE_HOME", "huggingface/hub"),
            ("HOME", ".cache/huggingface/hub"),
        ];
        let job = Self {
            labels: Labels::read(&mut read, Absent::HasADefault),
            layout,
            conc: read.count("CONC", 0, Some(0)),
            model: read.text_or("MODEL", ""),
            offloading: Offloading::read(&mut read),
            results: read.text_or("RESULT_DIR", "results").into(),
            output: Path::new(&read.text_or("AGENTIC_OUTPUT_DIR", "")).join(name),
            hub_cache: caches.iter().find_map(|(name, below)| Some(Path::new(&read.optional(name)?).join(below))),
            measures_power: !is_multinode && read.is_on("ENABLE_AGENTX_POWER").unwrap_or(true),
            requires_power: read.is_on("REQUIRE_POWER").unwrap_or_default(),
            max_failure_rate,
            required_metric_prefix: read.optional("AIPERF_REQUIRED_SERVER_METRIC_PREFIX"),
        };
        read.finish(job)
    }

    /// Reads what the job left, with its paths relative to `folder`. Only the requests' rows are required.
    pub fn read_replay(&self, folder: &Path) -> Result<Replay, Error> {
        let results = folder.join(&self.results);
        let artifacts = Artifacts::read(folder, &self.results, self.hub_cache.as_deref())?;
        let power = self.measures_power.then(|| {
            let (telemetry, summary, gpus) = (results.join(TELEMETRY), artifacts.path(SUMMARY), self.layout.gpus());
            match artifacts.power_window(&results) {
                Ok(window) => Audit::of_telemetry(&telemetry, &summary, Some(window), gpus),
                Err((reason, detail)) => Audit::without_window(&telemetry, &summary, gpus, reason, detail),
            }
        });
        let log = ServerLog::read(&results.join(SERVER_LOG)).unwrap_or_default().facts_at(self.conc);
        Ok(Replay { folder: folder.to_owned(), artifacts, log, power })
    }

    fn audit_path(&self, folder: &Path) -> PathBuf {
        folder.join(&self.results).join(POWER_AUDIT)
    }

    fn document(&self) -> Document {
        let mut result = self.labels.document(self.conc, &self.model);
        result.set("scenario_type", SCENARIO).spread("", &self.offloading);
        self.layout.write(&mut result);
        if let Some([prefill, decode]) = self.layout.roles().map(|roles| roles.map(|workers| workers.shape)) {
            let has_dp_attention = [&prefill, &decode].iter().any(|it| bool::from_text(&it.dp_attention) == Some(true));
            result.set("tp", prefill.tp.saturating_add(decode.tp)).set("ep", prefill.ep.max(decode.ep));
            result.set("dp_attention", has_dp_attention.to_string());
        }
        result
    }

    /// The driver's own counts decide, as in InferenceX. The run has also failed if its evidence is not `whole`.
    fn outcome(&self, artifacts: &Artifacts, is_whole: bool) -> Outcome {
        let counts = artifacts.summary.as_ref().and_then(Summary::failed_of_ended);
        let (failed, requested) = counts.unwrap_or((0, artifacts.rows.successes()));
        let has_passed = is_whole && requested > 0 && failed as f64 / requested as f64 <= self.max_failure_rate;
        Outcome {
            status: if has_passed && artifacts.rows.successes() > 0 { "passed" } else { "failed" },
            requested,
            completed: requested.saturating_sub(failed),
            failed,
            max_failure_rate: self.max_failure_rate,
        }
    }

    fn check_required_metrics(&self, artifacts: &Artifacts) -> Option<Diagnostic> {
        let prefix = self.required_metric_prefix.as_deref()?;
        let (path, fault) = match artifacts.missing_metrics_file() {
            Some(path) => (path, "this file is missing or empty"),
            None if !artifacts.has_server_metric(prefix) => (artifacts.path(SCRAPE), "no server had one"),
            None => return None,
        };
        let message = format!("the job requires a metric that begins `{}`, and {fault}", suggest::excerpt(prefix));
        Some(about(&path, Severity::Error, "server-metrics", message))
    }
}

impl Offloading {
    fn read(read: &mut Reader<'_>) -> Self {
        let (kv_offloading, name) = (read.nonempty("KV_OFFLOADING"), read.optional("KV_OFFLOAD_BACKEND"));
        let backend =
            read.object("KV_OFFLOAD_BACKEND_METADATA", "a `name` and at most a `version`", Component::is_named);
        match kv_offloading.as_str() {
            "" => {}
            "none" => read.require(
                name.is_none() && backend.is_none(),
                "KV_OFFLOAD_BACKEND and KV_OFFLOAD_BACKEND_METADATA must be empty when KV_OFFLOADING is none",
            ),
            _ => read.require(
                name.zip(backend.as_ref()).is_some_and(|(name, backend)| name != "none" && name == backend.name),
                "with KV_OFFLOADING, KV_OFFLOAD_BACKEND must be set, and be the `name` in KV_OFFLOAD_BACKEND_METADATA",
            ),
        }
        let allocated_cpu_dram_gb = read.count("TOTAL_CPU_DRAM_GB", 0, Some(0));
        Self { kv_offloading, kv_offload_backend: backend, allocated_cpu_dram_gb }
    }
}

/// The job's result, and what speaks against it. Nothing is read or written.
pub fn aggregate(job: &Job, replay: &Replay) -> Processed {
    let Replay { folder, artifacts, .. } = replay;
    let (path, summary) = (folder.join(&job.output), artifacts.summary.as_ref());
    let mut findings = check_evidence(artifacts);
    let figures = artifacts.aggregate(&job.labels.framework, job.layout.gpus());

    let mut result = job.document();
    result.set("num_requests_total", figures.accounting.records_total);
    result.set("num_requests_successful", figures.accounting.records_profiled);
    result.set("request_accounting", &figures.accounting);
    if let Some(dataset) = summary.and_then(Summary::dataset) {
        result.set("dataset", dataset);
    }
    result.set("request_metrics", &figures.requests).set("server_metrics", &figures.server);
    result.set("kv_cache_pool_tokens", figures.server.kv_cache.gpu_total_tokens);
    result.round(DECIMAL_PLACES);

    result.set("benchmark_outcome", job.outcome(artifacts, !findings.has_errors()));
    if let Some(warning) = figures.warning {
        result.set("warnings", [warning]);
        findings.push(about(&artifacts.path(SCRAPE), Severity::Warning, "server-metrics", warning));
    }
    if let Some(audit) = &replay.power {
        findings.extend(result.set_power(audit, &job.audit_path(folder), job.requires_power));
    }
    for (key, value) in summary.and_then(|summary| summary.infx.0.as_ref()).into_iter().flatten() {
        result.set_extra(key, value);
    }
    if let Some(count @ 1..) = summary.map(Summary::overflows) {
        result.set_extra("overflows", count);
        let requests = suggest::counted(count as usize, "request");
        let message = format!("the server's context was too short for {requests}, which no figure counts");
        findings.push(about(&artifacts.path(SUMMARY), Severity::Warning, DOUBTFUL, message));
    }
    result.set_log_facts(replay.log);

    let json = document::to_json(&result);
    findings.extend(document::judge(&path, &json));
    findings.extend(job.check_required_metrics(artifacts));
    Processed { results: vec![Written { path, json }], findings }
}

/// Whether the files are whole, and agree.
fn check_evidence(artifacts: &Artifacts) -> Findings {
    let mut findings = artifacts.findings.clone();
    let Some(summary) = &artifacts.summary else { return findings };
    let mut say =
        |severity, rule, message: &str| findings.push(about(&artifacts.path(SUMMARY), severity, rule, message));
    match summary.failed_of_ended().map(|(failed, ended)| (ended.saturating_sub(failed), artifacts.rows.successes())) {
        None => say(Severity::Error, DAMAGED, "this has no `request_count.avg`: did any request succeed?"),
        Some((counted, rows)) if counted != rows => {
            // InferenceX accepts this of AIPerf. Our own replay writes a row for every request that it counts.
            let severity = if summary.infx.0.is_some() { Severity::Error } else { Severity::Warning };
            say(severity, DOUBTFUL, &format!("this counts {counted} successes, and {ROWS} has {rows}"));
        }
        Some(_) => {}
    }
    if summary.was_cancelled.0 == Some(true) {
        say(Severity::Error, DOUBTFUL, "the replay was stopped before its end");
    }
    findings
}

pub(super) fn is_agentic(variables: Variables<'_>) -> bool {
    variables("SCENARIO_TYPE").as_deref() == Some(SCENARIO) || variables("IS_AGENTIC").as_deref() == Some("1")
}

pub(super) fn process(folder: &Path, variables: Variables<'_>) -> Result<Processed, Error> {
    let job = Job::new(variables)?;
    let replay = job.read_replay(folder)?;
    let processed = aggregate(&job, &replay);
    if let Some(path) = folder.join(&job.output).parent() {
        std::fs::create_dir_all(path).map_err(|source| infx_source::Error::Write { path: path.to_owned(), source })?;
    }
    // The result first: a container may have left its own folder unwritable.
    for Written { path, json } in &processed.results {
        infx_source::write_atomically(path, json)?;
    }
    if let Some(audit) = &replay.power {
        infx_source::write_atomically(job.audit_path(folder), document::to_json(audit))?;
    }
    Ok(processed)
}
