//! What an SGLang or vLLM server's log says about speculation and queueing.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Settings that name the speculative method, or `None`.
const SPECULATION_SETTINGS: [&str; 3] = ["speculative_algorithm=", "speculative_config=", "'speculative_algorithm': "];
/// Statistics that only a speculating server prints.
const ACCEPTANCE_LABELS: [&str; 2] = ["accept len: ", "acceptance length: "];
const RUNNING_CAPS: [&str; 1] = ["max_running_requests="];
/// The labels of running and of waiting requests in a periodic status line.
const STATUS_LABELS: [(&str, &str); 2] = [("#running-req: ", "#queue-req: "), ("Running: ", "Waiting: ")];
/// A longer line is read in pieces of this many bytes. A truncated log may begin with gigabytes of zeros.
const LONGEST_LINE: u64 = 1 << 20;

/// A log, reduced to what comparisons ask of it.
#[derive(Debug, Default)]
pub(crate) struct ServerLog {
    speculated: Option<bool>,
    running_cap: Option<u32>,
    /// How many status lines showed each number of running and of waiting requests.
    loads: BTreeMap<(u32, u32), usize>,
}

/// What a log says about one point. `process` stores this as `infx.server_log`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LogFacts {
    pub speculated: Option<bool>,
    pub max_running_requests: Option<u32>,
    pub median_queued: Option<u32>,
}

impl ServerLog {
    pub(crate) fn read(path: &Path) -> io::Result<Self> {
        let mut log = Self::default();
        let (mut file, mut line) = (BufReader::new(File::open(path)?), Vec::new());
        while file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            // Without its zero bytes, the ASCII in a UTF-16 log reads the same.
            line.retain(|&byte| byte != 0);
            log.note(&String::from_utf8_lossy(&line));
            line.clear();
        }
        Ok(log)
    }

    pub(crate) fn of_lines(lines: &[String]) -> Self {
        let mut log = Self::default();
        lines.iter().for_each(|line| log.note(line));
        log
    }

    /// One log may cover several concurrencies, so only status lines with about `conc` requests count.
    pub(crate) fn facts_at(&self, conc: u32) -> LogFacts {
        let under_full_load =
            |(running, waiting): (u32, u32)| (conc - conc / 4..=conc).contains(&running.saturating_add(waiting));
        let loads = self.loads.iter().filter(|(load, _)| under_full_load(**load));
        let waiting = loads.flat_map(|(&(_, waiting), &lines)| std::iter::repeat_n(f64::from(waiting), lines));
        LogFacts {
            speculated: self.speculated,
            max_running_requests: self.running_cap,
            median_queued: crate::stats::median(waiting).map(|median| median as u32),
        }
    }

    fn note(&mut self, line: &str) {
        let settings =
            SPECULATION_SETTINGS.iter().filter_map(|setting| after(line, setting)).filter(|value| !value.is_empty());
        let accepted = ACCEPTANCE_LABELS.iter().filter(|label| line.contains(**label)).map(|_| true);
        for speculated in settings.map(|value| !value.starts_with("None")).chain(accepted) {
            // A prefill worker, or a first attempt, may run without speculation beside one that has it.
            self.speculated = self.speculated.max(Some(speculated));
        }
        self.running_cap = RUNNING_CAPS.iter().find_map(|cap| count_after(line, cap)).or(self.running_cap);
        let load = STATUS_LABELS
            .iter()
            .find_map(|(running, waiting)| count_after(line, running).zip(count_after(line, waiting)));
        // Requests always wait their turn for a prefill batch.
        if let Some(load) = load.filter(|_| !line.contains("Prefill batch")) {
            *self.loads.entry(load).or_default() += 1;
        }
    }
}

fn after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.split_once(label).map(|(_, rest)| rest)
}

fn count_after(line: &str, label: &str) -> Option<u32> {
    after(line, label)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(lines: &[&str], conc: u32) -> LogFacts {
        let mut log = ServerLog::default();
        lines.iter().for_each(|line| log.note(line));
        log.facts_at(conc)
    }

    #[test]
    fn any_sign_of_speculation_wins() {
        let off = "server_args=ServerArgs(max_running_requests=None, speculative_algorithm=None)";
        assert_eq!(facts(&[off], 1), LogFacts { speculated: Some(false), ..LogFacts::default() });
        assert_eq!(
            facts(&["config: speculative_config=SpeculativeConfig(method='mtp')", off], 1).speculated,
            Some(true)
        );
        assert_eq!(facts(&["Decode batch, accept len: 2.4"], 1).speculated, Some(true));
        assert_eq!(facts(&["ready"], 1).speculated, None);
    }

    #[test]
    fn a_queue_belongs_to_the_concurrency_that_caused_it() {
        let lines = [
            "Decode batch, #running-req: 32, #queue-req: 0",
            "Prefill batch, #running-req: 2, #queue-req: 30",
            "Engine 000: Running: 48 reqs, Waiting: 16 reqs",
        ];
        assert_eq!([8, 32, 64].map(|conc| facts(&lines, conc).median_queued), [None, Some(0), Some(16)]);
    }
}
