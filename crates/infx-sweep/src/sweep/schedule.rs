//! Which job starts next: one whose prerequisites have passed, and of those the highest priority.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use infx_matrix::priority::Score;
use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};

pub(super) struct Schedule {
    /// An edge leads from a job to one that waits for it.
    jobs: DiGraph<Score, ()>,
    has_passed: Vec<bool>,
    ready: BinaryHeap<(Score, Reverse<usize>)>,
}

impl Schedule {
    pub(super) fn new(priorities: Vec<Score>, canary: Option<usize>) -> Self {
        let mut jobs = DiGraph::new();
        let nodes: Vec<_> = priorities.into_iter().map(|priority| jobs.add_node(priority)).collect();
        if let Some(canary) = canary.map(NodeIndex::new) {
            jobs.extend_with_edges(nodes.iter().filter(|node| **node != canary).map(|node| (canary, *node)));
        }
        let ready = jobs.externals(Incoming).map(|node| (jobs[node], Reverse(node.index()))).collect();
        Self { has_passed: vec![false; nodes.len()], jobs, ready }
    }

    /// The next job that may start. Each is given once.
    pub(super) fn take(&mut self) -> Option<usize> {
        self.ready.pop().map(|(_, Reverse(index))| index)
    }

    /// Frees the jobs that waited only for this one.
    pub(super) fn pass(&mut self, index: usize) {
        self.has_passed[index] = true;
        let is_free = |node: &NodeIndex| {
            self.jobs.neighbors_directed(*node, Incoming).all(|before| self.has_passed[before.index()])
        };
        let freed = self.jobs.neighbors(NodeIndex::new(index)).filter(is_free);
        self.ready.extend(freed.map(|node| (self.jobs[node], Reverse(node.index()))));
    }
}
