//! GPU power and energy over a benchmark's window, and the audit that says whether to believe them.

mod counter;
mod integrate;
mod telemetry;

use std::fmt::{self, Display};
use std::path::Path;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use self::counter::CounterCheck;
use self::integrate::Devices;

/// Tells readers that joules are those of the whole deployment.
pub(crate) const METRIC_SCHEMA_VERSION: u32 = 2;
const AUDIT_SCHEMA_VERSION: u32 = 1;
const METHOD: &str = "per_device_trapezoidal_with_linear_boundary_interpolation";

/// Why power is not valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Reason {
    InvalidBenchmarkWindow,
    BenchmarkDurationMismatch,
    InvalidSuccessfulQueryCount,
    InvalidInputTokenCount,
    InvalidOutputTokenCount,
    TelemetryFileMissing,
    TelemetryFileEmpty,
    TelemetryFileUnreadable,
    TimestampColumnMissing,
    PowerColumnMissing,
    PowerColumnAmbiguous,
    GpuIdentityColumnMissing,
    InvalidTimestampSample,
    InvalidPowerSample,
    ImpossiblePowerSample,
    GpuIdentityMissing,
    NoUsablePowerSamples,
    ExpectedGpuCountMismatch,
    InsufficientPowerSamples,
    BenchmarkWindowNotBracketed,
    SamplingGapExceeded,
    MultinodePowerNotSupported,
}

/// Each reason once, in order of discovery, with its first instance in words.
#[derive(Debug, Default)]
struct Reasons(IndexMap<Reason, String>);

impl Reasons {
    fn add(&mut self, reason: Reason, detail: impl Into<String>) {
        self.0.entry(reason).or_insert_with(|| detail.into());
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Reasons {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.keys())
    }
}

impl Display for Reasons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (reason, detail)) in self.0.iter().enumerate() {
            f.write_str(if index > 0 { ", " } else { "" })?;
            reason.serialize(&mut *f)?;
            write!(f, " ({detail})")?;
        }
        Ok(())
    }
}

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
        if (reported - measured).abs() > f64::max(0.5, measured * 0.01) {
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
    #[serde(serialize_with = "to_six_places")]
    metrics: Vec<(&'static str, f64)>,
}

impl Audit {
    /// Integrates one node's telemetry over `window`.
    pub(crate) fn single_node(telemetry: &Path, result: &Path, window: Option<Window>, gpus: u64) -> Self {
        let mut audit = Self::invalid(result, window, gpus);
        let readings = telemetry::read(telemetry);
        audit.telemetry_source = telemetry.display().to_string();
        audit.accumulator_check = counter::check(telemetry, readings.as_deref().unwrap_or_default());
        let Some(window) = window else {
            audit.reasons.add(Reason::InvalidBenchmarkWindow, "the result has no usable start, end and duration");
            return audit;
        };
        window.check(&mut audit.reasons);
        match readings {
            Ok(readings) => {
                let (start, end) = (window.start_time_unix, window.end_time_unix);
                audit.devices = Devices::measure(&readings, start, end, gpus, &mut audit.reasons);
            }
            Err(faults) => faults.into_iter().for_each(|fault| audit.reasons.add(fault, &audit.telemetry_source)),
        }
        audit.power_valid = audit.reasons.is_empty();
        if audit.power_valid {
            audit.metrics = energy_metrics(audit.devices.joules(), &window, gpus);
        }
        audit
    }

    /// The audit of a job on several nodes, whose power is not measured.
    pub(crate) fn multi_node(result: &Path, window: Option<Window>, gpus: u64) -> Self {
        let mut audit = Self::invalid(result, window, gpus);
        audit.reasons.add(Reason::MultinodePowerNotSupported, "power is measured for single-node jobs only");
        audit
    }

    fn invalid(result: &Path, window: Option<Window>, gpus: u64) -> Self {
        Self {
            schema_version: AUDIT_SCHEMA_VERSION,
            power_valid: false,
            reasons: Reasons::default(),
            telemetry_source: String::new(),
            benchmark_result: result.display().to_string(),
            benchmark_window: window,
            integration_method: METHOD,
            expected_gpu_count: gpus,
            devices: Devices::default(),
            accumulator_check: None,
            metrics: Vec::new(),
        }
    }

    /// Why power is not valid, if it is not.
    pub(crate) fn fault(&self) -> Option<String> {
        (!self.power_valid).then(|| self.reasons.to_string())
    }

    /// The figures to publish: watts and joules to three places, joules per token or query to six.
    pub(crate) fn published(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.metrics.iter().map(|&(key, value)| (key, round(value, if key.starts_with("joules_per") { 6 } else { 3 })))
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
fn round(value: f64, places: usize) -> f64 {
    format!("{value:.places$}").parse().unwrap_or(value)
}
