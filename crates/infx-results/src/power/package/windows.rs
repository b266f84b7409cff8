//! `windows/*.json`: when each benchmark of the job ran, and which result is its own.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::manifest::{CLOCK, VERSION, WindowKey, WindowValidation};
use super::samples::Samples;
use crate::input::scalar::IfValid;
use crate::input::{self, json};
use crate::power::integrate::{LONGEST_GAP, bracket, longest_gap};
use crate::power::lasts_as_reported;

const FOLDER: &str = "windows";

/// A window whose benchmark ran to its end, under the side file's names.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Completed {
    window_file: String,
    pub(super) result_path: String,
    benchmark_type: String,
    pub(super) concurrency: u32,
    pub(super) start_time_unix: f64,
    pub(super) end_time_unix: f64,
    duration: f64,
}

#[derive(Deserialize)]
struct WindowFile {
    schema_version: u32,
    clock_source: String,
    benchmark_type: String,
    concurrency: std::num::NonZeroU32,
    status: Status,
    reason: Option<String>,
    result_path: String,
    benchmark_start_time_unix: f64,
    benchmark_end_time_unix: Option<f64>,
    duration: Option<f64>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Running,
    Completed,
    Failed,
    Interrupted,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResultTimes {
    benchmark_start_time_unix: IfValid<f64>,
    benchmark_end_time_unix: IfValid<f64>,
    duration: IfValid<f64>,
}

/// The completed windows that have exactly one file. Any other file adds to `faults`.
pub(super) fn read(package: &Path, results: &Path, faults: &mut Vec<String>) -> BTreeMap<WindowKey, Completed> {
    let folder = package.join(FOLDER);
    let mut found: BTreeMap<WindowKey, Option<Completed>> = BTreeMap::new();
    for path in input::entries(&folder).into_iter().flatten().filter(|_| stays_below(package, Path::new(FOLDER))) {
        let name = format!("{FOLDER}/{}", input::file_name(&path));
        let Some(file) = WindowFile::read(&path, results) else {
            faults.push(format!("{name} is not a regular file with a window, and a result of its name"));
            continue;
        };
        let key = WindowKey { benchmark_type: file.benchmark_type.clone(), concurrency: file.concurrency };
        let is_repeat = found.contains_key(&key);
        let completed = file.completed(&name).filter(|_| !is_repeat);
        faults.extend(completed.is_none().then(|| format!("{name} is not completed, or repeats another window")));
        found.insert(key, completed);
    }
    found.into_iter().filter_map(|(key, window)| Some((key, window?))).collect()
}

impl WindowFile {
    fn read(path: &Path, results: &Path) -> Option<Self> {
        let file: Self = path.symlink_metadata().ok()?.is_file().then(|| json::read_one(path).ok())??;
        let result = Path::new(&file.result_path);
        let names_its_result = stays_below(results, result) && result.file_stem() == path.file_stem();
        (file.schema_version == VERSION && file.clock_source == CLOCK && names_its_result).then_some(file)
    }

    fn completed(self, name: &str) -> Option<Completed> {
        (self.status == Status::Completed && self.reason.is_none()).then_some(Completed {
            window_file: name.to_owned(),
            result_path: self.result_path,
            benchmark_type: self.benchmark_type,
            concurrency: self.concurrency.get(),
            start_time_unix: self.benchmark_start_time_unix,
            end_time_unix: self.benchmark_end_time_unix?,
            duration: self.duration.filter(|&duration| duration > 0.0)?,
        })
    }
}

impl Completed {
    /// The entry that a sound window has in the manifest's audit, or what is wrong with this one.
    pub(super) fn validate(&self, results: &Path, samples: &Samples) -> Result<WindowValidation, String> {
        let (name, start, end) = (&self.window_file, self.start_time_unix, self.end_time_unix);
        let result: ResultTimes = json::read_one(&results.join(&self.result_path)).unwrap_or_default();
        let times = [result.benchmark_start_time_unix, result.benchmark_end_time_unix, result.duration];
        if times.map(|time| time.0) != [start, end, self.duration].map(Some) {
            return Err(format!("the result of {name} is unreadable, or has other times"));
        }
        if end <= start || !lasts_as_reported(end - start, self.duration) {
            return Err(format!("the start and end of {name} are not its duration apart"));
        }
        let mut gaps = BTreeMap::new();
        for (key, device) in &samples.devices {
            let gpu = samples.name(key);
            match bracket(&device.samples, start, end).map(longest_gap) {
                Ok(gap) if gap <= LONGEST_GAP => gaps.insert(gpu, gap),
                Ok(gap) => return Err(format!("{gpu} has no sample for {gap:.1} s in {name}")),
                Err(side) => return Err(format!("{gpu} has no sample {side} in {name}")),
            };
        }
        Ok(WindowValidation {
            benchmark_type: self.benchmark_type.clone(),
            concurrency: self.concurrency,
            window_file: name.clone(),
            power_coverage_valid: true,
            reason_codes: Vec::new(),
            per_device_max_sample_gap_seconds: gaps,
        })
    }
}

/// Whether `relative` leads out of `root` neither by its spelling nor by a link.
fn stays_below(root: &Path, relative: &Path) -> bool {
    let is_plain = relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let resolved = root.join(relative).canonicalize().ok().zip(root.canonicalize().ok());
    is_plain
        && !relative.to_string_lossy().starts_with('~')
        && resolved.is_none_or(|(path, root)| path.starts_with(root))
}
