//! Work spread over all cores.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

/// Maps `items` on all cores, keeping their order.
pub(crate) fn try_map<T, U: Send, E: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    try_map_on(usize::MAX, items, work)
}

/// [`try_map`] on no more than `most_threads`.
pub(crate) fn try_map_on<T, U: Send, E: Send>(
    most_threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    let threads =
        thread::available_parallelism().map_or(1, NonZeroUsize::get).min(items.size_hint().1.unwrap_or(usize::MAX));
    let threads = threads.min(most_threads);
    let queue = Mutex::new(items.enumerate());
    let drain = || {
        std::iter::from_fn(|| queue.lock().unwrap_or_else(PoisonError::into_inner).next())
            .map(|(index, item)| Ok((index, work(item)?)))
            .collect::<Result<Vec<_>, E>>()
    };
    let mut done = thread::scope(|scope| {
        // This thread works too, so a limit on threads only costs time.
        let others: Vec<_> =
            (1..threads).map_while(|_| thread::Builder::new().spawn_scoped(scope, drain).ok()).collect();
        let mut done = drain()?;
        for other in others {
            done.extend(other.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?);
        }
        Ok(done)
    })?;
    done.sort_unstable_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
