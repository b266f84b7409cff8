//! The power package that srt-slurm's DCGM collector leaves after a job.
//!
//! The package carries its own verdict. That is not trusted: it is worked out again from the files, and must agree.

mod manifest;
mod samples;
mod windows;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

pub(crate) use self::manifest::Role;
use self::manifest::{DeviceKey, ExpectedDevice, Manifest, WindowKey};
use self::samples::Samples;
use self::windows::Completed;
use super::integrate::Devices;
use super::{Reason, Reasons, Window};
use crate::input::json;

/// Where a package is, and what the job expects of it.
#[derive(Debug)]
pub(crate) struct Package {
    pub folder: PathBuf,
    /// The folder to which the windows' results are relative.
    pub results: PathBuf,
    /// The commit of srt-slurm that must have made it.
    pub producer: Option<String>,
    /// The job's GPUs, for each role that has any.
    pub gpus: BTreeMap<Role, u64>,
}

/// The result that is being processed.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub path: &'a Path,
    pub conc: u32,
    pub window: Option<Window>,
}

/// What the side file says of a package.
#[derive(Debug, Default, Serialize)]
pub(super) struct Details {
    failures: Vec<String>,
    selected_window: Option<Completed>,
    pub producer: Producer,
    pub per_gpu_role: BTreeMap<String, Role>,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Producer {
    pub producer_git_commit: Option<String>,
    expected_producer_git_commit: Option<String>,
    pub exporter_image_sha256: Option<String>,
    stored_publication_valid: Option<bool>,
    recomputed_publication_valid: Option<bool>,
}

impl Package {
    /// Checks the package, and integrates it over the subject's window if there are still no `reasons`.
    pub(super) fn measure(&self, subject: Subject<'_>, reasons: &mut Reasons) -> (Details, Devices) {
        let mut details = Details::default();
        details.producer.expected_producer_git_commit.clone_from(&self.producer);
        let Some(manifest) = self.manifest(reasons) else { return (details, Devices::default()) };
        self.check_producer(&manifest, &mut details.producer, reasons);
        let Some((expected, expected_windows)) = manifest.expected() else {
            reasons.add(Reason::ManifestMalformed, "its expected devices or windows are malformed");
            return (details, Devices::default());
        };

        let mut faults = manifest.faults();
        let samples = Samples::read(&self.folder.join("samples.csv"), &mut faults);
        let windows = windows::read(&self.folder, &self.results, &mut faults);
        let layout = Layout::of(expected);
        faults.extend(layout.faults(expected, &samples));
        faults.extend(self.audit_faults(&manifest, expected_windows, &windows, &samples));
        details.record_verdict(faults, reasons);

        if !layout.roles.is_empty() && !layout.fits(&self.gpus) {
            let detail = "the package's GPUs are not those of the job's roles, each role in a Slurm group of its own";
            reasons.add(Reason::TopologyEnvMismatch, detail);
        }
        details.per_gpu_role = layout.roles.iter().map(|(key, &role)| (samples.name(key), role)).collect();
        details.selected_window =
            self.window_of(subject, &windows).map_err(|(why, detail)| reasons.add(why, detail)).ok();

        let window = details.selected_window.as_ref().filter(|_| reasons.is_empty());
        let window = window.map(|window| (window.start_time_unix, window.end_time_unix));
        let named = samples.devices.iter().map(|(key, device)| (samples.name(key), device.samples.as_slice()));
        let devices = Devices::of(named, window, reasons);
        (details, devices)
    }

    fn manifest(&self, reasons: &mut Reasons) -> Option<Manifest> {
        let path = self.folder.join("manifest.json");
        let (reason, place) = if !self.folder.is_dir() {
            (Reason::PowerArtifactsMissing, &self.folder)
        } else if !path.is_file() {
            (Reason::ManifestMissing, &path)
        } else if let Ok(manifest) = json::read_one(&path) {
            return Some(manifest);
        } else {
            (Reason::ManifestMalformed, &path)
        };
        reasons.add(reason, place.display().to_string());
        None
    }

    fn check_producer(&self, manifest: &Manifest, producer: &mut Producer, reasons: &mut Reasons) {
        producer.producer_git_commit.clone_from(&manifest.producer_git_commit.0);
        producer.stored_publication_valid = manifest.publication_valid.0;
        producer.exporter_image_sha256 =
            manifest.dcgm_exporter.0.as_ref().and_then(|exporter| exporter.container_image_sha256.0.clone());
        if self.producer.is_none() {
            reasons.add(Reason::ProducerPinMissing, "POWER_PRODUCER_SHA is not set");
        } else if self.producer != producer.producer_git_commit {
            reasons.add(Reason::ProducerCommitMismatch, "POWER_PRODUCER_SHA is not the manifest's commit");
        }
    }

    /// What is wrong with the windows, and where the manifest's own audit departs from the files.
    fn audit_faults(
        &self,
        manifest: &Manifest,
        expected: &[WindowKey],
        windows: &BTreeMap<WindowKey, Completed>,
        samples: &Samples,
    ) -> Vec<String> {
        let validations = expected.iter().filter_map(|key| Some(windows.get(key)?.validate(&self.results, samples)));
        let validations: Result<Vec<_>, _> = validations.collect();
        let stored = [
            ("sample_row_count", manifest.sample_row_count.0 == Some(samples.rows)),
            ("scrape_count", manifest.scrape_count.0 > samples.last_scrape),
            ("observed_devices", manifest.observed_devices.0 == Some(samples.observed())),
            ("window_validations", manifest.window_validations.0.as_ref() == validations.as_ref().ok()),
            ("artifact_errors", manifest.artifact_errors.0.is_some()),
        ];
        let stored = stored.into_iter().filter(|(_, agrees)| !agrees);
        let stored =
            stored.map(|(key, _)| format!("the manifest's `{key}` is not that of a sound package with these files"));
        let are_as_expected = !expected.is_empty() && is_exactly(expected.iter().cloned(), windows);
        let unexpected = (!are_as_expected).then(|| "the completed windows are not the expected ones".to_owned());
        unexpected.into_iter().chain(validations.err()).chain(stored).collect()
    }

    /// The launcher renames a result, so its window is found by what it holds.
    fn window_of(
        &self,
        subject: Subject<'_>,
        windows: &BTreeMap<WindowKey, Completed>,
    ) -> Result<Completed, (Reason, String)> {
        let fitting: Vec<&Completed> = windows.values().filter(|window| window.concurrency == subject.conc).collect();
        let [window] = fitting[..] else {
            let detail = format!("{} completed windows have concurrency {}", fitting.len(), subject.conc);
            return Err((Reason::WindowForResultMissing, detail));
        };
        let path = self.results.join(&window.result_path);
        let fault = |reason| Err((reason, path.display().to_string()));
        let content = |path: &Path| json::parse_json::<Value>(&json::read_text(path).ok()?).ok();
        let Some(original) = content(&path) else { return fault(Reason::MeasurementWindowResultMissing) };
        let has_other_times =
            |own: Window| (own.start_time_unix, own.end_time_unix) != (window.start_time_unix, window.end_time_unix);
        if Some(original) != content(subject.path) {
            fault(Reason::ResultContentMismatch)
        } else if subject.window.is_some_and(has_other_times) {
            fault(Reason::MeasurementWindowResultMismatch)
        } else {
            Ok(window.clone())
        }
    }
}

impl Details {
    fn record_verdict(&mut self, faults: Vec<String>, reasons: &mut Reasons) {
        self.producer.recomputed_publication_valid = Some(faults.is_empty());
        if let Some(first) = faults.first() {
            reasons.add(Reason::PackageRecomputeInvalid, first);
        }
        if self.producer.stored_publication_valid != Some(faults.is_empty()) {
            reasons.add(Reason::ProducerVerdictMismatch, "the manifest's `publication_valid` is not our verdict");
        }
        self.failures = faults;
    }
}

/// Each GPU's role and each host's Slurm group, as the manifest assigns them.
struct Layout {
    /// Empty if a GPU has several.
    roles: BTreeMap<DeviceKey, Role>,
    /// `None` if a host has several.
    groups: Option<BTreeMap<String, Option<u32>>>,
}

impl Layout {
    fn of(devices: &[ExpectedDevice]) -> Self {
        let assignments = || devices.iter().flat_map(|device| device.assignments.iter().map(move |it| (device, it)));
        let roles = one_each(assignments().map(|(device, it)| (device.key(), it.worker_role)));
        let groups = one_each(assignments().map(|(device, it)| (device.hostname.clone(), it.het_group)));
        Self { roles: roles.unwrap_or_default(), groups }
    }

    fn faults(&self, expected: &[ExpectedDevice], samples: &Samples) -> impl Iterator<Item = String> {
        let checks = [
            (
                is_exactly(expected.iter().map(ExpectedDevice::key), &samples.devices),
                "the GPUs seen are not those expected",
            ),
            (!self.roles.is_empty(), "no GPU is expected, or one has several roles"),
            (self.groups.is_some(), "a host is in several Slurm groups"),
        ];
        checks.into_iter().filter(|(holds, _)| !holds).map(|(_, fault)| fault.to_owned())
    }

    fn fits(&self, gpus: &BTreeMap<Role, u64>) -> bool {
        let mut counts = BTreeMap::new();
        self.roles.values().for_each(|&role| *counts.entry(role).or_default() += 1);
        let Some(hosts) = self.groups.as_ref().filter(|_| counts == *gpus) else { return false };
        let Some(by_role) = one_each(self.roles.iter().map(|((host, _), &role)| (role, hosts[host]))) else {
            return false;
        };
        let distinct: BTreeSet<u32> = by_role.values().copied().flatten().collect();
        distinct.is_empty() || distinct.len() == by_role.len()
    }
}

/// The pairs as a map, unless a key has two values.
fn one_each<K: Ord, V: Copy + PartialEq>(mut pairs: impl Iterator<Item = (K, V)>) -> Option<BTreeMap<K, V>> {
    let mut map = BTreeMap::new();
    pairs.all(|(key, value)| *map.entry(key).or_insert(value) == value).then_some(map)
}

/// Whether `expected` names each key of `found` once, and nothing else.
fn is_exactly<K: Ord, V>(expected: impl Iterator<Item = K>, found: &BTreeMap<K, V>) -> bool {
    let mut expected: Vec<K> = expected.collect();
    expected.sort();
    expected.iter().eq(found.keys())
}
