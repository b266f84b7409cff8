//! The reasons for which a measurement of power is not valid.

use std::fmt::{self, Display};

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

/// Why power is not valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reason {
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
    // Of an srt-slurm package.
    PowerArtifactsMissing,
    ManifestMissing,
    ManifestMalformed,
    ProducerPinMissing,
    ProducerCommitMismatch,
    PackageRecomputeInvalid,
    ProducerVerdictMismatch,
    TopologyEnvMismatch,
    WindowForResultMissing,
    MeasurementWindowResultMissing,
    ResultContentMismatch,
    MeasurementWindowResultMismatch,
    // Of a replay's window.
    ProfileArtifactsMissing,
    ProfileArtifactsInvalid,
    ProfileWindowMissing,
    ProfileWindowInvalid,
    ProfileTimezoneOffsetMissing,
    ProfileTimezoneOffsetInvalid,
    SuccessfulRequestCountInvalid,
    IncompleteTokenAccounting,
}

/// Each reason once, in order of discovery, with its first instance in words.
#[derive(Debug, Default)]
pub(super) struct Reasons(IndexMap<Reason, String>);

impl Reasons {
    pub(super) fn add(&mut self, reason: Reason, detail: impl Into<String>) {
        self.0.entry(reason).or_insert_with(|| detail.into());
    }

    pub(super) fn is_empty(&self) -> bool {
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
