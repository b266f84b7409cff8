//! The known-failing mark that keeps a nightly green, and still testing, while a fault is mended.

use infx_config::KnownFailing;
use infx_source::yaml::quote;
use jiff::ToSpan;

use crate::gate::is_result_key;
use crate::history::Record;

/// Long enough for a fix, and short enough not to be forgotten.
const DAYS: i64 = 14;

/// An entry for a thresholds file. Its link is left empty, so that the file is refused until someone gives one.
pub(super) fn entry(record: &Record, reason: &str) -> String {
    // An eval's metric is its task and then its filter.
    let target = match record.metric.split(' ').next() {
        Some(task) if !is_result_key(&record.metric) => format!("task: {}", quote(task)),
        _ => format!("metric: {}", quote(&record.metric)),
    };
    let mut when =
        Vec::from_iter((!record.hardware.is_empty()).then(|| format!("hardware: {}", quote(&record.hardware))));
    // Only the names that infx gives to points are known to hold these: `[LEG: ]MODEL ... conc N`.
    if let Some((curve, conc)) = record.point.rsplit_once(" conc ").filter(|(_, conc)| conc.parse::<u32>().is_ok()) {
        let model = curve.split(' ').find(|word| !word.ends_with(':')).unwrap_or_default();
        when.extend([format!("model: {}", quote(model)), format!("conc: {conc}")]);
    }
    let when = String::from_iter(when.iter().map(|fact| format!("      {fact}\n")));
    let when = if when.is_empty() { when } else { format!("    when:\n{when}") };
    let (reason, until) = (quote(reason), KnownFailing::today().saturating_add(DAYS.days()));
    format!(
        "known-failing:\n  - {target}\n{when}    reason: {reason}\n    link: \"\" # where the fix is tracked\n    until: {until}\n"
    )
}
