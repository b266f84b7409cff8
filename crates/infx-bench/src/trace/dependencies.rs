//! What each turn waits for: spawns, joins, and the calls that had ended when it was recorded.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::TOLERANCE;
use super::session::{Spawn, Stream, Turn, TurnId};

/// A subagent, or a side chain of the root.
pub(super) struct Child {
    pub(super) streams: Range<usize>,
    pub(super) is_subagent: bool,
    /// Where it is listed among the trace's entries.
    pub(super) position: usize,
    pub(super) start: f64,
    pub(super) end: f64,
}

/// Of the root's turns that are listed before `position`, the last to be sent.
pub(super) fn turn_listed_before(root: &Stream, position: usize) -> Option<usize> {
    root.turns.iter().rposition(|turn| turn.outer_index < position)
}

/// Gives each child's streams their spawn, and makes the root wait for them where they join it.
pub(super) fn link_children(streams: &mut [Stream], children: &[Child]) {
    // Children of one kind that spawn and join together are a branch.
    let mut branches = BTreeMap::<_, Vec<&Child>>::new();
    for child in children {
        let root = &streams[0];
        let spawn = turn_listed_before(root, child.position).unwrap_or(0);
        let could_join = |turn: &Turn| turn.outer_index > child.position && turn.start + TOLERANCE >= child.end;
        let joins = root.turns.iter().enumerate().filter(|(_, turn)| could_join(turn));
        let join = joins.min_by_key(|(_, turn)| turn.outer_index).map(|(turn, _)| turn);
        branches.entry((child.is_subagent, spawn, join)).or_default().push(child);
    }
    for ((_, turn, join), members) in branches {
        let start = members.iter().map(|child| child.start).fold(f64::INFINITY, f64::min);
        let parent = &streams[0].turns[turn];
        let at_start = start + TOLERANCE < parent.end;
        let origin = if at_start { parent.start } else { start };
        for stream in members.into_iter().flat_map(|child| child.streams.clone()) {
            let (first, last) = (&streams[stream].turns[0], streams[stream].turns.len() - 1);
            streams[stream].spawn = Some(Spawn { turn, at_start, delay: (first.start - origin).max(0.0) });
            if let Some(join) = join {
                streams[0].turns[join].joins.push(TurnId { stream, turn: last });
            }
        }
    }
}

/// Makes each turn of these streams wait for the others' turns that had ended when it began.
///
/// A turn that had ended when one of those began is waited for by that one, and is left out.
pub(super) fn link_scope(streams: &mut [Stream], scope: &[usize]) {
    let turns_of = |&stream: &usize| {
        let turns = streams[stream].turns.iter().enumerate();
        turns.map(move |(turn, recorded)| (TurnId { stream, turn }, recorded.start, recorded.end))
    };
    let mut by_end: Vec<_> = scope.iter().flat_map(turns_of).collect();
    by_end.sort_by(|left, right| left.2.total_cmp(&right.2));
    for &(id, start, _) in &by_end {
        let ended = &by_end[..by_end.partition_point(|&(_, _, end)| end <= start + TOLERANCE)];
        let (mut latest_start, mut seen) = (f64::NEG_INFINITY, BTreeSet::from([id.stream]));
        for &(other, other_start, other_end) in ended.iter().rev().filter(|other| other.1 + TOLERANCE < start) {
            if other_end + TOLERANCE < latest_start {
                break;
            }
            if other.stream == id.stream && other.turn > id.turn {
                continue;
            }
            let is_implied = other_end <= latest_start + TOLERANCE && other_start + TOLERANCE < latest_start;
            if seen.insert(other.stream) && !is_implied {
                streams[id.stream].turns[id.turn].after.push(other);
            }
            latest_start = latest_start.max(other_start);
        }
    }
}
