//! The messages of each turn of a stream.
//!
//! A turn keeps most of the turn before it. So a prompt is a list of parts that links backwards, and all of a
//! stream's prompts together take the room of their new parts.

use super::format::Call;
use super::ids::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    System,
    User,
    Assistant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Blocks(Run),
    /// Tokens that have no id, and so belong to the turn that added them.
    Tail {
        turn: u32,
        tokens: u32,
    },
}

/// A piece of a message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub(crate) role: Role,
    pub(crate) begins_message: bool,
    pub(crate) content: Content,
    pub(super) previous: Option<u32>,
}

/// A turn's prompt.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prompt {
    pub(super) last_part: Option<u32>,
    pub(crate) tokens: usize,
    pub(crate) messages: usize,
    blocks: usize,
    has_user: bool,
}

/// How a call's prompt relates to the one before it, in blocks but for the tail.
struct Shape {
    shared: usize,
    covered: usize,
    tail_tokens: usize,
}

/// Returns the parts, and a prompt for each call. The first `system_blocks` are the system message.
pub(super) fn lay_out(calls: &[&Call], block_size: usize, system_blocks: usize) -> (Vec<Part>, Vec<Prompt>) {
    let shape = |(turn, call): (usize, &&Call)| {
        let covered = call.ids.len().min(call.input_tokens / block_size);
        let shared = turn.checked_sub(1).map_or(0, |previous| calls[previous].ids.common_prefix(&call.ids));
        Shape { shared, covered, tail_tokens: call.input_tokens - covered * block_size }
    };
    let shapes: Vec<_> = calls.iter().enumerate().map(shape).collect();
    let limits = assistant_limits(&shapes);
    let mut builder = Builder { block_size, parts: Vec::new(), path: Vec::new() };
    let mut prompts = Vec::with_capacity(calls.len());
    for (turn, (call, &Shape { shared, covered, tail_tokens })) in calls.iter().zip(&shapes).enumerate() {
        builder.cut_back(shared);
        let new_blocks = covered.saturating_sub(shared);
        let (role, blocks) = match turn.checked_sub(1) {
            None => (Role::System, system_blocks.min(covered)),
            Some(previous) if builder.prompt().has_user => {
                // A request must not end on the assistant's words.
                let room = new_blocks.saturating_sub(usize::from(tail_tokens == 0));
                (Role::Assistant, calls[previous].output_tokens.div_ceil(block_size).min(room).min(limits[turn]))
            }
            Some(_) => (Role::Assistant, 0),
        };
        builder.add_message(role, call.ids.runs(shared..shared + blocks).map(Content::Blocks));
        let is_empty = builder.path.is_empty() && new_blocks == 0;
        let tail = Content::Tail { turn: turn as u32, tokens: tail_tokens as u32 };
        let contents = call.ids.runs(shared + blocks..covered).map(Content::Blocks);
        builder.add_message(Role::User, contents.chain((tail_tokens > 0 || is_empty).then_some(tail)));
        prompts.push(builder.prompt());
    }
    builder.parts.shrink_to_fit();
    (builder.parts, prompts)
}

/// The most blocks that each turn may give the assistant. A later turn that only cuts back ends on a block that
/// an earlier one added, and that block must be the user's.
fn assistant_limits(shapes: &[Shape]) -> Vec<usize> {
    let mut limits = vec![usize::MAX; shapes.len()];
    // The turns whose blocks are still held, each with the position of its first.
    let (mut authors, mut held) = (Vec::<(usize, usize)>::new(), 0);
    for (turn, shape) in shapes.iter().enumerate() {
        let kept = shape.shared.min(held);
        while authors.pop_if(|&mut (_, first)| first >= kept).is_some() {}
        held = kept.max(shape.covered);
        if held > kept {
            authors.push((turn, kept));
        } else if let Some(&(author, first)) = authors.last().filter(|_| shape.tail_tokens == 0) {
            limits[author] = limits[author].min(kept - 1 - first);
        }
    }
    limits
}

struct Builder {
    block_size: usize,
    parts: Vec<Part>,
    /// The current prompt as far as each of its parts.
    path: Vec<Prompt>,
}

impl Builder {
    fn prompt(&self) -> Prompt {
        self.path.last().copied().unwrap_or_default()
    }

    /// Keeps the first `blocks` blocks and nothing after them. If there are fewer, all stays, the tail too.
    fn cut_back(&mut self, blocks: usize) {
        if blocks > self.prompt().blocks {
            return;
        }
        let mut last_removed = None;
        while self.prompt().blocks >= blocks
            && let Some(removed) = self.path.pop()
        {
            last_removed = removed.last_part;
        }
        // That part held the last block to keep.
        if let Some(index) = last_removed.filter(|_| blocks > 0)
            && let part @ Part { content: Content::Blocks(run), .. } = self.parts[index as usize]
        {
            let len = blocks - self.prompt().blocks;
            if len == run.len {
                self.step_to(index);
            } else {
                self.add(Part { content: Content::Blocks(Run { len, ..run }), ..part });
            }
        }
    }

    fn add_message(&mut self, role: Role, contents: impl Iterator<Item = Content>) {
        for (index, content) in contents.enumerate() {
            self.add(Part { role, begins_message: index == 0, content, previous: self.prompt().last_part });
        }
    }

    fn add(&mut self, part: Part) {
        self.parts.push(part);
        self.step_to(self.parts.len() as u32 - 1);
    }

    fn step_to(&mut self, index: u32) {
        let (part, before) = (self.parts[index as usize], self.prompt());
        let (blocks, tokens) = match part.content {
            Content::Blocks(run) => (run.len, run.len * self.block_size),
            Content::Tail { tokens, .. } => (0, tokens as usize),
        };
        self.path.push(Prompt {
            last_part: Some(index),
            tokens: before.tokens + tokens,
            messages: before.messages + usize::from(part.begins_message),
            blocks: before.blocks + blocks,
            has_user: before.has_user || part.role == Role::User,
        });
    }
}
