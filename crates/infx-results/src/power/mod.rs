//! GPU power and energy over a benchmark's window, and the audit that says whether to believe them.

mod counter;
mod integrate;
mod package;
mod reason;
mod telemetry;

use std::path::Path;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use self::counter::CounterCheck;
use self::integrate::Devices;
use self::package::Details;
pub(crate) use self::package::{Package, Role, Subject};
pub(crate) use self::reason::Reason;
use self::reason::Reasons;

/// Tells readers that joules are those of the whole deployment.
const METRIC_SCHEMA_VERSION: u32 = 2;
const AUDIT_SCHEMA_VERSION: u32 = 1;
const METHOD: &str = "per_device_trapezoidal_with_linear_boundary_interpolation";
const PREFILL_METRICS: [&str; 3] = ["prefill_gpu_energy_j", "prefill_avg_power_w", "prefill_joules_per_input_token"];
const DECODE_METRICS: [&str; 3] = ["decode_gpu_energy_j", "decode_avg_power_w", "decode_joules_per_output_token"];

/// What a benchmark's result says of its window. A count that is not a positive integer is 0.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Window {
    pub start_time_unix: f64,
    pub end_time_unix: f64,
    pub reported_duration_s: f64,
    pub integration_duration_s: f64,
    pub completed: u64,
    pub total_input_tokens: u64,
    pub total_output_tokens: u64,
}

impl Window {
    fn check(&self, reasons: &mut Reasons) {
        let (reported, measured) = (self.reported_duration_s, self.integration_duration_s);
        if !lasts_as_reported(measured, reported) {
            let detail = format!("the duration is {reported:.1} s, but start and end are {measured:.1} s apart");
            reasons.add(Reason::BenchmarkDurationMismatch, detail);
        }
        let counts = [
            (self.completed, "completed", Reason::InvalidSuccessfulQueryCount),
            (self.total_input_tokens, "total_input_tokens", Reason::InvalidInputTokenCount),
            (self.total_output_tokens, "total_output_tokens", Reason::InvalidOutputTokenCount),
        ];
        for (_, key, reason) in counts.into_iter().filter(|(count, ..)| *count == 0) {
            reasons.add(reason, format!("`{key}` is not a positive integer"));
        }
    }
}

/// Two clocks may differ by half a second, or by 1%.
fn lasts_as_reported(measured: f64, reported: f64) -> bool {
    (reported - measured).abs() <= f64::max(0.5, measured * 0.01)
}

/// The contents of `power_validation_*.json`.
#[derive(Debug, Serialize)]
pub(crate) struct Audit {
    schema_version: u32,
    power_valid: bool,
    reasons: Reasons,
    telemetry_source: String,
    benchmark_result: String,
    benchmark_window: Option<Window>,
    integration_method: &'static str,
    expected_gpu_count: u64,
    #[serde(flatten)]
    devices: Devices,
    accumulator_check: Option<CounterCheck>,
    #[serde(flatten)]
    package: Option<Details>,
    #[serde(serialize_with = "to_six_places")]
    metrics: Vec<(&'static str, f64)>,
}

/// What a result says of its power.
#[derive(Debug, Serialize)]
pub(crate) struct Published<'a> {
    power_metric_schema_version: u32,
    power_valid: u8,
    #[serde(flatten)]
    metrics: IndexMap<&'static str, f64>,
    power_invalid_reasons: &'a Reasons,
    power_audit: Digest<'a>,
}

/// The side file in brief, for a dashboard.
#[derive(Debug, Serialize)]
struct Digest<'a> {
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    window_start_unix: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    window_end_unix: Option<f64>,
    expected_gpu_count: u64,
    observed_gpu_count: usize,
    observed_gpu_ids: &'a [String],
    sample_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_sample_gap_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    producer_sha: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exporter_image_sha256: Option<&'a str>,
}

impl Audit {
    /// Integrates one node's telemetry over `window`.
    pub(crate) fn of_telemetry(telemetry: &Path, result: &Path, window: Option<Window>, gpus: u64) -> Self {
        let mut audit = Self::new(telemetry, result, gpus);
        let readings = telemetry::read(telemetry);
        audit.accumulator_check = counter::check(telemetry, readings.as_deref().unwrap_or_default());
        audit.set_window(window);
        match (window, readings) {
            (None, _) => {}
            (Some(Window { start_time_unix: start, end_time_unix: end, .. }), Ok(readings)) => {
                audit.devices = Devices::measure(&readings, start, end, gpus, &mut audit.reasons);
            }
            (_, Err(faults)) => faults.into_iter().for_each(|fault| audit.reasons.add(fault, &audit.telemetry_source)),
        }
        audit.conclude()
    }

    /// Checks srt-slurm's package, and integrates it over the window of `subject`.
    pub(crate) fn of_package(package: &Package, subject: Subject<'_>) -> Self {
        let mut audit = Self::new(&package.folder, subject.path, package.gpus.values().sum());
        audit.set_window(subject.window);
        let subject = Subject { window: subject.window.filter(|_| audit.reasons.is_empty()), ..subject };
        let (details, devices) = package.measure(subject, &mut audit.reasons);
        (audit.package, audit.devices) = (Some(details), devices);
        audit.conclude()
    }

    /// The audit of a run that has no window to integrate over.
    pub(crate) fn without_window(telemetry: &Path, result: &Path, gpus: u64, why: Reason, detail: &str) -> Self {
        let mut audit = Self::new(telemetry, result, gpus);
        audit.reasons.add(why, detail);
        audit
    }

    /// Why power is not valid, if it is not.
    pub(crate) fn fault(&self) -> Option<String> {
        (!self.power_valid).then(|| self.reasons.to_string())
    }

    /// Watts and joules have three places, and joules per token or query six. `source` names the side file.
    pub(crate) fn published<'a>(&'a self, source: &'a str) -> Published<'a> {
        let places = |key: &str| if key.contains("joules_per") { 6 } else { 3 };
        let producer = self.package.as_ref().map(|package| &package.producer);
        Published {
            power_metric_schema_version: METRIC_SCHEMA_VERSION,
            power_valid: self.power_valid.into(),
            metrics: self.metrics.iter().map(|&(key, value)| (key, round(value, places(key)))).collect(),
            power_invalid_reasons: &self.reasons,
            power_audit: Digest {
                source,
                window_start_unix: self.benchmark_window.map(|window| window.start_time_unix),
                window_end_unix: self.benchmark_window.map(|window| window.end_time_unix),
                expected_gpu_count: self.expected_gpu_count,
                observed_gpu_count: self.devices.observed_gpu_count,
                observed_gpu_ids: &self.devices.observed_gpu_ids,
                sample_count: self.devices.per_gpu_sample_counts.values().sum(),
                max_sample_gap_s: self.devices.per_gpu_max_sample_gap_s.values().copied().reduce(f64::max),
                producer_sha: producer.and_then(|producer| producer.producer_git_commit.as_deref()),
                exporter_image_sha256: producer.and_then(|producer| producer.exporter_image_sha256.as_deref()),
            },
        }
    }

    fn new(telemetry: &Path, result: &Path, gpus: u64) -> Self {
        Self {
            schema_version: AUDIT_SCHEMA_VERSION,
            power_valid: false,
            reasons: Reasons::default(),
            telemetry_source: telemetry.display().to_string(),
            benchmark_result: result.display().to_string(),
            benchmark_window: None,
            integration_method: METHOD,
            expected_gpu_count: gpus,
            devices: Devices::default(),
            accumulator_check: None,
            package: None,
            metrics: Vec::new(),
        }
    }

    fn set_window(&mut self, window: Option<Window>) {
        self.benchmark_window = window;
        match window {
            Some(window) => window.check(&mut self.reasons),
            None => {
                self.reasons.add(Reason::InvalidBenchmarkWindow, "the result has no usable start, end and duration")
            }
        }
    }

    fn conclude(mut self) -> Self {
        let Some(window) = self.benchmark_window.filter(|_| self.reasons.is_empty()) else { return self };
        self.power_valid = true;
        self.metrics = energy_metrics(self.devices.joules(|_| true), &window, self.expected_gpu_count);
        let Some(Details { per_gpu_role, .. }) = &self.package else { return self };
        let roles = [
            (Role::Prefill, PREFILL_METRICS, window.total_input_tokens),
            (Role::Decode, DECODE_METRICS, window.total_output_tokens),
        ];
        for (role, keys, tokens) in roles {
            let gpus = per_gpu_role.values().filter(|&&other| other == role).count();
            let joules = self.devices.joules(|gpu| per_gpu_role.get(gpu) == Some(&role));
            let values = [joules, joules / window.integration_duration_s / gpus as f64, joules / tokens as f64];
            self.metrics.extend(keys.into_iter().zip(values).filter(|_| gpus > 0));
        }
        self
    }
}

fn energy_metrics(joules: f64, window: &Window, gpus: u64) -> Vec<(&'static str, f64)> {
    let watts = joules / window.integration_duration_s;
    let (input, output) = (window.total_input_tokens as f64, window.total_output_tokens as f64);
    vec![
        ("avg_power_w", watts / gpus as f64),
        ("avg_total_gpu_power_w", watts),
        ("total_gpu_energy_j", joules),
        ("joules_per_successful_query", joules / window.completed as f64),
        ("joules_per_input_token", joules / input),
        ("joules_per_output_token", joules / output),
        ("joules_per_total_token", joules / (input + output)),
    ]
}

fn to_six_places<S: Serializer>(metrics: &[(&'static str, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|&(key, value)| (key, round(value, 6))))
}

/// Rounds in decimal, as Python does; scaling by a power of ten would differ in the last place.
pub(crate) fn round(value: f64, places: usize) -> f64 {
    format!("{value:.places$}").parse().unwrap_or(value)
}
