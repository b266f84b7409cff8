//! The names of plays, streams and requests, which no other run shares.

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use serde::{Serialize, Serializer};

use super::random::hash;

#[derive(Clone, Copy, Debug)]
pub(super) struct Identity(u64);

#[derive(Clone, Copy, Debug)]
pub(super) struct Uuid(u64, u64);

impl Identity {
    /// The standard library seeds its hashers from the operating system.
    pub(super) fn random() -> Self {
        Self(RandomState::new().hash_one(()))
    }

    /// Twelve hex digits' worth. It keeps one play from finding another's prompts in the server's cache.
    pub(super) fn marker(self, play: u64) -> u64 {
        hash(&[self.0, play]) >> 16
    }

    pub(super) fn stream(self, play: u64, stream: usize) -> Uuid {
        self.uuid(play, stream as u64)
    }

    pub(super) fn request(self, number: usize) -> Uuid {
        self.uuid(u64::MAX, number as u64)
    }

    fn uuid(self, group: u64, member: u64) -> Uuid {
        let [high, low] = [0, 1].map(|half| hash(&[self.0, group, member, half]));
        // Version 4, variant 1.
        Uuid((high & !0xf000) | 0x4000, (low >> 2) | (1 << 63))
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(high, low) = *self;
        let node = low & ((1 << 48) - 1);
        write!(out, "{:08x}-{:04x}-{:04x}-{:04x}-{node:012x}", high >> 32, (high >> 16) as u16, high as u16, low >> 48)
    }
}

impl Serialize for Uuid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
