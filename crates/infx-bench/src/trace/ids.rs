//! The ids of a prompt's blocks. Recorders number new blocks in order, so thousands of ids make a few runs.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Unexpected, Visitor};

/// Consecutive ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) first: u64,
    pub(crate) len: usize,
}

#[derive(Debug, Default)]
pub(super) struct Ids {
    /// Each as long as it can be, so that equal lists have equal runs.
    runs: Vec<Run>,
    len: usize,
}

impl Ids {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many leading ids the two lists share.
    pub(super) fn common_prefix(&self, other: &Self) -> usize {
        let mut shared = 0;
        for (left, right) in self.runs.iter().zip(&other.runs).take_while(|(left, right)| left.first == right.first) {
            shared += left.len.min(right.len);
            if left.len != right.len {
                break;
            }
        }
        shared
    }

    /// The runs of the ids at these positions.
    pub(super) fn runs(&self, positions: Range<usize>) -> impl Iterator<Item = Run> {
        let mut next = 0;
        self.runs.iter().filter_map(move |run| {
            let at = next;
            next += run.len;
            let (start, end) = (positions.start.max(at), positions.end.min(next));
            (start < end).then(|| Run { first: run.first.wrapping_add((start - at) as u64), len: end - start })
        })
    }

    pub(super) fn starting_at(&self, position: usize) -> impl Iterator<Item = u64> {
        self.runs(position..self.len).flat_map(|run| (0..run.len as u64).map(move |step| run.first.wrapping_add(step)))
    }
}

impl<'de> Deserialize<'de> for Ids {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Ids {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of block ids")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        let Some(Id(first)) = list.next_element()? else { return Ok(self) };
        let mut run = Run { first, len: 1 };
        while let Some(Id(id)) = list.next_element()? {
            // No run wraps around from -1 to 0.
            if id != run.first.wrapping_add(run.len as u64) || id == 0 {
                self.runs.push(std::mem::replace(&mut run, Run { first: id, len: 0 }));
            }
            run.len += 1;
        }
        self.runs.push(run);
        self.len = self.runs.iter().map(|run| run.len).sum();
        Ok(self)
    }
}

/// Any whole number of 64 bits: a recorder may write signed hashes.
struct Id(u64);

impl<'de> Deserialize<'de> for Id {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_u64(Self(0))
    }
}

impl Visitor<'_> for Id {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a whole number as a block id")
    }

    #[inline]
    fn visit_u64<E>(self, id: u64) -> Result<Self, E> {
        Ok(Self(id))
    }

    fn visit_i64<E>(self, id: i64) -> Result<Self, E> {
        Ok(Self(id.cast_unsigned()))
    }

    /// Data frames write 7 as `7.0`. Beyond 2^53, different ids would have become one.
    fn visit_f64<E: Error>(self, id: f64) -> Result<Self, E> {
        if id.fract() != 0.0 || id.abs() >= (1_u64 << f64::MANTISSA_DIGITS) as f64 {
            return Err(E::invalid_value(Unexpected::Float(id), &self));
        }
        self.visit_i64(id as i64)
    }
}
