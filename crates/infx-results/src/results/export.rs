//! The CSV that the dashboard's chart exports. Each row is put into the shape that its API serves, and read as that.

use infx_source::{Diagnostic, Findings, Source};
use serde_json::{Map, Value, json};

use super::record::Record;
use crate::dashboard::MODEL_NAMES;
use crate::input::DAMAGED;
use crate::input::number::Notation;
use crate::input::scalar::Scalar;
use crate::input::table::{Row, Table};

/// A heading in lower case, and its key in a row of the API.
const LABELS: [(&str, &str); 15] = [
    ("model", "model"),
    ("isl", "isl"),
    ("osl", "osl"),
    ("hardware", "hardware"),
    ("framework", "framework"),
    ("precision", "precision"),
    ("tp", "decode_tp"),
    ("ep", "decode_ep"),
    ("dp attention", "decode_dp_attention"),
    ("concurrency", "conc"),
    ("date", "date"),
    ("spec decoding", "spec_method"),
    ("disaggregated", "disagg"),
    ("is multinode", "is_multinode"),
    ("run url", "run_url"),
];

/// The rows with their lines, and what could not be read.
pub(super) fn read(source: &Source) -> (Vec<(usize, Record)>, Findings) {
    let table = Table::new(source.text(), |header| header.iter().filter_map(|heading| label(heading)).count());
    let metrics = Vec::from_iter(table.header.iter().enumerate().filter_map(|(at, name)| Some((at, metric(name)?))));
    let (mut records, mut findings) = (Vec::new(), Findings::new());
    let has_conc = table.header.iter().any(|heading| label(heading) == Some("conc"));
    if !has_conc || metrics.iter().all(|(_, key)| key != "tput_per_gpu") {
        let message = "this is not the dashboard's export: it needs `Concurrency` and `Throughput/Chip` columns";
        return (records, Diagnostic::error(DAMAGED, source.at(table.start..table.start), message).into());
    }
    let rows = Vec::from_iter(table.rows());
    let numbers = rows.iter().flat_map(|row| metrics.iter().map(|(at, _)| row.cell(*at)));
    let notation = Notation::of(numbers, table.implies_decimal_point());
    for row in &rows {
        let place = source.at(row.span.clone());
        let mut keys = labels(&table.header, row);
        if ["disagg", "is_multinode"]
            .iter()
            .any(|key| keys.get(*key).and_then(Value::as_str).and_then(bool::from_text) == Some(true))
        {
            let message = "left out: the export does not say how a multi-node row's workers were laid out";
            findings.push(Diagnostic::warning(DAMAGED, place, message));
            continue;
        }
        let given = metrics.iter().filter(|(at, _)| !row.cell(*at).is_empty());
        let values = given.map(|(at, key)| Ok((key.clone(), json!(notation.read(row.cell(*at))?))));
        let record = values.collect::<Result<Map<_, _>, Box<dyn std::error::Error>>>().and_then(|values| {
            keys.insert("metrics".into(), values.into());
            serde_json::from_str(&Value::Object(keys).to_string())
                .map_err(|error| crate::input::json::describe(&error).into())
        });
        match record {
            Ok(record) => records.push((place.line(), record)),
            Err(error) => findings.push(Diagnostic::error(DAMAGED, place, error.to_string())),
        }
    }
    (records, findings)
}

fn labels(header: &[String], row: &Row) -> Map<String, Value> {
    let cells = header.iter().zip(row.cells()).filter(|(_, cell)| !cell.is_empty());
    let entry = |(heading, cell): (&String, &str)| {
        let key = label(heading)?;
        let prefix = MODEL_NAMES.iter().find(|(_, name)| key == "model" && name.eq_ignore_ascii_case(cell));
        Some((key.to_owned(), prefix.map_or(cell, |(prefix, _)| prefix).into()))
    };
    cells.filter_map(entry).collect()
}

fn label(heading: &str) -> Option<&'static str> {
    LABELS.iter().find(|(name, _)| name.eq_ignore_ascii_case(heading)).map(|(_, key)| *key)
}

/// `Median TTFT (s)` is `median_ttft`. The unit is passed over: older exports say `(ms)` above values in seconds.
fn metric(heading: &str) -> Option<String> {
    let name = heading.split(" (").next()?.to_lowercase().replace("/chip", "/gpu").replace("e2e latency", "e2el");
    match name.split_once(' ') {
        None if name == "throughput/gpu" => Some("tput_per_gpu".into()),
        Some(("output", "throughput/gpu")) => Some("output_tput_per_gpu".into()),
        Some((statistic, latency @ ("ttft" | "tpot" | "e2el"))) => Some(format!("{statistic}_{latency}")),
        _ => None,
    }
}
