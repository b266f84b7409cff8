//! Where a lane's first play begins. The draw is NumPy's, so that the same seed gives AIPerf's starting points.

use sha2::{Digest, Sha256};

const PCG_MULTIPLIER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;

/// A number from 0 up to 1.
pub(super) fn draw(seed: u64, trace: &str, lane: usize) -> f64 {
    let digest = Sha256::digest(format!("{seed}:{trace}:{lane}"));
    first_double(u64::from_be_bytes(std::array::from_fn(|index| digest[index])))
}

/// `numpy.random.default_rng(seed).random()`.
fn first_double(seed: u64) -> f64 {
    let words = seed_sequence(seed).map(u128::from);
    let wide = |at: usize| words[at + 1] << 96 | words[at] << 64 | words[at + 3] << 32 | words[at + 2];
    let increment = wide(4) << 1 | 1;
    let step = |state: u128| state.wrapping_mul(PCG_MULTIPLIER).wrapping_add(increment);
    let state = step(step(step(0).wrapping_add(wide(0))));
    let output = ((state >> 64) as u64 ^ state as u64).rotate_right((state >> 122) as u32);
    (output >> 11) as f64 / (1_u64 << 53) as f64
}

/// `numpy.random.SeedSequence(seed).generate_state(8)`.
fn seed_sequence(seed: u64) -> [u32; 8] {
    let fold = |value: u32| value ^ (value >> 16);
    let hasher = |mut constant: u32, multiplier: u32| {
        move |value: u32| {
            let value = value ^ constant;
            constant = constant.wrapping_mul(multiplier);
            fold(value.wrapping_mul(constant))
        }
    };
    let mut hash = hasher(0x43b0_d7e5, 0x931e_8875);
    let mut pool = [seed as u32, (seed >> 32) as u32, 0, 0].map(&mut hash);
    for source in 0..pool.len() {
        for target in (0..pool.len()).filter(|&target| target != source) {
            let hashed = hash(pool[source]);
            pool[target] = fold(pool[target].wrapping_mul(0xca01_f9dd).wrapping_sub(hashed.wrapping_mul(0x4973_f715)));
        }
    }
    let mut hash = hasher(0x8b51_f9dd, 0x58f3_8ded);
    std::array::from_fn(|index| hash(pool[index % pool.len()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_double_is_numpys() {
        assert_eq!([0, 42].map(first_double), [0.6369616873214543, 0.7739560485559633]);
    }
}
