//! What a result says about how its run went, and the rules that judge it. Every client's files end up here.

mod reason;

pub use self::reason::{Assessment, Reason, Validity};
use crate::point::NO_SPECULATION;
use crate::server_log::LogFacts;

/// The rule of every finding that states a [`Reason`].
pub(crate) const DOUBTFUL: &str = "doubtful-result";
/// Above this many tokens per step or per event, more than one arrives at a time.
pub(crate) const SEVERAL_TOKENS: f64 = 1.05;
/// The share of its requests that may fail, as in InferenceX: in a fixed-length run, and in an agentic one.
const FAILURE_RATE: f64 = 0.05;
pub(crate) const AGENTIC_FAILURE_RATE: f64 = 0.10;
/// Mean lengths as shares of their label. Clients draw from 80% to 100% of it, or evenly around it.
pub(crate) const USUAL_LENGTHS: std::ops::RangeInclusive<f64> = 0.75..=1.1;
/// A chat template may add this many tokens to a prompt.
const TEMPLATE_TOKENS: f64 = 64.0;
/// No server streams a token in fewer seconds than this.
const LEAST_TPOT: f64 = 1e-5;
/// No GPU draws this many watts.
const MOST_WATTS: f64 = 5000.0;

/// How a benchmark went, as far as its client, its server's metrics and its server's log tell.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// What the client itself reported, or the file shows at a glance.
    pub reported: Vec<Reason>,
    pub is_agentic: bool,
    pub counts: Counts,
    /// The share of requests that the run allowed to fail.
    pub max_failure_rate: Option<f64>,
    /// The mean power of one GPU, if it is marked valid.
    pub watts: Option<f64>,
    /// Tokens per verification step, from the server's metrics.
    pub acceptance_length: Option<f64>,
    /// The server's metrics have no speculation figures, and tokens arrived one by one.
    pub no_sign_of_speculation: bool,
    /// The mean number of waiting requests, from the server's metrics.
    pub mean_queued: Option<f64>,
    /// The most requests that ran at once, from the server's metrics.
    pub most_running: Option<f64>,
    pub log: LogFacts,
    /// Nobody said how many GPUs served, so the figures are those of the whole server.
    pub gpus_unstated: bool,
    /// Nobody said whether the server speculated.
    pub speculation_unstated: bool,
}

/// A run's totals. The tokens are those of the completed requests.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub requested: Option<u64>,
    pub completed: Option<u64>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

/// What a run is held to. What is absent is not checked.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Label<'a> {
    pub conc: Option<u32>,
    pub lengths: Option<(u32, u32)>,
    pub spec_decoding: Option<&'a str>,
    /// It overrides the run's own.
    pub max_failure_rate: Option<f64>,
}

impl Evidence {
    /// `throughput` is per GPU or in all, and `tpot` is the median in seconds.
    pub(crate) fn assess(&self, label: Label<'_>, throughput: Option<f64>, tpot: Option<f64>) -> Assessment {
        let Counts { completed, output_tokens, .. } = self.counts;
        let is_empty = throughput == Some(0.0) || completed == Some(0) || output_tokens == Some(0);
        let found = [
            self.requests(label.max_failure_rate),
            is_empty.then_some(Reason::NoTokens),
            (!is_empty && self.is_untimed(label, tpot)).then_some(Reason::Buffered),
            label.conc.and_then(|conc| self.concurrency(conc)),
            label.spec_decoding.filter(|_| !self.speculation_unstated).and_then(|method| self.speculation(method)),
            self.watts.filter(|&watts| watts <= 0.0 || watts > MOST_WATTS).map(Reason::ImpossiblePower),
        ];
        let lengths = label.lengths.filter(|_| !is_empty).map(|lengths| self.lengths(lengths)).unwrap_or_default();
        let mut reasons: Vec<_> = found.into_iter().chain(lengths).flatten().chain(self.reported.clone()).collect();
        if reasons.iter().any(|reason| reason.validity() == Validity::Failed && *reason != Reason::ReportedFailure) {
            reasons.retain(|reason| *reason != Reason::ReportedFailure);
        }
        reasons.into_iter().collect()
    }

    fn requests(&self, allowed: Option<f64>) -> Option<Reason> {
        let (requested, completed) = self.counts.requested.zip(self.counts.completed)?;
        let Some(failed) = requested.checked_sub(completed) else { return Some(Reason::ImpossibleCounts) };
        let usual = if self.is_agentic { AGENTIC_FAILURE_RATE } else { FAILURE_RATE };
        let rate = failed as f64 / requested as f64;
        if rate > allowed.or(self.max_failure_rate).unwrap_or(usual) {
            return Some(Reason::TooFewCompleted { completed, requested });
        }
        (rate > usual).then_some(Reason::LostRequests { completed, requested })
    }

    fn concurrency(&self, conc: u32) -> Option<Reason> {
        let requested = self.counts.requested.or(self.counts.completed).filter(|_| !self.is_agentic)?;
        (1..conc.into()).contains(&requested).then_some(Reason::TooFewRequests { requested, conc })
    }

    /// A reply of one token has no TPOT, and a simulation can be as quick as it likes.
    fn is_untimed(&self, label: Label<'_>, tpot: Option<f64>) -> bool {
        let length = self.mean(self.counts.output_tokens).or(label.lengths.map(|(_, osl)| osl.into()));
        tpot.is_some_and(|tpot| tpot < LEAST_TPOT)
            && length.is_some_and(|length| length >= 2.0)
            && !self.reported.contains(&Reason::Simulated)
    }

    fn lengths(&self, (isl, osl): (u32, u32)) -> [Option<Reason>; 2] {
        let far_from = |label: u32, tokens: Option<u64>, added: f64| {
            let [least, most] = [USUAL_LENGTHS.start(), USUAL_LENGTHS.end()].map(|share| share * f64::from(label));
            self.mean(tokens).filter(|&mean| label > 0 && (mean < least || mean > most + added))
        };
        [
            far_from(isl, self.counts.input_tokens, TEMPLATE_TOKENS)
                .map(|mean| Reason::OtherInputLength { mean, label: isl }),
            far_from(osl, self.counts.output_tokens, 0.0).map(|mean| Reason::OtherOutputLength { mean, label: osl }),
        ]
    }

    /// The mean prompt and the mean reply.
    pub(crate) fn mean_lengths(&self) -> Option<[f64; 2]> {
        Some([self.mean(self.counts.input_tokens)?, self.mean(self.counts.output_tokens)?])
    }

    /// Whether the server's metrics or its log show that it speculated, or that it did not.
    pub(crate) fn shows_speculation(&self) -> bool {
        self.acceptance_length.is_some() || self.log.speculated.is_some() || self.no_sign_of_speculation
    }

    fn mean(&self, tokens: Option<u64>) -> Option<f64> {
        Some(tokens? as f64 / self.counts.completed.filter(|&completed| completed > 0)? as f64)
    }

    fn speculation(&self, method: &str) -> Option<Reason> {
        let (speculated, source) = match (self.acceptance_length, self.log.speculated) {
            (Some(length), _) => (length > SEVERAL_TOKENS, "its server's metrics"),
            (None, Some(speculated)) => (speculated, "its server log"),
            (None, None) if self.no_sign_of_speculation => (false, "its server's metrics"),
            (None, None) => return None,
        };
        match (method != NO_SPECULATION, speculated) {
            (true, false) => Some(Reason::DidNotSpeculate { label: method.to_owned(), source }),
            (false, true) => Some(Reason::UnlabelledSpeculation { source }),
            _ => None,
        }
    }
}

/// How much of its task an eval scored.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Samples {
    pub scored: Option<u64>,
    pub total: Option<u64>,
    /// lm-eval's `--limit`, if it is a number of samples.
    pub limit: Option<u64>,
}

impl Samples {
    /// `share` is the score, if it is a share of right answers.
    pub(crate) fn assess(self, share: Option<f64>) -> Assessment {
        let size = match (self.scored.or(self.limit), self.total) {
            (Some(0), _) => Some(Reason::TooFewSamples { scored: 0, asked: 1 }),
            (Some(scored), Some(total)) => (scored < total).then_some(Reason::EvalSlice { scored, total: self.total }),
            (Some(scored), None) => (self.limit == Some(scored)).then_some(Reason::EvalSlice { scored, total: None }),
            (None, _) => None,
        };
        let score = share.filter(|share| !(0.0..=1.0).contains(share)).map(|_| Reason::ImpossibleScore);
        size.into_iter().chain(score).collect()
    }
}
