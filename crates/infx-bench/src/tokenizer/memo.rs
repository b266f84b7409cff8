//! Encodes each passage of text only once.
//!
//! Random prompts are overlapping runs of one vocabulary, and each is encoded several times while its length
//! is repaired. So nearly all of a prompt has been seen before. Texts are cut at some of their
//! [cut points](super::cuts), chosen by the bytes around them so that texts which overlap are cut alike.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{PoisonError, RwLock};

use foldhash::fast::RandomState;

use super::{CodecError, cuts};

const SHARDS: usize = 64;
/// Texts of `LONG` bytes or more seldom come again. They have this many shards to themselves, so that they do
/// not push out the rest.
const LONG_SHARDS: usize = 8;
const LONG: usize = 2048;
/// A shard that outgrows this starts again. In all they hold a large vocabulary several times over.
const MAX_SHARD_BYTES: usize = 512 << 10;
const ENTRY_OVERHEAD: usize = 64;

pub(super) struct Memo {
    shards: Vec<RwLock<Shard>>,
    hasher: RandomState,
}

// A cache line each, as every look-up writes to a lock.
#[derive(Default)]
#[repr(align(64))]
struct Shard {
    ids: HashMap<Box<[u8]>, Box<[u32]>, RandomState>,
    bytes: usize,
}

impl Memo {
    pub(super) fn new() -> Self {
        Self { shards: (0..SHARDS + LONG_SHARDS).map(|_| RwLock::default()).collect(), hasher: RandomState::default() }
    }

    /// Appends the ids of `text`, calling `encode` only for passages that are new.
    pub(super) fn encode(
        &self,
        text: &str,
        ids: &mut Vec<u32>,
        encode: impl Fn(&str, &mut Vec<u32>) -> Result<(), CodecError>,
    ) -> Result<(), CodecError> {
        passages(text).try_for_each(|passage| self.recall(passage.as_bytes(), ids, |ids| encode(passage, ids)))
    }

    /// Appends the ids that `encode` appends for `key`, calling it only if `key` is new.
    pub(super) fn recall(
        &self,
        key: &[u8],
        ids: &mut Vec<u32>,
        encode: impl FnOnce(&mut Vec<u32>) -> Result<(), CodecError>,
    ) -> Result<(), CodecError> {
        let hash = self.hasher.hash_one(key) as usize;
        let shard = &self.shards[if key.len() < LONG { hash % SHARDS } else { SHARDS + hash % LONG_SHARDS }];
        if let Some(known) = shard.read().unwrap_or_else(PoisonError::into_inner).ids.get(key) {
            ids.extend_from_slice(known);
            return Ok(());
        }
        let start = ids.len();
        encode(ids)?;
        shard.write().unwrap_or_else(PoisonError::into_inner).insert(key, &ids[start..]);
        Ok(())
    }
}

impl Shard {
    fn insert(&mut self, key: &[u8], ids: &[u32]) {
        if self.bytes > MAX_SHARD_BYTES {
            *self = Self::default();
        }
        self.bytes += key.len() + size_of_val(ids) + ENTRY_OVERHEAD;
        self.ids.insert(key.into(), ids.into());
    }
}

/// True for about one value of `surroundings` in `one_in`.
pub(super) fn is_chosen(surroundings: u32, one_in: u32) -> bool {
    surroundings.wrapping_mul(0x9e37_79b1) < u32::MAX / one_in
}

/// Cuts at about one cut point in eight: longer passages take fewer look-ups, but more work at a prompt's two ends.
fn passages(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let chosen = move |&at: &usize| match bytes.get(at.wrapping_sub(1)..at + 2) {
        Some(&[before, _, after]) => is_chosen(u16::from_le_bytes([before, after]).into(), 8),
        _ => false,
    };
    let cuts = memchr::memchr_iter(b' ', bytes).filter(chosen).filter(|&at| cuts::follows_ink(text, at));
    let mut start = 0;
    cuts.chain([text.len()]).map(move |end| &text[std::mem::replace(&mut start, end)..end])
}
