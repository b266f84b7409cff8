//! Turns power readings into each GPU's energy over the benchmark's window.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use serde::Serialize;

use super::telemetry::Reading;
use super::{Reason, Reasons};

/// The longest silence that interpolation may bridge, in seconds.
pub(super) const LONGEST_GAP: f64 = 3.0;
/// What one GPU can draw, in watts. Drivers report 0 or 65535 when they have no reading.
const POSSIBLE_WATTS: RangeInclusive<f64> = 1.0..=3000.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub time: f64,
    pub watts: f64,
}

/// What was seen of each GPU, under the side file's names.
#[derive(Debug, Default, Serialize)]
pub(super) struct Devices {
    pub observed_gpu_count: usize,
    pub observed_gpu_ids: Vec<String>,
    pub per_gpu_sample_counts: IndexMap<String, usize>,
    pub per_gpu_max_sample_gap_s: IndexMap<String, f64>,
    per_gpu_energy_j: IndexMap<String, f64>,
    device_issues: IndexMap<String, Vec<Reason>>,
}

impl Devices {
    pub(super) fn measure(
        readings: &[Reading],
        start: f64,
        end: f64,
        expected_gpus: u64,
        reasons: &mut Reasons,
    ) -> Self {
        let mut by_gpu = samples_near(readings, start, end, reasons);
        if by_gpu.is_empty() {
            let is_near = |reading: &Reading| reading.time.is_some_and(|time| (start..=end).contains(&time));
            let detail = match readings.iter().any(is_near) {
                true => "no row during the benchmark has a reading",
                false => "no sample lies near the benchmark; is TZ the monitor's time zone?",
            };
            reasons.add(Reason::NoUsablePowerSamples, detail);
        } else if by_gpu.len() as u64 != expected_gpus {
            let detail = format!("the job uses {expected_gpus} GPUs, and the telemetry has {}", by_gpu.len());
            reasons.add(Reason::ExpectedGpuCountMismatch, detail);
        }
        by_gpu.values_mut().for_each(merge_repeats);
        let gpus = in_gpu_order(by_gpu.keys().copied());
        Self::of(gpus.iter().map(|gpu| (gpu.clone(), by_gpu[gpu.as_str()].as_slice())), Some((start, end)), reasons)
    }

    /// Notes each GPU's samples, which are in order of time, and integrates them if there is a window.
    pub(super) fn of<'a>(
        gpus: impl Iterator<Item = (String, &'a [Sample])>,
        window: Option<(f64, f64)>,
        reasons: &mut Reasons,
    ) -> Self {
        let mut devices = Self::default();
        for (gpu, samples) in gpus {
            if let Some(Err((issue, detail))) = window.map(|(start, end)| devices.integrate(&gpu, samples, start, end))
            {
                reasons.add(issue, format!("GPU {gpu} {detail}"));
                devices.device_issues.insert(gpu.clone(), vec![issue]);
            }
            devices.per_gpu_sample_counts.insert(gpu.clone(), samples.len());
            devices.observed_gpu_ids.push(gpu);
            devices.observed_gpu_count += 1;
        }
        devices
    }

    /// The energy of the GPUs for which `counts` holds.
    pub(super) fn joules(&self, counts: impl Fn(&str) -> bool) -> f64 {
        self.per_gpu_energy_j.iter().filter(|(gpu, _)| counts(gpu)).map(|(_, joules)| joules).sum()
    }

    fn integrate(&mut self, gpu: &str, samples: &[Sample], start: f64, end: f64) -> Result<(), (Reason, String)> {
        if samples.len() < 2 {
            return Err((Reason::InsufficientPowerSamples, "has a single sample".into()));
        }
        let samples = bracket(samples, start, end)
            .map_err(|side| (Reason::BenchmarkWindowNotBracketed, format!("has no sample just {side}")))?;
        let gap = longest_gap(samples);
        self.per_gpu_max_sample_gap_s.insert(gpu.to_owned(), gap);
        if let Some(Sample { watts, .. }) = samples.iter().find(|sample| !POSSIBLE_WATTS.contains(&sample.watts)) {
            return Err((Reason::ImpossiblePowerSample, format!("reads {watts} W, which no working GPU draws")));
        }
        let joules = samples.array_windows().map(|&pair| joules_between(pair, start, end)).sum();
        self.per_gpu_energy_j.insert(gpu.to_owned(), joules);
        if gap > LONGEST_GAP {
            return Err((Reason::SamplingGapExceeded, format!("has no sample for {gap:.1} s")));
        }
        Ok(())
    }
}

/// The samples from the last at or before `start` to the first at or after `end`; or else the side that has none.
pub(super) fn bracket(samples: &[Sample], start: f64, end: f64) -> Result<&[Sample], &'static str> {
    let first = samples.iter().rposition(|sample| sample.time <= start).ok_or("before the benchmark began")?;
    let length = samples[first..].iter().position(|sample| sample.time >= end).ok_or("after the benchmark ended")?;
    Ok(&samples[first..=first + length])
}

pub(super) fn longest_gap(samples: &[Sample]) -> f64 {
    samples.array_windows().map(|[left, right]| right.time - left.time).fold(0.0, f64::max)
}

/// The trapezoid between two samples, cut to `start..end`.
pub(super) fn joules_between([left, right]: [Sample; 2], start: f64, end: f64) -> f64 {
    let (from, to) = (left.time.max(start), right.time.min(end));
    if to <= from {
        return 0.0;
    }
    let watts_at = |time: f64| left.watts + (time - left.time) / (right.time - left.time) * (right.watts - left.watts);
    (to - from) * (watts_at(from) + watts_at(to)) / 2.0
}

/// Numbered GPUs by number, then the rest by name.
pub(super) fn in_gpu_order<'a>(gpus: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut gpus: Vec<String> = gpus.into_iter().map(str::to_owned).collect();
    gpus.sort_by_cached_key(|gpu| (gpu.parse().unwrap_or(u64::MAX), gpu.clone()));
    gpus
}

/// The usable samples that could affect the window. A damaged row matters unless its time shows that it is far away.
fn samples_near<'a>(
    readings: &'a [Reading],
    start: f64,
    end: f64,
    reasons: &mut Reasons,
) -> BTreeMap<&'a str, Vec<Sample>> {
    let mut by_gpu: BTreeMap<&str, Vec<Sample>> = BTreeMap::new();
    let mut unnamed = None;
    for Reading { line, time, watts, gpu } in readings {
        match (*time, *watts) {
            (None, _) => reasons.add(Reason::InvalidTimestampSample, format!("line {line} has no readable time")),
            (Some(time), _) if time < start - LONGEST_GAP || time > end + LONGEST_GAP => {}
            (_, None) => reasons.add(Reason::InvalidPowerSample, format!("line {line} has no readable power")),
            _ if gpu.is_empty() => unnamed = unnamed.or(Some(line)),
            (Some(time), Some(watts)) => by_gpu.entry(gpu).or_default().push(Sample { time, watts }),
        }
    }
    if let Some(line) = unnamed {
        reasons.add(Reason::GpuIdentityMissing, format!("line {line} names no GPU"));
    }
    by_gpu
}

/// Sorts by time and averages readings that share one: some monitors stamp whole seconds.
fn merge_repeats(samples: &mut Vec<Sample>) {
    samples.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mean = |same: &[Sample]| {
        // An impossible reading must not vanish in an average.
        let impossible = same.iter().find(|sample| !POSSIBLE_WATTS.contains(&sample.watts));
        let watts = same.iter().map(|sample| sample.watts).sum::<f64>() / same.len() as f64;
        impossible.copied().unwrap_or(Sample { time: same[0].time, watts })
    };
    *samples = samples.chunk_by(|a, b| a.time == b.time).map(mean).collect();
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn joules(watts: &[f64], start: f64, end: f64) -> f64 {
        let reading =
            |(second, &watts)| Reading { line: 0, time: Some(second as f64), watts: Some(watts), gpu: "0".into() };
        let readings: Vec<_> = watts.iter().enumerate().rev().map(reading).collect();
        let mut reasons = Reasons::default();
        let devices = Devices::measure(&readings, start, end, 1, &mut reasons);
        assert!(reasons.is_empty(), "{reasons:?}");
        devices.joules(|_| true)
    }

    #[test]
    fn a_ramp_is_cut_at_both_ends() {
        assert_eq!(joules(&[50.0, 150.0, 250.0, 350.0], 0.5, 2.5), 400.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn adjacent_windows_add_up(
            watts in prop::collection::vec(1.0..1500.0, 13),
            (start, middle, end) in (0.0..3.9, 4.0..7.9, 8.0..12.0),
        ) {
            let parts = joules(&watts, start, middle) + joules(&watts, middle, end);
            prop_assert!((parts - joules(&watts, start, end)).abs() < 1e-6);
        }
    }
}
