//! SplitMix64, for text and identifiers.

const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Debug)]
pub(super) struct SplitMix(pub(super) u64);

impl SplitMix {
    pub(super) fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(GAMMA);
        ((u128::from(mix(self.0)) * limit as u128) >> 64) as usize
    }
}

/// A hash that is the same on every machine and in every release.
pub(super) fn hash(values: &[u64]) -> u64 {
    values.iter().fold(0, |hash, value| mix(hash.wrapping_add(GAMMA) ^ value))
}

fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
