//! Whether random prompts were answered from the server's prefix cache, beyond what they have in common.

use std::collections::HashSet;
use std::hash::BuildHasher;

use serde::{Deserialize, Serialize};

use super::Row;
use crate::server::CacheUse;
use crate::tokenizer::Tokenizer;
use crate::workload::Request;

/// How far above the expected rate the hit rate may be.
const UNEXPLAINED_SHARE: f64 = 0.05;
/// Random prompts that begin alike for this many bytes run on alike.
const TELLING_BYTES: usize = 48;

/// The server's prefix cache during a run, as shares of the prompt tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PrefixCache {
    /// What the server took from its cache.
    pub hit_rate: f64,
    /// The most that an empty cache could have supplied: the common prefix, and prompts that were sent twice.
    pub expected_hit_rate: f64,
}

/// What the prompts of a run have in common, gathered as they are made.
#[derive(Debug, Default)]
pub(crate) struct Repetition {
    common_prefix: Option<String>,
    openings: HashSet<u64>,
}

impl Repetition {
    /// Takes the next prompt, and returns whether an earlier one began in the same way.
    pub(crate) fn repeats(&mut self, Request { prompt, .. }: &Request) -> bool {
        let common = self.common_prefix.get_or_insert_with(|| prompt.clone());
        let shared = common.bytes().zip(prompt.bytes()).take_while(|(left, right)| left == right).count();
        common.truncate(common.floor_char_boundary(shared));
        let opening = &prompt.as_bytes()[..prompt.len().min(common.len() + TELLING_BYTES)];
        !self.openings.insert(self.openings.hasher().hash_one(opening))
    }

    pub(crate) fn common_tokens(&self, tokenizer: &Tokenizer) -> usize {
        self.common_prefix.as_deref().and_then(|text| tokenizer.count(text).ok()).unwrap_or(0)
    }
}

impl PrefixCache {
    /// From the server's counters or the replies' usage, whichever shows more.
    pub(super) fn new(rows: &[Row], counters: Option<CacheUse>, common_tokens: usize) -> Option<Self> {
        let (mut prompt, mut expected, mut reported) = (0, 0, None);
        for Row { asked, record, .. } in rows.iter().filter(|row| row.succeeded()) {
            let tokens = record.reply.prompt_tokens.map_or(asked.input_tokens, |count| count as usize);
            // What the server adds, such as a chat template, is the same for every prompt.
            let shared = common_tokens + tokens.saturating_sub(asked.input_tokens);
            expected += if asked.repeats { tokens } else { shared.min(tokens) };
            prompt += tokens;
            reported = record.reply.cached_tokens.map(|count| count as usize + reported.unwrap_or(0)).or(reported);
        }
        let share = |tokens: f64| tokens / prompt as f64;
        let counted = counters.map(|counters| match counters {
            CacheUse::HitRate(rate) => rate,
            CacheUse::ComputedTokens(computed) => 1.0 - share(computed),
        });
        let hit_rate = counted.into_iter().chain(reported.map(|tokens| share(tokens as f64))).reduce(f64::max)?;
        (prompt > 0).then(|| Self { hit_rate: hit_rate.clamp(0.0, 1.0), expected_hit_rate: share(expected as f64) })
    }

    pub(super) fn warning(self) -> Option<String> {
        (self.hit_rate > self.expected_hit_rate + UNEXPLAINED_SHARE).then(|| {
            format!(
                "{:.0}% of the prompt tokens came from the server's prefix cache, where the prompts explain {:.0}%: \
                 it has seen them before, so TTFT and throughput are too good. Restart it, or use another seed",
                100.0 * self.hit_rate,
                100.0 * self.expected_hit_rate
            )
        })
    }
}
