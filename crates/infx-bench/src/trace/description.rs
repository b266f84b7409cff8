//! A corpus in a few numbers.

use std::fmt;

use serde::Serialize;

use super::{Corpus, Dropped, Session, Turn};
use crate::stats::Summary;

const VERSION: u32 = 1;

/// What a replay of a corpus would send.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The version of this format.
    pub version: u32,
    /// The traces that were kept.
    pub sessions: usize,
    /// Their conversations: the main one of each, its subagents' and the side chains of both.
    pub streams: usize,
    /// Their subagents.
    pub subagents: usize,
    /// Their calls.
    pub calls: usize,
    /// The calls of a session.
    pub calls_per_session: Distribution,
    /// From a session's first call to its last, as recorded.
    pub session_seconds: Distribution,
    /// The tokens of a prompt, without the chat template.
    pub input_tokens: Distribution,
    /// The tokens that a call asks for.
    pub output_tokens: Distribution,
    /// The share of all blocks that a prefix cache without a limit would supply. `None` if there are no blocks.
    pub ideal_cache_hit_rate: Option<f64>,
    /// The traces that are too long.
    pub dropped: Vec<Dropped>,
    /// The traces after the last one that was wanted.
    pub unread: usize,
    /// Subagents that are left out, since no call is listed before them.
    pub orphaned_subagents: usize,
}

/// Some numbers, summed up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Distribution {
    /// The mean.
    pub mean: f64,
    /// The median.
    pub median: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The greatest.
    pub max: f64,
}

impl Distribution {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let Summary { mean, median, percentiles, .. } = Summary::of(values.collect(), &[90.0, 100.0]);
        Self { mean, median, p90: percentiles[0].1, max: percentiles[1].1 }
    }
}

impl Session {
    /// When its first and its last turn were recorded.
    pub(crate) fn span(&self) -> (f64, f64) {
        let starts = self.turns().map(|turn| turn.start);
        (starts.clone().fold(f64::INFINITY, f64::min), starts.fold(0.0, f64::max))
    }
}

impl Corpus {
    /// Counts what a replay would send.
    pub fn describe(&self) -> Description {
        let sessions = || self.sessions.iter();
        let turns = || sessions().flat_map(Session::turns);
        let sum = |count: fn(&Turn) -> usize| turns().map(count).sum::<usize>() as f64;
        let blocks = sum(|turn| turn.blocks);
        Description {
            version: VERSION,
            sessions: self.sessions.len(),
            streams: sessions().map(|session| session.streams.len()).sum(),
            subagents: sessions().map(|session| session.subagents).sum(),
            calls: turns().count(),
            calls_per_session: Distribution::of(sessions().map(|session| session.turns().count() as f64)),
            session_seconds: Distribution::of(sessions().map(Session::span).map(|(first, last)| last - first)),
            input_tokens: Distribution::of(turns().map(|turn| turn.prompt.tokens as f64)),
            output_tokens: Distribution::of(turns().map(|turn| turn.output_tokens.max(1) as f64)),
            ideal_cache_hit_rate: (blocks > 0.0).then(|| sum(|turn| turn.cached_blocks) / blocks),
            dropped: self.dropped.clone(),
            unread: self.unread,
            orphaned_subagents: sessions().map(|session| session.orphans).sum(),
        }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sessions, streams, subagents, calls, .. } = self;
        writeln!(out, "Sessions: {sessions}, calls: {calls}, streams: {streams}, subagents: {subagents}")?;
        if let Some(rate) = self.ideal_cache_hit_rate {
            writeln!(out, "Ideal cache hit rate: {:.1}%", 100.0 * rate)?;
        }
        writeln!(out, "\n{:<20}{:>10}{:>10}{:>10}{:>10}", "", "mean", "median", "p90", "max")?;
        for (label, Distribution { mean, median, p90, max }) in [
            ("Input tokens", self.input_tokens),
            ("Output tokens", self.output_tokens),
            ("Calls a session", self.calls_per_session),
            ("Seconds a session", self.session_seconds),
        ] {
            writeln!(out, "{label:<20}{mean:>10.0}{median:>10.0}{p90:>10.0}{max:>10.0}")?;
        }
        if !self.dropped.is_empty() {
            writeln!(out, "\nDropped, as too long for the context:")?;
        }
        for Dropped { id, context_length } in &self.dropped {
            writeln!(out, "  {} needs {context_length} tokens", id.escape_debug())?;
        }
        if self.unread > 0 {
            writeln!(out, "\nNot read: {} trace(s) after the first {sessions} that fit", self.unread)?;
        }
        if self.orphaned_subagents > 0 {
            writeln!(out, "\nLeft out: {} subagent(s) listed before any call", self.orphaned_subagents)?;
        }
        Ok(())
    }
}
