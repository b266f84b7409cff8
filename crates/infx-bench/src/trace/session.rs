//! A trace as it is replayed: streams of turns, each with its prompt and what it waits for.

use std::collections::HashSet;

use super::chains;
use super::dependencies::{self, Child};
use super::error::TraceError;
use super::format::{Call, Entry, MAX_CALLS, MAX_TOKENS, Trace};
use super::prompts::{self, Part, Prompt};

#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) block_size: usize,
    /// The root comes first, and has the trace's id as its name.
    pub(crate) streams: Vec<Stream>,
    /// Subagents that are left out, since no turn of the root is listed before them.
    pub(super) orphans: usize,
    pub(super) subagents: usize,
}

/// One conversation. It has a turn at least.
#[derive(Debug)]
pub(crate) struct Stream {
    pub(crate) name: String,
    pub(crate) turns: Vec<Turn>,
    /// `None` for the root.
    pub(crate) spawn: Option<Spawn>,
    parts: Vec<Part>,
}

/// When a stream begins: `delay` seconds after the root's `turn` is sent, if `at_start`, or else has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spawn {
    pub(crate) turn: usize,
    pub(crate) at_start: bool,
    pub(crate) delay: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TurnId {
    pub(crate) stream: usize,
    pub(crate) turn: usize,
}

#[derive(Debug)]
pub(crate) struct Turn {
    /// As recorded, in seconds.
    pub(crate) start: f64,
    pub(crate) end: f64,
    pub(crate) prompt: Prompt,
    pub(crate) output_tokens: usize,
    /// The last turns of the streams that join here.
    pub(crate) joins: Vec<TurnId>,
    /// Other turns that must have ended.
    pub(crate) after: Vec<TurnId>,
    /// Its ids, and how many of them an unlimited cache would hold.
    pub(crate) blocks: usize,
    pub(crate) cached_blocks: usize,
    /// Its place among the trace's entries, and then among its subagent's.
    pub(crate) outer_index: usize,
    pub(crate) inner_index: Option<usize>,
}

impl Session {
    pub(crate) fn id(&self) -> &str {
        &self.streams[0].name
    }

    pub(crate) fn turn(&self, id: TurnId) -> &Turn {
        &self.streams[id.stream].turns[id.turn]
    }

    pub(crate) fn turns(&self) -> impl Iterator<Item = &Turn> + Clone {
        self.streams.iter().flat_map(|stream| &stream.turns)
    }

    pub(super) fn new(trace: &Trace) -> Result<Self, TraceError> {
        let count = trace.calls().count();
        if count > MAX_CALLS {
            return Err(TraceError::TooManyCalls(count));
        }
        let mut builder = Builder { block_size: trace.block_size.0, streams: Vec::new(), calls: Vec::new() };
        let top_level = trace.requests.iter().enumerate().filter_map(|(outer_index, entry)| match entry {
            Entry::Call(call) => Some(Listed { call, outer_index, inner_index: None }),
            Entry::Subagent(_) => None,
        });
        builder.add_agent(&trace.id, "::", trace.system_tokens(), &top_level.collect::<Vec<_>>())?;
        if builder.streams.is_empty() {
            return Err(TraceError::NoCalls);
        }
        let mut children: Vec<_> = (1..builder.streams.len()).map(|stream| builder.side_chain(stream)).collect();
        let (mut orphans, mut names) = (0, HashSet::new());
        for (position, entry) in trace.requests.iter().enumerate() {
            let Entry::Subagent(subagent) = entry else { continue };
            if dependencies::turn_listed_before(&builder.streams[0], position).is_none() {
                orphans += 1;
                continue;
            }
            if !names.insert(&subagent.id) {
                return Err(TraceError::RepeatedAgent { position, id: subagent.id.clone() });
            }
            let listed = |(inner, call)| Listed { call, outer_index: position, inner_index: Some(inner) };
            let calls: Vec<_> = subagent.calls.iter().enumerate().map(listed).collect();
            let (first, name) = (builder.streams.len(), format!("{}::sa:{}", trace.id, subagent.id));
            builder.add_agent(&name, ":", subagent.system_tokens, &calls)?;
            let streams = first..builder.streams.len();
            children.push(Child { streams, is_subagent: true, position, start: subagent.start, end: subagent.end });
        }
        dependencies::link_children(&mut builder.streams, &children);
        builder.count_cached_blocks();
        Ok(Self { block_size: builder.block_size, streams: builder.streams, orphans, subagents: names.len() })
    }
}

impl Stream {
    /// The parts of a turn's prompt, in order.
    pub(crate) fn parts(&self, turn: usize) -> impl Iterator<Item = &Part> {
        let part = |index: Option<u32>| Some(&self.parts[index? as usize]);
        let backwards = std::iter::successors(part(self.turns[turn].prompt.last_part), |last| part(last.previous));
        backwards.collect::<Vec<_>>().into_iter().rev()
    }

    /// The recorded pause between a turn and the one before it.
    pub(crate) fn pause_before(&self, turn: usize) -> f64 {
        (self.turns[turn].start - self.turns[turn - 1].end).max(0.0)
    }
}

#[derive(Clone, Copy)]
struct Listed<'a> {
    call: &'a Call,
    outer_index: usize,
    inner_index: Option<usize>,
}

struct Builder<'a> {
    block_size: usize,
    streams: Vec<Stream>,
    /// The calls of each stream.
    calls: Vec<Vec<&'a Call>>,
}

impl<'a> Builder<'a> {
    /// Adds the main chain of an agent's calls as `name`, and then its side chains.
    fn add_agent(
        &mut self,
        name: &str,
        separator: &str,
        system_tokens: usize,
        listed: &[Listed<'a>],
    ) -> Result<(), TraceError> {
        if listed.is_empty() {
            return Ok(());
        }
        let calls: Vec<_> = listed.iter().map(|listed| listed.call).collect();
        let (chains, first_stream) = (chains::split(&calls), self.streams.len());
        let system_blocks = system_tokens.div_ceil(self.block_size);
        let opening = chains.main.iter().map(|&index| &calls[index].ids).find(|ids| !ids.is_empty());

        let mut main: Vec<_> = chains.preamble.iter().chain(&chains.main).map(|&index| listed[index]).collect();
        // Otherwise a call with no ids stays ahead of a rewritten context's earlier calls, as AIPerf sends it.
        if chains.preamble.is_some() || (first_stream == 0 && chains.side.is_empty()) {
            main.sort_by(|left, right| left.call.start.total_cmp(&right.call.start));
        }
        self.add_stream(name.to_owned(), &main, system_blocks)?;
        for (suffix, chain) in chains.side {
            let chain: Vec<_> = chain.into_iter().map(|index| listed[index]).collect();
            let has_same_system = opening.is_some_and(|ids| ids.common_prefix(&chain[0].call.ids) >= system_blocks);
            let system_blocks = if has_same_system { system_blocks } else { 0 };
            self.add_stream(format!("{name}{separator}{suffix}"), &chain, system_blocks)?;
        }
        let scope: Vec<_> = (first_stream..self.streams.len()).collect();
        dependencies::link_scope(&mut self.streams, &scope);
        Ok(())
    }

    fn add_stream(&mut self, name: String, chain: &[Listed<'a>], system_blocks: usize) -> Result<(), TraceError> {
        let Listed { call, outer_index, inner_index } = chain[0];
        if call.ids.len() < system_blocks {
            return Err(TraceError::ShortSystem {
                outer_index,
                inner_index,
                needed: system_blocks,
                ids: call.ids.len(),
            });
        }
        let calls: Vec<_> = chain.iter().map(|listed| listed.call).collect();
        let (parts, prompts) = prompts::lay_out(&calls, self.block_size, system_blocks);
        let turn = |(&Listed { call, outer_index, inner_index }, prompt): (&Listed<'_>, Prompt)| {
            if prompt.tokens > MAX_TOKENS {
                return Err(TraceError::LongPrompt { outer_index, inner_index, tokens: prompt.tokens });
            }
            Ok(Turn {
                start: call.start,
                end: call.end,
                prompt,
                output_tokens: call.output_tokens,
                joins: Vec::new(),
                after: Vec::new(),
                blocks: call.ids.len(),
                cached_blocks: 0,
                outer_index,
                inner_index,
            })
        };
        let turns = chain.iter().zip(prompts).map(turn).collect::<Result<_, _>>()?;
        self.streams.push(Stream { name, turns, spawn: None, parts });
        self.calls.push(calls);
        Ok(())
    }

    fn side_chain(&self, stream: usize) -> Child {
        let turns = &self.streams[stream].turns;
        let (start, position) = (turns[0].start, turns[0].outer_index);
        let end = turns.iter().map(|turn| turn.end).fold(start, f64::max);
        Child { streams: stream..stream + 1, is_subagent: false, position, start, end }
    }

    /// Counts each turn's leading ids that any earlier call of the trace had.
    fn count_cached_blocks(&mut self) {
        let ids_of = |(stream, calls): (usize, &Vec<_>)| (0..calls.len()).map(move |turn| TurnId { stream, turn });
        let mut order: Vec<_> = self.calls.iter().enumerate().flat_map(ids_of).collect();
        // Times are not negative, so their bits sort as they do.
        order.sort_by_key(|id| {
            let turn = &self.streams[id.stream].turns[id.turn];
            (turn.start.to_bits(), turn.outer_index, turn.inner_index)
        });
        let mut seen = foldhash::HashSet::default();
        let mut latest = vec![None::<&Call>; self.streams.len()];
        for TurnId { stream, turn } in order {
            let call = self.calls[stream][turn];
            let known = latest[stream].replace(call).map_or(0, |previous| previous.ids.common_prefix(&call.ids));
            let cached = known + call.ids.starting_at(known).take_while(|id| seen.contains(id)).count();
            seen.extend(call.ids.starting_at(cached));
            self.streams[stream].turns[turn].cached_blocks = cached;
        }
    }
}
