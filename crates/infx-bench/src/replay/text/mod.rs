//! The text of the prompts: one pool, ready for JSON, from which every block of every trace is a slice.
//!
//! The pool is made of units of exactly 64 tokens, each of which begins with a space and ends visibly. Tokenizers
//! split text at such places, so units keep their length in any order, and nothing is tokenized during a run.

mod pieces;

use std::sync::Arc;

use self::pieces::Pieces;
use super::random::hash;
use crate::tokenizer::{Tokenizer, TokenizerError};
use crate::trace::Content;
use crate::transport::Wire;

/// The version of the text in a replay's prompts. Results with different versions had different prompts.
pub const TEXT_VERSION: u32 = 1;

const UNIT_TOKENS: usize = 64;
/// The pool has twice the tokens of the longest prompt, within these bounds, so that prompts seldom repeat themselves.
const FEWEST_UNITS: usize = 1 << 11;
const MOST_UNITS: usize = 1 << 15;
/// Pieces that do not fit in what is left of a unit are skipped. After so many, one is cut: with a token for each
/// byte, no piece is a single token.
const MOST_SKIPS: usize = 64;
/// A piece is tokenized after this, since some tokenizers treat the start of a text differently.
const ANCHOR: &str = "a";

pub(super) struct Pool {
    json: Arc<Vec<u8>>,
    /// Where each token begins, and then where the last one ends.
    offsets: Vec<u32>,
    seed: u64,
}

/// A piece of text, escaped, and where each of its tokens ends.
#[derive(Clone)]
struct Tokenized {
    json: Vec<u8>,
    ends: Vec<usize>,
}

impl Pool {
    pub(super) fn new(tokenizer: &Tokenizer, longest_prompt: usize, seed: u64) -> Result<Self, TokenizerError> {
        let units = (2 * longest_prompt / UNIT_TOKENS).next_power_of_two().clamp(FEWEST_UNITS, MOST_UNITS);
        let (mut pieces, anchor_tokens) = (Pieces::new(), tokenizer.count(ANCHOR)?);
        let mut known = vec![None; pieces.count()];
        let (mut json, mut offsets, mut skips) = (Vec::new(), vec![0], 0);
        while offsets.len() <= units * UNIT_TOKENS {
            let id = pieces.next();
            let piece = match &mut known[id.index()] {
                Some(piece) => piece,
                unknown => unknown.insert(Tokenized::new(tokenizer, anchor_tokens, &pieces.text(id))?),
            };
            let room = UNIT_TOKENS - (offsets.len() - 1) % UNIT_TOKENS;
            if piece.ends.len() > room && skips < MOST_SKIPS {
                skips += 1;
                continue;
            }
            let ends = &piece.ends[..room.min(piece.ends.len())];
            offsets.extend(ends.iter().map(|end| (json.len() + end) as u32));
            json.extend_from_slice(&piece.json[..ends[ends.len() - 1]]);
            skips = 0;
        }
        Ok(Self { json: Arc::new(json), offsets, seed })
    }

    /// An empty request that can hold slices of the pool.
    pub(super) fn wire(&self) -> Wire {
        Wire::new(Arc::clone(&self.json))
    }

    /// Appends the text of a part of a prompt. `session` and `stream` are places in the corpus and the session.
    pub(super) fn push(&self, wire: &mut Wire, content: Content, block_size: usize, session: usize, stream: usize) {
        let tokens = self.tokens();
        match content {
            // A trace's blocks lie in order of their ids, and go round the pool from another place on each lap.
            Content::Blocks(run) => {
                let (mut position, mut left) = (u128::from(run.first) * block_size as u128, run.len * block_size);
                while left > 0 {
                    let (lap, within) = ((position / tokens as u128) as u64, (position % tokens as u128) as usize);
                    let count = left.min(tokens - within);
                    self.push_tokens(wire, (self.start_of_lap(session, lap) + within) % tokens, count);
                    (position, left) = (position + count as u128, left - count);
                }
            }
            // A tail begins inside a unit, so that it is like no block.
            Content::Tail { turn, tokens: count } => {
                let unit = self.unit(hash(&[self.seed, session as u64, stream as u64, turn.into()]));
                let begins_piece = |&token: &usize| {
                    let at = self.offsets[token] as usize;
                    matches!(self.json.get(at.saturating_sub(1)..=at), Some(&[before, b' ']) if before != b' ')
                };
                let start = (unit + 1..unit + UNIT_TOKENS).find(begins_piece).unwrap_or(unit);
                self.push_tokens(wire, start, count as usize);
            }
        }
    }

    /// An odd stride gives every session a first lap of its own: their system messages come before any marker.
    fn start_of_lap(&self, session: usize, lap: u64) -> usize {
        let stride = (self.tokens() / UNIT_TOKENS * 618 / 1000) as u64 | 1;
        let base = if lap == 0 { hash(&[self.seed]) } else { hash(&[self.seed, session as u64, lap]) };
        self.unit(base.wrapping_add(stride * session as u64))
    }

    /// The first token of some unit.
    fn unit(&self, number: u64) -> usize {
        (number % (self.tokens() / UNIT_TOKENS) as u64) as usize * UNIT_TOKENS
    }

    fn tokens(&self) -> usize {
        self.offsets.len() - 1
    }

    fn push_tokens(&self, wire: &mut Wire, mut start: usize, mut count: usize) {
        while count > 0 {
            let end = self.tokens().min(start + count);
            wire.push_shared(self.offsets[start]..self.offsets[end]);
            (count, start) = (count - (end - start), 0);
        }
    }
}

impl Tokenized {
    /// `text` is ASCII.
    fn new(tokenizer: &Tokenizer, anchor_tokens: usize, text: &str) -> Result<Self, TokenizerError> {
        let escaped = |text: &str| {
            let quoted = crate::json::like_python(text);
            quoted[1..quoted.len() - 1].to_vec()
        };
        let ids = tokenizer.encode(&[ANCHOR, text].concat())?;
        let (mut ends, mut end) = (Vec::new(), 0);
        for count in anchor_tokens + 1..ids.len() {
            end = tokenizer.decode(&ids[..count])?.len().saturating_sub(ANCHOR.len()).clamp(end, text.len());
            ends.push(escaped(&text[..end]).len());
        }
        let json = escaped(text);
        ends.push(json.len());
        Ok(Self { json, ends })
    }
}
