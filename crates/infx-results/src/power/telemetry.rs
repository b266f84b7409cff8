//! Reads the power samples that `nvidia-smi`, `amd-smi`, `rocm-smi` or the like logged.

use std::collections::HashMap;
use std::path::Path;

use infx_source::Source;
use jiff::tz::TimeZone;

use super::Reason;
use crate::input::number::Notation;
use crate::input::table::{self, Row, Table};
use crate::input::time;

/// A column with one of these in its name is a setting or a state, or measures something other than the GPU.
const NOT_A_READING: &str =
    "limit cap max min management state mode profile level throttle violation smoothing module memory cpu system fan";
/// A column with one of these in its name is what the whole GPU draws.
const WHOLE_GPU: [&str; 5] = ["draw", "usage", "socket", "package", "board"];
/// In order of preference.
const GPU_COLUMNS: [&str; 10] =
    ["index", "gpu", "gpu_id", "gpu_index", "card", "device", "deviceid", "device_id", "uuid", "gpu_uuid"];

/// One row of telemetry. What could not be read is `None`.
pub(super) struct Reading {
    pub line: usize,
    pub time: Option<f64>,
    pub watts: Option<f64>,
    pub gpu: String,
}

struct Columns {
    time: usize,
    /// A GPU may fill in only one of these, such as the average or the current power.
    power: Vec<usize>,
    gpu: usize,
}

pub(super) fn read(path: &Path) -> Result<Vec<Reading>, Vec<Reason>> {
    if !path.is_file() {
        return Err(vec![Reason::TelemetryFileMissing]);
    }
    let source = table::read_source(path).map_err(|_| vec![Reason::TelemetryFileUnreadable])?;
    if source.text().is_empty() {
        return Err(vec![Reason::TelemetryFileEmpty]);
    }
    parse(&source, &TimeZone::system())
}

fn parse(source: &Source, zone: &TimeZone) -> Result<Vec<Reading>, Vec<Reason>> {
    let table = Table::new(source.text(), |header| 3 - Columns::find(header).err().map_or(0, |faults| faults.len()));
    let columns = Columns::find(&table.header)?;
    let rows: Vec<Row> = table.rows().collect();
    let cells = rows.iter().flat_map(|row| columns.power.iter().map(|&column| split_unit(row.cell(column)).0));
    let notation = Notation::of(cells, table.implies_decimal_point());
    let watts = |row: &Row, column: usize| {
        let (digits, unit) = split_unit(row.cell(column));
        let divisor = match unit {
            "" if table.header[column].contains("mW") => 1000.0,
            "" | "W" | "w" | "Watts" | "watts" => 1.0,
            "mW" => 1000.0,
            _ => return None,
        };
        let value = notation.read(digits).ok().filter(|&value| value >= 0.0)?;
        (!is_split_number(row, column, table.header.len())).then_some(value / divisor)
    };

    // Each GPU is read from the leftmost column in which it ever shows a reading above zero.
    let mut chosen: HashMap<&str, usize> = HashMap::new();
    for row in &rows {
        if let Some(&column) = columns.power.iter().find(|&&column| watts(row, column) > Some(0.0)) {
            chosen.entry(row.cell(columns.gpu)).and_modify(|best| *best = column.min(*best)).or_insert(column);
        }
    }
    let reading = |row: &Row| Reading {
        line: source.at(row.span.clone()).line(),
        time: time::parse(row.cell(columns.time), zone),
        watts: watts(row, *chosen.get(row.cell(columns.gpu)).unwrap_or(&columns.power[0])),
        gpu: row.cell(columns.gpu).to_owned(),
    };
    Ok(rows.iter().map(reading).collect())
}

impl Columns {
    fn find(header: &[String]) -> Result<Self, Vec<Reason>> {
        let names: Vec<String> = header.iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect();
        let with = |word: &str| names.iter().position(|name| name.contains(word));
        let time = with("timestamp").or_else(|| with("time")).ok_or(Reason::TimestampColumnMissing);
        let gpu = GPU_COLUMNS.iter().find_map(|wanted| names.iter().position(|name| name == wanted));
        match (time, power_columns(&names), gpu.ok_or(Reason::GpuIdentityColumnMissing)) {
            (Ok(time), Ok(power), Ok(gpu)) => Ok(Self { time, power, gpu }),
            (time, power, gpu) => Err([time.err(), power.err(), gpu.err()].into_iter().flatten().collect()),
        }
    }
}

/// The columns that hold the whole GPU's power.
fn power_columns(names: &[String]) -> Result<Vec<usize>, Reason> {
    let has_any = |column: usize, words: &[&str]| words.iter().any(|word| names[column].contains(word));
    let excluded: Vec<&str> = NOT_A_READING.split(' ').collect();
    let all: Vec<usize> = (0..names.len()).filter(|&at| has_any(at, &["power"]) && !has_any(at, &excluded)).collect();
    let named: Vec<usize> = all.iter().copied().filter(|&at| has_any(at, &WHOLE_GPU)).collect();
    let is_of_one_quantity = all.iter().all(|&at| has_any(at, &["av", "current", "instant"]));
    match all.len() {
        0 => Err(Reason::PowerColumnMissing),
        _ if !named.is_empty() => Ok(named),
        2.. if !is_of_one_quantity => Err(Reason::PowerColumnAmbiguous),
        _ => Ok(all),
    }
}

/// `412.34 W` as its number and its unit.
fn split_unit(cell: &str) -> (&str, &str) {
    let digits = cell.trim_end_matches(char::is_alphabetic);
    (digits.trim_end(), &cell[digits.len()..])
}

/// Whether an unquoted comma cut the reading in two, as in `412,34 W` or `1,412.34 W`.
fn is_split_number(row: &Row, column: usize, columns: usize) -> bool {
    row.len() > columns
        && row.cell(column).bytes().all(|byte| byte.is_ascii_digit())
        && row.cell(column + 1).ends_with('W')
}
