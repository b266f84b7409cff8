//! Finds the conversations among one agent's calls: a call continues the one whose prompt it extends.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::format::Call;

/// A first call that stands alone and answers this briefly is a side job, such as making a title.
const PREAMBLE_OUTPUT_TOKENS: usize = 64;
/// After this many seconds, a call that keeps under half of a context is a new conversation.
const LONGEST_REWRITE_PAUSE: f64 = 3600.0;
const SMALL_INPUT_TOKENS: usize = 16_384;
const SUMMARY_OUTPUT_TOKENS: usize = 4000;
const SUMMARY_RATIO: usize = 20;
const SMALLEST_GROUP: usize = 3;

/// Calls by their indexes, in the order in which they are sent.
#[derive(Debug)]
pub(super) struct Chains {
    /// A first call that has nothing in common with the rest. It is sent before the main chain's.
    pub(super) preamble: Option<usize>,
    pub(super) main: Vec<usize>,
    /// Each with what its name ends in.
    pub(super) side: Vec<(String, Vec<usize>)>,
}

#[derive(Default)]
struct Chain {
    calls: Vec<usize>,
    /// The last of them that has ids.
    last: Option<usize>,
    fork: Option<Fork>,
}

/// The call with which a chain's first shares the most, and how many blocks that is.
#[derive(Clone, Copy)]
struct Fork {
    call: usize,
    depth: usize,
}

/// `calls` must not be empty.
pub(super) fn split(calls: &[&Call]) -> Chains {
    let mut order: Vec<_> = (0..calls.len()).collect();
    order.sort_by(|&left, &right| calls[left].start.total_cmp(&calls[right].start));
    let preamble = is_preamble(calls, &order).then(|| order.remove(0));
    let mut chains = vec![Chain::default()];
    order.into_iter().for_each(|index| place(calls, index, &mut chains));
    join_rewritten_contexts(calls, &mut chains);
    chains.retain(|chain| !chain.calls.is_empty());

    let main = chains.remove(0).calls;
    let groups = worker_groups(calls, &chains);
    let side = chains.into_iter().enumerate().map(|(number, chain)| {
        let suffix = match groups.get(&number) {
            _ if is_auxiliary(calls, &chain.calls, &main) => format!("aux:{number:03}"),
            Some((group, member)) => format!("wg:{group:03}_{member:03}"),
            None => format!("fa:{number:03}"),
        };
        (suffix, chain.calls)
    });
    Chains { preamble, side: side.collect(), main }
}

fn is_preamble(calls: &[&Call], order: &[usize]) -> bool {
    let (first, others) = (calls[order[0]], || order[1..].iter().map(|&index| &calls[index].ids));
    let shares_no_id = || {
        let own: HashSet<_> = first.ids.starting_at(0).collect();
        !others().flat_map(|ids| ids.starting_at(0)).any(|id| own.contains(&id))
    };
    order.len() > 1
        && !first.ids.is_empty()
        && others().all(|ids| ids.common_prefix(&first.ids) == 0)
        && (first.output_tokens <= PREAMBLE_OUTPUT_TOKENS || shares_no_id())
}

/// Adds a call to the chain that it extends, or else starts one with it.
fn place(calls: &[&Call], index: usize, chains: &mut Vec<Chain>) {
    let call = calls[index];
    if call.ids.is_empty() {
        return chains[0].calls.push(index);
    }
    // The greatest of each wins, and the oldest chain breaks a tie.
    let (mut extended, mut closest) = (None, None);
    for (number, last) in chains.iter().enumerate().filter_map(|(number, chain)| Some((number, chain.last?))) {
        let before = calls[last];
        let depth = before.ids.common_prefix(&call.ids);
        if depth == before.ids.len() && before.model == call.model && before.has_ended_by(call.start) {
            extended = extended.max(Some((depth, Reverse(number))));
        } else if depth > 0 {
            closest = closest.max(Some((depth, before.ids.len(), Reverse(number), last)));
        }
    }
    let number = match extended {
        Some((_, Reverse(number))) => number,
        None if chains[0].last.is_none() => 0,
        None => {
            chains.push(Chain { fork: closest.map(|(depth, _, _, call)| Fork { call, depth }), ..Chain::default() });
            chains.len() - 1
        }
    };
    chains[number].calls.push(index);
    chains[number].last = Some(index);
}

/// An agent that compacts or edits its context looks like a chain that ends and a fork that goes on.
/// The fork's calls move to the chain, and leave it empty.
fn join_rewritten_contexts(calls: &[&Call], chains: &mut [Chain]) {
    let mut forks = BTreeMap::<usize, Vec<usize>>::new();
    for (number, fork) in chains.iter().enumerate().filter_map(|(number, chain)| Some((number, chain.fork?))) {
        forks.entry(fork.call).or_default().push(number);
    }
    // The forks of calls that none of them continues. Others may be moved there later.
    let mut settled = BTreeMap::<usize, Vec<usize>>::new();
    while let Some((origin, mut numbers)) = forks.pop_first() {
        let Some(owner) = chains.iter().position(|chain| chain.last == Some(origin)) else { continue };
        numbers.extend(settled.remove(&origin).unwrap_or_default());
        let continues = |&number: &usize| {
            let (before, first, depth) = (calls[origin], calls[chains[number].calls[0]], chains[number].fork?.depth);
            let is_new_task = first.start - before.end > LONGEST_REWRITE_PAUSE && 2 * depth < before.ids.len();
            (first.model == before.model && before.has_ended_by(first.start) && !is_new_task)
                .then_some((depth, Reverse(number)))
        };
        let Some((_, Reverse(chosen))) = numbers.iter().filter_map(continues).max() else {
            settled.insert(origin, numbers);
            continue;
        };
        let Chain { calls: moved, last: Some(last), .. } = std::mem::take(&mut chains[chosen]) else { continue };
        chains[owner].calls.extend(moved);
        chains[owner].last = Some(last);
        for number in numbers.into_iter().filter(|&number| number != chosen) {
            let depth = calls[last].ids.common_prefix(&calls[chains[number].calls[0]].ids);
            if depth > 0 {
                chains[number].fork = Some(Fork { call: last, depth });
                forks.entry(last).or_default().push(number);
            }
        }
    }
}

/// A single call that is small, goes to another model, or sums up a long text.
fn is_auxiliary(calls: &[&Call], chain: &[usize], main: &[usize]) -> bool {
    let &[index] = chain else { return false };
    let Call { model, input_tokens, output_tokens, .. } = calls[index];
    let longest = main.iter().map(|&index| calls[index].input_tokens).max().unwrap_or(0);
    *model != calls[main[0]].model
        || *input_tokens < SMALL_INPUT_TOKENS.max(longest / 10)
        || ((1..SUMMARY_OUTPUT_TOKENS).contains(output_tokens) && *input_tokens > SUMMARY_RATIO * output_tokens)
}

/// The group, and the place in it, of each chain that works at the same time as others that fork from one call.
fn worker_groups(calls: &[&Call], chains: &[Chain]) -> BTreeMap<usize, (usize, usize)> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    // For each call that was forked from: its latest group, and when that ends.
    let mut latest = BTreeMap::<usize, (usize, f64)>::new();
    for (number, chain) in chains.iter().enumerate() {
        let Some(fork) = chain.fork else { continue };
        let (start, end) = (calls[chain.calls[0]].start, chain.calls.iter().map(|&index| calls[index].end));
        let (group, busy_until) = latest.entry(fork.call).or_insert((0, f64::NEG_INFINITY));
        if start >= *busy_until {
            *group = groups.len();
            groups.push(Vec::new());
        }
        *busy_until = end.fold(*busy_until, f64::max);
        groups[*group].push(number);
    }
    let large = groups.into_iter().filter(|members| members.len() >= SMALLEST_GROUP).enumerate();
    large.flat_map(|(group, members)| members.into_iter().zip((0..).map(move |member| (group, member)))).collect()
}
