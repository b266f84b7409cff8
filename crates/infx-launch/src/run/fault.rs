//! How a run can end.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::process::causes::Class;

/// How a run ended, and so who should look at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// The job exited 0, Slurm agrees, and every expected result is there and measured what was asked.
    Passed,
    /// The job, the profile or the image is wrong. Running it again will not help.
    Config,
    /// A node, the scheduler or storage failed.
    Infrastructure,
    /// The server or the benchmark failed, or its results are missing or unusable.
    Benchmark,
    /// An accuracy gate failed.
    Gate,
    /// The launcher was stopped.
    Cancelled,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Config => "config failed",
            Self::Infrastructure => "infrastructure failed",
            Self::Benchmark => "benchmark failed",
            Self::Gate => "gate failed",
            Self::Cancelled => "cancelled",
        })
    }
}

/// Why an attempt failed.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) verdict: Verdict,
    pub(crate) message: String,
    /// If there are any, the job may be tried again without these nodes.
    pub(crate) bad_nodes: Vec<String>,
    /// Whether the job may be tried again as it is, after a while.
    pub(crate) is_passing: bool,
}

impl Fault {
    pub(crate) fn new(verdict: Verdict, message: impl Into<String>) -> Self {
        Self { verdict, message: message.into(), bad_nodes: Vec::new(), is_passing: false }
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(Verdict::Config, message)
    }

    pub(crate) fn infrastructure(message: impl Into<String>) -> Self {
        Self::new(Verdict::Infrastructure, message)
    }

    pub(crate) fn benchmark(message: impl Into<String>) -> Self {
        Self::new(Verdict::Benchmark, message)
    }

    /// An infrastructure fault that other nodes may not have.
    pub(crate) fn of_nodes(bad_nodes: Vec<String>, message: impl Into<String>) -> Self {
        Self { bad_nodes, ..Self::infrastructure(message) }
    }

    /// An infrastructure fault that time may mend.
    pub(crate) fn passing(message: impl Into<String>) -> Self {
        Self { is_passing: true, ..Self::infrastructure(message) }
    }

    /// The fault of a known class, on these nodes if any are known.
    pub(crate) fn of_class(class: Class, nodes: Vec<String>, message: String) -> Self {
        match class {
            Class::Config => Self::config(message),
            Class::Node if !nodes.is_empty() => Self::of_nodes(nodes, message),
            Class::Node | Class::Passing => Self::passing(message),
            Class::Withdrawn => Self::infrastructure(message),
        }
    }

    /// As [`io`](Self::io), for an error that already names its file.
    pub(crate) fn of_file(error: infx_source::Error) -> Self {
        Self::infrastructure(with_cause(&error))
    }

    /// Turns a failure to read or write a file into an infrastructure fault.
    pub(crate) fn io(doing: impl fmt::Display) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::infrastructure(format!("cannot {doing}: {error}"))
    }
}

pub(crate) fn with_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
