//! `samples.csv`: every GPU's power at every scrape.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::manifest::{DeviceKey, ObservedDevice, VERSION};
use crate::input::table::{self, Row, Table};
use crate::power::integrate::Sample;

const HEADER: [&str; 7] =
    ["schema_version", "timestamp_unix", "scrape_seq", "hostname", "gpu_index", "gpu_uuid", "power_w"];

#[derive(Default)]
pub(super) struct Samples {
    pub devices: BTreeMap<DeviceKey, Device>,
    pub rows: usize,
    pub last_scrape: Option<u64>,
}

#[derive(Default)]
pub(super) struct Device {
    uuids: BTreeSet<String>,
    /// In order of scrape, and never empty.
    pub samples: Vec<Sample>,
}

impl Samples {
    /// Reads what it can, and adds what is wrong to `faults`.
    pub(super) fn read(path: &Path, faults: &mut Vec<String>) -> Self {
        let Ok(source) = table::read_source(path) else {
            faults.push("samples.csv cannot be read".into());
            return Self::default();
        };
        let table = Table::new(source.text(), |_| 0);
        if table.header != HEADER {
            faults.push(format!("the header of samples.csv is not {}", HEADER.join(",")));
            return Self::default();
        }
        let mut scraped: BTreeMap<DeviceKey, (Device, Vec<(u64, Sample)>)> = BTreeMap::new();
        let (mut all, mut first_bad) = (Self::default(), None);
        for row in table.rows() {
            let Some((key, scrape, sample)) = parse(&row) else {
                first_bad.get_or_insert(row.span);
                continue;
            };
            let (device, samples) = scraped.entry(key).or_default();
            device.uuids.insert(row.cell(5).to_owned());
            samples.push((scrape, sample));
            (all.rows, all.last_scrape) = (all.rows + 1, all.last_scrape.max(Some(scrape)));
        }
        faults.extend(first_bad.map(|row| format!("line {} of samples.csv is no sample", source.at(row).line())));

        for ((host, index), (mut device, mut samples)) in scraped {
            samples.sort_by_key(|(scrape, _)| *scrape);
            if !samples.is_sorted_by(|(scrape, sample), (next, later)| scrape < next && sample.time < later.time) {
                faults.push(format!("GPU {index} of {host} has a scrape twice, or times that do not rise"));
            }
            if device.uuids.len() > 1 {
                faults.push(format!("GPU {index} of {host} has several UUIDs"));
            }
            device.samples = samples.into_iter().map(|(_, sample)| sample).collect();
            all.devices.insert((host, index), device);
        }
        let mut uuids = BTreeSet::new();
        let shared = all.devices.values().flat_map(|device| &device.uuids).find(|uuid| !uuids.insert(*uuid));
        faults.extend(shared.map(|uuid| format!("two GPUs have the UUID {uuid}")));
        all
    }

    /// The devices, as the manifest should list them.
    pub(super) fn observed(&self) -> Vec<ObservedDevice> {
        let observed = |((host, index), device): (&DeviceKey, &Device)| {
            Some(ObservedDevice {
                hostname: host.clone(),
                gpu_index: *index,
                gpu_uuids: device.uuids.iter().cloned().collect(),
                first_sample_time_unix: device.samples.first()?.time,
                last_sample_time_unix: device.samples.last()?.time,
            })
        };
        self.devices.iter().filter_map(observed).collect()
    }

    /// `host/uuid`, or `host/index` for a device with no one UUID.
    pub(super) fn name(&self, key @ (host, index): &DeviceKey) -> String {
        match self.devices.get(key).filter(|device| device.uuids.len() == 1).and_then(|device| device.uuids.first()) {
            Some(uuid) => format!("{host}/{uuid}"),
            None => format!("{host}/{index}"),
        }
    }
}

fn parse(row: &Row) -> Option<(DeviceKey, u64, Sample)> {
    let number = |column| row.cell(column).parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    let is_whole = row.len() == HEADER.len() && row.cells().all(|cell| !cell.is_empty());
    let key = (row.cell(3).to_owned(), row.cell(4).parse().ok()?);
    let sample = Sample { time: number(1)?, watts: number(6)? };
    (is_whole && row.cell(0).parse() == Ok(VERSION)).then_some((key, row.cell(2).parse().ok()?, sample))
}
