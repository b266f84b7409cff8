//! Turns the load generator's output into a result per GPU, with power.
//!
//! A job is described by InferenceX's environment variables, which the caller looks up.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let raw = r#"{"model_id": "acme/Owl", "max_concurrency": 4, "total_token_throughput": 900, "output_throughput": 100}"#;
//! std::fs::write(folder.path().join("r.json"), raw)?;
//! let job = "RESULT_FILENAME=r RUNNER_TYPE=h200 FRAMEWORK=vllm PRECISION=fp8 SPEC_DECODING=none ISL=8192 OSL=1024 \
//!            DISAGG=false MODEL_PREFIX=owl IMAGE=acme/serve:v1 TP=2 EP_SIZE=1 DP_ATTENTION=false";
//! let variable = |name: &str| job.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()));
//!
//! let processed = infx_results::process::one(folder.path(), &variable)?;
//! assert!(processed.results[0].json.contains(r#""tput_per_gpu": 450.0"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod agentic;
mod batch;
mod benchmark;
mod deployment;
mod document;
mod fixed;
mod names;
mod variables;

use std::path::{Path, PathBuf};

use infx_source::Findings;

pub(crate) use self::batch::ACCOUNT_PREFIX;
use self::benchmark::Benchmark;
use self::fixed::{GpusFrom, Job};
pub use self::variables::Variables;
use crate::Error;

const TELEMETRY: &str = "gpu_metrics.csv";
const SERVER_LOG: &str = "server.log";

/// What processing wrote, and what it has to say.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Processed {
    /// The results. That of a failed run is among them, and says so to every command that reads it.
    pub results: Vec<Written>,
    /// Failed and doubtful runs, invalid power, values that were left out, and files that could not be processed.
    pub findings: Findings,
}

/// One result.
#[derive(Debug)]
#[non_exhaustive]
pub struct Written {
    /// Where it is.
    pub path: PathBuf,
    /// What it holds.
    pub json: String,
}

impl Processed {
    /// Whether every run measured what was asked, and has its result.
    pub fn passed(&self) -> bool {
        !self.findings.has_errors()
    }
}

/// Processes `$RESULT_FILENAME.json` in `folder`, or the replay of an [agentic] job.
pub fn one(folder: &Path, variables: Variables<'_>) -> Result<Processed, Error> {
    if agentic::is_agentic(variables) {
        return agentic::process(folder, variables);
    }
    let job = Job::read(variables, GpusFrom::Variables)?;
    let raw = folder.join(format!("{}.json", job.result_name));
    let (written, findings) = job.write(folder, &raw, &Benchmark::read(&raw, job.model.clone())?)?;
    Ok(Processed { results: vec![written], findings })
}

/// Processes every `$RESULT_FILENAME_*.json` of a multi-node job, taking the GPU counts from their names.
///
/// A file that cannot be processed is an error among the findings, and the others are still written.
pub fn all(folder: &Path, variables: Variables<'_>) -> Result<Processed, Error> {
    if agentic::is_agentic(variables) { agentic::process(folder, variables) } else { batch::process(folder, variables) }
}

/// Processes a load generator's own files, each into an `agg_` file beside it.
///
/// The variables need only say what no file does: the hardware, the tensor parallelism and the lengths.
pub fn files(files: &[PathBuf], variables: Variables<'_>) -> Result<Processed, Error> {
    let mut processed = Processed::default();
    for raw in files {
        let written = Benchmark::read(raw, fixed::model(variables)).and_then(|benchmark| {
            let default = |name: &str| match name {
                "MODEL_PREFIX" => benchmark.model.rsplit('/').next(),
                "RESULT_FILENAME" | "IMAGE" | "FRAMEWORK" | "PRECISION" => Some(""),
                "SPEC_DECODING" => Some("none"),
                "DISAGG" | "DP_ATTENTION" => Some("false"),
                "EP_SIZE" => Some("1"),
                _ => None,
            };
            let job = Job::read(&|name| variables(name).or(default(name).map(str::to_owned)), GpusFrom::Variables)?;
            job.write(Path::new(""), raw, &benchmark)
        });
        match written {
            Ok((written, findings)) => {
                processed.results.push(written);
                processed.findings.extend(findings);
            }
            Err(Error::File(infx_source::Error::Invalid(findings))) => processed.findings.extend(findings),
            Err(error) => return Err(error),
        }
    }
    Ok(processed)
}
