//! The span of a replay over which its power is measured.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;

use super::summary::Instant;
use super::{Artifacts, SUMMARY};
use crate::power::{Reason, Window};

/// The job's `date +%z`, since AIPerf writes local times with no zone.
const OFFSET_FILE: &str = "agentic_power_timezone_offset.txt";

/// Why there is no window, and that in words.
type Fault = (Reason, &'static str);

const INVALID: Fault = (Reason::ProfileWindowInvalid, "the summary's start and end are not two times in order");

impl Artifacts {
    /// The measured phase, with the counts of its successful requests. `results` is the job's folder.
    pub(crate) fn power_window(&self, results: &Path) -> Result<Window, Fault> {
        let summary = match &self.summary {
            Some(summary) if self.rows.damaged == 0 => summary,
            None if !self.path(SUMMARY).is_file() => return Err((Reason::ProfileArtifactsMissing, "no summary")),
            _ => return Err((Reason::ProfileArtifactsInvalid, "the summary or a row is damaged")),
        };
        let (Some(start), Some(end)) = (&summary.start_time, &summary.end_time) else {
            return Err((Reason::ProfileWindowMissing, "the summary has no start or no end"));
        };
        let [start, end] = [start, end].map(|time| time.0.as_ref().map_or(Ok(None), |time| epoch(time, results)));
        let (start, end) = start?.zip(end?).filter(|(start, end)| start < end).ok_or(INVALID)?;
        if self.rows.successes() == 0 {
            return Err((Reason::SuccessfulRequestCountInvalid, "no request succeeded"));
        }
        let counts = self.rows.complete_token_counts();
        let (input, output) = counts.ok_or((Reason::IncompleteTokenAccounting, "a request has no token count"))?;
        Ok(Window {
            start_time_unix: start,
            end_time_unix: end,
            reported_duration_s: end - start,
            integration_duration_s: end - start,
            completed: self.rows.successes(),
            total_input_tokens: input,
            total_output_tokens: output,
        })
    }
}

/// Seconds since the epoch, or `None` if this is no time.
fn epoch(time: &Instant, results: &Path) -> Result<Option<f64>, Fault> {
    let text = match time {
        Instant::Epoch(seconds) => return Ok(Some(*seconds)),
        Instant::Text(text) => text.trim(),
    };
    let instant = match (text.parse::<Timestamp>(), text.parse::<DateTime>()) {
        (Ok(instant), _) => Some(instant),
        (_, Ok(local)) => offset(results)?.to_timestamp(local).ok(),
        _ => None,
    };
    Ok(instant.map(|instant| instant.as_microsecond() as f64 / 1e6))
}

fn offset(results: &Path) -> Result<jiff::tz::Offset, Fault> {
    let path = results.join(OFFSET_FILE);
    if !path.is_file() {
        return Err((
            Reason::ProfileTimezoneOffsetMissing,
            "no agentic_power_timezone_offset.txt says the times' zone",
        ));
    }
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let offset = strtime::parse("%z", text.trim().replacen(':', "", 1)).ok().and_then(|time| time.offset());
    let offset = offset.filter(|offset| offset.seconds().abs() < 24 * 3600);
    offset.ok_or((Reason::ProfileTimezoneOffsetInvalid, "agentic_power_timezone_offset.txt is not like `-0700`"))
}
