//! A prefix cache that works like vLLM's: whole blocks, of which the least recently used are evicted.

use std::collections::{BTreeMap, HashMap};

/// vLLM's default block size.
pub(super) const BLOCK_TOKENS: usize = 16;

#[derive(Debug)]
pub(super) struct PrefixCache {
    capacity: usize,
    last_use: HashMap<u64, u64>,
    by_last_use: BTreeMap<u64, u64>,
    uses: u64,
    pub(super) queried_tokens: usize,
    pub(super) hit_tokens: usize,
    pub(super) evicted_tokens: usize,
}

impl PrefixCache {
    pub(super) fn new(tokens: usize) -> Self {
        Self {
            capacity: tokens / BLOCK_TOKENS,
            last_use: HashMap::new(),
            by_last_use: BTreeMap::new(),
            uses: 0,
            queried_tokens: 0,
            hit_tokens: 0,
            evicted_tokens: 0,
        }
    }

    /// Stores a prompt of `tokens` tokens with these block hashes, and returns how many of them were cached already.
    pub(super) fn admit(&mut self, tokens: usize, blocks: &[u64]) -> usize {
        // The last token is always computed, because the first new token comes from it.
        let reusable = tokens.saturating_sub(1) / BLOCK_TOKENS;
        let hits = blocks.iter().take(reusable).take_while(|block| self.last_use.contains_key(block)).count();
        // From the end, so that a prompt's tail is evicted before its head, without which it is of no use.
        blocks.iter().take(self.capacity).rev().for_each(|&block| self.touch(block));
        while self.last_use.len() > self.capacity
            && let Some((_, oldest)) = self.by_last_use.pop_first()
        {
            self.last_use.remove(&oldest);
            self.evicted_tokens += BLOCK_TOKENS;
        }
        self.queried_tokens += tokens;
        self.hit_tokens += hits * BLOCK_TOKENS;
        hits * BLOCK_TOKENS
    }

    fn touch(&mut self, block: u64) {
        self.uses += 1;
        if let Some(earlier) = self.last_use.insert(block, self.uses) {
            self.by_last_use.remove(&earlier);
        }
        self.by_last_use.insert(self.uses, block);
    }
}
