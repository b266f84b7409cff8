//! Why a result is doubtful or has failed.

use std::fmt::{self, Display};

use infx_source::Severity;
use serde::Serialize;

use crate::text::number;

/// How far a result can be trusted. A later one is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Validity {
    /// Nothing speaks against it.
    Valid,
    /// It ran to its end, but its numbers may not mean what its label says.
    Doubtful,
    /// It did not measure what was asked.
    Failed,
}

/// One thing that speaks against a result. It displays as a predicate, such as `was simulated`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// A result file cannot be read, for this cause.
    Unreadable(String),
    /// A signal ended the run.
    Interrupted,
    /// The client ended the run early, for this cause.
    Stopped(String),
    /// The client says that the run failed, and nothing else says why.
    ReportedFailure,
    /// More requests failed than the run allowed.
    #[non_exhaustive]
    TooFewCompleted {
        /// The requests that succeeded.
        completed: u64,
        /// The requests that were to be sent.
        requested: u64,
    },
    /// No request succeeded, or no token came.
    NoTokens,
    /// There is a result for this concurrency, which was not asked for.
    WrongConcurrency(u32),
    /// There is no result for this concurrency.
    MissingConcurrency(u32),
    /// There is no eval score, or none at this concurrency.
    MissingEval(Option<u32>),
    /// An eval scored no sample, or fewer than were asked for.
    #[non_exhaustive]
    TooFewSamples {
        /// The samples that were scored.
        scored: u64,
        /// The least number that would do.
        asked: u64,
    },

    /// Replies claimed more tokens than `max_tokens`.
    TooManyTokens,
    /// The server's token counts disagree with the events that it sent.
    TokenCountMismatch,
    /// Replies came in one piece, so the times of their tokens mean nothing.
    Buffered,
    /// More requests completed than were sent, or a figure is negative.
    ImpossibleCounts,
    /// A share of right answers is below 0 or above 1.
    ImpossibleScore,

    /// The server was a simulation.
    Simulated,
    /// The load generator, not the server, set the pace.
    ClientBound,
    /// The run is labelled with a speculative method, and did not speculate.
    #[non_exhaustive]
    DidNotSpeculate {
        /// The method.
        label: String,
        /// What shows it: the server's metrics or its log.
        source: &'static str,
    },
    /// The run speculated, and is not labelled so.
    #[non_exhaustive]
    UnlabelledSpeculation {
        /// What shows it: the server's metrics or its log.
        source: &'static str,
    },
    /// More requests failed than is usual, though no more than the run allowed.
    #[non_exhaustive]
    LostRequests {
        /// The requests that succeeded.
        completed: u64,
        /// The requests that were to be sent.
        requested: u64,
    },
    /// The run had too few requests ever to reach its concurrency.
    #[non_exhaustive]
    TooFewRequests {
        /// The requests that were to be sent.
        requested: u64,
        /// The concurrency of its label.
        conc: u32,
    },
    /// The mean prompt is far from its label.
    #[non_exhaustive]
    OtherInputLength {
        /// Tokens in the mean request.
        mean: f64,
        /// Tokens by the label.
        label: u32,
    },
    /// The mean reply is far from its label.
    #[non_exhaustive]
    OtherOutputLength {
        /// Tokens in the mean reply.
        mean: f64,
        /// Tokens by the label.
        label: u32,
    },
    /// Random prompts were found in the server's prefix cache.
    WarmPrefixCache,
    /// The first event of a reply held so many tokens that TPOT is too low.
    BundledFirstEvent,
    /// This many requests of a replay, over 1%, did not fit in the server's context.
    Overflowed(u64),
    /// Requests of a replay were never answered, and held their lanes until it ended.
    HungRequests,
    /// The server's count of a replay's prompts is far from the traces'.
    PromptsNotAsTraced,
    /// An eval scored only a part of its task.
    #[non_exhaustive]
    EvalSlice {
        /// The samples that were scored.
        scored: u64,
        /// The samples that the task has, if the file says.
        total: Option<u64>,
    },
    /// The mean power of a GPU, in watts, is marked valid and cannot be right.
    ImpossiblePower(f64),
}

impl Reason {
    /// Whether this fails the result, or only casts doubt on it.
    pub fn validity(&self) -> Validity {
        match self {
            Self::Unreadable(_)
            | Self::Interrupted
            | Self::Stopped(_)
            | Self::ReportedFailure
            | Self::TooFewCompleted { .. }
            | Self::NoTokens
            | Self::WrongConcurrency(_)
            | Self::MissingConcurrency(_)
            | Self::MissingEval(_)
            | Self::TooFewSamples { .. } => Validity::Failed,
            _ => Validity::Doubtful,
        }
    }

    /// Whether the result contradicts itself, so that some of its numbers must be wrong.
    pub(crate) fn is_contradiction(&self) -> bool {
        use Reason::*;
        matches!(self, TooManyTokens | TokenCountMismatch | Buffered | ImpossibleCounts | ImpossibleScore)
    }

    /// Whether the result's numbers may still count.
    pub fn is_usable(&self) -> bool {
        self.validity() != Validity::Failed && !self.is_contradiction()
    }

    pub(crate) fn severity(&self) -> Severity {
        if self.is_usable() { Severity::Warning } else { Severity::Error }
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(cause) => write!(f, "left a result that cannot be used: {cause}"),
            Self::Interrupted => f.write_str("was cut short by a signal"),
            Self::Stopped(cause) => write!(f, "was cut short: {cause}"),
            Self::ReportedFailure => f.write_str("failed, by its client's account"),
            Self::TooFewCompleted { completed, requested } | Self::LostRequests { completed, requested } => {
                write!(f, "completed only {completed} of {requested} requests")
            }
            Self::NoTokens => f.write_str("generated no token"),
            Self::WrongConcurrency(conc) => write!(f, "ran at concurrency {conc}, which was not asked for"),
            Self::MissingConcurrency(conc) => write!(f, "left no result for concurrency {conc}"),
            Self::MissingEval(None) => f.write_str("left no eval score"),
            Self::MissingEval(Some(conc)) => write!(f, "left no eval score for concurrency {conc}"),
            Self::TooFewSamples { scored: 0, .. } => f.write_str("scored no sample"),
            Self::TooFewSamples { scored, asked } => write!(f, "scored only {scored} of the {asked} samples asked for"),
            Self::TooManyTokens => f.write_str("counted more tokens than `max_tokens` allows"),
            Self::TokenCountMismatch => f.write_str("has token counts that disagree with the events received"),
            Self::Buffered => f.write_str("got its replies in one piece, so TTFT and TPOT mean nothing"),
            Self::ImpossibleCounts => f.write_str("has counts that contradict each other"),
            Self::ImpossibleScore => f.write_str("has a score that is not between 0 and 1"),
            Self::Simulated => f.write_str("was simulated"),
            Self::ClientBound => f.write_str("was client-bound: the load generator set the pace"),
            Self::DidNotSpeculate { label, source } => {
                write!(f, "is labelled {label} but did not speculate, by {source}")
            }
            Self::UnlabelledSpeculation { source } => write!(f, "speculated, by {source}, but is not labelled so"),
            Self::TooFewRequests { requested, conc } => {
                write!(f, "sent only {requested} requests, so it never reached concurrency {conc}")
            }
            Self::OtherInputLength { mean, label } => {
                write!(f, "has a mean input length of {} tokens, and is labelled {label}", number(mean.round()))
            }
            Self::OtherOutputLength { mean, label } => {
                write!(f, "has a mean output length of {} tokens, and is labelled {label}", number(mean.round()))
            }
            Self::WarmPrefixCache => f.write_str("found its random prompts in a warm prefix cache"),
            Self::BundledFirstEvent => f.write_str("got many tokens in each first event, so its TPOT is too low"),
            Self::Overflowed(count) => {
                write!(f, "had a lighter load than its traces: the server refused {count} of its prompts as too long")
            }
            Self::HungRequests => f.write_str("had requests that hung, which no figure counts"),
            Self::PromptsNotAsTraced => {
                f.write_str("had prompts of other lengths than its traces, by the server's count")
            }
            Self::EvalSlice { scored, total: Some(total) } => write!(f, "scored only {scored} of {total} samples"),
            Self::EvalSlice { scored, total: None } => write!(f, "was limited to {scored} samples"),
            Self::ImpossiblePower(watts) => write!(f, "reports an impossible power of {} W for a GPU", number(*watts)),
        }
    }
}

impl Display for Validity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Valid => "valid",
            Self::Doubtful => "doubtful",
            Self::Failed => "failed",
        })
    }
}

/// The judgement of a result, or of a job's results. It displays as its reasons.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assessment(Vec<Reason>);

impl Assessment {
    /// The worst that any reason amounts to.
    pub fn validity(&self) -> Validity {
        self.0.iter().map(Reason::validity).max().unwrap_or(Validity::Valid)
    }

    /// Whether it did not measure what was asked.
    pub fn has_failed(&self) -> bool {
        self.validity() == Validity::Failed
    }

    /// Whether its numbers may pass a gate, or enter a median, a baseline or a history.
    ///
    /// They may not if it failed or contradicts itself.
    pub fn is_usable(&self) -> bool {
        self.0.iter().all(Reason::is_usable)
    }

    /// What speaks against it: failures, then contradictions, then doubts.
    pub fn reasons(&self) -> &[Reason] {
        &self.0
    }

    /// Only the reasons that make it unusable.
    pub(crate) fn faults(self) -> Self {
        self.into_iter().filter(|reason| !reason.is_usable()).collect()
    }
}

impl FromIterator<Reason> for Assessment {
    fn from_iter<T: IntoIterator<Item = Reason>>(reasons: T) -> Self {
        let mut distinct = Vec::new();
        for reason in reasons {
            if !distinct.contains(&reason) {
                distinct.push(reason);
            }
        }
        distinct.sort_by_key(|reason| (reason.validity() != Validity::Failed, reason.is_usable()));
        Self(distinct)
    }
}

impl IntoIterator for Assessment {
    type Item = Reason;
    type IntoIter = std::vec::IntoIter<Reason>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Display for Assessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separators = std::iter::once("").chain(std::iter::repeat("; "));
        separators.zip(&self.0).try_for_each(|(separator, reason)| write!(f, "{separator}{reason}"))
    }
}
