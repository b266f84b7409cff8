//! What a job owes: the names of its results, and what they must have measured.

use serde::Serialize;

use super::{JobError, check_file_name};

/// Patterns, relative to the workspace, of everything that the workflows upload if it is there.
const ARTIFACTS: [&str; 11] = [
    "*.json",
    "*.log",
    "results",
    "LOGS",
    "gpu_metrics*.csv",
    "multinode_server_logs.tar.gz",
    "sample*.jsonl",
    "predictions.jsonl",
    "*.traj*",
    "profile_*.trace.json.gz",
    "eval_results*",
];

/// Whether this path, relative to the workspace, is one that jobs write, or lies in one.
pub(crate) fn is_artifact(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or(path);
    ARTIFACTS.iter().any(|pattern| infx_source::wildcard::matches(pattern, top))
}

/// The results that a job owes. `stem` is its `RESULT_FILENAME`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Expected {
    /// Nothing: the job runs a script of its own and has no result name.
    Nothing,
    /// At least one `results*.json`.
    Eval,
    /// `{stem}.json`. If the job also runs an eval, `results*.json` too.
    Single { stem: String, with_eval: bool },
    /// `{stem}.json`, and an AIPerf summary in which at most this share of the requests failed.
    SingleAgentic { stem: String, failed_request_limit: f64 },
    /// A `{stem}_*_gpus_N*.json` for each concurrency, and at least one.
    Sweep { stem: String, concurrencies: Vec<u32> },
    /// Exactly one `{stem}_conc*.json` for each concurrency.
    AgenticSweep { stem: String, concurrencies: Vec<u32> },
}

/// What a job's results are held to, beside their names.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Targets {
    /// `CONC`, or the `CONC_LIST` of a multi-node job.
    pub(crate) concurrencies: Vec<u32>,
    pub(crate) lengths: Option<(u32, u32)>,
    pub(crate) has_eval: bool,
    pub(crate) eval_concurrencies: Vec<u32>,
    /// `EVAL_LIMIT`, if it is a number of samples.
    pub(crate) eval_limit: Option<u32>,
    /// `AIPERF_FAILED_REQUEST_THRESHOLD`, for an agentic job.
    pub(crate) failed_request_limit: Option<f64>,
}

impl Expected {
    /// Refuses a result name that leaves no room for what the job and result processing add to it.
    pub(crate) fn check_name_length(&self) -> Result<(), JobError> {
        let highest = |concurrencies: &[u32]| concurrencies.iter().copied().max().unwrap_or(1);
        check_file_name(match self {
            Self::Nothing | Self::Eval => return Ok(()),
            Self::Single { stem, .. } => format!("power_validation_{stem}.json"),
            Self::SingleAgentic { stem, .. } => format!("{stem}.json"),
            Self::Sweep { stem, concurrencies } => {
                format!("power_validation_{stem}_c{}_gpus_N.json", highest(concurrencies))
            }
            Self::AgenticSweep { stem, concurrencies } => format!("{stem}_conc{}.json", highest(concurrencies)),
        })
    }

    /// The names of the results, as a pattern to show.
    pub(crate) fn pattern(&self) -> String {
        match self {
            Self::Nothing => "nothing".into(),
            Self::Eval => "results*.json".into(),
            Self::Single { stem, .. } | Self::SingleAgentic { stem, .. } => format!("{stem}.json"),
            Self::Sweep { stem, .. } => format!("{stem}_*.json"),
            Self::AgenticSweep { stem, .. } => format!("{stem}_conc*.json"),
        }
    }

    /// Whether a file of this name is one of the results.
    pub(crate) fn includes(&self, file_name: &str) -> bool {
        let Some(name) = file_name.strip_suffix(".json") else { return false };
        let follows = |stem: &str, start| name.strip_prefix(stem).is_some_and(|rest| rest.starts_with(start));
        match self {
            Self::Nothing => false,
            Self::Eval => name.starts_with("results"),
            Self::Single { stem, .. } | Self::SingleAgentic { stem, .. } => name == stem,
            // The client may leave a copy for PyTorch's dashboard beside each.
            Self::Sweep { stem, .. } => follows(stem, "_") && !name.ends_with(".pytorch"),
            Self::AgenticSweep { stem, .. } => follows(stem, "_conc"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_must_leave_room_for_later_prefixes() {
        let fits = |length| Expected::Single { stem: "r".repeat(length), with_eval: false }.check_name_length().is_ok();
        assert!(fits(233) && !fits(234));
    }
}
