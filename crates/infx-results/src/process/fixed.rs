//! A job with fixed lengths: one file of the load generator's becomes one result.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use infx_source::{Findings, Severity};

use super::benchmark::Benchmark;
use super::deployment::{Absent, Gpus, Labels, Layout};
use super::document::{self, Document, about};
use super::variables::{Reader, Variables};
use super::{SERVER_LOG, TELEMETRY, Written};
use crate::power::{Audit, Package, Role, Subject};
use crate::server_log::ServerLog;
use crate::{Error, text};

#[derive(Clone, Debug)]
pub(super) struct Job {
    pub result_name: String,
    /// For a file that does not name its own.
    pub model: Option<String>,
    pub labels: Labels,
    pub layout: Layout,
    lengths: [u32; 2],
    telemetry: Option<PathBuf>,
    server_log: Option<PathBuf>,
    requires_power: bool,
    package_folder: PathBuf,
    package_results: PathBuf,
    package_producer: Option<String>,
}

/// Whether a job's GPU counts are in its variables, or in the names of its files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GpusFrom {
    Variables,
    FileNames,
}

impl Job {
    pub(super) fn read(variables: Variables<'_>, gpus_from: GpusFrom) -> Result<Self, Error> {
        let mut read = Reader::new(variables);
        let result_name = read.text("RESULT_FILENAME");
        let labels = Labels::read(&mut read, Absent::IsAnError);
        let lengths = ["ISL", "OSL"].map(|name| read.count(name, 0, None));
        let layout = if gpus_from == GpusFrom::FileNames {
            Layout::multi_node(&mut read, Absent::IsAnError, None)
        } else if read.flag("IS_MULTINODE") {
            let gpus = stated_gpus(&mut read, labels.disagg);
            Layout::multi_node(&mut read, Absent::IsAnError, Some(gpus))
        } else {
            read.require(!labels.disagg, "DISAGG is true, which needs a multi-node job: set IS_MULTINODE=true");
            Layout::single_node(&mut read, Absent::IsAnError)
        };
        let job = Self {
            result_name,
            model: model(variables),
            labels,
            layout,
            lengths,
            telemetry: read.optional("GPU_METRICS_CSV").map(PathBuf::from),
            server_log: read.optional("SERVER_LOG").map(PathBuf::from),
            requires_power: read.is_on("REQUIRE_POWER").unwrap_or_default(),
            package_folder: read.text_or("POWER_ARTIFACT_DIR", "LOGS/power").into(),
            package_results: read.text_or("POWER_RESULT_ROOT", "LOGS").into(),
            package_producer: read.optional("POWER_PRODUCER_SHA"),
        };
        read.finish(job)
    }

    /// Writes the result of `benchmark`, which was read from `raw`, and its power audit, beside that file.
    pub(super) fn write(&self, folder: &Path, raw: &Path, benchmark: &Benchmark) -> Result<(Written, Findings), Error> {
        let beside =
            |prefix: &str| raw.with_file_name(format!("{prefix}{}", raw.file_name().unwrap_or_default().display()));
        let (path, audit_path) = (beside("agg_"), beside("power_validation_"));
        let audit = self.audit_power(folder, raw, benchmark);
        let log = ServerLog::read(&locate(folder, self.server_log.as_deref(), SERVER_LOG)).unwrap_or_default();

        let mut result = self.per_gpu(benchmark);
        let mut findings = Findings::from_iter(result.set_power(&audit, &audit_path, self.requires_power));
        result.spread("", &benchmark.carried).set_log_facts(log.facts_at(benchmark.conc));
        result.set_extra("counts", benchmark.counts);
        if !benchmark.left_out.is_empty() {
            let message = format!("left out for want of a finite number: {}", text::list(&benchmark.left_out));
            findings.push(about(raw, Severity::Warning, "not-finite", message));
        }
        let json = document::to_json(&result);
        findings.extend(document::judge(&path, &json));
        infx_source::write_together([(&path, &json), (&audit_path, &document::to_json(&audit))])?;
        Ok((Written { path, json }, findings))
    }

    fn per_gpu(&self, benchmark: &Benchmark) -> Document {
        let mut result = self.labels.document(benchmark.conc, &benchmark.model);
        result.set("isl", self.lengths[0]).set("osl", self.lengths[1]);
        self.layout.write(&mut result);

        let all = self.layout.gpus();
        let (input_gpus, output_gpus) = match self.layout {
            Layout::MultiNode { gpus: Gpus::ByRole { prefill, decode: decode @ 1.. }, .. } => (prefill, decode),
            _ => (all, all),
        };
        let (total, output) = (benchmark.total_throughput, benchmark.output_throughput);
        result.set("tput_per_gpu", total / all as f64);
        result.set("output_tput_per_gpu", output / output_gpus as f64);
        result.set("input_tput_per_gpu", (total - output) / input_gpus as f64);
        for (key, value) in &benchmark.latencies {
            result.set(key, value);
        }
        result
    }

    /// srt-slurm measures the power of multi-node jobs, and of any job that pins its commit.
    fn audit_power(&self, folder: &Path, raw: &Path, benchmark: &Benchmark) -> Audit {
        let (all, window) = (self.layout.gpus(), benchmark.window);
        let mut gpus = match self.layout {
            Layout::SingleNode(_) if self.package_producer.is_none() => {
                return Audit::of_telemetry(&locate(folder, self.telemetry.as_deref(), TELEMETRY), raw, window, all);
            }
            Layout::MultiNode { gpus: Gpus::ByRole { prefill, decode }, .. } => {
                BTreeMap::from([(Role::Prefill, prefill), (Role::Decode, decode)])
            }
            _ => BTreeMap::from([(Role::Agg, all)]),
        };
        gpus.retain(|_, count| *count > 0);
        let package = Package {
            folder: folder.join(&self.package_folder),
            results: folder.join(&self.package_results),
            producer: self.package_producer.clone(),
            gpus,
        };
        Audit::of_package(&package, Subject { path: raw, conc: benchmark.conc, window })
    }
}

pub(super) fn model(variables: Variables<'_>) -> Option<String> {
    ["MODEL", "MODEL_PREFIX"].into_iter().find_map(|name| Reader::new(variables).optional(name))
}

fn stated_gpus(read: &mut Reader<'_>, is_disaggregated: bool) -> Gpus {
    let aggregated = read.count("AGGREGATE_GPUS", 0, Some(0));
    if aggregated == 0 {
        let (prefill, decode) = (read.count("PREFILL_GPUS", 1, None), read.count("DECODE_GPUS", 0, None));
        return Gpus::ByRole { prefill: prefill.into(), decode: decode.into() };
    }
    let by_role = ["PREFILL_GPUS", "DECODE_GPUS"].map(|name| read.count(name, 0, Some(0)));
    read.require(
        !is_disaggregated && by_role == [0, 0],
        "AGGREGATE_GPUS is for a job with no DISAGG, PREFILL_GPUS or DECODE_GPUS",
    );
    Gpus::Aggregated(aggregated.into())
}

/// The named file, or the usual one if only that exists: a path within the container often is not one outside it.
fn locate(folder: &Path, named: Option<&Path>, usual: &str) -> PathBuf {
    let usual = folder.join(usual);
    named.map(|named| folder.join(named)).filter(|named| named.is_file() || !usual.is_file()).unwrap_or(usual)
}
