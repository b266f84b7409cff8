//! A request's bytes, as segments of a shared buffer with the request's own bytes between them.

use std::ops::Range;
use std::sync::Arc;

/// The bytes of one request. A prompt of megabytes costs a list of ranges, not a copy.
pub(crate) struct Wire {
    shared: Arc<Vec<u8>>,
    own: Vec<u8>,
    segments: Vec<Segment>,
    len: usize,
}

#[derive(Clone, Copy)]
struct Segment {
    start: u32,
    end: u32,
    is_shared: bool,
}

/// How far a [`Wire`] has been written.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    segment: usize,
    offset: usize,
}

impl Wire {
    /// An empty request that can borrow from `shared`, which must be shorter than 4 GiB.
    pub(crate) fn new(shared: Arc<Vec<u8>>) -> Self {
        Self { shared, own: Vec::new(), segments: Vec::new(), len: 0 }
    }

    /// A request that is all of `bytes`.
    pub(super) fn whole(bytes: Arc<Vec<u8>>) -> Self {
        let mut wire = Self::new(bytes);
        wire.push_shared(0..wire.shared.len() as u32);
        wire
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn push_shared(&mut self, Range { start, end }: Range<u32>) {
        self.len += (end - start) as usize;
        self.segments.push(Segment { start, end, is_shared: true });
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let segment = self.keep(bytes);
        match self.segments.last_mut() {
            Some(last) if !last.is_shared && last.end == segment.start => last.end = segment.end,
            _ => self.segments.push(segment),
        }
    }

    /// For the HTTP head, which can be written only once the body's length is known.
    pub(crate) fn prepend(&mut self, bytes: &[u8]) {
        let segment = self.keep(bytes);
        self.segments.insert(0, segment);
    }

    fn keep(&mut self, bytes: &[u8]) -> Segment {
        let start = self.own.len() as u32;
        self.own.extend_from_slice(bytes);
        self.len += bytes.len();
        Segment { start, end: self.own.len() as u32, is_shared: false }
    }

    pub(super) fn is_written(&self, cursor: Cursor) -> bool {
        cursor.segment == self.segments.len()
    }

    /// The bytes that follow `cursor`, at most `limit` of them.
    pub(super) fn after(&self, cursor: Cursor, limit: usize) -> impl Iterator<Item = &[u8]> {
        let (mut skip, mut left) = (cursor.offset, limit);
        self.segments[cursor.segment..].iter().map_while(move |segment| {
            let buffer = if segment.is_shared { &self.shared[..] } else { &self.own[..] };
            let bytes = &buffer[segment.start as usize + std::mem::take(&mut skip)..segment.end as usize];
            let taken = (left > 0).then(|| &bytes[..bytes.len().min(left)])?;
            left -= taken.len();
            Some(taken)
        })
    }

    pub(super) fn advance(&self, cursor: &mut Cursor, count: usize) {
        cursor.offset += count;
        while let Some(segment) = self.segments.get(cursor.segment) {
            let Some(beyond) = cursor.offset.checked_sub((segment.end - segment.start) as usize) else { break };
            *cursor = Cursor { segment: cursor.segment + 1, offset: beyond };
        }
    }
}

impl std::fmt::Debug for Wire {
    // The bytes hold the API key.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Wire").field("len", &self.len).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_of_any_size_give_the_same_bytes() {
        let mut wire = Wire::new(Arc::new(b"0123456789".to_vec()));
        wire.push(b"[");
        wire.push(b"\"");
        wire.push_shared(7..10);
        wire.push_shared(4..4);
        wire.push_shared(0..5);
        wire.push(b"\"]");
        wire.prepend(b"head ");
        for size in 1..20 {
            let (mut cursor, mut written) = (Cursor::default(), Vec::new());
            while !wire.is_written(cursor) {
                let bytes = wire.after(cursor, size).collect::<Vec<_>>().concat();
                assert!((1..=size).contains(&bytes.len()));
                wire.advance(&mut cursor, bytes.len());
                written.extend(bytes);
            }
            assert_eq!((&written[..], wire.len()), (&b"head [\"78901234\"]"[..], written.len()));
        }
    }
}
