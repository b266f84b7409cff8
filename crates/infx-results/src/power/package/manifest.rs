//! `manifest.json`: what the collector was to measure, and its own audit of what it did.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::input::scalar::IfValid;

pub(super) const VERSION: u32 = 1;
pub(super) const CLOCK: &str = "head_node_unix_clock";

/// A collector that reports one of these did not end well.
const FATAL: [&str; 5] = [
    "exporter_exited",
    "collector_exception",
    "collector_interrupted",
    "collector_join_timeout",
    "benchmark_child_reap_timeout",
];
/// Nor with one of these, if power was required.
const FATAL_IF_REQUIRED: [&str; 3] =
    ["exporter_startup_timeout", "exporter_launch_failed", "endpoint_resolution_failed"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Manifest {
    schema_version: IfValid<u32>,
    producer: IfValid<String>,
    source_metric: IfValid<String>,
    unit: IfValid<String>,
    power_scope: IfValid<String>,
    timestamp_source: IfValid<String>,
    status: IfValid<String>,
    started_at_unix: IfValid<f64>,
    stopped_at_unix: IfValid<f64>,
    sample_interval_seconds: IfValid<f64>,
    request_timeout_seconds: IfValid<f64>,
    required: IfValid<bool>,
    reason_codes: IfValid<Vec<String>>,
    pub dcgm_exporter: IfValid<Exporter>,
    pub producer_git_commit: IfValid<String>,

    expected_devices: Option<IfValid<Vec<ExpectedDevice>>>,
    expected_windows: Option<IfValid<Vec<WindowKey>>>,

    pub publication_valid: IfValid<bool>,
    pub scrape_count: IfValid<u64>,
    pub sample_row_count: IfValid<usize>,
    pub observed_devices: IfValid<Vec<ObservedDevice>>,
    pub window_validations: IfValid<Vec<WindowValidation>>,
    /// Valid only if empty.
    pub artifact_errors: IfValid<[(); 0]>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Exporter {
    container_image_resolved: IfValid<String>,
    pub container_image_sha256: IfValid<String>,
}

/// A host, and a GPU's index on it.
pub(super) type DeviceKey = (String, u32);

#[derive(Debug, Deserialize)]
pub(super) struct ExpectedDevice {
    pub hostname: String,
    gpu_index: u32,
    pub assignments: Vec<Assignment>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Assignment {
    pub worker_role: Role,
    /// The component of a heterogeneous Slurm job.
    pub het_group: Option<u32>,
    #[serde(rename = "worker_index")]
    _worker: u32,
    #[serde(rename = "worker_process")]
    _process: u32,
}

/// What a GPU does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Prefill,
    Decode,
    /// Both.
    Agg,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(super) struct WindowKey {
    pub benchmark_type: String,
    pub concurrency: NonZeroU32,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ObservedDevice {
    pub hostname: String,
    pub gpu_index: u32,
    pub gpu_uuids: Vec<String>,
    pub first_sample_time_unix: f64,
    pub last_sample_time_unix: f64,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WindowValidation {
    pub benchmark_type: String,
    pub concurrency: u32,
    pub window_file: String,
    pub power_coverage_valid: bool,
    pub reason_codes: Vec<String>,
    pub per_device_max_sample_gap_seconds: BTreeMap<String, f64>,
}

impl Manifest {
    /// The devices and windows that were to be measured, unless either list is malformed.
    pub(super) fn expected(&self) -> Option<(&[ExpectedDevice], &[WindowKey])> {
        fn list<T>(list: &Option<IfValid<Vec<T>>>) -> Option<&[T]> {
            list.as_ref().map_or(Some(&[]), |list| list.0.as_deref())
        }
        let (devices, windows) = (list(&self.expected_devices)?, list(&self.expected_windows)?);
        let is_whole = devices.iter().all(|device| !device.hostname.is_empty() && !device.assignments.is_empty())
            && windows.iter().all(|window| !window.benchmark_type.is_empty());
        is_whole.then_some((devices, windows))
    }

    /// What shows that this is not a finished collection of the kind that we read.
    pub(super) fn faults(&self) -> Vec<String> {
        let texts = [
            ("producer", &self.producer, "srt-slurm.dcgm-power"),
            ("source_metric", &self.source_metric, "DCGM_FI_DEV_POWER_USAGE"),
            ("unit", &self.unit, "W"),
            ("power_scope", &self.power_scope, "gpu_device_board_as_reported_by_dcgm"),
            ("timestamp_source", &self.timestamp_source, CLOCK),
            ("status", &self.status, "complete"),
        ];
        let texts = texts.map(|(key, found, wanted)| (key, found.0.as_deref() == Some(wanted), wanted));
        let image = self.dcgm_exporter.0.as_ref().and_then(|exporter| exporter.container_image_resolved.0.as_ref());
        let others = [
            ("schema_version", self.schema_version.0 == Some(VERSION), "1"),
            ("started_at_unix", self.started_at_unix.0.is_some(), "a time"),
            ("stopped_at_unix", self.stopped_at_unix.0.is_some(), "a time"),
            ("sample_interval_seconds", self.sample_interval_seconds.0 > Some(0.0), "positive"),
            ("request_timeout_seconds", self.request_timeout_seconds.0 > Some(0.0), "positive"),
            ("required", self.required.0.is_some(), "a boolean"),
            ("reason_codes", self.reason_codes.0.is_some(), "a list of names"),
            ("container_image_resolved", image.is_some_and(|image| !image.is_empty()), "an image"),
        ];
        let wrong = texts.into_iter().chain(others).filter(|(_, holds, _)| !holds);
        let is_fatal = |code: &&String| {
            FATAL.contains(&code.as_str())
                || self.required.0 == Some(true) && FATAL_IF_REQUIRED.contains(&code.as_str())
        };
        let reported = self.reason_codes.0.iter().flatten().filter(is_fatal);
        let wrong = wrong.map(|(key, _, wanted)| format!("the manifest's `{key}` is not {wanted}"));
        wrong.chain(reported.map(|code| format!("the collector reported {code}"))).collect()
    }
}

impl ExpectedDevice {
    pub(super) fn key(&self) -> DeviceKey {
        (self.hostname.clone(), self.gpu_index)
    }
}
