//! Which job starts next: the canary alone, and once it has passed, the others by priority.

use std::cmp::Reverse;

use infx_matrix::priority::Score;

pub(super) struct Schedule {
    /// The jobs that have not been taken, the next one last.
    waiting: Vec<usize>,
    /// The canary, until it has passed.
    canary: Option<usize>,
}

impl Schedule {
    pub(super) fn new(priorities: &[Score], canary: Option<usize>) -> Self {
        let mut waiting = Vec::from_iter(0..priorities.len());
        waiting.sort_by_key(|&index| (Some(index) == canary, priorities[index], Reverse(index)));
        Self { waiting, canary }
    }

    /// The next job that may start. Each is given once.
    pub(super) fn take(&mut self) -> Option<usize> {
        self.waiting.pop_if(|next| self.canary.is_none_or(|canary| canary == *next))
    }

    /// Notes that a job has passed.
    pub(super) fn pass(&mut self, index: usize) {
        self.canary.take_if(|canary| *canary == index);
    }
}
