//! The schedule: which requests run, and when each is next due.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use super::metrics::{Counters, Load};
use super::prefix_cache::PrefixCache;
use super::prompt::Prompt;
use super::{FaultKind, Settings};

/// A request, by its connection and its number. Entries of one that has left are skipped when they come up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    pub(super) number: usize,
    pub(super) key: usize,
}

struct Waiting {
    ticket: Ticket,
    prompt: Rc<Prompt>,
    arrived: Duration,
}

#[derive(Default)]
pub(super) struct Engine {
    pub(super) settings: Settings,
    waiting: VecDeque<Waiting>,
    timers: BinaryHeap<Reverse<(Duration, Ticket)>>,
    /// By request number.
    running: HashMap<usize, Rc<Prompt>>,
    requests: usize,
    cache: Option<PrefixCache>,
    pub(super) counters: Counters,
}

impl Engine {
    pub(super) fn new(settings: Settings) -> Self {
        let cache = settings.prefix_cache_tokens.map(|tokens| PrefixCache::new(tokens.get()));
        Self { settings, cache, ..Self::default() }
    }

    /// Numbers a new request, and finds its fault.
    pub(super) fn number(&mut self, key: usize) -> (Ticket, Option<FaultKind>) {
        self.requests += 1;
        let fault = self.settings.faults.iter().find(|fault| self.requests % fault.every == 0);
        (Ticket { number: self.requests, key }, fault.map(|fault| fault.kind))
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.settings.exit_after.is_some_and(|limit| self.requests > limit)
    }

    pub(super) fn enqueue(&mut self, ticket: Ticket, prompt: Rc<Prompt>, arrived: Duration) {
        self.waiting.push_back(Waiting { ticket, prompt, arrived });
        self.admit(arrived);
    }

    /// A request has ended, or its client has left.
    pub(super) fn release(&mut self, ticket: Ticket, at: Duration) {
        // The queue is in order of number.
        match self.waiting.binary_search_by_key(&ticket.number, |waiting| waiting.ticket.number) {
            Ok(place) => drop(self.waiting.remove(place)),
            Err(_) => drop(self.running.remove(&ticket.number)),
        }
        self.admit(at);
    }

    fn admit(&mut self, at: Duration) {
        let cap = self.settings.max_running.map_or(usize::MAX, usize::from);
        while self.running.len() < cap
            && let Some(Waiting { ticket, prompt, arrived }) = self.waiting.pop_front()
        {
            let prefill = self.prefill(&prompt);
            self.running.insert(ticket.number, prompt);
            self.wake(ticket, at.max(arrived).saturating_add(self.settings.ttft).saturating_add(prefill));
        }
    }

    /// How long the part of a prompt takes that is not in the prefix cache.
    fn prefill(&mut self, prompt: &Prompt) -> Duration {
        prompt.cached_tokens.set(self.cache.as_mut().map(|cache| cache.admit(prompt.tokens(), prompt.blocks())));
        let rate = self.settings.prefill_per_1k_tokens;
        if rate.is_zero() {
            return rate;
        }
        times(rate, prompt.tokens() - prompt.cached_tokens.get().unwrap_or(0)) / 1000
    }

    /// When the step after the one due at `due` is due. Lateness does not add up.
    pub(super) fn step_after(&self, due: Duration) -> Duration {
        due.saturating_add(self.settings.step).saturating_add(times(self.settings.step_per_request, self.running.len()))
    }

    pub(super) fn wake(&mut self, ticket: Ticket, due: Duration) {
        self.timers.push(Reverse((due, ticket)));
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.timers.peek().map(|Reverse((due, _))| *due)
    }

    pub(super) fn pop_due(&mut self, now: Duration) -> Option<(Duration, Ticket)> {
        self.next_due().filter(|&due| due <= now)?;
        self.timers.pop().map(|Reverse(timer)| timer)
    }

    pub(super) fn metrics(&self) -> String {
        let load = Load { running: self.running.len(), waiting: self.waiting.len(), usage: self.cache_usage() };
        self.counters.page(load, self.cache.as_ref(), self.settings.tokens_per_event > 1.0)
    }

    /// The share of the cache that running prompts take. As in vLLM, blocks that are merely kept do not count.
    fn cache_usage(&self) -> Option<f64> {
        let size = self.settings.prefix_cache_tokens?.get();
        let tokens: usize = self.running.values().map(|prompt| prompt.tokens()).sum();
        Some(tokens.min(size) as f64 / size as f64)
    }
}

fn times(each: Duration, count: usize) -> Duration {
    each.saturating_mul(u32::try_from(count).unwrap_or(u32::MAX))
}
